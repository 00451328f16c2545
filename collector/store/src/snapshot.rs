//! Everything in one folder at one moment, whether its processes run or not.
//!
//! Slots are read before segments. A block reaches a segment before it leaves its slot, so each is found at
//! least once, and the sequence number tells copies apart.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use mstx_format::{Counter, Eviction, HeaderError, Nanos, TraceHeader};

use crate::disk::{Lock, open_to_read};
use crate::index::{self, Block, Source};
use crate::names::{self, SessionFile};
use crate::trace_file::{is_in_use, read_header};
use crate::{Control, SessionCounts, carry, host};

/// Of a running flight recorder, this many of the oldest segments are kept open against their deletion.
const MAX_PINNED_SEGMENTS: usize = 128;
const LOCK_PATIENCE_MS: u64 = 10_000;
/// A copy of a running process's header may catch a counter half written.
const HEADER_ATTEMPTS: usize = 3;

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

/// One process's header and blocks.
#[derive(Debug)]
pub struct ProcessSnapshot {
    /// Its trace file.
    pub path: PathBuf,
    /// A copy of its header, whose counters have been checked.
    pub header: Box<TraceHeader>,
    /// Whether it still has the file mapped.
    pub is_running: bool,
    /// For a process running on this host, the moment up to which the blocks are complete on every thread.
    pub complete_until: Option<Nanos>,
    /// What a storage limit deleted.
    pub eviction: Eviction,
    /// Each block once, by thread and then in order.
    pub blocks: Vec<Block>,
    /// Blocks that were written and cannot be found.
    pub missing_blocks: u64,
    /// Files that held something besides blocks. A kill during a write does that too, and loses nothing.
    suspects: Vec<PathBuf>,
}

/// The processes and hosts of one folder.
#[derive(Debug, Default)]
pub struct FolderSnapshot {
    /// In order of their files' names.
    pub processes: Vec<ProcessSnapshot>,
    /// Each host's counts, and its offset to wall time.
    pub hosts: Vec<(SessionCounts, i64)>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// Reads the index of `folder`, or of the process in it whose trace file is called `only`.
pub fn snapshot(folder: &Path, only: Option<&str>) -> io::Result<FolderSnapshot> {
    let lock =
        open_to_read(&folder.join(names::LOCK)).ok().map(|file| Lock::take(file, false, LOCK_PATIENCE_MS));
    let mut result = FolderSnapshot::default();
    let mut problem = |path: PathBuf, message: String| result.problems.push(Problem { path, message });

    let mut traces: BTreeMap<_, _> =
        only.map(|name| (stem(name).to_owned(), name.to_owned())).into_iter().collect();
    if only.is_none() {
        names::list(folder, |_, name, file| match file {
            SessionFile::Trace { process } => drop(traces.insert(process.to_owned(), name.to_owned())),
            SessionFile::Control => match Control::read(&folder.join(name)) {
                Ok(host) if host.0.check().is_ok() => result.hosts.push(host),
                _ => problem(folder.join(name), "damaged; some dropped events may not be counted".into()),
            },
            _ => {}
        })?;
    }
    let may_delete = lock.is_some() && traces.values().any(|name| is_in_use(&folder.join(name)));
    let this_boot = host::boot_id();
    let mut processes = BTreeMap::new();
    for (key, name) in &traces {
        match read_slots(&folder.join(name), may_delete, &this_boot) {
            Ok(process) => drop(processes.insert(key.as_str(), process)),
            Err(error) => problem(folder.join(name), error.to_string()),
        }
    }

    let mut segments = Vec::new();
    let mut orphans = BTreeMap::new();
    names::list(folder, |_, name, file| match file {
        SessionFile::Segment { process, number } if traces.contains_key(process) => {
            segments.push((number, process.to_owned(), folder.join(name)));
        }
        SessionFile::Segment { process, .. } => {
            drop(orphans.insert(format!("{process}.mstx"), folder.join(name)))
        }
        _ => {}
    })?;
    // A trace file that exists by now belongs to a process that started after the snapshot did.
    for (trace, path) in
        orphans.into_iter().filter(|(trace, _)| only.is_none() && !folder.join(trace).exists())
    {
        problem(path, format!("cannot be read without {trace}; copy the whole session folder"));
    }
    for process in processes.values_mut() {
        if let Err(error) = read_carry(process) {
            problem(names::carry_path(&process.path), format!("{error}; deleted events are not counted"));
        }
    }
    if may_delete {
        segments.sort_by_cached_key(|(.., path)| path.metadata().and_then(|file| file.modified()).ok());
    }
    let source = |(age, (number, key, path)): (usize, (u64, String, PathBuf))| {
        let pinned = (may_delete && age < MAX_PINNED_SEGMENTS).then(|| Source::pinned(path.clone()).ok());
        (number, key, pinned.flatten().unwrap_or_else(|| Source::closed(path)))
    };
    let segments: Vec<_> = segments.into_iter().enumerate().map(source).collect();
    drop(lock);

    for (number, key, source) in segments {
        let Some(process) = processes.get_mut(key.as_str()) else { continue };
        let is_deleted = process.eviction != Eviction::default() && process.eviction.last_segment == number;
        let nonce = process.header.identity.nonce;
        if !is_deleted && !index::drained_blocks(&source, 0, nonce, &mut process.blocks).unwrap_or(false) {
            process.suspects.push(source.path().to_owned());
        }
    }
    for mut process in processes.into_values() {
        result.problems.extend(process.settle());
        result.processes.push(process);
    }
    Ok(result)
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn read_slots(path: &Path, may_delete: bool, this_boot: &[u8; 40]) -> io::Result<ProcessSnapshot> {
    let (now, is_running, file) = (host::now(), is_in_use(path), open_to_read(path)?);
    let attempt = |_| read_header(&file).and_then(|header| checked(header).map_err(io::Error::other));
    let header = (1..HEADER_ATTEMPTS).map(attempt).find(Result::is_ok).unwrap_or_else(|| attempt(0))?;
    let mut blocks = Vec::new();
    let is_clean = index::slot_blocks(&file, path, &header, is_running || may_delete, &mut blocks)?;
    Ok(ProcessSnapshot {
        path: path.to_owned(),
        is_running,
        complete_until: (is_running && header.identity.boot_id == *this_boot).then_some(now),
        header,
        eviction: Eviction::default(),
        blocks,
        missing_blocks: 0,
        suspects: if is_clean { Vec::new() } else { vec![path.to_owned()] },
    })
}

fn checked(header: Box<TraceHeader>) -> Result<Box<TraceHeader>, HeaderError> {
    header.status.check()?;
    Ok(header)
}

fn read_carry(process: &mut ProcessSnapshot) -> io::Result<()> {
    let (path, nonce) = (names::carry_path(&process.path), process.header.identity.nonce);
    let (eviction, bytes) = carry::read(&path, nonce)?;
    process.eviction = eviction;
    if !index::drained_blocks(&Source::copied(path.clone(), bytes), carry::START, nonce, &mut process.blocks)?
    {
        process.suspects.push(path);
    }
    Ok(())
}

impl ProcessSnapshot {
    /// One of the header's numbers.
    pub fn counter(&self, counter: Counter) -> u64 {
        self.header.status.counter(counter).get().unwrap_or(0)
    }

    /// Keeps the best copy of each block that had begun when the header was read, and counts those missing.
    fn settle(&mut self) -> Option<Problem> {
        // A kill leaves the header exact. Power loss may leave it older than the segments, which then all count.
        let next_block = if self.is_running { self.counter(Counter::NextBlock) } else { u64::MAX };
        self.blocks.retain(|block| block.header.label.sequence < next_block);
        self.blocks.sort_by_key(|Block { header, .. }| {
            let is_drained = header.state == mstx_format::state::DRAINED;
            (header.label.thread, header.label.sequence, !is_drained)
        });
        self.blocks.dedup_by_key(|block| block.header.label.sequence);
        let found = self.eviction.blocks.saturating_add(self.blocks.len() as u64);
        let written = self.counter(Counter::Blocks).min(next_block);
        self.missing_blocks = written.saturating_sub(found);
        let path = self.suspects.first().unwrap_or(&self.path).clone();
        let cause = if self.suspects.is_empty() {
            "a file of this process is missing or cut"
        } else {
            "cut or damaged"
        };
        let message =
            format!("{cause}; {} of {written} blocks are lost with their events", self.missing_blocks);
        (self.missing_blocks > 0).then_some(Problem { path, message })
    }
}
