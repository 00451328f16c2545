//! Marks and ranges as Perfetto's instants and slices.

use std::cell::Cell;

use mstx_reader::{Context, Name, Range, Start, ThreadId, Timestamp, Visitor};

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

pub(super) struct Slices<'a> {
    timeline: &'a Timeline<'a>,
    sequence: Sequence<'a>,
    tracks: Tracks<'a>,
    names: Interner,
    categories: Interner,
}

impl<'a> Slices<'a> {
    pub fn new(timeline: &'a Timeline<'a>, sequence: Sequence<'a>) -> Self {
        let (names, categories) = Default::default();
        Self { timeline, sequence, tracks: Tracks::new(timeline), names, categories }
    }

    #[inline(always)]
    fn named_event(&mut self, kind: u64, track: Track, time: Timestamp, label: &Label) {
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

impl Visitor for Slices<'_> {
    type Label = Label;
    type Open = Position;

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
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, _: &Context<'_, Self::Open>) {
        self.named_event(event::INSTANT, Track::of(thread), time, label);
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Label, _: &Context<'_, Self::Open>) -> Position {
        let position = self.tracks.assign(start, |lane, name| {
            self.sequence
                .declare(lane, Some(Track::of(start.thread)), |fields| fields.text(track::NAME, name));
        });
        self.named_event(event::BEGIN, position.track, start.time, label);
        position
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, position: Position) {
        self.tracks.release(range.start.thread, position);
        // Perfetto shows a slice with no end as one that did not end.
        let Some((time, ender)) = range.end else { return };
        self.sequence.event(event::END, position.track, self.timeline.elapsed(time), |fields| {
            if ender != range.start.thread {
                annotate(fields, "end_tid", annotation::UNSIGNED, self.timeline.job.thread(ender).tid.into());
            }
        });
    }

    fn is_done(&self) -> bool {
        self.sequence.chunk.has_failed()
    }
}
