//! Writing an archive.
//!
//! The files of a running job change while they are copied. So each process is written from the snapshot that
//! a report would read: its header with no slots, and all its blocks in new segments.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use mstx_format::{Counter, TRACE_HEADER_BYTES, TraceHeader};
use mstx_store::names::SessionFile;
use mstx_store::{Deletion, Liveness, Problem, ProcessSnapshot, push_drained};

use super::{is_archive, logs, running};
use crate::discovery::{self, OpenError, Selection};

/// A tar entry starts with its size, so each segment is put together in memory.
const SEGMENT_BYTES: usize = 16 << 20;
/// Higher levels gain little on traces, and a flight recorder deletes what is not copied in time.
const COMPRESSION_LEVEL: i32 = 1;

/// The sessions at a path, found before any output is made.
#[derive(Debug)]
pub struct Packer {
    selection: Selection,
    packed: Packed,
}

/// What an archive holds.
#[derive(Debug, Default)]
pub struct Packed {
    /// Session folders.
    pub sessions: u64,
    /// Recorded processes.
    pub processes: u64,
    /// Those of them that were running.
    pub running_processes: u64,
    /// Log files.
    pub logs: u64,
    /// All files.
    pub entries: u64,
    /// Their size, unpacked.
    pub bytes: u64,
    /// What is damaged, or could not be copied.
    pub problems: Vec<Problem>,
}

impl Packer {
    /// `path` is a trace file, or a folder that is searched recursively.
    pub fn new(path: &Path) -> Result<Self, OpenError> {
        if is_archive(path) {
            let message = "it is an archive already; name a session folder".into();
            return Err(OpenError::BadFile(Problem { path: path.into(), message }));
        } else if path.is_file() {
            crate::Job::open(&[path.into()])?;
        }
        let mut packed = Packed::default();
        Ok(Self { selection: discovery::select(&[path.into()], &mut packed.problems)?, packed })
    }

    /// Writes the archive.
    pub fn write(self, output: &mut dyn Write) -> io::Result<Packed> {
        let mut compressor = zstd::Encoder::new(output, COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        let mut tar =
            Tar { builder: tar::Builder::new(compressor), folder: PathBuf::new(), packed: self.packed };
        let mut names = HashSet::new();
        for (index, (folder, traces)) in self.selection.iter().enumerate() {
            let mut name = folder.file_name().unwrap_or("session".as_ref()).to_owned();
            while !names.insert(name.clone()) {
                name.push(format!("-{index}"));
            }
            tar.folder = name.into();
            tar.add_session(folder, traces.as_ref())?;
        }
        tar.builder.into_inner()?.finish()?;
        Ok(tar.packed)
    }
}

struct Tar<W: Write> {
    builder: tar::Builder<W>,
    /// The name of the session being written.
    folder: PathBuf,
    packed: Packed,
}

impl<W: Write> Tar<W> {
    fn add_session(&mut self, folder: &Path, traces: Option<&BTreeSet<String>>) -> io::Result<()> {
        let unreadable = |error| io::Error::other(OpenError::Unreadable { path: folder.into(), error });
        let mut snapshot = discovery::snapshot(folder, traces).map_err(io::Error::other)?;
        // A trace that cannot be indexed is copied as it is, so that the archive shows the same damage.
        let good: HashSet<_> = snapshot.processes.iter().map(|process| &process.path).collect();
        let bad: HashSet<_> = snapshot.problems.iter().map(|problem| &problem.path).collect();
        let is_bad = |process| {
            let trace = folder.join(format!("{process}.mstx"));
            bad.contains(&trace) && !good.contains(&trace)
        };
        let mut entries: Vec<_> = folder.read_dir().map_err(unreadable)?.flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::file_name);
        // A link could bring in any file of the user's.
        for entry in entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())) {
            let Ok(name) = entry.file_name().into_string() else { continue };
            let is_copied = match SessionFile::parse(&name) {
                Some(SessionFile::Control | SessionFile::Usage) => true,
                Some(
                    SessionFile::Trace { process }
                    | SessionFile::Segment { process, .. }
                    | SessionFile::Carry { process },
                ) => is_bad(process.to_owned()),
                None => name.ends_with(".log") || name == crate::session::OPTIONS_FILE,
            };
            if is_copied {
                self.add_file(&name, &entry.path(), File::open(entry.path()))?;
            }
        }
        for process in &snapshot.processes {
            self.add_process(process)?;
        }
        let running = running::describe(&snapshot.processes);
        if !running.is_empty() {
            self.add_bytes(running::NAME, running.as_bytes())?;
        }
        if let Some(log) = logs::find(folder) {
            self.add_file("log-path.log", &log, logs::own_lines(&log))?;
        }
        self.packed.sessions += 1;
        self.packed.problems.append(&mut snapshot.problems);
        Ok(())
    }

    fn add_process(&mut self, process: &ProcessSnapshot) -> io::Result<()> {
        let key = process.path.file_stem().unwrap_or_default().display();
        self.add_bytes(&format!("{key}.mstx"), &slotless_header(process))?;
        if process.deletion != Deletion::default() {
            self.add_bytes(&format!("{key}.carry"), &process.deletion.carry_file(&process.identity))?;
        }
        // In order of age, since the oldest are the next that a storage limit deletes.
        let mut blocks: Vec<_> = process.blocks.iter().collect();
        blocks.sort_by_key(|block| block.header.label.sequence);
        let (mut number, mut segment, mut payload) =
            (process.deletion.eviction.last_segment, Vec::new(), Vec::new());
        let mut lost = None;
        for (index, block) in blocks.iter().enumerate() {
            match block.read(&mut payload) {
                Ok(()) => push_drained(&mut segment, block.header.label, block.header.commit, &payload),
                Err(error) => drop(lost.get_or_insert((block.source.path(), error))),
            }
            if 4 * segment.len() >= SEGMENT_BYTES || index + 1 == blocks.len() {
                number = number.wrapping_add(1);
                self.add_bytes(&format!("{key}.{number}.seg"), bytemuck::cast_slice(&segment))?;
                segment.clear();
            }
        }
        if let Some((path, error)) = lost {
            let message = format!("a block cannot be read ({error}); the archive counts such blocks as lost");
            self.packed.problems.push(Problem { path: path.into(), message });
        }
        if process.identity.is_launcher == 0 {
            self.packed.processes += 1;
            self.packed.running_processes += u64::from(process.liveness == Liveness::Running);
        }
        Ok(())
    }

    /// Adds as much as the file has now, since it may grow.
    fn add_file(&mut self, name: &str, path: &Path, file: io::Result<File>) -> io::Result<()> {
        match file.and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((size, file)) => {
                self.packed.logs += u64::from(name.ends_with(".log"));
                // Padded, so that the entry has its size even if the file shrinks.
                return self.add(name, size, file.chain(io::repeat(0)).take(size));
            }
            // A storage limit deletes these at any moment.
            Err(error) if error.kind() == ErrorKind::NotFound && name.ends_with(".usage") => {}
            Err(error) => {
                self.packed
                    .problems
                    .push(Problem { path: path.into(), message: format!("left out: {error}") });
            }
        }
        Ok(())
    }

    fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.add(name, bytes.len() as u64, bytes)
    }

    fn add(&mut self, name: &str, size: u64, content: impl Read) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        self.packed.entries += 1;
        self.packed.bytes += size;
        self.builder.append_data(&mut header, self.folder.join(name), content)
    }
}

fn slotless_header(process: &ProcessSnapshot) -> Vec<u8> {
    let mut bytes = bytemuck::bytes_of(&process.identity).to_vec();
    bytes.resize(offset_of!(TraceHeader, status), 0);
    let status = process.status();
    // A running process may have begun a block between the copies of these two counts.
    let begun = process.counter(Counter::Blocks).min(process.counter(Counter::NextBlock));
    status.counter(Counter::Blocks).set(begun);
    status.counter(Counter::SeenEnded).set((process.liveness == Liveness::Ended).into());
    bytes.extend(status.bytes_without_extents());
    bytes.resize(TRACE_HEADER_BYTES, 0);
    bytes
}
