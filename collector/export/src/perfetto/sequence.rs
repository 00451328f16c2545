//! One writer's packets. Interned texts hold within a sequence, so each worker has its own.

use mstx_analysis::Unit;

use super::schema::{counter, event, packet, trace, track};
use crate::protobuf::Message;
use crate::sink::{Chunk, Sink};
use crate::timeline::Track;

pub(super) struct Sequence<'a> {
    pub chunk: Chunk<'a>,
    id: u64,
}

/// Uuid 0 means no track.
#[inline(always)]
fn uuid(track: Track) -> u64 {
    u64::from(track.0) + 1
}

impl<'a> Sequence<'a> {
    pub fn new(sink: &'a Sink<'a>, id: u64) -> Self {
        let mut sequence = Self { chunk: Chunk::new(sink), id };
        sequence.packet(|fields| fields.integer(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED));
        sequence
    }

    #[inline(always)]
    pub fn packet(&mut self, fill: impl FnOnce(&mut Message<'_>)) {
        Message(&mut self.chunk.bytes).message(trace::PACKET, |fields| {
            fields.integer(packet::SEQUENCE_ID, self.id);
            fill(fields);
        });
        self.chunk.end_record();
    }

    pub fn declare(&mut self, new: Track, parent: Option<Track>, fill: impl FnOnce(&mut Message<'_>)) {
        self.packet(|fields| {
            fields.message(packet::TRACK_DESCRIPTOR, |fields| {
                fields.integer(track::UUID, uuid(new));
                if let Some(parent) = parent {
                    fields.integer(track::PARENT, uuid(parent));
                }
                fill(fields);
            });
        });
    }

    pub fn declare_counter(&mut self, new: Track, parent: Option<Track>, name: &str, unit: Unit) {
        self.declare(new, parent, |fields| {
            fields.text(track::NAME, name);
            fields.message(track::COUNTER, |fields| match unit {
                Unit::Bytes => fields.integer(counter::UNIT, counter::BYTES),
                Unit::BytesPerSecond => fields.text(counter::UNIT_NAME, "B/s"),
                Unit::Percent => fields.text(counter::UNIT_NAME, "%"),
                Unit::Number => {}
            });
        });
    }

    pub fn point(&mut self, counter: Track, time: u64, value: f64) {
        self.event(event::COUNTER, counter, time, |fields| fields.double(event::DOUBLE_VALUE, value));
    }

    #[inline(always)]
    pub fn event(&mut self, kind: u64, track: Track, time: u64, fill: impl FnOnce(&mut Message<'_>)) {
        self.packet(|fields| {
            fields.integer(packet::TIMESTAMP, time);
            if kind == event::BEGIN || kind == event::INSTANT {
                fields.integer(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
            }
            fields.message(packet::TRACK_EVENT, |fields| {
                fields.integer(event::TYPE, kind);
                fields.integer(event::TRACK, uuid(track));
                fill(fields);
            });
        });
    }
}
