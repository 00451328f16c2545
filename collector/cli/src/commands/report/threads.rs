//! What each thread did.

use std::cmp::Reverse;
use std::io::{self, Write};

use mstx_analysis::ThreadRow;
use mstx_analysis::wording::{count, duration, percent};
use mstx_reader::{Job, Timestamp};
use serde::Serialize;

use super::{Request, origin_cells};
use crate::answer::{Answer, list_named, write_rest};
use crate::sheet::{ORIGIN_COLUMNS, Sheet};
use crate::table::Column::{Number, Text};
use crate::table::Table;

struct Threads<'a> {
    job: &'a Job,
    rows: Vec<ThreadRow<'a>>,
}

pub(super) fn print(request: &Request) -> anyhow::Result<()> {
    let (rows, outcome) = mstx_analysis::thread_rows(&request.reading.walk());
    request.layout.print(&request.reading, &outcome, &Threads { job: &request.reading.job, rows }, None)
}

impl Answer for Threads<'_> {
    fn json(&self) -> impl Serialize {
        list_named("threads", &self.rows)
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let own = "name,marks,ranges,unfinished_ranges,unmatched_ends,memory_events,first_ns,last_ns,busy_ns";
        let mut sheet = Sheet::new(output, &format!("{ORIGIN_COLUMNS},{own}"))?;
        self.rows.iter().try_for_each(|row| {
            sheet.row(&[
                &row.origin,
                &row.name,
                &row.marks,
                &row.ranges,
                &row.unfinished_ranges,
                &row.unmatched_ends,
                &row.memory_events,
                &row.first_ns,
                &row.last_ns,
                &row.busy_ns,
            ])
        })
    }

    /// The busiest threads, in the job's order.
    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let mut shown: Vec<_> = self.rows.iter().enumerate().collect();
        shown.sort_by_key(|(_, row)| Reverse((row.busy_ns, row.marks + row.ranges)));
        shown.truncate(top);
        shown.sort_by_key(|&(at, _)| at);

        let who = [Text("Host"), Number("Rank"), Number("Pid"), Number("Tid"), Text("Thread")];
        let what = ["Ranges", "Marks", "Open", "Pool ops", "First", "Last", "In ranges", "Share"].map(Number);
        let mut table = Table::new(&[&who[..], &what].concat());
        let origin = origin_cells(self.job);
        let if_any = |number| if number == 0 { String::new() } else { count(number) };
        let offset = |time: Option<Timestamp>| time.map(|time| duration(time.since(self.job.start)));
        for (_, row) in shown {
            let life = row.first_ns.zip(row.last_ns).map_or(0, |(first, last)| last.since(first));
            table.row(origin(&row.origin).into_iter().chain([
                row.name.to_owned(),
                count(row.ranges),
                count(row.marks),
                if_any(row.unfinished_ranges),
                if_any(row.memory_events),
                offset(row.first_ns).unwrap_or_default(),
                offset(row.last_ns).unwrap_or_default(),
                duration(row.busy_ns),
                percent(row.busy_ns, life),
            ]));
        }
        table.write(output)?;
        write_rest(self.rows.len(), top, output)
    }
}
