//! Memory that is never freed, in few mappings.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use super::allocator;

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
        loop {
            let (current, mut chunk_bytes) = (self.current.load(Ordering::Acquire), FIRST_CHUNK_BYTES);
            if let Some(start) = NonNull::new(current) {
                // SAFETY: a chunk that has been current is never unmapped.
                let chunk = unsafe { start.as_ref() };
                let offset = chunk.used.fetch_add(bytes, Ordering::Relaxed);
                if offset + bytes <= chunk.bytes {
                    // SAFETY: the range is inside the chunk.
                    return Some(unsafe { start.cast().add(offset) });
                }
                chunk_bytes = MAX_CHUNK_BYTES.min(2 * chunk.bytes);
            }
            self.replace(current, chunk_bytes.max(ALIGNMENT + bytes))?;
        }
    }

    /// Of the threads that find a chunk full together, one supplies the next.
    fn replace(&self, full: *mut Chunk, bytes: usize) -> Option<()> {
        let start = if self.is_wiped_on_fork {
            allocator::map_wiped_on_fork(bytes)?.0
        } else {
            allocator::map(bytes)?
        };
        let next = start.as_ptr().cast::<Chunk>();
        // SAFETY: the mapping is new and holds a header. If it is not installed, nobody else has seen it.
        unsafe {
            next.write(Chunk { used: AtomicUsize::new(ALIGNMENT), bytes });
            if self.current.compare_exchange(full, next, Ordering::Release, Ordering::Relaxed).is_err() {
                allocator::unmap(start.as_ptr(), bytes);
            }
        }
        Some(())
    }
}
