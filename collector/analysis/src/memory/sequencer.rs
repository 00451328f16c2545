//! Repairs the order of operations whose threads' clocks disagree.
//!
//! Operations are applied in the order of their times. One that looks wrong waits a few microseconds, with all
//! that follow it on its thread, in case an operation of another thread makes it right.

use std::collections::VecDeque;

use mstx_reader::{MemoryEvent, RegionKey, ThreadId, Timestamp};

use super::ledger::{Ledger, Operation, Patience};
use super::sites::Site;

/// Several times what two clocks are known to disagree by.
pub(super) const MAX_SKEW_NS: u64 = 4_000;

#[derive(Default)]
pub(super) struct Sequencer {
    /// None is empty.
    queues: Vec<Queue>,
}

/// The operations of one waiting thread.
struct Queue {
    thread: ThreadId,
    operations: VecDeque<Operation>,
}

impl Queue {
    fn of(operation: Operation) -> Self {
        Self { thread: operation.site.thread, operations: VecDeque::from([operation]) }
    }

    fn first(&self) -> &Operation {
        &self.operations[0]
    }
}

impl Sequencer {
    #[inline(always)]
    pub fn push(&mut self, operation: Operation, ledger: &mut Ledger<'_>) {
        if !self.queues.is_empty() {
            self.push_among_waiting(operation, ledger);
        } else if let Err(operation) = ledger.apply(operation, Patience::CanWait) {
            self.queues.push(Queue::of(operation));
        }
    }

    #[inline(never)]
    fn push_among_waiting(&mut self, operation: Operation, ledger: &mut Ledger<'_>) {
        self.expire(operation.site.time, ledger);
        let thread = operation.site.thread;
        match self.queues.iter_mut().find(|queue| queue.thread == thread) {
            Some(queue) => queue.operations.push_back(operation),
            None => match ledger.apply(operation, Patience::CanWait) {
                Ok(()) => self.retry(ledger),
                Err(operation) => self.queues.push(Queue::of(operation)),
            },
        }
    }

    /// Applies the operations that nothing from `now` on could make right.
    pub fn expire(&mut self, now: Timestamp, ledger: &mut Ledger<'_>) {
        while let Some(oldest) =
            (0..self.queues.len()).min_by_key(|&queue| self.queues[queue].first().site.time)
            && now.since(self.queues[oldest].first().site.time) > MAX_SKEW_NS
        {
            // A harmless call may be all that holds the others up, and untangling them is guesswork.
            let is_harmless = |&queue: &usize| ledger.races_with_heap_end(self.queues[queue].first());
            if let Some(harmless) = (0..self.queues.len()).find(is_harmless) {
                self.advance(harmless, Patience::Exhausted, ledger);
            } else if !(0..self.queues.len()).any(|queue| self.untangle(queue, ledger)) {
                let culprit = self.culprit(oldest, ledger);
                if !self.hand_over(culprit, ledger) && !self.overtake(culprit, ledger) {
                    self.advance(culprit, Patience::Exhausted, ledger);
                }
            }
            self.retry(ledger);
        }
    }

    /// Gets a queue going whose first operation looks wrong because another thread's was applied too early.
    fn untangle(&mut self, queue: usize, ledger: &mut Ledger<'_>) -> bool {
        if self.is_short_lived(queue, ledger) {
            return self.advance(queue, Patience::ForgivesOverlap, ledger);
        }
        // Another thread's free took this one's region. It was meant for the next region at that address.
        let Some((address, thief)) = ledger.thief(self.queues[queue].first()) else { return false };
        let is_next = |event| matches!(event, MemoryEvent::Region { address: other, .. } if other == address);
        let next = |queue| Some((queue, self.events_until(queue, thief.time).position(is_next)?));
        let Some((other, at)) = (0..self.queues.len()).find_map(next) else { return false };
        let (domain, region) = (self.queues[queue].first().domain, RegionKey::Address(address));
        self.queues[other]
            .operations
            .insert(at + 1, Operation { domain, event: MemoryEvent::Free { region }, site: thief });
        self.queues[queue].operations.pop_front();
        self.queues.retain(|queue| !queue.operations.is_empty());
        true
    }

    /// Where queues wait in a circle, moves a free behind the registration that it waits for. Forcing it ahead
    /// would raise a false error. One free too many stays one too many, and is reported further on.
    fn hand_over(&mut self, queue: usize, ledger: &mut Ledger<'_>) -> bool {
        let waiting = self.queues[queue].first();
        let is_awaited =
            |event| matches!(waiting.event, MemoryEvent::Free { .. }) && registers_for(event, waiting.event);
        let place = |other| Some((other, self.events_until(other, waiting.site.time).position(is_awaited)?));
        let others = (0..self.queues.len()).filter(|&other| other != queue);
        let own = ledger.is_contested(waiting).then_some(queue);
        let Some((other, at)) = others.chain(own).find_map(place) else { return false };
        if let Some(operation) = self.queues[queue].operations.pop_front() {
            self.queues[other].operations.insert(at + usize::from(other != queue), operation);
        }
        self.queues.retain(|queue| !queue.operations.is_empty());
        true
    }

    /// Where queues wait in a circle, registers a region although the free that makes room for it is stuck.
    fn overtake(&mut self, queue: usize, ledger: &mut Ledger<'_>) -> bool {
        let waiting = self.queues[queue].first();
        let has_room = ledger.obstacle(waiting).is_some_and(|other| {
            let mut operations = self.queues.iter().flat_map(|queue| &queue.operations);
            operations.any(|operation| {
                may_precede(&operation.site, &waiting.site)
                    && frees(operation.event, other.address, other.handle, other.heap)
            })
        });
        has_room && self.advance(queue, Patience::ForgivesOverlap, ledger)
    }

    /// The events of a queue that could have come before `time`.
    fn events_until(&self, queue: usize, time: Timestamp) -> impl Iterator<Item = MemoryEvent> {
        let is_near = move |operation: &&Operation| operation.site.time.since(time) <= MAX_SKEW_NS;
        self.queues[queue].operations.iter().take_while(is_near).map(|operation| operation.event)
    }

    /// Whether the region that a queue waits to register could have come and gone before the one in its way.
    fn is_short_lived(&self, queue: usize, ledger: &mut Ledger<'_>) -> bool {
        let waiting = self.queues[queue].first();
        let MemoryEvent::Region { address, handle, heap, .. } = waiting.event else { return false };
        ledger.obstacle(waiting).is_some_and(|other| {
            let mut events =
                (0..self.queues.len()).flat_map(|queue| self.events_until(queue, other.site.time));
            may_precede(&waiting.site, &other.site) && events.any(|event| frees(event, address, handle, heap))
        })
    }

    /// What a queue waits for may be stuck in another queue, whose first operation is then the wrong one.
    fn culprit(&self, oldest: usize, ledger: &mut Ledger<'_>) -> usize {
        let mut culprit = oldest;
        for _ in 1..self.queues.len() {
            let waiting = self.queues[culprit].first();
            let obstacle = ledger.obstacle(waiting);
            let is_remedy = |event| {
                registers_for(event, waiting.event)
                    || obstacle
                        .as_ref()
                        .is_some_and(|other| frees(event, other.address, other.handle, other.heap))
            };
            let holds_remedy = |&queue: &usize| {
                queue != culprit && self.events_until(queue, waiting.site.time).any(is_remedy)
            };
            match (0..self.queues.len()).find(holds_remedy) {
                Some(queue) => culprit = queue,
                None => break,
            }
        }
        culprit
    }

    /// Applies waiting operations, the earliest first, while any is right.
    fn retry(&mut self, ledger: &mut Ledger<'_>) {
        loop {
            self.queues.sort_by_key(|queue| queue.first().site.time);
            if !(0..self.queues.len()).any(|queue| self.advance(queue, Patience::CanWait, ledger)) {
                return;
            }
        }
    }

    /// Returns whether the first operation of the queue was applied.
    fn advance(&mut self, index: usize, patience: Patience, ledger: &mut Ledger<'_>) -> bool {
        let queue = &mut self.queues[index].operations;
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

/// Whether the call at `site` could really have come before the one at `earlier`.
pub(super) fn may_precede(site: &Site, earlier: &Site) -> bool {
    site.thread != earlier.thread && site.time.since(earlier.time) <= MAX_SKEW_NS
}

fn names(key: RegionKey, address: u64, handle: u64) -> bool {
    key == RegionKey::Address(address) || key == RegionKey::Handle(handle)
}

/// Whether `event` ends the life of this region.
fn frees(event: MemoryEvent, address: u64, handle: u64, heap: u64) -> bool {
    match event {
        MemoryEvent::Free { region } => names(region, address, handle),
        _ => event == MemoryEvent::HeapEnd { handle: heap },
    }
}

/// Whether `event` registers what `waiting` names.
fn registers_for(event: MemoryEvent, waiting: MemoryEvent) -> bool {
    use MemoryEvent::{Free, Heap, HeapEnd, Permit, Region};
    match (event, waiting) {
        (Region { address, handle, .. }, Free { region } | Permit { region, .. }) => {
            names(region, address, handle)
        }
        (Heap { handle, .. }, Region { heap, .. } | HeapEnd { handle: heap }) => heap == handle,
        _ => false,
    }
}
