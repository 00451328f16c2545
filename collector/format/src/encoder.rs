//! Appends records to a block's payload.

mod extensions;

use bytemuck::Zeroable;

use crate::Nanos;
use crate::block::{BlockLabel, Commit, word_sum};
use crate::message_table::{MessageTable, Vacancy};
use crate::record::{
    MemoryEvent, Message, OPERAND_LIMIT, RegionKey, WIDE_BITS, WIDE_LIMIT, join, kind, opcode,
};

const REMEMBERED_DOMAINS: usize = 256;

/// The event did not fit. What the block held before is intact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockFull;

/// The writing position in one block. It holds no pointer and allocates nothing, and all zeros is a valid
/// value. Each method takes the same `payload` until the next [`begin`](Self::begin), and `domain_name` is
/// called only when the block has yet to define the domain. A time before the last one is raised to it.
#[derive(Zeroable)]
#[repr(C)]
pub struct Encoder {
    /// A [`Commit`] as one number, so that one addition extends it.
    commit: u64,
    time: Nanos,
    next_id: u64,
    far_id: u32,
    track: u64,
    domains: [u32; REMEMBERED_DOMAINS],
    messages: MessageTable,
    /// Where keys were defined, by hash, the latest first.
    keys: [[u16; 2]; extensions::KEY_BUCKETS],
    last_switch: extensions::Switch,
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

impl Encoder {
    /// Payload bytes that are enough for any event with texts of this total length.
    pub const fn room_for(text_bytes: usize) -> usize {
        text_bytes + 112
    }

    /// Starts an empty block.
    pub fn begin(&mut self, label: &BlockLabel) {
        (self.commit, self.time, self.next_id, self.far_id) = (label.sequence << 32, label.base, 0, 0);
        (self.track, self.last_switch) = (0, extensions::Switch::NONE);
        self.domains.fill(0);
        self.messages.clear();
    }

    /// Covers every record so far.
    #[inline(always)]
    pub fn commit(&self) -> Commit {
        bytemuck::cast(self.commit)
    }

    #[inline(always)]
    fn length(&self) -> usize {
        self.commit as u32 as usize
    }

    #[inline(always)]
    fn extend(&mut self, words: usize, sum: u32) {
        self.commit = self.commit.wrapping_add(u64::from(sum) << 32).wrapping_add(words as u64);
    }

    /// The time of the last event.
    #[inline(always)]
    pub fn time(&self) -> Nanos {
        self.time
    }

    /// The usual case of [`named`](Self::named), in few instructions and with no call: a short message that the
    /// block has defined, soon after the last event. Otherwise it writes nothing and returns `None`.
    #[inline(always)]
    pub fn try_named(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        id: Option<u64>,
        message: &Message<'_>,
    ) -> Option<()> {
        let index = self.messages.find_short(payload, message)?;
        match id {
            None => self.try_word(payload, time, kind::MARK, index),
            Some(id) if id == self.next_id => {
                self.try_word(payload, time, kind::START, index).map(|()| self.next_id = id.wrapping_add(1))
            }
            Some(_) => None,
        }
    }

    /// The usual case of [`end`](Self::end), likewise.
    #[inline(always)]
    pub fn try_end(&mut self, payload: &mut [u32], time: Nanos, low_id: u32) -> Option<()> {
        if let Some(distance) = self.distance_to(low_id) {
            return self.try_word(payload, time, kind::END, distance);
        }
        self.try_word(payload, time, kind::EXTENDED, self.next_far_end(low_id)?)
            .map(|()| self.far_id = low_id)
    }

    /// A queue or a deep stack ends its ranges nearly in order, so a step from the last one says enough.
    #[inline(always)]
    fn next_far_end(&self, low_id: u32) -> Option<u32> {
        Some(low_id.wrapping_sub(self.far_id).wrapping_add(opcode::SAME_FAR_END))
            .filter(|code| (opcode::FIRST_NEXT_FAR_END..OPERAND_LIMIT).contains(code))
    }

    #[inline(always)]
    fn distance_to(&self, low_id: u32) -> Option<u32> {
        Some((self.next_id as u32).wrapping_sub(low_id)).filter(|&distance| distance < OPERAND_LIMIT)
    }

    #[inline(always)]
    fn try_word(&mut self, payload: &mut [u32], time: Nanos, kind: u32, operand: u32) -> Option<()> {
        let step = Some(time.0.wrapping_sub(self.time.0)).filter(|&step| step < WIDE_LIMIT)?;
        let word = join(kind, operand, step as u32);
        *payload.get_mut(self.length())? = word;
        self.extend(1, word);
        self.time = time;
        Some(())
    }

    /// Appends a mark, or with an `id` the start of that range.
    #[inline(always)]
    pub fn named<'d>(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        id: Option<u64>,
        message: &Message<'_>,
        domain_name: impl FnOnce() -> &'d [u8],
    ) -> Result<(), BlockFull> {
        let index = match self.messages.find(payload, message) {
            Ok(index) => index,
            Err(vacancy) => self.define(payload, *message, vacancy, domain_name)?,
        };
        let Some(id) = id else { return self.event(payload, time, kind::MARK, index, []) };
        if id != self.next_id {
            self.set_next_id(payload, id)?;
        }
        self.event(payload, time, kind::START, index, [])?;
        self.next_id = id.wrapping_add(1);
        Ok(())
    }

    /// Appends the end of a range.
    #[inline(always)]
    pub fn end(&mut self, payload: &mut [u32], time: Nanos, low_id: u32) -> Result<(), BlockFull> {
        match (self.distance_to(low_id), self.next_far_end(low_id)) {
            (Some(distance), _) => return self.event(payload, time, kind::END, distance, []),
            (None, Some(code)) => self.event(payload, time, kind::EXTENDED, code, [])?,
            (None, None) => self.event(payload, time, kind::EXTENDED, opcode::FAR_END, [low_id])?,
        }
        self.far_id = low_id;
        Ok(())
    }

    /// Appends a pool operation.
    #[inline(always)]
    pub fn memory<'d>(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        domain: u32,
        event: MemoryEvent,
        domain_name: impl FnOnce() -> &'d [u8],
    ) -> Result<(), BlockFull> {
        self.use_domain(payload, domain, domain_name)?;
        let head = |low: u32| u64::from(low) << 32 | u64::from(domain);
        match event {
            MemoryEvent::Heap { device, handle, address, size } => {
                self.operation::<4, 8>(payload, time, opcode::HEAP, [head(device), handle, address, size])
            }
            MemoryEvent::HeapEnd { handle } => {
                self.operation::<2, 4>(payload, time, opcode::HEAP_END, [head(0), handle])
            }
            MemoryEvent::Reserved { device, size } => {
                self.operation::<2, 4>(payload, time, opcode::RESERVED, [head(device), size])
            }
            MemoryEvent::Region { device, heap, handle, address, size } => {
                let fields = [head(device), heap, handle, address, size];
                self.operation::<5, 10>(payload, time, opcode::REGION, fields)
            }
            MemoryEvent::Free { region } => {
                let (code, key) = keyed(region, opcode::FREE_ADDRESS, opcode::FREE_HANDLE);
                self.operation::<2, 4>(payload, time, code, [head(0), key])
            }
            MemoryEvent::Permit { region, flags } => {
                let (code, key) = keyed(region, opcode::PERMIT_ADDRESS, opcode::PERMIT_HANDLE);
                self.operation::<2, 4>(payload, time, code, [head(flags), key])
            }
        }
    }

    #[inline(always)]
    fn operation<const FIELDS: usize, const WORDS: usize>(
        &mut self,
        payload: &mut [u32],
        time: Nanos,
        code: u32,
        fields: [u64; FIELDS],
    ) -> Result<(), BlockFull> {
        let words: [u32; WORDS] = std::array::from_fn(|at| halves(fields[at / 2])[at % 2]);
        self.event(payload, time, kind::EXTENDED, code, words)
    }

    #[inline(always)]
    fn event<const N: usize>(
        &mut self,
        payload: &mut [u32],
        mut time: Nanos,
        kind: u32,
        operand: u32,
        rest: [u32; N],
    ) -> Result<(), BlockFull> {
        if time.0.wrapping_sub(self.time.0) >= WIDE_LIMIT {
            time = self.approach(payload, time)?;
        }
        self.push(payload, join(kind, operand, time.0.wrapping_sub(self.time.0) as u32), rest)?;
        self.time = time;
        Ok(())
    }

    /// Moves the block's time to within one short step of `time`.
    #[cold]
    fn approach(&mut self, payload: &mut [u32], time: Nanos) -> Result<Nanos, BlockFull> {
        match time.since(self.time) >> WIDE_BITS {
            0 => {}
            steps @ ..WIDE_LIMIT => {
                self.push(payload, join(kind::EXTENDED, opcode::SKIP_TIME, steps as u32), [])?;
                self.time = self.time.plus(steps << WIDE_BITS);
            }
            _ => {
                self.push(payload, join(kind::EXTENDED, opcode::SET_TIME, 0), halves(time.0))?;
                self.time = time;
            }
        }
        Ok(time.max(self.time))
    }

    #[cold]
    fn set_next_id(&mut self, payload: &mut [u32], id: u64) -> Result<(), BlockFull> {
        self.push(payload, join(kind::EXTENDED, opcode::SET_NEXT_ID, 0), halves(id))?;
        self.next_id = id;
        Ok(())
    }

    #[inline(never)]
    fn define<'d>(
        &mut self,
        payload: &mut [u32],
        message: Message<'_>,
        vacancy: Vacancy,
        domain_name: impl FnOnce() -> &'d [u8],
    ) -> Result<u32, BlockFull> {
        self.use_domain(payload, message.domain, domain_name)?;
        let start = self.length();
        if message.stream == 0 {
            self.push_text(payload, [message.head(), message.domain], message.text)?;
        } else {
            let [low, high] = halves(message.stream);
            self.push_text(payload, [message.head(), message.domain, low, high], message.text)?;
        }
        Ok(self.messages.insert(vacancy, start))
    }

    #[inline(always)]
    fn use_domain<'d>(
        &mut self,
        payload: &mut [u32],
        domain: u32,
        name: impl FnOnce() -> &'d [u8],
    ) -> Result<(), BlockFull> {
        if domain == 0 || self.domains[domain as usize % REMEMBERED_DOMAINS] == domain {
            return Ok(());
        }
        self.define_domain(payload, domain, name())
    }

    #[cold]
    fn define_domain(&mut self, payload: &mut [u32], domain: u32, name: &[u8]) -> Result<(), BlockFull> {
        self.push_text(payload, [join(kind::EXTENDED, opcode::DOMAIN, name.len() as u32), domain], name)?;
        self.domains[domain as usize % REMEMBERED_DOMAINS] = domain;
        Ok(())
    }

    #[inline(always)]
    fn push<const N: usize>(
        &mut self,
        payload: &mut [u32],
        head: u32,
        rest: [u32; N],
    ) -> Result<(), BlockFull> {
        let (first, room) =
            payload.get_mut(self.length()..).and_then(<[u32]>::split_first_mut).ok_or(BlockFull)?;
        *room.first_chunk_mut().ok_or(BlockFull)? = rest;
        *first = head;
        self.extend(1 + N, head.wrapping_add(word_sum(&rest)));
        Ok(())
    }

    #[inline(always)]
    fn push_text<const N: usize>(
        &mut self,
        payload: &mut [u32],
        head: [u32; N],
        text: &[u8],
    ) -> Result<(), BlockFull> {
        let words = N + text.len().div_ceil(4);
        let (first, room) = payload
            .get_mut(self.length()..self.length() + words)
            .and_then(<[u32]>::split_first_chunk_mut)
            .ok_or(BlockFull)?;
        *first = head;
        self.extend(words, word_sum(&head).wrapping_add(copy_and_sum(text, room)));
        Ok(())
    }
}

fn keyed(region: RegionKey, by_address: u32, by_handle: u32) -> (u32, u64) {
    match region {
        RegionKey::Address(address) => (by_address, address),
        RegionKey::Handle(handle) => (by_handle, handle),
    }
}

/// Copies `text` into `room`, padded with zeros, and returns the sum of the words. It sums the source, since
/// reading the copy back would wait for the stores.
#[inline(always)]
fn copy_and_sum(text: &[u8], room: &mut [u32]) -> u32 {
    let (words, tail) = text.as_chunks::<4>();
    let last = tail.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    if let Some(place) = room.last_mut() {
        *place = 0;
    }
    bytemuck::cast_slice_mut(room)[..text.len()].copy_from_slice(text);
    words.iter().fold(last, |sum, word| sum.wrapping_add(u32::from_le_bytes(*word)))
}
