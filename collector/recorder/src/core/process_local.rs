//! What belongs to one process, and must not pass to its children.
//!
//! Each process has a number, kept in memory that the kernel zeroes on any fork, a raw `clone` included, and a
//! value is valid only under the number that it was made with. A child therefore starts afresh, and never waits
//! for a lock that another of its parent's threads held.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU64};

use mstx_store::host;
use rustix::process::getpid;

use super::allocator;
use super::syscall_guard::SyscallGuard;

struct Page {
    /// 0 until the process needs it.
    number: AtomicU64,
    pid: AtomicI32,
}

static PAGE: AtomicPtr<Page> = AtomicPtr::new(null_mut());
static IS_WIPED_ON_FORK: AtomicBool = AtomicBool::new(false);
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Until this has succeeded, children are not told from their parents.
pub fn prepare() -> Option<()> {
    let (page, is_wiped) = allocator::map_wiped_on_fork(size_of::<Page>())?;
    IS_WIPED_ON_FORK.store(is_wiped, Relaxed);
    if PAGE.compare_exchange(null_mut(), page.as_ptr().cast(), AcqRel, Acquire).is_err() {
        // SAFETY: nobody else has seen it.
        unsafe { allocator::unmap(page.as_ptr(), size_of::<Page>()) };
    }
    Some(())
}

/// False before Linux 4.14. Each use of a value then costs a system call, and no call may go round them.
pub fn is_wiped_on_fork() -> bool {
    IS_WIPED_ON_FORK.load(Relaxed)
}

fn page() -> Option<&'static Page> {
    // SAFETY: the page is never unmapped, and zeros are valid in it.
    unsafe { PAGE.load(Acquire).as_ref() }
}

impl Page {
    fn is_inherited(&self) -> bool {
        self.pid.load(Relaxed) != getpid().as_raw_pid()
    }

    #[cold]
    fn renumber(&self, old: u64) -> u64 {
        let _guard = SyscallGuard::new();
        host::adopt_time_namespace();
        self.pid.store(getpid().as_raw_pid(), Relaxed);
        let new = LAST_NUMBER.fetch_add(1, Relaxed) + 1;
        self.number.compare_exchange(old, new, AcqRel, Acquire).map_or_else(|number| number, |_| new)
    }
}

fn process_number() -> u64 {
    page().map_or(0, |page| match page.number.load(Acquire) {
        number if number != 0 && (is_wiped_on_fork() || !page.is_inherited()) => number,
        old => page.renumber(old),
    })
}

/// For a new child, since emulators only pretend to wipe memory. Returns false if the child has a number of its
/// own already: the program's older fork handlers run first, and may have recorded.
pub fn forget_inherited() -> bool {
    // The first process of a pid namespace may have a child that is the first of another.
    let may_share_pid = !is_wiped_on_fork() && getpid().is_init();
    page()
        .filter(|page| may_share_pid || page.is_inherited())
        .map(|page| page.number.store(0, Release))
        .is_some()
}

/// A value that a forked child finds missing. The child leaks its parent's.
pub struct ProcessLocal<T>(AtomicPtr<(u64, T)>);

impl<T: Sync> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    fn own(&self, pointer: *const (u64, T)) -> Option<&T> {
        // SAFETY: it is published whole, and freed only through `&mut self`.
        unsafe { pointer.as_ref() }.filter(|(number, _)| *number == process_number()).map(|(_, value)| value)
    }

    pub fn get(&self) -> Option<&T> {
        self.own(self.0.load(Acquire))
    }

    /// Never waits: threads that come together each make a value, and the first is kept.
    pub fn get_or_init(&self, new: impl FnOnce() -> T) -> &T {
        let old = self.0.load(Acquire);
        self.own(old).unwrap_or_else(|| self.replace(old, new))
    }

    #[cold]
    fn replace(&self, old: *mut (u64, T), new: impl FnOnce() -> T) -> &T {
        let _guard = SyscallGuard::new();
        let new = Box::into_raw(Box::new((process_number(), new())));
        // SAFETY: what is published lives as long as `self` is shared, and what is not was never shared.
        unsafe {
            let lost = |current| {
                drop(Box::from_raw(new));
                current
            };
            &(*self.0.compare_exchange(old, new, AcqRel, Acquire).map_or_else(lost, |_| new)).1
        }
    }

    pub fn clear(&mut self) {
        let old = std::mem::take(self.0.get_mut());
        if self.own(old).is_some() {
            // SAFETY: it came from a box, and nobody else can be using it.
            drop(unsafe { Box::from_raw(old) });
        }
    }
}
