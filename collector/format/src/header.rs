//! The start of a trace file: who the process is, and what became of it.

use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

use crate::block::{MAX_SLOT_BYTES, MIN_SLOT_BYTES, checksum};
use crate::{DamagedTally, DropCauses, Nanos, Tally};

/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u32 = 2;
/// The first slot starts here.
pub const TRACE_HEADER_BYTES: usize = 4096;
/// Extents grow by a quarter each, so this many hold more slots than a process can have threads.
pub const MAX_EXTENTS: usize = 192;
const REMEMBERED_SWITCHES: usize = 128;
const MAGIC: [u8; 8] = *b"\x89MSTX\r\n\x1a";

/// Why a file's header cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    /// The magic bytes are missing.
    #[error("not an mstx trace; name a session folder, a .mstx file in one, or an archive")]
    NotATrace,
    /// A later release wrote it.
    #[error("trace format {0} is newer than this mstx reads (format {VERSION}); upgrade mstx")]
    Newer(u32),
    /// A check failed.
    #[error("the trace's header is damaged; copy the file again from where it was recorded")]
    Damaged,
}

impl From<DamagedTally> for HeaderError {
    fn from(_: DamagedTally) -> Self {
        Self::Damaged
    }
}

/// What is known of a process when its trace file is created. Texts are padded with zeros.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Identity {
    magic: [u8; 8],
    version: u32,
    crc: u32,
    /// Random; it tells processes with equal pids apart.
    pub nonce: u64,
    /// The process id, in its own namespace.
    pub pid: u32,
    /// The parent's process id.
    pub parent_pid: u32,
    /// The rank in a distributed job, or -1.
    pub rank: i64,
    /// No event is earlier.
    pub start: Nanos,
    /// Added to a [`Nanos`], it gives Unix-epoch nanoseconds.
    pub wall_offset: i64,
    /// 1 if the program made calls before this trace could hold them: it was forked, or began recording late.
    pub has_unseen_past: u32,
    /// 1 if it is a launcher, whose blocks say what it saw of the program and the host.
    pub is_launcher: u32,
    /// The kernel's boot id, as text. Times with equal boot ids are on one clock.
    pub boot_id: [u8; 40],
    /// The host's name.
    pub host: [u8; 64],
    /// The command line, with spaces between the arguments.
    pub command: [u8; 512],
}

impl Identity {
    /// Adds the magic bytes, version and checksum.
    pub fn sealed(mut self) -> Self {
        (self.magic, self.version) = (MAGIC, VERSION);
        Self { crc: self.checksum(), ..self }
    }

    fn checksum(self) -> u32 {
        checksum(&[], bytemuck::bytes_of(&Self { crc: 0, ..self }))
    }

    /// The format of the process's files.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Reads and checks the identity at the start of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self, HeaderError> {
        let rest = bytes.strip_prefix(&MAGIC).ok_or(HeaderError::NotATrace)?;
        match rest.first_chunk().map(|version| u32::from_le_bytes(*version)) {
            Some(version) if version > VERSION => return Err(HeaderError::Newer(version)),
            Some(1..) if bytes.len() >= TRACE_HEADER_BYTES => {}
            _ => return Err(HeaderError::Damaged),
        }
        let identity: Self = bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()]);
        if identity.checksum() == identity.crc { Ok(identity) } else { Err(HeaderError::Damaged) }
    }
}

/// A call that broke the interface's rules, and so recorded nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// The domain handle was never issued.
    UnknownDomain,
    /// The domain had been destroyed.
    DestroyedDomain,
    /// The domain's name was null or too long, or there were too many domains.
    BadDomainName,
    /// A heap or batch descriptor, or its array, was null, or a reference had an unknown type.
    BadDescriptor,
    /// A batch's count was past the limit.
    OversizedBatch,
}

impl Misuse {
    /// Every kind, in the order of [`Status::misuse`].
    pub const ALL: [Self; 5] = [
        Self::UnknownDomain,
        Self::DestroyedDomain,
        Self::BadDomainName,
        Self::BadDescriptor,
        Self::OversizedBatch,
    ];
}

/// The numbers in [`Status`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The next block's sequence number.
    NextBlock,
    /// Blocks that were made visible. A reader that finds fewer knows that some are missing.
    Blocks,
    /// The next segment's number.
    NextSegment,
    /// Calls that should have been recorded and were not.
    Dropped,
    /// When the first of them was made.
    FirstDropTime,
    /// When the last of them was made.
    LastDropTime,
    /// Times that the cycle counter jumped against the monotonic clock.
    ClockJumps,
    /// When the process ended normally.
    ExitTime,
    /// Times that recording was paused or resumed.
    Switches,
    /// The inode of its pid namespace, or 0 if that is unknown.
    PidNamespace,
    /// 1 if its mapping keeps the file's `flock`, so that a free lock shows that it has ended.
    KeepsLock,
    /// 1 if another process has seen that it has ended.
    SeenEnded,
    /// Times that a storage limit has counted its events as deleted, and so is about to remove it.
    Retirements,
}

/// A run of equal slots. Extents follow each other with no gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The size of each slot: a power of two.
    pub slot_bytes: usize,
    /// How many slots.
    pub slots: usize,
}

impl Extent {
    /// Its size in the file.
    pub fn bytes(self) -> usize {
        self.slot_bytes * self.slots
    }
}

/// The part of the header that changes while the process runs.
#[derive(Debug, Zeroable)]
#[repr(C)]
pub struct Status {
    _unused: u64,
    counters: [Tally; 16],
    misuse: [Tally; 8],
    extents: [Tally; MAX_EXTENTS],
    switches: [Tally; REMEMBERED_SWITCHES],
    /// Why its calls were dropped.
    pub drop_causes: DropCauses,
    /// Readers ignore it.
    pub draining: Draining,
}

/// What a process and its launcher share about the draining of its blocks.
#[derive(Debug, Zeroable)]
#[repr(C)]
pub struct Draining {
    /// The size of the slots that wait for the launcher.
    pub queued_bytes: AtomicU64,
    /// The length that the process would like its trace file to have.
    pub wanted_length: AtomicU64,
    /// The length that has space on the disk.
    pub granted_length: AtomicU64,
    /// Where the next block goes, if all writers share one series of segments.
    pub segment_cursor: AtomicU64,
    /// 1 once the launcher has the file.
    pub is_served: AtomicU32,
    /// Why the launcher's last write failed, as a [`DropCause::code`](crate::DropCause::code), or 0.
    pub failure: AtomicU32,
}

impl Status {
    /// One of the numbers.
    pub fn counter(&self, counter: Counter) -> &Tally {
        &self.counters[counter as usize]
    }

    /// The count of one kind of misuse.
    pub fn misuse(&self, kind: Misuse) -> &Tally {
        &self.misuse[kind as usize]
    }

    /// Fails if any count or time is damaged.
    pub fn check(&self) -> Result<(), DamagedTally> {
        self.counters
            .iter()
            .chain(&self.misuse)
            .chain(&self.switches)
            .chain(self.drop_causes.0.as_flattened())
            .try_for_each(|tally| tally.get().map(drop))
    }

    /// The extent with this index, if the file has it.
    pub fn extent(&self, index: usize) -> Result<Option<Extent>, DamagedTally> {
        let value = self.extents.get(index).map_or(Ok(0), Tally::get)?;
        let extent = Extent { slot_bytes: 1 << (value % 32), slots: (value / 32) as usize };
        match value {
            0 => Ok(None),
            ..0x1_0000_0000 if (MIN_SLOT_BYTES..=MAX_SLOT_BYTES).contains(&extent.slot_bytes) => {
                Ok(Some(extent))
            }
            _ => Err(DamagedTally),
        }
    }

    /// Publishes an extent whose space is in the file.
    pub fn set_extent(&self, index: usize, extent: Extent) {
        self.extents[index].set(extent.slots as u64 * 32 + u64::from(extent.slot_bytes.ilog2()));
    }

    /// Its bytes in a trace file that has no slots.
    pub fn bytes_without_extents(&self) -> Vec<u8> {
        let (unused, extents) = ([Tally::default()], [(); MAX_EXTENTS].map(|()| Tally::default()));
        let lists: [&[Tally]; 6] = [
            &unused,
            &self.counters,
            &self.misuse,
            &extents,
            &self.switches,
            self.drop_causes.0.as_flattened(),
        ];
        lists.into_iter().flatten().flat_map(Tally::to_bytes).collect()
    }

    /// Notes that recording was resumed or paused.
    pub fn log_switch(&self, time: Nanos, is_recording: bool) {
        let index = self.counter(Counter::Switches).add(1) as usize % REMEMBERED_SWITCHES;
        self.switches[index].set(time.0 / 1000 * 2 + u64::from(is_recording));
    }

    /// The newest switches, oldest first, and whether older ones were forgotten.
    pub fn switches(&self) -> Result<(Vec<(Nanos, bool)>, bool), DamagedTally> {
        let count = self.counter(Counter::Switches).get()? as usize;
        let first = count.saturating_sub(REMEMBERED_SWITCHES);
        let mut switches = Vec::new();
        for index in first..count {
            let value = self.switches[index % REMEMBERED_SWITCHES].get()?;
            switches.extend((value != 0).then_some((Nanos(value / 2 * 1000), value % 2 == 1)));
        }
        switches.sort_by_key(|&(time, _)| time);
        Ok((switches, first > 0))
    }
}

/// The first [`TRACE_HEADER_BYTES`] of a trace file.
#[derive(Debug, Zeroable)]
#[repr(C)]
pub struct TraceHeader {
    /// Fixed.
    pub identity: Identity,
    /// Changing.
    pub status: Status,
}

const _: () = assert!(size_of::<TraceHeader>() <= TRACE_HEADER_BYTES);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn the_layout_is_as_specified() {
        let status = offset_of!(TraceHeader, status);
        let lists = [
            offset_of!(Status, counters),
            offset_of!(Status, misuse),
            offset_of!(Status, extents),
            offset_of!(Status, switches),
            offset_of!(Status, drop_causes),
        ];
        assert_eq!((offset_of!(Identity, boot_id), status), (64, 680));
        assert_eq!(lists.map(|offset| status + offset), [688, 816, 880, 2416, 3440]);
        assert_eq!((crate::BLOCK_HEADER_BYTES, size_of::<crate::Eviction>()), (64, 40));
    }
}
