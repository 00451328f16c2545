//! Decodes a block's records, filters and names them, and passes them on.

use mstx_format::{Extension, Key, Malformed, Message, Nanos, Record, TrackId};

use super::cursor::{Cursor, KeptName, Names, text};
use super::placements::Placements;
use super::ranges::{RangeTracker, Recorded};
use super::spans::{Edge, Spans};
use super::{CounterSample, Name, Outcome, ThreadSet, Visitor, Walk, put};
use crate::{ThreadId, Timestamp, Value};

#[derive(Clone)]
pub(super) struct Dispatcher<'a, Open> {
    pub walk: Walk<'a>,
    pub ranges: RangeTracker<Open>,
    spans: Spans<Open>,
    pub wall_offset: i64,
    /// Marks and counters outside it are left out; it is empty if they all are.
    mark_span: (Timestamp, Timestamp),
    /// If not, every message is labelled as an empty one, for a visitor that does not look.
    pub reads_names: bool,
    /// Whether the filter or the naming needs them, whatever the visitor does.
    reads_arguments: bool,
    /// Until the first extension, events go through a copy of the loop that knows nothing of tasks or arguments.
    is_extended: bool,
    group_buffer: String,
}

/// How far a track may be read.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub until: Nanos,
    /// The other tracks have been read this far.
    pub in_order_until: Nanos,
}

impl<'a, Open: Clone> Dispatcher<'a, Open> {
    pub fn new(walk: &Walk<'a>, set: &ThreadSet, placements: &[Placements]) -> Self {
        let (job, filter) = (walk.job, walk.filter);
        let reads_arguments =
            !filter.arguments.is_empty() || walk.naming.is_some_and(|it| !it.arguments.is_empty());
        Self {
            walk: *walk,
            ranges: RangeTracker::new(set.threads.clone(), placements, filter.depends_on_ends()),
            spans: Spans::new(),
            wall_offset: job.processes[set.process].wall_offset,
            mark_span: if filter.min_duration_ns == 0 {
                filter.span(job)
            } else {
                (Timestamp(1), Timestamp(0))
            },
            reads_names: true,
            reads_arguments,
            is_extended: reads_arguments,
            group_buffer: String::new(),
        }
    }

    /// Returns the time of the first event beyond the limit, or `None` at the end of the block.
    #[inline(always)]
    pub fn read<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        cursor: &mut Cursor<'_, V::Label>,
        limit: Limit,
    ) -> Result<Option<Nanos>, Malformed> {
        if !self.is_extended {
            let next = self.read_as::<V, false>(visitor, track, cursor, limit);
            if !self.is_extended {
                return next;
            }
        }
        self.read_extended(visitor, track, cursor, limit)
    }

    #[inline(never)]
    fn read_extended<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        cursor: &mut Cursor<'_, V::Label>,
        limit: Limit,
    ) -> Result<Option<Nanos>, Malformed> {
        self.read_as::<V, true>(visitor, track, cursor, limit)
    }

    #[inline(always)]
    fn read_as<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        track: usize,
        cursor: &mut Cursor<'_, V::Label>,
        limit: Limit,
    ) -> Result<Option<Nanos>, Malformed> {
        let (thread, wall_offset) = (self.ranges.thread(track), self.wall_offset);
        let stamp = |time| Timestamp::of(time, wall_offset);
        let (mut decoder, payload) = (cursor.decoder, cursor.payload.as_slice());
        loop {
            let before = decoder;
            let Some(record) = decoder.next(payload)? else {
                cursor.decoder = decoder;
                return Ok(None);
            };
            if decoder.time() > limit.until {
                cursor.decoder = before;
                return Ok(Some(decoder.time()));
            }
            let place = (track, if EXTENDED { cursor.task } else { TrackId::THREAD });
            let recorded = cursor.arguments.filter(|_| EXTENDED).map(|arguments| (arguments, payload));
            match record {
                Record::Start { time, message, id } => {
                    let label = cursor.names.labels.get(message).ok_or(Malformed)?.as_ref();
                    let split =
                        self.read_arguments::<V, EXTENDED>(visitor, thread, recorded, &cursor.names, message);
                    self.ranges.start::<V, EXTENDED>(
                        visitor,
                        place,
                        stamp(time),
                        id,
                        split.as_ref().or(label),
                    );
                }
                Record::End { time, low_id } => {
                    if !self.ranges.end::<V, EXTENDED>(visitor, track, stamp(time), low_id, recorded) {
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
                        && let split = self.read_arguments::<V, EXTENDED>(
                            visitor,
                            thread,
                            recorded,
                            &cursor.names,
                            message,
                        )
                        && (!EXTENDED || self.walk.filter.admits_arguments(&self.ranges.arguments))
                    {
                        self.ranges.counts(track).marks += 1;
                        let context = || self.ranges.context::<V, EXTENDED>(place);
                        match cursor.names.edges.get(message) {
                            Some(Some(edge)) if self.spans.pass(visitor, thread, time, edge, &context()) => {}
                            _ => visitor.mark(thread, time, split.as_ref().unwrap_or(label), &context()),
                        }
                    }
                }
                Record::Message { index, message } => {
                    self.ranges.counts(track).cut_messages += u64::from(message.is_cut);
                    self.define(visitor, thread, (index, &message), &mut cursor.names)?;
                    continue;
                }
                Record::Domain { number, name } => {
                    cursor.names.domains.define(number, name);
                    continue;
                }
                Record::Extension { .. } if !EXTENDED => {
                    (self.is_extended, cursor.decoder) = (true, before);
                    return Ok(None);
                }
                Record::Extension { time, extension } => {
                    match extension {
                        Extension::Track(task) => {
                            cursor.task = task;
                            self.ranges.has_tasks |= task != TrackId::THREAD;
                        }
                        Extension::Arguments(arguments) => {
                            self.ranges.counts(track).cut_arguments += u64::from(arguments.is_cut);
                            cursor.arguments =
                                (V::NEEDS_ARGUMENTS || self.reads_arguments).then_some(arguments);
                        }
                        Extension::Counter { key, value } => {
                            self.count(visitor, track, stamp(time), (key, value), &cursor.names)?;
                        }
                        Extension::TrackBegin { track, kind } => {
                            self.ranges.begin_task(visitor, place, track, kind)
                        }
                        Extension::TrackEnd { track } => {
                            self.ranges.tasks.forget(track);
                            visitor.end_task(thread, track.0);
                        }
                        Extension::ProcessEnd { .. } | Extension::HostSample(_) => {}
                    }
                    continue;
                }
                Record::Memory { time, domain, event } => {
                    self.ranges.counts(track).memory_events += 1;
                    let context = self.ranges.context::<V, EXTENDED>(place);
                    visitor.memory(thread, stamp(time), cursor.names.domains.name(domain)?, &event, &context);
                    continue;
                }
            }
            if EXTENDED {
                cursor.arguments = None;
                self.ranges.arguments.clear();
            }
        }
    }

    /// Reads those of a mark or a start. Returns a label for it alone, if they give it a row apart from its name's.
    #[inline(always)]
    fn read_arguments<V: Visitor<Open = Open>, const EXTENDED: bool>(
        &mut self,
        visitor: &mut V,
        thread: ThreadId,
        recorded: Recorded<'_>,
        names: &Names<V::Label>,
        message: usize,
    ) -> Option<V::Label> {
        let (recorded, payload) = recorded.filter(|_| EXTENDED)?;
        self.ranges.arguments.merge(recorded, payload);
        let name = names.kept.get(message)?.as_ref()?.get();
        let suffix = self.walk.naming?.suffix(&self.ranges.arguments);
        (!suffix.is_empty())
            .then(|| visitor.label(thread, &Name { group: &[name.group, &suffix].concat(), ..name }))
    }

    fn admits(&self, thread: ThreadId, domain: &str, name: &str) -> bool {
        let Walk { job, filter, .. } = self.walk;
        filter.admits_thread(job, thread) && filter.admits_domain(domain) && filter.admits_name(name)
    }

    fn count<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        track: usize,
        time: Timestamp,
        (key, value): (Key<'_>, mstx_format::Value<'_>),
        names: &Names<V::Label>,
    ) -> Result<(), Malformed> {
        let (thread, domain) = (self.ranges.thread(track), names.domains.name(key.domain)?);
        let value = Value::of(value).map_err(|_| Malformed)?;
        if (self.mark_span.0..=self.mark_span.1).contains(&time)
            && self.walk.filter.arguments.is_empty()
            && let name = &*text(key.text)
            && self.admits(thread, domain, name)
        {
            self.ranges.counts(track).counter_samples += 1;
            visitor.counter(thread, time, &CounterSample { domain, name, value });
        }
        Ok(())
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
        let is_selected = self.admits(thread, domain, text);
        let selected = is_selected.then(|| grouped(walk, &name, &mut self.group_buffer));
        put(&mut names.labels, index, selected.as_ref().map(|name| visitor.label(thread, name)));
        if self.reads_arguments && walk.naming.is_some_and(|naming| !naming.arguments.is_empty()) {
            put(&mut names.kept, index, selected.as_ref().map(KeptName::new));
        }
        if walk.naming.is_some_and(|naming| naming.reads_spans) {
            let label = |name: &Name<'_>| visitor.label(thread, &grouped(walk, name, &mut self.group_buffer));
            put(&mut names.edges, index, is_selected.then(|| Edge::of(&name, label)).flatten());
        }
        Ok(())
    }

    /// Ends what is still open as unfinished, and adds what was counted to `outcome`.
    pub fn finish<V: Visitor<Open = Open>>(mut self, visitor: &mut V, outcome: &mut Outcome) {
        self.ranges.finish(visitor, outcome);
        self.spans.finish(visitor, |visitor, thread, name| {
            visitor.label(thread, &grouped(&self.walk, name, &mut self.group_buffer))
        });
    }
}

/// The one place where names get their groups.
#[inline(always)]
fn grouped<'a>(walk: &Walk<'a>, name: &Name<'a>, buffer: &'a mut String) -> Name<'a> {
    Name { group: walk.naming.map_or(name.text, |naming| naming.group_of(name, buffer)), ..*name }
}
