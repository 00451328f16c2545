//! What each thread did.

use mstx_reader::{Context, Name, Origin, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

#[derive(Clone, Copy)]
struct Activity {
    first: Timestamp,
    last: Timestamp,
    busy_ns: u64,
    /// How many of the ranges that it started are open: local ones, and those of tasks.
    open: [u32; 2],
    accounted: Timestamp,
}

impl Activity {
    const NONE: Self = Self {
        first: Timestamp(u64::MAX),
        last: Timestamp(0),
        busy_ns: 0,
        open: [0; 2],
        accounted: Timestamp(0),
    };

    #[inline(always)]
    fn add(&mut self, first: Timestamp, last: Timestamp, busy_ns: u64) {
        (self.first, self.last) = (self.first.min(first), self.last.max(last));
        self.busy_ns = self.busy_ns.saturating_add(busy_ns);
    }

    /// Tasks overlap, so their self times do not add up. They count while any is open and no local range is.
    #[inline(always)]
    fn count_open(&mut self, start: &Start, now: Timestamp, change: i32) {
        if self.open[1] > 0 || start.task.is_some() {
            let from = std::mem::replace(&mut self.accounted, now);
            if self.open[1] > 0 && self.open[0] == 0 {
                self.busy_ns = self.busy_ns.saturating_add(now.since(from));
            }
        }
        if start.placement.is_local() {
            let open = &mut self.open[usize::from(start.task.is_some())];
            *open = open.wrapping_add_signed(change);
        }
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

    #[inline(always)]
    fn start(&mut self, start: &Start, (): &(), _: &Context<'_, Self::Open>) {
        self.0[start.thread.index()].count_open(start, start.time, 1);
    }

    #[inline(always)]
    fn end(&mut self, &Range { start, end, self_ns, .. }: &Range<'_>, (): ()) {
        if let Some((end, _)) = end {
            self.0[start.thread.index()].count_open(&start, end, -1);
        }
        match end {
            Some((end, _)) if start.task.is_none() && start.placement.is_local() => {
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
    /// Its time inside ranges that it started and ended, or started in tasks, with overlaps counted once.
    pub busy_ns: u64,
}

/// Reads the job, and gives a row for each selected thread.
pub fn thread_rows<'a>(walk: &Walk<'a>) -> (Vec<ThreadRow<'a>>, Outcome) {
    let job = walk.job;
    let (parts, outcome) = walk.in_parallel(|| Activities(vec![Activity::NONE; job.threads.len()]));
    let selected = outcome.threads.iter().filter(|&(&thread, _)| walk.filter.admits_thread(job, thread));
    let rows = selected.map(|(&thread, counts)| {
        let mut whole = Activity::NONE;
        for Activity { first, last, busy_ns, .. } in parts.iter().map(|part| part.0[thread.index()]) {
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
            // A task may outlive it.
            busy_ns: whole.busy_ns.min(whole.last.since(whole.first)),
        }
    });
    (rows.collect(), outcome)
}
