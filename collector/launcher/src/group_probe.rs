//! Telling a signal for the whole process group from one for the launcher alone.
//!
//! `mpirun`, `torchrun` and schedulers signal the group, and many programs take a second `SIGTERM` as "quit
//! without saving". The kernel does not say how a signal was addressed, so the group gets one more member: an
//! idle `cat` that blocks the signals, where they stay pending. It is not a fork of ours, because then
//! `killall mstx` would reach it too and look like a signal to the group.

use std::ffi::c_int;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Time for a sender that goes through a job's processes one by one.
const GRACE: Duration = Duration::from_millis(20);

/// Without `cat` or `/proc` it sees nothing, and a signal is repeated sooner than lost.
#[derive(Default)]
pub struct GroupProbe {
    process: Option<Child>,
    /// Bit N - 1 is signal N, seen and not yet asked about.
    seen: u64,
}

impl GroupProbe {
    /// Starts the process if there is none. It inherits the caller's blocked signals, and ends with our pipe.
    pub fn start(&mut self) {
        if self.process.is_none() {
            let mut cat = Command::new("cat");
            cat.env_remove("LD_PRELOAD").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            self.process = cat.spawn().ok();
        }
    }

    /// Whether it got this signal too.
    pub fn has_got(&mut self, signal: c_int) -> bool {
        let bit = 1 << (signal - 1);
        if (self.seen | self.pending()) & bit == 0 {
            std::thread::sleep(GRACE);
        }
        if self.pending() != 0 {
            // A pending signal cannot be taken back, so a new process takes over before this one is read.
            let old = Self { process: self.process.take(), seen: 0 };
            self.start();
            self.seen |= old.pending();
        }
        let has_got = self.seen & bit != 0;
        self.seen &= !bit;
        has_got
    }

    fn pending(&self) -> u64 {
        let read = |process: &Child| {
            let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
            u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
        };
        self.process.as_ref().and_then(read).unwrap_or(0)
    }
}

impl Drop for GroupProbe {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
