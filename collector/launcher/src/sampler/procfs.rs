//! Reading the kernel's counters.

use std::fs::File;
use std::io;
use std::os::unix::fs::{DirEntryExt, FileExt};

/// The fields of `stat` that we use, for a process or a thread.
#[derive(Debug, PartialEq)]
pub struct Stat {
    pub name: String,
    pub parent: u32,
    /// In steps of a clock tick, as is the next.
    pub cpu_ns: u64,
    /// Of the descendants that it has waited for.
    pub children_cpu_ns: u64,
    /// On `CLOCK_BOOTTIME`, rounded down.
    pub start_ns: u64,
    pub resident_bytes: u64,
    /// It ignores `SIGCHLD`, so the kernel does not add its children's usage to its own.
    pub disowns_children: bool,
}

impl Stat {
    /// `folder` is a process's or a thread's. `None` if it has gone.
    pub fn read(folder: &str) -> Option<Self> {
        Self::parse(&read(&format!("{folder}/stat")).ok()?)
    }

    fn parse(text: &str) -> Option<Self> {
        // The name may hold spaces and brackets.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_ascii_whitespace().collect();
        // As proc(5) numbers them.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        // SAFETY: no pointers, and Linux knows both.
        let [ticks, page_bytes] =
            [libc::_SC_CLK_TCK, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64);
        let tick_ns = 1_000_000_000 / ticks;
        Some(Self {
            name: name.into(),
            parent: field(4)?.try_into().ok()?,
            cpu_ns: (field(14)? + field(15)?) * tick_ns,
            children_cpu_ns: (field(16)? + field(17)?) * tick_ns,
            start_ns: field(22)? * tick_ns,
            resident_bytes: field(24)? * page_bytes,
            disowns_children: field(33)? >> (libc::SIGCHLD - 1) & 1 == 1,
        })
    }
}

/// A file of one record, which the kernel gives in one read. Errors name the path.
pub fn read(path: &str) -> io::Result<String> {
    File::open(path).and_then(|file| read_again(&file)).map_err(|error| naming(path, &error))
}

pub fn read_again(file: &File) -> io::Result<String> {
    let mut bytes = [0; 2048];
    let length = file.read_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

pub fn naming(path: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot read {path}: {error}"))
}

/// The ids in a folder of processes or threads, each with an inode number that changes when the id is reused.
pub fn ids(folder: &str) -> impl Iterator<Item = (u32, u64)> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino())))
}

pub fn clock_ns(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    let status = unsafe { libc::clock_gettime(clock, &raw mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The clock of a process's CPU time, which is exact and includes its ended threads.
pub fn cpu_clock(pid: u32) -> Option<libc::clockid_t> {
    let mut clock = 0;
    // SAFETY: `clock` is valid to write.
    (unsafe { libc::clock_getcpuclockid(pid.cast_signed(), &raw mut clock) } == 0).then_some(clock)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_fields() {
        let numbers: Vec<_> = (4..=52).map(|number| number.to_string()).collect();
        let stat = Stat::parse(&format!("7 (a) R 9 (\n) S {}\n", numbers.join(" "))).unwrap();
        assert_eq!((stat.name.as_str(), stat.parent), ("a) R 9 (\n", 4));
        assert_eq!(
            (stat.cpu_ns, stat.children_cpu_ns, stat.start_ns),
            (290_000_000, 330_000_000, 220_000_000)
        );
    }
}
