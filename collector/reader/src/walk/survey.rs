//! The first pass, which learns how each range will end.

use std::sync::atomic::{AtomicBool, Ordering};

use mstx_pairing::OpenList;

use super::pairing::{Pairing, Scope};
use super::{Group, Name, Outcome, Placement, Range, Start, Visitor, Walk};
use crate::{Filter, ThreadId, Timestamp, workers};

const RANGES_PER_CHUNK: usize = 8192;
const EXCLUDED: u8 = 4;
const PLACEMENTS: [Placement; 4] =
    [Placement::Nested, Placement::Crossing, Placement::Foreign, Placement::Unfinished];

/// Four bits for each range of a thread, in order of their starts. The usual range, nested and selected, is 0
/// and takes no room, and neither does a long run of any other kind.
#[derive(Default)]
pub(super) struct Fates(Vec<Chunk>);

#[derive(Default)]
struct Chunk {
    /// Empty if every range has the fate `usual`.
    nibbles: Vec<u8>,
    usual: u8,
    unusual: usize,
}

impl Fates {
    /// The range's placement, and whether the time filter selects it.
    #[inline(always)]
    pub fn get(&self, range: usize) -> (Placement, bool) {
        let Some(chunk) = self.0.get(range / RANGES_PER_CHUNK) else { return (Placement::Nested, true) };
        let at = range % RANGES_PER_CHUNK;
        let fate = chunk.nibbles.get(at / 2).map_or(chunk.usual, |byte| byte >> (at % 2 * 4));
        (PLACEMENTS[usize::from(fate % 4)], fate & EXCLUDED == 0)
    }

    fn set(&mut self, range: usize, fate: u8) {
        let (index, at) = (range / RANGES_PER_CHUNK, range % RANGES_PER_CHUNK);
        self.0.resize_with(self.0.len().max(index + 1), Chunk::default);
        let chunk = &mut self.0[index];
        chunk.nibbles.resize(chunk.nibbles.len().max(at / 2 + 1), 0);
        chunk.nibbles[at / 2] |= fate << (at % 2 * 4);
        chunk.unusual += 1;
        if chunk.unusual == RANGES_PER_CHUNK && chunk.nibbles.iter().all(|&byte| byte == fate * 0x11) {
            *chunk = Chunk { usual: fate, ..Chunk::default() };
        }
    }
}

#[derive(Default)]
struct ThreadSurvey {
    started: usize,
    /// The open ranges that may yet turn out nested.
    nest: OpenList<()>,
    fates: Fates,
}

struct Survey {
    first_thread: usize,
    threads: Vec<ThreadSurvey>,
    span: (Timestamp, Timestamp),
    min_duration_ns: u64,
}

impl Visitor for Survey {
    type Label = ();
    type Open = usize;
    const NEEDS_FORESIGHT: bool = false;

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    #[inline(always)]
    fn start(&mut self, start: &Start, (): &()) -> usize {
        let thread = &mut self.threads[start.thread.index() - self.first_thread];
        thread.nest.push(start.id, ());
        thread.started += 1;
        thread.started - 1
    }

    #[inline(always)]
    fn end(&mut self, range: &Range, number: usize) {
        let Start { id, time: start, .. } = range.start;
        let thread = &mut self.threads[range.start.thread.index() - self.first_thread];
        let is_local = range.end.is_some_and(|(_, ender)| ender == range.start.thread);
        let placement = if !is_local {
            thread.nest.remove(id);
            if range.end.is_some() { Placement::Foreign } else { Placement::Unfinished }
        } else if thread.nest.newest_id() == Some(id) || thread.nest.contains(id) {
            // Ranges that started inside this one and outlive it leave the nest with it.
            while thread.nest.pop().is_some_and(|(newest, ())| newest != id) {}
            Placement::Nested
        } else {
            Placement::Crossing
        };
        let is_selected = start <= self.span.1
            && range
                .end
                .is_none_or(|(end, _)| end >= self.span.0 && end.since(start) >= self.min_duration_ns);
        let fate = placement as u8 | if is_selected { 0 } else { EXCLUDED };
        if fate != 0 {
            thread.fates.set(number, fate);
        }
    }
}

/// `None` if the threads cannot be paired in that scope.
fn survey(
    walk: &Walk<'_>,
    process: usize,
    threads: std::ops::Range<usize>,
    scope: Scope<'_>,
) -> Option<Group> {
    let mut survey = Survey {
        first_thread: threads.start,
        threads: threads.clone().map(|_| ThreadSurvey::default()).collect(),
        span: walk.filter.span(walk.job),
        min_duration_ns: walk.filter.min_duration_ns,
    };
    let mut group = Group { is_tidy: matches!(scope, Scope::Loose { .. }), ..Group::new(process, threads) };
    let everything = Walk { filter: &Filter::default(), ..*walk };
    Pairing::new(&everything, &group, scope, &mut survey).without_names().run(&mut Outcome::default()).then(
        || {
            group.fates = survey.threads.into_iter().map(|thread| thread.fates).collect();
            group
        },
    )
}

/// Surveys a process's threads together.
pub(super) fn whole_group(walk: &Walk<'_>, process: usize) -> Group {
    let within = |scope| survey(walk, process, walk.job.processes[process].threads.clone(), scope);
    let has_several = walk.job.processes[process].threads.len() > 1;
    has_several
        .then(|| within(Scope::Loose { is_trial: true }))
        .flatten()
        .or_else(|| within(Scope::Complete))
        .unwrap_or_else(|| walk.whole(process))
}

/// Surveys processes, giving a group for each thread where that is possible.
pub(super) fn split_groups(walk: &Walk<'_>, processes: &[usize]) -> Vec<Group> {
    let job = walk.job;
    let is_entangled: Vec<_> = job.processes.iter().map(|_| AtomicBool::new(false)).collect();
    let threads: Vec<_> =
        processes.iter().flat_map(|&process| job.processes[process].threads.clone()).collect();
    let alone = |groups: &mut Vec<Group>, &thread: &usize| {
        let process = job.threads[thread].process;
        let is_only_thread = job.processes[process].threads.len() == 1;
        let scope = if is_only_thread { Scope::Complete } else { Scope::Alone(&is_entangled[process]) };
        groups.extend(survey(walk, process, thread..thread + 1, scope));
    };
    let mut groups: Vec<_> = workers::run(&threads, |&thread| job.threads[thread].bytes(), Vec::new, alone)
        .into_iter()
        .flatten()
        .collect();

    let is_entangled = |process: usize| is_entangled[process].load(Ordering::Relaxed);
    groups.retain(|group| !is_entangled(group.process));
    let entangled: Vec<_> = processes.iter().copied().filter(|&process| is_entangled(process)).collect();
    let together = |groups: &mut Vec<Group>, &process: &usize| groups.push(whole_group(walk, process));
    let bytes = |&process: &usize| walk.bytes(&walk.whole(process));
    groups.extend(workers::run(&entangled, bytes, Vec::new, together).into_iter().flatten());
    groups.sort_by_key(|group| group.threads.start);
    groups
}
