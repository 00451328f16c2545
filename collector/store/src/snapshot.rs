//! Everything in one folder at one moment, whether its processes run or not. It takes no lock, so a reader can
//! never hold a program up.
//!
//! Slots are read before segments, and segments before carry files. A block reaches the next of these before it
//! leaves the last, so each is found at least once, and the sequence number tells copies apart.

mod process;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub use process::ProcessSnapshot;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::index::Source;
use crate::liveness::Inspector;
use crate::names::{self, SessionFile};
use crate::retention::carry::Carry;
use crate::{Control, HostSnapshot, Liveness};

/// A storage limit may delete all that a slow reader has seen, which then begins again.
const ATTEMPTS: usize = 20;

/// Something wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The file.
    pub path: PathBuf,
    /// What is wrong, and what it costs.
    pub message: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.message)
    }
}

/// The processes and hosts of one folder.
#[derive(Debug, Default)]
pub struct FolderSnapshot {
    /// In order of their files' names.
    pub processes: Vec<ProcessSnapshot>,
    /// Each host's counts.
    pub hosts: Vec<HostSnapshot>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// Reads the index of `folder`, or of the process in it whose trace file is called `only`.
pub fn snapshot(folder: &Path, only: Option<&str>) -> io::Result<FolderSnapshot> {
    let is_overtaken = |process: &ProcessSnapshot| {
        process.complete_until.is_some_and(|seen_until| seen_until < process.deletion.eviction.until)
    };
    for _ in 1..ATTEMPTS {
        let found = read(folder, only)?;
        if !found.processes.iter().any(is_overtaken) {
            return Ok(found);
        }
    }
    read(folder, only)
}

fn read(folder: &Path, only: Option<&str>) -> io::Result<FolderSnapshot> {
    let (mut result, inspector) = (FolderSnapshot::default(), Inspector::default());
    let mut problem = |path: PathBuf, message: String| result.problems.push(Problem { path, message });
    let mut traces: BTreeMap<_, _> =
        only.map(|name| (stem(name).to_owned(), name.to_owned())).into_iter().collect();
    if only.is_none() {
        names::list(folder, |name, file| match file {
            SessionFile::Trace { process } => drop(traces.insert(process.to_owned(), name.to_owned())),
            SessionFile::Control => match Control::read(&folder.join(name)) {
                Ok(host) => result.hosts.push(host),
                _ => problem(folder.join(name), "damaged; some dropped events may not be counted".into()),
            },
            _ => {}
        })?;
    }
    let has_limit = folder.join(names::RETENTION).is_dir();
    let mut processes = BTreeMap::new();
    for (key, name) in &traces {
        match ProcessSnapshot::read(&folder.join(name), has_limit, &inspector) {
            Ok(process) => processes.extend(process.map(|process| (key.as_str(), (process, Vec::new())))),
            Err(error) => problem(folder.join(name), error.to_string()),
        }
    }

    let (mut segments, mut orphans) = (Vec::new(), BTreeMap::new());
    names::list(folder, |name, file| {
        let SessionFile::Segment { process, number } = file else { return };
        match traces.get_key_value(process) {
            Some((key, _)) => segments.push((number, key.as_str(), folder.join(name))),
            None => drop(orphans.insert(format!("{process}.mstx"), folder.join(name))),
        }
    })?;
    // A trace file that exists by now belongs to a process that started after the snapshot did.
    let is_lost =
        |(trace, path): &(String, PathBuf)| only.is_none() && !folder.join(trace).exists() && path.exists();
    for (trace, path) in orphans.into_iter().filter(is_lost) {
        problem(path, format!("cannot be read without {trace}; copy the whole session folder"));
    }
    // Segments are kept open against their deletion, the oldest first.
    let may_delete = has_limit && processes.values().any(|(process, _)| process.liveness != Liveness::Ended);
    let mut descriptors = if may_delete { spare_descriptors() } else { 0 };
    if segments.len() as u64 > descriptors && may_delete {
        segments.sort_by_cached_key(|(.., path)| path.metadata().and_then(|file| file.modified()).ok());
    }
    for (number, key, path) in segments {
        let pinned = (descriptors > 0).then(|| Source::pinned(path.clone()).ok()).flatten();
        descriptors -= u64::from(pinned.is_some());
        let source = pinned.unwrap_or_else(|| Source::closed(path));
        if let Some((_, sources)) = processes.get_mut(key) {
            sources.push((number, source));
        }
    }

    for (mut process, sources) in processes.into_values() {
        let carry = process.add_segments(&sources).unwrap_or_else(|error| {
            problem(names::carry_path(&process.path), format!("{error}; deleted events are not counted"));
            Carry::default()
        });
        let damage = process.settle(carry);
        // A process that was deleted whole meanwhile is no damage.
        if damage.is_none() || !has_limit || process.path.exists() {
            damage.into_iter().for_each(|Problem { path, message }| problem(path, message));
            result.processes.push(process);
        }
    }
    Ok(result)
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Half of the descriptors that the process may have, after asking for all that it can get.
fn spare_descriptors() -> u64 {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2
}
