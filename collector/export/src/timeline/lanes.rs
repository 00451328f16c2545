//! Which track a range goes on.
//!
//! A viewer's track is a stack: an end closes the latest start. So only nested ranges can share their thread's
//! track, and the others need lanes beside it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use mstx_reader::{Placement, Start, ThreadId, Timestamp};

use super::{Timeline, Track};

/// Perfetto drops slices in stacks that are much deeper: past 255 in its older versions.
const MAX_DEPTH: u32 = 250;
/// The stack of a killed thread belongs on its track, but ranges that leak one after another would bury the rest.
const MAX_UNFINISHED_AT_HOME: u32 = 16;

/// Where an open range sits.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub track: Track,
    pub placement: Placement,
}

#[derive(Clone, Copy, Default)]
struct Stack {
    nested: u32,
    unfinished: u32,
    last_unfinished: Option<Timestamp>,
}

#[derive(Default)]
struct SideLanes {
    /// Each holds the next `MAX_DEPTH` levels of nested ranges.
    deep: Vec<Track>,
    /// Never ending, unfinished ranges nest in one another. The lane in use, and the room left in it.
    unfinished: Option<(Track, u32)>,
    /// Each holds one range at a time, since its end is not known at its start.
    idle: BinaryHeap<Reverse<u32>>,
}

pub(crate) struct Lanes<'a> {
    timeline: &'a Timeline<'a>,
    stacks: Vec<Stack>,
    sides: HashMap<ThreadId, SideLanes>,
}

impl<'a> Lanes<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        Self { timeline, stacks: vec![Stack::default(); timeline.thread_slots()], sides: HashMap::default() }
    }

    /// Seats a range. If that takes a new lane, `declare` gets the lane and its name.
    #[inline(always)]
    pub fn seat(&mut self, start: &Start, declare: impl FnOnce(Track, &str)) -> Seat {
        let stack = &mut self.stacks[self.timeline.slot(start.thread)];
        let depth = stack.nested + stack.unfinished;
        let placement = match start.placement {
            // Of two JSON events that start together, Perfetto puts the one with a duration outside.
            Placement::Nested if stack.last_unfinished == Some(start.time) => Placement::Crossing,
            placement => placement,
        };
        let is_at_home = match placement {
            Placement::Nested => {
                stack.nested += 1;
                depth < MAX_DEPTH
            }
            Placement::Unfinished if stack.nested == 0 && depth < MAX_UNFINISHED_AT_HOME => {
                (stack.unfinished, stack.last_unfinished) = (stack.unfinished + 1, Some(start.time));
                true
            }
            _ => false,
        };
        let track = if is_at_home {
            Track::of(start.thread)
        } else {
            self.side_lane(&Start { placement, ..*start }, depth, declare)
        };
        Seat { track, placement }
    }

    #[inline(never)]
    fn side_lane(&mut self, start: &Start, depth: u32, declare: impl FnOnce(Track, &str)) -> Track {
        let side = self.sides.entry(start.thread).or_default();
        let new_lane = |purpose| {
            let track = self.timeline.new_track();
            declare(track, &format!("{} ({purpose})", self.timeline.job.thread(start.thread).name));
            track
        };
        match start.placement {
            Placement::Nested => {
                let lane = (depth / MAX_DEPTH - 1) as usize;
                if lane == side.deep.len() {
                    side.deep.push(new_lane("deeper"));
                }
                side.deep[lane]
            }
            Placement::Unfinished => {
                let in_use = side.unfinished.filter(|&(_, room)| room > 0);
                let (track, room) = in_use.unwrap_or_else(|| (new_lane("unfinished"), MAX_DEPTH));
                side.unfinished = Some((track, room - 1));
                track
            }
            Placement::Crossing | Placement::Foreign => {
                side.idle.pop().map_or_else(|| new_lane("overlapping"), |Reverse(track)| Track(track))
            }
        }
    }

    /// Frees the seat of a range that `thread` started.
    #[inline(always)]
    pub fn vacate(&mut self, thread: ThreadId, seat: Seat) {
        match seat.placement {
            Placement::Nested => self.stacks[self.timeline.slot(thread)].nested -= 1,
            Placement::Unfinished => {}
            Placement::Crossing | Placement::Foreign => {
                self.sides.entry(thread).or_default().idle.push(Reverse(seat.track.0));
            }
        }
    }
}
