//! Draining: copying blocks from their slots to the end of a segment.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use mstx_format::Counter;

use crate::{Limit, Session, Slot, TraceFile, disk, host, names};

/// The most blocks in one write, which must take a caller well under 10 ms.
pub(crate) const MAX_BATCH: usize = 8;
/// The mode that a deleter gives a segment before it reads it. No umask leaves a new one so.
pub(crate) const SEALED: u32 = 0o500;
/// On a file system with no real modes or link counts, every segment may look sealed.
const MAX_REWRITES: u32 = 4;
/// A `close` that takes longer has waited for a server, as it does on NFS.
const SLOW_CLOSE_NS: u64 = 500_000;

/// The launcher, or a thread that drains its own blocks. All zeros is a new one.
#[derive(Debug, Default)]
pub(crate) struct SegmentWriter {
    /// The segment's number in the high half and its length in the low, or 0 if there is none.
    cursor: AtomicU64,
    /// Whether it is worth collecting several blocks for each write.
    pub is_close_slow: bool,
}

impl SegmentWriter {
    /// Appends the slots' blocks to a segment. On failure the slots must be kept.
    pub fn drain<'a, 'file: 'a>(
        &mut self,
        session: &Session,
        trace: &TraceFile,
        slots: impl Iterator<Item = &'a mut Slot<'file>>,
    ) -> io::Result<()> {
        let blocks: Vec<_> = slots.map(Slot::drained).collect();
        let parts: Vec<&[u8]> = blocks
            .iter()
            .flat_map(|(header, payload)| [bytemuck::bytes_of(header), bytemuck::cast_slice(payload)])
            .collect();
        let bytes = parts.iter().map(|part| part.len() as u64).sum();
        // A storage limit deletes a process's segments in order, so its writers then share one series.
        let may_be_deleted = matches!(session.limit(), Limit::KeepNewest(_));
        let cursor = if may_be_deleted { &trace.status().draining.segment_cursor } else { &self.cursor };
        let rewrites = Cell::new(0);
        let write = |file: File, offset| {
            disk::write_at(&file, offset, &parts)?;
            let is_sealed = |file: std::fs::Metadata| file.nlink() == 0 || file.mode() & 0o777 == SEALED;
            if may_be_deleted && rewrites.get() < MAX_REWRITES && is_sealed(file.metadata()?) {
                rewrites.set(rewrites.get() + 1);
                Err(ErrorKind::NotFound.into())
            } else {
                Ok(file)
            }
        };
        let file = session.spend(bytes, true, || {
            loop {
                let seen = cursor.load(Acquire);
                let (number, length) = (seen >> 32, u64::from(seen as u32));
                if !(1..session.segment_bytes()).contains(&length) {
                    let number = trace.status().counter(Counter::NextSegment).add(1);
                    let path = names::segment_path(trace.path(), number);
                    let file = disk::create_private(&path)?;
                    match disk::check_margin(&file, bytes).and_then(|()| write(file, 0)) {
                        Err(error) if error.kind() == ErrorKind::NotFound => continue,
                        Err(error) => return std::fs::remove_file(&path).and(Err(error)),
                        Ok(file) => {
                            let _ = cursor.compare_exchange(seen, number << 32 | bytes, AcqRel, Acquire);
                            return Ok(file);
                        }
                    }
                }
                let append = |file| {
                    disk::check_margin(&file, bytes)?;
                    if cursor.compare_exchange(seen, seen + bytes, AcqRel, Acquire).is_err() {
                        return Ok(None);
                    }
                    let give_back = |_: &_| _ = cursor.compare_exchange(seen + bytes, seen, AcqRel, Acquire);
                    write(file, length).map(Some).inspect_err(give_back)
                };
                match disk::open_own(&names::segment_path(trace.path(), number), &disk::private())
                    .and_then(append)
                {
                    Ok(Some(file)) => return Ok(file),
                    Ok(None) => {}
                    // It is being deleted, or has reached `ulimit -f`: start another.
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::FileTooLarge
                        ) =>
                    {
                        let _ = cursor.compare_exchange(seen, 0, AcqRel, Acquire);
                    }
                    Err(error) => return Err(error),
                }
            }
        })?;
        let before = host::now();
        drop(file);
        self.is_close_slow = host::now().since(before) > SLOW_CLOSE_NS;
        Ok(())
    }
}
