//! Finding the blocks in a file without reading their payloads.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mstx_format::{
    BLOCK_HEADER_BYTES, BlockHeader, BlockLabel, Commit, TRACE_HEADER_BYTES, TraceHeader, state,
};

use crate::disk::open_to_read;

/// A search starts small, since messages may be full of markers.
const FIRST_SEARCH_BYTES: usize = 256;
const MAX_SEARCH_BYTES: usize = 64 * 1024;
/// A header that is being rewritten settles within a read or two.
const LIVE_ATTEMPTS: usize = 100;

#[derive(Debug)]
enum Content {
    /// Opened for each read, so that a job may have more files than a process has descriptors.
    Closed,
    /// Kept open because it may be deleted.
    Open(File),
    /// Copied because it may change.
    Copy(Vec<u32>),
}

/// A file that holds blocks.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    content: Content,
}

impl Source {
    pub(crate) fn closed(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, content: Content::Closed })
    }

    pub(crate) fn pinned(path: PathBuf) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { content: Content::Open(open_to_read(&path)?), path }))
    }

    pub(crate) fn copied(path: PathBuf, words: Vec<u32>) -> Arc<Self> {
        Arc::new(Self { path, content: Content::Copy(words) })
    }

    /// The file's name, for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Calls `use_content` with the length and a way to read.
    fn with<T>(&self, use_content: impl FnOnce(u64, &ReadAt<'_>) -> io::Result<T>) -> io::Result<T> {
        let opened;
        let file = match &self.content {
            Content::Copy(words) => {
                let bytes: &[u8] = bytemuck::cast_slice(words);
                return use_content(bytes.len() as u64, &|into, at| copy_from(bytes, into, at));
            }
            Content::Open(file) => file,
            Content::Closed => {
                opened = open_to_read(&self.path)?;
                &opened
            }
        };
        use_content(file.metadata()?.len(), &|into, at| file.read_exact_at(into, at))
    }
}

pub(crate) type ReadAt<'a> = dyn Fn(&mut [u8], u64) -> io::Result<()> + 'a;

pub(crate) fn copy_from(bytes: &[u8], into: &mut [u8], at: u64) -> io::Result<()> {
    into.copy_from_slice(bytes.get(at as usize..at as usize + into.len()).ok_or(ErrorKind::UnexpectedEof)?);
    Ok(())
}

/// A block whose header is sound, and where its payload is.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its header.
    pub header: BlockHeader,
    /// Its file.
    pub source: Arc<Source>,
    pub(crate) payload_offset: u64,
}

impl Block {
    /// Reads the payload into `payload`, and checks it.
    pub fn read(&self, payload: &mut Vec<u32>) -> io::Result<()> {
        payload.resize(self.header.commit.words as usize, 0);
        self.source.with(|_, read| read(bytemuck::cast_slice_mut(payload), self.payload_offset))?;
        if self.header.matches(payload) { Ok(()) } else { Err(io::Error::other("its checksum is wrong")) }
    }
}

fn header_at(read: &ReadAt<'_>, offset: u64) -> io::Result<BlockHeader> {
    let mut header = BlockHeader::default();
    read(bytemuck::bytes_of_mut(&mut header), offset).map(|()| header)
}

/// Calls `found` with each header and payload offset. Returns whether nothing else was there.
pub(crate) fn scan_drained(
    read: &ReadAt<'_>,
    length: u64,
    nonce: u64,
    mut found: impl FnMut(BlockHeader, u64),
) -> io::Result<bool> {
    let (mut offset, mut searched, mut is_clean) = (0, 0, true);
    while offset < length {
        let payload = offset + BLOCK_HEADER_BYTES as u64;
        let header = if payload <= length { header_at(read, offset)? } else { BlockHeader::default() };
        let end = payload + header.payload_bytes() as u64;
        if header.state == state::DRAINED && header.is_sound(nonce) && end <= length {
            found(header, payload);
            (searched, offset) = (payload, end);
        } else {
            // The last block's length may be what is damaged, so the search starts inside it.
            is_clean = false;
            offset = find_marker(read, searched, length)?;
            searched = offset + 1;
        }
    }
    Ok(is_clean)
}

/// The offset of the next word that could start a block, or `length`.
fn find_marker(read: &ReadAt<'_>, mut offset: u64, length: u64) -> io::Result<u64> {
    let marker = state::DRAINED.to_le_bytes();
    let mut window = Vec::new();
    while offset + BLOCK_HEADER_BYTES as u64 <= length {
        let bytes = (2 * window.len()).clamp(FIRST_SEARCH_BYTES, MAX_SEARCH_BYTES);
        window.resize(bytes.min((length - offset) as usize), 0);
        read(&mut window, offset)?;
        if let Some(at) = memchr::memmem::find(&window, &marker) {
            return Ok(offset + at as u64);
        }
        offset += (window.len() - (marker.len() - 1)) as u64;
    }
    Ok(length)
}

/// Appends a block as a segment holds it.
pub fn push_drained(words: &mut Vec<u32>, label: BlockLabel, commit: Commit, payload: &[u32]) {
    words.extend_from_slice(bytemuck::cast_slice(&[BlockHeader::drained(label, commit, payload)]));
    words.extend_from_slice(payload);
}

/// Adds the blocks of a segment, or of a carry file's body. Returns whether nothing else was there.
pub(crate) fn drained_blocks(source: &Arc<Source>, nonce: u64, blocks: &mut Vec<Block>) -> io::Result<bool> {
    let found =
        |header, payload_offset| blocks.push(Block { header, source: source.clone(), payload_offset });
    source.with(|length, read| scan_drained(read, length, nonce, found))
}

/// Adds the blocks in a trace file's slots, copying them if they `may_change`. Returns whether every slot
/// made sense.
pub(crate) fn slot_blocks(
    file: &File,
    path: &Path,
    trace: &TraceHeader,
    may_change: bool,
    blocks: &mut Vec<Block>,
) -> io::Result<bool> {
    let (length, source) = (file.metadata()?.len(), Source::closed(path.to_owned()));
    let read = |into: &mut [u8], at| file.read_exact_at(into, at);
    let (mut offset, mut is_clean) = (TRACE_HEADER_BYTES as u64, true);
    for index in 0.. {
        let Ok(extent) = trace.status.extent(index) else { return Ok(false) };
        let Some(extent) = extent else { break };
        for _ in 0..extent.slots {
            let payload_offset = offset + BLOCK_HEADER_BYTES as u64;
            if payload_offset > length {
                return Ok(false);
            }
            let mut is_settled = false;
            for _ in 0..if may_change { LIVE_ATTEMPTS } else { 1 } {
                let header = header_at(&read, offset)?;
                let fits = BLOCK_HEADER_BYTES + header.payload_bytes() <= extent.slot_bytes
                    && payload_offset + header.payload_bytes() as u64 <= length;
                let block = match header.state {
                    state::FREE | state::CLAIMED => None,
                    state::LIVE | state::FULL
                        if fits && header.is_sound(trace.identity.nonce) && may_change =>
                    {
                        let Some(block) = copy_live(&read, path, header, offset)? else { continue };
                        Some(block)
                    }
                    state::LIVE | state::FULL if fits && header.is_sound(trace.identity.nonce) => {
                        Some(Block { header, source: source.clone(), payload_offset })
                    }
                    _ => continue,
                };
                blocks.extend(block);
                is_settled = true;
                break;
            }
            is_clean &= is_settled;
            offset += extent.slot_bytes as u64;
        }
    }
    Ok(is_clean)
}

/// Copies a block that its thread may be extending, or `None` if the slot was reused meanwhile.
fn copy_live(read: &ReadAt<'_>, path: &Path, header: BlockHeader, offset: u64) -> io::Result<Option<Block>> {
    use std::sync::atomic::{Ordering, fence};
    let mut payload = vec![0u32; header.commit.words as usize];
    fence(Ordering::Acquire);
    read(bytemuck::cast_slice_mut(&mut payload), offset + BLOCK_HEADER_BYTES as u64)?;
    fence(Ordering::Acquire);
    let is_whole = header_at(read, offset)?.label == header.label && header.matches(&payload);
    Ok(is_whole.then(|| Block {
        header,
        source: Source::copied(path.to_owned(), payload),
        payload_offset: 0,
    }))
}
