//! Which of a viewer's tracks stands for a lane.
//!
//! A viewer's track is a stack: an end closes the latest start. Each thread has one, as has each slot for tasks,
//! and gets more as it needs them.

use foldhash::HashMap;
use mstx_analysis::timeline::{Lane, LaneAssigner, LaneLimits, TaskSlots};
use mstx_reader::{Placement, Range, Start, Task, ThreadId, Timestamp};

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

/// The lanes of a thread, or of a slot for tasks.
#[derive(Clone, Default)]
struct Lanes {
    assigner: LaneAssigner,
    /// The start of the last unfinished range in the stack.
    last_unfinished: Option<Timestamp>,
}

impl Lanes {
    #[inline(always)]
    fn assign(&mut self, start: &Start) -> Lane {
        let placement = match start.placement {
            // Of two JSON events that start together, Perfetto puts the one with a duration outside.
            Placement::Nested if self.last_unfinished == Some(start.time) => Placement::Crossing,
            placement => placement,
        };
        let lane = self.assigner.assign(placement, LIMITS);
        if placement == Placement::Unfinished && matches!(lane, Lane::Stack(..MAX_DEPTH)) {
            self.last_unfinished = Some(start.time);
        }
        lane
    }
}

pub(crate) struct Tracks<'a> {
    timeline: &'a Timeline<'a>,
    threads: Vec<Lanes>,
    /// Those of the process being read, with the track and lanes of each.
    slots: TaskSlots,
    tasks: Vec<(Track, Lanes)>,
    /// By the track that they are beside, and the first lane that each holds.
    extra: HashMap<(Track, Lane), Track>,
}

impl<'a> Tracks<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        let (slots, tasks, extra) = Default::default();
        Self { timeline, threads: vec![Lanes::default(); timeline.thread_slots()], slots, tasks, extra }
    }

    /// Call it before each process. One that has tasks is read at one go.
    pub fn enter(&mut self) {
        (self.slots, self.tasks) = Default::default();
    }

    /// Where a mark goes: with its task's open ranges, or else on its thread.
    #[inline(always)]
    pub fn of_mark(&self, thread: ThreadId, task: Option<Task>) -> Track {
        task.and_then(|task| self.slots.of(task)).map_or(Track::of(thread), |slot| self.tasks[slot].0)
    }

    /// Places a range. `declare` gets each new track, its name, and the track that it is beside, if any.
    #[inline(always)]
    pub fn assign(&mut self, start: &Start, mut declare: impl FnMut(Track, &str, Option<Track>)) -> Position {
        let slot = start.task.map(|task| self.assign_slot(task, &mut declare));
        let (track, lanes) = match slot {
            Some(slot) => (self.tasks[slot].0, &mut self.tasks[slot].1),
            None => (Track::of(start.thread), &mut self.threads[self.timeline.slot(start.thread)]),
        };
        let lane = lanes.assign(start);
        if matches!(lane, Lane::Stack(..MAX_DEPTH)) {
            return Position { track, lane };
        }
        let name = || slot.map_or_else(|| self.timeline.job.thread(start.thread).name.clone(), slot_name);
        let (first, purpose) = first_beside(lane);
        let track = *self.extra.entry((track, first)).or_insert_with(|| {
            let extra = self.timeline.new_track();
            declare(extra, &format!("{} ({purpose})", name()), Some(track));
            extra
        });
        Position { track, lane }
    }

    #[inline(never)]
    fn assign_slot(&mut self, task: Task, declare: impl FnOnce(Track, &str, Option<Track>)) -> usize {
        let slot = self.slots.assign(task);
        if slot == self.tasks.len() {
            self.tasks.push((self.timeline.new_track(), Lanes::default()));
            declare(self.tasks[slot].0, &slot_name(slot), None);
        }
        slot
    }

    /// Frees the position of a range that has ended.
    #[inline(always)]
    pub fn release(&mut self, range: &Range<'_>, position: Position) {
        let lanes = match range.start.task.and_then(|_| self.slots.release(range)) {
            Some(slot) => &mut self.tasks[slot].1,
            None => &mut self.threads[self.timeline.slot(range.start.thread)],
        };
        lanes.assigner.release(position.lane);
    }
}

fn slot_name(slot: usize) -> String {
    format!("tasks {}", slot + 1)
}

/// The first lane of the extra track that holds `lane`, and what that track is for.
fn first_beside(lane: Lane) -> (Lane, &'static str) {
    match lane {
        Lane::Stack(depth) => (Lane::Stack(depth - depth % MAX_DEPTH), "deeper"),
        // Never ending, they nest in one another.
        Lane::Unfinished(number) => (Lane::Unfinished(number - number % MAX_DEPTH), "unfinished"),
        Lane::Side(_) | Lane::Overflow => (lane, "overlapping"),
    }
}
