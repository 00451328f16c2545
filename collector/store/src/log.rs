//! The one format of log lines, for the launcher and the collector.

use std::fmt::Arguments;
use std::io;
use std::path::Path;

use crate::{LogLevel, disk, host};

/// Appends a line with the time in UTC to the file at `path`, or to standard error. It is one write, so the
/// lines of many processes do not mix.
pub fn write(path: Option<&Path>, level: LogLevel, source: &str, message: Arguments<'_>) -> io::Result<()> {
    let wall_ns = host::now().0.saturating_add_signed(host::wall_offset());
    let time = jiff::Timestamp::from_nanosecond(wall_ns.into()).unwrap_or_default();
    let (level, pid) = (level.name(), std::process::id());
    disk::append_line(path, &format!("{time:.3} {level} mstx {source}[{pid}]: {message}\n"))
}

/// Fails if lines cannot be appended to the file at `path`, which it creates.
pub fn check(path: &Path) -> io::Result<()> {
    disk::append_line(Some(path), "")
}
