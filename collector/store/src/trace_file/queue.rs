//! What a process leaves to its launcher: its full blocks, and whatever needs a path that it can no longer use.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;

use mstx_format::{DropCause, Nanos};

use super::TraceFile;
use crate::sandbox::{self, Opening};
use crate::{Session, Slot, disk, handoff, host};

/// Where a seccomp filter may have come unnoticed, the launcher gets this long before a file is opened.
const DOUBT_NS: u64 = 8_000_000;

impl TraceFile {
    /// Whether a launcher will take another slot of about this size. If it is behind, callers drain their own.
    pub(crate) fn can_submit(&self, session: &Session, bytes: usize) -> bool {
        let queued = self.status().draining.queued_bytes.load(Acquire);
        let has_room = queued == 0 || queued + bytes as u64 <= session.max_queued_bytes();
        has_room && self.is_launched(session)
    }

    /// A launcher drains its own trace.
    fn is_launched(&self, session: &Session) -> bool {
        self.identity().is_launcher == 0 && session.control().has_launcher()
    }

    /// Leaves a block to the launcher.
    pub(crate) fn submit(&self, session: &Session, slot: Slot<'_>) {
        self.status().draining.queued_bytes.fetch_add(slot.bytes() as u64, AcqRel);
        handoff::submit(slot.state());
        self.call_launcher(session);
    }

    fn call_launcher(&self, session: &Session) {
        let (link, identity) = (session.control().link(), self.identity());
        if !self.is_registered.load(Acquire) && link.register(identity.pid, identity.nonce) {
            self.is_registered.store(true, Release);
        }
        link.ring();
    }

    /// Counts a full slot that a thread keeps for a while, unless the process keeps too many.
    pub(crate) fn hold(&self, session: &Session, bytes: usize) -> bool {
        let add = |held: u64| Some(held + bytes as u64).filter(|&held| held <= session.max_queued_bytes());
        self.held_bytes.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    pub(crate) fn unhold(&self, bytes: usize) {
        self.held_bytes.fetch_sub(bytes as u64, Relaxed);
    }

    /// Does something `by_path`. If the process has lost that way, as by `setuid`, `chroot` or a seccomp filter, it
    /// waits until `by_launcher` has a result, for as long as a launcher is at work.
    pub(crate) fn by_path_or_launcher<T>(
        &self,
        session: &Session,
        by_path: impl FnOnce() -> io::Result<T>,
        by_launcher: impl Fn() -> Option<io::Result<T>>,
    ) -> io::Result<T> {
        let opening = sandbox::opening();
        if opening == Opening::Doubtful
            && let Some(Ok(result)) = self.await_launcher(session, host::now().plus(DOUBT_NS), &by_launcher)
        {
            return Ok(result);
        }
        match if opening == Opening::Unsafe { Err(sandbox::REFUSAL.into()) } else { by_path() } {
            Err(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::OutOfMemory
                ) =>
            {
                self.await_launcher(session, Nanos(u64::MAX), &by_launcher).unwrap_or(Err(error))
            }
            result => result,
        }
    }

    /// `None` if no launcher serves this process in time.
    fn await_launcher<T>(
        &self,
        session: &Session,
        deadline: Nanos,
        result: impl Fn() -> Option<io::Result<T>>,
    ) -> Option<io::Result<T>> {
        let (control, draining) = (session.control(), &self.status().draining);
        while self.is_launched(session) && host::now() < deadline {
            if let Some(result) = result() {
                return Some(result);
            }
            self.call_launcher(session);
            if let Some(cause) = DropCause::from_code(draining.failure.load(Acquire)) {
                return Some(Err(disk::error_of(cause)));
            }
            let is_answered =
                self.is_registered.load(Acquire) && !control.link().is_pending(self.identity().nonce);
            if is_answered && draining.is_served.load(Acquire) == 0 {
                break;
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        None
    }

    /// The blocks left to the launcher, which alone may call this.
    pub(crate) fn submitted(&self) -> io::Result<impl Iterator<Item = Slot<'_>>> {
        self.map_new_extents().map(|()| self.acquire(None, handoff::is_submitted))
    }
}
