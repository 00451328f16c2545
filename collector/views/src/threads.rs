//! What each thread did.

use std::cmp::Reverse;
use std::io;

use mstx_analysis::{ThreadRow, thread_rows};
use mstx_reader::{Arguments, Job, Origin, Task, ThreadId};

use crate::Unit::{Count, Duration, Instant, Number, Text};
use crate::request::Document;
use crate::wording::{percent, safe, shorten};
use crate::{Columns, Format, Printer, Provenance, Report, Request, Value, View};

pub(crate) const VIEW: View = View { name: "threads", about: "What each thread did", read };

fn read(request: Request<'_>) -> Document<'_> {
    let (rows, outcome) = thread_rows(&request.input.walk);
    (Provenance::new(&request.input, &outcome, None), Box::new(rows))
}

/// The columns that tell threads apart.
pub(crate) fn origin_columns<'a, R: 'a>(
    job: &Job,
    origin: impl Fn(&R) -> Origin<'a> + Copy + 'a,
) -> Columns<'a, R> {
    Columns::new()
        .column("host", "Host", Text, move |row| origin(row).host)
        .in_terminal_if(job.processes.iter().any(|process| process.host != job.processes[0].host))
        .column("pid", "Pid", Number, move |row| origin(row).pid)
        .column("rank", "Rank", Number, move |row| origin(row).rank)
        .before("pid")
        .column("tid", "Tid", Number, move |row| origin(row).tid)
        .field("process", move |row| origin(row).process)
        .field("thread", move |row| origin(row).thread)
}

/// Adds a range's task and its arguments.
pub(crate) fn task_columns<'a, R: 'a>(
    columns: Columns<'a, R>,
    job: &'a Job,
    of: fn(&R) -> (ThreadId, Option<Task>, &'a Arguments),
) -> Columns<'a, R> {
    columns
        .field("task", move |row| Some(of(row).1?.key(job.process_of(of(row).0)).to_string()))
        .display("Task", Number, move |row| Some(of(row).1?.id))
        .field("args", move |row| Value::nested(of(row).2))
        .display("Arguments", Text, move |row| shorten(&safe(&of(row).2.to_string()), 60).into_owned())
}

fn columns<'a>(job: &Job) -> Columns<'a, &'a ThreadRow<'a>> {
    let life =
        |row: &ThreadRow<'_>| row.first_ns.zip(row.last_ns).map_or(0, |(first, last)| last.since(first));
    origin_columns::<&ThreadRow<'_>>(job, |row| row.origin)
        .column("name", "Thread", Text, |row| row.name)
        .column("marks", "Marks", Count, |row| row.marks)
        .column("ranges", "Ranges", Count, |row| row.ranges)
        .before("marks")
        .column("unfinished_ranges", "Open", Count, |row| row.unfinished_ranges)
        .shown_if(|row| row.unfinished_ranges > 0)
        .field("unmatched_ends", |row| row.unmatched_ends)
        .column("memory_events", "Pool ops", Count, |row| row.memory_events)
        .shown_if(|row| row.memory_events > 0)
        .column("first_ns", "First", Instant, |row| row.first_ns)
        .column("last_ns", "Last", Instant, |row| row.last_ns)
        .column("busy_ns", "In ranges", Duration, |row| row.busy_ns)
        .display("Share", Number, move |row| percent(row.busy_ns, life(row)))
}

impl Report for Vec<ThreadRow<'_>> {
    /// A terminal gets the busiest threads, in the job's order.
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        if out.format != Format::Table {
            return out.data("threads", &columns(out.job), self.iter());
        }
        let mut shown: Vec<_> = self.iter().enumerate().collect();
        shown.sort_by_key(|(_, row)| Reverse((row.busy_ns, row.marks + row.ranges)));
        shown.truncate(out.top);
        shown.sort_by_key(|&(at, _)| at);
        out.excerpt(&columns(out.job), self.len(), shown.into_iter().map(|(_, row)| row))
    }
}
