//! Merges some threads by time, and decodes their records for a visitor.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mstx_format::{Decoder, Malformed, Message, Nanos, Record};

use super::cursor::{Cursor, Names, text};
use super::placements::Placements;
use super::ranges::RangeTracker;
use super::spans::{Edge, Spans};
use super::{Name, Outcome, ThreadSet, Visitor, Walk};
use crate::{Problem, ThreadId, Timestamp};

/// In loose order a thread runs this far ahead of the others, or until it meets an end whose start is yet to come.
/// That is several times faster than taking turns at each event.
const LEAD_NS: u64 = 100_000;

/// A walk through one process, paused between blocks.
///
/// A clone is a checkpoint: with a clone of the visitor, it goes on as the original would. It holds the open ranges,
/// and a block for each thread that has begun and not ended.
#[derive(Clone)]
pub struct Pairing<'a, Label, Open> {
    cursors: Vec<Cursor<'a, Label>>,
    /// The track to read next, and a time before which it has no event left.
    current: Option<(Nanos, usize)>,
    /// The same for the other tracks that are not at their ends.
    queue: BinaryHeap<Reverse<(Nanos, usize)>>,
    complete_until: Nanos,
    lead_ns: u64,
    problems: Vec<Problem>,
    pub(super) has_time_run_back: bool,
    pub(super) dispatcher: Dispatcher<'a, Open>,
}

/// Filters and names the records, and passes them on.
#[derive(Clone)]
pub(super) struct Dispatcher<'a, Open> {
    walk: Walk<'a>,
    pub ranges: RangeTracker<Open>,
    spans: Spans<Open>,
    wall_offset: i64,
    /// Marks outside it are left out; it is empty if they all are.
    mark_span: (Timestamp, Timestamp),
    /// If not, every message is labelled as an empty one, for a visitor that does not look.
    pub reads_names: bool,
    group_buffer: String,
}

/// How far a track may be read.
#[derive(Clone, Copy)]
struct Limit {
    until: Nanos,
    /// The other tracks have been read this far.
    in_order_until: Nanos,
}

impl<'a, Label, Open> Pairing<'a, Label, Open> {
    pub(super) fn new(walk: &Walk<'a>, set: &ThreadSet, placements: &[Placements], is_loose: bool) -> Self {
        let (job, filter) = (walk.job, walk.filter);
        let cursors: Vec<_> = job.threads[set.threads.clone()]
            .iter()
            .map(|thread| Cursor::new(&thread.blocks, Decoder::default()))
            .collect();
        let firsts =
            (0..).zip(&cursors).filter_map(|(track, cursor)| Some(Reverse((cursor.next_base()?, track))));
        let mut queue: BinaryHeap<_> = firsts.collect();
        Self {
            cursors,
            current: queue.pop().map(|first| first.0),
            queue,
            complete_until: job.processes[set.process].complete_until,
            lead_ns: if is_loose { LEAD_NS } else { 0 },
            problems: Vec::new(),
            has_time_run_back: false,
            dispatcher: Dispatcher {
                walk: *walk,
                ranges: RangeTracker::new(set.threads.clone(), placements, filter.is_timed()),
                spans: Spans::new(),
                wall_offset: job.processes[set.process].wall_offset,
                mark_span: if filter.min_duration_ns == 0 {
                    filter.span(job)
                } else {
                    (Timestamp(1), Timestamp(0))
                },
                reads_names: true,
                group_buffer: String::new(),
            },
        }
    }

    /// Reads on to the end of a block. Returns `false` when nothing is left, and then [`finish`](Self::finish) is due.
    pub fn advance<V: Visitor<Label = Label, Open = Open>>(&mut self, visitor: &mut V) -> bool {
        let end = self.complete_until;
        while let Some((time, track)) = self.current
            && time <= end
        {
            let in_order_until = self.queue.peek().map_or(end, |Reverse((next, _))| end.min(*next));
            let limit = Limit { until: in_order_until.plus(self.lead_ns).min(end), in_order_until };
            let cursor = &mut self.cursors[track];
            let problem = match self.dispatcher.read(visitor, track, cursor, limit) {
                Ok(Some(time)) => {
                    self.requeue((time, track));
                    continue;
                }
                Ok(None) if cursor.close_block() => return true,
                Ok(None) => self.next_block(track, limit).err(),
                Err(malformed) => Some(cursor.abandon(&malformed)),
            };
            if let Some(problem) = problem {
                self.dispatcher.ranges.counts(track).damaged_blocks += 1;
                self.problems.push(problem);
            }
        }
        false
    }

    /// Puts the current track back, and takes the earliest.
    #[inline(always)]
    fn requeue(&mut self, next: (Nanos, usize)) {
        self.current = Some(match self.queue.peek_mut() {
            Some(mut earliest) if earliest.0 < next => std::mem::replace(&mut earliest.0, next),
            _ => next,
        });
    }

    fn next_block(&mut self, track: usize, limit: Limit) -> Result<(), Problem> {
        let cursor = &mut self.cursors[track];
        match cursor.next_base() {
            Some(base) if base > limit.until => self.requeue((base, track)),
            Some(base) => {
                self.has_time_run_back |= base < cursor.decoder.time();
                return cursor.load_next(self.dispatcher.walk.progress);
            }
            None => {
                *cursor = Cursor::new(&[], cursor.decoder);
                self.current = self.queue.pop().map(|next| next.0);
            }
        }
        Ok(())
    }

    /// Ends what is still open as unfinished, and adds what was counted to `outcome`.
    pub fn finish<V: Visitor<Label = Label, Open = Open>>(mut self, visitor: &mut V, outcome: &mut Outcome) {
        let Dispatcher { walk, mut ranges, spans, wall_offset, mut group_buffer, .. } = self.dispatcher;
        for (track, cursor) in self.cursors.iter().enumerate() {
            ranges.counts(track).last =
                Timestamp::of(cursor.decoder.time().min(self.complete_until), wall_offset);
        }
        ranges.finish(visitor, outcome);
        spans.finish(visitor, |visitor, thread, name| {
            grouped(&walk, name, &mut group_buffer, visitor, thread)
        });
        outcome.problems.append(&mut self.problems);
    }
}

impl<Open> Dispatcher<'_, Open> {
    /// Returns the time of the first event beyond the limit, or `None` at the end of the block.
    #[inline(always)]
    fn read<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        cursor: &mut Cursor<'_, V::Label>,
        limit: Limit,
    ) -> Result<Option<Nanos>, Malformed> {
        let (thread, wall_offset) = (self.ranges.thread(track), self.wall_offset);
        let stamp = |time| Timestamp::of(time, wall_offset);
        let mut decoder = cursor.decoder;
        loop {
            let before = decoder;
            let Some(record) = decoder.next(&cursor.payload)? else {
                cursor.decoder = decoder;
                return Ok(None);
            };
            if decoder.time() > limit.until {
                cursor.decoder = before;
                return Ok(Some(decoder.time()));
            }
            match record {
                Record::Start { time, message, id } => {
                    let label = cursor.names.labels.get(message).ok_or(Malformed)?.as_ref();
                    self.ranges.start(visitor, track, stamp(time), id, label);
                }
                Record::End { time, low_id } => {
                    if !self.ranges.end(visitor, track, stamp(time), low_id) {
                        if time > limit.in_order_until {
                            cursor.decoder = before;
                            return Ok(Some(time));
                        }
                        self.ranges.note_stray_end(track, stamp(time), low_id);
                    }
                }
                Record::Mark { time, message } => {
                    let time = stamp(time);
                    if let Some(label) = cursor.names.labels.get(message).ok_or(Malformed)?
                        && (self.mark_span.0..=self.mark_span.1).contains(&time)
                    {
                        self.ranges.counts(track).marks += 1;
                        match cursor.names.edges.get(message) {
                            Some(Some(edge)) if self.spans.pass(visitor, thread, time, edge) => {}
                            _ => visitor.mark(thread, time, label),
                        }
                    }
                }
                Record::Message { index, message } => {
                    self.ranges.counts(track).cut_messages += u64::from(message.is_cut);
                    self.define(visitor, thread, (index, &message), &mut cursor.names)?;
                }
                Record::Domain { number, name } => cursor.names.domains.define(number, name),
                Record::Extension { .. } => {}
                Record::Memory { time, domain, event } => {
                    self.ranges.counts(track).memory_events += 1;
                    visitor.memory(thread, stamp(time), cursor.names.domains.name(domain)?, &event);
                }
            }
        }
    }

    #[inline(always)]
    fn define<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        thread: ThreadId,
        (index, message): (usize, &Message<'_>),
        names: &mut Names<V::Label>,
    ) -> Result<(), Malformed> {
        let (walk, domain) = (&self.walk, names.domains.name(message.domain)?);
        if !self.reads_names {
            let name = Name { domain, text: "", group: "", stream: None, is_cut: false };
            put(&mut names.labels, index, Some(visitor.label(thread, &name)));
            return Ok(());
        }
        let text = &*text(message.text);
        let stream = Some(message.stream).filter(|&stream| stream != 0);
        let name = Name { domain, text, group: text, stream, is_cut: message.is_cut };
        let is_selected = walk.filter.admits_thread(walk.job, thread)
            && walk.filter.admits_domain(domain)
            && walk.filter.admits_name(text);
        let mut label = |name: &Name<'_>| grouped(walk, name, &mut self.group_buffer, visitor, thread);
        put(&mut names.labels, index, is_selected.then(|| label(&name)));
        if walk.naming.is_some_and(|naming| naming.reads_spans) {
            put(&mut names.edges, index, is_selected.then(|| Edge::of(&name, label)).flatten());
        }
        Ok(())
    }
}

/// The one place where names get their groups.
#[inline(always)]
fn grouped<V: Visitor>(
    walk: &Walk<'_>,
    name: &Name<'_>,
    buffer: &mut String,
    visitor: &mut V,
    thread: ThreadId,
) -> V::Label {
    let group = walk.naming.map_or(name.text, |naming| naming.group_of(name, buffer));
    visitor.label(thread, &Name { group, ..*name })
}

#[inline(always)]
fn put<T>(list: &mut Vec<T>, index: usize, value: T) {
    match list.get_mut(index) {
        Some(place) => *place = value,
        None => list.push(value),
    }
}
