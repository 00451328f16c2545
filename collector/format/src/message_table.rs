//! Finds the messages that the current block has already defined.

use bytemuck::Zeroable;

use crate::record::{MESSAGES_PER_TABLE, Message};
use crate::text_hash::{MAX_SHORT_BYTES, hash_text, same_text};

/// At most half full, so probes stay short and always end.
const BUCKETS: usize = 2 * MESSAGES_PER_TABLE;
const START_SHIFT: u32 = 16;
/// Where a record has the index, so that it needs no shifting.
const INDEX_SHIFT: u32 = 2;
const TAG_MASK: u32 = 0xc003;
const SHORT_DEFINITION_WORDS: usize = 4 + MAX_SHORT_BYTES / 4;

/// An open-addressed table of definitions. The texts stay in the block, and are compared on every hit
/// because callers reuse their buffers.
#[derive(Zeroable)]
#[repr(C)]
pub(crate) struct MessageTable {
    defined: u32,
    /// 0, or four bits of the hash, the message's index, and the complement of the word at which its
    /// definition starts.
    buckets: [u32; BUCKETS],
}

/// Where a message that was not found belongs.
#[derive(Clone, Copy)]
pub(crate) struct Vacancy {
    hash: u64,
    bucket: usize,
}

fn tag(hash: u64) -> u32 {
    (hash >> 48) as u32 & TAG_MASK
}

#[inline(always)]
fn start(entry: u32) -> usize {
    (!entry >> START_SHIFT) as usize
}

#[inline(always)]
fn index(entry: u32) -> u32 {
    (entry >> INDEX_SHIFT) % MESSAGES_PER_TABLE as u32
}

#[inline(always)]
fn hash(message: &Message<'_>) -> u64 {
    hash_text(message.text, message.stream ^ u64::from(message.domain))
}

impl MessageTable {
    pub fn clear(&mut self) {
        // A new table's pages are left untouched.
        if self.defined != 0 {
            self.defined = 0;
            self.buckets.fill(0);
        }
    }

    /// The message's index.
    #[inline(always)]
    pub fn find(&self, payload: &[u32], message: &Message<'_>) -> Result<u32, Vacancy> {
        let hash = hash(message);
        let mut bucket = hash as usize % BUCKETS;
        loop {
            let entry = self.buckets[bucket];
            if entry == 0 {
                return Err(Vacancy { hash, bucket });
            }
            if entry & TAG_MASK == tag(hash)
                && defines(payload.get(start(entry)..).unwrap_or_default(), message) == Some(true)
            {
                return Ok(index(entry));
            }
            bucket = (bucket + 1) % BUCKETS;
        }
    }

    /// [`find`](Self::find) for a short text in the first bucket tried, which takes no loop and no call.
    #[inline(always)]
    pub fn find_short(&self, payload: &[u32], message: &Message<'_>) -> Option<u32> {
        // Each arm is compiled for its own lengths, so the length is tested once.
        match message.text.len() {
            16..=32 => self.find_first(payload, message),
            8..16 => self.find_first(payload, message),
            length if length > MAX_SHORT_BYTES => None,
            33.. => self.find_first(payload, message),
            4..8 => self.find_first(payload, message),
            0..4 => self.find_first(payload, message),
        }
    }

    #[inline(always)]
    fn find_first(&self, payload: &[u32], message: &Message<'_>) -> Option<u32> {
        let entry = self.buckets[hash(message) as usize % BUCKETS];
        // One check of a fixed window covers every read. An empty bucket's start is out of bounds.
        let start = start(entry);
        defines(payload.get(start..start + SHORT_DEFINITION_WORDS)?, message)?.then_some(index(entry))
    }

    /// Notes a definition that starts at word `start`, and returns its index.
    #[inline]
    pub fn insert(&mut self, vacancy: Vacancy, start: usize) -> u32 {
        let mut bucket = vacancy.bucket;
        if self.defined as usize == MESSAGES_PER_TABLE {
            self.clear();
            bucket = vacancy.hash as usize;
        }
        let index = self.defined;
        self.buckets[bucket % BUCKETS] =
            tag(vacancy.hash) | index << INDEX_SHIFT | !(start as u32) << START_SHIFT;
        self.defined += 1;
        index
    }
}

#[inline(always)]
fn defines(words: &[u32], message: &Message<'_>) -> Option<bool> {
    let (head, mut rest) = words.split_first_chunk::<2>()?;
    if bytemuck::cast::<_, u64>(*head) != u64::from(message.domain) << 32 | u64::from(message.head()) {
        return None;
    }
    if message.stream != 0 {
        let stream;
        (stream, rest) = rest.split_first_chunk::<2>()?;
        if bytemuck::cast::<_, u64>(*stream) != message.stream {
            return None;
        }
    }
    Some(same_text(message.text, bytemuck::cast_slice(rest).get(..message.text.len())?))
}
