//! Sessions and their logs in one file: a tar archive, compressed with zstd, with a folder for each session.

mod logs;
mod pack;
mod running;
mod unpack;

pub use logs::LOG_POINTER;
pub use pack::{Packed, Packer};
pub(crate) use running::restore as restore_running;
pub(crate) use unpack::{Unpacked, is_archive};

/// A reader refuses an archive that unpacks to more.
pub const MAX_UNPACKED_BYTES: u64 = 32 << 30;
/// It also refuses one with more entries.
pub const MAX_ENTRIES: u64 = 1_000_000;
