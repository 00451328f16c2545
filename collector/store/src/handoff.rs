//! Who owns a slot. This is the one protocol between threads, and between a process and its launcher.
//!
//! ```text
//! FREE --claim--> CLAIMED --open--> LIVE --submit--> FULL --release--> FREE
//!                    ^---reclaim----'  (its thread drained it)
//! ```
//!
//! Only the owning thread leaves `CLAIMED` and `LIVE`, and only the launcher leaves `FULL`. A block is in a
//! segment before its slot is released or reclaimed, so a kill at any point leaves at least one copy.

use std::sync::atomic::{AtomicU32, Ordering};

use mstx_format::state;

/// The atomic operations that the protocol needs, so that loom can check this very code.
pub(crate) trait Word {
    fn read(&self, order: Ordering) -> u32;
    fn write(&self, value: u32, order: Ordering);
    fn exchange(&self, from: u32, to: u32, order: Ordering) -> bool;
}

macro_rules! implement_word {
    ($atomic:ty) => {
        impl Word for $atomic {
            fn read(&self, order: Ordering) -> u32 {
                self.load(order)
            }
            fn write(&self, value: u32, order: Ordering) {
                self.store(value, order);
            }
            fn exchange(&self, from: u32, to: u32, order: Ordering) -> bool {
                self.compare_exchange(from, to, order, Ordering::Relaxed).is_ok()
            }
        }
    };
}

implement_word!(AtomicU32);

pub(crate) fn claim(word: &impl Word) -> bool {
    // Reading first keeps a search from taking the cache lines of busy slots.
    word.read(Ordering::Relaxed) == state::FREE
        && word.exchange(state::FREE, state::CLAIMED, Ordering::Acquire)
}

pub(crate) fn reclaim(word: &impl Word) {
    word.write(state::CLAIMED, Ordering::Release);
}

pub(crate) fn open(word: &impl Word) {
    word.write(state::LIVE, Ordering::Release);
}

pub(crate) fn submit(word: &impl Word) {
    word.write(state::FULL, Ordering::Release);
}

pub(crate) fn is_submitted(word: &impl Word) -> bool {
    word.read(Ordering::Acquire) == state::FULL
}

pub(crate) fn release(word: &impl Word) {
    word.write(state::FREE, Ordering::Release);
}

#[cfg(test)]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicU32;

    use super::*;

    implement_word!(AtomicU32);

    /// Loom fails the test if two threads ever reach `payload` without the protocol ordering them.
    #[derive(Default)]
    struct ModelSlot {
        state: AtomicU32,
        payload: UnsafeCell<u32>,
    }

    fn drain(slot: &ModelSlot) -> Option<u32> {
        is_submitted(&slot.state).then(|| {
            // SAFETY: the point of the test; loom checks the access.
            let value = slot.payload.with(|payload| unsafe { *payload });
            release(&slot.state);
            value
        })
    }

    fn record(slot: &ModelSlot, value: u32) -> Option<u32> {
        claim(&slot.state).then(|| {
            open(&slot.state);
            // SAFETY: the point of the test; loom checks the access.
            slot.payload.with_mut(|payload| unsafe { *payload = value });
            submit(&slot.state);
            value
        })
    }

    #[test]
    fn every_submitted_block_is_drained_once_and_whole() {
        loom::model(|| {
            let slot = Arc::new(ModelSlot::default());
            let threads = [1, 2].map(|value| {
                let slot = slot.clone();
                loom::thread::spawn(move || record(&slot, value))
            });
            let mut drained: Vec<_> = drain(&slot).into_iter().collect();
            let recorded: Vec<_> = threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect();
            drained.extend(drain(&slot));
            drained.sort_unstable();
            assert!(!recorded.is_empty());
            assert_eq!(drained, recorded);
        });
    }
}
