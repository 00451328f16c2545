//! What the Perfetto and Chrome formats share: the rows of a timeline, and what goes on each.

mod notices;
mod tracks;

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use mstx_reader::{Job, ThreadId, Timestamp, Walk};
pub(crate) use notices::{NOTICE_ROW, Notice, notices};
pub(crate) use tracks::{Position, Tracks};

/// Above every id that Linux gives out.
const FIRST_STAND_IN: u32 = 10_000_000;

/// A row. The first are the threads' own, in the job's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Track(pub u32);

/// The ids under which a viewer shows processes and threads.
///
/// Viewers merge whatever has one pid or tid, but hosts, containers and time repeat them. The first to have an id
/// keeps it, and the others get stand-ins.
pub(crate) struct Timeline<'a> {
    pub job: &'a Job,
    /// The selected processes, with the pid shown for each.
    pub processes: Vec<(usize, u32)>,
    /// The selected threads, in the job's order.
    pub threads: Vec<ShownThread>,
    first_thread: usize,
    next_track: AtomicU32,
}

pub(crate) struct ShownThread {
    pub id: ThreadId,
    pub pid: u32,
    pub tid: u32,
}

impl<'a> Timeline<'a> {
    pub fn new(walk: &Walk<'a>, processes: std::ops::Range<usize>) -> Self {
        let job = walk.job;
        let mut timeline = Self {
            job,
            processes: Vec::new(),
            threads: Vec::new(),
            first_thread: job.processes.get(processes.start).map_or(0, |process| process.threads.start),
            next_track: AtomicU32::new(job.threads.len() as u32),
        };
        let mut taken = HashSet::from([0]);
        for index in processes.filter(|&process| walk.filter.admits_process(job, process)) {
            let mut claim = |id| if id < FIRST_STAND_IN && taken.insert(id) { id } else { timeline.new_id() };
            let pid = claim(job.processes[index].pid);
            let mut main_tid = Some(job.processes[index].pid);
            let show = |id| {
                let tid = job.thread(id).tid;
                ShownThread {
                    id,
                    pid,
                    tid: main_tid.take_if(|main| *main == tid).map_or_else(|| claim(tid), |_| pid),
                }
            };
            let threads = job.threads_of(index).filter(|&thread| walk.filter.admits_thread(job, thread));
            let threads: Vec<_> = threads.map(show).collect();
            timeline.threads.extend(threads);
            timeline.processes.push((index, pid));
        }
        timeline
    }

    pub fn new_track(&self) -> Track {
        Track(self.next_track.fetch_add(1, Ordering::Relaxed))
    }

    /// A pid or tid that nothing else has.
    pub fn new_id(&self) -> u32 {
        self.new_track().stand_in()
    }

    /// The place of a selected thread in a table of [`Self::thread_slots`] entries.
    #[inline(always)]
    pub fn slot(&self, thread: ThreadId) -> usize {
        thread.index() - self.first_thread
    }

    pub fn thread_slots(&self) -> usize {
        self.threads.last().map_or(0, |thread| self.slot(thread.id) + 1)
    }

    /// Such as `rank 3: python train.py (node1, pid 4711)`.
    pub fn process_name(&self, process: usize) -> String {
        let process = &self.job.processes[process];
        let rank = process.rank.map_or(String::new(), |rank| format!("rank {rank}: "));
        let (program, arguments) = process.command.split_once(' ').unwrap_or((&process.command, ""));
        let command = format!("{} {arguments}", program.rsplit('/').next().unwrap_or(program));
        format!("{rank}{:.60} ({}, pid {})", command.trim_end(), process.host, process.pid)
    }

    pub fn thread_name(&self, shown: &ShownThread) -> String {
        let thread = self.job.thread(shown.id);
        if thread.tid == shown.tid {
            thread.name.clone()
        } else {
            format!("{} (tid {})", thread.name, thread.tid)
        }
    }

    /// Times count from the job's start, as `--from` and `--to` do.
    #[inline(always)]
    pub fn elapsed(&self, time: Timestamp) -> u64 {
        time.since(self.job.start)
    }
}

impl Track {
    #[inline(always)]
    pub fn of(thread: ThreadId) -> Self {
        Self(thread.0)
    }

    /// An id for a row that is no thread, in a format that has only threads.
    pub fn stand_in(self) -> u32 {
        FIRST_STAND_IN + self.0
    }
}
