//! A row of bars that do not overlap, and how neighbours merge.

use mstx_reader::{Placement, Timestamp};

use super::{Details, Title};

/// What a bar of one event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A mark.
    Mark,
    /// A range. An unfinished one lasts as long as its process is known to have run.
    Range(Placement),
}

/// One event, or several neighbours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bar<T = Title> {
    /// When the first starts.
    pub start: Timestamp,
    /// When the last ends.
    pub end: Timestamp,
    /// The events that it stands for.
    pub count: u64,
    /// The time that they cover.
    pub busy_ns: u64,
    /// That of the longest; in a crowded row, that of the one that began the longest stretch.
    pub title: T,
    /// The shape of the event that gave the title.
    pub shape: Shape,
    /// It is one of the timeline's pins.
    pub is_pinned: bool,
    /// Only a bar of one event has them.
    pub details: Option<Box<Details>>,
    pub(super) longest_ns: u64,
}

impl<T> Bar<T> {
    #[inline(always)]
    pub(super) fn new(start: Timestamp, end: Timestamp, title: T, shape: Shape) -> Self {
        let length = end.since(start);
        let end = start.plus(length);
        Self {
            start,
            end,
            count: 1,
            busy_ns: length,
            title,
            shape,
            is_pinned: false,
            details: None,
            longest_ns: length,
        }
    }

    /// From its start to its end.
    #[inline(always)]
    pub fn duration_ns(&self) -> u64 {
        self.end.since(self.start)
    }

    /// How much of its length its events cover.
    pub fn busy_percent(&self) -> u64 {
        (100.0 * self.busy_ns as f64 / self.duration_ns().max(1) as f64).round().min(100.0) as u64
    }

    #[inline(always)]
    pub(super) fn with_title<U>(&self, title: U) -> Bar<U> {
        let Self { start, end, count, busy_ns, shape, is_pinned, longest_ns, .. } = *self;
        Bar { start, end, count, busy_ns, title, shape, is_pinned, details: None, longest_ns }
    }
}

impl Bar {
    /// Takes in its right neighbour, if that is short and starts in the same cell. `cell_ns` is a power of two.
    #[inline(always)]
    pub(super) fn absorb(&mut self, next: &Bar<&Title>, cell_ns: u64) -> bool {
        let merges = (self.start.0 ^ next.start.0) < cell_ns
            && next.duration_ns() < cell_ns
            && !(self.is_pinned || next.is_pinned);
        if merges {
            self.end = self.end.max(next.end);
            self.count += next.count;
            self.details = None;
            self.busy_ns = self.busy_ns.saturating_add(next.busy_ns);
            if next.longest_ns > self.longest_ns {
                (self.longest_ns, self.title, self.shape) = (next.longest_ns, next.title.clone(), next.shape);
            }
        }
        merges
    }
}

/// What a row holds, in order from the top of its track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    /// Marks.
    Marks,
    /// The ranges at one depth of the thread's nest.
    Nest,
    /// Ranges that lie across the nest: crossing, ended elsewhere, or left open.
    Side,
    /// Ranges that were too deep, or too many at once, for a row. Those that overlap are one bar.
    Crowd,
    /// Pins that belong to the crowd. Only these may overlap.
    Pins,
}

/// Bars in order of their starts.
#[derive(Clone, Debug)]
pub struct Row {
    /// What they are.
    pub kind: RowKind,
    /// The bars.
    pub bars: Vec<Bar>,
}

impl Row {
    /// Merges what wider cells allow.
    pub(super) fn coarsen(&mut self, cell_ns: u64) {
        self.bars.dedup_by(|next, last| last.absorb(&next.with_title(&next.title), cell_ns));
        self.bars.shrink_to_fit();
    }
}
