//! Copying some of a block's events into a new block.

use std::collections::BTreeMap;

use mstx_format::{
    Argument, Arguments, BLOCK_HEADER_BYTES, BlockFull, Decoder, Encoder, Extension, MAX_SLOT_BYTES, Message,
    Record, TrackId,
};

use super::carry::WholeBlock;
use super::trim::{event_time, is_call};
use crate::index::push_drained;

/// Collects drained blocks, back to back.
pub(super) struct BlockCopier<'a> {
    output: Vec<u32>,
    encoder: Box<Encoder>,
    payload: Vec<u32>,
    messages: Vec<Message<'a>>,
    domains: BTreeMap<u32, &'a [u8]>,
}

impl<'a> BlockCopier<'a> {
    /// With room for about `words`, since growing would copy them and touch twice the pages.
    pub fn new(words: usize) -> Self {
        let (payload, messages, domains) = Default::default();
        Self {
            output: Vec::with_capacity(words),
            encoder: bytemuck::zeroed_box(),
            payload,
            messages,
            domains,
        }
    }

    pub fn bytes(&self) -> usize {
        4 * self.output.len()
    }

    pub fn finish(self) -> Vec<u32> {
        self.output
    }

    pub fn append(&mut self, (header, payload): WholeBlock<'_>) {
        push_drained(&mut self.output, header.label, header.commit, payload);
    }

    /// Appends a block of the events that `keeps` chooses, given their places among the block's events. Returns how
    /// many of them are calls.
    pub fn copy(
        &mut self,
        (header, source): WholeBlock<'a>,
        mut keeps: impl FnMut(usize, &Record<'_>) -> bool,
    ) -> u64 {
        // Leaving an event out can make the next longer, by a time step and an id.
        let room = (2 * source.len() + Encoder::room_for(0)).min((MAX_SLOT_BYTES - BLOCK_HEADER_BYTES) / 4);
        let mut payload = std::mem::take(&mut self.payload);
        payload.resize(payload.len().max(room), 0);
        self.encoder.begin(&header.label);
        self.messages.clear();
        let (mut decoder, mut events, mut calls) = (Decoder::new(header.label.base), 0, 0);
        let (mut track, mut arguments) = (TrackId::THREAD, None);
        while let Ok(Some(record)) = decoder.next(source) {
            match record {
                Record::Domain { number, name } => drop(self.domains.insert(number, name)),
                Record::Message { index, message } => match self.messages.get_mut(index) {
                    Some(place) => *place = message,
                    None => self.messages.push(message),
                },
                Record::Extension { extension: Extension::Track(next), .. } => track = next,
                Record::Extension { extension: Extension::Arguments(next), .. } => arguments = Some(next),
                event => {
                    let arguments = arguments.take().map(|arguments| (arguments, source));
                    if keeps(events, &event) && self.write(&mut payload, track, arguments, event).is_ok() {
                        calls += u64::from(is_call(&event));
                    }
                    events += 1;
                }
            }
        }
        let commit = self.encoder.commit();
        if commit.words > 0 {
            push_drained(&mut self.output, header.label, commit, &payload[..commit.words as usize]);
        }
        self.payload = payload;
        calls
    }

    fn write(
        &mut self,
        payload: &mut [u32],
        track: TrackId,
        arguments: Option<(Arguments, &[u32])>,
        event: Record<'_>,
    ) -> Result<(), BlockFull> {
        let (encoder, time) = (&mut self.encoder, event_time(&event).unwrap_or_default());
        let name = |domain| self.domains.get(&domain).copied().unwrap_or_default();
        let message = |index: usize| self.messages.get(index).ok_or(BlockFull);
        encoder.set_track(payload, track)?;
        if let Some((arguments, source)) = arguments {
            let list: Vec<Argument<'_>> = arguments.list(source).flatten().collect();
            encoder.arguments(payload, &list, arguments.is_cut, Encoder::room_for(0))?;
        }
        let mut named =
            |id, message: &Message<'_>| encoder.named(payload, time, id, message, || name(message.domain));
        match event {
            Record::Mark { message: index, .. } => named(None, message(index)?),
            Record::Start { message: index, id, .. } => named(Some(id), message(index)?),
            Record::End { low_id, .. } => encoder.end(payload, time, low_id),
            Record::Memory { domain, event, .. } => {
                encoder.memory(payload, time, domain, event, || name(domain))
            }
            Record::Extension { extension, .. } => match extension {
                Extension::Counter { key, value } => {
                    encoder.counter(payload, time, key, value, || name(key.domain))
                }
                Extension::TrackBegin { track, kind } => encoder.begin_track(payload, time, track, kind),
                Extension::TrackEnd { track } => encoder.end_track(payload, time, track),
                Extension::ProcessEnd { pid, termination } => {
                    encoder.process_end(payload, time, pid, termination)
                }
                Extension::HostSample(sample) => encoder.host_sample(payload, time, sample),
                Extension::Track(_) | Extension::Arguments(_) => Ok(()),
            },
            Record::Domain { .. } | Record::Message { .. } => Ok(()),
        }
    }
}
