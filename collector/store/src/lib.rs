//! The files of a session, and every way in which processes share them.
//!
//! The recorder and the launcher both drain blocks and enforce size limits through this crate, and readers
//! find blocks through it. It runs inside users' processes, so it keeps no descriptor open there, starts no thread,
//! follows no symbolic link to a file that it writes, and leaves the files readable whenever it is killed.

mod admission;
mod control;
mod disk;
mod drainer;
mod handoff;
pub mod host;
mod index;
mod launcher_link;
mod liveness;
pub mod log;
mod mapping;
pub mod names;
mod retention;
mod sandbox;
mod segment;
mod session;
mod settings;
mod slot;
mod slot_supply;
mod snapshot;
mod trace_file;

pub use admission::LauncherKey;
pub use control::{Control, Gate, GateWord, HostSnapshot, SessionCounts, SessionLosses};
pub use disk::{check_margin, create_private, drop_cause};
pub use drainer::{Drainer, Draining};
pub use index::{Block, Source, push_drained};
pub use liveness::Liveness;
pub use retention::carry::Deletion;
pub use session::Session;
pub use settings::{CaptureRange, Clock, DomainFilter, Limit, LogLevel, Settings};
pub use slot::Slot;
pub use slot_supply::SlotSupply;
pub use snapshot::{FolderSnapshot, Problem, ProcessSnapshot, snapshot};
pub use trace_file::TraceFile;
