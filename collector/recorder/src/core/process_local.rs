//! What belongs to one process, and must not pass to its children.
//!
//! It is reached through memory that the kernel zeroes on any fork, a raw `clone` included. A child therefore
//! starts afresh, and never waits for a lock that another of its parent's threads held.

use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr};

use rustix::process::getpid;

use super::allocator;

struct Page<T> {
    value: AtomicPtr<T>,
    /// Who set the value.
    pid: AtomicI32,
}

/// A value that is never freed, and that a forked child finds missing.
pub struct ProcessLocal<T> {
    page: AtomicPtr<Page<T>>,
    is_wiped_on_fork: AtomicBool,
}

impl<T: Sync> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self { page: AtomicPtr::new(null_mut()), is_wiped_on_fork: AtomicBool::new(false) }
    }

    /// Until this has succeeded there is no place for a value.
    pub fn prepare(&self) -> Option<()> {
        let (page, is_wiped) = allocator::map_wiped_on_fork(size_of::<Page<T>>())?;
        self.is_wiped_on_fork.store(is_wiped, Relaxed);
        if self.page.compare_exchange(null_mut(), page.as_ptr().cast(), AcqRel, Acquire).is_err() {
            // SAFETY: nobody else has seen it.
            unsafe { allocator::unmap(page.as_ptr(), size_of::<Page<T>>()) };
        }
        Some(())
    }

    pub fn is_wiped_on_fork(&self) -> bool {
        self.is_wiped_on_fork.load(Relaxed)
    }

    fn page(&self) -> Option<&Page<T>> {
        // SAFETY: the page is never unmapped, and zeros are valid in it.
        unsafe { self.page.load(Acquire).as_ref() }
    }

    pub fn get(&self) -> Option<&T> {
        // SAFETY: it is published whole, and never freed.
        unsafe { self.page()?.value.load(Acquire).as_ref() }
    }

    /// Puts a new value in the place of `old`, unless another thread has replaced it. Returns what is there.
    #[cold]
    pub fn replace(&self, old: Option<&T>, new: impl FnOnce() -> T) -> Option<&T> {
        let (page, old) = (self.page()?, old.map_or(ptr::null(), ptr::from_ref).cast_mut());
        let new = Box::into_raw(Box::new(new()));
        if old.is_null() && page.value.load(Acquire).is_null() {
            page.pid.store(getpid().as_raw_pid(), Relaxed);
        }
        if page.value.compare_exchange(old, new, AcqRel, Acquire).is_err() {
            // SAFETY: it was never shared.
            drop(unsafe { Box::from_raw(new) });
        }
        self.get()
    }

    /// For a new child, under kernels and emulators that do not wipe memory. Returns false if the value is the
    /// child's own: the program's older fork handlers run first, and may have recorded.
    pub fn forget_inherited(&self) -> bool {
        let is_own =
            |page: &&Page<T>| self.is_wiped_on_fork() && page.pid.load(Relaxed) == getpid().as_raw_pid();
        self.page().filter(|page| !is_own(page)).map(|page| page.value.store(null_mut(), Release)).is_some()
    }
}
