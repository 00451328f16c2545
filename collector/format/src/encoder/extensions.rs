//! Appending the records that a reader may skip.

use bytemuck::Zeroable;

use super::{BlockFull, Encoder, halves};
use crate::Nanos;
use crate::block::{Commit, word_sum};
use crate::extension::{TaskParent, Termination, TrackId, TrackKind, timed, untimed};
use crate::record::{cut, join, kind};
use crate::text_hash::{hash_text, same_text};
use crate::value::{Argument, Key, MAX_ARGUMENTS, MAX_KEY_BYTES, MAX_VALUE_BYTES, Value, key_at};

pub(super) const KEY_BUCKETS: usize = 512;
const SHORT_KEY_BYTES: usize = 32;

/// A change of track, which can be taken back while it is the last record.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Switch {
    commit_before: u64,
    track_before: u64,
    commit_after: u64,
}

impl Switch {
    pub const NONE: Self = Self { commit_before: 0, track_before: 0, commit_after: u64::MAX };
}

impl Encoder {
    /// What these arguments add, at most, to the `text_bytes` of [`room_for`](Self::room_for).
    pub fn argument_bytes<'a>(arguments: &[impl Copy + Into<Argument<'a>>]) -> usize {
        let bytes = |argument: Argument<'_>| {
            24 + argument.name.len().min(MAX_KEY_BYTES)
                + argument.value.encode().1.err().map_or(0, <[u8]>::len)
        };
        arguments.iter().take(MAX_ARGUMENTS).map(|&argument| bytes(argument.into())).sum::<usize>() + 16
    }

    /// Puts the later events on `track`. It replaces a change of track that nothing has followed, so changes cost
    /// no bytes without events, and a commit that ends in one must not be published.
    #[inline(always)]
    pub fn set_track(&mut self, payload: &mut [u32], track: TrackId) -> Result<(), BlockFull> {
        if self.commit == self.last_switch.commit_after {
            (self.commit, self.track) = (self.last_switch.commit_before, self.last_switch.track_before);
            self.last_switch.commit_after = Switch::NONE.commit_after;
        }
        if track.0 != self.track {
            let (commit_before, track_before) = (self.commit, self.track);
            self.push(payload, join(kind::EXTENDED, untimed::TRACK, 8), halves(track.0))?;
            self.track = track.0;
            self.last_switch = Switch { commit_before, track_before, commit_after: self.commit };
        }
        Ok(())
    }

    /// Appends the arguments of the next mark, start or end, cut to the limits. It fails unless `event_room`
    /// bytes are left for that event, so that they never pass to another. `is_cut` says that the caller cut some.
    #[inline]
    pub fn arguments<'a>(
        &mut self,
        payload: &mut [u32],
        arguments: &[impl Copy + Into<Argument<'a>>],
        mut is_cut: bool,
        event_room: usize,
    ) -> Result<(), BlockFull> {
        is_cut |= arguments.len() > MAX_ARGUMENTS;
        let (mut keys, mut words) = ([0; MAX_ARGUMENTS], 0);
        for (key, &argument) in keys.iter_mut().zip(arguments) {
            let Argument { name, value } = argument.into();
            *key = self.key(payload, Key { text: name, domain: 0 })?;
            words += value.encode().1.map_or_else(|text| 1 + text.len().div_ceil(4), |_| 3);
            is_cut |= name.len() > MAX_KEY_BYTES
                || matches!(value, Value::Text(text) if text.len() > MAX_VALUE_BYTES);
        }
        if self.length() + 1 + words + event_room.div_ceil(4) > payload.len() {
            return Err(BlockFull);
        }
        let opcode = if is_cut { untimed::CUT_ARGUMENTS } else { untimed::ARGUMENTS };
        self.push(payload, join(kind::EXTENDED, opcode, 4 * words as u32), [])?;
        keys.iter().zip(arguments).try_for_each(|(&key, &argument)| {
            let (low, value) = argument.into().value.encode();
            let head = u32::from(key) << 16 | low;
            match value {
                Ok(bits) => self.push(payload, head, halves(bits)),
                Err(text) => self.push_text(payload, [head], text),
            }
        })
    }

    /// The usual case of [`arguments`](Self::arguments), in one pass and with no call: numbers whose short names the
    /// block has defined. Otherwise it writes nothing and returns `None`. If their event then cannot follow, the
    /// result must go to [`take_back`](Self::take_back).
    #[inline(always)]
    pub fn try_arguments<'a>(
        &mut self,
        payload: &mut [u32],
        arguments: &[impl Copy + Into<Argument<'a>>],
    ) -> Option<Commit> {
        let words = Some(3 * arguments.len()).filter(|_| (1..=MAX_ARGUMENTS).contains(&arguments.len()))?;
        let (written, free) = payload.split_at_mut_checked(self.length())?;
        let (head, entries) = free.get_mut(..1 + words)?.split_first_mut()?;
        let mut sum = join(kind::EXTENDED, untimed::ARGUMENTS, 4 * words as u32);
        *head = sum;
        for (entry, &argument) in entries.as_chunks_mut().0.iter_mut().zip(arguments) {
            let Argument { name, value } = argument.into();
            let (value_type, Ok(bits)) = value.encode() else { return None };
            let (key, [low, high]) = (self.short_key(written, Key { text: name, domain: 0 })?, halves(bits));
            *entry = [u32::from(key) << 16 | value_type, low, high];
            sum = sum.wrapping_add(word_sum(entry));
        }
        let before = self.commit();
        self.extend(1 + words, sum);
        Some(before)
    }

    /// Undoes [`try_arguments`](Self::try_arguments).
    #[inline(always)]
    pub fn take_back(&mut self, before: Commit) {
        self.commit = bytemuck::cast(before);
    }

    /// Appends a counter's value. Text counts as 0.
    #[inline(always)]
    pub fn counter<'d>(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        key: Key<'_>,
        value: Value<'_>,
        domain_name: impl FnOnce() -> &'d [u8],
    ) -> Result<(), BlockFull> {
        self.use_domain(payload, key.domain, domain_name)?;
        let (value_type, [low, high]) = match value.encode() {
            (value_type, Ok(bits)) => (value_type, halves(bits)),
            (_, Err(_)) => (0, [0; 2]),
        };
        let head = u32::from(self.key(payload, key)?) << 16 | value_type;
        self.timed(payload, time, timed::COUNTER, [head, low, high])
    }

    /// Appends the beginning of a track.
    #[inline]
    pub fn begin_track(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        track: TrackId,
        kind: TrackKind,
    ) -> Result<(), BlockFull> {
        let [low, high] = halves(track.0);
        match kind {
            TrackKind::Task { parent } => {
                let (way, range) = match parent {
                    TaskParent::None => (0, 0),
                    TaskParent::Current => (1, 0),
                    TaskParent::Range(low_id) => (2, low_id),
                };
                self.timed(payload, time, timed::TASK, [low, high, way, range])
            }
            TrackKind::Stream { device, stream } => {
                let [stream_low, stream_high] = halves(stream);
                self.timed(payload, time, timed::STREAM, [low, high, device, stream_low, stream_high])
            }
        }
    }

    /// Appends the end of a track.
    #[inline]
    pub fn end_track(&mut self, payload: &mut [u32], time: Nanos, track: TrackId) -> Result<(), BlockFull> {
        self.timed(payload, time, timed::TRACK_END, halves(track.0))
    }

    /// Appends the end of a process.
    pub fn process_end(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        pid: u32,
        termination: Termination,
    ) -> Result<(), BlockFull> {
        let (status, signal) = match termination {
            Termination::Status(status) => (status, 0),
            Termination::Signal(signal) => (0, signal),
        };
        self.timed(payload, time, timed::PROCESS_END, [pid, status.into(), signal.into()])
    }

    /// Appends a host sample. It needs the [`room_for`](Self::room_for) a text of that length.
    pub fn host_sample(&mut self, payload: &mut [u32], time: Nanos, sample: &[u8]) -> Result<(), BlockFull> {
        if 4 * self.length() + Self::room_for(sample.len()) > 4 * payload.len() {
            return Err(BlockFull);
        }
        self.event(payload, time, kind::EXTENDED, timed::HOST_SAMPLE + timed::LONG, [sample.len() as u32])?;
        self.push_text(payload, [], sample)
    }

    #[inline(always)]
    fn timed<const N: usize>(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        opcode: u32,
        body: [u32; N],
    ) -> Result<(), BlockFull> {
        self.event(payload, time, kind::EXTENDED, opcode + N as u32, body)
    }

    /// The word at which the key is defined. The buckets need no clearing, since each is only a guess.
    #[inline(always)]
    fn key(&mut self, payload: &mut [u32], key: Key<'_>) -> Result<u16, BlockFull> {
        match payload.get(..self.length()).and_then(|written| self.short_key(written, key)) {
            Some(start) => Ok(start),
            None => self.any_key(payload, key.text, key.domain),
        }
    }

    /// The same for a short key that is its bucket's first guess, with no loop and no call.
    #[inline(always)]
    fn short_key(&self, written: &[u32], key: Key<'_>) -> Option<u16> {
        // Each arm is compiled for its own lengths, so the length is tested once.
        match key.text.len() {
            4..8 => self.first_guess(written, key),
            8..16 => self.first_guess(written, key),
            0..4 => self.first_guess(written, key),
            16..=SHORT_KEY_BYTES => self.first_guess(written, key),
            _ => None,
        }
    }

    #[inline(always)]
    fn first_guess(&self, written: &[u32], key: Key<'_>) -> Option<u16> {
        let [start, _] = self.keys[bucket_of(key)];
        let window = written.get(start.into()..usize::from(start) + 2 + SHORT_KEY_BYTES / 4)?;
        let (head, text) = window.split_first_chunk::<2>()?;
        (bytemuck::cast::<_, u64>(*head) == bytemuck::cast(definition_head(key))
            && same_text(key.text, bytemuck::cast_slice(text).get(..key.text.len())?))
        .then_some(start)
    }

    #[inline(never)]
    fn any_key(&mut self, payload: &mut [u32], text: &[u8], domain: u32) -> Result<u16, BlockFull> {
        let key = Key { text: cut(text, MAX_KEY_BYTES), domain };
        let bucket = bucket_of(key);
        let written = payload.get(..self.length()).unwrap_or_default();
        let is_it = |&start: &u16| {
            key_at(written, start.into())
                .is_some_and(|found| found.domain == key.domain && same_text(key.text, found.text))
        };
        match self.keys[bucket].into_iter().find(is_it) {
            Some(start) => Ok(start),
            None => self.define_key(payload, key, bucket),
        }
    }

    #[cold]
    fn define_key(&mut self, payload: &mut [u32], key: Key<'_>, bucket: usize) -> Result<u16, BlockFull> {
        let start = self.length() as u16;
        self.push_text(payload, definition_head(key), key.text)?;
        self.keys[bucket] = [start, self.keys[bucket][0]];
        Ok(start)
    }
}

#[inline(always)]
fn bucket_of(key: Key<'_>) -> usize {
    hash_text(key.text, key.domain.into()) as usize % KEY_BUCKETS
}

#[inline(always)]
fn definition_head(key: Key<'_>) -> [u32; 2] {
    [join(kind::EXTENDED, untimed::KEY, 4 + key.text.len() as u32), key.domain]
}
