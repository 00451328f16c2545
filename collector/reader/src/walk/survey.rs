//! The first pass over a process, which learns how each range will end and whether the threads can be read apart.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use mstx_pairing::OpenList;

use super::placements::{Placements, PlacementsBuilder};
use super::{Context, Name, Outcome, Pairing, Placement, Range, Start, ThreadSet, Visitor, Walk};
use crate::{Condition, Filter, ThreadId, Timestamp, workers};

/// With more open than this, a thread's ranges are probably ended elsewhere, and must not pile up.
const MAX_OPEN_ALONE: usize = 1 << 16;

/// How far the pairing of a process's ranges depends on the order of its threads' events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coupling {
    /// Each thread ends only its own ranges.
    None,
    /// Every end has one start, so a thread may run ahead of the others.
    Loose,
    /// There are tasks, stray ends, or ids or times that no recorder writes, and the exact order decides.
    Strict,
}

#[derive(Debug)]
pub(super) struct Survey {
    pub coupling: Coupling,
    /// For each of the process's threads.
    pub placements: Vec<Placements>,
    selection: Selection,
}

/// The part of a filter that depends on how ranges end.
type Selection = (Option<u64>, Option<u64>, u64, Vec<Condition>);

fn selection(filter: &Filter) -> Selection {
    (filter.from_ns, filter.to_ns, filter.min_duration_ns, filter.arguments.clone())
}

/// The surveys of each process. One serves its own selection, and every filter that has none.
#[derive(Debug, Default)]
pub(crate) struct SurveyCache(Mutex<foldhash::HashMap<usize, Vec<Arc<Survey>>>>);

impl SurveyCache {
    pub(super) fn get(&self, process: usize, filter: &Filter) -> Option<Arc<Survey>> {
        let surveys = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        surveys
            .get(&process)?
            .iter()
            .find(|it| !filter.depends_on_ends() || it.selection == selection(filter))
            .cloned()
    }

    fn add(&self, process: usize, survey: Survey) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(process).or_default().push(survey.into());
    }
}

#[derive(Default)]
struct ThreadState {
    /// What an id of the current run exceeds its range's number by.
    id_offset: u64,
    /// Its current run of consecutive ids.
    ids: std::ops::Range<u64>,
    /// The open ranges that may yet turn out nested.
    nest: OpenList<()>,
    placements: PlacementsBuilder,
}

struct Surveyor<'a> {
    first_thread: usize,
    threads: Vec<ThreadState>,
    /// The filter and its span, if it depends on how ranges end.
    filter: Option<(&'a Filter, (Timestamp, Timestamp))>,
    /// Earlier runs of ids, kept only if there are several threads.
    past_ids: Vec<std::ops::Range<u64>>,
    has_falling_ids: bool,
}

impl Surveyor<'_> {
    #[cold]
    fn begin_run(&mut self, at: usize, id: u64) {
        let past = std::mem::replace(&mut self.threads[at].ids, id..id);
        self.threads[at].id_offset = self.threads[at].id_offset.wrapping_add(id.wrapping_sub(past.end));
        if self.threads.len() > 1 {
            self.has_falling_ids |= id < past.end;
            self.past_ids.push(past);
        }
    }

    /// Whether the ids are as a recorder gives them: rising on each thread, from 1, and never repeated.
    fn has_possible_ids(&self) -> bool {
        let current = self.threads.iter().map(|thread| &thread.ids);
        let mut runs: Vec<_> = self.past_ids.iter().chain(current).filter(|ids| !ids.is_empty()).collect();
        runs.sort_unstable_by_key(|ids| ids.start);
        !self.has_falling_ids
            && runs.first().is_none_or(|ids| ids.start > 0)
            && runs.is_sorted_by(|left, right| left.end <= right.start)
    }
}

impl Visitor for Surveyor<'_> {
    type Label = ();
    type Open = usize;
    const NEEDS_SURVEY: bool = false;

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    #[inline(always)]
    fn start(&mut self, start: &Start, (): &(), _: &Context<'_, usize>) -> usize {
        let at = start.thread.index() - self.first_thread;
        if start.id != self.threads[at].ids.end {
            self.begin_run(at, start.id);
        }
        let thread = &mut self.threads[at];
        if start.task.is_none() {
            thread.nest.push(start.id, ());
        }
        thread.ids.end = start.id.wrapping_add(1);
        start.id.wrapping_sub(thread.id_offset) as usize
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, number: usize) {
        let Start { id, time: start, .. } = range.start;
        let thread = &mut self.threads[range.start.thread.index() - self.first_thread];
        let is_local = range.end.is_some_and(|(_, ender)| ender == range.start.thread);
        let placement = if range.start.task.is_some() {
            range.start.placement
        } else if !is_local {
            thread.nest.remove(id);
            if range.end.is_some() { Placement::Foreign } else { Placement::Unfinished }
        } else if thread.nest.newest_id() == Some(id) || thread.nest.contains(id) {
            // Ranges that started inside this one and outlive it leave the nest with it.
            while thread.nest.pop().is_some_and(|(newest, ())| newest != id) {}
            Placement::Nested
        } else {
            Placement::Crossing
        };
        let is_selected = self.filter.is_none_or(|(filter, (from, to))| {
            start <= to
                && range.end.is_none_or(|(end, _)| end >= from && end.since(start) >= filter.min_duration_ns)
                && filter.admits_arguments(range.arguments)
        });
        thread.placements.set(number, placement, is_selected);
    }
}

/// Surveys threads as if they were coupled so, and gives up as soon as `has_failed`, or if their ids rule that out.
fn attempt(
    walk: &Walk<'_>,
    set: &ThreadSet,
    coupling: Coupling,
    has_failed: &dyn Fn(&Pairing<'_, (), usize>) -> bool,
) -> Option<Vec<Placements>> {
    let mut surveyor = Surveyor {
        first_thread: set.threads.start,
        threads: set.threads.clone().map(|_| ThreadState::default()).collect(),
        filter: walk.filter.depends_on_ends().then(|| (walk.filter, walk.filter.span(walk.job))),
        past_ids: Vec::new(),
        has_falling_ids: false,
    };
    // Any least duration leaves out the marks.
    let (ranges_only, is_loose) = (
        Filter { min_duration_ns: 1, arguments: walk.filter.arguments.clone(), ..Filter::default() },
        coupling == Coupling::Loose,
    );
    let mut pairing = Pairing::new(&Walk::new(walk.job, &ranges_only, walk.progress), set, &[], is_loose);
    pairing.dispatcher.reads_names = false;
    while !has_failed(&pairing) && pairing.advance(&mut surveyor) {}
    if has_failed(&pairing) || is_loose && !surveyor.has_possible_ids() {
        return None;
    }
    pairing.finish(&mut surveyor, &mut Outcome::default());
    Some(surveyor.threads.into_iter().map(|thread| thread.placements.build()).collect())
}

/// Surveys whole processes, on all cores: first each thread alone, and together where that fails.
pub(super) fn run(walk: &Walk<'_>, processes: &[ThreadSet]) {
    let keep = |set: &ThreadSet, coupling, placements| {
        walk.job.surveys.add(set.process, Survey { coupling, placements, selection: selection(walk.filter) });
    };
    let flags: Vec<_> = processes.iter().map(|_| AtomicBool::new(false)).collect();
    let threads: Vec<_> = (processes.iter().zip(&flags))
        .flat_map(|(whole, is_coupled)| whole.each_thread().map(move |set| (set, whole, is_coupled)))
        .collect();
    let alone = |found: &mut Vec<_>, (set, whole, is_coupled): &(ThreadSet, &ThreadSet, &AtomicBool)| {
        let has_failed = |pairing: &Pairing<'_, (), usize>| {
            let ranges = &pairing.dispatcher.ranges;
            let needs_others = ranges.is_ambiguous() || ranges.open_on(0) > MAX_OPEN_ALONE;
            is_coupled.fetch_or(needs_others && whole.threads.len() > 1, Ordering::Relaxed);
            is_coupled.load(Ordering::Relaxed)
        };
        let placements = attempt(walk, set, Coupling::None, &has_failed).into_iter().flatten();
        found.extend(placements.map(|placements| (set.threads.start, placements)));
    };
    let mut found: foldhash::HashMap<_, _> =
        workers::run(&threads, |(set, ..)| walk.bytes(set), Vec::new, alone).into_iter().flatten().collect();

    let mut coupled = Vec::new();
    for set in processes {
        match set.threads.clone().map(|thread| found.remove(&thread)).collect() {
            Some(placements) => keep(set, Coupling::None, placements),
            None => coupled.push(set),
        }
    }
    let together = |(): &mut (), set: &&ThreadSet| {
        let is_strict =
            |it: &Pairing<'_, (), usize>| it.dispatcher.ranges.is_ambiguous() || it.has_time_run_back;
        match attempt(walk, set, Coupling::Loose, &is_strict) {
            Some(placements) => keep(set, Coupling::Loose, placements),
            None => keep(
                set,
                Coupling::Strict,
                attempt(walk, set, Coupling::Strict, &|_| false).unwrap_or_default(),
            ),
        }
    };
    workers::run(&coupled, |set| walk.bytes(set), || (), together);
}
