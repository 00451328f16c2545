//! The ranges that nothing ended: where a job is, or was when it died.

use mstx_reader::{
    Context, Job, Name, NameTable, Origin, Outcome, Placement, Range, Start, ThreadId, Timestamp, Visitor,
    Walk,
};

#[derive(Clone, Copy, Debug)]
struct Entry {
    thread: ThreadId,
    id: u64,
    start: Timestamp,
    name: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Found {
    names: NameTable,
    entries: Vec<Entry>,
}

impl Found {
    fn absorb(mut self, other: Self) -> Self {
        let names = self.names.absorb(other.names);
        self.entries
            .extend(other.entries.iter().map(|entry| Entry { name: names[entry.name as usize], ..*entry }));
        self
    }
}

impl Visitor for Found {
    /// The domain and the text, and where they meet. Only the names of open ranges are kept beyond their block.
    type Label = (String, usize);
    type Open = ();

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Self::Label {
        ([name.domain, name.text].concat(), name.domain.len())
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, (both, at): &Self::Label, _: &Context<'_, Self::Open>) {
        if start.placement == Placement::Unfinished {
            let name = self.names.intern(&both[..*at], &both[*at..]);
            self.entries.push(Entry { thread: start.thread, id: start.id, start: start.time, name });
        }
    }

    #[inline(always)]
    fn end(&mut self, _: &Range<'_>, (): ()) {}
}

/// One unfinished range.
#[derive(Clone, Copy, Debug)]
pub struct OpenRange<'a> {
    /// Where it started.
    pub origin: Origin<'a>,
    /// That thread's name.
    pub thread_name: &'a str,
    /// How many of the thread's open ranges are older.
    pub depth: usize,
    /// Its domain.
    pub domain: &'a str,
    /// Its message.
    pub name: &'a str,
    /// The id that the caller got.
    pub id: u64,
    /// When it started.
    pub start_ns: Timestamp,
    /// Until now if its process runs on this host, else until the last that is known of the process.
    pub age_ns: u64,
    /// How much of that age has passed since the thread's last call.
    pub idle_ns: u64,
}

/// Every unfinished range.
#[derive(Debug)]
pub struct OpenRanges<'a> {
    /// What the walk found.
    pub outcome: Outcome,
    job: &'a Job,
    found: Found,
    /// By process.
    ends: Vec<Timestamp>,
}

impl<'a> OpenRanges<'a> {
    /// Reads the job.
    pub fn new(walk: &Walk<'a>) -> Self {
        let (parts, outcome) = walk.in_parallel(Found::default);
        Self::from_parts(walk.job, parts, outcome)
    }

    pub(crate) fn from_parts(job: &'a Job, parts: Vec<Found>, outcome: Outcome) -> Self {
        let mut found = parts.into_iter().reduce(Found::absorb).unwrap_or_default();
        found.entries.sort_unstable_by_key(|entry| (entry.thread, entry.id));
        let ends = (0..job.processes.len()).map(|process| outcome.end_of(job, process)).collect();
        Self { outcome, job, found, ends }
    }

    /// Each thread that has any, with its ranges from the oldest.
    pub fn by_thread(
        &self,
    ) -> impl Iterator<Item = (ThreadId, impl ExactSizeIterator<Item = OpenRange<'_>>)> {
        self.found.entries.chunk_by(|left, right| left.thread == right.thread).map(move |entries| {
            let (id, thread) = (entries[0].thread, self.job.thread(entries[0].thread));
            let end = self.ends[thread.process];
            let idle_ns = self.outcome.threads.get(&id).map_or(0, |thread| end.since(thread.last));
            let ranges = entries.iter().enumerate().map(move |(depth, entry)| {
                let (domain, name) = self.found.names.get(entry.name);
                OpenRange {
                    origin: self.job.origin(id),
                    thread_name: &thread.name,
                    depth,
                    domain,
                    name,
                    id: entry.id,
                    start_ns: entry.start,
                    age_ns: end.since(entry.start),
                    idle_ns,
                }
            });
            (id, ranges)
        })
    }

    /// All of them, thread by thread.
    pub fn rows(&self) -> impl Iterator<Item = OpenRange<'_>> {
        self.by_thread().flat_map(|(_, ranges)| ranges)
    }
}
