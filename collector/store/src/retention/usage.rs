//! A host's account of the bytes in a session's folder, and whose turn it is to work on them.

use std::cell::Cell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};

use mstx_format::Nanos;

use crate::host;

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
}

impl Usage {
    pub fn bytes(&self) -> u64 {
        self.accounted().saturating_add(self.unaccounted.load(Acquire)).max(0) as u64
    }

    fn accounted(&self) -> i64 {
        self.accounted.load(Acquire)
    }

    pub fn add(&self, bytes: i64) {
        self.accounted.fetch_add(bytes, AcqRel);
        self.bytes_until_survey.fetch_sub(bytes.max(0), AcqRel);
    }

    pub(super) fn is_survey_due(&self) -> bool {
        self.bytes_until_survey.load(Acquire) <= 0
    }

    /// Takes a survey's result. It misses some of what is being written, so it lowers the count by at most
    /// `max_fall`.
    pub(super) fn correct(&self, found: u64, max_fall: u64, bytes_until_survey: u64) {
        let least = self.unaccounted.load(Acquire).saturating_sub_unsigned(max_fall);
        self.unaccounted.store((found as i64).saturating_sub(self.accounted()).max(least), Release);
        self.bytes_until_survey.store(bytes_until_survey as i64, Release);
    }

    /// The turn to survey and delete, unless another has it and has made progress within `patience_ns`. It only saves
    /// work from being done twice, so it may be taken from a holder that is stopped, dead or slow.
    pub(super) fn lease(&self, patience_ns: u64) -> Option<Lease<'_>> {
        let (held_at, now) = (self.lease.load(Acquire), host::now());
        if held_at != 0 && now.0.abs_diff(held_at) < patience_ns {
            return None;
        }
        self.lease.compare_exchange(held_at, now.0, AcqRel, Relaxed).ok()?;
        Some(Lease { usage: self, renewed_at: now.into() })
    }
}

/// One caller's turn.
pub(super) struct Lease<'a> {
    usage: &'a Usage,
    renewed_at: Cell<Nanos>,
}

impl Lease<'_> {
    /// Shows progress. Returns whether the lease is still ours.
    pub fn renew(&self) -> bool {
        let now = host::now();
        self.usage.lease.compare_exchange(self.renewed_at.replace(now).0, now.0, AcqRel, Relaxed).is_ok()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let _ = self.usage.lease.compare_exchange(self.renewed_at.get().0, 0, AcqRel, Relaxed);
    }
}
