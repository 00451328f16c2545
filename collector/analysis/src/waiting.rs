//! How much of each step a process spent waiting for others.
//!
//! A collective makes a step as long on every rank, so only the rest of the step shows which rank is slow.

use foldhash::{HashMap, HashSet};
use mstx_reader::{Context, Job, Name, Naming, Range, Start, ThreadId, Visitor, Walk};

use crate::{Ranks, StepRule, Steps};

struct Waits<'a> {
    job: &'a Job,
    steps: &'a Steps,
    names: &'a HashSet<(&'a str, &'a str)>,
    /// By index into the steps' processes, and then by step.
    sums: HashMap<usize, Vec<u64>>,
}

impl Waits<'_> {
    fn add(&mut self, range: &Range<'_>) -> Option<()> {
        let (Start { thread, time, .. }, processes) = (range.start, &self.steps.processes);
        let process = processes.binary_search_by_key(&self.job.thread(thread).process, |it| it.index).ok()?;
        let steps = &processes[process].steps;
        let at = steps.partition_point(|step| step.start <= time).checked_sub(1)?;
        // Beside the step's thread, a collective may overlap with work.
        if steps[at].thread == thread {
            let sum = &mut self.sums.entry(process).or_insert_with(|| vec![0; steps.len()])[at];
            *sum = sum.saturating_add(range.self_ns.min(steps[at].end().since(time)));
        }
        Some(())
    }
}

impl Visitor for Waits<'_> {
    type Label = bool;
    type Open = bool;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> bool {
        self.names.contains(&(name.domain, name.group))
    }

    #[inline(always)]
    fn start(&mut self, _: &Start, &is_wait: &bool, _: &Context<'_, Self::Open>) -> bool {
        is_wait
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, is_wait: bool) {
        if is_wait {
            self.add(range);
        }
    }
}

/// For each step of each of `steps.processes`, its thread's self time in the names that `ranks` takes for waits.
pub fn waiting_ns(
    walk: &Walk<'_>,
    naming: &Naming,
    rule: &StepRule,
    steps: &Steps,
    ranks: &Ranks,
) -> Vec<Vec<u64>> {
    let waits = ranks.ranges.iter().filter(|row| row.is_wait && !rule.matches(&row.name));
    let names: &HashSet<_> = &waits.map(|row| (row.domain.as_str(), row.name.as_str())).collect();
    let mut whole: Vec<_> = steps.processes.iter().map(|process| vec![0u64; process.steps.len()]).collect();
    if !names.is_empty() {
        let (parts, _) = walk.named(naming).in_parallel(|| Waits {
            job: walk.job,
            steps,
            names,
            sums: HashMap::default(),
        });
        for (process, sums) in parts.into_iter().flat_map(|part| part.sums) {
            whole[process].iter_mut().zip(sums).for_each(|(all, part)| *all = all.saturating_add(part));
        }
    }
    whole
}
