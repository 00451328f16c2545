//! The open ranges of some threads: what the visitor is told of each, and whose time is whose.

use std::collections::VecDeque;

use foldhash::HashMap;
use mstx_format::{TaskParent, TrackId, TrackKind};
use mstx_pairing::{OpenRange, RangeMatcher};

use super::placements::Placements;
use super::tasks::{Ancestry, NO_NODE, Parent, Tasks};
use super::{Context, Outcome, Placement, Range, Start, ThreadOutcome, Visitor};
use crate::{Arguments, ThreadId, Timestamp};

/// Reading the counter is not ordered with other instructions, so an end can be stamped slightly before its
/// start on another thread. It waits this long for that start.
const MAX_SKEW_NS: u64 = 10_000;
const MAX_EARLY_ENDS: usize = 64;
/// How many of a thread's open ranges are searched for a selected one, each time it makes a task.
const MAX_ANCESTORS: usize = 256;

/// A thread's track, and the task that it runs.
type Place = (usize, TrackId);
/// An event's arguments, and the block that holds them.
pub(super) type Recorded<'a> = Option<(mstx_format::Arguments, &'a [u32])>;

#[derive(Clone)]
struct Entry<Open> {
    time: Timestamp,
    self_ns: u64,
    placement: Placement,
    node: u32,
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
/// The ranges that a thread starts in tasks are matched on a second track, numbered after all the first ones.
#[derive(Clone)]
pub(super) struct RangeTracker<Open> {
    matcher: RangeMatcher<Entry<Open>>,
    first_thread: usize,
    tracks: Vec<Track>,
    pub tasks: Tasks<Open>,
    pub has_tasks: bool,
    /// Those of the current event.
    pub arguments: Arguments,
    /// Those of open ranges, by id, and emptied ones to use again.
    held_arguments: HashMap<u64, Arguments>,
    spare_arguments: Vec<Arguments>,
    /// Whether the survey decides which ranges are selected.
    is_preselected: bool,
    early_ends: VecDeque<(u32, Timestamp, usize)>,
    has_stray_ends: bool,
}

impl<Open: Clone> RangeTracker<Open> {
    pub fn new(threads: std::ops::Range<usize>, placements: &[Placements], is_preselected: bool) -> Self {
        let track =
            |at| Track { placements: placements.get(at).cloned().unwrap_or_default(), ..Track::default() };
        Self {
            matcher: RangeMatcher::default(),
            first_thread: threads.start,
            tracks: (0..threads.len()).map(track).collect(),
            tasks: Tasks::new(),
            has_tasks: false,
            arguments: Arguments::default(),
            held_arguments: HashMap::default(),
            spare_arguments: Vec::new(),
            is_preselected,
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

    /// Whether another thread, or the order of these, could change how their ranges pair or nest.
    pub fn is_ambiguous(&self) -> bool {
        self.has_stray_ends || self.has_tasks || self.matcher.has_long_ids()
    }

    #[inline(always)]
    pub fn thread(&self, track: usize) -> ThreadId {
        ThreadId((self.first_thread + track) as u32)
    }

    #[inline(always)]
    pub fn context<V: Visitor, const EXTENDED: bool>(&self, (track, task): Place) -> Context<'_, Open> {
        let arguments = if EXTENDED { &self.arguments } else { Arguments::NONE };
        if EXTENDED && task != TrackId::THREAD {
            return self.tasks.context(task, arguments);
        }
        let parent = if V::NEEDS_PARENTS { self.matcher.newest_id(track) } else { None };
        Context { task: None, parent, arguments, outer: None }
    }

    pub fn begin_task<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        (track, creator): Place,
        task: TrackId,
        kind: TrackKind,
    ) {
        self.has_tasks = true;
        let (parent, device) = match kind {
            TrackKind::Task { parent } => (parent, None),
            TrackKind::Stream { device, .. } => (TaskParent::None, Some(device)),
        };
        let mut on_thread = |track, id| {
            let mut around =
                self.matcher.newest_first(track).take(MAX_ANCESTORS).filter(|range| range.id <= id);
            let selected = around.find_map(|range| Some((range.id, range.value.open.as_ref()?)));
            let outer = selected.map(|(id, open)| visitor.inherit(self.thread(track), id, open));
            Ancestry { parent: Some(Parent { id, node: NO_NODE }), outer }
        };
        let ancestry = match parent {
            TaskParent::None => None,
            TaskParent::Current if creator != TrackId::THREAD => Some(self.tasks.ancestry(creator)),
            TaskParent::Current => self.matcher.newest_id(track).map(|id| on_thread(track, id)),
            TaskParent::Range(low_id) => {
                self.matcher.find(track, low_id).map(|OpenRange { track, id, value }| {
                    self.tasks
                        .ancestry_under(Parent { id, node: value.node })
                        .unwrap_or_else(|| on_thread(track, id))
                })
            }
        };
        self.tasks.begin(task, ancestry.unwrap_or(Ancestry::NONE), device);
    }

    #[inline(always)]
    pub fn start<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        (track, task): Place,
        time: Timestamp,
        id: u64,
        label: Option<&V::Label>,
    ) {
        let state = &mut self.tracks[track];
        let (placement, is_selected) = state.placements.get(state.started);
        state.started += 1;
        let open = label.filter(|_| is_selected || !self.is_preselected).map(|label| {
            let context = self.context::<V, EXTENDED>((track, task));
            let start = Start { thread: self.thread(track), task: context.task, time, id, placement };
            visitor.start(&start, label, &context)
        });
        if EXTENDED && open.is_some() && !self.arguments.is_empty() {
            let spare = self.spare_arguments.pop().unwrap_or_default();
            self.held_arguments.insert(id, std::mem::replace(&mut self.arguments, spare));
        }
        let entry = Entry { time, self_ns: 0, placement, node: NO_NODE, open };
        if EXTENDED && task != TrackId::THREAD {
            let node = self.tasks.start(task, id, time, entry.open.as_ref());
            self.matcher.start(self.tracks.len() + track, id, Entry { node, ..entry });
        } else if placement.is_local() {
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
    pub fn end<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        low_id: u32,
        recorded: Recorded<'_>,
    ) -> bool {
        self.account::<V>(track, time);
        let Some(range) = self.matcher.end_innermost(track, low_id) else {
            return self.end_other::<V, EXTENDED>(visitor, track, time, low_id, recorded);
        };
        self.close::<V, EXTENDED>(visitor, range, Some((time, track)), recorded);
        true
    }

    #[inline(never)]
    fn end_other<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        low_id: u32,
        recorded: Recorded<'_>,
    ) -> bool {
        let in_task =
            if EXTENDED { self.matcher.end_innermost(self.tracks.len() + track, low_id) } else { None };
        let Some(range) = in_task.or_else(|| self.matcher.end(track, low_id)) else { return false };
        // Only a thread that ran ahead can have started it later.
        self.has_stray_ends |= range.value.time > time;
        self.close::<V, EXTENDED>(visitor, range, Some((time, track)), recorded);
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
            && self.end_other::<V, true>(visitor, ender, time, low_id, None)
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
    fn close<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        OpenRange { mut track, id, value }: OpenRange<Entry<Open>>,
        end: Option<(Timestamp, usize)>,
        recorded: Recorded<'_>,
    ) {
        let Entry { time, self_ns, mut placement, node, open } = value;
        let end = end.map(|(end, ender)| (end.max(time), ender));
        let mut self_ns =
            end.map_or(0, |(end, ender)| if ender == track { self_ns } else { end.since(time) });
        let mut task = None;
        if EXTENDED && node != NO_NODE {
            let (its_task, found, uncovered_ns) = self.tasks.end(node, end.map(|end| end.0));
            (track, task, self_ns) = (track - self.tracks.len(), Some(its_task), self_ns.min(uncovered_ns));
            // This is how the survey learns it.
            placement = if V::NEEDS_SURVEY { placement } else { found };
        }
        let Some(open) = open else { return };
        let counts = &mut self.tracks[track].counts;
        *if end.is_some() { &mut counts.ranges } else { &mut counts.unfinished_ranges } += 1;
        let mut held =
            if EXTENDED && !self.held_arguments.is_empty() { self.held_arguments.remove(&id) } else { None };
        if EXTENDED && let Some((recorded, payload)) = recorded {
            held.get_or_insert_with(|| self.spare_arguments.pop().unwrap_or_default())
                .merge(recorded, payload);
        }
        let start = Start { thread: self.thread(track), task, time, id, placement };
        let end = end.map(|(end, ender)| (end, self.thread(ender)));
        visitor
            .end(&Range { start, end, self_ns, arguments: held.as_ref().unwrap_or(Arguments::NONE) }, open);
        if let Some(mut arguments) = held {
            arguments.clear();
            self.spare_arguments.push(arguments);
        }
    }

    /// Reports what is still open as unfinished.
    pub fn finish<V: Visitor<Open = Open>>(mut self, visitor: &mut V, outcome: &mut Outcome) {
        for track in 0..self.tracks.len() {
            for matched_on in [self.tracks.len() + track, track] {
                while let Some(range) = self.matcher.pop(matched_on) {
                    self.close::<V, true>(visitor, range, None, None);
                }
            }
            outcome.threads.insert(self.thread(track), self.tracks[track].counts);
        }
    }
}
