//! Which events a reader wants.

mod condition;

pub use condition::Condition;
use regex::Regex;

use crate::{Arguments, Job, ThreadId, Timestamp};

/// Selects events after ranges are paired, so it never changes a duration or a self time. An empty list
/// selects everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Exact domain names.
    pub domains: Vec<String>,
    /// Found anywhere in the name.
    pub name: Option<Regex>,
    /// Process ids.
    pub pids: Vec<u32>,
    /// Thread ids. A range belongs to the thread that started it.
    pub tids: Vec<u32>,
    /// Ranks.
    pub ranks: Vec<u32>,
    /// Nanoseconds since the job's start. Ranges that reach into the span are kept whole.
    pub from_ns: Option<u64>,
    /// The end of that span.
    pub to_ns: Option<u64>,
    /// Leaves out marks, and finished ranges that are shorter.
    pub min_duration_ns: u64,
    /// What a mark's or a range's own arguments must all satisfy. Any leaves out the counters.
    pub arguments: Vec<Condition>,
}

impl Filter {
    /// Whether it selects everything.
    pub fn is_empty(&self) -> bool {
        let lists = self.domains.len() + self.pids.len() + self.tids.len() + self.ranks.len();
        lists == 0 && self.name.is_none() && !self.depends_on_ends()
    }

    /// Whether it selects the process with this index.
    pub fn admits_process(&self, job: &Job, process: usize) -> bool {
        let process = &job.processes[process];
        self.admits_pid(process.pid, process.rank)
    }

    /// The indexes of the processes that it selects.
    pub fn processes(&self, job: &Job) -> impl Iterator<Item = usize> {
        (0..job.processes.len()).filter(|&process| self.admits_process(job, process))
    }

    /// Whether it selects this thread.
    pub fn admits_thread(&self, job: &Job, thread: ThreadId) -> bool {
        let thread = job.thread(thread);
        self.admits_process(job, thread.process) && self.admits_tid(thread.tid)
    }

    /// Whether it selects a process with this id and rank.
    pub fn admits_pid(&self, pid: u32, rank: Option<u32>) -> bool {
        (self.pids.is_empty() || self.pids.contains(&pid))
            && (self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.contains(&rank)))
    }

    /// Whether it selects threads with this id.
    pub fn admits_tid(&self, tid: u32) -> bool {
        self.tids.is_empty() || self.tids.contains(&tid)
    }

    /// Whether it selects this domain.
    pub fn admits_domain(&self, domain: &str) -> bool {
        self.domains.is_empty() || self.domains.iter().any(|wanted| wanted == domain)
    }

    /// Whether it selects this name.
    pub fn admits_name(&self, name: &str) -> bool {
        self.name.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }

    /// Whether it selects an event with these arguments.
    pub fn admits_arguments(&self, arguments: &Arguments) -> bool {
        self.arguments.iter().all(|condition| condition.holds(arguments))
    }

    /// The first and last instants selected.
    pub fn span(&self, job: &Job) -> (Timestamp, Timestamp) {
        let from = self.from_ns.map_or(Timestamp(0), |from| job.start.plus(from));
        (from, job.start.plus(self.to_ns.unwrap_or(u64::MAX)))
    }

    /// Whether it selects by time, duration or arguments, which only a range's end settles.
    pub(crate) fn depends_on_ends(&self) -> bool {
        self.from_ns.is_some()
            || self.to_ns.is_some()
            || self.min_duration_ns > 0
            || !self.arguments.is_empty()
    }
}
