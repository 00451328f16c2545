//! The table of pools, and each pool's peak and histograms.

use std::cmp::Reverse;
use std::io::{self, Write};

use mstx_analysis::memory::{Bin, Pool};
use mstx_analysis::wording::{count, duration, plural, process_label, size};

use super::{Page, permissions};
use crate::table::Column::{Number, Text};
use crate::table::{Table, safe, shorten};

const BAR_WIDTH: u64 = 24;
const NAME_WIDTH: usize = 60;

impl Page<'_> {
    pub(super) fn write_pools(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let mut table = Table::new(&[
            Text("Process"),
            Text("Domain"),
            Number("Device"),
            Number("Peak"),
            Number("At"),
            Number("Peak reserved"),
            Number("Live at end"),
            Number("Live regions"),
        ]);
        for pool in &self.report.pools {
            table.row([
                process_label(pool.pid, pool.rank),
                shorten(&pool.domain, NAME_WIDTH).into_owned(),
                pool.device.to_string(),
                size(pool.peak_allocated_bytes),
                pool.peak_ns.map(|time| self.time(time)).unwrap_or_default(),
                if pool.reserved.is_empty() { String::new() } else { size(pool.peak_reserved_bytes) },
                size(pool.live_bytes),
                count(pool.live_regions),
            ]);
        }
        table.write(output)?;

        let mut pools: Vec<_> = self.report.pools.iter().filter(|pool| pool.allocations > 0).collect();
        pools.sort_by_key(|pool| Reverse(pool.peak_allocated_bytes));
        pools.iter().take(top).try_for_each(|pool| self.write_pool(pool, top, output))?;
        if pools.len() > top {
            let hidden = plural((pools.len() - top) as u64, "smaller pool");
            writeln!(output, "\n--top 0 also details {hidden}.")?;
        }
        Ok(())
    }

    fn write_pool(&self, pool: &Pool, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let (domain, process) = (safe(&pool.domain), process_label(pool.pid, pool.rank));
        writeln!(output, "\n== {domain}, device {}, {process}\n", pool.device)?;
        let mut table =
            Table::new(&[Text("Live at the peak"), Number("Size"), Number("Regions"), Text("Permissions")]);
        let (shown, rest) = pool.at_peak.split_at(top.min(pool.at_peak.len()));
        for holder in shown {
            table.row([
                shorten(holder.range.as_deref().unwrap_or("(no range)"), NAME_WIDTH).into_owned(),
                size(holder.bytes),
                count(holder.regions),
                holder.permissions.iter().map(|&flags| permissions(flags)).collect::<Vec<_>>().join(" "),
            ]);
        }
        if !rest.is_empty() {
            let bytes = rest.iter().fold(0, |bytes, holder| holder.bytes.saturating_add(bytes));
            table.row(["(others)", &size(bytes), &count(rest.iter().map(|holder| holder.regions).sum())]);
        }
        table.write(output)?;
        if let Some(free) = pool.fragmentation {
            let (bytes, gap, percent) =
                (size(free.free_bytes), size(free.largest_gap_bytes), free.ratio * 100.0);
            writeln!(output, "Free at the peak: {bytes}; largest gap {gap}; fragmentation {percent:.1}%")?;
        }
        write_histogram("Size from", &pool.sizes, size, output)?;
        write_histogram("Lifetime from", &pool.lifetimes, duration, output)
    }
}

fn write_histogram(
    heading: &'static str,
    bins: &[Bin],
    unit: fn(u64) -> String,
    output: &mut dyn Write,
) -> io::Result<()> {
    let Some(most) = bins.iter().map(|bin| bin.count).max() else { return Ok(()) };
    let mut table = Table::new(&[Number(heading), Number("Regions"), Text("")]);
    for bin in bins {
        table.row([
            unit(bin.from),
            count(bin.count),
            "#".repeat((bin.count * BAR_WIDTH).div_ceil(most) as usize),
        ]);
    }
    writeln!(output)?;
    table.write(output)
}
