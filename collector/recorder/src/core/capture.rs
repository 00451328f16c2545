//! `--capture-range`: recording only while one of the chosen ranges is open.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use mstx_store::CaptureRange;

/// More chosen ranges than this, open at once, are recorded but do not keep the window open.
const MAX_OPEN: usize = 64;

/// Spares every other program's ends the search.
pub static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// One process's progress through its capture ranges.
#[derive(bytemuck::Zeroable)]
pub struct Capture {
    seen: AtomicU64,
    open_count: AtomicU32,
    /// The low halves of the open ones' ids, and zeros.
    open_ids: [AtomicU32; MAX_OPEN],
}

impl Capture {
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

    /// Opens the window for a chosen range, until [`release`](Self::release).
    pub fn open(&self) {
        IS_IN_USE.store(true, Relaxed);
        self.open_count.fetch_add(1, AcqRel);
    }

    /// Notes the id of a chosen range. False if its end cannot be watched for.
    pub fn watch(&self, low_id: u32) -> bool {
        let take = |place: &AtomicU32| place.compare_exchange(0, low_id, AcqRel, Acquire).is_ok();
        low_id != 0 && self.open_ids.iter().any(take)
    }

    /// Whether this is the end of a chosen range.
    pub fn unwatch(&self, low_id: u32) -> bool {
        self.open_ids.iter().any(|place| place.load(Relaxed) == low_id && place.swap(0, AcqRel) == low_id)
    }

    /// Returns whether that closed the window.
    pub fn release(&self) -> bool {
        self.open_count.fetch_sub(1, AcqRel) == 1
    }
}
