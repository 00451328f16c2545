//! One process's counters, turned into increases.
//!
//! When a parent waits for a child, the kernel adds all that the child ever used to the parent's counters. That
//! is how children too brief to be seen get counted. For a child that was seen, the part already counted is a
//! debt, which is taken off the parent's increase.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use mstx_reader::launcher::{Counts, Missing, ProcessSample, ThreadSample};
use mstx_store::host;

use super::Source;
use super::procfs::{self, Stat};

const IO_KEYS: [&str; 4] = ["rchar: ", "wchar: ", "read_bytes: ", "write_bytes: "];

/// The counters that a parent inherits: CPU time, then [`IO_KEYS`].
type Inherited = [u64; 5];

pub struct Process {
    pid: u32,
    folder: String,
    pub parent: u32,
    pub start_ns: u64,
    born: u64,
    disowns_children: bool,
    clock: Option<libc::clockid_t>,
    /// Only root can open it once the process has ended.
    io_file: Option<File>,
    cpu_ns: u64,
    inherited: Inherited,
    /// From the last reading and from this one. A child may be reaped just after its parent is read, so a debt
    /// lasts for two. It must not last longer, since the child may have been somebody else's to reap.
    debts: [Inherited; 2],
    /// Each thread's CPU time and run-queue wait.
    threads: HashMap<u32, [u64; 2]>,
}

impl Process {
    pub fn new(pid: u32, stat: &Stat) -> Self {
        // In this order, so that an interruption makes the birth earlier.
        let (now, since_boot) = (host::now().0, procfs::clock_ns(libc::CLOCK_BOOTTIME).unwrap_or(u64::MAX));
        Self {
            pid,
            folder: format!("/proc/{pid}"),
            parent: stat.parent,
            start_ns: stat.start_ns,
            born: now.saturating_sub(since_boot.saturating_sub(stat.start_ns)),
            disowns_children: false,
            clock: procfs::cpu_clock(pid),
            io_file: None,
            cpu_ns: 0,
            inherited: Inherited::default(),
            debts: Default::default(),
            threads: HashMap::new(),
        }
    }

    /// Makes its I/O readable between its end and its reaping, at the price of a descriptor.
    pub fn hold_io(&mut self) {
        self.io_file = File::open(format!("{}/io", self.folder)).ok();
    }

    /// `None` if it has gone.
    pub fn stat(&self) -> Option<Stat> {
        Stat::read(&self.folder).filter(|stat| stat.start_ns == self.start_ns)
    }

    /// Notes that this descendant has been reaped.
    pub fn inherit(&mut self, child: &Self) {
        if !self.disowns_children {
            for (at, debt) in self.debts[1].iter_mut().enumerate() {
                *debt += child.inherited[at] + child.debts[0][at] + child.debts[1][at];
            }
            self.debts[1][0] += child.cpu_ns;
        }
    }

    /// The increases since the last reading. [`settle`](Self::settle) must follow.
    pub fn read(&mut self, stat: Stat, sources: &[Source], missing: &mut Missing) -> ProcessSample {
        (self.parent, self.disowns_children) = (stat.parent, stat.disowns_children);
        let mut sample = ProcessSample { pid: self.pid, born: self.born, ..ProcessSample::default() };
        let counts = &mut sample.counts;
        if sources.contains(&Source::Memory) {
            // A process that has ended has no memory to measure.
            counts.resident_bytes = Some(stat.resident_bytes).filter(|&bytes| bytes > 0);
        }
        if sources.contains(&Source::Disk) {
            match self.io() {
                Ok(totals) => {
                    for (at, count) in inherited(counts).into_iter().enumerate().skip(1) {
                        *count = Some(advance(&mut self.inherited[at], totals[at - 1]));
                    }
                }
                // It has ended, and its parent will have the rest.
                Err(_) if self.stat().is_none_or(|now| now.resident_bytes == 0) => {}
                Err(_) => missing.push((
                    format!("disk of {}", stat.name),
                    "the kernel hides it, as it does for setuid and non-dumpable programs".into(),
                )),
            }
        }
        if sources.contains(&Source::Cpu) {
            let cpu_ns =
                advance(&mut self.cpu_ns, self.clock.and_then(procfs::clock_ns).unwrap_or(stat.cpu_ns));
            let has_waits = sources.contains(&Source::RunQueue);
            // Most processes of a large tree are idle, and their threads need no reading.
            if cpu_ns > 0 {
                sample.threads = self.read_threads(has_waits);
            }
            counts.cpu_ns = Some(cpu_ns);
            counts.children_cpu_ns = Some(advance(&mut self.inherited[0], stat.children_cpu_ns));
            counts.wait_ns =
                has_waits.then(|| sample.threads.iter().filter_map(|thread| thread.wait_ns).sum());
        }
        ProcessSample { name: stat.name, ..sample }
    }

    /// Takes its debts off the increases.
    pub fn settle(&mut self, counts: &mut Counts) {
        for (at, count) in inherited(counts).into_iter().enumerate() {
            let Some(increase) = count else { continue };
            for debts in &mut self.debts {
                let paid = debts[at].min(*increase);
                (debts[at], *increase) = (debts[at] - paid, *increase - paid);
            }
        }
        self.debts = [self.debts[1], Inherited::default()];
    }

    fn io(&self) -> io::Result<[u64; 4]> {
        let text = match &self.io_file {
            Some(file) => procfs::read_again(file),
            None => procfs::read(&format!("{}/io", self.folder)),
        }?;
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok());
        Ok(IO_KEYS.map(|key| value(key).unwrap_or(0)))
    }

    /// Those that ran since the last reading.
    fn read_threads(&mut self, has_waits: bool) -> Vec<ThreadSample> {
        let (previous, mut samples) = (std::mem::take(&mut self.threads), Vec::new());
        for (tid, _) in procfs::ids(&format!("{}/task", self.folder)) {
            let folder = format!("{}/task/{tid}", self.folder);
            let Some(now) = thread_times(&folder, has_waits) else { continue };
            self.threads.insert(tid, now);
            // Lower times are those of a new thread with an old id.
            let before = previous.get(&tid).filter(|before| before[0] <= now[0] && before[1] <= now[1]);
            let [cpu_ns, wait_ns] = [0, 1].map(|at| now[at] - before.map_or(0, |before| before[at]));
            if cpu_ns + wait_ns > 0
                && let Ok(mut name) = procfs::read(&format!("{folder}/comm"))
            {
                name.pop();
                samples.push(ThreadSample { tid, name, cpu_ns, wait_ns: has_waits.then_some(wait_ns) });
            }
        }
        samples
    }
}

fn thread_times(folder: &str, has_waits: bool) -> Option<[u64; 2]> {
    if !has_waits {
        return Some([Stat::read(folder)?.cpu_ns, 0]);
    }
    let text = procfs::read(&format!("{folder}/schedstat")).ok()?;
    let mut numbers = text.split_ascii_whitespace().map(|word| word.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

fn inherited(counts: &mut Counts) -> [&mut Option<u64>; 5] {
    [
        &mut counts.children_cpu_ns,
        &mut counts.read_bytes,
        &mut counts.written_bytes,
        &mut counts.storage_read_bytes,
        &mut counts.storage_written_bytes,
    ]
}

/// Moves a total forward, and returns by how much.
fn advance(total: &mut u64, now: u64) -> u64 {
    let increase = now.saturating_sub(*total);
    *total += increase;
    increase
}
