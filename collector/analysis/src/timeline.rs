//! A picture of a job's threads, of bounded size.
//!
//! Each thread gets a share of [`MAX_BARS`]. One that has fewer events than its share is kept whole. In any other,
//! time is cut into cells, as narrow as the share allows: ranges at least as long as a cell stay exact, and
//! shorter neighbours that start in one cell become one bar. So a row is never more than two bars a cell.

mod lane;
mod row;
mod shares;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use mstx_reader::{Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

use lane::{Lane, Seat};
pub use row::{Bar, Row, RowKind, Shape};

/// The most bars in a timeline, besides three for each pin.
pub const MAX_BARS: usize = 240_000;
/// The most threads in a timeline, besides those of pins.
pub const MAX_THREADS: usize = 2048;
/// Longer names and domains are cut, and end in an ellipsis.
pub const MAX_TEXT_BYTES: usize = 240;

/// A range that stays exact however short it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    /// The thread that started it.
    pub thread: ThreadId,
    /// When.
    pub start: Timestamp,
    /// Its length.
    pub duration_ns: u64,
}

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
    /// `outcome` is that of an earlier walk with the same filter.
    pub fn new(walk: &Walk<'_>, outcome: &Outcome, pins: &[Pin]) -> Self {
        let (shares, omitted_threads) = shares::divide(walk.job, outcome, pins);
        let mut pins_of = BTreeMap::<_, Vec<_>>::new();
        pins.iter().for_each(|pin| pins_of.entry(pin.thread).or_default().push(*pin));
        let ends: Vec<_> = (0..walk.job.processes.len()).map(|at| outcome.end_of(walk.job, at)).collect();
        let new_lane = |thread: ThreadId| {
            let (share, pins) = (shares[thread.index()], pins_of.get(&thread).cloned().unwrap_or_default());
            Box::new(Lane::new(thread, share, pins, ends[walk.job.thread(thread).process]))
        };
        let new_painter =
            || Painter { shares: &shares, new_lane: &new_lane, lanes: shares.iter().map(|_| None).collect() };
        let lanes = walk.in_parallel(new_painter).0.into_iter().flat_map(|painter| painter.lanes).flatten();
        let mut tracks: Vec<_> = lanes.map(|lane| lane.finish()).collect();
        tracks.sort_by_key(|track| track.thread);
        Self { tracks, omitted_threads }
    }
}

struct Painter<'a> {
    shares: &'a [usize],
    new_lane: &'a (dyn Fn(ThreadId) -> Box<Lane> + Sync),
    lanes: Vec<Option<Box<Lane>>>,
}

impl Painter<'_> {
    #[inline(always)]
    fn lane(&mut self, thread: ThreadId) -> &mut Lane {
        self.lanes[thread.index()].get_or_insert_with(|| (self.new_lane)(thread))
    }
}

impl Visitor for Painter<'_> {
    /// `None` on a thread that has no track. The `Rc` spares each range two atomic operations.
    type Label = Option<Rc<Title>>;
    type Open = Option<Seat>;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        (self.shares[thread.index()] > 0).then(|| Rc::new(Title::new(name.domain, name.text)))
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Self::Label) {
        if let Some(title) = label {
            self.lane(thread).mark(time, title);
        }
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Self::Label) -> Self::Open {
        label.as_ref().map(|title| self.lane(start.thread).start(start, title))
    }

    #[inline]
    fn end(&mut self, range: &Range, open: Self::Open) {
        if let Some(seat) = open {
            self.lane(range.start.thread).end(range, seat);
        }
    }
}
