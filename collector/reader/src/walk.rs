//! Streaming a job's events to a visitor, with ranges paired.
//!
//! A range's self time, its place on a timeline and a time filter all depend on how it ends, which is not known
//! when it starts. So pairing runs twice: first as a *survey* that keeps four bits for each unusual range, then
//! for the visitor. Threads that end only their own ranges are paired independently and in parallel; the
//! threads of any other process are merged by time.

mod cursor;
mod outcome;
mod pairing;
mod survey;
mod visitor;

use std::sync::atomic::{AtomicU64, Ordering};

pub use outcome::{Outcome, ThreadOutcome, Totals};
use pairing::{Pairing, Scope};
use survey::Fates;
pub use visitor::{Name, Placement, Range, Start, Visitor};

use crate::{Filter, Job, workers};

/// Bytes read so far, and in all. Each walk adds to both.
#[derive(Debug, Default)]
pub struct Progress {
    /// Bytes read.
    pub done: AtomicU64,
    /// Bytes to read.
    pub total: AtomicU64,
}

/// A way through a job.
#[derive(Clone, Copy, Debug)]
pub struct Walk<'a> {
    /// What to read.
    pub job: &'a Job,
    /// What to pass on.
    pub filter: &'a Filter,
    /// Where to count the work.
    pub progress: &'a Progress,
}

/// Threads that are paired together, with what the survey learnt of each.
struct Group {
    process: usize,
    threads: std::ops::Range<usize>,
    fates: Vec<Fates>,
    /// Every end has one start, so [`Scope::Loose`] pairs them as strict order does.
    is_tidy: bool,
}

impl Group {
    fn new(process: usize, threads: std::ops::Range<usize>) -> Self {
        Self { process, threads, fates: Vec::new(), is_tidy: false }
    }
}

impl Walk<'_> {
    /// Visits on all cores, with one visitor for each, which the caller merges. Each thread's events reach one
    /// visitor in order; a range's end reaches the visitor that saw its start.
    pub fn in_parallel<V: Visitor + Send>(&self, new_visitor: impl Fn() -> V + Sync) -> (Vec<V>, Outcome) {
        let processes = self.begin::<V>(0..self.job.processes.len());
        let mut groups = survey::split_groups(self, &processes);
        groups.retain(|group| self.selects_any(group));
        self.visit_groups(&groups, new_visitor, |group, visitor, outcome| self.visit(group, visitor, outcome))
    }

    /// Visits on all cores, giving each visitor whole processes, one after another and each in time order.
    pub fn by_process<V: Visitor + Send>(&self, new_visitor: impl Fn() -> V + Sync) -> (Vec<V>, Outcome) {
        let processes = self.begin::<V>(0..self.job.processes.len());
        let groups: Vec<_> = processes.into_iter().map(|process| self.whole(process)).collect();
        self.visit_groups(&groups, new_visitor, |group, visitor, outcome| {
            self.visit_whole(group.process, visitor, outcome);
        })
    }

    /// Visits these processes on the calling thread, one after another and each in time order.
    pub fn in_order<V: Visitor>(
        &self,
        processes: impl IntoIterator<Item = usize>,
        visitor: &mut V,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        for process in self.begin::<V>(processes) {
            self.visit_whole(process, visitor, &mut outcome);
        }
        outcome
    }

    /// Calls `work` on all cores, for each selected process. The results are in the processes' order.
    pub fn map_processes<T: Send>(&self, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let processes: Vec<_> = self.filter.processes(self.job).collect();
        let add = |results: &mut Vec<_>, &process: &usize| results.push((process, work(process)));
        let parts = workers::run(&processes, |&process| self.bytes(&self.whole(process)), Vec::new, add);
        let results: std::collections::BTreeMap<_, _> = parts.into_iter().flatten().collect();
        results.into_values().collect()
    }

    fn needs_survey<V: Visitor>(&self) -> bool {
        V::NEEDS_FORESIGHT || self.filter.is_timed()
    }

    /// The selected processes, after counting the work that they are.
    fn begin<V: Visitor>(&self, processes: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let selected = |&process: &usize| self.filter.admits_process(self.job, process);
        let processes: Vec<_> = processes.into_iter().filter(selected).collect();
        let bytes: u64 = processes.iter().map(|&process| self.bytes(&self.whole(process))).sum();
        self.progress.total.fetch_add(bytes << u32::from(self.needs_survey::<V>()), Ordering::Relaxed);
        processes
    }

    fn whole(&self, process: usize) -> Group {
        Group::new(process, self.job.processes[process].threads.clone())
    }

    fn bytes(&self, group: &Group) -> u64 {
        self.job.threads[group.threads.clone()].iter().map(crate::Thread::bytes).sum()
    }

    fn selects_any(&self, group: &Group) -> bool {
        group
            .threads
            .clone()
            .any(|thread| self.filter.admits_thread(self.job, crate::ThreadId(thread as u32)))
    }

    fn visit_groups<V: Visitor + Send>(
        &self,
        groups: &[Group],
        new_visitor: impl Fn() -> V + Sync,
        visit: impl Fn(&Group, &mut V, &mut Outcome) + Sync,
    ) -> (Vec<V>, Outcome) {
        let new_state = || (new_visitor(), Outcome::default());
        let work = |(visitor, outcome): &mut (V, Outcome), group: &Group| visit(group, visitor, outcome);
        let (visitors, outcomes): (_, Vec<_>) =
            workers::run(groups, |group| self.bytes(group), new_state, work).into_iter().unzip();
        (visitors, outcomes.into_iter().collect())
    }

    fn visit_whole<V: Visitor>(&self, process: usize, visitor: &mut V, outcome: &mut Outcome) {
        let group =
            if self.needs_survey::<V>() { survey::whole_group(self, process) } else { self.whole(process) };
        self.visit(&group, visitor, outcome);
    }

    fn visit<V: Visitor>(&self, group: &Group, visitor: &mut V, outcome: &mut Outcome) {
        let is_loose = group.is_tidy && !V::NEEDS_TIME_ORDER;
        let scope = if is_loose { Scope::Loose { is_trial: false } } else { Scope::Complete };
        if !visitor.is_done() {
            Pairing::new(self, group, scope, visitor).run(outcome);
        }
    }
}
