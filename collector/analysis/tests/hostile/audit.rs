//! Reads a session in every way, and checks what a visitor is promised of any input.

use std::path::Path;

use mstx_analysis::{Filter, Job, Name, Outcome, Progress, Range, Start, ThreadId, Timestamp, Visitor, Walk};

#[derive(Default)]
struct Audit {
    marks: u64,
    starts: u64,
    ends: u64,
}

impl Visitor for Audit {
    type Label = ();
    type Open = Start;

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    fn mark(&mut self, _: ThreadId, _: Timestamp, (): &()) {
        self.marks += 1;
    }

    fn start(&mut self, start: &Start, (): &()) -> Start {
        self.starts += 1;
        *start
    }

    fn end(&mut self, range: &Range, start: Start) {
        self.ends += 1;
        assert_eq!(range.start, start);
        assert!(range.end.is_none_or(|(end, _)| end >= start.time), "{range:?} ends before it starts");
    }
}

/// Returns the marks and ranges.
fn agree(walk: &Walk<'_>, (audits, outcome): (Vec<Audit>, Outcome)) -> u64 {
    let totals = outcome.totals(walk.job, walk.filter);
    let sum = |count: fn(&Audit) -> u64| audits.iter().map(count).sum::<u64>();
    let ranges = totals.ranges + totals.unfinished_ranges;
    assert_eq!(sum(|audit| audit.marks), totals.marks);
    assert_eq!((sum(|audit| audit.starts), sum(|audit| audit.ends)), (ranges, ranges));
    totals.marks + ranges
}

/// Panics on a broken promise. Returns the marks and ranges that were read.
pub fn audit(folder: &Path) -> u64 {
    let Ok(job) = Job::open(&[folder.to_owned()]) else { return 0 };
    let timed = Filter { from_ns: Some(20), to_ns: Some(400), min_duration_ns: 5, ..Filter::default() };
    let [_, events] = [timed, Filter::default()].map(|filter| {
        let walk = Walk { job: &job, filter: &filter, progress: &Progress::default() };
        agree(&walk, walk.in_parallel(Audit::default));
        agree(&walk, walk.by_process(Audit::default))
    });
    events
}
