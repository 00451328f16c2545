//! Heaps that were registered while nothing was recorded. They are written when recording starts, since later
//! calls name them. So a program that stays paused writes nothing.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use mstx_format::MemoryEvent;
use mstx_store::host;

use super::domains::Domain;

/// The table is zeros until used, so its size costs address space only.
const CAPACITY: usize = 4096;
/// How long a thread waits for another that is writing a heap, which its own event may name.
const PATIENCE_NS: u64 = 5_000_000;

/// In `Entry::key`, where anything else is the key of a heap that waits.
const FREE: u64 = 0;
const FILLING: u64 = 1;
const WRITING: u64 = 2;

static ENTRIES: [Entry; CAPACITY] =
    [const { Entry { key: AtomicU64::new(FREE), fields: [const { AtomicU64::new(0) }; 4] } }; CAPACITY];
static USED: AtomicUsize = AtomicUsize::new(0);
static MAY_HOLD_ANY: AtomicBool = AtomicBool::new(false);

struct Entry {
    key: AtomicU64,
    fields: [AtomicU64; 4],
}

impl Entry {
    fn change(&self, from: u64, to: u64) -> bool {
        self.key.load(Relaxed) == from && self.key.compare_exchange(from, to, AcqRel, Relaxed).is_ok()
    }

    fn waiting_key(&self) -> Option<u64> {
        Some(self.key.load(SeqCst)).filter(|&key| key > WRITING)
    }
}

/// The memory of a heap.
#[derive(Clone, Copy)]
pub struct Heap {
    pub domain: Domain,
    pub device: u32,
    pub address: u64,
    pub size: u64,
}

impl Heap {
    /// A framework passes its pool's total size, and never unregisters.
    pub(super) fn event(self, handle: u64) -> MemoryEvent {
        let Self { domain, device, address, size } = self;
        match domain.state().is_framework() {
            true => MemoryEvent::Reserved { device, size },
            false => MemoryEvent::Heap { device, handle, address, size },
        }
    }
}

fn used() -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().take(USED.load(SeqCst))
}

#[inline(always)]
pub fn may_hold_any() -> bool {
    MAY_HOLD_ANY.load(Acquire)
}

/// `key` is a handle, or as large as one. False if the table is full.
pub fn add(key: u64, heap: Heap) -> bool {
    let Some(index) = ENTRIES.iter().position(|entry| entry.change(FREE, FILLING)) else { return false };
    let fields = [heap.domain.handle() as u64, heap.device.into(), heap.address, heap.size];
    ENTRIES[index].fields.iter().zip(fields).for_each(|(place, value)| place.store(value, Relaxed));
    USED.fetch_max(index + 1, SeqCst);
    ENTRIES[index].key.store(key, SeqCst);
    MAY_HOLD_ANY.store(true, SeqCst);
    true
}

/// Returns whether the heap was still waiting, and so will never be written.
pub fn remove(key: u64) -> bool {
    let is_removed = key > WRITING && used().any(|entry| entry.change(key, FREE));
    if !is_removed {
        await_writers();
    }
    is_removed
}

/// Offers each heap to `write`, until it refuses one, and keeps the rest.
#[cold]
pub fn drain(mut write: impl FnMut(u64, Heap) -> bool) {
    for entry in used() {
        if let Some(key) = entry.waiting_key().filter(|&key| entry.change(key, WRITING)) {
            let [domain, device, address, size] = entry.fields.each_ref().map(|field| field.load(Relaxed));
            let heap =
                Heap { domain: Domain::from_handle(domain as usize), device: device as u32, address, size };
            let is_written = write(key, heap);
            entry.change(WRITING, if is_written { FREE } else { key });
            if !is_written {
                break;
            }
        }
    }
    await_writers();
    MAY_HOLD_ANY.store(false, SeqCst);
    if used().any(|entry| entry.waiting_key().is_some()) {
        MAY_HOLD_ANY.store(true, Release);
    }
}

fn await_writers() {
    let mut deadline = None;
    for entry in used() {
        while entry.key.load(Acquire) == WRITING {
            // The writer may be descheduled, or have been left behind by a fork.
            if host::now() >= *deadline.get_or_insert_with(|| host::now().plus(PATIENCE_NS)) {
                entry.change(WRITING, FREE);
            }
            std::thread::yield_now();
        }
    }
}
