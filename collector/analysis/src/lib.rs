//! Turns traces into answers.
//!
//! [`Job::open`] indexes traces without reading their events. A [`Walk`] then streams the events to a
//! [`Visitor`], with ranges paired and filters applied, in memory that depends on how many ranges are open and
//! not on how many there were. Pairing is written once, there; every report and export is a visitor.

#![forbid(unsafe_code)]

mod alignment;
pub mod archive;
mod collective;
mod counter;
mod diff;
mod discovery;
mod filter;
mod histogram;
pub mod host;
mod job;
pub mod memory;
mod name_table;
mod naming;
mod notes;
mod open;
mod process;
mod ranks;
mod scratch;
mod statistics;
mod step_rule;
mod steps;
mod summary;
mod threads;
mod time;
pub mod timeline;
mod tree;
mod waiting;
mod walk;
pub mod wording;

pub use alignment::{NoSuchMark, align};
pub use counter::{CounterTrack, Unit};
pub use diff::{Change, Comparison, Diff, DiffRow, Side};
pub use discovery::{OpenError, session_folders};
pub use filter::Filter;
pub use histogram::{Bucket, widen_buckets};
pub use job::{Job, Origin, Thread, ThreadId};
pub use mstx_format::{MemoryEvent, Misuse, RegionKey, is_framework_domain};
pub use mstx_store::Problem;
pub use naming::{Group, Naming};
pub use notes::{Note, Severity, notes, why_empty};
pub use open::{OpenRange, OpenRanges};
pub use process::{Ending, Gap, GapCause, Process};
pub use ranks::{Rank, RankRow, RankTime, Ranks, Straggler};
pub use scratch::Scratch;
pub use statistics::median;
pub use step_rule::StepRule;
pub use steps::{Cause, JobStep, Outlier, ProcessSteps, Step, Steps, steps_of};
pub use summary::{Instance, MarkRow, RangeRow, Summary};
pub use threads::{ThreadRow, thread_rows};
pub use time::Timestamp;
pub use tree::{Tree, TreeRow};
pub use waiting::waiting_ns;
pub use walk::{Name, Outcome, Placement, Progress, Range, Start, ThreadOutcome, Totals, Visitor, Walk};
