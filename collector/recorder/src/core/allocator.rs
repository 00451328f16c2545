//! The collector's own heap. The program's `malloc` may be what called us, or be interrupted by the signal
//! handler that did.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

/// No page is smaller.
const PAGE_ALIGNMENT: usize = 4096;

/// Zeroed pages, straight from the kernel so that no wrapper of `mmap` can call back.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    let protection = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the kernel chooses an unused address.
    NonNull::new(unsafe { mm::mmap_anonymous(null_mut(), bytes, protection, MapFlags::PRIVATE) }.ok()?.cast())
}

/// # Safety
/// It is a whole mapping from [`map`] that is no longer used.
pub unsafe fn unmap(start: *mut u8, bytes: usize) {
    // SAFETY: the caller says so.
    let _ = unsafe { mm::munmap(start.cast(), bytes) };
}

/// Pages that a forked child finds zeroed, and whether the kernel agreed to that.
pub fn map_wiped_on_fork(bytes: usize) -> Option<(NonNull<u8>, bool)> {
    let start = map(bytes)?;
    // SAFETY: the pages are ours, and their users expect a child to find zeros.
    Some((start, unsafe { mm::madvise(start.as_ptr().cast(), bytes, Advice::LinuxWipeOnFork) }.is_ok()))
}

/// Fixed cells, taken without a lock so that a fork never leaves one held.
#[repr(C, align(64))]
struct Pool<const BYTES: usize, const CELLS: usize> {
    cells: UnsafeCell<[[u8; BYTES]; CELLS]>,
    is_taken: [AtomicBool; CELLS],
}

// SAFETY: a cell is used only by whoever set its flag.
unsafe impl<const BYTES: usize, const CELLS: usize> Sync for Pool<BYTES, CELLS> {}

impl<const BYTES: usize, const CELLS: usize> Pool<BYTES, CELLS> {
    const fn new() -> Self {
        Self {
            cells: UnsafeCell::new([[0; BYTES]; CELLS]),
            is_taken: [const { AtomicBool::new(false) }; CELLS],
        }
    }

    fn take(&self, layout: Layout) -> Option<*mut u8> {
        if layout.size() > BYTES || layout.align() > align_of::<Self>() {
            return None;
        }
        let take = |flag: &AtomicBool| !flag.load(Ordering::Relaxed) && !flag.swap(true, Ordering::Acquire);
        Some(self.cells.get().cast::<u8>().wrapping_add(self.is_taken.iter().position(take)? * BYTES))
    }

    fn give_back(&self, cell: *mut u8) -> bool {
        let flag = self.is_taken.get(cell.addr().wrapping_sub(self.cells.get().addr()) / BYTES);
        flag.inspect(|flag| flag.store(false, Ordering::Release)).is_some()
    }
}

/// Paths and buffers come from the pools, so draining works even when `ulimit -v` refuses every mapping.
struct Allocator {
    small: Pool<512, 256>,
    large: Pool<{ 32 * 1024 }, 24>,
}

#[cfg_attr(not(test), global_allocator)]
#[cfg_attr(test, allow(dead_code))]
static ALLOCATOR: Allocator = Allocator { small: Pool::new(), large: Pool::new() };

// SAFETY: each allocation is a pool cell or a mapping of its own, as large and as aligned as asked.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let mapped = || (layout.align() <= PAGE_ALIGNMENT).then(|| map(layout.size()))?.map(NonNull::as_ptr);
        self.small.take(layout).or_else(|| self.large.take(layout)).or_else(mapped).unwrap_or(null_mut())
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        if !self.small.give_back(start) && !self.large.give_back(start) {
            // SAFETY: it is not a cell, so it is a mapping of this size that is no longer used.
            unsafe { unmap(start, layout.size()) };
        }
    }
}
