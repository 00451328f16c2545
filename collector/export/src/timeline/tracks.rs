//! Which of a viewer's tracks stands for a lane.
//!
//! A viewer's track is a stack: an end closes the latest start. Each thread has one, and gets more as it needs them.

use foldhash::HashMap;
use mstx_analysis::timeline::{Lane, LaneAssigner, LaneLimits};
use mstx_reader::{Placement, Start, ThreadId, Timestamp};

use super::{Timeline, Track};

/// Perfetto drops slices in stacks that are much deeper: past 255 in its older versions.
const MAX_DEPTH: u32 = 250;
const LIMITS: LaneLimits = LaneLimits { unfinished_in_stack: 16, sides: u32::MAX };

/// Where an open range is drawn.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub track: Track,
    lane: Lane,
}

pub(crate) struct Tracks<'a> {
    timeline: &'a Timeline<'a>,
    /// Each thread's lanes, and the start of the last unfinished range in its stack.
    threads: Vec<(LaneAssigner, Option<Timestamp>)>,
    /// By the first lane that each holds.
    extra: HashMap<(ThreadId, Lane), Track>,
}

impl<'a> Tracks<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        Self {
            timeline,
            threads: vec![Default::default(); timeline.thread_slots()],
            extra: HashMap::default(),
        }
    }

    /// Places a range. If that takes a new track, `declare` gets the track and its name.
    #[inline(always)]
    pub fn assign(&mut self, start: &Start, declare: impl FnOnce(Track, &str)) -> Position {
        let (lanes, last_unfinished) = &mut self.threads[self.timeline.slot(start.thread)];
        let placement = match start.placement {
            // Of two JSON events that start together, Perfetto puts the one with a duration outside.
            Placement::Nested if *last_unfinished == Some(start.time) => Placement::Crossing,
            placement => placement,
        };
        let lane = lanes.assign(placement, LIMITS);
        if !matches!(lane, Lane::Stack(..MAX_DEPTH)) {
            return Position { track: self.extra_track(start.thread, lane, declare), lane };
        }
        if placement == Placement::Unfinished {
            *last_unfinished = Some(start.time);
        }
        Position { track: Track::of(start.thread), lane }
    }

    #[inline(never)]
    fn extra_track(&mut self, thread: ThreadId, lane: Lane, declare: impl FnOnce(Track, &str)) -> Track {
        let (first, purpose) = match lane {
            Lane::Stack(depth) => (Lane::Stack(depth - depth % MAX_DEPTH), "deeper"),
            // Never ending, they nest in one another.
            Lane::Unfinished(number) => (Lane::Unfinished(number - number % MAX_DEPTH), "unfinished"),
            Lane::Side(_) | Lane::Overflow => (lane, "overlapping"),
        };
        *self.extra.entry((thread, first)).or_insert_with(|| {
            let track = self.timeline.new_track();
            declare(track, &format!("{} ({purpose})", self.timeline.job.thread(thread).name));
            track
        })
    }

    /// Frees the position of a range that `thread` started.
    #[inline(always)]
    pub fn release(&mut self, thread: ThreadId, position: Position) {
        self.threads[self.timeline.slot(thread)].0.release(position.lane);
    }
}
