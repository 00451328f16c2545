//! What each thread did.

use mstx_reader::{Context, Name, Origin, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

#[derive(Clone, Copy)]
struct Activity {
    first: Timestamp,
    last: Timestamp,
    busy_ns: u64,
}

impl Activity {
    const NONE: Self = Self { first: Timestamp(u64::MAX), last: Timestamp(0), busy_ns: 0 };

    #[inline(always)]
    fn add(&mut self, first: Timestamp, last: Timestamp, busy_ns: u64) {
        *self = Self {
            first: self.first.min(first),
            last: self.last.max(last),
            busy_ns: self.busy_ns.saturating_add(busy_ns),
        };
    }
}

/// By thread.
struct Activities(Vec<Activity>);

impl Visitor for Activities {
    type Label = ();
    type Open = ();

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    #[inline(always)]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, (): &(), _: &Context<'_, Self::Open>) {
        self.0[thread.index()].add(time, time, 0);
    }

    fn start(&mut self, _: &Start, (): &(), _: &Context<'_, Self::Open>) {}

    #[inline(always)]
    fn end(&mut self, &Range { start, end, self_ns, .. }: &Range<'_>, (): ()) {
        match end {
            Some((end, _)) if start.placement.is_local() => {
                self.0[start.thread.index()].add(start.time, end, self_ns)
            }
            Some((end, ender)) => {
                self.0[start.thread.index()].add(start.time, start.time, 0);
                self.0[ender.index()].add(end, end, 0);
            }
            None => self.0[start.thread.index()].add(start.time, start.time, 0),
        }
    }
}

/// One thread's selected events.
#[derive(Clone, Copy, Debug)]
pub struct ThreadRow<'a> {
    /// Which thread.
    pub origin: Origin<'a>,
    /// The last name that it had.
    pub name: &'a str,
    /// Its marks.
    pub marks: u64,
    /// Finished ranges that it started.
    pub ranges: u64,
    /// Ranges that it started and nothing ended.
    pub unfinished_ranges: u64,
    /// Its ends with an id that was unknown or already ended.
    pub unmatched_ends: u64,
    /// Its pool operations.
    pub memory_events: u64,
    /// When it first marked, started or ended, if it did.
    pub first_ns: Option<Timestamp>,
    /// When it last did.
    pub last_ns: Option<Timestamp>,
    /// Its time inside ranges that it started and ended, with nested ones counted once.
    pub busy_ns: u64,
}

/// Reads the job, and gives a row for each selected thread.
pub fn thread_rows<'a>(walk: &Walk<'a>) -> (Vec<ThreadRow<'a>>, Outcome) {
    let job = walk.job;
    let (parts, outcome) = walk.in_parallel(|| Activities(vec![Activity::NONE; job.threads.len()]));
    let selected = outcome.threads.iter().filter(|&(&thread, _)| walk.filter.admits_thread(job, thread));
    let rows = selected.map(|(&thread, counts)| {
        let mut whole = Activity::NONE;
        for Activity { first, last, busy_ns } in parts.iter().map(|part| part.0[thread.index()]) {
            whole.add(first, last, busy_ns);
        }
        let is_active = whole.first <= whole.last;
        ThreadRow {
            origin: job.origin(thread),
            name: &job.thread(thread).name,
            marks: counts.marks,
            ranges: counts.ranges,
            unfinished_ranges: counts.unfinished_ranges,
            unmatched_ends: counts.unmatched_ends,
            memory_events: counts.memory_events,
            first_ns: is_active.then_some(whole.first),
            last_ns: is_active.then_some(whole.last),
            busy_ns: whole.busy_ns,
        }
    });
    (rows.collect(), outcome)
}
