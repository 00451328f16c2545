//! `--capture-range`: recording only while one of the chosen ranges is open.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use mstx_store::{CaptureRange, host};

use crate::process::Process;
use crate::trace::Trace;

/// More chosen ranges than this, open at once, are recorded but do not keep the window open.
const MAX_OPEN: usize = 64;

/// Spares every other program's ends the search.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// One process's progress through its capture ranges.
pub struct Capture {
    seen: AtomicU64,
    open_count: AtomicU32,
    /// The low halves of the open ones' ids, and zeros.
    open_ids: [AtomicU32; MAX_OPEN],
}

impl Capture {
    pub fn new() -> Self {
        Self {
            seen: AtomicU64::new(0),
            open_count: AtomicU32::new(0),
            open_ids: [const { AtomicU32::new(0) }; MAX_OPEN],
        }
    }

    pub fn is_open(&self) -> bool {
        self.open_count.load(Acquire) != 0
    }

    /// Counts a start with this name, and says whether it is one of those to capture.
    pub fn chooses(&self, range: &CaptureRange, name: &[u8]) -> bool {
        name == range.name.as_bytes()
            && self
                .seen
                .fetch_add(1, Relaxed)
                .checked_sub(range.skip)
                .is_some_and(|number| number < range.count)
    }
}

/// Opens the window, records the chosen range with `start`, and returns its id.
pub fn open(trace: &Trace, start: impl FnOnce() -> u64) -> u64 {
    IS_IN_USE.store(true, Relaxed);
    trace.capture.open_count.fetch_add(1, AcqRel);
    trace.note_switch(host::now(), true);
    let id = start();
    let take = |place: &AtomicU32| place.compare_exchange(0, id as u32, AcqRel, Acquire).is_ok();
    if id == 0 || !trace.capture.open_ids.iter().any(take) {
        release(trace);
    }
    id
}

fn release(trace: &Trace) {
    if trace.capture.open_count.fetch_sub(1, AcqRel) == 1 {
        trace.note_switch(host::now(), false);
    }
}

/// Closes the window if this was the last of the chosen ranges to be open.
#[inline(always)]
pub fn after_end(low_id: u32) {
    #[cold]
    fn search(low_id: u32) {
        let clear = |place: &AtomicU32| place.load(Relaxed) == low_id && place.swap(0, AcqRel) == low_id;
        if let Some(trace) = Process::current().and_then(Process::trace)
            && trace.capture.open_ids.iter().any(clear)
        {
            release(trace);
        }
    }
    if IS_IN_USE.load(Relaxed) {
        search(low_id);
    }
}
