//! Finds the messages that the current block has already defined.

use bytemuck::Zeroable;

use crate::record::{MESSAGES_PER_TABLE, Message};
use crate::text_hash::{hash_text, same_text};

/// At most half full, so probes stay short and always end.
const BUCKETS: usize = 2 * MESSAGES_PER_TABLE;
const TAG_SHIFT: u32 = 28;
const INDEX_SHIFT: u32 = 16;

/// An open-addressed table of definitions. The texts stay in the block, and are compared on every hit
/// because callers reuse their buffers.
#[derive(Zeroable)]
#[repr(C)]
pub(crate) struct MessageTable {
    defined: u32,
    /// 0, or four bits of the hash, the message's index, and 1 + the word at which its definition starts.
    buckets: [u32; BUCKETS],
}

/// Where a message that was not found belongs.
#[derive(Clone, Copy)]
pub(crate) struct Vacancy {
    hash: u64,
    bucket: usize,
}

fn tag(hash: u64) -> u32 {
    (hash >> 60) as u32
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
        let hash = hash_text(message.text, message.stream ^ u64::from(message.domain) << 20);
        let mut bucket = hash as usize % BUCKETS;
        loop {
            let entry = self.buckets[bucket];
            if entry == 0 {
                return Err(Vacancy { hash, bucket });
            }
            let start = usize::from(entry as u16).wrapping_sub(1);
            if entry >> TAG_SHIFT == tag(hash) && defines(payload, start, message) == Some(true) {
                return Ok((entry >> INDEX_SHIFT) % MESSAGES_PER_TABLE as u32);
            }
            bucket = (bucket + 1) % BUCKETS;
        }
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
            tag(vacancy.hash) << TAG_SHIFT | index << INDEX_SHIFT | (start as u32 + 1);
        self.defined += 1;
        index
    }
}

#[inline(always)]
fn defines(payload: &[u32], start: usize, message: &Message<'_>) -> Option<bool> {
    let (&[head, domain], mut rest) = payload.get(start..)?.split_first_chunk()?;
    if head != message.head() || domain != message.domain {
        return Some(false);
    }
    if message.stream != 0 {
        let stream;
        (stream, rest) = rest.split_first_chunk::<2>()?;
        if bytemuck::cast::<_, u64>(*stream) != message.stream {
            return Some(false);
        }
    }
    Some(same_text(message.text, bytemuck::cast_slice(rest).get(..message.text.len())?))
}
