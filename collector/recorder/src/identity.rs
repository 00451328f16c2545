//! Who this process is.

use std::ffi::{CStr, CString, c_char};

use bytemuck::Zeroable;
use mstx_format::{Identity, Nanos};
use mstx_store::{Session, host};

/// In order of trust.
const RANK_VARIABLES: [&str; 5] = ["RANK", "RANK_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// An environment variable, or `None` in a setuid program.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string, and the result is null or one, which is copied at once.
    unsafe { secure_getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value).to_bytes().to_vec()) }
}

/// Read at the first event, not when attaching, since workers often set their own rank after they start.
pub fn identify(session: &Session, start: Nanos, has_unseen_past: bool) -> Identity {
    let rank = |name| std::str::from_utf8(&variable(name)?).ok()?.trim().parse::<u32>().ok();
    let mut identity = Identity::zeroed();
    identity.nonce = host::nonce();
    identity.pid = rustix::process::getpid().as_raw_pid().cast_unsigned();
    identity.parent_pid = rustix::process::Pid::as_raw(rustix::process::getppid()).cast_unsigned();
    identity.rank = RANK_VARIABLES.into_iter().find_map(rank).map_or(-1, i64::from);
    identity.start = start;
    identity.wall_offset = session.control().wall_offset();
    identity.has_unseen_past = has_unseen_past.into();
    identity.boot_id = host::boot_id();
    identity.host = host::name();
    identity.command = host::read_start("/proc/self/cmdline");
    let length = identity.command.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    identity.command[..length].iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b' ');
    identity
}
