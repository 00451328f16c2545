//! Taking the signals that are meant for the program, and giving it each of them once.

use std::ffi::c_int;
use std::process::Child;
use std::ptr;

use crate::group_probe::GroupProbe;

/// Those that people and schedulers send to a job. Job control needs no help: it acts on the whole group.
const PASSED_ON: [c_int; 7] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// A program that ends sooner never pays for a [`GroupProbe`].
const SHORT_RUN: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// While it lives, the signals wait to be taken.
pub struct Signals {
    set: libc::sigset_t,
    previous_mask: libc::sigset_t,
}

/// A signal that the launcher got.
pub struct Signal {
    pub number: c_int,
    is_from_kernel: bool,
}

impl Signals {
    pub fn block() -> Self {
        // SAFETY: zeros are a valid `sigset_t`, and the pointers are to live locals.
        unsafe {
            let mut signals: Self = std::mem::zeroed();
            libc::sigemptyset(&raw mut signals.set);
            for signal in PASSED_ON.into_iter().chain([libc::SIGCHLD]) {
                libc::sigaddset(&raw mut signals.set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals.set, &raw mut signals.previous_mask);
            signals
        }
    }

    /// Waits for a signal, calling `when_idle` unless one comes at once. `None` when a child may have ended.
    pub fn next(&self, when_idle: impl FnOnce()) -> Option<Signal> {
        let signal = self.take(Some(&SHORT_RUN)).or_else(|| {
            when_idle();
            self.take(None)
        });
        signal.filter(|signal| signal.number != libc::SIGCHLD)
    }

    fn take(&self, timeout: Option<&libc::timespec>) -> Option<Signal> {
        // SAFETY: zeros are a valid `siginfo_t`, and Linux takes a null timeout as none.
        unsafe {
            let mut info = std::mem::zeroed();
            let number = libc::sigtimedwait(
                &raw const self.set,
                &raw mut info,
                timeout.map_or(ptr::null(), ptr::from_ref),
            );
            (number > 0).then_some(Signal { number, is_from_kernel: info.si_code == libc::SI_KERNEL })
        }
    }
}

impl Drop for Signals {
    /// Those that came for the program must not end the launcher, but a new Ctrl-C stops a long summary.
    fn drop(&mut self) {
        while self.take(Some(&libc::timespec { tv_sec: 0, tv_nsec: 0 })).is_some() {}
        // SAFETY: the pointer is to a mask that the system filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.previous_mask, ptr::null_mut()) };
    }
}

impl Signal {
    /// Sends it to the program, unless it was sent to a group that holds both of us. Returns whether it did.
    pub fn pass_on(&self, program: &Child, probe: &mut GroupProbe) -> bool {
        let pid = program.id().cast_signed();
        let is_typed = self.is_from_kernel && matches!(self.number, libc::SIGINT | libc::SIGQUIT);
        let was_for_group = probe.has_got(self.number) || is_typed;
        // SAFETY: no pointers. The program has not been waited for, so the pid is still its own.
        unsafe {
            !(was_for_group && libc::getpgid(pid) == libc::getpgrp()) && libc::kill(pid, self.number) == 0
        }
    }
}

/// Returns only in the first process of a pid namespace, which the kernel does not let signal itself.
pub fn die_of(signal: c_int) {
    // A core of ours would replace the program's. `ulimit -c` does not bind a handler that cores are piped to.
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    // SAFETY: zeros are a valid `sigset_t`, the pointers are to a live local, and no handler is installed.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&raw mut set);
        libc::sigaddset(&raw mut set, signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
        libc::raise(signal);
    }
}
