//! Deleting a segment without losing the ranges and heaps that are still open.
//!
//! A process's carry file holds those records in blocks with their original labels, so readers treat them as
//! any others. It also holds ends whose starts are in files that are not deleted yet.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use mstx_format::{
    BlockHeader, Decoder, Encoder, Eviction, MAX_SLOT_BYTES, MESSAGES_PER_TABLE, MemoryEvent, Message, Nanos,
    Record,
};

use crate::index::{copy_from, scan_drained};
use crate::trace_file::read_header;
use crate::{disk, names};

/// Where a carry file's blocks start.
pub(crate) const START: u64 = size_of::<Eviction>() as u64;
/// What one kept record takes at most, besides its texts: a block header and the records around it.
const KEPT_OVERHEAD_BYTES: u64 = 128;

/// The counts and the bytes of a carry file. A process has none until a segment is deleted.
pub(crate) fn read(path: &Path, nonce: u64) -> io::Result<(Eviction, Vec<u8>)> {
    let mut bytes = Vec::new();
    match disk::open_to_read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Default::default()),
        file => file?.read_to_end(&mut bytes)?,
    };
    let eviction = bytes.get(..START as usize).map(bytemuck::pod_read_unaligned::<Eviction>);
    let eviction = eviction.filter(|eviction| eviction.sealed(nonce) == *eviction);
    Ok((eviction.ok_or_else(|| io::Error::other("damaged"))?, bytes))
}

/// Adds a block's events to the deleted ones.
pub(crate) fn count(header: &BlockHeader, payload: &[u32], deleted: &mut Eviction) {
    let mut decoder = Decoder::new(header.label.base);
    while let Ok(Some(record)) = decoder.next(payload) {
        let is_event =
            !matches!(record, Record::Domain { .. } | Record::Message { .. } | Record::Extension { .. });
        deleted.events += u64::from(is_event);
    }
    deleted.until = deleted.until.max(decoder.time());
}

#[derive(Clone, Copy)]
enum Half<'a> {
    Start(u64, Message<'a>),
    End(u32),
    Memory(u32, MemoryEvent),
}

/// An event that needs another to complete it.
#[derive(Clone, Copy)]
struct Kept<'a> {
    /// Its block, and its place in the block.
    order: (usize, usize),
    time: Nanos,
    half: Half<'a>,
    domain_name: &'a [u8],
}

impl Kept<'_> {
    /// What the two halves share, and whether this is the second.
    fn key(&self) -> ((bool, u64), bool) {
        match self.half {
            Half::Start(id, _) => ((false, u64::from(id as u32)), false),
            Half::End(low_id) => ((false, u64::from(low_id)), true),
            Half::Memory(_, MemoryEvent::HeapEnd { handle }) => ((true, handle), true),
            Half::Memory(_, MemoryEvent::Heap { handle, .. }) => ((true, handle), false),
            Half::Memory(..) => ((true, 0), false),
        }
    }

    fn bytes(&self) -> u64 {
        let text = if let Half::Start(_, message) = self.half { message.text.len() } else { 0 };
        KEPT_OVERHEAD_BYTES + (text + self.domain_name.len()) as u64
    }
}

/// Deletes a segment. The new carry file replaces the old in one step, and names the segment, so that a kill
/// at any point neither loses an event nor counts one twice.
pub(crate) fn delete_segment(trace: &Path, number: u64, limit: u64) -> io::Result<()> {
    let nonce = read_header(&File::open(trace)?)?.identity.nonce;
    let (carry_path, segment_path) = (names::carry_path(trace), names::segment_path(trace, number));
    let (mut eviction, carried) = read(&carry_path, nonce)?;
    if !carried.is_empty() {
        let _ = std::fs::remove_file(names::segment_path(trace, eviction.last_segment));
        if eviction.last_segment == number {
            return Ok(());
        }
    }
    let segment = std::fs::read(&segment_path)?;
    let mut blocks = Vec::new();
    for (bytes, start) in [(&carried, START), (&segment, 0)] {
        scan_drained(
            &|into, at| copy_from(bytes, into, at),
            start,
            bytes.len() as u64,
            nonce,
            |header, at| {
                let payload = bytemuck::try_cast_slice(&bytes[at as usize..][..header.payload_bytes()]);
                blocks.extend(
                    payload.ok().filter(|payload| header.matches(payload)).map(|payload| (header, payload)),
                );
            },
        )?;
    }
    let kept = unpaired(&blocks, &mut eviction, limit / 16);
    eviction.blocks += blocks.len() as u64;
    let body = encode(&blocks, &kept, &mut eviction);
    eviction.last_segment = number;

    let draft = carry_path.with_extension("new");
    let _ = std::fs::remove_file(&draft);
    disk::append_at(&disk::create_private(&draft)?, 0, bytemuck::bytes_of(&eviction.sealed(nonce)), &body)?;
    std::fs::rename(draft, carry_path)?;
    std::fs::remove_file(segment_path)
}

/// Counts every event as deleted, and returns in order those whose other half is not among them.
fn unpaired<'a>(
    blocks: &[(BlockHeader, &'a [u32])],
    deleted: &mut Eviction,
    max_bytes: u64,
) -> Vec<Kept<'a>> {
    let mut kept: Vec<Kept<'a>> = Vec::new();
    let mut messages = vec![Message::new(&[], 0, 0); MESSAGES_PER_TABLE];
    let mut domains = BTreeMap::new();
    for (block, &(header, payload)) in blocks.iter().enumerate() {
        let mut decoder = Decoder::new(header.label.base);
        while let Ok(Some(record)) = decoder.next(payload) {
            let (time, half, domain) = match record {
                Record::Domain { number, name } => {
                    domains.insert(number, name);
                    continue;
                }
                Record::Message { index, message } => {
                    messages[index] = message;
                    continue;
                }
                Record::Extension { .. } => continue,
                Record::Start { time, message, id } => {
                    (time, Some(Half::Start(id, messages[message])), messages[message].domain)
                }
                Record::End { time, low_id } => {
                    // Most ends close the latest start, which keeps the list short.
                    let closed = kept.pop_if(|last| last.key() == ((false, low_id.into()), false));
                    (time, closed.is_none().then_some(Half::End(low_id)), 0)
                }
                Record::Memory {
                    time,
                    domain,
                    event: event @ (MemoryEvent::Heap { .. } | MemoryEvent::HeapEnd { .. }),
                } => (time, Some(Half::Memory(domain, event)), domain),
                Record::Mark { time, .. } | Record::Memory { time, .. } => (time, None, 0),
            };
            deleted.events += 1;
            deleted.until = deleted.until.max(time);
            if let Some(half) = half {
                let domain_name = if domain == 0 { None } else { domains.get(&domain).copied() };
                let order = (block, deleted.events as usize);
                kept.push(Kept { order, time, half, domain_name: domain_name.unwrap_or_default() });
            }
        }
    }
    kept.sort_unstable_by_key(|kept| (kept.key(), kept.time));
    let mut alone = Vec::new();
    for event in kept {
        let (key, is_second) = event.key();
        if !is_second || alone.pop_if(|last: &mut Kept<'_>| last.key() == (key, false)).is_none() {
            alone.push(event);
        }
    }
    // A program that leaks ranges must not fill the limit with them. The outermost, which are the oldest,
    // say the most about where it is.
    alone.sort_unstable_by_key(|kept| (kept.key().1, kept.time));
    let mut bytes = 0;
    alone.retain(|kept| {
        bytes += kept.bytes();
        bytes <= max_bytes
    });
    alone.sort_unstable_by_key(|kept| kept.order);
    alone
}

/// The carry file's blocks. What they hold is taken off the count of what is deleted.
fn encode(blocks: &[(BlockHeader, &[u32])], kept: &[Kept<'_>], deleted: &mut Eviction) -> Vec<u8> {
    let mut encoder: Box<Encoder> = bytemuck::zeroed_box();
    let mut payload = vec![0; (MAX_SLOT_BYTES - mstx_format::BLOCK_HEADER_BYTES) / 4];
    let mut bytes = Vec::new();
    for events in kept.chunk_by(|left, right| left.order.0 == right.order.0) {
        let label = blocks[events[0].order.0].0.label;
        encoder.begin(&label);
        for &Kept { time, half, domain_name, .. } in events {
            let result = match half {
                Half::Start(id, message) => {
                    encoder.named(&mut payload, time, Some(id), &message, || domain_name)
                }
                Half::End(low_id) => encoder.end(&mut payload, time, low_id),
                Half::Memory(domain, event) => {
                    encoder.memory(&mut payload, time, domain, event, || domain_name)
                }
            };
            deleted.events -= u64::from(result.is_ok());
        }
        let payload = &payload[..encoder.commit().words as usize];
        bytes.extend_from_slice(bytemuck::bytes_of(&BlockHeader::drained(label, encoder.commit(), payload)));
        bytes.extend_from_slice(bytemuck::cast_slice(payload));
        deleted.blocks -= 1;
    }
    bytes
}
