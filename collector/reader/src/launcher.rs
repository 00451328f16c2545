//! What a launcher saw: samples of its host, and the end of its program.

mod sample;
mod usage_file;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use mstx_format::{Decoder, Extension, Nanos, Record, Termination, unpadded};
use mstx_store::{Block, Problem, ProcessSnapshot};

pub use sample::{Counts, InterfaceSample, Missing, ProcessSample, Sample, ThreadSample};
pub(crate) use usage_file::launchers_in;

use crate::{Process, Timestamp};

/// One run of `mstx collect`. It is not among a job's processes, and has no threads or events.
#[derive(Debug)]
pub struct Launcher {
    /// Its host's name.
    pub host: String,
    /// What it started.
    pub program: String,
    /// Added to a sample's times, it gives Unix-epoch nanoseconds.
    pub wall_offset: i64,
    /// A storage limit deleted its older samples.
    pub has_deleted_samples: bool,
    pub(crate) nonce: u64,
    storage: Storage,
}

#[derive(Debug)]
enum Storage {
    Trace {
        pid: u32,
        blocks: Vec<Block>,
    },
    /// Format 1's, in order.
    UsageFiles(Vec<PathBuf>),
}

impl Launcher {
    pub(crate) fn new(snapshot: ProcessSnapshot) -> Self {
        let identity = &snapshot.identity;
        let text = |field| String::from_utf8_lossy(unpadded(field)).into_owned();
        Self {
            host: text(&identity.host),
            program: text(&identity.command),
            wall_offset: identity.wall_offset,
            has_deleted_samples: snapshot.deletion != mstx_store::Deletion::default(),
            nonce: identity.nonce,
            storage: Storage::Trace { pid: identity.pid, blocks: snapshot.blocks },
        }
    }

    /// Whether the process recorded on this launcher's host and into its session.
    pub fn is_beside(&self, process: &Process) -> bool {
        self.host == process.host && self.wall_offset == process.recorded_wall_offset
    }

    /// Visits its samples in order, and returns what kept any from being read.
    pub fn read_samples(&self, mut visit: impl FnMut(&Sample)) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut check = |path: &Path, result: io::Result<()>| match result {
            // A storage limit may delete a file at any moment.
            Err(error) if error.kind() != ErrorKind::NotFound => {
                problems.push(Problem { path: path.into(), message: error.to_string() });
            }
            _ => {}
        };
        match &self.storage {
            Storage::UsageFiles(paths) => {
                paths.iter().for_each(|path| check(path, usage_file::read(path, &mut visit)));
            }
            Storage::Trace { blocks, .. } => {
                let mut joiner = sample::Joiner::default();
                for block in blocks {
                    let result = read_block(block, |_, extension| match extension {
                        Extension::HostSample(piece) => joiner.add(piece, &mut visit),
                        _ => Ok(()),
                    });
                    let explain = |error: io::Error| {
                        io::Error::new(
                            error.kind(),
                            format!("damaged ({error}); a block of host samples is lost"),
                        )
                    };
                    check(block.source.path(), result.map_err(explain));
                }
            }
        }
        problems.dedup();
        problems
    }

    /// The pid of its program and how that ended, unless it still runs or the record is lost.
    pub(crate) fn program_end(&self) -> Option<(u32, ObservedEnd)> {
        let Storage::Trace { blocks, .. } = &self.storage else { return None };
        let mut end = None;
        // It is a launcher's last record.
        let _ = read_block(blocks.last()?, |time, extension| {
            if let Extension::ProcessEnd { pid, termination } = extension {
                end = Some((pid, ObservedEnd { time: Timestamp::of(time, self.wall_offset), termination }));
            }
            Ok(())
        });
        end
    }

    /// Tells the process that it started how it ended, if that is known.
    pub(crate) fn add_termination(&self, processes: &mut [Process]) {
        let (Storage::Trace { pid: parent, .. }, Some((pid, end))) = (&self.storage, self.program_end())
        else {
            return;
        };
        // The parent tells it from the same pid in a container.
        let has_pid = |process: &&mut Process| {
            (process.pid, process.parent_pid) == (pid, *parent) && self.is_beside(process)
        };
        // After an `exec` one process has several traces, and the last is the one that ended so.
        if let Some(process) = processes.iter_mut().filter(has_pid).max_by_key(|process| process.start) {
            process.termination = Some(end);
        }
    }
}

/// The end of a process, as its launcher saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObservedEnd {
    /// When.
    pub time: Timestamp,
    /// Its exit status, or the signal that killed it.
    pub termination: Termination,
}

fn read_block(
    block: &Block,
    mut visit: impl FnMut(Nanos, Extension<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let (mut payload, mut decoder) = (Vec::new(), Decoder::new(block.header.label.base));
    block.read(&mut payload)?;
    while let Some(record) = decoder.next(&payload).map_err(|_| io::Error::other("a record is malformed"))? {
        if let Record::Extension { time, extension } = record {
            visit(time, extension)?;
        }
    }
    Ok(())
}
