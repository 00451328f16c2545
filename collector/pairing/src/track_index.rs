//! Which tracks may hold an id.

use alloc::vec;
use alloc::vec::Vec;

/// Threads take their ids in runs, so one entry serves a *page* of neighbouring ids.
pub(crate) const PAGE_BITS: u32 = 6;
/// No id is on this page.
pub(crate) const NO_PAGE: u64 = u64::MAX;
const LOW_PAGE_MASK: u64 = u32::MAX as u64 >> PAGE_BITS;

/// Pairs of a page and a track, in a hash table with linear probing. The key leaves out the high half of the ids,
/// which an end does not know. Nothing is removed: a full table is replaced.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrackIndex {
    slots: Vec<(u64, usize)>,
    used: usize,
}

impl TrackIndex {
    pub fn with_room_for(entries: usize) -> Self {
        Self { slots: vec![(NO_PAGE, 0); (2 * entries).next_power_of_two().max(64)], used: 0 }
    }

    pub fn is_full(&self) -> bool {
        2 * self.used >= self.slots.len()
    }

    fn probe(&self, page: u64) -> impl Iterator<Item = usize> + use<> {
        let first = ((page & LOW_PAGE_MASK).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        let length = self.slots.len();
        (0..length).map(move |step| first.wrapping_add(step) & (length - 1))
    }

    pub fn insert(&mut self, page: u64, track: usize) {
        if let Some(at) = self.probe(page).find(|&at| self.slots[at].0 == NO_PAGE) {
            self.slots[at] = (page, track);
            self.used += 1;
        }
    }

    /// Each id with this low half that may be open, and its track.
    pub fn candidates(&self, low_id: u32) -> impl Iterator<Item = (u64, usize)> {
        let low_page = u64::from(low_id >> PAGE_BITS);
        let entries = self.probe(low_page).map(|at| self.slots[at]).take_while(|entry| entry.0 != NO_PAGE);
        entries
            .filter(move |(page, _)| page & LOW_PAGE_MASK == low_page)
            .map(move |(page, track)| (page << PAGE_BITS | u64::from(low_id), track))
    }
}
