//! The events of one row group, gathered as rows and encoded as columns.

use foldhash::HashMap;
use mstx_reader::{Arguments, Job, Task, ThreadId, Timestamp};
use parquet::errors::Result;

use super::dataset::Dataset;
use super::dictionary::{Dictionary, NULL};
use super::row_group::RowGroup;
use super::{MAX_ROWS, MAX_TEXT_BYTES};
use crate::json::json_object;

/// `host` and `process` are in the files' paths.
pub(super) const COLUMNS: &str = "
    required binary kind (STRING); required binary name (STRING); required binary domain (STRING);
    required int64 pid; optional int64 rank; required int64 tid; required binary thread (STRING);
    optional int64 end_tid; required int64 start_ns; optional int64 end_ns; optional int64 id;
    optional int64 stream (UINT_64); optional int64 duration_ns; optional int64 self_ns;
    optional int64 parent_id; optional binary task (STRING); required binary args (STRING);
    optional int64 device;";

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// From [`Batch::add_name`].
    pub name: u32,
    pub thread: ThreadId,
    pub start: Timestamp,
    /// A mark's is its start, and an unfinished range's is not used.
    pub end: Timestamp,
    /// An index into the job's threads, or `NULL`.
    pub ender: u32,
    /// 0, which no range has, for a mark.
    pub id: u64,
    pub self_ns: u64,
    /// 0 if it has none.
    pub parent: u64,
    /// From [`Batch::add_context`].
    pub context: (u32, u32),
}

#[derive(Default)]
pub(super) struct Batch {
    pub process: usize,
    pub rows: Vec<Row>,
    names: Dictionary,
    domains: Dictionary,
    streams: Dictionary,
    /// The domain and the stream of each name.
    attributes: Vec<(u32, u32)>,
    tasks: Dictionary,
    task_indices: HashMap<u64, u32>,
    devices: Dictionary,
    device_of_task: Vec<u32>,
    arguments: Dictionary,
}

impl Batch {
    #[inline]
    pub fn add_name(&mut self, text: &str, domain: &str, stream: Option<u64>) -> u32 {
        self.attributes.push((self.domains.text(domain), self.streams.integer(stream)));
        self.names.push_text(text)
    }

    /// The indices of a row's task and of its arguments, each `NULL` if there is none.
    #[inline(always)]
    pub fn add_context(&mut self, job: &Job, task: Option<Task>, arguments: &Arguments) -> (u32, u32) {
        let task = task.map_or(NULL, |task| self.add_task(job, task));
        (task, if arguments.is_empty() { NULL } else { self.arguments.text(&json_object(arguments)) })
    }

    #[inline(never)]
    fn add_task(&mut self, job: &Job, task: Task) -> u32 {
        *self.task_indices.entry(task.id).or_insert_with(|| {
            self.device_of_task.push(self.devices.integer(task.device.map(u64::from)));
            self.tasks.push_text(&task.key(&job.processes[self.process]).to_string())
        })
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        let text_bytes = self.names.plain.len() + self.domains.plain.len() + self.arguments.plain.len();
        self.rows.len() >= MAX_ROWS || text_bytes >= MAX_TEXT_BYTES
    }

    /// Empties it, and keeps its large buffers.
    pub fn cleared(mut self) -> Self {
        self.rows.clear();
        self.attributes.clear();
        let mut next = Self { rows: self.rows, attributes: self.attributes, ..Self::default() };
        self.names.plain.clear();
        next.names.plain = self.names.plain;
        next
    }

    pub fn write(&mut self, dataset: &Dataset<'_>) -> Result<()> {
        let no_arguments = self.arguments.push_text("{}");
        let (job, rows) = (dataset.job, || self.rows.iter());
        let mut group = RowGroup::new(&dataset.schema);
        let [mut kinds, mut tids, mut keys] = <[Dictionary; 3]>::default();

        let (mark, range) = (kinds.push_text("mark"), kinds.push_text("range"));
        group.indexed(&kinds, rows().map(|row| if row.id == 0 { mark } else { range }))?;
        group.indexed(&self.names, rows().map(|row| row.name))?;
        group.indexed(&self.domains, rows().map(|row| self.attributes[row.name as usize].0))?;
        for value in [Some(job.processes[self.process].pid), job.processes[self.process].rank] {
            let mut only = Dictionary::default();
            let index = only.integer(value.map(u64::from));
            group.indexed(&only, std::iter::repeat_n(index, self.rows.len()))?;
        }
        // A thread has one index for both its tid and its key.
        let threads = &job.processes[self.process].threads;
        let mut indices = vec![NULL; threads.len()];
        let mut index = |thread: u32| {
            let Some(index) = indices.get_mut((thread as usize).wrapping_sub(threads.start)) else {
                return NULL;
            };
            if *index == NULL {
                keys.push_text(&job.thread(ThreadId(thread)).key);
                *index = tids.push_integer(job.thread(ThreadId(thread)).tid.into());
            }
            *index
        };
        let starters: Vec<_> = rows().map(|row| index(row.thread.0)).collect();
        let enders: Vec<_> = rows().map(|row| index(row.ender)).collect();
        group.indexed(&tids, starters.iter().copied())?;
        group.indexed(&keys, starters.into_iter())?;
        group.indexed(&tids, enders.into_iter())?;
        group.integers(rows().map(|row| Some(row.start.0)))?;
        let finished = || rows().map(|row| (row.id == 0 || row.ender != NULL).then_some(row));
        group.integers(finished().map(|row| Some(row?.end.0)))?;
        group.integers(rows().map(|row| (row.id != 0).then_some(row.id)))?;
        group.indexed(&self.streams, rows().map(|row| self.attributes[row.name as usize].1))?;
        group.integers(finished().map(|row| row.map(|row| row.end.since(row.start))))?;
        group.integers(finished().map(|row| Some(row?.self_ns)))?;
        group.integers(rows().map(|row| (row.parent != 0).then_some(row.parent)))?;
        group.indexed(&self.tasks, rows().map(|row| row.context.0))?;
        group.indexed(&self.arguments, rows().map(|row| row.context.1.min(no_arguments)))?;
        let device = |row: &Row| self.device_of_task.get(row.context.0 as usize).copied().unwrap_or(NULL);
        group.indexed(&self.devices, rows().map(device))?;
        dataset.append(self.process, group)
    }
}
