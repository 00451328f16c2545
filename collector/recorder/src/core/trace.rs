//! One process's part in one session: its trace file, its clock and its counters.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use mstx_format::{Counter, DropCause, Nanos, Status};
use mstx_store::{LogLevel, Session, TraceFile, host};

use super::capture::Capture;
use super::clock::{Calibration, Reading};
use super::lazy_file::LazyFile;
use super::process_local;
use super::runtime::{self, Cause};

pub struct Trace {
    /// It lives only as long as the trace does.
    pub session: &'static Session,
    pub capture: Capture,
    start: Nanos,
    file: LazyFile,
    calibration: Option<Mutex<Calibration>>,
    next_thread: AtomicU64,
    is_paused: AtomicBool,
    /// What happened before there was a file to note it in.
    resumed_at: AtomicU64,
    has_early_drops: AtomicBool,
    has_logged_failure: AtomicBool,
    last_drop_cause: AtomicU32,
}

impl Trace {
    /// The session must outlive the trace.
    pub fn new(session: &'static Session) -> Self {
        Self {
            session,
            capture: bytemuck::Zeroable::zeroed(),
            start: host::now(),
            file: LazyFile::default(),
            calibration: runtime::get().filter(|runtime| runtime.uses_counter).map(|_| Mutex::default()),
            next_thread: AtomicU64::new(0),
            is_paused: AtomicBool::new(false),
            resumed_at: AtomicU64::new(0),
            has_early_drops: AtomicBool::new(false),
            has_logged_failure: AtomicBool::new(false),
            last_drop_cause: AtomicU32::new(0),
        }
    }

    pub fn status(&self) -> Option<&Status> {
        self.file.get().map(TraceFile::status)
    }

    /// Creates the file if need be. The caller holds its thread's writer and a `SyscallGuard`.
    pub fn file(&self) -> io::Result<&TraceFile> {
        // A child that is not sent down the slow path by wiped memory would crash on a missing mapping.
        self.file.get_or_create(self.session, self.start, process_local::is_wiped_on_fork(), |file| {
            if let resumed_at @ 1.. = self.resumed_at.load(Acquire) {
                file.status().log_switch(Nanos(resumed_at), true);
            }
            if self.has_early_drops.load(Acquire) {
                file.status().counter(Counter::FirstDropTime).set_time(self.start);
                file.status().counter(Counter::LastDropTime).set_time(host::now());
            }
            if runtime::HAS_EXITED.load(Acquire) {
                self.note_exit();
            }
        })
    }

    /// Never waits: while another thread makes the next conversion, this one reads the monotonic clock.
    pub fn read_clock(&self) -> Reading {
        let calibration = self.calibration.as_ref().and_then(|calibration| calibration.try_lock().ok());
        let reading = calibration.map_or_else(Reading::direct, |mut calibration| calibration.read());
        if let (true, Some(status)) = (reading.has_jumped, self.status()) {
            status.counter(Counter::ClockJumps).add(1);
        }
        Reading { time: reading.time.max(self.start), ..reading }
    }

    pub fn number_thread(&self) -> u64 {
        self.next_thread.fetch_add(1, Relaxed)
    }

    /// Safe in a signal handler.
    pub fn count_drops(&self, cause: DropCause, calls: u64) {
        self.last_drop_cause.store(cause.code(), Relaxed);
        let Some(status) = self.status() else {
            self.has_early_drops.store(true, Release);
            self.session.control().count_drops(cause, calls);
            return;
        };
        status.drop_causes.add(cause, calls);
        let now = host::now();
        if status.counter(Counter::Dropped).add(calls) == 0 && !self.has_early_drops.load(Acquire) {
            // Less the microsecond by which it is rounded up.
            status.counter(Counter::FirstDropTime).set_time(Nanos(now.0.saturating_sub(1000)));
        }
        status.counter(Counter::LastDropTime).set_time(now);
    }

    pub fn last_drop_cause(&self) -> DropCause {
        DropCause::from_code(self.last_drop_cause.load(Relaxed)).unwrap_or_default()
    }

    pub fn note_failure(&self, error: &io::Error) {
        self.last_drop_cause.store(mstx_store::drop_cause(error).code(), Relaxed);
        if !self.has_logged_failure.swap(true, Relaxed) {
            let (folder, cause) = (self.session.folder(), Cause(error));
            runtime::log(
                LogLevel::Warning,
                format_args!("dropping events: cannot write to {folder:?}: {cause}"),
            );
        }
    }

    pub fn note_switch(&self, time: Nanos, is_recording: bool) {
        if self.is_paused.swap(!is_recording, AcqRel) == is_recording {
            match self.status() {
                Some(status) => status.log_switch(time, is_recording),
                None if is_recording => self.resumed_at.store(time.0, Release),
                None => {}
            }
        }
    }

    pub fn note_exit(&self) {
        if let Some(status) = self.status() {
            status.counter(Counter::ExitTime).set_time(host::now());
        }
    }
}
