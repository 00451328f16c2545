//! Creating a process's trace file, which waits for its first event.

use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};

use bytemuck::Zeroable;
use mstx_format::{Identity, Nanos};
use mstx_store::{LogLevel, Session, TraceFile, host};

use super::runtime::{self, variable};

/// In order of trust.
const RANK_VARIABLES: [&str; 5] = ["RANK", "RANK_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];

#[derive(Default)]
pub struct LazyFile {
    file: OnceLock<TraceFile>,
    /// The nonce of the first try, so that a launcher's next file replaces one that could not be mapped.
    creation: Mutex<Option<u64>>,
}

impl LazyFile {
    pub fn get(&self) -> Option<&TraceFile> {
        self.file.get()
    }

    /// The caller holds its thread's writer and a `SyscallGuard`, so the lock is never taken twice on one
    /// thread. `catch_up` runs once, when [`get`](Self::get) has begun to return the file.
    pub fn get_or_create(
        &self,
        session: &Session,
        start: Nanos,
        hides_from_children: bool,
        catch_up: impl FnOnce(&TraceFile),
    ) -> io::Result<&TraceFile> {
        if let Some(file) = self.get() {
            return Ok(file);
        }
        let mut nonce = self.creation.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = self.get() {
            return Ok(file);
        }
        let runtime = runtime::get().ok_or(io::ErrorKind::NotFound)?;
        let identity =
            identify(session, *nonce.get_or_insert_with(host::nonce), start, runtime.has_unseen_past());
        let file = TraceFile::create(session, identity, hides_from_children)?;
        let file = self.file.get_or_init(|| file);
        catch_up(file);
        runtime::log(LogLevel::Debug, format_args!("created {:?}", file.path()));
        Ok(file)
    }
}

/// Read at the first event, not when attaching, since workers often set their own rank after they start.
fn identify(session: &Session, nonce: u64, start: Nanos, has_unseen_past: bool) -> Identity {
    let rank = |name| std::str::from_utf8(&variable(name)?).ok()?.trim().parse::<u32>().ok();
    let mut identity = Identity::zeroed();
    identity.nonce = nonce;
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
