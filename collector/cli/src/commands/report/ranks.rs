//! Each name across ranks, and the straggler.

use std::io::{self, Write};

use mstx_analysis::wording::{count, duration, percent};
use mstx_analysis::{RankRow, Ranks};
use serde::Serialize;

use super::Request;
use crate::answer::{Answer, write_rest, write_verdict};
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

pub(super) fn print(mut request: Request) -> anyhow::Result<()> {
    let grouped = request.group_names();
    let ranks = Ranks::new(&request.reading.walk(), &request.naming);
    request.layout.print(&request.reading, &ranks.outcome, &ranks, ranks.note.iter().cloned().chain(grouped))
}

impl Answer for Ranks {
    fn json(&self) -> impl Serialize {
        self
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let header = "domain,name,ranks,fastest_rank,fastest_pid,fastest_ns,median_ns,\
                      slowest_rank,slowest_pid,slowest_ns,spread_ns,is_wait";
        let mut sheet = Sheet::new(output, header)?;
        self.ranges.iter().try_for_each(
            |RankRow { domain, name, ranks, fastest, slowest, median_ns, spread_ns, is_wait }| {
                sheet.row(&[
                    domain,
                    name,
                    ranks,
                    &fastest.rank.rank,
                    &fastest.rank.pid,
                    &fastest.total_ns,
                    median_ns,
                    &slowest.rank.rank,
                    &slowest.rank.pid,
                    &slowest.total_ns,
                    spread_ns,
                    is_wait,
                ])
            },
        )
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let mut table = Table::new(&[
            Text("Range"),
            Text("Domain"),
            Number("Ranks"),
            Text("Fastest"),
            Number("Total"),
            Number("Median"),
            Text("Slowest"),
            Number("Total"),
            Number("Spread"),
            Number("Of median"),
            Text(""),
        ]);
        for row in self.ranges.iter().take(top) {
            table.row([
                name_cell(&row.name),
                domain_cell(&row.domain),
                count(row.ranks as u64),
                row.fastest.rank.to_string(),
                duration(row.fastest.total_ns),
                duration(row.median_ns),
                row.slowest.rank.to_string(),
                duration(row.slowest.total_ns),
                duration(row.spread_ns),
                percent(row.spread_ns, row.median_ns),
                if row.is_wait { "waiting" } else { "" }.to_owned(),
            ]);
        }
        table.write(output)?;
        write_rest(self.ranges.len(), top, output)?;
        write_verdict(&self.verdict, !self.ranges.is_empty(), output)
    }
}
