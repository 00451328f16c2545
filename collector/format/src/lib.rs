//! The trace format, as plain data: this crate does no I/O. `docs/trace-format.md` specifies it.
//!
//! A **session** is a folder. Each process has a **trace file**: a [`TraceHeader`], then **slots**. A thread
//! appends **records** to the **block** in its slot, and a full block is **drained** to a **segment** file so
//! that the slot can be used again.
//!
//! ```text
//! trace file   | header | slot | slot | slot ...        mapped by the process
//! segment      | block | block | block ...              appended by one writer
//! block        | block header | record | record ...     one thread's events, in time order
//! ```
//!
//! Invariants:
//! - A block stands alone. It names its thread, has its own time base, and defines every message and domain
//!   that it uses.
//! - Only the words that a block's [`Commit`] covers exist, and they never change until the block is drained.
//! - A record that is new since format 1 is an [`Extension`]: it carries its length, so any reader can skip it.
//! - Every number carries a check, so damage is detected instead of decoded.

#![forbid(unsafe_code)]

mod block;
mod decoder;
mod encoder;
mod extension;
mod header;
mod loss;
mod message_table;
mod record;
mod tally;
mod text_hash;
mod time;
mod value;

pub use block::{
    BLOCK_HEADER_BYTES, BlockHeader, BlockLabel, Commit, MAX_SLOT_BYTES, MIN_SLOT_BYTES, checksum, state,
};
pub use decoder::{Decoder, Malformed};
pub use encoder::{BlockFull, Encoder};
pub use extension::{Extension, TaskParent, Termination, TrackId, TrackKind};
pub use header::{
    Counter, Draining, Extent, HeaderError, Identity, MAX_EXTENTS, Misuse, Status, TRACE_HEADER_BYTES,
    TraceHeader, VERSION,
};
pub use loss::{DropCause, DropCauses, Eviction, Shortfall};
pub use record::{
    DEFAULT_DOMAIN, MAX_DOMAIN_BYTES, MAX_MESSAGE_BYTES, MESSAGES_PER_TABLE, MemoryEvent, Message, Record,
    RegionKey, WORKSPACE_DOMAIN, is_framework_domain,
};
pub use tally::{DamagedTally, Tally};
pub use text_hash::{hash_text, same_text};
pub use time::Nanos;
pub use value::{Argument, Arguments, Key, MAX_ARGUMENTS, MAX_KEY_BYTES, MAX_VALUE_BYTES, Value};

/// Copies as much of `text` as fits into a zero-padded field.
pub fn padded<const N: usize>(text: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| text.get(at).copied().unwrap_or(0))
}

/// The text of a zero-padded field.
pub fn unpadded(field: &[u8]) -> &[u8] {
    field.split(|&byte| byte == 0).next().unwrap_or(field)
}
