//! Turns traces into answers.
//!
//! [`Job::open`] indexes traces without reading their events. A [`Walk`] then streams the events to a
//! [`Visitor`], with ranges paired and filters applied, in memory that depends on how many ranges are open and
//! not on how many there were. Pairing is written once, there; every report and export is a visitor.

#![forbid(unsafe_code)]

mod counter;
mod discovery;
mod filter;
mod job;
pub mod memory;
mod process;
mod time;
mod walk;

pub use counter::{CounterTrack, Unit};
pub use discovery::{OpenError, session_folders};
pub use filter::Filter;
pub use job::{Job, Thread, ThreadId};
pub use mstx_format::{MemoryEvent, Misuse, RegionKey, is_framework_domain};
pub use mstx_store::Problem;
pub use process::{Ending, Gap, GapCause, Process};
pub use time::Timestamp;
pub use walk::{Name, Outcome, Placement, Progress, Range, Start, ThreadOutcome, Totals, Visitor, Walk};
