//! Putting hosts on one time line by a mark that they all make at once.

use std::collections::BTreeMap;

use mstx_reader::{Context, Filter, Job, Name, Progress, Range, Start, ThreadId, Timestamp, Visitor, Walk};

/// What aligning found.
#[derive(Debug)]
pub struct Alignment {
    /// One for each host of each session.
    pub clocks: usize,
    /// The hosts that lack the mark, and so were not moved.
    pub unmoved_hosts: Vec<String>,
}

struct FirstMark<'a> {
    name: &'a str,
    time: Option<Timestamp>,
}

impl Visitor for FirstMark<'_> {
    type Label = bool;
    type Open = ();
    const NEEDS_SURVEY: bool = false;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> bool {
        name.text == self.name
    }

    fn mark(&mut self, _: ThreadId, time: Timestamp, &is_it: &bool, _: &Context<'_, Self::Open>) {
        self.time = self.time.or(is_it.then_some(time));
    }

    fn start(&mut self, _: &Start, _: &bool, _: &Context<'_, Self::Open>) {}

    fn end(&mut self, _: &Range<'_>, (): ()) {}

    fn is_done(&self) -> bool {
        self.time.is_some()
    }
}

/// Moves each host of each session so that its first mark named `mark` falls on the lowest rank's. Processes
/// of one host share a clock, so they move together. `None` if no process has the mark.
pub fn align(job: &mut Job, mark: &str) -> Option<Alignment> {
    let (filter, progress) = (Filter::default(), Progress::default());
    let walk = Walk::new(job, &filter, &progress);
    let clock = |index: usize| (job.processes[index].path.parent(), &job.processes[index].host);
    let mut firsts = BTreeMap::new();
    for index in 0..job.processes.len() {
        let mut first = FirstMark { name: mark, time: None };
        walk.in_order([index], &mut first);
        let earliest: &mut Option<Timestamp> = firsts.entry(clock(index)).or_default();
        *earliest = first.time.into_iter().chain(*earliest).min();
    }
    let times: Vec<_> = (0..job.processes.len()).map(|index| firsts[&clock(index)]).collect();
    let target = *times.iter().flatten().next()?;

    let lacking = firsts.iter().filter(|(_, time)| time.is_none()).map(|((_, host), _)| (*host).clone());
    let alignment = Alignment { clocks: firsts.len(), unmoved_hosts: lacking.collect() };
    job.shift(|index| times[index].map_or(0, |time| target.0.wrapping_sub(time.0) as i64));
    Some(alignment)
}
