//! Why calls are missing from a trace: they were dropped, or a storage limit deleted them.

use bytemuck::{Pod, Zeroable};

use crate::block::checksum;
use crate::{DamagedTally, Nanos, Tally};

/// Why a call that should have been recorded was not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DropCause {
    /// It interrupted another call of its thread.
    #[default]
    Reentry,
    /// The disk was full, but for the margin left to the job.
    DiskFull,
    /// A data limit was reached, or live processes filled a storage limit.
    SizeLimit,
    /// The program put itself under a seccomp filter, which might kill it for opening a file.
    Sandbox,
    /// The system refused a file or a mapping, with this `errno`.
    Refused(u16),
}

impl DropCause {
    const PLAIN: [Self; 4] = [Self::Reentry, Self::DiskFull, Self::SizeLimit, Self::Sandbox];

    /// A number that is never 0.
    pub fn code(self) -> u32 {
        match self {
            Self::Refused(errno) => 1 << 16 | u32::from(errno),
            plain => 1 + Self::PLAIN.iter().position(|&cause| cause == plain).unwrap_or(0) as u32,
        }
    }

    /// The inverse of [`code`](Self::code).
    pub fn from_code(code: u32) -> Option<Self> {
        match code >> 16 {
            1 => Some(Self::Refused(code as u16)),
            _ => Self::PLAIN.get(code.checked_sub(1)? as usize).copied(),
        }
    }
}

/// Dropped calls by cause: pairs of a cause's code and a count. Causes beyond these many stay unexplained.
#[derive(Debug, Zeroable)]
#[repr(C)]
pub struct DropCauses(pub(crate) [[Tally; 2]; 8]);

impl DropCauses {
    /// Counts calls. Safe in a signal handler.
    pub fn add(&self, cause: DropCause, calls: u64) {
        if let Some([_, count]) = self.0.iter().find(|[code, _]| code.claim(cause.code().into())) {
            count.add(calls);
        }
    }

    /// Each cause that occurred, and how often.
    pub fn list(&self) -> impl Iterator<Item = (DropCause, u64)> {
        self.0.iter().filter_map(|[code, count]| {
            Some((DropCause::from_code(code.get().ok()? as u32)?, count.get().ok()?))
        })
    }

    /// Adds another's counts.
    pub fn absorb(&self, other: &Self) {
        other.list().for_each(|(cause, calls)| self.add(cause, calls));
    }

    /// Fails if any number is damaged.
    pub fn check(&self) -> Result<(), DamagedTally> {
        self.0.as_flattened().iter().try_for_each(|tally| tally.get().map(drop))
    }
}

/// The start of a carry file: what a storage limit has deleted of one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Eviction {
    /// Events deleted.
    pub events: u64,
    /// Blocks deleted. Format 1 leaves out those of which something was carried.
    pub blocks: u64,
    /// The time of the latest event deleted.
    pub until: Nanos,
    /// In format 1, the segment deleted last, which is to be ignored if it still exists. Later, all ones.
    pub last_segment: u64,
    /// Set by [`sealed`](Self::sealed).
    pub crc: u64,
}

impl Eviction {
    /// Adds the checksum.
    pub fn sealed(mut self, nonce: u64) -> Self {
        self.crc = 0;
        self.crc = checksum(&nonce.to_le_bytes(), bytemuck::bytes_of(&self)).into();
        self
    }
}

/// What was open when a storage limit deleted its beginning, and could not be carried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Shortfall {
    /// Ranges given up.
    pub ranges: u64,
    /// Regions and heaps given up.
    pub regions: u64,
    /// No free that was given up is later.
    pub frees_lost_until: Nanos,
    /// No end that was given up is later.
    pub ends_lost_until: Nanos,
    /// The complement of the least low id among those ends, and the greatest.
    lost_ids: [u32; 2],
}

impl Shortfall {
    /// Notes that an end was given up before its start was found.
    pub fn lose_end(&mut self, until: Nanos, low_id: u32) {
        self.ends_lost_until = self.ends_lost_until.max(until);
        self.lost_ids = [self.lost_ids[0].max(!low_id), self.lost_ids[1].max(low_id)];
    }

    /// Whether one of those ends could belong to this start.
    pub fn may_have_ended(&self, start: Nanos, low_id: u32) -> bool {
        start <= self.ends_lost_until && (!self.lost_ids[0]..=self.lost_ids[1]).contains(&low_id)
    }
}
