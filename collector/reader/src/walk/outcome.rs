//! What a walk counted and found wrong.

use std::collections::BTreeMap;

use crate::{Ending, Filter, Job, Problem, ThreadId, Timestamp};

/// One thread's selected events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadOutcome {
    /// Marks.
    pub marks: u64,
    /// Finished ranges that it started.
    pub ranges: u64,
    /// Ranges that it started and nothing ended.
    pub unfinished_ranges: u64,
    /// Its ends with an id that was unknown or already ended.
    pub unmatched_ends: u64,
    /// Its pool operations.
    pub memory_events: u64,
    /// Its counters' samples.
    pub counter_samples: u64,
    /// Its calls whose arguments were cut, selected or not.
    pub cut_arguments: u64,
    /// Messages that were cut at 64 KiB, counted once a block.
    pub cut_messages: u64,
    /// Blocks that failed their checks.
    pub damaged_blocks: u64,
    /// The time of its last event, selected or not.
    pub last: Timestamp,
}

/// The head of every report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Totals {
    /// Processes selected.
    pub processes: u64,
    /// Threads selected.
    pub threads: u64,
    /// Marks.
    pub marks: u64,
    /// Finished ranges.
    pub ranges: u64,
    /// Ranges that nothing ended.
    pub unfinished_ranges: u64,
    /// Ends with an id that was unknown or already ended.
    pub unmatched_ends: u64,
    /// Calls that should have been recorded and are not in the trace.
    pub dropped_events: u64,
    /// Calls that recorded nothing because they broke the interface's rules.
    pub misused_calls: u64,
    /// Pool operations.
    pub memory_events: u64,
    /// Values given to counters.
    pub counter_samples: u64,
}

/// What a walk counted and found wrong. Collect several to merge them.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Each thread that was read.
    pub threads: BTreeMap<ThreadId, ThreadOutcome>,
    /// Damage found in payloads. What indexing found is in [`Job::problems`].
    pub problems: Vec<Problem>,
}

impl Outcome {
    /// The sums over what `filter` selects.
    pub fn totals(&self, job: &Job, filter: &Filter) -> Totals {
        let mut totals = Totals { dropped_events: job.unattributed_drops, ..Totals::default() };
        for process in filter.processes(job).map(|index| &job.processes[index]) {
            totals.processes += 1;
            totals.dropped_events = totals.dropped_events.saturating_add(process.dropped_events);
            totals.misused_calls += process.misuse.iter().map(|(_, count)| count).sum::<u64>();
        }
        for (_, thread) in self.threads.iter().filter(|&(&thread, _)| filter.admits_thread(job, thread)) {
            totals.threads += 1;
            totals.marks += thread.marks;
            totals.ranges += thread.ranges;
            totals.unfinished_ranges += thread.unfinished_ranges;
            totals.unmatched_ends += thread.unmatched_ends;
            totals.memory_events += thread.memory_events;
            totals.counter_samples += thread.counter_samples;
        }
        totals
    }

    /// The last time at which any process is known to have run.
    pub fn end(&self, job: &Job) -> Timestamp {
        (0..job.processes.len()).map(|process| self.end_of(job, process)).fold(job.start, Timestamp::max)
    }

    /// The last time at which the process with this index is known to have run.
    pub fn end_of(&self, job: &Job, process: usize) -> Timestamp {
        let known = match job.processes[process].ending {
            Ending::Exited(time) | Ending::Running(Some(time)) => time,
            Ending::Running(None) | Ending::Vanished => job.processes[process].start,
        };
        let threads = job.threads_of(process).filter_map(|thread| self.threads.get(&thread));
        threads.map(|thread| thread.last).fold(known, Timestamp::max)
    }
}

impl FromIterator<Self> for Outcome {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.threads.extend(part.threads);
            whole.problems.extend(part.problems);
        }
        whole.problems.sort_by(|left, right| left.path.cmp(&right.path));
        whole
    }
}
