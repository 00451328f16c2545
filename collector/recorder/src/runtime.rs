//! Attaching: the settings, the session, and the hooks for fork and exit. A forked child inherits all of it.

use std::path::Path;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::time::Duration;
use std::{fmt, io};

use mstx_store::{Clock, LogLevel, Session, Settings, host};

use crate::process::Process;
use crate::quiet::Quiet;
use crate::threads::{self, Key};
use crate::{clock, domains, identity, ids, process, window};

static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
static SESSION: AtomicPtr<Session> = AtomicPtr::new(null_mut());
static HAS_EXITED: AtomicBool = AtomicBool::new(false);

/// What is fixed when the first client attaches.
pub struct Runtime {
    pub settings: Settings,
    pub uses_counter: bool,
    pub process: process::Root,
    /// The session that the environment names.
    first_session: Option<Session>,
    first_pid: rustix::process::Pid,
    key: Key,
}

pub fn get() -> Option<&'static Runtime> {
    // SAFETY: it is published whole, and never freed.
    unsafe { RUNTIME.load(Acquire).as_ref() }
}

/// The session that this process is in.
pub fn session() -> Option<&'static Session> {
    // SAFETY: sessions are published whole, and never freed.
    unsafe { SESSION.load(Acquire).as_ref() }
}

pub fn has_exited() -> bool {
    HAS_EXITED.load(Acquire)
}

/// Runs for each client, perhaps on several threads at once or inside itself. So it never waits: each
/// prepares a runtime, the first is kept, and each then makes sure that it is in force.
pub fn attach() -> bool {
    let _quiet = Quiet::new();
    let Some(runtime) = get().or_else(prepare) else { return false };
    runtime.key.install();
    domains::start(&runtime.settings.domains);
    if let Some(session) = &runtime.first_session {
        session.control().start_schedule(&runtime.settings);
        enter(session);
    }
    // The process's start is now, though its file waits for the first event.
    Process::current().and_then(Process::trace);
    true
}

fn prepare() -> Option<&'static Runtime> {
    let settings = Settings::from_variables(identity::variable).inspect_err(|name| {
        log_to(
            &Settings::default(),
            LogLevel::Error,
            format_args!("{name} is not valid; set it with `mstx env`"),
        );
    });
    let settings = settings.ok()?;
    let first_session = settings.folder.as_deref().and_then(|folder| {
        let report = |error: &io::Error| {
            let message =
                format_args!("cannot record into {folder:?}: {}; choose another folder", Cause(error));
            log_to(&settings, LogLevel::Error, message);
        };
        Session::join(folder, &settings).inspect_err(report).ok()
    });
    if let Some(first) = identity::variable("MSTX_FIRST_RANGE_ID") {
        ids::skip_to(std::str::from_utf8(&first).ok().and_then(|id| id.parse().ok()).unwrap_or(0));
    }
    let runtime = Box::into_raw(Box::new(Runtime {
        uses_counter: settings.clock == Clock::Auto && host::has_steady_counter(),
        process: process::Root::new()?,
        first_pid: rustix::process::getpid(),
        key: Key::new(),
        first_session,
        settings,
    }));
    // SAFETY: the handler only stores to memory of ours.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    if RUNTIME.compare_exchange(null_mut(), runtime, AcqRel, Acquire).is_err() {
        // SAFETY: it was never published.
        drop(unsafe { Box::from_raw(runtime) });
    } else if let Some(runtime @ Runtime { first_session: Some(session), .. }) = get() {
        let counts = session.control().counts();
        counts.attached.add(1);
        counts.filtered_domains.add((!domains::start(&runtime.settings.domains)).into());
        let clock = if runtime.uses_counter { "cycle counter" } else { "monotonic clock" };
        log(LogLevel::Info, format_args!("attached to {:?}, timing by the {clock}", session.folder()));
    }
    get()
}

/// Returns whether the process was in no session.
fn enter(session: &'static Session) -> bool {
    let previous = SESSION.compare_exchange(null_mut(), ptr::from_ref(session).cast_mut(), AcqRel, Acquire);
    // Also when another thread got there first, since it may not have done this yet.
    window::follow(self::session());
    previous.is_ok()
}

pub fn begin_late(folder: &Path) -> io::Result<()> {
    let _quiet = Quiet::new();
    let busy = || io::Error::from_raw_os_error(libc::EBUSY);
    let runtime = attach().then(get).flatten().ok_or_else(|| io::Error::from_raw_os_error(libc::EINVAL))?;
    if session().is_some() {
        return Err(busy());
    }
    let session = Box::leak(Box::new(Session::join(folder, &runtime.settings)?));
    session.control().start_schedule(&runtime.settings);
    session.control().counts().attached.add(1);
    put_away_last_session(runtime);
    if !enter(session) {
        return Err(busy());
    }
    Process::current().and_then(Process::trace);
    Ok(())
}

/// Unmaps the files of the session before, so that thousands of them do not use up the process's mappings.
fn put_away_last_session(runtime: &Runtime) {
    let Some(process) = Process::existing() else { return };
    // The first session is entered again by each client that attaches.
    let ended = process.last_trace().filter(|last| {
        !runtime.is_first(last.session) && session().is_none_or(|current| !ptr::eq(current, last.session))
    });
    let has_returned = process.threads.await_calls();
    // Threads write to an earlier session's blocks until their lines expire.
    std::thread::sleep(Duration::from_nanos(2 * clock::MAX_SPAN_NS));
    if let Some(ended) = ended.filter(|_| has_returned && process.threads.await_calls()) {
        // SAFETY: calls that drew a line in that session have returned, and so have those that used one.
        unsafe { ended.let_go() };
    }
}

pub fn leave() {
    // The program goes on unrecorded, which a reader must not take for leaks.
    window::set_paused(true);
    note_exit();
    SESSION.store(null_mut(), Release);
    window::follow(None);
}

impl Runtime {
    /// Whether the program may have made calls that this session cannot hold, before a fork or before it began.
    pub fn has_unseen_past(&self, session: &Session) -> bool {
        rustix::process::getpid() != self.first_pid || !self.is_first(session)
    }

    fn is_first(&self, session: &Session) -> bool {
        self.first_session.as_ref().is_some_and(|first| ptr::eq(first, session))
    }
}

/// Covers kernels and emulators that do not wipe memory on fork.
extern "C" fn after_fork() {
    let Some(runtime) = get() else { return };
    // The program's older handlers run first, and may have recorded in this child already.
    let is_own = |process: &Process| process.pid == rustix::process::getpid();
    if !(runtime.process.is_wiped_on_fork && Process::existing().is_some_and(is_own)) {
        runtime.process.forget();
        threads::forget_current();
    }
}

fn note_exit() {
    threads::refresh_name();
    if let Some(trace) = Process::existing().and_then(Process::trace) {
        trace.note_exit();
    }
}

/// Calls made later, by other destructors or threads, are recorded all the same.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        HAS_EXITED.store(true, Release);
        let _ = std::panic::catch_unwind(note_exit);
    }
    at_exit
};

/// An error's kind and number. Its own `Display` may translate the text, which calls `malloc`.
pub struct Cause<'a>(pub &'a io::Error);

impl fmt::Display for Cause<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.raw_os_error() {
            Some(errno) => write!(formatter, "{} (errno {errno})", self.0.kind()),
            None => self.0.fmt(formatter),
        }
    }
}

pub fn log(level: LogLevel, message: fmt::Arguments<'_>) {
    if let Some(runtime) = get() {
        log_to(&runtime.settings, level, message);
    }
}

fn log_to(settings: &Settings, level: LogLevel, message: fmt::Arguments<'_>) {
    if level >= settings.log_level {
        let _quiet = Quiet::new();
        let _ = mstx_store::log::write(settings.log_path.as_deref(), level, "collector", message);
    }
}
