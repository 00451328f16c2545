//! From the paths that a user names to the folders that hold traces.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use mstx_store::names::{self, SessionFile};
use mstx_store::{FolderSnapshot, Problem};

use crate::archive;

/// Why nothing can be read.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// A path that was named cannot be read.
    #[error("cannot read {}: {error}", path.display())]
    Unreadable {
        /// The path.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// A folder that was named holds no session.
    #[error("no mstx session in {}; record one with `mstx collect PROGRAM`", .0.display())]
    NoSession(PathBuf),
    /// The only trace, or one that was named, is unusable.
    #[error("{0}")]
    BadFile(Problem),
}

/// Each folder, with the trace files wanted from it, or `None` for all of them.
pub(crate) type Selection = BTreeMap<PathBuf, Option<BTreeSet<String>>>;

/// The folders of the sessions at or under `path`.
pub fn session_folders(path: &Path) -> Result<Vec<PathBuf>, OpenError> {
    Ok(select(&[path.to_owned()], &mut Vec::new())?.into_keys().collect())
}

pub(crate) fn select(paths: &[PathBuf], problems: &mut Vec<Problem>) -> Result<Selection, OpenError> {
    let mut selection = Selection::new();
    for path in paths {
        let unreadable = |error| OpenError::Unreadable { path: path.clone(), error };
        // Resolved, so that a file named twice in different ways is read once.
        let real = path.canonicalize().map_err(unreadable)?;
        if real.is_dir() {
            let mut folders = BTreeSet::new();
            search(&real, &mut BTreeSet::new(), &mut folders, problems).map_err(unreadable)?;
            if folders.is_empty() {
                return Err(OpenError::NoSession(path.clone()));
            }
            selection.extend(folders.into_iter().map(|folder| (folder, None)));
        } else if let (true, Some(folder), Some(name)) = (real.is_file(), real.parent(), real.file_name()) {
            let name = name.to_string_lossy();
            let trace = match SessionFile::parse(&name) {
                Some(SessionFile::Segment { process, .. } | SessionFile::Carry { process }) => {
                    format!("{process}.mstx")
                }
                _ => name.into_owned(),
            };
            if let Some(traces) = selection.entry(folder.to_owned()).or_insert(Some(BTreeSet::new())) {
                traces.insert(trace);
            }
        } else {
            return Err(unreadable(io::Error::other("it is neither a file nor a folder")));
        }
    }
    Ok(selection)
}

/// Indexes a selected folder. Whichever traces are named, its launchers' come with them.
pub(crate) fn snapshot(
    folder: &Path,
    traces: Option<&BTreeSet<String>>,
) -> Result<FolderSnapshot, OpenError> {
    let index = |only: Option<&str>| {
        mstx_store::snapshot(folder, only)
            .map_err(|error| OpenError::Unreadable { path: folder.to_owned(), error })
    };
    let mut all = if traces.is_none() { index(None)? } else { FolderSnapshot::default() };
    if let Some(traces) = traces {
        let launchers = files(folder, |file| matches!(file, SessionFile::Trace { .. }));
        let launchers = launchers.filter(|name| names::is_launchers(name.as_ref())).collect();
        for name in traces.union(&launchers) {
            let mut found = index(Some(name))?;
            if traces.contains(name) && found.processes.is_empty() && !found.problems.is_empty() {
                return Err(OpenError::BadFile(found.problems.swap_remove(0)));
            }
            all.processes.append(&mut found.processes);
            all.problems.append(&mut found.problems);
        }
    }
    archive::restore_running(folder, &mut all.processes);
    Ok(all)
}

/// Format 1's files of host samples in a session's folder. An empty one is about to get its header.
pub(crate) fn usage_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = files(folder, |file| file == SessionFile::Usage).map(|name| folder.join(name));
    paths.filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0))
}

pub(crate) fn files(
    folder: &Path,
    is_wanted: fn(SessionFile<'_>) -> bool,
) -> impl Iterator<Item = String> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(move |name| SessionFile::parse(name).is_some_and(is_wanted))
}

fn search(
    folder: &Path,
    visited: &mut BTreeSet<PathBuf>,
    found: &mut BTreeSet<PathBuf>,
    problems: &mut Vec<Problem>,
) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let kind = entry.file_type()?;
        if kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()) {
            let inner = entry.path().canonicalize()?;
            if visited.insert(inner.clone())
                && let Err(error) = search(&inner, visited, found, problems)
            {
                problems.push(Problem { path: inner, message: format!("not searched: {error}") });
            }
        } else if let Some(SessionFile::Trace { .. } | SessionFile::Control | SessionFile::Segment { .. }) =
            entry.file_name().to_str().and_then(SessionFile::parse)
            && !found.contains(folder)
        {
            found.insert(folder.to_owned());
        }
    }
    Ok(())
}
