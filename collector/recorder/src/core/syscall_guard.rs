//! Making system calls without the program noticing.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::sanitizer::Unobserved;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// While it lives the thread cannot be cancelled and takes no signal, so nothing leaves a lock held or a
/// descriptor open, and `SIGXFSZ` can be taken back. Afterwards `errno` is as before.
pub struct SyscallGuard {
    errno: c_int,
    cancel_state: c_int,
    signals: libc::sigset_t,
    _unobserved: Option<Unobserved>,
}

impl SyscallGuard {
    pub fn new() -> Self {
        // SAFETY: all zeros is a valid `sigset_t`, and every pointer is to a live local.
        unsafe {
            let mut guard = Self {
                errno: *libc::__errno_location(),
                cancel_state: 0,
                signals: std::mem::zeroed(),
                _unobserved: Unobserved::begin(),
            };
            let mut blocked = std::mem::zeroed();
            libc::sigfillset(&raw mut blocked);
            // The kernel kills a thread that raises one of these while it is blocked.
            for signal in
                [libc::SIGSEGV, libc::SIGBUS, libc::SIGSYS, libc::SIGTRAP, libc::SIGILL, libc::SIGFPE]
            {
                libc::sigdelset(&raw mut blocked, signal);
            }
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &raw mut guard.cancel_state);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut guard.signals);
            guard
        }
    }
}

impl Drop for SyscallGuard {
    fn drop(&mut self) {
        // SAFETY: it restores what `new` saved on this thread.
        unsafe {
            *libc::__errno_location() = self.errno;
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.signals, null_mut());
            pthread_setcancelstate(self.cancel_state, &raw mut self.cancel_state);
        }
    }
}
