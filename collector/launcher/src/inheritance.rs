//! What this process was given and has changed, so that the program gets it as it was.

use std::ffi::c_int;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;
use std::sync::OnceLock;

/// Rust ignores the first before `main`, and [`prepare_process`] changes the others.
const CHANGED: [c_int; 3] = [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGCHLD];

static INHERITED: OnceLock<Inherited> = OnceLock::new();

struct Inherited {
    /// Each is the default or "ignore", since no handler survives `exec`.
    dispositions: [libc::sighandler_t; CHANGED.len()],
    mask: libc::sigset_t,
    /// Rust opens `/dev/null` on a closed standard descriptor.
    is_closed: [bool; 3],
}

/// Runs before Rust's own start-up.
#[used]
#[unsafe(link_section = ".init_array")]
static REMEMBER: extern "C" fn() = {
    extern "C" fn remember() {
        // SAFETY: these calls only read the process's state, into locals for which zeros are valid.
        INHERITED.get_or_init(|| unsafe {
            let disposition = |signal| {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, ptr::null(), &raw mut action);
                action.sa_sigaction
            };
            let mut mask = std::mem::zeroed();
            libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &raw mut mask);
            let is_closed = [0, 1, 2].map(|descriptor| libc::fcntl(descriptor, libc::F_GETFD) == -1);
            Inherited { dispositions: CHANGED.map(disposition), mask, is_closed }
        });
    }
    remember
};

/// Makes a write past `ulimit -f` an error that can be explained, and children waitable.
pub fn prepare_process() {
    // SAFETY: neither installs a handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

pub fn pass_on(command: &mut Command) -> &mut Command {
    let Some(inherited) = INHERITED.get() else { return command };
    // SAFETY: the hook makes only calls that are safe after a fork, and closes only `/dev/null`.
    unsafe {
        command.pre_exec(|| {
            for (signal, disposition) in CHANGED.into_iter().zip(inherited.dispositions) {
                libc::signal(signal, disposition);
            }
            for (descriptor, _) in (0..).zip(inherited.is_closed).filter(|&(_, is_closed)| is_closed) {
                libc::close(descriptor);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &raw const inherited.mask, ptr::null_mut());
            Ok(())
        })
    }
}
