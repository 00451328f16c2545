//! The counters that programs record.

use std::io;

use mstx_analysis::{CounterRow, counter_rows};
use mstx_reader::Job;

use crate::Unit::{Count, Domain, Name, Number, Quantity};
use crate::request::Document;
use crate::{Columns, Printer, Provenance, Report, Request, View};

pub(crate) const VIEW: View =
    View { name: "counters", about: "Each counter's first, last, least and greatest value", read };

fn read(request: Request<'_>) -> Document<'_> {
    let (rows, outcome) = counter_rows(&request.input.walk);
    (Provenance::new(&request.input, &outcome, None), Box::new(rows))
}

fn columns<'a>(job: &'a Job) -> Columns<'a, &'a CounterRow> {
    let process = |row: &&CounterRow| &job.processes[row.process];
    Columns::<&CounterRow>::new()
        .column("domain", "Domain", Domain, |row| &row.domain)
        .column("name", "Counter", Name, |row| &row.name)
        .before("domain")
        .field("host", move |row| &process(row).host)
        .column("pid", "Pid", Number, move |row| process(row).pid)
        .in_terminal_if(job.processes.len() > 1)
        .column("rank", "Rank", Number, move |row| process(row).rank)
        .before("pid")
        .field("process", move |row| &process(row).key)
        .column("count", "Samples", Count, |row| row.count)
        .column("non_finite", "Not finite", Count, |row| row.non_finite)
        .shown_if(|row| row.non_finite > 0)
        .column("first", "First", Quantity, |row| row.first.1)
        .column("last", "Last", Quantity, |row| row.last.1)
        .column("min", "Min", Quantity, |row| row.extremes.map(|[min, _]| min))
        .column("mean", "Mean", Quantity, |row| row.mean())
        .column("max", "Max", Quantity, |row| row.extremes.map(|[_, max]| max))
        .field("first_ns", |row| row.first.0)
        .field("last_ns", |row| row.last.0)
}

impl Report for Vec<CounterRow> {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        out.table("counters", &columns(out.job), self.iter())?;
        if self.is_empty() { out.sentence("No counter has a sample.") } else { Ok(()) }
    }
}
