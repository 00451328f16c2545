//! A host's account of the bytes in a session's folder, and whose turn it is to work on them.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};

use mstx_format::Nanos;

use crate::host;

/// How long a lease lasts without progress. It follows the time that file operations take, since on a slow file
/// system everyone would otherwise take it from everyone.
const LEASE_NS: RangeInclusive<u64> = 1_000_000..=1_000_000_000;
/// One who can wait gives the holder this many times as long.
const PATIENCE: u64 = 16;

/// It lies in the control page. All zeros is an empty folder that is due for a survey.
#[derive(Debug, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Usage {
    /// What this host has written, less what it has deleted.
    accounted: AtomicI64,
    /// What the last survey found beyond that: other hosts' files, and those from before a reboot.
    unaccounted: AtomicI64,
    bytes_until_survey: AtomicI64,
    /// When the holder of the lease last made progress, or 0.
    lease: AtomicU64,
    lease_ns: AtomicU64,
}

impl Usage {
    pub fn bytes(&self) -> u64 {
        self.accounted().saturating_add(self.unaccounted.load(Acquire)).max(0) as u64
    }

    pub(super) fn accounted(&self) -> i64 {
        self.accounted.load(Acquire)
    }

    pub fn add(&self, bytes: i64) {
        self.accounted.fetch_add(bytes, AcqRel);
        self.bytes_until_survey.fetch_sub(bytes.max(0), AcqRel);
    }

    pub(super) fn is_survey_due(&self) -> bool {
        self.bytes_until_survey.load(Acquire) <= 0
    }

    /// Takes a survey's result. Taking it twice does no harm.
    pub(super) fn correct(&self, unaccounted: i64, bytes_until_survey: u64) {
        self.unaccounted.store(unaccounted, Release);
        self.bytes_until_survey.store(bytes_until_survey as i64, Release);
    }

    /// The turn to survey and delete, unless another has it and is getting on. It only saves work from being done
    /// twice, so it may be taken from a holder that is stopped, dead or slow.
    pub(super) fn lease(&self, can_wait: bool) -> Option<Lease<'_>> {
        let (held_at, now) = (self.lease.load(Acquire), host::now());
        let lease_ns = self.lease_ns.load(Relaxed).clamp(*LEASE_NS.start(), *LEASE_NS.end());
        if held_at != 0 && now.0.abs_diff(held_at) < lease_ns * if can_wait { PATIENCE } else { 1 } {
            return None;
        }
        self.lease.compare_exchange(held_at, now.0, AcqRel, Relaxed).ok()?;
        let (renewed_at, longest_step_ns) = (now.into(), 0.into());
        Some(Lease { usage: self, renewed_at, longest_step_ns, preemptions: host::preemptions() })
    }
}

/// One caller's turn.
pub(super) struct Lease<'a> {
    usage: &'a Usage,
    renewed_at: Cell<Nanos>,
    longest_step_ns: Cell<u64>,
    preemptions: i64,
}

impl Lease<'_> {
    /// Shows progress. Returns whether the lease is still ours.
    pub fn renew(&self) -> bool {
        let now = host::now();
        let last = self.renewed_at.replace(now);
        self.longest_step_ns.set(self.longest_step_ns.get().max(now.since(last)));
        self.usage.lease.compare_exchange(last.0, now.0, AcqRel, Relaxed).is_ok()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // A step that waited for a core says nothing of the file system.
        if host::preemptions() == self.preemptions {
            self.usage.lease_ns.store(2 * self.longest_step_ns.get(), Relaxed);
        }
        let _ = self.usage.lease.compare_exchange(self.renewed_at.get().0, 0, AcqRel, Relaxed);
    }
}
