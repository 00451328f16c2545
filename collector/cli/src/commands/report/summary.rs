//! Statistics for each name.

use std::io::{self, Write};

use mstx_analysis::wording::{count, duration};
use mstx_analysis::{Group, Naming, RangeRow, Summary};
use serde::Serialize;

use super::Request;
use crate::answer::{Answer, Rows, write_page, write_rest};
use crate::reading::Reading;
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

const BRIEF_ROWS: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Order {
    Total,
    #[value(name = "self")]
    SelfTime,
    Count,
    Mean,
    P50,
    P95,
    P99,
    Max,
}

pub(super) fn print(mut request: Request, order: Order) -> anyhow::Result<()> {
    let walk = request.reading.walk();
    let (mut summary, groups) = if request.groups_names {
        Summary::grouped(&walk, &mut request.naming)
    } else {
        (Summary::new(&walk, &request.naming), Vec::new())
    };
    let key: Option<fn(&RangeRow<'_>) -> u64> = match order {
        Order::Total => None,
        Order::SelfTime => Some(|row| row.self_ns),
        Order::Count => Some(|row| row.count),
        Order::Mean => Some(|row| row.mean_ns),
        Order::P50 => Some(|row| row.p50_ns),
        Order::P95 => Some(|row| row.p95_ns),
        Order::P99 => Some(|row| row.p99_ns),
        Order::Max => Some(|row| row.max_ns),
    };
    key.into_iter().for_each(|key| summary.sort_ranges(key));
    request.layout.print(&request.reading, &summary.outcome, &summary, Group::note(&groups))
}

pub(super) fn print_brief(reading: &Reading) {
    let mut naming = Naming::bounded();
    let (summary, groups) = Summary::grouped(&reading.walk(), &mut naming);
    let mut notes = reading.notes(&summary.outcome);
    notes.extend(Group::note(&groups).into_iter().chain(naming.note()));
    reading.end_progress();
    // That nobody reads standard error is no error.
    let mut output = io::BufWriter::new(io::stderr());
    let _ = write_page(reading, &summary.outcome, &summary, &notes, BRIEF_ROWS, &mut output);
}

#[derive(Serialize)]
struct Fields<Ranges, Marks> {
    ranges: Ranges,
    marks: Marks,
}

impl Answer for Summary {
    fn json(&self) -> impl Serialize {
        Fields { ranges: Rows(|| self.ranges()), marks: Rows(|| self.marks()) }
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let header = "kind,domain,name,count,total_ns,self_ns,min_ns,mean_ns,p50_ns,p95_ns,p99_ns,max_ns";
        let mut sheet = Sheet::new(output, header)?;
        let mut write = |kind: &str, domain: &str, name: &str, count: u64, times: [Option<u64>; 8]| {
            let [total, own, min, mean, p50, p95, p99, max] = &times;
            sheet.row(&[&kind, &domain, &name, &count, total, own, min, mean, p50, p95, p99, max])
        };
        for row in self.ranges() {
            write("range", row.domain, row.name, row.count, times(&row).map(Some))?;
        }
        self.marks().try_for_each(|row| write("mark", row.domain, row.name, row.count, [None; 8]))
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let numbers = ["Count", "Total", "Self", "Min", "Mean", "p50", "p95", "p99", "Max"].map(Number);
        let mut ranges = Table::new(&[&[Text("Range"), Text("Domain")], &numbers[..]].concat());
        for row in self.ranges().take(top) {
            let cells = [name_cell(row.name), domain_cell(row.domain), count(row.count)];
            ranges.row(cells.into_iter().chain(times(&row).map(duration)));
        }
        ranges.write(output)?;
        write_rest(self.ranges().len(), top, output)?;

        if self.ranges().len() > 0 && self.marks().len() > 0 {
            writeln!(output)?;
        }
        let mut marks = Table::new(&[Text("Mark"), Text("Domain"), Number("Count")]);
        for row in self.marks().take(top) {
            marks.row([name_cell(row.name), domain_cell(row.domain), count(row.count)]);
        }
        marks.write(output)?;
        write_rest(self.marks().len(), top, output)
    }
}

fn times(row: &RangeRow<'_>) -> [u64; 8] {
    [row.total_ns, row.self_ns, row.min_ns, row.mean_ns, row.p50_ns, row.p95_ns, row.p99_ns, row.max_ns]
}
