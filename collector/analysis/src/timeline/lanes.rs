//! Which lane of its thread a range is drawn in, on the page and in every export.
//!
//! Only nested ranges can be stacked on each other. The others need lanes beside the stack.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mstx_reader::Placement;

/// Where a range is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// In the thread's stack, under so many others.
    Stack(u32),
    /// In the side lane with this number, which holds one range at a time.
    Side(u32),
    /// Beside the stack and never ended, after so many others that are.
    Unfinished(u32),
    /// Every side lane is taken.
    Overflow,
}

/// Gives out the lanes of one thread.
#[derive(Clone, Debug, Default)]
pub struct LaneAssigner {
    depth: u32,
    unfinished_in_stack: u32,
    unfinished_aside: u32,
    sides: u32,
    idle_sides: BinaryHeap<Reverse<u32>>,
}

/// What a picture has room for.
#[derive(Clone, Copy, Debug)]
pub struct LaneLimits {
    /// The stack of a killed thread belongs in its place, but ranges that leak one after another would bury the rest.
    pub unfinished_in_stack: u32,
    /// Side lanes.
    pub sides: u32,
}

impl LaneAssigner {
    /// The lane of a range that starts now. New side lanes are numbered in order.
    #[inline(always)]
    pub fn assign(&mut self, placement: Placement, limits: LaneLimits) -> Lane {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        match placement {
            Placement::Nested => Lane::Stack(next(&mut self.depth)),
            Placement::Unfinished
                if self.depth == self.unfinished_in_stack && self.depth < limits.unfinished_in_stack =>
            {
                self.unfinished_in_stack += 1;
                Lane::Stack(next(&mut self.depth))
            }
            Placement::Unfinished => Lane::Unfinished(next(&mut self.unfinished_aside)),
            Placement::Crossing | Placement::Foreign => match self.idle_sides.pop() {
                Some(Reverse(side)) => Lane::Side(side),
                None if self.sides < limits.sides => Lane::Side(next(&mut self.sides)),
                None => Lane::Overflow,
            },
        }
    }

    /// Frees the lane of a range that has ended.
    #[inline(always)]
    pub fn release(&mut self, lane: Lane) {
        match lane {
            Lane::Stack(_) => self.depth -= 1,
            Lane::Side(side) => self.idle_sides.push(Reverse(side)),
            Lane::Unfinished(_) | Lane::Overflow => {}
        }
    }
}
