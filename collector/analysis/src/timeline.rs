//! A picture of a job's threads, of bounded size.
//!
//! Each thread gets a share of [`MAX_BARS`]. One that has fewer events than its share is kept whole. In any other,
//! time is cut into cells, as narrow as the share allows: ranges at least as long as a cell stay exact, and
//! shorter neighbours that start in one cell become one bar. So a row is never more than two bars a cell. The tasks
//! of a process have tracks of their own, with as many bars together as its threads may have.

mod details;
mod lanes;
mod row;
mod shares;
mod task_slots;
mod tasks;
mod track;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use mstx_reader::{Context, Job, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

pub use details::Details;
pub use lanes::{Lane, LaneAssigner, LaneLimits};
pub use row::{Bar, Row, RowKind, Shape};
pub use task_slots::TaskSlots;
use tasks::TaskTracks;
use track::{OpenBar, TrackBuilder};

use crate::Instance;

/// The most bars of threads in a timeline, and of tasks, besides three for each pin.
pub const MAX_BARS: usize = 240_000;
/// The most threads in a timeline, besides those of pins.
pub const MAX_THREADS: usize = 2048;
/// Longer names and domains are cut, and end in an ellipsis.
pub const MAX_TEXT_BYTES: usize = 240;

/// What a bar is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Title(Arc<(Box<str>, Box<str>)>);

impl Title {
    fn new(domain: &str, name: &str) -> Self {
        Self(Arc::new((shorten(domain).into(), shorten(name).into())))
    }

    /// The domain's name.
    pub fn domain(&self) -> &str {
        &self.0.0
    }

    /// The message.
    pub fn name(&self) -> &str {
        &self.0.1
    }
}

/// `text`, cut to [`MAX_TEXT_BYTES`].
pub fn shorten(text: &str) -> std::borrow::Cow<'_, str> {
    if text.len() <= MAX_TEXT_BYTES {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES - '…'.len_utf8())]).into()
}

/// The bars of one thread, or of one slot for tasks.
#[derive(Debug)]
pub struct Track {
    /// The thread that started them; for tasks, the first of their process.
    pub thread: ThreadId,
    /// Its number among its process's tracks for tasks, if it is one.
    pub task_slot: Option<usize>,
    /// Outside crowded rows, ranges at least this long are exact. It is 0 if nothing was merged.
    pub cell_ns: u64,
    /// From top to bottom. None is empty.
    pub rows: Vec<Row>,
}

/// A picture of a job's threads.
#[derive(Debug)]
pub struct Timeline {
    /// By process: its threads in the job's order, then its tasks.
    pub tracks: Vec<Track>,
    /// Threads that have events and no track. Each process keeps its busiest.
    pub omitted_threads: usize,
}

impl Timeline {
    /// `outcome` is that of an earlier walk with the same filter. `pins` stay exact however short they are.
    pub fn new(walk: &Walk<'_>, outcome: &Outcome, pins: &[Instance]) -> Self {
        let plan = Plan::new(walk.job, outcome, pins);
        plan.finish(walk.in_parallel(|| plan.visitor()).0)
    }
}

/// What must be known before the first bar.
pub(crate) struct Plan<'a> {
    job: &'a Job,
    /// By thread.
    shares: Vec<usize>,
    events: Vec<u64>,
    omitted_threads: usize,
    pins: BTreeMap<ThreadId, Vec<Instance>>,
    /// By process.
    ends: Vec<Timestamp>,
}

impl<'a> Plan<'a> {
    pub fn new(job: &'a Job, outcome: &Outcome, all_pins: &[Instance]) -> Self {
        let (shares, omitted_threads) = shares::divide(job, outcome, all_pins);
        let mut pins = BTreeMap::<_, Vec<_>>::new();
        all_pins.iter().for_each(|pin| pins.entry(pin.thread).or_default().push(*pin));
        let ends = (0..job.processes.len()).map(|process| outcome.end_of(job, process)).collect();
        let events = (0..job.threads.len())
            .map(|thread| shares::events_of(outcome, ThreadId(thread as u32)))
            .collect();
        Self { job, shares, events, omitted_threads, pins, ends }
    }

    pub fn visitor(&self) -> Tracks<'_> {
        Tracks { plan: self, builders: self.shares.iter().map(|_| None).collect(), tasks: BTreeMap::new() }
    }

    #[cold]
    fn builder(&self, thread: ThreadId) -> Box<TrackBuilder> {
        let (pins, end) = (self.pins.get(&thread).cloned(), self.ends[self.job.thread(thread).process]);
        Box::new(TrackBuilder::new(thread, self.shares[thread.index()], pins.unwrap_or_default(), end))
    }

    fn task_tracks(&self, process: usize) -> TaskTracks {
        let threads = || self.job.threads_of(process);
        let share = |thread: ThreadId| self.shares[thread.index()];
        let used = threads().map(|thread| share(thread).min(self.events[thread.index()] as usize)).sum();
        let pins = threads().filter_map(|thread| self.pins.get(&thread)).flatten().copied().collect();
        let first = ThreadId(self.job.processes[process].threads.start as u32);
        TaskTracks::new(first, (threads().map(share).sum(), used), pins, self.ends[process])
    }

    pub fn finish(&self, parts: Vec<Tracks<'_>>) -> Timeline {
        let mut tracks = Vec::new();
        for part in parts {
            tracks.extend(part.builders.into_iter().flatten().map(|builder| builder.finish()));
            tracks.extend(part.tasks.into_values().flat_map(TaskTracks::finish));
        }
        tracks.sort_by_key(|track| (self.job.thread(track.thread).process, track.task_slot, track.thread));
        Timeline { tracks, omitted_threads: self.omitted_threads }
    }
}

pub(crate) struct Tracks<'a> {
    plan: &'a Plan<'a>,
    builders: Vec<Option<Box<TrackBuilder>>>,
    /// By process. One that has tasks is read by one visitor.
    tasks: BTreeMap<usize, TaskTracks>,
}

impl Tracks<'_> {
    #[inline(always)]
    fn track(&mut self, thread: ThreadId) -> &mut TrackBuilder {
        self.builders[thread.index()].get_or_insert_with(|| self.plan.builder(thread))
    }

    #[inline(never)]
    fn tasks(&mut self, thread: ThreadId) -> &mut TaskTracks {
        let process = self.plan.job.thread(thread).process;
        self.tasks.entry(process).or_insert_with(|| self.plan.task_tracks(process))
    }
}

impl Visitor for Tracks<'_> {
    /// `None` on a thread that has no track. The `Rc` spares each range two atomic operations.
    type Label = Option<Rc<Title>>;
    type Open = Option<OpenBar>;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        (self.plan.shares[thread.index()] > 0).then(|| Rc::new(Title::new(name.domain, name.text)))
    }

    #[inline]
    fn mark(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        label: &Self::Label,
        context: &Context<'_, Self::Open>,
    ) {
        let Some(title) = label else { return };
        let details =
            || Details::of(thread, context.task, parent_of(context).map(|title| &**title), context.arguments);
        match context.task.and_then(|task| self.tasks(thread).slots.of(task)) {
            Some(slot) => self.tasks(thread).draw(slot, |track| track.mark(time, title, details)),
            None => self.track(thread).mark(time, title, details),
        }
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Self::Label, context: &Context<'_, Self::Open>) -> Self::Open {
        let title = label.as_ref()?;
        let Some(task) = start.task else { return Some(self.track(start.thread).start(start, title)) };
        let tasks = self.tasks(start.thread);
        let slot = tasks.slots.assign(task);
        let mut bar = tasks.draw(slot, |track| track.start(start, title));
        bar.parent = parent_of(context).cloned();
        Some(bar)
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, open: Self::Open) {
        let (Some(bar), thread) = (open, range.start.thread) else { return };
        match range.start.task.and_then(|_| self.tasks(thread).slots.release(range)) {
            Some(slot) => self.tasks(thread).draw(slot, |track| track.end(range, bar)),
            None => self.track(thread).end(range, bar),
        }
    }
}

fn parent_of<'a>(context: &'a Context<'_, Option<OpenBar>>) -> Option<&'a Rc<Title>> {
    context.outer?.as_ref()?.title.as_ref()
}
