//! Whether a call is recorded, and counting those that cannot be.

use mstx_format::{DropCause, Misuse};
use mstx_store::{TraceFile, host};

use super::capture::Capture;
use super::domains::State;
use super::membership::{MEMBERSHIP, with_trace};
use super::syscall_guard::SyscallGuard;
use super::thread::Frame;
use super::window::{self, Mode};
use super::{runtime, sessions, threads};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Record,
    Skip,
    /// The session is full, so it must be counted as dropped.
    Full,
    /// It starts a capture range. The window is now open, and [`release_capture_if`] must follow.
    Capture,
}

/// The verdict on nearly every call, in a few instructions. `None` leaves it to [`judge`].
#[inline(always)]
pub fn is_plainly_admitted(domain: State, is_start: bool) -> Option<bool> {
    if window::is_open() && domain.is_on() {
        return Some(true);
    }
    // A capture range may be in a filtered domain.
    (window::is_paused() || (domain.is_filtered() && (!is_start || window::is_open()))).then_some(false)
}

/// The verdict on any call. `range_name` is given for a start.
#[cold]
pub fn judge(domain: State, range_name: Option<&[u8]>) -> Verdict {
    let Some(membership) = sessions::latest() else {
        window::mode();
        return Verdict::Skip;
    };
    let mode = window::mode();
    if mode == Mode::Capturing {
        let trace = membership.trace();
        if let (Some(name), None) = (range_name, domain.misuse())
            && let Some(range) = runtime::settings().and_then(|settings| settings.capture.as_ref())
            && trace.capture.chooses(range, name)
        {
            trace.capture.open();
            trace.note_switch(host::now(), true);
            return Verdict::Capture;
        }
        if !trace.capture.is_open() {
            return Verdict::Skip;
        }
    }
    match (mode, domain.misuse()) {
        (Mode::Paused | Mode::Delayed, _) => Verdict::Skip,
        _ if domain.is_filtered() => Verdict::Skip,
        (_, Some(misuse)) => {
            count_misuse(misuse);
            Verdict::Skip
        }
        (Mode::Full, None) => Verdict::Full,
        (Mode::Recording | Mode::Capturing, None) => Verdict::Record,
    }
}

/// Lets go of a capture range if `has_ended`, which closes the window if it was the last to be open.
#[cold]
pub fn release_capture_if(has_ended: impl FnOnce(&Capture) -> bool) {
    with_trace(|trace| {
        if has_ended(&trace.capture) && trace.capture.release() {
            trace.note_switch(host::now(), false);
        }
    });
}

#[cold]
pub fn count_drops(cause: DropCause, calls: u64) {
    with_trace(|trace| trace.count_drops(cause, calls));
}

/// Counts the end of a range whose start was dropped.
#[cold]
pub fn count_orphaned_end() {
    with_trace(|trace| trace.count_drops(trace.last_drop_cause(), 1));
}

/// Calls that never reached us are drops only if they would have been recorded.
pub fn count_missed(calls: u64) {
    if calls > 0 && matches!(window::mode(), Mode::Recording | Mode::Full) {
        count_drops(DropCause::Reentry, calls);
    }
}

/// Counts a call that broke its API's rules.
#[cold]
pub fn count_misuse(kind: Misuse) {
    let Some(membership) = MEMBERSHIP.get() else { return };
    let trace = membership.trace();
    let create_file = || {
        let (_writer, _guard) = (threads::lock_current(Frame::here())?, SyscallGuard::new());
        trace.file().map(TraceFile::status).map_err(|error| mstx_store::drop_cause(&error))
    };
    match trace.status().map_or_else(create_file, Ok) {
        Ok(status) => _ = status.misuse(kind).add(1),
        Err(cause) => trace.count_drops(cause, 1),
    }
}
