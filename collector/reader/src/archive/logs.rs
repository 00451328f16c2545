//! The log that `--log-path` put outside a session's folder.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use regex::bytes::Regex;

/// The file in a session's folder that holds the path of its log.
pub const LOG_POINTER: &str = "log.path";

const MAX_LINE_BYTES: u64 = 1 << 20;

/// Where the session's log is, if it has one.
pub(super) fn find(session: &Path) -> Option<PathBuf> {
    let pointer = session.join(LOG_POINTER);
    pointer.metadata().ok().filter(|file| file.is_file() && file.len() <= 4096)?;
    Some(OsString::from_vec(std::fs::read(pointer).ok()?).into())
}

/// A copy of the lines that mstx wrote. Others stay out, since a session from elsewhere may point at any file.
pub(super) fn own_lines(log: &Path) -> io::Result<File> {
    let size = Some(log.metadata()?).filter(|file| file.is_file()).ok_or(io::ErrorKind::InvalidInput)?.len();
    let own = Regex::new(r"^[0-9T:.-]+Z [A-Za-z]+ mstx [a-z]+\[[0-9]+\]: ").map_err(io::Error::other)?;
    let mut input = BufReader::new(File::open(log)?.take(size));
    let (mut copy, mut line) = (BufWriter::new(tempfile::tempfile()?), Vec::new());
    while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if own.is_match(&line) {
            copy.write_all(&line)?;
        }
        line.clear();
    }
    let mut copy = copy.into_inner()?;
    copy.rewind().map(|()| copy)
}
