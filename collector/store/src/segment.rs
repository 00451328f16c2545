//! Draining: copying a block from its slot to the end of a segment.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

use mstx_format::Counter;

use crate::disk::{self, Lock};
use crate::{Limit, Session, Slot, TraceFile, names};

/// The one writer of a series of segments: the launcher, or a thread that drains its own blocks.
#[derive(Debug, Default)]
pub struct SegmentWriter {
    number: u64,
    /// 0 until there is a segment, so that all zeros is a new writer.
    length: u64,
}

impl SegmentWriter {
    /// Appends the slot's block to a segment. On failure no file has changed, and the slot must be kept.
    pub fn drain(&mut self, session: &Session, trace: &TraceFile, slot: &mut Slot<'_>) -> io::Result<()> {
        let (header, payload) = slot.drained();
        let (head, body) = (bytemuck::bytes_of(&header), bytemuck::cast_slice(payload));
        let bytes = (head.len() + body.len()) as u64;
        session.spend(bytes, || {
            if (1..session.segment_bytes()).contains(&self.length) {
                let append = |file| append(session, file, self.length, head, body);
                let path = names::segment_path(trace.path(), self.number);
                match disk::open_own(&path, &disk::private()).and_then(append) {
                    Ok(()) => {
                        self.length += bytes;
                        return Ok(());
                    }
                    // A storage limit is deleting it, or it has reached `ulimit -f`: start another.
                    Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::FileTooLarge) => {}
                    Err(error) => return Err(error),
                }
            }
            let number = trace.status().counter(Counter::NextSegment).add(1);
            let path = names::segment_path(trace.path(), number);
            append(session, disk::create_private(&path)?, 0, head, body)
                .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
            *self = Self { number, length: bytes };
            Ok(())
        })
    }
}

fn append(session: &Session, file: File, offset: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
    if !matches!(session.limit(), Limit::KeepNewest(_)) {
        return disk::append_at(&file, offset, head, body);
    }
    // Whoever deletes a segment holds its lock, so no block is added between its reading and its deletion.
    let lock = Lock::take(file, true, 0).ok_or(ErrorKind::NotFound)?;
    if lock.0.metadata()?.nlink() == 0 {
        return Err(ErrorKind::NotFound.into());
    }
    disk::append_at(&lock.0, offset, head, body)
}
