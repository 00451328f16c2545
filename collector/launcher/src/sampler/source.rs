//! What `--host-sys` can name, and whether this machine offers it.

use super::{network, procfs};

/// Something that the host sampler can measure.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "`meaning` describes each")]
pub enum Source {
    Cpu,
    RunQueue,
    Memory,
    Disk,
    Network,
    SystemCalls,
}

impl Source {
    /// In the order in which they are listed.
    pub const ALL: [Self; 6] =
        [Self::Cpu, Self::RunQueue, Self::Memory, Self::Disk, Self::Network, Self::SystemCalls];

    /// What messages and `--host-sys` call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::RunQueue => "run-queue wait",
            Self::Memory => "mem",
            Self::Disk => "disk",
            Self::Network => "network",
            Self::SystemCalls => "osrt",
        }
    }

    /// What it measures.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Cpu => "CPU time of each process and thread",
            Self::RunQueue => "time that each thread waits for a core",
            Self::Memory => "resident memory of each process",
            Self::Disk => "bytes that each process reads and writes",
            Self::Network => "traffic of each interface",
            Self::SystemCalls => "system and pthread calls",
        }
    }

    /// Whether these words of `--host-sys` ask for it.
    pub(crate) fn is_among(self, words: &[String]) -> bool {
        let asked_with = if self == Self::RunQueue { Self::Cpu } else { self };
        words.iter().any(|word| word == asked_with.name())
    }

    /// Tries it on this process, and says why it does not work.
    pub fn check(self) -> Result<(), String> {
        let read = |name| procfs::read(&format!("/proc/self/{name}")).map_err(|error| error.to_string());
        let own_pid = std::fs::read_link("/proc/self").ok().and_then(|link| link.to_str()?.parse().ok());
        match self {
            Self::SystemCalls => {
                Err("mstx does not trace system or pthread calls; use strace or perf trace".into())
            }
            Self::Network => network::totals().map(drop).map_err(|error| error.to_string()),
            _ if own_pid != Some(std::process::id()) => {
                Err("/proc is not mounted, or belongs to another pid namespace".into())
            }
            Self::Cpu | Self::Memory => read("stat").map(drop),
            Self::RunQueue => match read("schedstat") {
                // A kernel that has the file and does not count gives zeros.
                Ok(text) if text.trim() == "0 0 0" => Err("the kernel's scheduler statistics are off".into()),
                Ok(_) => Ok(()),
                Err(error) => Err(format!("{error}; the kernel needs CONFIG_SCHED_INFO")),
            },
            Self::Disk => read("io")
                .map(drop)
                .map_err(|error| format!("{error}; the kernel needs CONFIG_TASK_IO_ACCOUNTING")),
        }
    }
}
