//! Getting a thread its next slot, and its full block on the way to a segment.

use std::io;

use mstx_format::{BLOCK_HEADER_BYTES, BlockLabel, Encoder, MIN_SLOT_BYTES};

use crate::segment::{MAX_BATCH, SegmentWriter};
use crate::{Session, Slot, TraceFile, sandbox};

/// One thread's part in one trace file. All zeros is a new one.
#[derive(Debug, Default)]
pub struct SlotSupply<'file> {
    segments: SegmentWriter,
    /// The size of its blocks so far.
    written: u64,
    /// Full blocks that wait to be written together. Readers find them in their slots meanwhile.
    held: [Option<Slot<'file>>; MAX_BATCH - 1],
}

impl<'file> SlotSupply<'file> {
    /// Gets rid of the block in `slot`, if any, and begins the next, with `room` bytes for records. The label's
    /// sequence number is filled in here. On failure the old block stays as it is.
    pub fn next_block(
        &mut self,
        session: &Session,
        file: &'file TraceFile,
        slot: &mut Option<Slot<'file>>,
        room: usize,
        encoder: &mut Encoder,
        label: BlockLabel,
    ) -> io::Result<()> {
        // A slot passes from a thread that has ended to the next, which may have little to say.
        if slot.as_ref().is_some_and(|slot| slot.label().thread != label.thread) {
            self.written = 0;
        }
        self.renew(session, file, slot, room)?;
        slot.iter_mut().for_each(|slot| file.begin(slot, encoder, label));
        Ok(())
    }

    fn renew(
        &mut self,
        session: &Session,
        file: &'file TraceFile,
        slot: &mut Option<Slot<'file>>,
        room: usize,
    ) -> io::Result<()> {
        let needed = (BLOCK_HEADER_BYTES + room).next_power_of_two().max(MIN_SLOT_BYTES);
        let Some(old) = slot else {
            return file
                .claim(session, needed)
                .map(|first| *slot = Some(first))
                .inspect(|()| file.count_thread());
        };
        let written = self.written + old.block_bytes();
        let wanted = session.slot_bytes(written, file.threads()).max(needed);
        let submit = |old: &mut Slot<'file>| {
            let smaller = |error| {
                if (needed..wanted).contains(&old.bytes()) {
                    file.claim(session, old.bytes())
                } else {
                    Err(error)
                }
            };
            file.claim(session, wanted)
                .or_else(smaller)
                .map(|new| file.submit(session, std::mem::replace(old, new)))
        };
        let can_submit = || file.can_submit(session, wanted);
        let mut drain = |old: &mut _| self.drain(session, file, old, needed, wanted);
        let is_drained = !can_submit()
            && file.by_path_or_launcher(
                session,
                || drain(old).map(|()| true),
                || can_submit().then_some(Ok(false)),
            )?;
        if !is_drained && let Err(error) = submit(old) {
            // With no other slot to be had, this one is emptied in place.
            sandbox::check().map_err(|_| error).and_then(|()| drain(old))?;
        }
        self.written = written;
        Ok(())
    }

    fn drain(
        &mut self,
        session: &Session,
        file: &'file TraceFile,
        old: &mut Slot<'file>,
        needed: usize,
        wanted: usize,
    ) -> io::Result<()> {
        let held_bytes: usize = self.held.iter().flatten().map(Slot::bytes).sum();
        if self.segments.is_close_slow
            && (held_bytes + old.bytes()) as u64 <= session.segment_bytes()
            && let Some(place) = self.held.iter_mut().find(|place| place.is_none())
            && file.hold(session, old.bytes())
        {
            match file.claim(session, wanted) {
                Ok(new) => {
                    *place = Some(std::mem::replace(old, new));
                    return Ok(());
                }
                Err(_) => file.unhold(old.bytes()),
            }
        }
        let new = match (old.bytes() != wanted).then(|| file.claim(session, wanted)) {
            Some(Err(error)) if old.bytes() < needed => return Err(error),
            new => new.and_then(Result::ok),
        };
        if let Err(error) =
            self.segments.drain(session, file, self.held.iter_mut().flatten().chain([&mut *old]))
        {
            new.into_iter().for_each(Slot::release);
            return Err(error);
        }
        file.unhold(held_bytes);
        let drained =
            self.held.iter_mut().filter_map(Option::take).chain(new.map(|new| std::mem::replace(old, new)));
        drained.for_each(Slot::release);
        Ok(())
    }
}
