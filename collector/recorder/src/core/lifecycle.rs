//! Attaching, and the hooks for fork and exit.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Release;

use super::runtime::{self, Runtime};
use super::syscall_guard::SyscallGuard;
use super::{domains, ids, membership, process_local, sessions, threads, window};

/// Runs for each client, perhaps on several threads at once, inside itself, or again in a child that was forked
/// halfway through it. So it never waits: each prepares all that is needed, and the first of each thing is kept.
pub fn attach() -> bool {
    let _guard = SyscallGuard::new();
    // The process's start is now, though its file waits for the first event.
    runtime::get().or_else(prepare).map(|_| membership::with_trace(|_| ())).is_some()
}

fn prepare() -> Option<&'static Runtime> {
    process_local::prepare()?;
    let new = Runtime::from_environment()?;
    if let Some(first) = runtime::variable("MSTX_FIRST_RANGE_ID") {
        ids::skip_to(std::str::from_utf8(&first).ok().and_then(|id| id.parse().ok()).unwrap_or(0));
    }
    threads::prepare();
    domains::start(&new.settings.domains);
    // SAFETY: the handler only stores to memory of ours.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    sessions::enter_first(&new);
    new.publish();
    runtime::get()
}

/// Starts recording into `folder`, in a process that is in no session.
pub fn begin_session(folder: &Path) -> io::Result<()> {
    let _guard = SyscallGuard::new();
    let settings = attach().then(runtime::settings).flatten();
    sessions::begin(folder, settings.ok_or(io::Error::from_raw_os_error(libc::EINVAL))?)
}

/// Pauses or resumes this process.
pub fn set_paused(is_paused: bool) {
    // A worker's pause is meant for the session that it is about to enter.
    sessions::latest().inspect(|_| window::set_paused(is_paused));
}

extern "C" fn after_fork() {
    if process_local::forget_inherited() {
        threads::forget_inherited();
    }
}

/// Calls made later, by other destructors or threads, are recorded all the same.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        runtime::HAS_EXITED.store(true, Release);
        let _ = std::panic::catch_unwind(sessions::note_exit);
    }
    at_exit
};
