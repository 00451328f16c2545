//! A process's carry file: which of its blocks a storage limit has deleted, and what later events need of them.
//!
//! ```text
//! carry | Eviction | Shortfall | interval count, checksum | intervals of block numbers | blocks
//! ```
//!
//! It is only ever replaced whole. A block whose number it lists is deleted, wherever a copy may still be, so a
//! deleter can be killed at any point and no event is counted twice. Format 1 has only the first and last parts.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use mstx_format::{BlockHeader, Eviction, Identity, Shortfall, checksum};

use crate::index::{copy_from, scan_drained};
use crate::{disk, names};

/// A block whose checksum is right.
pub(crate) type WholeBlock<'a> = (BlockHeader, &'a [u32]);

/// What a storage limit has deleted of one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deletion {
    /// How much, and up to when.
    pub eviction: Eviction,
    /// What was open then, and did not fit the carry file.
    pub shortfall: Shortfall,
}

/// Block numbers, as disjoint half-open intervals in order. Only live blocks leave gaps, so there are few.
#[derive(Debug, Default)]
pub(crate) struct BlockSet(Vec<[u64; 2]>);

impl BlockSet {
    pub fn contains(&self, number: u64) -> bool {
        self.0
            .get(self.0.partition_point(|[_, end]| *end <= number))
            .is_some_and(|[first, _]| *first <= number)
    }

    pub fn extend(&mut self, numbers: impl Iterator<Item = u64>) {
        self.0.extend(numbers.map(|number| [number, number.saturating_add(1)]));
        self.0.sort_unstable();
        self.0.dedup_by(|[first, end], earlier| {
            let touches = *first <= earlier[1];
            earlier[1] = if touches { earlier[1].max(*end) } else { earlier[1] };
            touches
        });
    }
}

/// A carry file's content.
#[derive(Debug, Default)]
pub(crate) struct Carry {
    pub deletion: Deletion,
    pub deleted_blocks: BlockSet,
    /// Drained blocks, back to back.
    pub body: Vec<u32>,
}

impl Carry {
    /// Reads that of the process whose trace file is `trace`. It has none until something is deleted.
    pub fn read(trace: &Path, identity: &Identity) -> io::Result<Self> {
        let mut words = match disk::open_to_read(&names::carry_path(trace)).and_then(read_words) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            words => words?,
        };
        let (mut carry, head_bytes) =
            Self::parse_head(bytemuck::cast_slice(&words), identity).ok_or(io::Error::other("damaged"))?;
        words.drain(..head_bytes / 4);
        carry.body = words;
        Ok(carry)
    }

    fn parse_head(bytes: &[u8], identity: &Identity) -> Option<(Self, usize)> {
        let (mut carry, mut rest) = (Self::default(), bytes);
        carry.deletion.eviction = take(&mut rest)?;
        if identity.version() > 1 {
            carry.deletion.shortfall = take(&mut rest)?;
            let [intervals, _]: [u32; 2] = take(&mut rest)?;
            carry.deleted_blocks.0 = bytemuck::pod_collect_to_vec(rest.split_off(..16 * intervals as usize)?);
        }
        let head = carry.head(identity);
        bytes.starts_with(&head).then_some((carry, head.len()))
    }

    /// What precedes the body in the file.
    pub fn head(&self, identity: &Identity) -> Vec<u8> {
        let mut bytes = bytemuck::bytes_of(&self.deletion.eviction.sealed(identity.nonce)).to_vec();
        if identity.version() > 1 {
            let shortfall = bytemuck::bytes_of(&self.deletion.shortfall);
            let intervals = bytemuck::cast_slice(&self.deleted_blocks.0);
            let fields = [self.deleted_blocks.0.len() as u32, checksum(shortfall, intervals)];
            bytes.extend([shortfall, bytemuck::bytes_of(&fields), intervals].concat());
        }
        bytes
    }
}

impl Deletion {
    /// A carry file that says this and no more, for a copy of the process that has only the blocks left.
    pub fn carry_file(self, identity: &Identity) -> Vec<u8> {
        // The doubts about lost ends and frees have been applied to those blocks.
        let mut shortfall = Shortfall::default();
        (shortfall.ranges, shortfall.regions) = (self.shortfall.ranges, self.shortfall.regions);
        Carry { deletion: Self { shortfall, ..self }, ..Carry::default() }.head(identity)
    }
}

fn take<T: bytemuck::Pod>(bytes: &mut &[u8]) -> Option<T> {
    bytes.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// As much of a file as it has now.
pub(crate) fn read_words(mut file: File) -> io::Result<Vec<u32>> {
    let mut words = vec![0; file.metadata()?.len() as usize / 4];
    file.read_exact(bytemuck::cast_slice_mut(&mut words)).map(|()| words)
}

/// The intact blocks among drained ones.
pub(crate) fn whole_blocks(words: &[u32], nonce: u64) -> Vec<WholeBlock<'_>> {
    let (bytes, mut blocks): (&[u8], _) = (bytemuck::cast_slice(words), Vec::new());
    let found = |header: BlockHeader, at: u64| {
        let payload = bytemuck::try_cast_slice(&bytes[at as usize..][..header.payload_bytes()]);
        blocks
            .extend(payload.ok().filter(|payload| header.matches(payload)).map(|payload| (header, payload)));
    };
    // Reading from memory cannot fail.
    let _ = scan_drained(&|into, at| copy_from(bytes, into, at), bytes.len() as u64, nonce, found);
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_numbers_share_an_interval() {
        let mut set = BlockSet::default();
        set.extend([7, 0, 1, 3].into_iter());
        set.extend([2, 3, 9].into_iter());
        assert_eq!(set.0, [[0, 4], [7, 8], [9, 10]]);
        assert_eq!((0..11).filter(|&number| set.contains(number)).collect::<Vec<_>>(), [0, 1, 2, 3, 7, 9]);
    }
}
