//! The table of marks and ranges. Some threads read events into batches, and others encode those.

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::sync::{Mutex, OnceLock};

use mstx_reader::{Context, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor};
use parquet::errors::ParquetError;

use super::batch::{Batch, COLUMNS, Row};
use super::dataset::Dataset;
use super::dictionary::NULL;
use crate::folder::Folder;
use crate::{Export, Table};

/// About as many as one reader can keep busy.
const MAX_ENCODERS: usize = 3;

#[derive(Clone)]
struct Label {
    /// The domain's name, then the message.
    texts: Rc<str>,
    domain_bytes: usize,
    stream: Option<u64>,
    /// The number of the batch that last had this name, and its index there.
    place: Cell<(u32, u32)>,
}

struct Encoding<'a> {
    dataset: &'a Dataset<'a>,
    error: OnceLock<ParquetError>,
    /// Reused, since fresh pages cost more than filling them.
    spare: Mutex<Vec<Batch>>,
}

impl Encoding<'_> {
    fn write(&self, mut batch: Batch) {
        if let Err(error) = batch.write(self.dataset) {
            self.error.get_or_init(|| error);
        }
        if let Ok(mut spare) = self.spare.lock() {
            spare.push(batch.cleared());
        }
    }
}

struct Rows<'a> {
    encoding: &'a Encoding<'a>,
    queue: SyncSender<Batch>,
    batch: Batch,
    batch_number: u32,
    scratch: String,
}

impl Rows<'_> {
    /// The index of a name in the batch, which then has room for a row.
    #[inline(always)]
    fn place(&mut self, label: &Label) -> u32 {
        if self.batch.is_full() {
            self.flush();
        }
        if label.place.get().0 != self.batch_number {
            let (domain, text) = label.texts.split_at(label.domain_bytes);
            label.place.set((self.batch_number, self.batch.add_name(text, domain, label.stream)));
        }
        label.place.get().1
    }

    #[inline(never)]
    fn flush(&mut self) {
        let mut next = self.encoding.spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        next.process = self.batch.process;
        let batch = std::mem::replace(&mut self.batch, next);
        self.batch_number += 1;
        // When the encoders are behind, helping them beats waiting.
        if !batch.rows.is_empty()
            && let Err(TrySendError::Full(batch) | TrySendError::Disconnected(batch)) =
                self.queue.try_send(batch)
        {
            self.encoding.write(batch);
        }
    }
}

impl Visitor for Rows<'_> {
    type Label = Label;
    /// With its parent's id, or 0.
    type Open = (Label, u64);
    const NEEDS_PARENTS: bool = true;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        self.scratch.clear();
        self.scratch.extend([name.domain, name.text]);
        let texts = self.scratch.as_str().into();
        Label { texts, domain_bytes: name.domain.len(), stream: name.stream, place: Cell::default() }
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, context: &Context<'_, Self::Open>) {
        let (name, parent) = (self.place(label), context.parent.unwrap_or(0));
        let context = self.batch.add_context(self.encoding.dataset.job, context.task, context.arguments);
        let row =
            Row { name, thread, start: time, end: time, ender: NULL, id: 0, self_ns: 0, parent, context };
        self.batch.rows.push(row);
    }

    #[inline]
    fn start(&mut self, _: &Start, label: &Label, context: &Context<'_, Self::Open>) -> Self::Open {
        // Placed before it is copied, so that all its ranges share the place.
        self.place(label);
        (label.clone(), context.parent.unwrap_or(0))
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, (label, parent): Self::Open) {
        let (name, Start { thread, time: start, id, task, .. }) = (self.place(&label), range.start);
        let (end, ender) = range.end.map_or((start, NULL), |(end, ender)| (end, ender.0));
        let context = self.batch.add_context(self.encoding.dataset.job, task, range.arguments);
        self.batch.rows.push(Row {
            name,
            thread,
            start,
            end,
            ender,
            id,
            self_ns: range.self_ns,
            parent,
            context,
        });
    }

    fn enter(&mut self, process: usize) {
        if process != self.batch.process {
            self.flush();
            self.batch.process = process;
        }
    }

    fn is_done(&self) -> bool {
        self.encoding.error.get().is_some()
    }
}

pub(super) fn write(export: &Export<'_>, folder: &Folder<'_>) -> io::Result<Outcome> {
    let dataset = Dataset::new(&export.walk, folder, Table::Events, COLUMNS)?;
    let encoding = Encoding { dataset: &dataset, error: OnceLock::new(), spare: Mutex::default() };
    let (queue, batches) = sync_channel(1);
    let batches = Mutex::new(batches);
    let next_batch = || batches.lock().ok()?.recv().ok();
    let encode = || std::iter::from_fn(next_batch).for_each(|batch| encoding.write(batch));
    let outcome = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        for _ in 0..MAX_ENCODERS.min(cores - 1) {
            // One that cannot be started leaves its share to the others.
            let _ = std::thread::Builder::new().spawn_scoped(scope, encode);
        }
        // Whole processes, since each change of process ends a row group.
        let (readers, outcome) = export.walk.by_process(|| Rows {
            encoding: &encoding,
            queue: queue.clone(),
            batch: Batch::default(),
            batch_number: 1,
            scratch: String::new(),
        });
        readers.into_iter().for_each(|mut reader| reader.flush());
        drop(queue);
        encode();
        outcome
    });
    encoding.error.into_inner().map_or_else(|| dataset.finish(), Err)?;
    Ok(outcome)
}
