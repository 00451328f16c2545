//! The files of a session, and every way in which processes share them.
//!
//! The recorder and the launcher both drain blocks and enforce size limits through this crate, and readers
//! find blocks through it. It runs inside users' processes, so it keeps no descriptor open, starts no thread,
//! follows no symbolic link to a file that it writes, and leaves the files readable whenever it is killed.

mod carry;
mod control;
mod disk;
mod drainer;
mod handoff;
pub mod host;
mod index;
pub mod log;
pub mod names;
mod retention;
mod segment;
mod session;
mod settings;
mod slot;
mod snapshot;
mod trace_file;

pub use control::{Control, Gate, GateWord, SessionCounts};
pub use disk::{check_margin, create_private};
pub use drainer::Drainer;
pub use index::{Block, Source};
pub use segment::SegmentWriter;
pub use session::Session;
pub use settings::{CaptureRange, Clock, DomainFilter, Limit, LogLevel, Settings};
pub use slot::Slot;
pub use snapshot::{FolderSnapshot, Problem, ProcessSnapshot, snapshot};
pub use trace_file::TraceFile;
