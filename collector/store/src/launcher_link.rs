//! The part of the control page through which processes reach their launcher.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use rustix::thread::futex::{self, Flags};

const REGISTRATIONS: usize = 128;

/// A process that asks the launcher to open its trace file. A pid of 0 is a free place.
#[derive(bytemuck::Zeroable)]
#[repr(C)]
struct Registration {
    nonce: AtomicU64,
    pid: AtomicU32,
    is_written: AtomicU32,
}

/// All zeros is a session with no launcher.
#[derive(bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct LauncherLink {
    doorbell: AtomicU32,
    /// A thread of the launcher sleeps on this for as long as it is 1.
    presence: AtomicU32,
    registrations: [Registration; REGISTRATIONS],
}

impl LauncherLink {
    pub fn ring(&self) {
        self.doorbell.fetch_add(1, Release);
        let _ = futex::wake(&self.doorbell, Flags::empty(), 1);
    }

    pub fn rings(&self) -> u32 {
        self.doorbell.load(Acquire)
    }

    /// Sleeps unless the doorbell has rung since it read `rings`.
    pub fn wait(&self, rings: u32, timeout: Duration) {
        let timeout = futex::Timespec::try_from(timeout).ok();
        let _ = futex::wait(&self.doorbell, Flags::empty(), rings, timeout.as_ref());
    }

    pub fn set_present(&self, is_present: bool) {
        self.presence.store(is_present.into(), Release);
        let _ = futex::wake(&self.presence, Flags::empty(), 1);
    }

    /// Sleeps for as long as the launcher is present.
    pub fn attend(&self) {
        while self.presence.load(Acquire) == 1 {
            let _ = futex::wait(&self.presence, Flags::empty(), 1, None);
        }
    }

    /// Whether a thread is in [`attend`](Self::attend). The kernel takes a thread off the futex when it is killed,
    /// stopped or frozen, so this tells those from a launcher that is only slow, with no timeout to tune.
    pub fn is_attended(&self) -> bool {
        // Moving the sleepers to where they are counts them and wakes none.
        futex::cmp_requeue(&self.presence, Flags::empty(), 0, 1, &self.presence, 1) == Ok(1)
    }

    /// Returns `false` if there is no free place.
    pub fn register(&self, pid: u32, nonce: u64) -> bool {
        let place = self
            .registrations
            .iter()
            .find(|place| place.pid.compare_exchange(0, pid, AcqRel, Relaxed).is_ok());
        let write = |place: &&Registration| {
            place.nonce.store(nonce, Relaxed);
            place.is_written.store(1, Release);
        };
        place.inspect(write).is_some()
    }

    /// Whether the launcher has yet to deal with this registration.
    pub fn is_pending(&self, nonce: u64) -> bool {
        self.registrations
            .iter()
            .any(|place| place.is_written.load(Acquire) == 1 && place.nonce.load(Relaxed) == nonce)
    }

    /// Calls `open` with each new registration's pid and nonce.
    pub fn take_registrations(&self, mut open: impl FnMut(u32, u64)) {
        for place in self.registrations.iter().filter(|place| place.is_written.load(Acquire) == 1) {
            open(place.pid.load(Relaxed), place.nonce.load(Relaxed));
            place.is_written.store(0, Release);
            place.pid.store(0, Release);
        }
    }
}
