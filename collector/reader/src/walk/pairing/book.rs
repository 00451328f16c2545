//! The open ranges of a group of threads: which end closes which start, and whose time is whose.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use mstx_pairing::OpenList;

use crate::walk::survey::Fates;
use crate::walk::{Group, Outcome, Placement, Range, Start, ThreadOutcome, Visitor};
use crate::{ThreadId, Timestamp};

/// Reading the counter is not ordered with other instructions, so an end can be stamped slightly before its
/// start on another thread. It waits this long for that start.
const MAX_SKEW_NS: u64 = 10_000;
const MAX_EARLY_ENDS: usize = 64;

struct Entry<Open> {
    time: Timestamp,
    self_ns: u64,
    placement: Placement,
    /// `None` if the filter leaves the range out.
    open: Option<Open>,
}

struct Lane<'a, Open> {
    fates: Option<&'a Fates>,
    started: usize,
    /// Its current stretch of consecutive ids.
    ids: std::ops::Range<u64>,
    /// Ranges that end on this thread. The newest owns the thread's time.
    local: OpenList<Entry<Open>>,
    others: OpenList<Entry<Open>>,
    /// The thread's time has been given out up to here.
    accounted: Timestamp,
    counts: ThreadOutcome,
}

pub(super) struct Book<'a, V: Visitor> {
    pub visitor: &'a mut V,
    first_thread: usize,
    lanes: Vec<Lane<'a, V::Open>>,
    /// The lane that issued each stretch of consecutive ids, by the stretch's first id.
    issuers: BTreeMap<u64, usize>,
    last_issuer: usize,
    past_stretches: Vec<std::ops::Range<u64>>,
    has_falling_ids: bool,
    /// The high halves of ids beyond 32 bits. While there is none, the low half is the id.
    high_halves: BTreeSet<u32>,
    has_long_ids: bool,
    early_ends: VecDeque<(u32, Timestamp, usize)>,
    has_stray_ends: bool,
}

impl<'a, V: Visitor> Book<'a, V> {
    pub fn new(group: &'a Group, visitor: &'a mut V) -> Self {
        let lane = |lane| Lane {
            fates: group.fates.get(lane),
            started: 0,
            ids: 0..0,
            local: OpenList::default(),
            others: OpenList::default(),
            accounted: Timestamp(0),
            counts: ThreadOutcome::default(),
        };
        Self {
            visitor,
            first_thread: group.threads.start,
            lanes: (0..group.threads.len()).map(lane).collect(),
            issuers: BTreeMap::new(),
            last_issuer: 0,
            past_stretches: Vec::new(),
            has_falling_ids: false,
            high_halves: BTreeSet::new(),
            has_long_ids: false,
            early_ends: VecDeque::new(),
            has_stray_ends: false,
        }
    }

    #[inline(always)]
    pub fn counts(&mut self, lane: usize) -> &mut ThreadOutcome {
        &mut self.lanes[lane].counts
    }

    pub fn open_ranges(&self, lane: usize) -> usize {
        self.lanes[lane].local.newest_first().size_hint().1.unwrap_or(0)
            + self.lanes[lane].others.newest_first().size_hint().1.unwrap_or(0)
    }

    /// Whether a thread outside the group, or the order of those in it, could change how its ranges pair.
    pub fn is_ambiguous(&self) -> bool {
        self.has_stray_ends || self.has_long_ids
    }

    /// Whether the ids so far are as a recorder gives them: rising on each thread, from 1, and never repeated.
    pub fn has_possible_ids(&self) -> bool {
        let current = self.lanes.iter().map(|lane| &lane.ids);
        let mut stretches: Vec<_> =
            self.past_stretches.iter().chain(current).filter(|ids| !ids.is_empty()).collect();
        stretches.sort_unstable_by_key(|ids| ids.start);
        !self.has_falling_ids
            && stretches.first().is_none_or(|ids| ids.start > 0)
            && stretches.is_sorted_by(|left, right| left.end <= right.start)
    }

    #[inline(always)]
    fn thread(&self, lane: usize) -> ThreadId {
        ThreadId((self.first_thread + lane) as u32)
    }

    #[inline(always)]
    pub fn start(&mut self, lane: usize, time: Timestamp, id: u64, label: Option<&V::Label>) {
        if id != self.lanes[lane].ids.end {
            self.begin_stretch(lane, id);
        }
        let thread = self.thread(lane);
        let state = &mut self.lanes[lane];
        let (placement, is_selected) =
            state.fates.map_or((Placement::Nested, true), |fates| fates.get(state.started));
        // No id has a low half of 0, so a stretch ends there.
        (state.started, state.ids.end) = (state.started + 1, id.wrapping_add(1));
        let start = Start { thread, time, id, placement };
        let open = label.filter(|_| is_selected).map(|label| self.visitor.start(&start, label));
        let entry = Entry { time, self_ns: 0, placement, open };
        if placement.is_local() {
            state.account::<V>(time);
            state.local.push(id, entry);
        } else {
            state.others.push(id, entry);
        }
        if !self.early_ends.is_empty() {
            self.match_early_end(lane, time, id);
        }
    }

    #[cold]
    fn begin_stretch(&mut self, lane: usize, id: u64) {
        let past = std::mem::replace(&mut self.lanes[lane].ids, id..id);
        if self.lanes.len() > 1 {
            self.issuers.insert(id, lane);
            self.has_falling_ids |= id < past.end;
            self.past_stretches.push(past);
        }
        self.high_halves.insert((id >> 32) as u32);
        self.has_long_ids |= id >> 32 != 0;
    }

    /// Returns whether such a range was open.
    #[inline(always)]
    pub fn end(&mut self, lane: usize, time: Timestamp, low_id: u32) -> bool {
        let state = &mut self.lanes[lane];
        if state.local.newest_id() == Some(low_id.into()) && !self.has_long_ids {
            state.account::<V>(time);
            if let Some((id, entry)) = state.local.pop() {
                self.close(lane, id, entry, Some((time, lane)));
            }
            true
        } else {
            self.end_elsewhere(lane, time, low_id)
        }
    }

    /// Ends the newest open range with this low half, on whichever thread it is.
    #[inline(never)]
    fn end_elsewhere(&mut self, lane: usize, time: Timestamp, low_id: u32) -> bool {
        let id = u64::from(low_id);
        if !self.has_long_ids && self.try_end(self.last_issuer, id, time, lane) {
            return true;
        }
        let mut highs = self.high_halves.last().copied();
        while let Some(high) = highs {
            let id = u64::from(high) << 32 | id;
            let issuer = self.issuers.range(..=id).next_back().map_or(0, |(_, &issuer)| issuer);
            if self.try_end(issuer, id, time, lane) {
                self.last_issuer = issuer;
                return true;
            }
            highs = self.high_halves.range(..high).next_back().copied();
        }
        false
    }

    /// Counts an end that found no range, unless the start turns up at once.
    #[cold]
    pub fn note_stray_end(&mut self, lane: usize, time: Timestamp, low_id: u32) {
        self.has_stray_ends = true;
        self.lanes[lane].counts.unmatched_ends += 1;
        if self.early_ends.len() == MAX_EARLY_ENDS {
            self.early_ends.pop_front();
        }
        self.early_ends.push_back((low_id, time, lane));
    }

    #[inline(always)]
    fn try_end(&mut self, issuer: usize, id: u64, time: Timestamp, ender: usize) -> bool {
        let state = &mut self.lanes[issuer];
        if issuer == ender {
            state.account::<V>(time);
        }
        let entry = state.others.remove(id).or_else(|| state.local.remove(id));
        let Some(entry) = entry else { return false };
        // Only a thread that ran ahead can have started it later.
        self.has_stray_ends |= entry.time > time;
        self.close(issuer, id, entry, Some((time, ender)));
        true
    }

    #[cold]
    fn match_early_end(&mut self, lane: usize, time: Timestamp, id: u64) {
        self.early_ends.retain(|&(_, end, _)| time.since(end) <= MAX_SKEW_NS);
        let matches = |&(low_id, _, ender): &(u32, Timestamp, usize)| low_id == id as u32 && ender != lane;
        if let Some((.., ender)) =
            self.early_ends.iter().position(matches).and_then(|at| self.early_ends.remove(at))
        {
            self.lanes[ender].counts.unmatched_ends -= 1;
            self.try_end(lane, id, time, ender);
        }
    }

    #[inline(always)]
    fn close(&mut self, lane: usize, id: u64, entry: Entry<V::Open>, end: Option<(Timestamp, usize)>) {
        let Entry { time, self_ns, placement, open: Some(open) } = entry else { return };
        let counts = &mut self.lanes[lane].counts;
        let self_ns = match end {
            Some((end, ender)) => {
                counts.ranges += 1;
                if ender == lane { self_ns } else { end.since(time) }
            }
            None => {
                counts.unfinished_ranges += 1;
                0
            }
        };
        let start = Start { thread: self.thread(lane), time, id, placement };
        let end = end.map(|(end, ender)| (end.max(time), self.thread(ender)));
        self.visitor.end(&Range { start, end, self_ns }, open);
    }

    /// Reports what is still open as unfinished.
    pub fn finish(&mut self, outcome: &mut Outcome) {
        for lane in 0..self.lanes.len() {
            while let Some((id, entry)) =
                self.lanes[lane].others.pop().or_else(|| self.lanes[lane].local.pop())
            {
                self.close(lane, id, entry, None);
            }
            outcome.threads.insert(self.thread(lane), self.lanes[lane].counts);
        }
    }
}

impl<Open> Lane<'_, Open> {
    /// Gives the thread's time since the last call to its newest local range.
    #[inline(always)]
    fn account<V: Visitor>(&mut self, now: Timestamp) {
        if V::NEEDS_FORESIGHT {
            if let Some(owner) = self.local.newest_mut() {
                owner.self_ns = owner.self_ns.saturating_add(now.since(self.accounted));
            }
            self.accounted = now;
        }
    }
}
