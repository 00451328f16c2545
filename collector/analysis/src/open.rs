//! The ranges that nothing ended: where a job is, or was when it died.

use foldhash::HashMap;
use mstx_reader::{
    Arguments, Context, Job, Name, NameTable, Origin, Outcome, Placement, Range, Start, Task, ThreadId,
    Timestamp, Visitor, Walk,
};

/// The index of no entry.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Where it is listed: the thread of its outermost unfinished ancestor, or else its own.
    home: ThreadId,
    id: u64,
    start: Timestamp,
    name: u32,
    depth: u32,
    /// The index of its nearest unfinished ancestor; after [`Found::arrange`], its place in depth-first order.
    link: u32,
}

/// What few entries have.
#[derive(Debug)]
struct Detail {
    thread: ThreadId,
    task: Option<Task>,
    arguments: Arguments,
}

#[derive(Debug, Default)]
pub(crate) struct Found {
    names: NameTable,
    entries: Vec<Entry>,
    /// By home and id.
    details: HashMap<(ThreadId, u64), Detail>,
    /// Each thread's last entry outside tasks.
    newest: Vec<u32>,
}

impl Found {
    fn newest(&mut self, thread: ThreadId) -> &mut u32 {
        self.newest.resize(self.newest.len().max(thread.index() + 1), NONE);
        &mut self.newest[thread.index()]
    }

    #[inline(never)]
    fn add(
        &mut self,
        &Start { thread, task, id, time, .. }: &Start,
        name: u32,
        mut link: u32,
        arguments: &Arguments,
    ) -> u32 {
        let index = self.entries.len() as u32;
        if task.is_none() {
            link = std::mem::replace(self.newest(thread), index);
        }
        let (home, depth) =
            self.entries.get(link as usize).map_or((thread, 0), |outer| (outer.home, outer.depth + 1));
        self.entries.push(Entry { home, id, start: time, name, depth, link });
        if task.is_some() || !arguments.is_empty() {
            self.details.insert((home, id), Detail { thread, task, arguments: arguments.clone() });
        }
        index
    }

    fn arrange(mut self) -> Self {
        // First the size of each entry's tree, and then the next free place in it. The last is for the roots.
        let roots = self.entries.len();
        let mut counts = vec![1; roots + 1];
        for (at, entry) in self.entries.iter().enumerate().rev() {
            counts[roots.min(entry.link as usize)] += counts[at];
        }
        counts[roots] = 0;
        for (at, entry) in self.entries.iter_mut().enumerate() {
            let outer = roots.min(entry.link as usize);
            entry.link = counts[outer];
            counts[outer] += std::mem::replace(&mut counts[at], entry.link + 1);
        }
        self
    }

    fn absorb(mut self, other: Self) -> Self {
        let names = self.names.absorb(other.names);
        self.entries
            .extend(other.entries.iter().map(|entry| Entry { name: names[entry.name as usize], ..*entry }));
        self.details.extend(other.details);
        self
    }
}

impl Visitor for Found {
    /// The domain and the text, and where they meet. Only the names of open ranges are kept beyond their block.
    type Label = (String, usize);
    /// Its entry, or in a task that of its nearest unfinished ancestor.
    type Open = u32;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Self::Label {
        ([name.domain, name.text].concat(), name.domain.len())
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, (both, at): &Self::Label, context: &Context<'_, u32>) -> u32 {
        let outer = context.outer.copied().unwrap_or(NONE);
        if start.placement != Placement::Unfinished {
            return outer;
        }
        let name = self.names.intern(&both[..*at], &both[*at..]);
        self.add(start, name, outer, context.arguments)
    }

    #[inline(always)]
    fn end(&mut self, _: &Range<'_>, _: u32) {}

    fn inherit(&mut self, thread: ThreadId, _: u64, &entry: &u32) -> u32 {
        if entry == NONE { *self.newest(thread) } else { entry }
    }
}

/// One unfinished range.
#[derive(Clone, Copy, Debug)]
pub struct OpenRange<'a> {
    /// Where it started.
    pub origin: Origin<'a>,
    /// That thread's name.
    pub thread_name: &'a str,
    /// That thread's index.
    pub thread: ThreadId,
    /// Its task.
    pub task: Option<Task>,
    /// Its arguments.
    pub arguments: &'a Arguments,
    /// How many unfinished ranges it lies under. The nearest is the last before it that is less deep.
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
        let mut found = parts.into_iter().map(Found::arrange).reduce(Found::absorb).unwrap_or_default();
        found.entries.sort_unstable_by_key(|entry| (entry.home, entry.link));
        let ends = (0..job.processes.len()).map(|process| outcome.end_of(job, process)).collect();
        Self { outcome, job, found, ends }
    }

    /// Each thread that has any, with its ranges from the oldest, and after each those of the tasks made in it.
    pub fn by_thread(
        &self,
    ) -> impl Iterator<Item = (ThreadId, impl ExactSizeIterator<Item = OpenRange<'_>>)> {
        self.found.entries.chunk_by(|left, right| left.home == right.home).map(move |entries| {
            let id = entries[0].home;
            let end = self.ends[self.job.thread(id).process];
            let ranges = entries.iter().map(move |entry| {
                let (domain, name) = self.found.names.get(entry.name);
                let detail = self.found.details.get(&(id, entry.id));
                let thread = detail.map_or(id, |detail| detail.thread);
                let idle_ns = self.outcome.threads.get(&thread).map_or(0, |thread| end.since(thread.last));
                OpenRange {
                    origin: self.job.origin(thread),
                    thread_name: &self.job.thread(thread).name,
                    thread,
                    task: detail.and_then(|detail| detail.task),
                    arguments: detail.map_or(Arguments::NONE, |detail| &detail.arguments),
                    depth: entry.depth as usize,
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
