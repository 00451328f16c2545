//! The session that is read when none is named.

use std::path::PathBuf;

use anyhow::Context;
use mstx_store::names::SessionFile;

/// The session folder in the current folder that was started last, or the current folder if it is a session.
pub fn newest_session() -> anyhow::Result<PathBuf> {
    let mut sessions = Vec::new();
    let mut holds_traces = false;
    for entry in std::fs::read_dir(".").context("cannot list the current folder; name a PATH")?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        holds_traces |=
            matches!(SessionFile::parse(&name), Some(SessionFile::Trace { .. } | SessionFile::Control));
        if let Some(stamp) = stamp(&name)
            && let Ok(folder) = entry.path().metadata()
            && folder.is_dir()
        {
            // Names tell only the second.
            sessions.push((stamp.to_owned(), folder.created().or_else(|_| folder.modified()).ok(), name));
        }
    }
    let newest = sessions.into_iter().max().map(|(.., name)| name.into());
    newest.or_else(|| holds_traces.then(|| ".".into())).context(
        "no mstx session in the current folder; name a PATH, or record one with `mstx collect PROGRAM`",
    )
}

/// The date and time in `mstx-YYYYMMDD-HHMMSS-<unique>`.
fn stamp(name: &str) -> Option<&str> {
    let stamp = name.strip_prefix("mstx-")?.get(..15)?;
    let fits = |(at, byte): (usize, u8)| if at == 8 { byte == b'-' } else { byte.is_ascii_digit() };
    stamp.bytes().enumerate().all(fits).then_some(stamp)
}
