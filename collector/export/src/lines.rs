//! The table of events as lines of text, for CSV and JSON Lines.

use std::io;
use std::marker::PhantomData;
use std::rc::Rc;

use mstx_reader::{Context, Job, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor};

use crate::digits::{TimeDigits, push_number};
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
columns!(name domain host pid rank tid process thread end_tid start_ns end_ns id stream);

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

struct Lines<'a, D> {
    threads: &'a [ThreadCells],
    chunk: Chunk<'a>,
    scratch: Vec<u8>,
    starts: TimeDigits,
    ends: TimeDigits,
    dialect: PhantomData<D>,
}

impl<D: Dialect> Lines<'_, D> {
    /// `range` is `None` for a mark.
    #[inline(always)]
    fn row(&mut self, label: &Label, thread: ThreadId, start: Timestamp, range: Option<&Range<'_>>) {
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
        row.extend_from_slice(D::END.as_bytes());
        self.chunk.end_record();
    }
}

impl<D: Dialect> Visitor for Lines<'_, D> {
    type Label = Label;
    type Open = Label;
    const NEEDS_SURVEY: bool = false;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        self.scratch.clear();
        self.scratch.extend_from_slice(D::BEFORE.name.as_bytes());
        D::push_text(&mut self.scratch, name.text);
        self.scratch.extend_from_slice(D::BEFORE.domain.as_bytes());
        D::push_text(&mut self.scratch, name.domain);
        Label { cells: self.scratch.as_slice().into(), stream: name.stream }
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, _: &Context<'_, Self::Open>) {
        self.row(label, thread, time, None);
    }

    #[inline]
    fn start(&mut self, _: &Start, label: &Label, _: &Context<'_, Self::Open>) -> Label {
        label.clone()
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, label: Label) {
        self.row(&label, range.start.thread, range.start.time, Some(range));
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
    write_behind(output, |sink| {
        let (_, outcome) = export.walk.in_parallel(|| Lines::<D> {
            threads: &threads,
            chunk: Chunk::new(sink),
            scratch: Vec::new(),
            starts: TimeDigits::default(),
            ends: TimeDigits::default(),
            dialect: PhantomData,
        });
        outcome
    })
}
