//! The header in front of every block, the same in a slot and in a segment.

use bytemuck::{Pod, Zeroable};

use crate::Nanos;

#[cfg(target_endian = "big")]
compile_error!("traces are little-endian, and are mapped as they are");

/// A thread's first slot: small, since most threads and processes say little.
pub const MIN_SLOT_BYTES: usize = 16 * 1024;
/// Large enough to spread the cost of a drain and of defining names; small enough for 16-bit word offsets.
pub const MAX_SLOT_BYTES: usize = 256 * 1024;
/// The size of a [`BlockHeader`].
pub const BLOCK_HEADER_BYTES: usize = size_of::<BlockHeader>();

/// The values of [`BlockHeader::state`].
pub mod state {
    /// The slot is unused.
    pub const FREE: u32 = 0;
    /// A thread is writing the header.
    pub const CLAIMED: u32 = u32::from_le_bytes(*b"\xb1own");
    /// A thread is appending records.
    pub const LIVE: u32 = u32::from_le_bytes(*b"\xb2liv");
    /// The block waits for the launcher.
    pub const FULL: u32 = u32::from_le_bytes(*b"\xb4ful");
    /// The block is in a segment.
    pub const DRAINED: u32 = u32::from_le_bytes(*b"\xb8seg");
}

/// How much of a block exists, published in one store after each event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Commit {
    /// The payload's length.
    pub words: u32,
    /// The wrapping sum of the payload's words and the block's sequence number. It costs one addition a
    /// call, and guards the blocks that a kill leaves undrained.
    pub sum: u32,
}

/// The part of a block's header that is fixed when the block begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockLabel {
    /// Counts the process's blocks from 0, so it orders a thread's blocks and tells copies apart.
    pub sequence: u64,
    /// Counts the process's threads from 0. Unlike `tid` it never repeats.
    pub thread: u64,
    /// No event in the block is earlier.
    pub base: Nanos,
    /// The thread's name, padded with zeros.
    pub name: [u8; 16],
    /// The kernel's id for the thread.
    pub tid: u32,
    /// Set by [`sealed`](Self::sealed).
    pub crc: u32,
}

impl BlockLabel {
    /// Adds the checksum. It covers the process's nonce, so another process's block never passes for ours.
    pub fn sealed(mut self, nonce: u64) -> Self {
        self.crc = 0;
        self.crc = checksum(&nonce.to_le_bytes(), bytemuck::bytes_of(&self));
        self
    }
}

/// What precedes a block's payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockHeader {
    /// One of [`state`].
    pub state: u32,
    /// The CRC-32 of the commit and the payload, once drained.
    pub payload_crc: u32,
    /// How much follows.
    pub commit: Commit,
    /// Whose block it is.
    pub label: BlockLabel,
}

impl BlockHeader {
    /// The header that this block has in a segment.
    pub fn drained(label: BlockLabel, commit: Commit, payload: &[u32]) -> Self {
        Self { state: state::DRAINED, payload_crc: payload_crc(commit, payload), commit, label }
    }

    /// The payload's length in bytes.
    pub fn payload_bytes(&self) -> usize {
        self.commit.words as usize * 4
    }

    /// Whether the label is intact and the length is possible.
    pub fn is_sound(&self, nonce: u64) -> bool {
        self.label.sealed(nonce) == self.label && BLOCK_HEADER_BYTES + self.payload_bytes() <= MAX_SLOT_BYTES
    }

    /// Whether `payload` is what was committed.
    pub fn matches(&self, payload: &[u32]) -> bool {
        if self.state == state::DRAINED {
            self.payload_crc == payload_crc(self.commit, payload)
        } else {
            self.commit.sum == word_sum(payload).wrapping_add(self.label.sequence as u32)
        }
    }
}

fn payload_crc(commit: Commit, payload: &[u32]) -> u32 {
    checksum(bytemuck::bytes_of(&commit), bytemuck::cast_slice(payload))
}

/// The CRC-32 of two parts, one after the other.
pub fn checksum(first: &[u8], second: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(first);
    hasher.update(second);
    hasher.finalize()
}

#[inline(always)]
pub(crate) fn word_sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}
