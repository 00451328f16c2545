//! Streaming a job's events to a visitor, with ranges paired.
//!
//! A range's self time, its place on a timeline and a time filter all depend on how it ends, which is not known
//! when it starts. So the first walk that needs this makes a *survey* of the process, which the job keeps for all
//! later ones. Threads that end only their own ranges are paired independently and in parallel; the threads of any
//! other process, and of one that has tasks, are merged by time.

mod combined;
mod cursor;
mod dispatcher;
mod outcome;
mod pairing;
mod placements;
mod ranges;
mod spans;
mod survey;
mod tasks;
mod visitor;

use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use cursor::text;
pub use outcome::{Outcome, ThreadOutcome, Totals};
pub use pairing::Pairing;
pub(crate) use survey::SurveyCache;
use survey::{Coupling, Survey};
pub use visitor::{Context, CounterSample, Name, Placement, Range, Start, Task, Visitor};

use crate::{Filter, Job, Naming, Thread, ThreadId, workers};

/// Bytes read so far, and in all. Each pass over a process adds to both.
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
    /// What gives each [`Name::group`], and makes ranges of marks.
    pub naming: Option<&'a Naming>,
}

/// Threads of one process that are paired together.
#[derive(Clone)]
struct ThreadSet {
    process: usize,
    threads: std::ops::Range<usize>,
}

impl<'a> Walk<'a> {
    /// A walk in which every name is its own group.
    pub fn new(job: &'a Job, filter: &'a Filter, progress: &'a Progress) -> Self {
        Self { job, filter, progress, naming: None }
    }

    /// The same walk, with names read in this way.
    pub fn named(&self, naming: &'a Naming) -> Self {
        Self { naming: Some(naming), ..*self }
    }

    /// Visits on all cores, with one visitor for each, which the caller merges. Each thread's events reach one
    /// visitor in order; a range's end reaches the visitor that saw its start.
    pub fn in_parallel<V: Visitor + Send>(&self, new_visitor: impl Fn() -> V + Sync) -> (Vec<V>, Outcome) {
        let mut sets = Vec::new();
        for whole in self.prepare::<V>(0..self.job.processes.len(), true) {
            if self.kept_survey(whole.process).is_some_and(|survey| survey.coupling == Coupling::None) {
                sets.extend(whole.each_thread());
            } else {
                sets.push(whole);
            }
        }
        let is_selected = |thread| self.filter.admits_thread(self.job, ThreadId(thread as u32));
        sets.retain(|set| set.threads.clone().any(is_selected));
        self.visit_all(&sets, new_visitor)
    }

    /// Visits on all cores, giving each visitor whole processes, one after another and each in time order.
    pub fn by_process<V: Visitor + Send>(&self, new_visitor: impl Fn() -> V + Sync) -> (Vec<V>, Outcome) {
        self.visit_all(&self.prepare::<V>(0..self.job.processes.len(), false), new_visitor)
    }

    /// Visits these processes on the calling thread, one after another and each in time order.
    pub fn in_order<V: Visitor>(
        &self,
        processes: impl IntoIterator<Item = usize>,
        visitor: &mut V,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        self.prepare::<V>(processes, false).iter().for_each(|set| self.visit(set, visitor, &mut outcome));
        outcome
    }

    /// Begins to visit one process in time order. The caller goes on block by block.
    pub fn begin<V: Visitor>(&self, process: usize, visitor: &mut V) -> Pairing<'a, V::Label, V::Open> {
        self.prepare::<V>([process], false);
        self.pairing(&self.whole(process), visitor)
    }

    /// Calls `work` on all cores, for each selected process. The results are in the processes' order.
    pub fn map_processes<T: Send>(&self, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let processes: Vec<_> = self.filter.processes(self.job).collect();
        let add = |results: &mut Vec<_>, &process: &usize| results.push((process, work(process)));
        let parts = workers::run(&processes, |&process| self.bytes(&self.whole(process)), Vec::new, add);
        let mut results: Vec<_> = parts.into_iter().flatten().collect();
        results.sort_by_key(|&(process, _)| process);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn needs_survey<V: Visitor>(&self) -> bool {
        V::NEEDS_SURVEY || self.filter.depends_on_ends()
    }

    /// The selected processes, surveyed if the visitor needs that or if their threads are to be read apart.
    fn prepare<V: Visitor>(
        &self,
        processes: impl IntoIterator<Item = usize>,
        splits: bool,
    ) -> Vec<ThreadSet> {
        let selected = processes.into_iter().filter(|&process| self.filter.admits_process(self.job, process));
        let sets: Vec<_> = selected.map(|process| self.whole(process)).collect();
        let lacks_survey = |set: &&ThreadSet| {
            (self.needs_survey::<V>() || splits && set.threads.len() > 1)
                && self.kept_survey(set.process).is_none()
        };
        let unsurveyed: Vec<_> = sets.iter().filter(lacks_survey).cloned().collect();
        let bytes = sets.iter().chain(&unsurveyed).map(|set| self.bytes(set)).sum();
        self.progress.total.fetch_add(bytes, Ordering::Relaxed);
        survey::run(self, &unsurveyed);
        sets
    }

    fn kept_survey(&self, process: usize) -> Option<std::sync::Arc<Survey>> {
        self.job.surveys.get(process, self.filter)
    }

    fn whole(&self, process: usize) -> ThreadSet {
        ThreadSet { process, threads: self.job.processes[process].threads.clone() }
    }

    fn bytes(&self, set: &ThreadSet) -> u64 {
        self.job.threads[set.threads.clone()].iter().map(Thread::bytes).sum()
    }

    fn visit_all<V: Visitor + Send>(
        &self,
        sets: &[ThreadSet],
        new_visitor: impl Fn() -> V + Sync,
    ) -> (Vec<V>, Outcome) {
        let new_state = || (new_visitor(), Outcome::default());
        let work = |(visitor, outcome): &mut (V, Outcome), set: &ThreadSet| self.visit(set, visitor, outcome);
        let (visitors, outcomes): (_, Vec<_>) =
            workers::run(sets, |set| self.bytes(set), new_state, work).into_iter().unzip();
        (visitors, outcomes.into_iter().collect())
    }

    fn pairing<V: Visitor>(&self, set: &ThreadSet, visitor: &mut V) -> Pairing<'a, V::Label, V::Open> {
        let survey = self.kept_survey(set.process);
        let is_loose =
            !V::NEEDS_TIME_ORDER && survey.as_ref().is_some_and(|survey| survey.coupling != Coupling::Strict);
        // What a visitor sees must not depend on whether an earlier one needed the survey.
        let first = set.threads.start - self.job.processes[set.process].threads.start;
        let placements =
            survey.as_ref().filter(|_| self.needs_survey::<V>()).map(|it| &it.placements[first..]);
        visitor.enter(set.process);
        Pairing::new(self, set, placements.unwrap_or_default(), is_loose)
    }

    fn visit<V: Visitor>(&self, set: &ThreadSet, visitor: &mut V, outcome: &mut Outcome) {
        if visitor.is_done() {
            return;
        }
        let mut pairing = self.pairing(set, visitor);
        while pairing.advance(visitor) {
            if visitor.is_done() {
                return;
            }
        }
        pairing.finish(visitor, outcome);
    }
}

/// Replaces an entry, or adds the next.
#[inline(always)]
fn put<T>(list: &mut Vec<T>, index: usize, value: T) {
    match list.get_mut(index) {
        Some(place) => *place = value,
        None => list.push(value),
    }
}

impl ThreadSet {
    fn each_thread(&self) -> impl Iterator<Item = Self> {
        self.threads.clone().map(|thread| Self { process: self.process, threads: thread..thread + 1 })
    }
}
