//! What the analysis of pools gives: plain data, which serialises to the JSON of `mstx memory`.

use mstx_reader::{GapCause, ThreadId, Timestamp};
use serde::{Serialize, Serializer};

/// All pools of a job, and what is wrong with them.
#[derive(Clone, Debug, Default)]
pub struct MemoryReport {
    /// By process, domain and device.
    pub pools: Vec<Pool>,
    /// Errors first, then by process and kind, the most bytes first.
    pub findings: Vec<Finding>,
    /// The processes of which something could not be judged.
    pub unchecked: Vec<Unchecked>,
    /// The most steps that one process ended.
    pub steps: u64,
}

/// The regions of one process, domain and device.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Pool {
    /// An index into [`Job::processes`](mstx_reader::Job::processes).
    #[serde(skip)]
    pub process_index: usize,
    /// The process's key.
    pub process: String,
    /// The process's id.
    pub pid: u32,
    /// The process's rank.
    pub rank: Option<u32>,
    /// The domain's name.
    pub domain: String,
    /// The device's number.
    pub device: u32,
    /// The most bytes in regions at one time.
    pub peak_allocated_bytes: u64,
    /// The most bytes in heaps at one time, or the most that a framework said it had reserved.
    pub peak_reserved_bytes: u64,
    /// Bytes in regions at the end of the trace.
    pub live_bytes: u64,
    /// Regions at the end of the trace.
    pub live_regions: u64,
    /// Regions registered.
    pub allocations: u64,
    /// When allocated bytes first reached their peak.
    pub peak_ns: Option<Timestamp>,
    /// What was live at the peak, the most bytes first.
    pub at_peak: Vec<Holder>,
    /// The free space at the peak, if the pool had real heaps then.
    pub fragmentation: Option<Fragmentation>,
    /// Regions by size in bytes.
    pub sizes: Vec<Bin>,
    /// Freed regions by lifetime in nanoseconds.
    pub lifetimes: Vec<Bin>,
    /// Allocated bytes over time, thinned to a few thousand points that keep the highs and lows.
    #[serde(skip)]
    pub allocated: Vec<(Timestamp, u64)>,
    /// Reserved bytes over time, thinned likewise.
    #[serde(skip)]
    pub reserved: Vec<(Timestamp, u64)>,
}

/// The live regions that one range allocated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Holder {
    /// The innermost open range, with a step's number as `N`.
    pub range: Option<String>,
    /// Their total size.
    pub bytes: u64,
    /// How many.
    pub regions: u64,
    /// Each set of permission flags that some of them were given.
    pub permissions: Vec<u32>,
}

impl Holder {
    /// One that stands for all of `parts`, if there are any.
    pub fn sum<'a>(name: String, parts: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let add = |sum: (u64, u64), part: (u64, u64)| (sum.0.saturating_add(part.0), sum.1 + part.1);
        let (bytes, regions) = parts.map(|part| (part.bytes, part.regions)).reduce(add)?;
        Some(Self { range: Some(name), bytes, regions, permissions: Vec::new() })
    }
}

/// The free space of a pool's heaps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fragmentation {
    /// Bytes of heaps in no region.
    pub free_bytes: u64,
    /// The longest run of them in one heap.
    pub largest_gap_bytes: u64,
    /// The share of free bytes outside that run, from 0 to 1.
    pub ratio: f64,
}

/// One bar of a histogram whose bounds are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bin {
    /// The least value in it. It reaches to just below twice that.
    pub from: u64,
    /// How many values.
    pub count: u64,
}

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A bug. It fails `--check`.
    Error,
    /// Something that working allocators do too.
    Warning,
}

impl Severity {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FindingKind {
    /// Live when the process ended normally, or growing step after step.
    Leak,
    /// Unregistered by an address that was already freed.
    DoubleFree,
    /// Unregistered by an address that was never registered.
    InvalidFree,
    /// Not inside the heap that it names.
    OutOfHeap,
    /// Shares bytes with a live region.
    Overlap,
    /// Has no bytes.
    ZeroSize,
    /// Names a heap or region that is not live.
    UnknownHandle,
}

impl FindingKind {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Leak => "leak",
            Self::DoubleFree => "double_free",
            Self::InvalidFree => "invalid_free",
            Self::OutOfHeap => "out_of_heap",
            Self::Overlap => "overlap",
            Self::ZeroSize => "zero_size",
            Self::UnknownHandle => "unknown_handle",
        }
    }

    /// How bad it is.
    pub fn severity(self) -> Severity {
        match self {
            Self::Leak | Self::DoubleFree | Self::InvalidFree | Self::OutOfHeap => Severity::Error,
            Self::Overlap | Self::ZeroSize | Self::UnknownHandle => Severity::Warning,
        }
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// When and where a call was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Call {
    /// When.
    pub time_ns: Timestamp,
    /// The calling thread's id.
    pub tid: u32,
    /// The innermost range open on that thread.
    pub range: Option<String>,
    /// The open ranges, outermost first. Of more than 64, only inner ones.
    pub stack: Vec<String>,
}

/// How the live bytes of one range grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Growth {
    /// The mean growth over `steps`.
    pub bytes_per_step: u64,
    /// The steps from the first in which they grew to the last of the trace.
    pub steps: u64,
}

/// One mistake and its repeats. The details are those of the first.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What went wrong.
    pub kind: FindingKind,
    /// How bad that is.
    pub severity: Severity,
    /// The process's key.
    pub process: String,
    /// The process's id.
    pub pid: u32,
    /// The process's rank.
    pub rank: Option<u32>,
    /// The domain's name.
    pub domain: String,
    /// The region's device, if it is known.
    pub device: Option<u32>,
    /// The region's address, or else the handle that named it.
    #[serde(serialize_with = "hex")]
    pub address: u64,
    /// The region's size, or 0 if it is unknown.
    pub size: u64,
    /// The region's permission flags, if it was given any.
    pub permissions: Option<u32>,
    /// How often it happened.
    pub count: u64,
    /// The sum of the sizes over all those times.
    pub total_bytes: u64,
    /// It gathers the repeats of other ranges too, since there were too many to list.
    pub is_mixed: bool,
    /// The call at fault; for a leak, the allocation.
    #[serde(flatten)]
    pub call: Call,
    /// Where the region was allocated; for an overlap, the other region.
    pub allocated: Option<Call>,
    /// Where the region was first freed.
    pub freed: Option<Call>,
    /// For a leak, how its range's live bytes grow with the steps.
    pub growth: Option<Growth>,
}

fn hex<S: Serializer>(address: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{address:#x}"))
}

/// Why a process may have made calls that its trace lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The trace has a gap.
    Gap(GapCause),
    /// It was forked, or began recording late.
    UnseenPast,
    /// It has yet to end.
    Running,
    /// It left no exit record.
    Vanished,
}

/// What could not be judged of one process.
#[derive(Clone, Debug, Default)]
pub struct Unchecked {
    /// The process's key.
    pub process: String,
    /// The process's id.
    pub pid: u32,
    /// Why its trace is not the whole story.
    pub reasons: Vec<Doubt>,
    /// Calls that looked wrong, and that those reasons could explain.
    pub calls: u64,
    /// Regions live at the end, which may have been freed unseen.
    pub live_regions: u64,
}

/// One region's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region<'a> {
    /// An index into [`Job::processes`](mstx_reader::Job::processes).
    pub process: usize,
    /// The domain's name.
    pub domain: &'a str,
    /// The device's number.
    pub device: u32,
    /// Its first address.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// When and by which thread it was registered.
    pub allocated: (Timestamp, ThreadId),
    /// When and by which thread it or its heap was unregistered; `None` if the trace does not show that.
    pub freed: Option<(Timestamp, ThreadId)>,
    /// The innermost range open when it was registered.
    pub range: Option<&'a str>,
    /// The permission flags that it was given last.
    pub permissions: Option<u32>,
}
