//! What to export.

use mstx_analysis::host::HostUsage;
use mstx_analysis::{CounterTrack, StepRule, memory};
use mstx_reader::{Outcome, Walk};

use crate::listing::Listing;

/// What a row is, in the formats that are tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Table {
    /// A mark or a range.
    #[default]
    Events,
    /// A region of a memory pool.
    Regions,
    /// A sample of one of the program's counters.
    Counters,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 3] = [Self::Events, Self::Regions, Self::Counters];

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Regions => "regions",
            Self::Counters => "counters",
        }
    }

    /// `None` for the events, which are too many to pass cell by cell.
    pub(crate) fn listing(self) -> Option<&'static Listing> {
        match self {
            Self::Events => None,
            Self::Regions => Some(&crate::regions::LISTING),
            Self::Counters => Some(&crate::counters::LISTING),
        }
    }
}

/// What every format is given.
#[derive(Clone, Copy, Debug)]
pub struct Export<'a> {
    /// The job and the filter.
    pub walk: Walk<'a>,
    /// Which rows to write.
    pub table: Table,
    /// For `msprof`: write the databases, and neither the CSV nor the JSON.
    pub is_database_only: bool,
    /// For `html`: the paths and filters that select this job at any time, as words for a shell.
    pub selection: &'a str,
    /// For `html`: which events are steps.
    pub step_rule: &'a StepRule,
}

impl Export<'_> {
    /// The counters of pools and hosts. The trace is not read again if a walk has found no pools in it.
    pub(crate) fn counter_tracks_after(&self, outcome: &Outcome) -> Vec<CounterTrack> {
        let mut tracks =
            if self.may_have_pools(outcome) { memory::counter_tracks(&self.walk) } else { Vec::new() };
        tracks.extend(HostUsage::read(self.walk.job, self.walk.filter).tracks);
        tracks
    }

    /// False if the walk with this outcome shows that there is no pool.
    pub fn may_have_pools(&self, outcome: &Outcome) -> bool {
        let has_read_all_threads = self.walk.filter.tids.is_empty();
        !has_read_all_threads || outcome.threads.values().any(|thread| thread.memory_events > 0)
    }
}
