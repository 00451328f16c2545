//! Everything that a set of paths holds, read as one job.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use mstx_format::{DropCause, Tally, unpadded};
use mstx_store::{Block, HostSnapshot, Problem, ProcessSnapshot};

use crate::archive::{self, Unpacked};
use crate::discovery::{self, OpenError};
use crate::launcher::{self, Launcher};
use crate::walk::SurveyCache;
use crate::{GapCause, Process, Timestamp};

/// An index into [`Job::threads`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl ThreadId {
    /// For tables with one entry a thread.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One recorded thread.
#[derive(Clone, Debug)]
pub struct Thread {
    /// An index into [`Job::processes`].
    pub process: usize,
    /// Distinct in the job, where tids repeat.
    pub key: String,
    /// The kernel's id for it.
    pub tid: u32,
    /// The last name that it had.
    pub name: String,
    pub(crate) blocks: Vec<Block>,
}

impl Thread {
    /// The size of its records.
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| block.header.payload_bytes() as u64).sum()
    }
}

/// What tells a thread from all others, under the names that the exports use.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[allow(missing_docs, reason = "the fields of `Process` and `Thread`")]
pub struct Origin<'a> {
    pub host: &'a str,
    pub pid: u32,
    pub rank: Option<u32>,
    pub tid: u32,
    pub process: &'a str,
    pub thread: &'a str,
}

/// The index of some traces. It does not change, even if their processes still run.
#[derive(Debug, Default)]
pub struct Job {
    /// The folders that were read.
    pub sessions: Vec<PathBuf>,
    /// By rank, then host, then start.
    pub processes: Vec<Process>,
    /// Process by process, in order of their first calls.
    pub threads: Vec<Thread>,
    /// When the earliest session or process started.
    pub start: Timestamp,
    /// Calls lost by processes that have no trace file.
    pub unattributed_drops: u64,
    /// Those of them that a storage limit deleted with their files. Format 1 does not say.
    pub unattributed_deletions: u64,
    /// Why the others were dropped.
    pub unattributed_drop_causes: Vec<(DropCause, u64)>,
    /// When a data limit stopped the recording.
    pub full_since: Option<Timestamp>,
    /// A storage limit deleted events up to this time; after it all are kept.
    pub deleted_until: Option<Timestamp>,
    /// Programs that loaded the collector. With the next, it explains an empty job.
    pub attached_programs: u64,
    /// Domains that a recording filter turned off.
    pub filtered_domains: u64,
    /// Files that could not be read, or not whole.
    pub problems: Vec<Problem>,
    /// By host.
    pub launchers: Vec<Launcher>,
    /// Launchers' files that could not be read whole, which costs no event.
    pub launcher_problems: Vec<Problem>,
    /// The archives whose unpacked files all of this refers to.
    archives: Vec<Unpacked>,
    pub(crate) surveys: SurveyCache,
}

impl Job {
    /// Indexes trace files, archives and folders, which are searched recursively. A bad file in a folder becomes one of
    /// the [`problems`](Self::problems), unless there is nothing else. A session may have no process.
    pub fn open(paths: &[PathBuf]) -> Result<Self, OpenError> {
        let mut job = Self { start: Timestamp(u64::MAX), ..Self::default() };
        let mut paths = paths.to_vec();
        paths.sort();
        paths.dedup();
        for path in paths.iter_mut().filter(|path| archive::is_archive(path)) {
            let unreadable = |error| OpenError::Unreadable { path: path.clone(), error };
            let unpacked = Unpacked::new(path).map_err(unreadable)?;
            *path = unpacked.folder().to_owned();
            job.archives.push(unpacked);
        }
        match job.index(&paths) {
            Ok(()) => Ok(job),
            Err(mut error) => {
                let (OpenError::Unreadable { path, .. }
                | OpenError::NoSession(path)
                | OpenError::BadFile(Problem { path, .. })) = &mut error;
                *path = job.shown_path(path);
                Err(error)
            }
        }
    }

    /// A file's path for a message: one that was unpacked is named by its archive.
    pub fn shown_path(&self, path: &Path) -> PathBuf {
        let mut shown = path.to_owned();
        self.archives.iter().for_each(|archive| archive.explain(&mut shown));
        shown
    }

    fn index(&mut self, paths: &[PathBuf]) -> Result<(), OpenError> {
        let (mut snapshots, mut usage_files) = (Vec::new(), Vec::new());
        for (folder, traces) in discovery::select(paths, &mut self.problems)? {
            let mut found = discovery::snapshot(&folder, traces.as_ref())?;
            found.hosts.iter().for_each(|host| self.add_host(host));
            for problem in found.problems {
                let is_launchers = mstx_store::names::is_launchers(&problem.path);
                if is_launchers { &mut self.launcher_problems } else { &mut self.problems }.push(problem);
            }
            snapshots.append(&mut found.processes);
            usage_files.extend(discovery::usage_files(&folder));
            self.sessions.push(folder);
        }
        let is_launcher = |snapshot: &ProcessSnapshot| snapshot.identity.is_launcher != 0;
        if snapshots.iter().all(is_launcher) && !self.problems.is_empty() {
            return Err(OpenError::BadFile(self.problems.swap_remove(0)));
        }
        // Of two copies of a process, such as a session and its backup, the longer is read.
        snapshots.sort_by_cached_key(|snapshot| {
            let identity = &snapshot.identity;
            let words: u64 = snapshot.blocks.iter().map(|block| u64::from(block.header.commit.words)).sum();
            (identity.rank as u64, identity.host, identity.start, std::cmp::Reverse(words))
        });
        let mut nonces = HashSet::new();
        for snapshot in snapshots.into_iter().filter(|snapshot| nonces.insert(snapshot.identity.nonce)) {
            if is_launcher(&snapshot) {
                self.launchers.push(Launcher::new(snapshot));
            } else {
                self.add_process(snapshot);
            }
        }
        self.launchers.extend(launcher::launchers_in(usage_files, &mut self.launcher_problems));
        self.launchers.sort_by_cached_key(|launcher| (launcher.host.clone(), launcher.nonce));
        self.launchers.iter().for_each(|launcher| launcher.add_termination(&mut self.processes));
        if self.start == Timestamp(u64::MAX) {
            self.start = Timestamp(0);
        }
        Ok(())
    }

    fn add_host(&mut self, &HostSnapshot { ref counts, ref losses, wall_offset }: &HostSnapshot) {
        let time = |tally: &Tally| tally.time().ok().flatten().map(|time| Timestamp::of(time, wall_offset));
        let deleted = losses.deleted.get().unwrap_or(0);
        self.unattributed_drops += counts.dropped.get().unwrap_or(0) + deleted;
        self.unattributed_deletions += deleted;
        self.unattributed_drop_causes.extend(losses.drop_causes.list());
        self.attached_programs += counts.attached.get().unwrap_or(0);
        self.filtered_domains += counts.filtered_domains.get().unwrap_or(0);
        // Less the microsecond by which the time was rounded up.
        self.start = time(&counts.start)
            .map_or(self.start, |start| self.start.min(Timestamp(start.since(Timestamp(1000)))));
        self.full_since = self.full_since.into_iter().chain(time(&counts.full_since)).min();
        self.deleted_until = self.deleted_until.max(time(&counts.deleted_until));
    }

    fn add_process(&mut self, mut snapshot: ProcessSnapshot) {
        let (first, index) = (self.threads.len(), self.processes.len());
        let key = mstx_store::names::process_key(&snapshot.identity);
        let blocks = std::mem::take(&mut snapshot.blocks);
        for blocks in blocks.chunk_by(|left, right| left.header.label.thread == right.header.label.thread) {
            let label = blocks[blocks.len() - 1].header.label;
            self.threads.push(Thread {
                process: index,
                key: format!("{key}-{}", label.thread),
                tid: label.tid,
                name: String::from_utf8_lossy(unpadded(&label.name)).into_owned(),
                blocks: blocks.to_vec(),
            });
        }
        let process = Process::new(&snapshot, first..self.threads.len());
        let deleted = process.gaps.iter().find(|gap| gap.cause == GapCause::Deleted);
        self.deleted_until = self.deleted_until.max(deleted.and_then(|gap| gap.to));
        self.start = self.start.min(process.start);
        self.processes.push(process);
    }

    /// The thread with this id.
    #[inline]
    pub fn thread(&self, thread: ThreadId) -> &Thread {
        &self.threads[thread.index()]
    }

    /// The process of this thread.
    #[inline]
    pub fn process_of(&self, thread: ThreadId) -> &Process {
        &self.processes[self.thread(thread).process]
    }

    /// What tells this thread from all others.
    pub fn origin(&self, thread: ThreadId) -> Origin<'_> {
        let (Process { host, pid, rank, key, .. }, thread) = (self.process_of(thread), self.thread(thread));
        Origin { host, pid: *pid, rank: *rank, tid: thread.tid, process: key, thread: &thread.key }
    }

    /// The threads of the process with this index.
    pub fn threads_of(&self, process: usize) -> impl ExactSizeIterator<Item = ThreadId> + use<> {
        self.processes[process].threads.clone().map(|index| ThreadId(index as u32))
    }

    /// Moves each process's times by so many nanoseconds, to align hosts whose clocks disagree.
    pub fn shift(&mut self, nanoseconds: impl Fn(usize) -> i64) {
        let earliest =
            |job: &Self| job.processes.iter().map(|process| process.start).min().unwrap_or(job.start);
        let lead = earliest(self).since(self.start);
        self.processes.iter_mut().enumerate().for_each(|(index, process)| process.shift(nanoseconds(index)));
        self.start = Timestamp(earliest(self).0.saturating_sub(lead));
        self.surveys = SurveyCache::default();
    }
}
