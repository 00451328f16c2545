//! Whether the process of a trace file still runs.
//!
//! A lock that is held says that it does. A free one says nothing on overlayfs, where a mapping keeps no lock, or on
//! a file system that has none. So the pid is asked too, and where it cannot be, the answer is that we cannot tell.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use mstx_format::{Counter, TraceHeader};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::{disk, host, sandbox};

/// Destructors and other threads may record for a while after the exit record.
const LAST_CALLS_NS: u64 = 60_000_000_000;

/// What is known of a trace's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// It can still record.
    Running,
    /// It cannot.
    Ended,
    /// It is on another host or in another container, and may or may not.
    Unknown,
}

/// The inode of the caller's pid namespace, or 0.
pub(crate) fn pid_namespace() -> u64 {
    sandbox::check().and_then(|()| fs::metadata("/proc/self/ns/pid")).map_or(0, |namespace| namespace.ino())
}

/// What the lock and the header say, if they settle it.
fn by_file(file: &File, header: &TraceHeader) -> Option<Liveness> {
    let (identity, count) = (&header.identity, |counter| header.status.counter(counter).get().unwrap_or(0));
    let is_locked = disk::is_locked(file, false).ok();
    if count(Counter::SeenEnded) != 0 {
        return Some(Liveness::Ended);
    } else if is_locked == Some(true) {
        return Some(Liveness::Running);
    } else if identity.version() == 1 {
        return Some(Liveness::Ended);
    } else if identity.boot_id == host::boot_id() {
        return (is_locked.is_some() && count(Counter::KeepsLock) != 0).then_some(Liveness::Ended);
    }
    let started_at = identity.start.0.saturating_add_signed(identity.wall_offset);
    let is_before_reboot = identity.host == host::name() && started_at < host::wall_offset() as u64;
    Some(if is_before_reboot { Liveness::Ended } else { by_exit(header) })
}

fn by_exit(header: &TraceHeader) -> Liveness {
    let exit = header.status.counter(Counter::ExitTime).time().ok().flatten();
    let last_call =
        exit.map(|time| time.plus(LAST_CALLS_NS).0.saturating_add_signed(header.identity.wall_offset));
    let has_passed =
        last_call.is_some_and(|time| time < host::now().0.saturating_add_signed(host::wall_offset()));
    if has_passed { Liveness::Ended } else { Liveness::Unknown }
}

/// What the pid says. It may have been used again, or have run another program since.
fn by_pid(header: &TraceHeader) -> Liveness {
    let namespace = header.status.counter(Counter::PidNamespace).get().unwrap_or(0);
    let pid = Pid::from_raw(header.identity.pid as i32 & i32::MAX);
    match pid.filter(|_| namespace != 0 && namespace == pid_namespace()) {
        None => by_exit(header),
        Some(pid) if test_kill_process(pid) == Err(Errno::SRCH) || is_zombie(pid) => Liveness::Ended,
        Some(_) => Liveness::Running,
    }
}

/// A `/proc` that was mounted in another pid namespace has other numbers.
fn is_proc_ours() -> bool {
    let is_own = |link: PathBuf| link.to_str().and_then(|pid| pid.parse().ok()) == Some(std::process::id());
    fs::read_link("/proc/self").is_ok_and(is_own)
}

fn is_zombie(pid: Pid) -> bool {
    let stat: [u8; 512] = host::read_start(&format!("/proc/{}/stat", pid.as_raw_pid()));
    let mut fields = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default().split(|&byte| byte == b' ');
    // A main thread that has left is a zombie too, while the others run on.
    fields.nth(1) == Some(b"Z") && fields.nth(16) == Some(b"1") && is_proc_ours()
}

/// Whether it is certain that the process has ended. It is quick, and safe inside the user's process.
pub(crate) fn has_ended(file: &File, header: &TraceHeader) -> bool {
    by_file(file, header).unwrap_or_else(|| by_pid(header)) == Liveness::Ended
}

/// The answer for a reader, which can afford to look at what processes have mapped.
#[derive(Default)]
pub(crate) struct Inspector {
    /// Each visible process's pid namespace and folder, once they are needed.
    processes: std::cell::OnceCell<Vec<(u64, PathBuf)>>,
}

impl Inspector {
    pub fn liveness(&self, file: &File, header: &TraceHeader) -> Liveness {
        let name = format!("-{:016x}.", header.identity.nonce);
        by_file(file, header).unwrap_or_else(|| match by_pid(header) {
            Liveness::Running if is_proc_ours() => {
                let is_mapped =
                    maps(format!("/proc/{}", header.identity.pid).as_ref(), &name).unwrap_or(true);
                if is_mapped { Liveness::Running } else { Liveness::Ended }
            }
            Liveness::Unknown => {
                let namespace = header.status.counter(Counter::PidNamespace).get().unwrap_or(0);
                let mut members =
                    self.processes.get_or_init(processes).iter().filter(|found| found.0 == namespace);
                let is_mapped = members.any(|(_, folder)| maps(folder, &name).unwrap_or(false));
                if is_mapped { Liveness::Running } else { Liveness::Unknown }
            }
            liveness => liveness,
        })
    }
}

fn processes() -> Vec<(u64, PathBuf)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let numbered =
        entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| name.parse::<u32>().is_ok()));
    numbered
        .filter_map(|entry| Some((entry.path().join("ns/pid").metadata().ok()?.ino(), entry.path())))
        .collect()
}

/// Whether the process with this folder in `/proc` maps a file whose path holds `name`.
fn maps(process: &Path, name: &str) -> io::Result<bool> {
    // A thread that has left shows no mappings.
    for thread in process.join("task").read_dir()? {
        let maps = fs::read(thread?.path().join("maps"))?;
        if !maps.is_empty() {
            return Ok(memchr::memmem::find(&maps, name.as_bytes()).is_some());
        }
    }
    Ok(false)
}

/// Whether a process that the caller can see, other than itself, has this file of a session mapped.
pub(crate) fn is_mapped_by_another(path: &Path) -> bool {
    let ending: PathBuf = path.iter().skip(path.iter().count().saturating_sub(2)).collect();
    let own = Path::new("/proc/self").canonicalize().unwrap_or_default();
    processes()
        .iter()
        .any(|(_, folder)| *folder != own && maps(folder, &ending.to_string_lossy()).unwrap_or(false))
}
