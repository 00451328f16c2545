//! Which of a process's tracks for tasks each task is drawn on, on the page and in every export.
//!
//! A task holds a slot only while it has an open range. So no two tasks' ranges nest in each other, and there are
//! as many slots as tasks were ever busy at once, however many the run had.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use mstx_reader::{Range, Task};

/// Gives out the slots of one process, the lowest first.
#[derive(Debug, Default)]
pub struct TaskSlots {
    /// By a task's id, its slot and how many ranges it has open.
    held: HashMap<u64, (u32, u32)>,
    idle: BinaryHeap<Reverse<u32>>,
}

impl TaskSlots {
    /// The slot of a range that starts now. New slots are numbered in order.
    pub fn assign(&mut self, task: Task) -> usize {
        let new = self.held.len() as u32;
        let take = || (self.idle.pop().map_or(new, |Reverse(slot)| slot), 0);
        let (slot, open) = self.held.entry(task.id).or_insert_with(take);
        *open += 1;
        *slot as usize
    }

    /// The slot that a task holds.
    pub fn of(&self, task: Task) -> Option<usize> {
        self.held.get(&task.id).map(|&(slot, _)| slot as usize)
    }

    /// Notes the end of a task's range, and returns its slot. One that is unfinished keeps the slot for good.
    pub fn release(&mut self, range: &Range<'_>) -> Option<usize> {
        let task = range.start.task?;
        let (slot, open) = self.held.get_mut(&task.id)?;
        let slot = *slot;
        *open -= u32::from(range.end.is_some());
        if *open == 0 {
            self.held.remove(&task.id);
            self.idle.push(Reverse(slot));
        }
        Some(slot as usize)
    }
}
