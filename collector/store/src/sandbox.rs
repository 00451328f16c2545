//! Whether the process may still open files.
//!
//! A seccomp filter can kill a process for an `openat`, and no one can read a filter back. One that was there when
//! the session was joined has let files be opened. One that the program has installed since may not.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU8, Ordering};

/// The kind of error for what was not tried.
pub(crate) const REFUSAL: ErrorKind = ErrorKind::ConnectionAborted;

const UNKNOWN: u8 = 0;
const UNFILTERED: u8 = 1;
const FILTERED: u8 = 2;
/// Installing a filter sets `no_new_privs` first, which shows a second filter unless the first did so too.
const FILTERED_FOR_GOOD: u8 = 3;

static WHEN_JOINED: AtomicU8 = AtomicU8::new(UNKNOWN);

/// How safe it is for the calling thread to open a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Safe,
    /// A new filter would not show.
    Doubtful,
    Unsafe,
}

fn state() -> u8 {
    // SAFETY: neither option takes a pointer.
    let ask = |option| unsafe { libc::prctl(option, 0usize, 0usize, 0usize, 0usize) };
    match ask(libc::PR_GET_SECCOMP) {
        ..=0 => UNFILTERED,
        _ if ask(libc::PR_GET_NO_NEW_PRIVS) == 1 => FILTERED_FOR_GOOD,
        _ => FILTERED,
    }
}

/// Notes that files can be opened under the present filters.
pub(crate) fn note_joined() {
    WHEN_JOINED.store(state(), Ordering::Relaxed);
}

pub(crate) fn opening() -> Opening {
    match (WHEN_JOINED.load(Ordering::Relaxed), state()) {
        (UNKNOWN, _) => Opening::Safe,
        (FILTERED_FOR_GOOD, _) => Opening::Doubtful,
        (before, now) if now > before => Opening::Unsafe,
        _ => Opening::Safe,
    }
}

/// Fails if opening a file is known to be unsafe.
pub(crate) fn check() -> io::Result<()> {
    if opening() == Opening::Unsafe { Err(REFUSAL.into()) } else { Ok(()) }
}
