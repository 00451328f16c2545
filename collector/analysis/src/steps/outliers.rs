//! The steps that took too long, and the process that held each one up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mstx_reader::{Naming, Timestamp, Walk};

use serde::Serialize;

use super::causes::{self, Cause};
use super::{ProcessSteps, Step, Steps};
use crate::StepRule;
use crate::collective::is_collective;

/// A step that took much longer than is typical of its process.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the fields of `Process` and `Step`")]
pub struct Outlier {
    /// An index into [`Steps::steps`].
    #[serde(skip)]
    pub place: usize,
    pub step: u64,
    /// The process that held it up. The rest is about that process.
    pub process: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub start_ns: Timestamp,
    pub duration_ns: u64,
    /// The median step.
    pub typical_ns: u64,
    pub excess_ns: u64,
    /// The step's own thread first, and the largest first. `None` beyond [`Outlier::EXPLAINED`].
    pub causes: Option<Vec<Cause>>,
}

impl Outlier {
    /// How many of the largest outliers get their causes.
    pub const EXPLAINED: usize = 100;

    fn new(place: usize, process: &ProcessSteps, step: &Step, causes: Option<Vec<Cause>>) -> Self {
        Self {
            place,
            step: step.number,
            process: process.process.clone(),
            pid: process.pid,
            rank: process.rank,
            start_ns: step.start,
            duration_ns: step.duration_ns,
            typical_ns: process.p50_ns,
            excess_ns: step.duration_ns.saturating_sub(process.p50_ns),
            causes,
        }
    }

    /// The first of its causes.
    pub fn main_cause(&self) -> Option<&Cause> {
        self.causes.as_ref()?.first()
    }

    /// Its largest cause on another thread than the step's, or else on that one.
    pub fn cause(&self, is_on_other_thread: bool) -> Option<&Cause> {
        self.causes.iter().flatten().find(|cause| cause.is_on_other_thread == is_on_other_thread)
    }
}

fn put_in_order(outliers: &mut [Outlier]) {
    outliers.sort_by_key(|outlier| (Reverse(outlier.excess_ns), outlier.place));
}

/// Each outlier, as the process with the largest excess saw it.
pub(super) fn list(steps: &Steps) -> Vec<Outlier> {
    let mut largest = BTreeMap::<usize, Outlier>::new();
    for process in &steps.processes {
        for (place, step) in steps.placed(process).filter(|(_, step)| process.is_outlier(step)) {
            if largest.get(&place).is_none_or(|other| step.duration_ns - process.p50_ns > other.excess_ns) {
                largest.insert(place, Outlier::new(place, process, step, None));
            }
        }
    }
    let mut outliers: Vec<_> = largest.into_values().collect();
    put_in_order(&mut outliers);
    outliers
}

pub(super) fn explain(steps: &mut Steps, walk: &Walk<'_>, naming: &Naming, rule: &StepRule) {
    let largest = steps.outliers.iter().take(Outlier::EXPLAINED);
    let excesses: BTreeMap<_, _> = largest.map(|outlier| (outlier.place, outlier.excess_ns)).collect();
    let suspects_in = |index: usize| {
        let process =
            &steps.processes[steps.processes.binary_search_by_key(&index, |process| process.index).ok()?];
        let shares_delay = |(place, step): &(usize, &Step)| {
            excesses
                .get(place)
                .is_some_and(|excess| step.duration_ns.saturating_sub(process.p50_ns) >= excess - excess / 4)
        };
        let (places, slow): (Vec<_>, Vec<Step>) = steps.placed(process).filter(shares_delay).unzip();
        let causes = (!slow.is_empty()).then(|| causes::find(walk, naming, rule, process, &slow))?;
        let suspect = |((place, step), causes)| Outlier::new(place, process, step, Some(causes));
        Some(places.into_iter().zip(&slow).zip(causes).map(suspect).collect::<Vec<_>>())
    };
    let mut suspects = BTreeMap::<usize, Vec<Outlier>>::new();
    for suspect in walk.map_processes(suspects_in).into_iter().flatten().flatten() {
        suspects.entry(suspect.place).or_default().push(suspect);
    }
    let explained = &mut steps.outliers[..excesses.len()];
    for outlier in &mut *explained {
        if let Some(culprit) = suspects.get(&outlier.place).and_then(|suspects| culprit(suspects)) {
            *outlier = culprit.clone();
        }
    }
    put_in_order(explained);
}

/// When one process is late, a collective makes the step as slow in all. Those that wait share a cause, and it
/// ends after the culprit's.
fn culprit(suspects: &[Outlier]) -> Option<&Outlier> {
    let mut sharers = BTreeMap::<_, usize>::new();
    for cause in suspects.iter().filter_map(Outlier::main_cause) {
        *sharers.entry((&cause.domain, &cause.name)).or_default() += 1;
    }
    if sharers.values().all(|&count| count == suspects.len()) {
        // Nobody waited for another.
        return suspects.iter().max_by_key(|suspect| suspect.excess_ns);
    }
    suspects.iter().min_by_key(|suspect| match suspect.main_cause() {
        Some(cause) => {
            (is_collective(&cause.domain, &cause.name), sharers[&(&cause.domain, &cause.name)], cause.end)
        }
        None => (false, suspects.len(), Timestamp(u64::MAX)),
    })
}
