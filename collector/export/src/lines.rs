//! The table of events as lines of text, for CSV and JSON Lines.

use std::io;
use std::marker::PhantomData;
use std::rc::Rc;

use mstx_reader::{Arguments, Context, Job, Name, Outcome, Range, Start, Task, ThreadId, Timestamp, Visitor};

use crate::digits::{TimeDigits, push_number};
use crate::json::json_object;
use crate::sink::{Chunk, write_behind};
use crate::{Export, Output};

/// How a format spells a row.
pub(crate) trait Dialect: Send {
    /// The start of a mark's row, up to the end of its kind.
    const MARK: &str;
    /// The same for a range.
    const RANGE: &str;
    const BEFORE: Separators;
    const NULL: &str;
    const END: &str;

    fn push_text(row: &mut Vec<u8>, text: &str);

    fn push_json(row: &mut Vec<u8>, json: &str);

    #[inline(always)]
    fn push_optional(row: &mut Vec<u8>, number: Option<u64>) {
        match number {
            Some(number) => push_number(row, number),
            None => row.extend_from_slice(Self::NULL.as_bytes()),
        }
    }
}

macro_rules! columns {
    ($($column:ident)*) => {
        /// What goes before the value of each column but the first.
        pub(crate) struct Separators {
            $($column: &'static str,)*
        }

        impl Separators {
            pub const COMMAS: Self = Self { $($column: ",",)* };
            pub const JSON_KEYS: Self = Self { $($column: concat!(",\"", stringify!($column), "\":"),)* };
        }

        pub(crate) const CSV_HEADER: &str = concat!("kind", $(",", stringify!($column),)* "\n");
    };
}
columns!(
    name domain host pid rank tid process thread end_tid start_ns end_ns id stream
    duration_ns self_ns parent_id task args device
);

/// A row's name and domain as text.
#[derive(Clone)]
struct Label {
    cells: Rc<[u8]>,
    stream: Option<u64>,
}

/// A thread's cells, up to where the value of `end_tid` goes, and its tid.
struct ThreadCells {
    cells: Vec<u8>,
    tid: Vec<u8>,
}

impl ThreadCells {
    fn new<D: Dialect>(job: &Job, id: ThreadId) -> Self {
        let (thread, process, mut cells) = (job.thread(id), job.process_of(id), Vec::new());
        cells.extend_from_slice(D::BEFORE.host.as_bytes());
        D::push_text(&mut cells, &process.host);
        for (before, number) in [
            (D::BEFORE.pid, Some(process.pid)),
            (D::BEFORE.rank, process.rank),
            (D::BEFORE.tid, Some(thread.tid)),
        ] {
            cells.extend_from_slice(before.as_bytes());
            D::push_optional(&mut cells, number.map(u64::from));
        }
        for (before, key) in [(D::BEFORE.process, &process.key), (D::BEFORE.thread, &thread.key)] {
            cells.extend_from_slice(before.as_bytes());
            D::push_text(&mut cells, key);
        }
        cells.extend_from_slice(D::BEFORE.end_tid.as_bytes());
        Self { cells, tid: thread.tid.to_string().into_bytes() }
    }
}

/// Ends a row, from the cell of its task on.
#[inline(never)]
fn push_tail<D: Dialect>(row: &mut Vec<u8>, task: Option<(String, Task)>, arguments: &str) {
    row.extend_from_slice(D::BEFORE.task.as_bytes());
    match &task {
        Some((key, _)) => D::push_text(row, key),
        None => D::push_optional(row, None),
    }
    row.extend_from_slice(D::BEFORE.args.as_bytes());
    D::push_json(row, arguments);
    row.extend_from_slice(D::BEFORE.device.as_bytes());
    D::push_optional(row, task.and_then(|(_, task)| task.device).map(u64::from));
    row.extend_from_slice(D::END.as_bytes());
}

struct Lines<'a, D> {
    job: &'a Job,
    threads: &'a [ThreadCells],
    /// The tail of a row with no task and no arguments.
    plain_tail: &'a [u8],
    chunk: Chunk<'a>,
    scratch: Vec<u8>,
    starts: TimeDigits,
    ends: TimeDigits,
    dialect: PhantomData<D>,
}

impl<D: Dialect> Lines<'_, D> {
    /// Writes a row up to its parent. `range` is `None` for a mark.
    #[inline(always)]
    fn begin_row(&mut self, label: &Label, thread: ThreadId, start: Timestamp, range: Option<&Range<'_>>) {
        let row = &mut self.chunk.bytes;
        row.extend_from_slice(if range.is_some() { D::RANGE } else { D::MARK }.as_bytes());
        row.extend_from_slice(&label.cells);
        row.extend_from_slice(&self.threads[thread.index()].cells);
        match range.and_then(|range| range.end) {
            Some((_, ender)) => row.extend_from_slice(&self.threads[ender.index()].tid),
            None => row.extend_from_slice(D::NULL.as_bytes()),
        }
        row.extend_from_slice(D::BEFORE.start_ns.as_bytes());
        self.starts.push_nanoseconds(row, start.0);
        row.extend_from_slice(D::BEFORE.end_ns.as_bytes());
        match range.map_or(Some(start), |range| range.end.map(|(end, _)| end)) {
            Some(end) => self.ends.push_nanoseconds(row, end.0),
            None => row.extend_from_slice(D::NULL.as_bytes()),
        }
        row.extend_from_slice(D::BEFORE.id.as_bytes());
        D::push_optional(row, range.map(|range| range.start.id));
        row.extend_from_slice(D::BEFORE.stream.as_bytes());
        D::push_optional(row, label.stream);
        let duration_ns = range.map_or(Some(0), Range::duration_ns);
        row.extend_from_slice(D::BEFORE.duration_ns.as_bytes());
        D::push_optional(row, duration_ns);
        row.extend_from_slice(D::BEFORE.self_ns.as_bytes());
        D::push_optional(row, duration_ns.map(|_| range.map_or(0, |range| range.self_ns)));
    }

    #[inline(always)]
    fn end_row(&mut self, thread: ThreadId, parent: Option<u64>, task: Option<Task>, arguments: &Arguments) {
        let row = &mut self.chunk.bytes;
        row.extend_from_slice(D::BEFORE.parent_id.as_bytes());
        D::push_optional(row, parent);
        if task.is_none() && arguments.is_empty() {
            row.extend_from_slice(self.plain_tail);
        } else {
            let task = task.map(|task| (task.key(self.job.process_of(thread)).to_string(), task));
            push_tail::<D>(row, task, &json_object(arguments));
        }
        self.chunk.end_record();
    }
}

impl<D: Dialect> Visitor for Lines<'_, D> {
    type Label = Label;
    /// With its parent's id.
    type Open = (Label, Option<u64>);
    const NEEDS_PARENTS: bool = true;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        self.scratch.clear();
        self.scratch.extend_from_slice(D::BEFORE.name.as_bytes());
        D::push_text(&mut self.scratch, name.text);
        self.scratch.extend_from_slice(D::BEFORE.domain.as_bytes());
        D::push_text(&mut self.scratch, name.domain);
        Label { cells: self.scratch.as_slice().into(), stream: name.stream }
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, context: &Context<'_, Self::Open>) {
        self.begin_row(label, thread, time, None);
        self.end_row(thread, context.parent, context.task, context.arguments);
    }

    #[inline]
    fn start(&mut self, _: &Start, label: &Label, context: &Context<'_, Self::Open>) -> Self::Open {
        (label.clone(), context.parent)
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, (label, parent): Self::Open) {
        self.begin_row(&label, range.start.thread, range.start.time, Some(range));
        self.end_row(range.start.thread, parent, range.start.task, range.arguments);
    }

    fn is_done(&self) -> bool {
        self.chunk.has_failed()
    }
}

/// Writes a line for every selected event, in no particular order.
pub(crate) fn write<D: Dialect>(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let job = export.walk.job;
    let threads: Vec<_> =
        (0..job.threads.len()).map(|thread| ThreadCells::new::<D>(job, ThreadId(thread as u32))).collect();
    let mut plain_tail = Vec::new();
    push_tail::<D>(&mut plain_tail, None, "{}");
    write_behind(output, |sink| {
        let (_, outcome) = export.walk.in_parallel(|| Lines::<D> {
            job,
            threads: &threads,
            plain_tail: &plain_tail,
            chunk: Chunk::new(sink),
            scratch: Vec::new(),
            starts: TimeDigits::default(),
            ends: TimeDigits::default(),
            dialect: PhantomData,
        });
        outcome
    })
}
