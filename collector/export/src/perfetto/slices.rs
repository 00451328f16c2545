//! Marks and ranges as Perfetto's instants and slices, and a program's counters.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use mstx_analysis::{Unit, point_of};
use mstx_reader::{
    Arguments, Context, CounterSample, Name, Range, Start, ThreadId, Timestamp, Value, Visitor,
};

use super::schema::{annotation, event, interned, packet, track};
use super::sequence::Sequence;
use crate::interner::Interner;
use crate::protobuf::Message;
use crate::timeline::{Position, Timeline, Track, Tracks};

/// A name is interned at its first use, so that a time filter leaves out the names of what it leaves out.
pub(super) struct Label {
    /// Empty if the name was interned already.
    text: Box<str>,
    /// 0 until it is interned.
    name_id: Cell<u64>,
    was_used: Cell<bool>,
    category_id: u64,
    stream: Option<u64>,
    is_cut: bool,
}

pub(super) struct ProcessTracks {
    pub own: Track,
    /// By name. Threads that set one counter may be read by different workers.
    pub counters: Mutex<HashMap<String, Track>>,
}

/// A range's position, and the arguments that its start has written.
type Open = (Position, Option<Rc<Arguments>>);

pub(super) struct Slices<'a> {
    timeline: &'a Timeline<'a>,
    processes: &'a HashMap<usize, ProcessTracks>,
    counter_name: String,
    sequence: Sequence<'a>,
    tracks: Tracks<'a>,
    names: Interner,
    categories: Interner,
}

impl<'a> Slices<'a> {
    pub fn new(
        timeline: &'a Timeline<'a>,
        processes: &'a HashMap<usize, ProcessTracks>,
        sequence: Sequence<'a>,
    ) -> Self {
        let (counter_name, names, categories) = Default::default();
        Self { timeline, processes, counter_name, sequence, tracks: Tracks::new(timeline), names, categories }
    }

    #[inline(always)]
    fn named_event(
        &mut self,
        kind: u64,
        track: Track,
        time: Timestamp,
        label: &Label,
        context: &Context<'_, Open>,
    ) {
        // With the table full, names are probably unique, and one is interned only once it recurs.
        if label.name_id.get() == 0 && (!self.names.is_full() || label.was_used.replace(true)) {
            label.name_id.set(intern(&mut self.names, interned::NAMES, &label.text, &mut self.sequence));
        }
        self.sequence.event(kind, track, self.timeline.elapsed(time), |fields| {
            fields.integer(event::CATEGORY_ID, label.category_id);
            match label.name_id.get() {
                0 => fields.text(event::NAME, &label.text),
                id => fields.integer(event::NAME_ID, id),
            }
            if let Some(stream) = label.stream {
                annotate(fields, "stream", annotation::POINTER, stream);
            }
            if label.is_cut {
                annotate(fields, "cut", annotation::BOOL, 1);
            }
            if let Some(task) = context.task {
                annotate(fields, "task", annotation::UNSIGNED, task.id);
            }
            if !context.arguments.is_empty() {
                add_arguments(fields, context.arguments, None);
            }
        });
    }
}

/// The id of `text`. Ids count from 1.
#[inline(never)]
fn intern(table: &mut Interner, field: u64, text: &str, sequence: &mut Sequence<'_>) -> u64 {
    let (number, is_new) = table.intern(text);
    if is_new {
        sequence.packet(|fields| {
            fields.message(packet::INTERNED_DATA, |fields| {
                fields.message(field, |fields| {
                    fields.integer(interned::ID, number + 1);
                    fields.text(interned::TEXT, text);
                });
            });
        });
    }
    number + 1
}

#[inline(never)]
fn annotate(fields: &mut Message<'_>, name: &str, kind: u64, value: u64) {
    fields.message(event::ANNOTATION, |fields| {
        fields.text(annotation::NAME, name);
        fields.integer(kind, value);
    });
}

/// Perfetto adds the annotations of an end to those of its start, so those that were `written` are not repeated.
#[inline(never)]
fn add_arguments(fields: &mut Message<'_>, arguments: &Arguments, written: Option<&Arguments>) {
    let is_new =
        |&(name, value): &(&str, Value<'_>)| written.and_then(|written| written.get(name)) != Some(value);
    for (name, value) in arguments.iter().filter(is_new) {
        fields.message(event::ANNOTATION, |fields| {
            fields.text(annotation::NAME, name);
            match value {
                Value::Signed(number) => fields.integer(annotation::SIGNED, number.cast_unsigned()),
                Value::Unsigned(number) => fields.integer(annotation::UNSIGNED, number),
                Value::Float(number) => fields.double(annotation::DOUBLE, number),
                Value::Boolean(is_true) => fields.integer(annotation::BOOL, is_true.into()),
                Value::Text(text) => fields.text(annotation::TEXT, text),
            }
        });
    }
}

impl Visitor for Slices<'_> {
    type Label = Label;
    type Open = Open;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        let known = if self.names.is_full() { None } else { self.names.get(name.text) };
        Label {
            text: if known.is_some() { Box::default() } else { name.text.into() },
            name_id: Cell::new(known.map_or(0, |number| number + 1)),
            was_used: Cell::new(false),
            category_id: intern(&mut self.categories, interned::CATEGORIES, name.domain, &mut self.sequence),
            stream: name.stream,
            is_cut: name.is_cut,
        }
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, context: &Context<'_, Open>) {
        self.named_event(event::INSTANT, self.tracks.of_mark(thread, context.task), time, label, context);
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Label, context: &Context<'_, Open>) -> Open {
        let position = self.tracks.assign(start, |lane, name, beside| {
            let parent =
                beside.unwrap_or_else(|| self.processes[&self.timeline.job.thread(start.thread).process].own);
            self.sequence.declare(lane, Some(parent), |fields| fields.text(track::NAME, name));
        });
        self.named_event(event::BEGIN, position.track, start.time, label, context);
        (position, (!context.arguments.is_empty()).then(|| Rc::new(context.arguments.clone())))
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, (position, written): Open) {
        self.tracks.release(range, position);
        // Perfetto shows a slice with no end as one that did not end.
        let Some((time, ender)) = range.end else { return };
        self.sequence.event(event::END, position.track, self.timeline.elapsed(time), |fields| {
            if ender != range.start.thread {
                annotate(fields, "end_tid", annotation::UNSIGNED, self.timeline.job.thread(ender).tid.into());
            }
            if !range.arguments.is_empty() {
                add_arguments(fields, range.arguments, written.as_deref());
            }
        });
    }

    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {
        let Some(value) = point_of(sample, &mut self.counter_name) else { return };
        let process = &self.processes[&self.timeline.job.thread(thread).process];
        let mut counters = process.counters.lock().unwrap_or_else(PoisonError::into_inner);
        let track = counters.get(&self.counter_name).copied().unwrap_or_else(|| {
            let track = self.timeline.new_track();
            self.sequence.declare_counter(track, Some(process.own), &self.counter_name, Unit::Number);
            // Before another sequence can use it.
            self.sequence.chunk.send();
            counters.insert(self.counter_name.clone(), track);
            track
        });
        drop(counters);
        self.sequence.point(track, self.timeline.elapsed(time), value);
    }

    fn enter(&mut self, _: usize) {
        self.tracks.enter();
    }

    fn is_done(&self) -> bool {
        self.sequence.chunk.has_failed()
    }
}
