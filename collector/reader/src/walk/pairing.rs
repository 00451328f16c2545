//! Merges a group's threads by time, and decodes their records for the range book.

mod book;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::atomic::{AtomicBool, Ordering};

use book::Book;
use mstx_format::{Malformed, Message, Nanos, Record};

use super::cursor::{Cursor, text};
use super::{Group, Name, Outcome, Visitor, Walk};
use crate::{ThreadId, Timestamp};

/// With more open than this, a thread's ranges are probably ended elsewhere, and must not pile up.
const MAX_OPEN_ALONE: usize = 1 << 16;
/// How far a thread may get ahead of the others in [`Scope::Loose`].
const LEAD_NS: u64 = 100_000;

/// How much of its process a group is.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// All that its ranges involve.
    Complete,
    /// The same, but a thread runs ahead of the others until it meets an end whose start is yet to come. That
    /// is several times faster. A trial fails on a stray end, or on ids or times that no recorder writes,
    /// since there the exact order decides.
    Loose { is_trial: bool },
    /// One thread, on trial. The flag is raised when a thread of the process turns out to need the others.
    Alone(&'a AtomicBool),
}

pub(super) struct Pairing<'a, V: Visitor> {
    walk: &'a Walk<'a>,
    group: &'a Group,
    scope: Scope<'a>,
    book: Book<'a, V>,
    wall_offset: i64,
    /// Marks outside it are left out; it is empty if they all are.
    mark_span: (Timestamp, Timestamp),
    reads_names: bool,
    has_time_run_back: bool,
}

/// How far a thread may read.
#[derive(Clone, Copy)]
struct Turn {
    until: Nanos,
    /// The other threads have been read this far.
    in_order_until: Nanos,
}

/// Why a thread's turn is over.
enum Pause {
    /// Its next event is no earlier than this.
    Until(Nanos),
    Finished,
    Stopped,
}

impl<'a, V: Visitor> Pairing<'a, V> {
    pub fn new(walk: &'a Walk<'a>, group: &'a Group, scope: Scope<'a>, visitor: &'a mut V) -> Self {
        let has_marks = walk.filter.min_duration_ns == 0;
        Self {
            walk,
            group,
            scope,
            book: Book::new(group, visitor),
            wall_offset: walk.job.processes[group.process].wall_offset,
            mark_span: if has_marks { walk.filter.span(walk.job) } else { (Timestamp(1), Timestamp(0)) },
            reads_names: true,
            has_time_run_back: false,
        }
    }

    /// Labels every message with an empty name, for a visitor that does not look.
    pub fn without_names(mut self) -> Self {
        self.reads_names = false;
        self
    }

    /// Returns whether it reached the end.
    pub fn run(mut self, outcome: &mut Outcome) -> bool {
        let job = self.walk.job;
        let complete_until = job.processes[self.group.process].complete_until;
        let threads = &job.threads[self.group.threads.clone()];
        let mut cursors: Vec<_> = threads.iter().map(|thread| Cursor::new(&thread.blocks)).collect();
        let first_turn =
            |(lane, cursor): (usize, &Cursor<'_, V::Label>)| Some(Reverse((cursor.next_base()?, lane)));
        let mut turns: BinaryHeap<_> = cursors.iter().enumerate().filter_map(first_turn).collect();

        self.book.visitor.enter(self.group.process);
        let mut current = turns.pop();
        while let Some(Reverse((time, lane))) = current
            && time <= complete_until
        {
            let until = turns.peek().map_or(complete_until, |Reverse((next, _))| complete_until.min(*next));
            let lead = if matches!(self.scope, Scope::Loose { .. }) { LEAD_NS } else { 0 };
            let turn = Turn { until: until.plus(lead).min(complete_until), in_order_until: until };
            current = match self.take_turn(lane, &mut cursors[lane], turn, outcome) {
                Pause::Until(time) => Some(swap_for_earliest(turns.peek_mut(), Reverse((time, lane)))),
                Pause::Finished => {
                    self.book.counts(lane).last =
                        Timestamp::of(cursors[lane].decoder.time(), self.wall_offset);
                    cursors[lane] = Cursor::new(&[]);
                    turns.pop()
                }
                Pause::Stopped => return false,
            };
        }
        // A running job's last blocks are left before their ends, where `must_stop` is asked.
        let has_failed = match self.scope {
            Scope::Alone(_) => self.must_stop(0),
            Scope::Loose { is_trial: true } => self.must_stop(0) || !self.book.has_possible_ids(),
            Scope::Complete | Scope::Loose { is_trial: false } => false,
        };
        if has_failed {
            return false;
        }
        for Reverse((_, lane)) in turns.into_iter().chain(current) {
            let last = cursors[lane].decoder.time().min(complete_until);
            self.book.counts(lane).last = Timestamp::of(last, self.wall_offset);
        }
        self.book.finish(outcome);
        self.book.visitor.leave(self.group.process);
        true
    }

    /// Reads one thread's events.
    #[inline(always)]
    fn take_turn(
        &mut self,
        lane: usize,
        cursor: &mut Cursor<'_, V::Label>,
        turn: Turn,
        outcome: &mut Outcome,
    ) -> Pause {
        loop {
            let problem = match self.read_block(lane, cursor, turn) {
                Ok(Some(time)) => return Pause::Until(time),
                Err(malformed) => Some(cursor.abandon(&malformed)),
                Ok(None) if self.must_stop(lane) => return Pause::Stopped,
                Ok(None) => match cursor.next_base() {
                    None => return Pause::Finished,
                    Some(base) if base > turn.until => return Pause::Until(base),
                    Some(base) => {
                        self.has_time_run_back |= base < cursor.decoder.time();
                        cursor.load_next(self.walk.progress).err()
                    }
                },
            };
            if let Some(problem) = problem {
                self.book.counts(lane).damaged_blocks += 1;
                outcome.problems.push(problem);
            }
        }
    }

    fn must_stop(&self, lane: usize) -> bool {
        match self.scope {
            Scope::Complete | Scope::Loose { is_trial: false } => self.book.visitor.is_done(),
            Scope::Loose { is_trial: true } => self.book.is_ambiguous() || self.has_time_run_back,
            Scope::Alone(is_entangled) => {
                if self.book.is_ambiguous() || self.book.open_ranges(lane) > MAX_OPEN_ALONE {
                    is_entangled.store(true, Ordering::Relaxed);
                }
                is_entangled.load(Ordering::Relaxed)
            }
        }
    }

    /// Returns the time of the first event left for another turn, or `None` at the end of the block.
    #[inline(always)]
    fn read_block(
        &mut self,
        lane: usize,
        cursor: &mut Cursor<'_, V::Label>,
        turn: Turn,
    ) -> Result<Option<Nanos>, Malformed> {
        let (thread, wall_offset) = (ThreadId((self.group.threads.start + lane) as u32), self.wall_offset);
        let stamp = |time| Timestamp::of(time, wall_offset);
        let mut decoder = cursor.decoder;
        loop {
            let before = decoder;
            let Some(record) = decoder.next(&cursor.payload)? else {
                cursor.decoder = decoder;
                return Ok(None);
            };
            if decoder.time() > turn.until {
                cursor.decoder = before;
                return Ok(Some(decoder.time()));
            }
            match record {
                Record::Start { time, message, id } => {
                    self.book.start(
                        lane,
                        stamp(time),
                        id,
                        cursor.labels.get(message).ok_or(Malformed)?.as_ref(),
                    );
                }
                Record::End { time, low_id } => {
                    if !self.book.end(lane, stamp(time), low_id) {
                        if time > turn.in_order_until {
                            cursor.decoder = before;
                            return Ok(Some(time));
                        }
                        self.book.note_stray_end(lane, stamp(time), low_id);
                    }
                }
                Record::Mark { time, message } => {
                    if let Some(label) = cursor.labels.get(message).ok_or(Malformed)?
                        && (self.mark_span.0..=self.mark_span.1).contains(&stamp(time))
                    {
                        self.book.counts(lane).marks += 1;
                        self.book.visitor.mark(thread, stamp(time), label);
                    }
                }
                Record::Message { index, message } => {
                    self.book.counts(lane).cut_messages += u64::from(message.is_cut);
                    let label = self.label(thread, cursor.domains.name(message.domain)?, &message);
                    match cursor.labels.get_mut(index) {
                        Some(place) => *place = label,
                        None => cursor.labels.push(label),
                    }
                }
                Record::Extension { .. } => {}
                Record::Domain { number, name } => cursor.domains.define(number, name),
                Record::Memory { time, domain, event } => {
                    self.book.counts(lane).memory_events += 1;
                    self.book.visitor.memory(thread, stamp(time), cursor.domains.name(domain)?, &event);
                }
            }
        }
    }

    #[inline]
    fn label(&mut self, thread: ThreadId, domain: &str, message: &Message<'_>) -> Option<V::Label> {
        let (filter, text) = (self.walk.filter, text(if self.reads_names { message.text } else { &[] }));
        let stream = Some(message.stream).filter(|&stream| stream != 0);
        let is_selected = filter.admits_thread(self.walk.job, thread)
            && filter.admits_domain(domain)
            && filter.admits_name(&text);
        is_selected.then(|| {
            self.book.visitor.label(thread, &Name { domain, text: &text, stream, is_cut: message.is_cut })
        })
    }
}

/// Returns the earlier of `turn` and the heap's earliest, leaving the other in the heap.
#[inline(always)]
fn swap_for_earliest<T: Ord>(earliest: Option<PeekMut<'_, T>>, turn: T) -> T {
    match earliest {
        Some(mut earliest) if *earliest > turn => std::mem::replace(&mut *earliest, turn),
        _ => turn,
    }
}
