//! The slowest single calls.

use std::io;

use mstx_analysis::{Call, Children, slowest_calls};
use mstx_reader::Job;

use crate::Unit::{Domain, Duration, Instant, Name, Text};
use crate::request::Document;
use crate::threads::{origin_columns, task_columns};
use crate::wording::{count, duration, list, only_if};
use crate::{Columns, Format, Printer, Provenance, Report, Request, Unit, Value, View};

pub(crate) const VIEW: View =
    View { name: "calls", about: "The slowest single calls, each with its arguments and children", read };

const CHILDREN_IN_TERMINAL: usize = 3;

fn read(mut request: Request<'_>) -> Document<'_> {
    let grouped = (request.format == Format::Table).then(|| request.group_all_names()).flatten();
    let (calls, outcome) = slowest_calls(&request.input.walk, &request.naming, request.top);
    (Provenance::new(&request.input, &outcome, grouped), Box::new(calls))
}

fn describe(children: &Children) -> String {
    let calls = only_if(children.count > 1, format!(" in {}", count(children.count)));
    format!("{} {}{calls}", Unit::name(&children.name), duration(children.total_ns))
}

fn columns<'a>(job: &'a Job) -> Columns<'a, &'a Call> {
    let columns = origin_columns::<&Call>(job, move |call| job.origin(call.start.thread))
        .column("domain", "Domain", Domain, |call| &call.domain)
        .column("name", "Range", Name, |call| &call.name)
        .before("domain")
        .field("id", |call| call.start.id)
        .field("parent_id", |call| call.parent_id)
        .column("start_ns", "Start", Instant, |call| call.start.time)
        .column("duration_ns", "Time", Duration, |call| call.duration_ns)
        .column("self_ns", "Self", Duration, |call| call.self_ns);
    task_columns(columns, job, |call| (call.start.thread, call.start.task, &call.arguments))
        .field("children", |call| Value::nested(&call.children))
        .display("Children", Text, |call| list(call.children.iter().map(describe), CHILDREN_IN_TERMINAL))
}

impl Report for Vec<Call> {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        out.table("calls", &columns(out.job), self.iter())
    }
}
