//! One process's part in one session: its trace file, created at the first event, and its counters.

use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError};

use mstx_format::{Counter, Nanos, Status};
use mstx_store::{LogLevel, Session, TraceFile, host};

use crate::capture::Capture;
use crate::identity;
use crate::runtime::{self, Cause};

pub struct Trace {
    pub session: &'static Session,
    pub capture: Capture,
    pub start: Nanos,
    file: OnceLock<TraceFile>,
    creation: Mutex<()>,
    next_thread: AtomicU64,
    is_paused: AtomicBool,
    /// What happened before there was a file to note it in.
    resumed_at: AtomicU64,
    has_early_drops: AtomicBool,
    has_logged_failure: AtomicBool,
}

impl Trace {
    pub fn new(session: &'static Session) -> Self {
        Self {
            session,
            capture: Capture::new(),
            start: host::now(),
            file: OnceLock::new(),
            creation: Mutex::new(()),
            next_thread: AtomicU64::new(0),
            is_paused: AtomicBool::new(false),
            resumed_at: AtomicU64::new(0),
            has_early_drops: AtomicBool::new(false),
            has_logged_failure: AtomicBool::new(false),
        }
    }

    pub fn status(&self) -> Option<&Status> {
        self.file.get().map(TraceFile::status)
    }

    /// Creates the file if need be. The caller holds its thread's writer and a `Quiet`, so the lock is never
    /// taken twice on one thread.
    pub fn file(&self) -> io::Result<&TraceFile> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let _creating = self.creation.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let runtime = runtime::get().ok_or(io::ErrorKind::NotFound)?;
        let identity = identity::identify(self.session, self.start, runtime.has_unseen_past(self.session));
        // A child that is not sent down the slow path by wiped memory would crash on a missing mapping.
        let file = TraceFile::create(self.session, identity, runtime.process.is_wiped_on_fork)?;
        let file = self.file.get_or_init(|| file);
        if let resumed_at @ 1.. = self.resumed_at.load(Acquire) {
            file.status().log_switch(Nanos(resumed_at), true);
        }
        if self.has_early_drops.load(Acquire) {
            file.status().counter(Counter::FirstDropTime).set_time(self.start);
            file.status().counter(Counter::LastDropTime).set_time(host::now());
        }
        if runtime::has_exited() {
            self.note_exit();
        }
        runtime::log(LogLevel::Debug, format_args!("created {:?}", file.path()));
        Ok(file)
    }

    /// # Safety
    /// The process has left the session for good, and no thread is still inside a call that began in it.
    pub unsafe fn let_go(&self) {
        // SAFETY: payloads are borrowed only during a call.
        self.file.get().inspect(|file| unsafe { file.let_go() });
        self.session.control().let_go();
    }

    pub fn number_thread(&self) -> u64 {
        self.next_thread.fetch_add(1, Relaxed)
    }

    /// Safe in a signal handler.
    pub fn count_drops(&self, calls: u64) {
        let Some(status) = self.status() else {
            self.has_early_drops.store(true, Release);
            self.session.control().counts().dropped.add(calls);
            return;
        };
        let now = host::now();
        if status.counter(Counter::Dropped).add(calls) == 0 && !self.has_early_drops.load(Acquire) {
            // Less the microsecond by which it is rounded up.
            status.counter(Counter::FirstDropTime).set_time(Nanos(now.0.saturating_sub(1000)));
        }
        status.counter(Counter::LastDropTime).set_time(now);
    }

    pub fn note_failure(&self, error: &io::Error) {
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
