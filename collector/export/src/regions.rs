//! The table of memory regions.

use std::fmt::Write;
use std::io;

use mstx_reader::{Outcome, Walk};

use crate::listing::{Accept, Cell, Listing};

pub(crate) const LISTING: Listing = Listing {
    columns: "
        required binary domain (STRING); required int64 device; required binary address (STRING);
        required int64 size (UINT_64); optional binary range (STRING); optional int64 permissions;
        required int64 tid; required int64 start_ns; optional int64 end_tid; optional int64 end_ns;",
    for_each,
};

fn for_each(walk: &Walk<'_>, accept: Accept<'_>) -> io::Result<Outcome> {
    let (job, mut address) = (walk.job, String::new());
    mstx_analysis::memory::regions(walk, |region| {
        address.clear();
        write!(address, "{:#x}", region.address).map_err(io::Error::other)?;
        let cells = [
            Cell::Text(Some(region.domain)),
            Cell::small(Some(region.device)),
            Cell::Text(Some(&address)),
            Cell::Number(Some(region.size)),
            Cell::Text(region.range),
            Cell::small(region.permissions),
            Cell::small(Some(job.thread(region.allocated.1).tid)),
            Cell::Number(Some(region.allocated.0.0)),
            Cell::small(region.freed.map(|(_, thread)| job.thread(thread).tid)),
            Cell::Number(region.freed.map(|(time, _)| time.0)),
        ];
        accept(region.process, &cells)
    })
}
