//! Which threads get a track, and how many bars each may have.

use std::cmp::Reverse;
use std::collections::HashSet;

use mstx_reader::{Job, Outcome, ThreadId};

use super::{MAX_BARS, MAX_THREADS};
use crate::Instance;

pub(super) fn events_of(outcome: &Outcome, thread: ThreadId) -> u64 {
    outcome.threads.get(&thread).map_or(0, |counts| counts.marks + counts.ranges + counts.unfinished_ranges)
}

/// Each thread's share, 0 if it has no track; and how many threads with events have none.
pub(super) fn divide(job: &Job, outcome: &Outcome, pins: &[Instance]) -> (Vec<usize>, usize) {
    let mut busy = Vec::new();
    for process in 0..job.processes.len() {
        let with_events = job.threads_of(process).filter_map(|thread| {
            let events = events_of(outcome, thread);
            (events > 0).then_some((Reverse(events), thread))
        });
        let mut threads: Vec<_> = with_events.collect();
        threads.sort();
        busy.extend(threads.into_iter().enumerate());
    }
    // Every process's busiest thread comes before any process's second.
    busy.sort();
    let pinned: HashSet<_> = pins.iter().map(|pin| pin.thread).collect();
    let mut chosen: Vec<_> = (busy.iter().enumerate())
        .filter(|(at, (_, (_, thread)))| *at < MAX_THREADS || pinned.contains(thread))
        .map(|(_, &(_, (Reverse(events), thread)))| (events, thread))
        .collect();

    // The quietest first, so that what they do not need goes to the others.
    chosen.sort();
    let (mut shares, mut left) = (vec![0; job.threads.len()], MAX_BARS);
    for (at, &(events, thread)) in chosen.iter().enumerate() {
        let share = (left / (chosen.len() - at)).max(1);
        shares[thread.index()] = share;
        left = left.saturating_sub(events.min(share as u64) as usize);
    }
    (shares, busy.len() - chosen.len())
}
