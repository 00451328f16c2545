//! Reads traces: finds them, indexes them as one job, and streams their events with ranges paired.
//!
//! [`Job::open`] indexes traces without reading their events. A [`Walk`] then streams the events to a
//! [`Visitor`], with ranges paired and filters applied, in memory that depends on how many ranges are open and
//! not on how many there were. Every report and export is a visitor.

#![forbid(unsafe_code)]

pub mod archive;
mod arguments;
mod discovery;
mod filter;
mod job;
pub mod launcher;
mod name_table;
mod naming;
mod process;
mod scratch;
pub mod session;
mod time;
mod walk;
pub mod workers;

pub use arguments::{Arguments, Value};
pub use discovery::{OpenError, session_folders};
pub use filter::{Condition, Filter};
pub use job::{Job, Origin, Thread, ThreadId};
pub use mstx_format::{DropCause, MemoryEvent, Misuse, RegionKey, Termination, is_framework_domain};
pub use mstx_store::Problem;
pub use name_table::NameTable;
pub use naming::{Families, NameGroup, Naming, OTHER_NAMES, write_pattern};
pub use process::{Ending, Gap, GapCause, Process};
pub use scratch::Scratch;
pub use time::Timestamp;
pub use walk::{
    Context, CounterSample, Name, Outcome, Pairing, Placement, Progress, Range, Start, Task, ThreadOutcome,
    Totals, Visitor, Walk,
};
