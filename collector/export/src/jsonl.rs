//! JSON Lines: one object for each mark and range.

use std::io::{self, Write};
use std::rc::Rc;

use mstx_analysis::{Job, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

type Label = Rc<(String, String, Option<u64>)>;

struct Lines<'a, W> {
    job: &'a Job,
    output: W,
    result: io::Result<()>,
}

impl<W: Write> Lines<'_, W> {
    fn line(&mut self, label: &Label, id: ThreadId, start: Timestamp, range: Option<&Range>) {
        let (thread, process) = (self.job.thread(id), self.job.process_of(id));
        let end = range.and_then(|range| range.end);
        let line = serde_json::json!({
            "kind": if range.is_some() { "range" } else { "mark" }, "name": label.0, "domain": label.1,
            "host": process.host, "pid": process.pid, "rank": process.rank, "tid": thread.tid,
            "process": process.key, "thread": thread.key, "end_tid": end.map(|end| self.job.thread(end.1).tid),
            "start_ns": start, "end_ns": if range.is_some() { end.map(|end| end.0) } else { Some(start) },
            "id": range.map(|range| range.start.id), "stream": label.2,
        });
        if self.result.is_ok() {
            self.result = writeln!(self.output, "{line}");
        }
    }
}

impl<W: Write> Visitor for Lines<'_, W> {
    type Label = Label;
    type Open = Label;
    const NEEDS_FORESIGHT: bool = false;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        Rc::new((name.text.to_owned(), name.domain.to_owned(), name.stream))
    }

    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label) {
        self.line(label, thread, time, None);
    }

    fn start(&mut self, _: &Start, label: &Label) -> Label {
        label.clone()
    }

    fn end(&mut self, range: &Range, label: Label) {
        self.line(&label, range.start.thread, range.start.time, Some(range));
    }

    fn is_done(&self) -> bool {
        self.result.is_err()
    }
}

/// Writes every selected event.
pub fn write(walk: &Walk<'_>, output: impl Write) -> io::Result<Outcome> {
    let mut lines = Lines { job: walk.job, output: io::BufWriter::new(output), result: Ok(()) };
    let outcome = walk.in_order(0..walk.job.processes.len(), &mut lines);
    lines.result.and_then(|()| lines.output.flush()).map(|()| outcome)
}
