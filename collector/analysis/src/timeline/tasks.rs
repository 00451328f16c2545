//! The tracks of one process's tasks, which share one number of bars.

use mstx_reader::{ThreadId, Timestamp};

use super::track::TrackBuilder;
use super::{TaskSlots, Track};
use crate::Instance;

/// Tasks that find them all taken share one more, where all that overlaps is merged.
const MAX_TRACKS: usize = 128;
/// It decides only how many rows a track has.
const NOMINAL_SHARE: usize = 128;

pub(super) struct TaskTracks {
    pub slots: TaskSlots,
    /// The process's first, which stands for it.
    thread: ThreadId,
    process_end: Timestamp,
    pins: Vec<Instance>,
    builders: Vec<TrackBuilder>,
    max_tracks: usize,
    bars: usize,
    max_bars: usize,
    cell_ns: u64,
}

impl TaskTracks {
    /// `share` is what the process's threads may have together, and `used` how much of that their events can fill.
    pub fn new(
        thread: ThreadId,
        (share, used): (usize, usize),
        pins: Vec<Instance>,
        process_end: Timestamp,
    ) -> Self {
        Self {
            slots: TaskSlots::default(),
            thread,
            process_end,
            builders: Vec::new(),
            max_tracks: (share / 16).clamp(4, MAX_TRACKS),
            bars: 0,
            max_bars: used + 2 * pins.len(),
            pins,
            cell_ns: 0,
        }
    }

    /// Lets `draw` add to the track of a slot.
    pub fn draw<T>(&mut self, slot: usize, draw: impl FnOnce(&mut TrackBuilder) -> T) -> T {
        let slot = slot.min(self.max_tracks);
        while self.builders.len() <= slot {
            let mut builder =
                TrackBuilder::new(self.thread, NOMINAL_SHARE, self.pins.clone(), self.process_end);
            (builder.max_bars, builder.cell_ns) = (usize::MAX, self.cell_ns);
            builder.is_all_crowd = self.builders.len() == self.max_tracks;
            self.builders.push(builder);
        }
        let before = self.builders[slot].bars;
        let product = draw(&mut self.builders[slot]);
        self.bars += self.builders[slot].bars - before;
        while self.bars > self.max_bars
            && let Some(cell_ns) = self.cell_ns.checked_mul(2)
        {
            self.cell_ns = cell_ns.max(1);
            self.bars = self.builders.iter_mut().map(|builder| builder.widen_cells(self.cell_ns)).sum();
        }
        product
    }

    pub fn finish(self) -> impl Iterator<Item = Track> {
        let number = |(slot, builder): (_, TrackBuilder)| Track { task_slot: Some(slot), ..builder.finish() };
        self.builders.into_iter().enumerate().map(number)
    }
}
