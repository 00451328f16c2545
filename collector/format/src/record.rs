//! What a block can say, and the bit layout that the encoder and decoder share.
//!
//! A record is one or more little-endian 32-bit words. Its first word is
//! `wide << 14 | operand << 2 | kind`, where `wide` is the nanoseconds since the last event, or a length.

use crate::{Extension, Nanos};

/// Longer messages are cut.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// Longer domain names are refused.
pub const MAX_DOMAIN_BYTES: usize = 4096;
/// The name of domain 0, which no block needs to define.
pub const DEFAULT_DOMAIN: &str = "default";
/// The framework pool in which each region is the pool's whole total, and replaces the last.
pub const WORKSPACE_DOMAIN: &str = "ptaWorkspace";
/// Messages are numbered in order of definition, modulo this.
pub const MESSAGES_PER_TABLE: usize = 1 << OPERAND_BITS;

const KIND_BITS: u32 = 2;
const OPERAND_BITS: u32 = 12;
/// 262 µs: calls further apart than that are too rare for a second word to matter.
pub(crate) const WIDE_BITS: u32 = 18;
pub(crate) const OPERAND_LIMIT: u32 = 1 << OPERAND_BITS;
pub(crate) const WIDE_LIMIT: u64 = 1 << WIDE_BITS;

pub(crate) mod kind {
    /// The operand is an [`opcode`](super::opcode). A zero word is therefore no valid record.
    pub const EXTENDED: u32 = 0;
    pub const MARK: u32 = 1;
    pub const START: u32 = 2;
    pub const END: u32 = 3;
}

pub(crate) mod opcode {
    pub const SKIP_TIME: u32 = 1;
    pub const SET_TIME: u32 = 2;
    pub const SET_NEXT_ID: u32 = 3;
    pub const DOMAIN: u32 = 4;
    pub const FAR_END: u32 = 5;
    pub const MESSAGE: u32 = 8;
    pub const MESSAGE_IS_CUT: u32 = 1;
    pub const MESSAGE_HAS_STREAM: u32 = 2;
    pub const LAST_MESSAGE: u32 = MESSAGE | MESSAGE_IS_CUT | MESSAGE_HAS_STREAM;
    pub const HEAP: u32 = 16;
    pub const HEAP_END: u32 = 17;
    pub const RESERVED: u32 = 18;
    pub const REGION: u32 = 19;
    pub const FREE_ADDRESS: u32 = 20;
    pub const FREE_HANDLE: u32 = 21;
    pub const PERMIT_ADDRESS: u32 = 22;
    pub const PERMIT_HANDLE: u32 = 23;
    /// This and all later codes end a range whose id is near that of the block's last far end.
    pub const FIRST_NEXT_FAR_END: u32 = 2048;
    /// The one of those that repeats the id.
    pub const SAME_FAR_END: u32 = 3072;
}

#[inline(always)]
pub(crate) fn join(kind: u32, operand: u32, wide: u32) -> u32 {
    wide << (KIND_BITS + OPERAND_BITS) | operand << KIND_BITS | kind
}

#[inline(always)]
pub(crate) fn split(word: u32) -> (u32, u32, u32) {
    (word % (1 << KIND_BITS), (word >> KIND_BITS) % OPERAND_LIMIT, word >> (KIND_BITS + OPERAND_BITS))
}

/// Whether a domain is one of the pools of torch_npu and MindSpore. Their callers leave most fields of
/// their structs uninitialised, and register a heap to say how much is reserved.
pub fn is_framework_domain(name: &[u8]) -> bool {
    matches!(name, b"ptaCaching" | b"msleaks" | b"ptaWorkspace" | b"mindsporeMemPool")
}

/// All that a mark or a start says besides its time. Recurring ones are written once a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message<'a> {
    /// Any bytes, at most [`MAX_MESSAGE_BYTES`].
    pub text: &'a [u8],
    /// The domain's number in its process.
    pub domain: u32,
    /// The stream's value, or 0.
    pub stream: u64,
    /// The caller's text was longer.
    pub is_cut: bool,
}

impl<'a> Message<'a> {
    /// Cuts a text that is too long, on a character boundary.
    #[inline(always)]
    pub fn new(text: &'a [u8], domain: u32, stream: u64) -> Self {
        Self { text: cut(text, MAX_MESSAGE_BYTES), domain, stream, is_cut: text.len() > MAX_MESSAGE_BYTES }
    }

    /// The first word of its definition.
    #[inline(always)]
    pub(crate) fn head(&self) -> u32 {
        let cut = if self.is_cut { opcode::MESSAGE_IS_CUT } else { 0 };
        let stream = if self.stream != 0 { opcode::MESSAGE_HAS_STREAM } else { 0 };
        join(kind::EXTENDED, opcode::MESSAGE | cut | stream, self.text.len() as u32)
    }
}

/// At most `limit` bytes of `text`, ending on a character boundary.
#[inline(always)]
pub(crate) fn cut(text: &[u8], limit: usize) -> &[u8] {
    #[cold]
    fn shorten(text: &[u8], limit: usize) -> &[u8] {
        let starts_character = |&end: &usize| text[end] & 0xc0 != 0x80;
        &text[..(limit - 3..=limit).rev().find(starts_character).unwrap_or(limit)]
    }
    if text.len() > limit { shorten(text, limit) } else { text }
}

/// How a call names a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKey {
    /// By its start address.
    Address(u64),
    /// By the handle that registering it gave.
    Handle(u64),
}

/// One operation on a memory pool. Handles are unique in a process, and 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are the call's arguments")]
pub enum MemoryEvent {
    /// A heap was registered.
    Heap { device: u32, handle: u64, address: u64, size: u64 },
    /// A heap was unregistered.
    HeapEnd { handle: u64 },
    /// A framework pool reported its total reserved bytes.
    Reserved { device: u32, size: u64 },
    /// A region was registered.
    Region { device: u32, heap: u64, handle: u64, address: u64, size: u64 },
    /// A region was unregistered.
    Free { region: RegionKey },
    /// A region was given permissions.
    Permit { region: RegionKey, flags: u32 },
}

/// One decoded record.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Record<'a> {
    /// Names a domain for the rest of the block.
    Domain { number: u32, name: &'a [u8] },
    /// Defines the message with this index, until it is defined again.
    Message { index: usize, message: Message<'a> },
    /// A mark with the message of that index.
    Mark { time: Nanos, message: usize },
    /// The start of range `id`, with the message of that index.
    Start { time: Nanos, message: usize, id: u64 },
    /// The end of the newest open range whose id has these low 32 bits.
    End { time: Nanos, low_id: u32 },
    /// A pool operation in the domain of that number.
    Memory { time: Nanos, domain: u32, event: MemoryEvent },
    /// Anything else that this release knows. An untimed one has the time of the last event.
    Extension { time: Nanos, extension: Extension<'a> },
}
