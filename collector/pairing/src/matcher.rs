//! Which end closes which start.

use alloc::vec::Vec;

use crate::OpenList;
use crate::track_index::{NO_PAGE, PAGE_BITS, TrackIndex};

/// A range that is open, or was until now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenRange<T> {
    /// Where it started.
    pub track: usize,
    /// Its whole id.
    pub id: u64,
    /// What its start was given.
    pub value: T,
}

#[derive(Clone, Debug)]
struct Track<T> {
    stack: OpenList<T>,
    detached: OpenList<T>,
    /// That of its last start, which the index has.
    page: u64,
}

impl<T> Track<T> {
    fn open(&self) -> impl Iterator<Item = (u64, &T)> {
        self.stack.newest_first().rev().chain(self.detached.newest_first().rev())
    }

    fn pages(&self) -> impl Iterator<Item = u64> {
        let mut last = NO_PAGE;
        let pages = self.open().map(|(id, _)| id >> PAGE_BITS).chain([self.page]);
        pages.filter(move |&page| page != NO_PAGE && core::mem::replace(&mut last, page) != page)
    }
}

/// The open ranges of some tracks, each with a `T`. Tracks are numbered from 0, and exist once they are used.
#[derive(Clone, Debug)]
pub struct RangeMatcher<T> {
    tracks: Vec<Track<T>>,
    index: TrackIndex,
    /// Where the last search led, as it will again if one thread ends another's ranges.
    last_found: usize,
    has_long_ids: bool,
}

impl<T> Default for RangeMatcher<T> {
    fn default() -> Self {
        Self { tracks: Vec::new(), index: TrackIndex::default(), last_found: 0, has_long_ids: false }
    }
}

impl<T> RangeMatcher<T> {
    /// Makes room on a track for so many more starts, in one allocation.
    pub fn reserve(&mut self, track: usize, starts: usize) {
        let new = || Track { stack: OpenList::default(), detached: OpenList::default(), page: NO_PAGE };
        self.tracks.resize_with(self.tracks.len().max(track + 1), new);
        self.tracks[track].stack.reserve(starts);
    }

    /// Opens a range. Its id must be above all that the track has had.
    #[inline(always)]
    pub fn start(&mut self, track: usize, id: u64, value: T) {
        self.track_for(track, id).stack.push(id, value);
    }

    /// Opens a range that is never its track's [`innermost`](Self::innermost), as if it ran beside the track.
    #[inline(always)]
    pub fn start_detached(&mut self, track: usize, id: u64, value: T) {
        self.track_for(track, id).detached.push(id, value);
    }

    #[inline(always)]
    fn track_for(&mut self, track: usize, id: u64) -> &mut Track<T> {
        if self.tracks.get(track).is_none_or(|track| track.page != id >> PAGE_BITS) {
            self.add_page(track, id);
        }
        &mut self.tracks[track]
    }

    #[cold]
    fn add_page(&mut self, track: usize, id: u64) {
        self.reserve(track, 0);
        if self.index.is_full() {
            // With room for several times what is in use, rebuilding takes constant time for each start.
            let in_use: usize = self.tracks.iter().map(|track| 1 + track.pages().count()).sum();
            self.index = TrackIndex::with_room_for(4 * in_use);
            for (number, track) in self.tracks.iter().enumerate() {
                track.pages().for_each(|page| self.index.insert(page, number));
            }
        }
        self.index.insert(id >> PAGE_BITS, track);
        self.tracks[track].page = id >> PAGE_BITS;
        self.has_long_ids |= id >> 32 != 0;
    }

    /// Closes the newest open range whose id has this low half. The end comes from `track`, which may be any.
    #[inline]
    pub fn end(&mut self, track: usize, low_id: u32) -> Option<OpenRange<T>> {
        if !self.has_long_ids
            && let Some(range) = self.remove(self.last_found, low_id.into())
        {
            return Some(range);
        }
        self.search(track, low_id)
    }

    #[inline(never)]
    fn search(&mut self, track: usize, low_id: u32) -> Option<OpenRange<T>> {
        let OpenRange { track, id, .. } = self.find(track, low_id)?;
        self.last_found = track;
        self.remove(track, id)
    }

    /// The range that [`end`](Self::end) would close.
    #[inline]
    pub fn find(&self, track: usize, low_id: u32) -> Option<OpenRange<&T>> {
        let open = self.index.candidates(low_id).filter_map(|(id, track)| {
            let Track { stack, detached, .. } = &self.tracks[track];
            Some(OpenRange { track, id, value: detached.get(id).or_else(|| stack.get(id))? })
        });
        open.max_by_key(|range| (range.id, range.track == track))
    }

    /// The usual case of [`end`](Self::end), in a few instructions. After `None`, call that.
    #[inline(always)]
    pub fn end_innermost(&mut self, track: usize, low_id: u32) -> Option<OpenRange<T>> {
        let stack = &mut self.tracks.get_mut(track)?.stack;
        if stack.newest_id()? != u64::from(low_id) || self.has_long_ids {
            return None;
        }
        stack.pop().map(|(id, value)| OpenRange { track, id, value })
    }

    #[inline(always)]
    fn remove(&mut self, track: usize, id: u64) -> Option<OpenRange<T>> {
        let Track { stack, detached, .. } = self.tracks.get_mut(track)?;
        detached.remove(id).or_else(|| stack.remove(id)).map(|value| OpenRange { track, id, value })
    }

    /// Closes one of a track's ranges: the newest that is detached, or else the newest.
    pub fn pop(&mut self, track: usize) -> Option<OpenRange<T>> {
        let Track { stack, detached, .. } = self.tracks.get_mut(track)?;
        detached.pop().or_else(|| stack.pop()).map(|(id, value)| OpenRange { track, id, value })
    }

    /// The value of the track's newest open range that is not detached.
    #[inline(always)]
    pub fn innermost(&mut self, track: usize) -> Option<&mut T> {
        self.tracks.get_mut(track)?.stack.newest_mut()
    }

    /// The id of the track's newest open range, detached or not.
    #[inline(always)]
    pub fn newest_id(&self, track: usize) -> Option<u64> {
        self.tracks.get(track).and_then(|track| track.stack.newest_id().max(track.detached.newest_id()))
    }

    /// The open ranges of a track that has had a start, detached or not, from the newest.
    pub fn newest_first(&self, track: usize) -> impl Iterator<Item = OpenRange<&T>> {
        let Track { stack, detached, .. } = &self.tracks[track];
        let mut lists = [stack, detached].map(|list| list.newest_first().peekable());
        core::iter::from_fn(move || {
            let [left, right] = lists.each_mut().map(|list| list.peek().map(|entry| entry.0));
            lists[usize::from(right > left)].next().map(|(id, value)| OpenRange { track, id, value })
        })
    }

    /// The open ranges, track by track and from the oldest. A track's detached ones come after its others.
    pub fn open(&self) -> impl Iterator<Item = OpenRange<&T>> {
        let tracks = self.tracks.iter().enumerate();
        tracks
            .flat_map(|(track, ranges)| ranges.open().map(move |(id, value)| OpenRange { track, id, value }))
    }

    /// How many ranges are open on a track.
    pub fn count(&self, track: usize) -> usize {
        self.tracks.get(track).map_or(0, |track| track.stack.len() + track.detached.len())
    }

    /// Whether an id has exceeded 32 bits, so that an end may fit several ranges.
    pub fn has_long_ids(&self) -> bool {
        self.has_long_ids
    }
}
