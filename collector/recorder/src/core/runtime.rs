//! The settings and the log. A forked child inherits all of it.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::{fmt, io};

use mstx_store::{Clock, LogLevel, Settings, host};

use super::syscall_guard::SyscallGuard;
use super::{process_local, sanitizer};

static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
/// Whether the process has left the session that its environment names, or has joined another.
pub static HAS_MOVED: AtomicBool = AtomicBool::new(false);
pub static HAS_EXITED: AtomicBool = AtomicBool::new(false);

/// What is fixed when the first client attaches.
pub struct Runtime {
    pub settings: Settings,
    pub uses_counter: bool,
    /// Whether calls may take the fast path.
    pub uses_thread_cache: bool,
    first_pid: rustix::process::Pid,
}

impl Runtime {
    pub fn from_environment() -> Option<Self> {
        let report = |name: &&str| {
            let message = format_args!("{name} is not valid; set it with `mstx env`");
            log_to(&Settings::default(), LogLevel::Error, message);
        };
        let settings = Settings::from_variables(variable).inspect_err(report).ok()?;
        if is_statically_linked() {
            let message = format_args!("cannot record a statically linked program; link it without -static");
            log_to(&settings, LogLevel::Error, message);
            return None;
        }
        let uses_counter = settings.clock == Clock::Auto && host::has_steady_counter();
        let uses_thread_cache = uses_counter && process_local::is_wiped_on_fork() && !sanitizer::is_present();
        Some(Self { uses_counter, uses_thread_cache, first_pid: rustix::process::getpid(), settings })
    }

    /// Another thread's may have come first.
    pub fn publish(self) {
        let new = Box::into_raw(Box::new(self));
        // SAFETY: on failure it was never shared.
        let discard = |_| drop(unsafe { Box::from_raw(new) });
        let _ = RUNTIME.compare_exchange(null_mut(), new, AcqRel, Acquire).map_err(discard);
    }

    /// Whether the program may have made calls that this session cannot hold, before a fork or before it began.
    pub fn has_unseen_past(&self) -> bool {
        rustix::process::getpid() != self.first_pid || HAS_MOVED.load(Acquire)
    }
}

/// Such a program loads a second libc along with us. That one knows nothing of the program's threads, pthread
/// keys, forks or exit. It also loads a dynamic linker that never runs, and so never sets its debugger interface.
fn is_statically_linked() -> bool {
    unsafe extern "C" {
        /// The first field, `r_version`.
        static _r_debug: c_int;
    }
    // SAFETY: glibc's dynamic linker defines it.
    unsafe { (&raw const _r_debug).read_volatile() == 0 }
}

pub fn get() -> Option<&'static Runtime> {
    // SAFETY: it is published whole, and never freed.
    unsafe { RUNTIME.load(Acquire).as_ref() }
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

pub fn log_to(settings: &Settings, level: LogLevel, message: fmt::Arguments<'_>) {
    if level >= settings.log_level {
        let _guard = SyscallGuard::new();
        let _ = mstx_store::log::write(settings.log_path.as_deref(), level, "collector", message);
    }
}
