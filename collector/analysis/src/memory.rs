//! Memory pools: their peaks, leaks and misuse, each tied to the ranges that were open.
//!
//! A process's operations are replayed once, in memory that depends on how many regions are live. A process
//! with bad frees is replayed again, remembering the history of only those addresses. No error is raised that a
//! gap in the trace, or the disagreement of two threads' clocks, could explain.
//!
//! Of a [`Filter`], processes and domains select pools, and the time span limits peaks and counters. Threads,
//! names, arguments and the span select findings and regions; a name or arguments may be those of any open range.

mod blind_spots;
mod extents;
mod findings;
mod growth;
mod histogram;
mod history;
mod ledger;
mod live;
mod pool;
mod results;
mod sequencer;
mod sites;
mod tracker;

use mstx_reader::{Filter, Outcome, Walk};

pub use growth::MIN_STEPS;
pub use results::{
    Bin, Call, Doubt, Finding, FindingKind, Fragmentation, Growth, Holder, MemoryReport, Pool, Region,
    Severity, Unchecked,
};

use blind_spots::BlindSpots;
use history::History;
use ledger::{Ledger, RegionSink};
use tracker::Tracker;

use crate::{CounterTrack, StepRule, Unit};

/// A third is needed only when history changes how a race between threads is read.
const MAX_REPLAYS: usize = 4;

/// Replays every pool, with processes in parallel. Growth is measured over `steps`.
pub fn analyze(walk: &Walk<'_>, steps: &StepRule) -> (MemoryReport, Outcome) {
    gather(walk, |process| {
        let mut history = History::default();
        let mut result = replay(walk, process, steps, false, &mut history, None);
        let is_damaged = result.1.threads.values().any(|thread| thread.damaged_blocks > 0);
        let mut is_stale = history.rewind() || is_damaged;
        for _ in 1..MAX_REPLAYS {
            if is_stale {
                result = replay(walk, process, steps, is_damaged, &mut history, None);
                is_stale = history.rewind();
            }
        }
        result
    })
}

/// Each pool's allocated and reserved bytes over time, for timelines. It explains no findings, and so reads
/// the trace once.
pub fn counter_tracks(walk: &Walk<'_>) -> Vec<CounterTrack> {
    let once = |process| replay(walk, process, &StepRule::default(), false, &mut History::default(), None);
    gather(walk, once).0.pools.iter().flat_map(Pool::counter_tracks).collect()
}

/// Passes on every region, process by process: each as it is freed, and at last those that never were. The
/// first error stops the walk.
pub fn regions<E>(
    walk: &Walk<'_>,
    mut accept: impl FnMut(&Region<'_>) -> Result<(), E>,
) -> Result<Outcome, E> {
    let mut outcomes = Vec::new();
    for process in walk.filter.processes(walk.job) {
        let mut result = Ok(());
        let mut sink = |region: &Region<'_>| {
            result = accept(region);
            result.is_ok()
        };
        outcomes.push(
            replay(walk, process, &StepRule::default(), false, &mut History::default(), Some(&mut sink)).1,
        );
        result?;
    }
    Ok(outcomes.into_iter().collect())
}

impl MemoryReport {
    /// Whether no pool operation was selected.
    pub fn is_empty(&self) -> bool {
        self.pools.is_empty() && self.findings.is_empty()
    }
}

impl Pool {
    /// Its allocated bytes and, if it had a heap, its reserved bytes.
    pub fn counter_tracks(&self) -> impl Iterator<Item = CounterTrack> {
        let series = [("allocated", &self.allocated), ("reserved", &self.reserved)];
        series.into_iter().filter(|(_, points)| !points.is_empty()).map(|(quantity, points)| CounterTrack {
            process: Some(self.process_index),
            name: format!("{} {quantity} (device {})", self.domain, self.device),
            unit: Unit::Bytes,
            points: points.iter().map(|&(time, bytes)| (time, bytes as f64)).collect(),
        })
    }
}

fn gather(
    walk: &Walk<'_>,
    analyze: impl Fn(usize) -> (MemoryReport, Outcome) + Sync,
) -> (MemoryReport, Outcome) {
    let (mut whole, mut outcomes) = (MemoryReport::default(), Vec::new());
    for (part, outcome) in walk.map_processes(analyze) {
        whole.pools.extend(part.pools);
        whole.findings.extend(part.findings);
        whole.unchecked.extend(part.unchecked);
        whole.steps = whole.steps.max(part.steps);
        outcomes.push(outcome);
    }
    whole.findings.sort_by_key(|finding| finding.severity);
    (whole, outcomes.into_iter().collect())
}

fn replay<'a>(
    walk: &Walk<'a>,
    process: usize,
    steps: &'a StepRule,
    is_damaged: bool,
    history: &'a mut History,
    sink: Option<RegionSink<'a>>,
) -> (MemoryReport, Outcome) {
    let blind_spots = BlindSpots::new(&walk.job.processes[process], is_damaged);
    let mut tracker =
        Tracker::new(Ledger::new(walk, process, blind_spots, history, sink), walk.filter, steps);
    // A region's stack holds ranges of every domain and name.
    let outcome = Walk { filter: &Filter::default(), ..*walk }.in_order([process], &mut tracker);
    (tracker.finish(), outcome)
}
