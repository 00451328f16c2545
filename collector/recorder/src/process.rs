//! What belongs to one process, and must not pass to its children.
//!
//! It is reached through memory that the kernel zeroes on any fork, a raw `clone` included. A child therefore
//! starts afresh, and never waits for a lock that another of its parent's threads held.

use std::ptr::{self, null_mut};
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use rustix::process::{Pid, getpid};

use crate::clock::{Calibration, Reading};
use crate::threads::Threads;
use crate::trace::Trace;
use crate::{allocator, runtime};

/// The way to the current [`Process`].
pub struct Root {
    process: &'static AtomicPtr<Process>,
    pub is_wiped_on_fork: bool,
}

impl Root {
    pub fn new() -> Option<Self> {
        let (page, is_wiped_on_fork) = allocator::map_wiped_on_fork(size_of::<AtomicPtr<Process>>())?;
        // SAFETY: the page is never unmapped, and zeros are a null pointer.
        Some(Self { process: unsafe { page.cast().as_ref() }, is_wiped_on_fork })
    }

    pub fn forget(&self) {
        self.process.store(null_mut(), Release);
    }
}

pub struct Process {
    pub threads: Threads,
    pub pid: Pid,
    calibration: Option<Mutex<Calibration>>,
    trace: AtomicPtr<Trace>,
}

/// Puts `new` in the place of `old`, unless another thread has replaced it. Returns what is there.
fn publish<T>(place: &AtomicPtr<T>, old: *mut T, new: T) -> Option<&'static T> {
    let new = Box::into_raw(Box::new(new));
    // SAFETY: what is published is never freed, and what is not was never shared.
    unsafe {
        let lost = |current| {
            drop(Box::from_raw(new));
            current
        };
        place.compare_exchange(old, new, AcqRel, Acquire).map_or_else(lost, |_| new).as_ref()
    }
}

impl Process {
    pub fn existing() -> Option<&'static Self> {
        // SAFETY: it is published whole, and never freed.
        unsafe { runtime::get()?.process.process.load(Acquire).as_ref() }
    }

    pub fn current() -> Option<&'static Self> {
        Self::existing().or_else(|| {
            let runtime = runtime::get()?;
            let calibration = runtime.uses_counter.then(Mutex::default);
            let process =
                Self { threads: Threads::new(), pid: getpid(), calibration, trace: AtomicPtr::default() };
            publish(runtime.process.process, null_mut(), process)
        })
    }

    /// This process's part in the current session, if there is one.
    pub fn trace(&self) -> Option<&'static Trace> {
        let (session, known) = (runtime::session()?, self.last_trace());
        let place = known.map_or(null_mut(), |known| ptr::from_ref(known).cast_mut());
        let trace = known.filter(|trace| ptr::eq(trace.session, session));
        trace.or_else(|| publish(&self.trace, place, Trace::new(session)))
    }

    /// Its part in the latest session, which may be over.
    pub fn last_trace(&self) -> Option<&'static Trace> {
        // SAFETY: it is published whole, and never freed.
        unsafe { self.trace.load(Acquire).as_ref() }
    }

    pub fn uses_counter(&self) -> bool {
        self.calibration.is_some()
    }

    /// Never waits: while another thread draws the next line, this one reads the monotonic clock.
    pub fn read_clock(&self) -> Reading {
        let calibration = self.calibration.as_ref().and_then(|calibration| calibration.try_lock().ok());
        calibration.map_or_else(Reading::direct, |mut calibration| calibration.read())
    }
}
