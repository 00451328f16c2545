//! Reads a session in every way, and checks what a visitor is promised of any input.

use std::collections::HashSet;
use std::path::Path;

use mstx_analysis::timeline::Timeline;
use mstx_analysis::{OpenRanges, Summary, Tree, counter_rows, memory, slowest_calls, thread_rows};
use mstx_reader::{
    Condition, Context, CounterSample, Filter, Job, Name, Naming, Outcome, Progress, Range, Start, ThreadId,
    Timestamp, Visitor, Walk,
};

#[derive(Clone, Debug, Default, PartialEq)]
struct Audit {
    marks: u64,
    samples: u64,
    contexts: Vec<(Option<u64>, Option<Start>)>,
    starts: Vec<Start>,
    /// As text, since a range borrows its arguments.
    ends: Vec<String>,
}

impl Visitor for Audit {
    type Label = ();
    type Open = Start;
    const NEEDS_PARENTS: bool = true;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    fn mark(&mut self, _: ThreadId, _: Timestamp, (): &(), _: &Context<'_, Self::Open>) {
        self.marks += 1;
    }

    fn counter(&mut self, _: ThreadId, _: Timestamp, _: &CounterSample<'_>) {
        self.samples += 1;
    }

    fn start(&mut self, start: &Start, (): &(), context: &Context<'_, Self::Open>) -> Start {
        assert_eq!(start.task, context.task);
        self.contexts.push((context.parent, context.outer.copied()));
        self.starts.push(*start);
        *start
    }

    fn end(&mut self, range: &Range<'_>, start: Start) {
        self.ends
            .push(format!("{:?}", (range.start.id, range.end, range.self_ns, range.arguments.to_string())));
        assert!(start.task.is_none() || range.self_ns <= range.duration_ns().unwrap_or(0), "{range:?}");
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
    assert_eq!(sum(|audit| audit.samples), totals.counter_samples);
    assert_eq!(
        (sum(|audit| audit.starts.len() as u64), sum(|audit| audit.ends.len() as u64)),
        (ranges, ranges)
    );
    totals.marks + ranges
}

/// Whether ids are as a recorder gives them: rising on each thread, and never repeated. With other ids the two
/// passes may pair differently, so a range's placement can be wrong.
fn has_possible_ids(job: &Job) -> bool {
    let mut audit = Audit::default();
    Walk::new(job, &Filter::default(), &Progress::default()).in_order(0..job.processes.len(), &mut audit);
    audit.starts.sort_by_key(|start| start.thread);
    let ids: HashSet<_> = audit.starts.iter().map(|start| start.id).collect();
    ids.len() == audit.starts.len() && audit.starts.is_sorted_by_key(|start| (start.thread, start.id))
}

/// Going on from a checkpoint after any block must give what an unbroken walk gives.
fn resume(walk: &Walk<'_>, process: usize) {
    let (mut unbroken, mut audit) = (Audit::default(), Audit::default());
    let expected = walk.in_order([process], &mut unbroken);
    let mut pairing = walk.begin(process, &mut audit);
    let mut checkpoints = vec![(pairing.clone(), audit.clone())];
    while pairing.advance(&mut audit) {
        checkpoints.push((pairing.clone(), audit.clone()));
    }
    for (mut pairing, mut audit) in checkpoints {
        let mut outcome = Outcome::default();
        while pairing.advance(&mut audit) {}
        pairing.finish(&mut audit, &mut outcome);
        assert_eq!(audit, unbroken);
        assert_eq!((&outcome.threads, &outcome.problems), (&expected.threads, &expected.problems));
    }
}

/// Every report must count what the walk did.
fn report(walk: &Walk<'_>, events: u64) {
    let (summary, _) = Summary::grouped(walk, &mut Naming::default());
    let totals = summary.totals;
    assert_eq!(totals.marks + totals.ranges + totals.unfinished_ranges, events);
    assert_eq!(summary.marks().map(|row| row.count).sum::<u64>(), totals.marks);
    assert_eq!(summary.ranges().map(|row| row.count).sum::<u64>(), totals.ranges);
    assert_eq!(thread_rows(walk).0.iter().map(|row| row.ranges).sum::<u64>(), totals.ranges);
    assert_eq!(counter_rows(walk).0.iter().map(|row| row.count).sum::<u64>(), totals.counter_samples);
    assert_eq!(slowest_calls(walk, &Naming::default(), 3).0.len() as u64, totals.ranges.min(3));
    let open = OpenRanges::new(walk).rows().count() as u64;
    let in_tree = Tree::new(walk, &Naming::default()).rows().map(|row| row.count).sum::<u64>();
    if has_possible_ids(walk.job) {
        assert_eq!((open, in_tree), (totals.unfinished_ranges, totals.ranges));
    }

    // These need only return.
    Summary::new(walk, &Naming::new(Vec::new(), true).by_arguments(vec!["a".into()]));
    mstx_analysis::Steps::new(walk, &Naming::default(), &Default::default());
    Timeline::new(walk, &summary.outcome, &[]);
    mstx_views::notes::of_walk(walk, &summary.outcome);
    memory::analyze(walk, &Default::default());
}

/// Panics on a broken promise. Returns the marks and ranges that were read.
pub fn audit(folder: &Path) -> u64 {
    let Ok(job) = Job::open(&[folder.to_owned()]) else { return 0 };
    let timed = Filter { from_ns: Some(20), to_ns: Some(400), min_duration_ns: 5, ..Filter::default() };
    let by_argument =
        Filter { arguments: Condition::parse("a!=1").into_iter().collect(), ..Filter::default() };
    let [.., events] = [timed, by_argument, Filter::default()].map(|filter| {
        let progress = Progress::default();
        let walk = Walk::new(&job, &filter, &progress);
        report(&walk, agree(&walk, walk.in_parallel(Audit::default)));
        (0..job.processes.len()).for_each(|process| resume(&walk, process));
        agree(&walk, walk.by_process(Audit::default))
    });
    events
}
