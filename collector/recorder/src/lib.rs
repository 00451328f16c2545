//! `libmstx_collector.so`: the library that records a trace. [`core`] does the recording, and each API that it
//! answers has a module beside that. The functions here control the recorder itself.
//!
//! It runs inside other people's processes, so it starts no thread, installs no signal handler, calls no
//! `malloc` after attaching, keeps no descriptor open and leaves `errno` alone. A call reads the cycle counter,
//! appends a few bytes to its thread's block in the mapped trace file, and publishes the new length. Every
//! call that returns is therefore in the file or counted as dropped, however the process ends.

mod core;
mod extensions;
mod mstx;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::catch_unwind;

/// Stops recording in this process, until it or the session is resumed.
#[unsafe(no_mangle)]
pub extern "C" fn mstxCollectorPause() {
    let _ = catch_unwind(|| core::set_paused(true));
}

/// Starts recording in this process, until it or the session is paused.
#[unsafe(no_mangle)]
pub extern "C" fn mstxCollectorResume() {
    let _ = catch_unwind(|| core::set_paused(false));
}

/// Counts calls that a client could not pass on, because they interrupted its attaching.
#[unsafe(no_mangle)]
pub extern "C" fn mstxCollectorCountDropped(calls: u64) {
    let _ = catch_unwind(|| core::count_missed(calls));
}

/// Starts recording this process into the session `folder`. Returns 0 or an `errno` value, `EBUSY` if it is
/// in a session already.
///
/// # Safety
/// `folder` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxCollectorBegin(folder: *const c_char) -> c_int {
    if folder.is_null() {
        return libc::EINVAL;
    }
    // SAFETY: the caller passes a C string.
    let folder = OsStr::from_bytes(unsafe { CStr::from_ptr(folder) }.to_bytes());
    match catch_unwind(|| core::begin_session(folder.as_ref())) {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => error.raw_os_error().unwrap_or(libc::EACCES),
        Err(_) => libc::EIO,
    }
}

/// Leaves the session that this process is in.
#[unsafe(no_mangle)]
pub extern "C" fn mstxCollectorEnd() {
    let _ = catch_unwind(core::leave_session);
}
