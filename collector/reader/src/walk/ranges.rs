//! The open ranges of some threads: what the visitor is told of each, and whose time is whose.

use std::collections::VecDeque;

use mstx_pairing::{OpenRange, RangeMatcher};

use super::placements::Placements;
use super::{Outcome, Placement, Range, Start, ThreadOutcome, Visitor};
use crate::{ThreadId, Timestamp};

/// Reading the counter is not ordered with other instructions, so an end can be stamped slightly before its
/// start on another thread. It waits this long for that start.
const MAX_SKEW_NS: u64 = 10_000;
const MAX_EARLY_ENDS: usize = 64;

#[derive(Clone)]
struct Entry<Open> {
    time: Timestamp,
    self_ns: u64,
    placement: Placement,
    /// `None` if the filter leaves the range out.
    open: Option<Open>,
}

#[derive(Clone, Default)]
struct Track {
    placements: Placements,
    started: usize,
    /// Its time has been given out up to here.
    accounted: Timestamp,
    counts: ThreadOutcome,
}

/// Each thread is a track. Ranges that do not end on their own are detached, and so own none of its time.
#[derive(Clone)]
pub(super) struct RangeTracker<Open> {
    matcher: RangeMatcher<Entry<Open>>,
    first_thread: usize,
    tracks: Vec<Track>,
    is_timed: bool,
    early_ends: VecDeque<(u32, Timestamp, usize)>,
    has_stray_ends: bool,
}

impl<Open> RangeTracker<Open> {
    pub fn new(threads: std::ops::Range<usize>, placements: &[Placements], is_timed: bool) -> Self {
        let track =
            |at| Track { placements: placements.get(at).cloned().unwrap_or_default(), ..Track::default() };
        Self {
            matcher: RangeMatcher::default(),
            first_thread: threads.start,
            tracks: (0..threads.len()).map(track).collect(),
            is_timed,
            early_ends: VecDeque::new(),
            has_stray_ends: false,
        }
    }

    #[inline(always)]
    pub fn counts(&mut self, track: usize) -> &mut ThreadOutcome {
        &mut self.tracks[track].counts
    }

    pub fn open_on(&self, track: usize) -> usize {
        self.matcher.count(track)
    }

    /// Whether another thread, or the order of these, could change how their ranges pair.
    pub fn is_ambiguous(&self) -> bool {
        self.has_stray_ends || self.matcher.has_long_ids()
    }

    #[inline(always)]
    pub fn thread(&self, track: usize) -> ThreadId {
        ThreadId((self.first_thread + track) as u32)
    }

    #[inline(always)]
    pub fn start<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        id: u64,
        label: Option<&V::Label>,
    ) {
        let state = &mut self.tracks[track];
        let (placement, is_in_time) = state.placements.get(state.started);
        state.started += 1;
        let start = Start { thread: self.thread(track), time, id, placement };
        let open = label.filter(|_| is_in_time || !self.is_timed).map(|label| visitor.start(&start, label));
        let entry = Entry { time, self_ns: 0, placement, open };
        if placement.is_local() {
            self.account::<V>(track, time);
            self.matcher.start(track, id, entry);
        } else {
            self.matcher.start_detached(track, id, entry);
        }
        if !self.early_ends.is_empty() {
            self.match_early_end(visitor, track, time, id as u32);
        }
    }

    /// Returns whether such a range was open.
    #[inline(always)]
    pub fn end<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        low_id: u32,
    ) -> bool {
        self.account::<V>(track, time);
        let Some(range) = self.matcher.end_innermost(track, low_id) else {
            return self.end_other(visitor, track, time, low_id);
        };
        self.close(visitor, range, Some((time, track)));
        true
    }

    #[inline(never)]
    fn end_other<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        low_id: u32,
    ) -> bool {
        let Some(range) = self.matcher.end(track, low_id) else { return false };
        // Only a thread that ran ahead can have started it later.
        self.has_stray_ends |= range.value.time > time;
        self.close(visitor, range, Some((time, track)));
        true
    }

    /// Counts an end that found no range, unless the start turns up at once.
    #[cold]
    pub fn note_stray_end(&mut self, track: usize, time: Timestamp, low_id: u32) {
        self.has_stray_ends = true;
        self.tracks[track].counts.unmatched_ends += 1;
        if self.early_ends.len() == MAX_EARLY_ENDS {
            self.early_ends.pop_front();
        }
        self.early_ends.push_back((low_id, time, track));
    }

    #[cold]
    fn match_early_end<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        low_id: u32,
    ) {
        self.early_ends.retain(|&(_, end, _)| time.since(end) <= MAX_SKEW_NS);
        let found = self.early_ends.iter().position(|&(its_id, _, ender)| its_id == low_id && ender != track);
        if let Some((.., ender)) = found.and_then(|at| self.early_ends.remove(at))
            && self.end_other(visitor, ender, time, low_id)
        {
            self.tracks[ender].counts.unmatched_ends -= 1;
        }
    }

    /// Gives the track's time since the last call to its innermost range.
    #[inline(always)]
    fn account<V: Visitor>(&mut self, track: usize, now: Timestamp) {
        if V::NEEDS_SURVEY {
            let from = std::mem::replace(&mut self.tracks[track].accounted, now);
            if let Some(owner) = self.matcher.innermost(track) {
                owner.self_ns = owner.self_ns.saturating_add(now.since(from));
            }
        }
    }

    #[inline(always)]
    fn close<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        OpenRange { track, id, value }: OpenRange<Entry<Open>>,
        end: Option<(Timestamp, usize)>,
    ) {
        let Entry { time, self_ns, placement, open: Some(open) } = value else { return };
        let counts = &mut self.tracks[track].counts;
        let self_ns = match end {
            Some((end, ender)) => {
                counts.ranges += 1;
                if ender == track { self_ns } else { end.since(time) }
            }
            None => {
                counts.unfinished_ranges += 1;
                0
            }
        };
        let start = Start { thread: self.thread(track), time, id, placement };
        let end = end.map(|(end, ender)| (end.max(time), self.thread(ender)));
        visitor.end(&Range { start, end, self_ns }, open);
    }

    /// Reports what is still open as unfinished.
    pub fn finish<V: Visitor<Open = Open>>(mut self, visitor: &mut V, outcome: &mut Outcome) {
        for track in 0..self.tracks.len() {
            while let Some(range) = self.matcher.pop(track) {
                self.close(visitor, range, None);
            }
            outcome.threads.insert(self.thread(track), self.tracks[track].counts);
        }
    }
}
