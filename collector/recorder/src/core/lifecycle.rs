//! Attaching, entering and leaving a session, and the hooks for fork and exit.

use std::path::Path;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;
use std::{io, ptr};

use mstx_store::{LogLevel, Session};

use super::runtime::{self, Runtime};
use super::syscall_guard::SyscallGuard;
use super::trace::{TRACE, Trace};
use super::{clock, domains, ids, threads, window};

/// Runs for each client, perhaps on several threads at once or inside itself. So it never waits: each
/// prepares a runtime, the first is kept, and each then makes sure that it is in force.
pub fn attach() -> bool {
    let _guard = SyscallGuard::new();
    let Some(runtime) = runtime::get().or_else(prepare) else { return false };
    domains::start(&runtime.settings.domains);
    if let Some(session) = &runtime.first_session {
        session.control().start_schedule(&runtime.settings);
        enter(session);
    }
    true
}

fn prepare() -> Option<&'static Runtime> {
    let new = Runtime::from_environment()?;
    if let Some(first) = runtime::variable("MSTX_FIRST_RANGE_ID") {
        ids::skip_to(std::str::from_utf8(&first).ok().and_then(|id| id.parse().ok()).unwrap_or(0));
    }
    TRACE.prepare()?;
    threads::prepare()?;
    // SAFETY: the handler only stores to memory of ours.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    if new.publish()
        && let Some(runtime @ Runtime { first_session: Some(session), .. }) = runtime::get()
    {
        let counts = session.control().counts();
        counts.attached.add(1);
        counts.filtered_domains.add((!domains::start(&runtime.settings.domains)).into());
        let clock = if runtime.uses_counter { "cycle counter" } else { "monotonic clock" };
        runtime::log(
            LogLevel::Info,
            format_args!("attached to {:?}, timing by the {clock}", session.folder()),
        );
    }
    runtime::get()
}

/// Returns whether the process was in no session.
fn enter(session: &'static Session) -> bool {
    let was_in_none = runtime::enter(session);
    // Also when another thread got there first, since it may not have done this yet.
    window::follow(runtime::session());
    // The process's start is now, though its file waits for the first event.
    Trace::current();
    was_in_none
}

/// Starts recording into `folder`, in a process that is in no session.
pub fn begin_session(folder: &Path) -> io::Result<()> {
    let _guard = SyscallGuard::new();
    let busy = || io::Error::from_raw_os_error(libc::EBUSY);
    let runtime = attach().then(runtime::get).flatten().ok_or(io::Error::from_raw_os_error(libc::EINVAL))?;
    if runtime::session().is_some() {
        return Err(busy());
    }
    let session = Box::leak(Box::new(Session::join(folder, &runtime.settings)?));
    session.control().start_schedule(&runtime.settings);
    session.control().counts().attached.add(1);
    unmap_last_session(runtime);
    enter(session).then_some(()).ok_or_else(busy)
}

/// So that thousands of sessions do not use up the process's mappings.
fn unmap_last_session(runtime: &Runtime) {
    let Some(last) = TRACE.get() else { return };
    // The first session is entered again by each client that attaches.
    let is_over =
        !runtime.is_first(last.session) && runtime::session().is_none_or(|now| !ptr::eq(now, last.session));
    let has_returned = threads::await_calls();
    // Threads write to an earlier session's blocks until their tick conversions expire.
    std::thread::sleep(Duration::from_nanos(2 * clock::MAX_SPAN_NS));
    if is_over && has_returned && threads::await_calls() {
        // SAFETY: calls that made a conversion in that session have returned, and so have those that used one.
        unsafe { last.unmap() };
    }
}

/// Leaves the session that the process is in.
pub fn leave_session() {
    // The program goes on unrecorded, which a reader must not take for leaks.
    window::set_paused(true);
    note_exit();
    runtime::leave();
    window::follow(None);
}

extern "C" fn after_fork() {
    TRACE.forget_inherited();
    threads::forget_inherited();
}

fn note_exit() {
    threads::refresh_name();
    TRACE.get().and_then(|_| Trace::current()).inspect(|trace| trace.note_exit());
}

/// Calls made later, by other destructors or threads, are recorded all the same.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        runtime::HAS_EXITED.store(true, Release);
        let _ = std::panic::catch_unwind(note_exit);
    }
    at_exit
};
