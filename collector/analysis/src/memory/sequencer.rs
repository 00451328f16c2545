//! Repairs the order of operations whose threads' clocks disagree.
//!
//! Operations are applied in the order of their times. One that looks wrong waits a few microseconds, with all
//! that follow it on its thread, in case an operation of another thread makes it right.

use std::collections::VecDeque;

use super::ledger::{Ledger, Operation, Patience};
use crate::Timestamp;

/// Several times what two clocks are known to disagree by.
pub(super) const MAX_SKEW_NS: u64 = 4_000;

#[derive(Default)]
pub(super) struct Sequencer {
    /// The operations of each waiting thread. None is empty.
    queues: Vec<VecDeque<Operation>>,
}

impl Sequencer {
    #[inline(always)]
    pub fn push(&mut self, operation: Operation, ledger: &mut Ledger<'_>) {
        if !self.queues.is_empty() {
            self.push_among_waiting(operation, ledger);
        } else if let Err(operation) = ledger.apply(operation, Patience::CanWait) {
            self.queues.push(VecDeque::from([operation]));
        }
    }

    #[inline(never)]
    fn push_among_waiting(&mut self, operation: Operation, ledger: &mut Ledger<'_>) {
        self.expire(operation.site.time, ledger);
        let thread = operation.site.thread;
        match self.queues.iter_mut().find(|queue| queue[0].site.thread == thread) {
            Some(queue) => queue.push_back(operation),
            None => match ledger.apply(operation, Patience::CanWait) {
                Ok(()) => self.retry(ledger),
                Err(operation) => self.queues.push(VecDeque::from([operation])),
            },
        }
    }

    /// Applies the operations that nothing from `now` on could make right.
    pub fn expire(&mut self, now: Timestamp, ledger: &mut Ledger<'_>) {
        while let Some(oldest) = (0..self.queues.len()).min_by_key(|&queue| self.queues[queue][0].site.time)
            && now.since(self.queues[oldest][0].site.time) > MAX_SKEW_NS
        {
            self.advance(oldest, Patience::Exhausted, ledger);
            self.retry(ledger);
        }
    }

    /// Applies waiting operations, the earliest first, while any is right.
    fn retry(&mut self, ledger: &mut Ledger<'_>) {
        loop {
            self.queues.sort_by_key(|queue| queue[0].site.time);
            if !(0..self.queues.len()).any(|queue| self.advance(queue, Patience::CanWait, ledger)) {
                return;
            }
        }
    }

    /// Returns whether the first operation of the queue was applied.
    fn advance(&mut self, index: usize, patience: Patience, ledger: &mut Ledger<'_>) -> bool {
        let queue = &mut self.queues[index];
        if let Some(Err(operation)) = queue.pop_front().map(|operation| ledger.apply(operation, patience)) {
            queue.push_front(operation);
            return false;
        }
        if queue.is_empty() {
            self.queues.swap_remove(index);
        }
        true
    }
}
