//! The ranges that nothing ended, as the page reads them.

use std::cmp::Reverse;

use mstx_analysis::timeline::shorten;
use mstx_analysis::{OpenRange, OpenRanges};
use mstx_reader::{Ending, Job, ThreadId, Walk};
use serde_json::{Value, json};

use super::allowance::Allowance;

/// One thread that leaks ranges must not crowd out the others.
const MAX_OF_A_THREAD: usize = 100;

/// Why the range has no end, the gravest first.
fn fate(job: &Job, thread: ThreadId) -> (u8, &'static str) {
    match job.process_of(thread).ending {
        Ending::Vanished => (0, "vanished"),
        Ending::Running(_) => (1, "running"),
        Ending::Exited(_) => (2, "exited"),
    }
}

fn pack_range(job: &Job, thread: ThreadId, range: &OpenRange<'_>) -> Value {
    json!({
        "name": shorten(range.name), "domain": shorten(range.domain), "fate": fate(job, thread).1,
        "process": job.thread(thread).process, "rank": range.origin.rank, "pid": range.origin.pid,
        "thread": thread.0, "tid": range.origin.tid, "thread_name": range.thread_name,
        "start_ns": range.start_ns.since(job.start), "age_ns": range.age_ns,
    })
}

/// The first row is the last thing that a dead process began, if one died.
pub(super) fn pack(walk: &Walk<'_>) -> Value {
    let (job, open) = (walk.job, OpenRanges::new(walk));
    let mut newest = Vec::new();
    for (thread, ranges) in open.by_thread() {
        let older = ranges.len().saturating_sub(MAX_OF_A_THREAD);
        newest.extend(ranges.skip(older).map(|range| (thread, range)));
    }
    newest.sort_by_key(|(thread, range)| (fate(job, *thread), Reverse((range.start_ns, range.depth))));
    { Allowance::TABLE }.take(newest.iter().map(|(thread, range)| pack_range(job, *thread, range))).into()
}
