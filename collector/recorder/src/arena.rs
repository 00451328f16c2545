//! Memory that is never freed, in few mappings.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crate::allocator;

const FIRST_CHUNK_BYTES: usize = 64 * 1024;
const MAX_CHUNK_BYTES: usize = 4 << 20;

/// The start of a mapping.
struct Chunk {
    used: AtomicUsize,
    bytes: usize,
}

/// Hands out zeroed memory aligned to `ALIGNMENT`, which is at least 16, without a lock.
pub struct Arena<const ALIGNMENT: usize> {
    current: AtomicPtr<Chunk>,
    is_wiped_on_fork: bool,
}

impl<const ALIGNMENT: usize> Arena<ALIGNMENT> {
    /// One that is wiped on fork must not be used by the child.
    pub const fn new(is_wiped_on_fork: bool) -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), is_wiped_on_fork }
    }

    pub fn take(&self, bytes: usize) -> Option<NonNull<u8>> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let mut chunk_bytes = FIRST_CHUNK_BYTES;
        if let Some(start) = NonNull::new(self.current.load(Ordering::Acquire)) {
            // SAFETY: chunks are never unmapped.
            let chunk = unsafe { start.as_ref() };
            let offset = chunk.used.fetch_add(bytes, Ordering::Relaxed);
            if offset + bytes <= chunk.bytes {
                // SAFETY: the range is inside the chunk.
                return Some(unsafe { start.cast().add(offset) });
            }
            chunk_bytes = MAX_CHUNK_BYTES.min(2 * chunk.bytes);
        }
        // Threads that get here together each map a chunk. The losers' rest is never touched, so it is free.
        let chunk_bytes = chunk_bytes.max(ALIGNMENT + bytes);
        let start = if self.is_wiped_on_fork {
            allocator::map_wiped_on_fork(chunk_bytes)?.0
        } else {
            allocator::map(chunk_bytes)?
        };
        // SAFETY: the mapping is new, and long enough for its header and this range.
        unsafe {
            start.cast().write(Chunk { used: AtomicUsize::new(ALIGNMENT + bytes), bytes: chunk_bytes });
            self.current.store(start.as_ptr().cast(), Ordering::Release);
            Some(start.add(ALIGNMENT))
        }
    }
}
