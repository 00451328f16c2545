//! Puts one track's ranges in rows, and keeps its bars within its share.

use std::rc::Rc;

use mstx_reader::{Range, Start, ThreadId, Timestamp};

use super::{Bar, Details, Lane, LaneAssigner, LaneLimits, Row, RowKind, Shape, Title, Track};
use crate::Instance;

const MARKS: usize = 0;
const NEST: usize = 1;

/// Where an open range will be drawn.
#[derive(Clone)]
pub(crate) struct OpenBar {
    lane: Lane,
    /// `None` in the crowd, unless it may be a pin: a million open ranges hold no names.
    pub(super) title: Option<Rc<Title>>,
    /// In a task, that of the range around it.
    pub(super) parent: Option<Rc<Title>>,
}

pub(super) struct TrackBuilder {
    thread: ThreadId,
    process_end: Timestamp,
    /// Marks, the nest, the side rows, half as many for unfinished ranges, the crowd and its pins.
    rows: Vec<Row>,
    first_side: usize,
    crowd_row: usize,
    lanes: LaneAssigner,
    limits: LaneLimits,
    /// The stretch in which some range of the crowd has been open, and how many are.
    crowd: Option<(Bar, usize)>,
    /// Those not yet seen, in order.
    pins: Vec<Instance>,
    pub is_all_crowd: bool,
    pub bars: usize,
    pub max_bars: usize,
    pub cell_ns: u64,
}

impl TrackBuilder {
    pub fn new(thread: ThreadId, share: usize, mut pins: Vec<Instance>, process_end: Timestamp) -> Self {
        // At the widest cell each row is one bar, so there must be fewer rows than the share.
        let (depths, sides) = ((share / 4).clamp(16, 48), (share / 8).clamp(8, 24));
        let kinds = [
            (RowKind::Marks, 1),
            (RowKind::Nest, depths),
            (RowKind::Side, sides + sides / 2),
            (RowKind::Crowd, 1),
            (RowKind::Pins, 1),
        ];
        let rows = kinds.into_iter().flat_map(|(kind, count)| vec![Row { kind, bars: Vec::new() }; count]);
        pins.sort();
        Self {
            thread,
            process_end,
            rows: rows.collect(),
            first_side: NEST + depths,
            crowd_row: NEST + depths + sides + sides / 2,
            lanes: LaneAssigner::default(),
            limits: LaneLimits { unfinished_in_stack: 8, sides: sides as u32 },
            crowd: None,
            max_bars: share + 2 * pins.len(),
            pins,
            is_all_crowd: false,
            bars: 0,
            cell_ns: 0,
        }
    }

    #[inline]
    pub fn mark(&mut self, time: Timestamp, title: &Title, details: impl FnOnce() -> Option<Box<Details>>) {
        self.add(MARKS, &Bar::new(time, time, title, Shape::Mark), details);
    }

    #[inline]
    pub fn start(&mut self, start: &Start, title: &Rc<Title>) -> OpenBar {
        let lane =
            if self.is_all_crowd { Lane::Overflow } else { self.lanes.assign(start.placement, self.limits) };
        let keeps_title = self.row(lane).is_some() || self.join_crowd(start, title);
        OpenBar { lane, title: keeps_title.then(|| title.clone()), parent: None }
    }

    /// `None` for the crowd.
    #[inline(always)]
    fn row(&self, lane: Lane) -> Option<usize> {
        let (row, end) = match lane {
            Lane::Stack(depth) => (NEST + depth as usize, self.first_side),
            Lane::Side(side) => (self.first_side + side as usize, self.crowd_row),
            Lane::Unfinished(number) => {
                (self.first_side + self.limits.sides as usize + number as usize, self.crowd_row)
            }
            Lane::Overflow => return None,
        };
        (row < end).then_some(row)
    }

    /// Returns whether the range may be a pin.
    fn join_crowd(&mut self, start: &Start, title: &Rc<Title>) -> bool {
        let shape = Shape::Range(start.placement);
        let new = || (Bar { count: 0, ..Bar::new(start.time, start.time, Title::clone(title), shape) }, 0);
        let (stretch, open) = self.crowd.get_or_insert_with(new);
        (stretch.count, *open) = (stretch.count + 1, *open + 1);
        self.pins.binary_search_by_key(&start.time, |pin| pin.start).is_ok()
    }

    #[inline]
    pub fn end(&mut self, range: &Range<'_>, OpenBar { lane, title, parent }: OpenBar) {
        let end = range.end.map_or(self.process_end, |(time, _)| time);
        let is_pinned = self.take_pin(range);
        self.lanes.release(lane);
        let row = self.row(lane).or_else(|| {
            self.leave_crowd(end, is_pinned);
            is_pinned.then_some(self.crowd_row + 1)
        });
        if let (Some(row), Some(title)) = (row, title) {
            let bar = Bar::new(range.start.time, end, &*title, Shape::Range(range.start.placement));
            let details =
                || Details::of(range.start.thread, range.start.task, parent.as_deref(), range.arguments);
            self.add(row, &Bar { is_pinned, ..bar }, details);
        }
    }

    #[inline(always)]
    fn take_pin(&mut self, range: &Range<'_>) -> bool {
        let Some(duration_ns) = range.duration_ns() else { return false };
        let key = (range.start.time, duration_ns);
        let found = self.pins.binary_search_by_key(&key, |pin| (pin.start, pin.duration_ns));
        found.map(|at| self.pins.remove(at)).is_ok()
    }

    /// A pin is counted in a row of its own.
    fn leave_crowd(&mut self, end: Timestamp, is_pinned: bool) {
        if let Some((stretch, open)) = &mut self.crowd {
            stretch.count -= u64::from(is_pinned);
            (stretch.end, *open) = (stretch.end.max(end), *open - 1);
        }
        if let Some((stretch, _)) = self.crowd.take_if(|(_, open)| *open == 0)
            && stretch.count > 0
        {
            let bar = Bar::new(stretch.start, stretch.end, &stretch.title, stretch.shape);
            self.add(self.crowd_row, &Bar { count: stretch.count, ..bar }, || None);
        }
    }

    #[inline(always)]
    fn add(&mut self, row: usize, bar: &Bar<&Title>, details: impl FnOnce() -> Option<Box<Details>>) {
        let bars = &mut self.rows[row].bars;
        if !bars.last_mut().is_some_and(|last| last.absorb(bar, self.cell_ns)) {
            bars.push(Bar { details: details(), ..bar.with_title(bar.title.clone()) });
            self.bars += 1;
            if self.bars > self.max_bars {
                self.coarsen();
            }
        }
    }

    /// Cells only ever double, so this runs at most 64 times however long the thread is.
    #[cold]
    fn coarsen(&mut self) {
        while self.bars > self.max_bars
            && let Some(cell_ns) = self.cell_ns.checked_mul(2)
        {
            self.widen_cells(cell_ns.max(1));
        }
    }

    /// Returns how many bars are left.
    pub fn widen_cells(&mut self, cell_ns: u64) -> usize {
        self.rows.iter_mut().for_each(|row| row.coarsen(cell_ns));
        (self.cell_ns, self.bars) = (cell_ns, self.rows.iter().map(|row| row.bars.len()).sum());
        self.bars
    }

    pub fn finish(mut self) -> Track {
        self.rows[self.crowd_row + 1].bars.sort_by_key(|bar| bar.start);
        self.rows.retain(|row| !row.bars.is_empty());
        Track { thread: self.thread, task_slot: None, cell_ns: self.cell_ns, rows: self.rows }
    }
}

#[cfg(test)]
mod tests {
    use mstx_reader::Placement;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const THREAD: ThreadId = ThreadId(0);

    /// Each step waits, then starts a range (0 to 2), ends the innermost (3, 4) or the oldest foreign one (5).
    fn play(steps: &[(u32, u8)], builder: &mut TrackBuilder) -> Vec<Instance> {
        let title = Rc::new(Title::new("", "range"));
        let (mut now, mut nest, mut foreign, mut played) = (Timestamp(0), Vec::new(), Vec::new(), Vec::new());
        let closing = steps.iter().flat_map(|_| [(0, 3), (0, 5)]);
        for (wait_bits, action) in steps.iter().copied().chain(closing) {
            now = now.plus(1 << wait_bits);
            let mut open = |placement| {
                let start = Start { thread: THREAD, task: None, time: now, id: 1, placement };
                (start, builder.start(&start, &title))
            };
            let ended = match action {
                0 | 1 => {
                    nest.push(open(Placement::Nested));
                    None
                }
                2 => {
                    foreign.insert(0, open(Placement::Foreign));
                    None
                }
                3 | 4 => nest.pop(),
                _ => foreign.pop(),
            };
            if let Some((start, bar)) = ended {
                builder.end(
                    &Range { start, end: Some((now, THREAD)), self_ns: 0, arguments: &Default::default() },
                    bar,
                );
                played.push(Instance {
                    thread: THREAD,
                    start: start.time,
                    duration_ns: now.since(start.time),
                });
            }
        }
        played
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn every_range_is_counted_once_and_long_and_pinned_ones_are_exact(
            steps in prop::collection::vec((0..24u32, 0..6u8), 0..1500),
            share in 32..600usize,
        ) {
            let ranges = play(&steps, &mut TrackBuilder::new(THREAD, share, Vec::new(), Timestamp(0)));
            let pins: Vec<_> = ranges.iter().copied().step_by(37).collect();
            let mut builder = TrackBuilder::new(THREAD, share, pins.clone(), Timestamp(0));
            play(&steps, &mut builder);
            let track = builder.finish();

            let bars: Vec<_> = track.rows.iter().flat_map(|row| &row.bars).collect();
            prop_assert!(bars.len() <= share + 3 * pins.len());
            prop_assert_eq!(bars.iter().map(|bar| bar.count).sum::<u64>(), ranges.len() as u64);
            for row in track.rows.iter().filter(|row| row.kind != RowKind::Pins) {
                prop_assert!(row.bars.windows(2).all(|pair| pair[0].end <= pair[1].start));
            }
            let crowd = track.rows.iter().filter(|row| row.kind == RowKind::Crowd).flat_map(|row| &row.bars);
            for range in ranges {
                let end = range.start.plus(range.duration_ns);
                let is_exact = bars.iter().any(|bar| (bar.start, bar.end, bar.count) == (range.start, end, 1));
                let is_crowded = crowd.clone().any(|bar| bar.start <= range.start && end <= bar.end);
                let may_merge = (range.duration_ns < track.cell_ns || is_crowded) && !pins.contains(&range);
                prop_assert!(is_exact || may_merge, "{range:?}");
            }
        }
    }
}
