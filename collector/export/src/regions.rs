//! The table of memory regions: one row for each, whatever the format.

use std::fmt::Write as _;
use std::io::{self, Write};

use mstx_reader::{Outcome, Walk};

use crate::Output;
use crate::lines::Dialect;

pub(crate) const COLUMNS: [&str; 14] = [
    "host",
    "process",
    "pid",
    "rank",
    "domain",
    "device",
    "address",
    "size",
    "range",
    "permissions",
    "tid",
    "start_ns",
    "end_tid",
    "end_ns",
];

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Text(Option<&'a str>),
    Number(Option<u64>),
}

/// Passes each row to `accept`, with the index of its process.
pub(crate) fn for_each(
    walk: &Walk<'_>,
    mut accept: impl FnMut(usize, [Value<'_>; COLUMNS.len()]) -> io::Result<()>,
) -> io::Result<Outcome> {
    let (job, mut address) = (walk.job, String::new());
    let small = |number: Option<u32>| Value::Number(number.map(u64::from));
    mstx_analysis::memory::regions(walk, |region| {
        let process = &job.processes[region.process];
        address.clear();
        write!(address, "{:#x}", region.address).map_err(io::Error::other)?;
        let row = [
            Value::Text(Some(&process.host)),
            Value::Text(Some(&process.key)),
            small(Some(process.pid)),
            small(process.rank),
            Value::Text(Some(region.domain)),
            small(Some(region.device)),
            Value::Text(Some(&address)),
            Value::Number(Some(region.size)),
            Value::Text(region.range),
            small(region.permissions),
            small(Some(job.thread(region.allocated.1).tid)),
            Value::Number(Some(region.allocated.0.0)),
            small(region.freed.map(|(_, thread)| job.thread(thread).tid)),
            Value::Number(region.freed.map(|(time, _)| time.0)),
        ];
        accept(region.process, row)
    })
}

/// Writes a line for each region, with `before` ahead of each column's value.
pub(crate) fn write_lines<D: Dialect>(
    walk: &Walk<'_>,
    before: impl Fn(usize) -> String,
    output: &mut Output,
) -> io::Result<Outcome> {
    let (before, mut line): ([_; COLUMNS.len()], _) = (std::array::from_fn(before), Vec::new());
    for_each(walk, |_, row| {
        line.clear();
        for (before, value) in before.iter().zip(row) {
            line.extend_from_slice(before.as_bytes());
            match value {
                Value::Text(Some(text)) => D::push_text(&mut line, text),
                Value::Text(None) => D::push_optional(&mut line, None),
                Value::Number(number) => D::push_optional(&mut line, number),
            }
        }
        line.extend_from_slice(D::END.as_bytes());
        output.write_all(&line)
    })
}
