//! The table of the samples that a program gave its counters.

use std::io;

use mstx_analysis::for_each_sample;
use mstx_reader::{Outcome, Walk};

use crate::listing::{Accept, Cell, Listing};

pub(crate) const LISTING: Listing = Listing {
    columns: "
        required int64 tid; required binary name (STRING); required binary domain (STRING);
        required int64 time_ns; optional double value;",
    for_each,
};

fn for_each(walk: &Walk<'_>, accept: Accept<'_>) -> io::Result<Outcome> {
    for_each_sample(walk, walk.filter.processes(walk.job), |thread, time, sample| {
        let thread = walk.job.thread(thread);
        let cells = [
            Cell::small(Some(thread.tid)),
            Cell::Text(Some(sample.name)),
            Cell::Text(Some(sample.domain)),
            Cell::Number(Some(time.0)),
            Cell::Value(sample.value),
        ];
        accept(thread.process, &cells)
    })
}
