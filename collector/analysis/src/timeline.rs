//! A picture of a job's threads, of bounded size.
//!
//! Each thread gets a share of [`MAX_BARS`]. One that has fewer events than its share is kept whole. In any other,
//! time is cut into cells, as narrow as the share allows: ranges at least as long as a cell stay exact, and
//! shorter neighbours that start in one cell become one bar. So a row is never more than two bars a cell.

mod lanes;
mod row;
mod shares;
mod track;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use mstx_reader::{Context, Job, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

pub use lanes::{Lane, LaneAssigner, LaneLimits};
pub use row::{Bar, Row, RowKind, Shape};
use track::{OpenBar, TrackBuilder};

use crate::Instance;

/// The most bars in a timeline, besides three for each pin.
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

/// One thread's bars.
#[derive(Debug)]
pub struct Track {
    /// The thread that started them.
    pub thread: ThreadId,
    /// Outside crowded rows, ranges at least this long are exact. It is 0 if nothing was merged.
    pub cell_ns: u64,
    /// From top to bottom. None is empty.
    pub rows: Vec<Row>,
}

/// A picture of a job's threads.
#[derive(Debug)]
pub struct Timeline {
    /// In the order of the job's threads.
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
        Self { job, shares, omitted_threads, pins, ends }
    }

    pub fn visitor(&self) -> Tracks<'_> {
        Tracks { plan: self, builders: self.shares.iter().map(|_| None).collect() }
    }

    #[cold]
    fn builder(&self, thread: ThreadId) -> Box<TrackBuilder> {
        let (pins, end) = (self.pins.get(&thread).cloned(), self.ends[self.job.thread(thread).process]);
        Box::new(TrackBuilder::new(thread, self.shares[thread.index()], pins.unwrap_or_default(), end))
    }

    pub fn finish(&self, parts: Vec<Tracks<'_>>) -> Timeline {
        let builders = parts.into_iter().flat_map(|part| part.builders).flatten();
        let mut tracks: Vec<_> = builders.map(|builder| builder.finish()).collect();
        tracks.sort_by_key(|track| track.thread);
        Timeline { tracks, omitted_threads: self.omitted_threads }
    }
}

pub(crate) struct Tracks<'a> {
    plan: &'a Plan<'a>,
    builders: Vec<Option<Box<TrackBuilder>>>,
}

impl Tracks<'_> {
    #[inline(always)]
    fn track(&mut self, thread: ThreadId) -> &mut TrackBuilder {
        self.builders[thread.index()].get_or_insert_with(|| self.plan.builder(thread))
    }
}

impl Visitor for Tracks<'_> {
    /// `None` on a thread that has no track. The `Rc` spares each range two atomic operations.
    type Label = Option<Rc<Title>>;
    type Open = Option<OpenBar>;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        (self.plan.shares[thread.index()] > 0).then(|| Rc::new(Title::new(name.domain, name.text)))
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Self::Label, _: &Context<'_, Self::Open>) {
        if let Some(title) = label {
            self.track(thread).mark(time, title);
        }
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Self::Label, _: &Context<'_, Self::Open>) -> Self::Open {
        label.as_ref().map(|title| self.track(start.thread).start(start, title))
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, open: Self::Open) {
        if let Some(bar) = open {
            self.track(range.start.thread).end(range, bar);
        }
    }
}
