//! Reads a block's payload back as records.

use crate::Nanos;
use crate::extension::{self, timed, untimed};
use crate::record::{
    MESSAGES_PER_TABLE, MemoryEvent, Message, Record, RegionKey, WIDE_BITS, kind, opcode, split,
};

/// The payload holds something that no encoder writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a record is malformed")]
pub struct Malformed;

/// The reading position in one block. Keep a copy to read a record again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoder {
    position: usize,
    time: Nanos,
    next_id: u64,
    far_id: u32,
    defined: u32,
}

impl Decoder {
    /// The start of a block whose label has this time base.
    pub fn new(base: Nanos) -> Self {
        Self { time: base, ..Self::default() }
    }

    /// The time of the last event read.
    #[inline(always)]
    pub fn time(&self) -> Nanos {
        self.time
    }

    /// The next record, or `None` at the end. The caller checks that message indexes are defined.
    #[inline(always)]
    pub fn next<'a>(&mut self, payload: &'a [u32]) -> Result<Option<Record<'a>>, Malformed> {
        loop {
            let Some(&word) = payload.get(self.position) else { return Ok(None) };
            self.position += 1;
            let (kind, operand, wide) = split(word);
            let message = operand as usize;
            return Ok(Some(match kind {
                kind::START => {
                    let id = self.next_id;
                    self.next_id = id.wrapping_add(1);
                    Record::Start { time: self.advance(wide), message, id }
                }
                kind::END => Record::End {
                    time: self.advance(wide),
                    low_id: (self.next_id as u32).wrapping_sub(operand),
                },
                kind::MARK => Record::Mark { time: self.advance(wide), message },
                _ => match self.extended(payload, operand, wide)? {
                    Some(record) => record,
                    None => continue,
                },
            }));
        }
    }

    #[inline(always)]
    fn advance(&mut self, nanoseconds: u32) -> Nanos {
        self.time = self.time.plus(nanoseconds.into());
        self.time
    }

    /// `None` for a record that only changes the decoder's state, or is skipped.
    #[inline(always)]
    fn extended<'a>(
        &mut self,
        payload: &'a [u32],
        code: u32,
        wide: u32,
    ) -> Result<Option<Record<'a>>, Malformed> {
        match code {
            opcode::SKIP_TIME => self.time = self.time.plus(u64::from(wide) << WIDE_BITS),
            opcode::SET_TIME => self.time = self.time.max(Nanos(self.long(payload)?)),
            opcode::SET_NEXT_ID => self.next_id = self.long(payload)?,
            opcode::FAR_END => {
                self.far_id = self.word(payload)?;
                return Ok(Some(Record::End { time: self.advance(wide), low_id: self.far_id }));
            }
            opcode::FIRST_NEXT_FAR_END.. => {
                self.far_id = self.far_id.wrapping_add(code).wrapping_sub(opcode::SAME_FAR_END);
                return Ok(Some(Record::End { time: self.advance(wide), low_id: self.far_id }));
            }
            untimed::FIRST..opcode::FIRST_NEXT_FAR_END => {
                let (mut code, mut bytes) = (code, wide as usize);
                if code >= timed::FIRST {
                    self.advance(wide);
                    let words = code % 16;
                    code -= words;
                    bytes = if words == timed::LONG { self.word(payload)? } else { 4 * words } as usize;
                }
                let extension = extension::decode(payload, code, self.position, bytes)?;
                self.position += bytes.div_ceil(4);
                return Ok(extension.map(|extension| Record::Extension { time: self.time, extension }));
            }
            opcode::DOMAIN => {
                return Ok(Some(Record::Domain {
                    number: self.word(payload)?,
                    name: self.text(payload, wide)?,
                }));
            }
            opcode::MESSAGE..=opcode::LAST_MESSAGE => {
                let domain = self.word(payload)?;
                let stream = if code & opcode::MESSAGE_HAS_STREAM != 0 { self.long(payload)? } else { 0 };
                let is_cut = code & opcode::MESSAGE_IS_CUT != 0;
                let message = Message { text: self.text(payload, wide)?, domain, stream, is_cut };
                let index = self.defined as usize % MESSAGES_PER_TABLE;
                self.defined += 1;
                return Ok(Some(Record::Message { index, message }));
            }
            _ => {
                let domain = self.word(payload)?;
                let event = self.memory(payload, code)?;
                return Ok(Some(Record::Memory { time: self.advance(wide), domain, event }));
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn memory(&mut self, payload: &[u32], code: u32) -> Result<MemoryEvent, Malformed> {
        let small = self.word(payload)?;
        let mut long = || self.long(payload);
        Ok(match code {
            opcode::HEAP => {
                MemoryEvent::Heap { device: small, handle: long()?, address: long()?, size: long()? }
            }
            opcode::HEAP_END => MemoryEvent::HeapEnd { handle: long()? },
            opcode::RESERVED => MemoryEvent::Reserved { device: small, size: long()? },
            opcode::REGION => MemoryEvent::Region {
                device: small,
                heap: long()?,
                handle: long()?,
                address: long()?,
                size: long()?,
            },
            opcode::FREE_ADDRESS => MemoryEvent::Free { region: RegionKey::Address(long()?) },
            opcode::FREE_HANDLE => MemoryEvent::Free { region: RegionKey::Handle(long()?) },
            opcode::PERMIT_ADDRESS => {
                MemoryEvent::Permit { region: RegionKey::Address(long()?), flags: small }
            }
            opcode::PERMIT_HANDLE => MemoryEvent::Permit { region: RegionKey::Handle(long()?), flags: small },
            _ => return Err(Malformed),
        })
    }

    #[inline(always)]
    fn word(&mut self, payload: &[u32]) -> Result<u32, Malformed> {
        let word = *payload.get(self.position).ok_or(Malformed)?;
        self.position += 1;
        Ok(word)
    }

    #[inline(always)]
    fn long(&mut self, payload: &[u32]) -> Result<u64, Malformed> {
        Ok(u64::from(self.word(payload)?) | u64::from(self.word(payload)?) << 32)
    }

    #[inline(always)]
    fn text<'a>(&mut self, payload: &'a [u32], length: u32) -> Result<&'a [u8], Malformed> {
        let end = self.position + length.div_ceil(4) as usize;
        let words = payload.get(self.position..end).ok_or(Malformed)?;
        self.position = end;
        Ok(&bytemuck::cast_slice(words)[..length as usize])
    }
}
