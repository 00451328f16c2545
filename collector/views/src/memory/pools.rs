//! The table of pools, and each pool's peak and histograms.

use std::cmp::Reverse;
use std::io::{self, Write};

use mstx_analysis::memory::{Bin, Holder, Pool};

use super::permissions;
use crate::Unit::{Count, Duration, Instant, Number, Size, Text};
use crate::wording::{plural, process_label, safe, shorten, size};
use crate::{Columns, Printer, Unit};

const BAR_WIDTH: u64 = 24;
const NAME_WIDTH: usize = 60;

pub(super) fn columns<'a>() -> Columns<'a, &'a Pool> {
    Columns::<&Pool>::new()
        .field("process", |pool| &pool.process)
        .field("pid", |pool| pool.pid)
        .field("rank", |pool| pool.rank)
        .display("Process", Text, |pool| process_label(pool.pid, pool.rank))
        .field("domain", |pool| &pool.domain)
        .display("Domain", Text, |pool| shorten(&pool.domain, NAME_WIDTH).into_owned())
        .column("device", "Device", Number, |pool| pool.device)
        .column("peak_allocated_bytes", "Peak", Size, |pool| pool.peak_allocated_bytes)
        .column("peak_ns", "At", Instant, |pool| pool.peak_ns)
        .column("peak_reserved_bytes", "Peak reserved", Size, |pool| pool.peak_reserved_bytes)
        .shown_if(|pool| !pool.reserved.is_empty())
        .column("live_bytes", "Live at end", Size, |pool| pool.live_bytes)
        .column("live_regions", "Live regions", Count, |pool| pool.live_regions)
        .field("allocations", |pool| pool.allocations)
        .field("free_bytes", |pool| pool.fragmentation.map(|free| free.free_bytes))
        .field("largest_gap_bytes", |pool| pool.fragmentation.map(|free| free.largest_gap_bytes))
}

pub(super) fn write(pools: &[Pool], out: &mut Printer<'_>) -> io::Result<()> {
    columns().grid(out.job, pools).write(&mut out.output)?;
    let mut pools: Vec<_> = pools.iter().filter(|pool| pool.allocations > 0).collect();
    pools.sort_by_key(|pool| Reverse(pool.peak_allocated_bytes));
    pools.iter().take(out.top).try_for_each(|pool| write_pool(pool, out))?;
    match pools.len().saturating_sub(out.top) {
        0 => Ok(()),
        rest => out.sentence(&format!("--top 0 also details {}.", plural(rest as u64, "smaller pool"))),
    }
}

fn write_pool(pool: &Pool, out: &mut Printer<'_>) -> io::Result<()> {
    let (domain, process) = (safe(&pool.domain), process_label(pool.pid, pool.rank));
    writeln!(out.output, "\n== {domain}, device {}, {process}\n", pool.device)?;
    let (shown, rest) = pool.at_peak.split_at(out.top.min(pool.at_peak.len()));
    let others = Holder::sum("(others)".to_owned(), rest.iter());
    let title = |it: &&Holder| shorten(it.range.as_deref().unwrap_or("(no range)"), NAME_WIDTH).into_owned();
    let columns = Columns::new()
        .display("Live at the peak", Text, title)
        .display("Size", Size, |it| it.bytes)
        .display("Regions", Count, |it| it.regions)
        .display("Permissions", Text, |it| {
            Vec::from_iter(it.permissions.iter().copied().map(permissions)).join(" ")
        });
    columns.grid(out.job, shown.iter().chain(&others)).write(&mut out.output)?;
    if let Some(free) = pool.fragmentation {
        let (bytes, gap, percent) = (size(free.free_bytes), size(free.largest_gap_bytes), free.ratio * 100.0);
        writeln!(out.output, "Free at the peak: {bytes}; largest gap {gap}; fragmentation {percent:.1}%")?;
    }
    write_histogram("Size from", Size, &pool.sizes, out)?;
    write_histogram("Lifetime from", Duration, &pool.lifetimes, out)
}

fn write_histogram(heading: &'static str, unit: Unit, bins: &[Bin], out: &mut Printer<'_>) -> io::Result<()> {
    let Some(most) = bins.iter().map(|bin| bin.count).max() else { return Ok(()) };
    let columns = Columns::<&Bin>::new()
        .display(heading, unit, |bin| bin.from)
        .display("Regions", Count, |bin| bin.count)
        .display("", Text, |bin| "#".repeat((bin.count * BAR_WIDTH).div_ceil(most) as usize));
    writeln!(out.output)?;
    columns.grid(out.job, bins).write(&mut out.output)
}
