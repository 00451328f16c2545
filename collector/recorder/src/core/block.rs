//! One thread's block: getting a slot for the next, and draining the last.

use std::io;

use mstx_format::{BLOCK_HEADER_BYTES, BlockLabel, Encoder, MIN_SLOT_BYTES, Nanos};
use mstx_store::{SegmentWriter, Slot, TraceFile};

use super::syscall_guard::SyscallGuard;
use super::trace::Trace;

/// All zeros is no block.
#[derive(Default)]
#[repr(C)]
pub struct Block {
    pub slot: Option<Slot<'static>>,
    /// Whether the block in `slot` is this thread's, and not that of the writer's last owner.
    pub is_own: bool,
    segments: SegmentWriter,
}

impl Block {
    /// Whether its label has a name that the thread no longer has.
    pub fn is_misnamed(&self) -> bool {
        self.is_own && self.slot.as_ref().is_some_and(|slot| slot.label().name != thread_name())
    }

    /// Starts an empty block with `room` bytes. `is_busy` says that the thread filled the last one.
    pub fn next(
        &mut self,
        trace: &'static Trace,
        encoder: &mut Encoder,
        time: Nanos,
        room: usize,
        is_busy: bool,
    ) -> io::Result<()> {
        let _guard = SyscallGuard::new();
        let own_label = self.slot.as_ref().filter(|_| self.is_own).map(Slot::label);
        let needed = (BLOCK_HEADER_BYTES + room).next_power_of_two().max(MIN_SLOT_BYTES);
        let wanted = if is_busy { trace.session.busy_slot_bytes().max(needed) } else { needed };
        let file = trace.file()?;
        let mut slot = self.empty_slot(trace, file, needed, wanted)?;
        let label = BlockLabel {
            thread: own_label.map_or_else(|| trace.number_thread(), |label| label.thread),
            base: if own_label.is_some() { time.max(encoder.time()) } else { time },
            name: thread_name(),
            tid: rustix::thread::gettid().as_raw_pid().cast_unsigned(),
            ..BlockLabel::default()
        };
        file.begin(&mut slot, encoder, label);
        (self.slot, self.is_own) = (Some(slot), true);
        Ok(())
    }

    /// Gets rid of the current block, and returns a slot of `wanted` bytes, or at least `needed`. On failure
    /// the block stays as it is.
    fn empty_slot(
        &mut self,
        trace: &Trace,
        file: &'static TraceFile,
        needed: usize,
        wanted: usize,
    ) -> io::Result<Slot<'static>> {
        let session = trace.session;
        let Some(old) = &mut self.slot else { return file.claim(session, needed) };
        let can_submit = file.can_submit(session);
        let new = match (can_submit || old.bytes() != wanted).then(|| file.claim(session, wanted)) {
            Some(Err(error)) if old.bytes() < needed => return Err(error),
            new => new.and_then(Result::ok),
        };
        let is_submitted = can_submit && new.is_some();
        if !is_submitted && let Err(error) = self.segments.drain(session, file, old) {
            new.into_iter().for_each(Slot::release);
            return Err(error);
        }
        let old = self.slot.take().ok_or(io::ErrorKind::NotFound)?;
        let Some(new) = new else { return Ok(old) };
        if is_submitted {
            file.submit(session, old);
        } else {
            old.release();
        }
        Ok(new)
    }
}

fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes. The call cannot fail, so it leaves `errno` alone.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}
