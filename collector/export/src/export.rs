//! What to export.

use mstx_analysis::{CounterTrack, Outcome, Visitor, Walk};

/// What every format is given.
#[derive(Clone, Copy, Debug)]
pub struct Export<'a> {
    /// The job and the filter.
    pub walk: Walk<'a>,
    /// For `msprof`: write the databases, and neither the CSV nor the JSON.
    pub is_database_only: bool,
}

impl Export<'_> {
    /// Every counter that belongs on a timeline of the selected processes.
    pub fn counter_tracks(&self) -> Vec<CounterTrack> {
        Vec::new()
    }

    /// Visits on all cores, for a format whose rows may come in any order.
    pub(crate) fn visit_unordered<V: Visitor + Send>(&self, new: impl Fn() -> V + Sync) -> (Vec<V>, Outcome) {
        // Telling whether a process's threads can be read apart takes a pass of its own.
        if self.walk.job.processes.iter().all(|process| process.threads.len() <= 1) {
            self.walk.by_process(new)
        } else {
            self.walk.in_parallel(new)
        }
    }
}
