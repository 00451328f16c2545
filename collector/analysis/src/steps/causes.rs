//! Self time by name within slow steps, against the same within typical ones.
//!
//! A step on a thread owns what that thread does meanwhile. A step in a task owns only its descendants.

use std::cmp::Reverse;

use foldhash::HashMap;
use mstx_pairing::OpenList;
use mstx_reader::{
    Context, Families, Filter, Name, NameTable, Naming, Placement, Range, Start, ThreadId, Timestamp,
    Visitor, Walk, write_pattern,
};
use serde::Serialize;

use super::{ProcessSteps, Step};
use crate::StepRule;
use crate::statistics::median;

const TYPICAL_STEPS: usize = 31;
/// For the step's thread, and again for the others.
const MAX_CAUSES: usize = 5;
/// A cause is at least this fraction of the step's excess.
const MIN_FRACTION: u64 = 50;

/// A name whose ranges took longer in an outlier than in a typical step.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// Its domain.
    pub domain: String,
    /// Its name.
    pub name: String,
    /// Its self time within the outlier.
    pub self_ns: u64,
    /// The median of that over typical steps.
    pub typical_ns: u64,
    /// The difference.
    pub excess_ns: u64,
    /// It ran beside the step's thread, which may or may not have waited for it.
    pub is_on_other_thread: bool,
    /// It is the step's own range, so no inner range covers the time.
    pub is_step: bool,
    /// The end of its longest stretch.
    #[serde(skip)]
    pub(super) end: Timestamp,
}

/// A name's number, and whether it ran on another thread than the step's.
type Key = (u32, bool);

#[derive(Default)]
struct Share {
    self_ns: u64,
    /// The length and end of the longest stretch.
    longest: (u64, Timestamp),
    /// The name of the range on the step's thread that made its task.
    maker: Option<u32>,
}

/// What is kept of an open range, and passed on to its descendants in tasks.
#[derive(Clone, Copy)]
struct Timed {
    name: u32,
    /// The index of the window of the step in a task that it is, or lies under.
    step: Option<u32>,
    /// The thread and the name of its nearest ancestor outside tasks, or its own.
    maker: Option<(ThreadId, u32)>,
}

struct Window {
    step: Step,
    /// Its index among the slow steps, if it is not a typical one.
    slow: Option<usize>,
    /// The latest end of this and all earlier windows, since steps may overlap.
    reach: Timestamp,
    shares: HashMap<Key, Share>,
}

impl Window {
    fn add(&mut self, key: Key, self_ns: u64, end: Timestamp) -> &mut Share {
        let share = self.shares.entry(key).or_default();
        share.self_ns = share.self_ns.saturating_add(self_ns);
        share.longest = share.longest.max((self_ns, end));
        share
    }
}

#[derive(Default)]
struct ThreadTime {
    open: OpenList<u32>,
    accounted: Timestamp,
    /// No window lies between `accounted` and this.
    clear_until: Timestamp,
}

/// A range's own self time will not do, since it may lie partly in one step and partly in the next.
struct WindowTimer<'a> {
    rule: &'a StepRule,
    names: NameTable,
    /// In order of their starts.
    windows: Vec<Window>,
    first_thread: usize,
    threads: Vec<ThreadTime>,
}

impl WindowTimer<'_> {
    fn overlapping(&mut self, from: Timestamp, to: Timestamp) -> impl Iterator<Item = &mut Window> {
        let first = self.windows.partition_point(|window| window.reach <= from);
        self.windows[first..].iter_mut().take_while(move |window| window.step.start < to)
    }

    fn credit(&mut self, thread: ThreadId, name: u32, from: Timestamp, to: Timestamp) {
        for window in self.overlapping(from, to) {
            let step = window.step;
            let (end, is_other) = (to.min(step.end()), thread != step.thread);
            let length = end.since(from.max(step.start));
            // What another thread is in throughout grows with the step, and explains nothing.
            if length > 0 && if is_other { length < step.duration_ns } else { !step.is_in_task } {
                window.add((name, is_other), length, end);
            }
        }
    }

    /// A task's range counts whole or not at all: a step did not wait for one that outlives it.
    fn credit_task(&mut self, range: &Range<'_>, end: Timestamp, Timed { name, step, maker }: Timed) {
        let Start { thread, time: start, .. } = range.start;
        let holds = |window: &&mut Window| window.step.start <= start && end <= window.step.end();
        if let Some(window) = step.map(|at| &mut self.windows[at as usize]).filter(holds) {
            window.add((name, false), range.self_ns, end);
        }
        for window in self.overlapping(start, end).filter(holds).filter(|window| !window.step.is_in_task) {
            let is_other = maker.map_or(thread, |maker| maker.0) != window.step.thread;
            window.add((name, is_other), range.self_ns, end).maker =
                maker.filter(|_| !is_other).map(|maker| maker.1);
        }
    }

    fn window_of(&self, start: &Start) -> Option<u32> {
        let first = self.windows.partition_point(|window| window.step.start < start.time);
        let mut together = self.windows[first..].iter().take_while(|window| window.step.start == start.time);
        together.position(|window| window.step.is(start)).map(|at| (first + at) as u32)
    }

    /// Gives the thread's time up to `now` to its newest range, and returns its open ranges.
    #[inline(always)]
    fn advance(&mut self, thread: ThreadId, now: Timestamp) -> &mut OpenList<u32> {
        let index = thread.index() - self.first_thread;
        let state = &mut self.threads[index];
        let from = std::mem::replace(&mut state.accounted, now);
        if now > state.clear_until
            && let Some(&mut name) = state.open.newest_mut()
        {
            let next = self.windows.get(self.windows.partition_point(|window| window.reach <= now));
            state.clear_until = next.map_or(Timestamp(u64::MAX), |window| window.step.start);
            self.credit(thread, name, from, now);
        }
        &mut self.threads[index].open
    }

    /// The self time in a typical step of what `key` is in the slow one. A run may be too short for `load 3` and
    /// `load 4` to be grouped, and yet they are the same work.
    fn counterpart_ns(&self, key: &Key, slow: &Window, typical: &Window) -> u64 {
        let family = |key: &Key| {
            let ((domain, name), mut pattern) = (self.names.get(key.0), String::new());
            write_pattern::<'#'>(name, &mut pattern).then_some((domain, pattern, key.1))
        };
        let kin = || {
            let own = family(key).filter(|_| self.windows.len() < Families::MIN_NAMES as usize)?;
            let is_kin =
                |other: &Key| !slow.shares.contains_key(other) && family(other).as_ref() == Some(&own);
            Some(median(
                typical.shares.iter().filter(|(other, _)| is_kin(other)).map(|(_, share)| share.self_ns),
            ))
        };
        typical.shares.get(key).map(|share| share.self_ns).or_else(kin).unwrap_or(0)
    }

    fn causes(&self, slow: &Window, step_excess_ns: u64) -> Vec<Cause> {
        let floor = (step_excess_ns / MIN_FRACTION).max(1);
        let cause = |(key, share): (&Key, &Share)| {
            let typical = self.windows.iter().filter(|window| window.slow.is_none());
            let typical_ns = median(typical.map(|window| self.counterpart_ns(key, slow, window)));
            let excess_ns = share.self_ns.checked_sub(typical_ns).filter(|&excess| excess >= floor)?;
            let (domain, name) = self.names.get(key.0);
            Some((
                key.0,
                share.maker,
                Cause {
                    domain: domain.to_owned(),
                    name: name.to_owned(),
                    self_ns: share.self_ns,
                    typical_ns,
                    excess_ns,
                    is_on_other_thread: key.1,
                    is_step: self.rule.matches(name),
                    end: share.longest.1,
                },
            ))
        };
        let found: Vec<_> =
            slow.shares.iter().filter(|(_, share)| share.self_ns >= floor).filter_map(cause).collect();
        // A range that waits for its tasks has their time as self time too.
        let is_waiting = |name: u32, cause: &Cause| {
            let in_tasks = found.iter().filter(|it| it.1 == Some(name) && it.0 != name);
            let in_tasks_ns = in_tasks.fold(0, |sum, it| it.2.excess_ns.saturating_add(sum));
            !cause.is_on_other_thread && in_tasks_ns > cause.excess_ns / 2
        };
        let mut causes: Vec<_> =
            found.iter().filter(|it| !is_waiting(it.0, &it.2)).map(|it| it.2.clone()).collect();
        causes.sort_by_key(|cause| (cause.is_on_other_thread, Reverse(cause.excess_ns), cause.end));
        let sides = causes.chunk_by(|left, right| left.is_on_other_thread == right.is_on_other_thread);
        sides.flat_map(|side| side.iter().take(MAX_CAUSES).cloned()).collect()
    }
}

impl Visitor for WindowTimer<'_> {
    /// The name, and whether it is a step's.
    type Label = (u32, bool);
    type Open = Timed;
    const NEEDS_TIME_ORDER: bool = false;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> (u32, bool) {
        let step = self.rule.read(name.group).or_else(|| self.rule.read(name.text));
        let text = step.map_or(name.group, |step| self.rule.title(step.kind));
        (self.names.intern(name.domain, text), step.is_some())
    }

    #[inline(always)]
    fn start(
        &mut self,
        start: &Start,
        &(name, is_step): &(u32, bool),
        context: &Context<'_, Timed>,
    ) -> Timed {
        if start.task.is_some() {
            let (step, maker) = context.outer.map_or((None, None), |outer| (outer.step, outer.maker));
            return Timed { name, step: is_step.then(|| self.window_of(start)).flatten().or(step), maker };
        }
        if start.placement.is_local() {
            self.advance(start.thread, start.time).push(start.id, name);
        }
        Timed { name, step: None, maker: Some((start.thread, name)) }
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, timed: Timed) {
        let (start, Some((end, _))) = (range.start, range.end) else { return };
        if start.task.is_some() {
            self.credit_task(range, end, timed);
        } else if start.placement == Placement::Foreign {
            self.credit(start.thread, timed.name, start.time, end);
        } else {
            self.advance(start.thread, end).remove(start.id);
        }
    }
}

/// The causes of each of these steps of one process.
pub(super) fn find(
    walk: &Walk<'_>,
    naming: &Naming,
    rule: &StepRule,
    process: &ProcessSteps,
    slow: &[Step],
) -> Vec<Vec<Cause>> {
    let typical = || process.steps.iter().filter(|step| !process.is_outlier(step));
    let sample = typical().step_by(typical().count().div_ceil(TYPICAL_STEPS).max(1));
    let steps = sample
        .map(|step| (None, step))
        .chain(slow.iter().enumerate().map(|(index, step)| (Some(index), step)));
    let mut windows: Vec<_> = steps
        .map(|(slow, &step)| Window { step, slow, reach: step.end(), shares: HashMap::default() })
        .collect();
    windows.sort_by_key(|window| window.step.start);
    for index in 1..windows.len() {
        windows[index].reach = windows[index].reach.max(windows[index - 1].reach);
    }

    let threads = walk.job.processes[process.index].threads.clone();
    let (first_thread, threads) = (threads.start, threads.map(|_| ThreadTime::default()).collect());
    let mut timer = WindowTimer { rule, names: NameTable::default(), windows, first_thread, threads };
    // The filter chose the steps. Any range may be their cause.
    Walk { filter: &Filter::default(), ..walk.named(naming) }.in_order([process.index], &mut timer);

    let mut causes = vec![Vec::new(); slow.len()];
    for window in &timer.windows {
        if let Some(index) = window.slow {
            causes[index] = timer.causes(window, window.step.duration_ns.saturating_sub(process.p50_ns));
        }
    }
    causes
}
