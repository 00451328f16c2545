//! The settings, the session and the log. A forked child inherits all of it.

use std::ffi::{CStr, CString, c_char};
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{fmt, io};

use mstx_store::{Clock, LogLevel, Session, Settings, host};

use super::syscall_guard::SyscallGuard;

static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
static SESSION: AtomicPtr<Session> = AtomicPtr::new(null_mut());
pub static HAS_EXITED: AtomicBool = AtomicBool::new(false);

/// What is fixed when the first client attaches.
pub struct Runtime {
    pub settings: Settings,
    pub uses_counter: bool,
    /// The session that the environment names.
    pub first_session: Option<Session>,
    first_pid: rustix::process::Pid,
}

impl Runtime {
    pub fn from_environment() -> Option<Self> {
        let report = |name: &&str| {
            let message = format_args!("{name} is not valid; set it with `mstx env`");
            log_to(&Settings::default(), LogLevel::Error, message);
        };
        let settings = Settings::from_variables(variable).inspect_err(report).ok()?;
        let first_session = settings.folder.as_deref().and_then(|folder| {
            let report = |error: &io::Error| {
                let message =
                    format_args!("cannot record into {folder:?}: {}; choose another folder", Cause(error));
                log_to(&settings, LogLevel::Error, message);
            };
            Session::join(folder, &settings).inspect_err(report).ok()
        });
        let uses_counter = settings.clock == Clock::Auto && host::has_steady_counter();
        Some(Self { uses_counter, first_pid: rustix::process::getpid(), first_session, settings })
    }

    /// Returns false if another thread's came first.
    pub fn publish(self) -> bool {
        let new = Box::into_raw(Box::new(self));
        // SAFETY: on failure it was never shared.
        let discard = |_| drop(unsafe { Box::from_raw(new) });
        RUNTIME.compare_exchange(null_mut(), new, AcqRel, Acquire).map_err(discard).is_ok()
    }

    /// Whether the program may have made calls that this session cannot hold, before a fork or before it began.
    pub fn has_unseen_past(&self, session: &Session) -> bool {
        rustix::process::getpid() != self.first_pid || !self.is_first(session)
    }

    pub fn is_first(&self, session: &Session) -> bool {
        self.first_session.as_ref().is_some_and(|first| ptr::eq(first, session))
    }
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

/// Returns whether the process was in no session. Otherwise it stays in that one.
pub fn enter(session: &'static Session) -> bool {
    SESSION.compare_exchange(null_mut(), ptr::from_ref(session).cast_mut(), AcqRel, Acquire).is_ok()
}

pub fn leave() {
    SESSION.store(null_mut(), Release);
}

/// The recording options, once a client has attached.
pub fn settings() -> Option<&'static Settings> {
    get().map(|runtime| &runtime.settings)
}

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// An environment variable, or `None` in a setuid program.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string, and the result is null or one, which is copied at once.
    unsafe { secure_getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value).to_bytes().to_vec()) }
}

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
        let _guard = SyscallGuard::new();
        let _ = mstx_store::log::write(settings.log_path.as_deref(), level, "collector", message);
    }
}
