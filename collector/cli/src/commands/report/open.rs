//! Each thread's unfinished ranges.

use std::io::{self, Write};

use mstx_analysis::OpenRanges;
use mstx_analysis::wording::{count, duration};
use mstx_reader::{Ending, Job};
use serde::Serialize;

use super::{Request, origin_cells};
use crate::answer::{Answer, Rows, list_named, write_rest};
use crate::sheet::{ORIGIN_COLUMNS, Sheet};
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

struct Open<'a> {
    job: &'a Job,
    ranges: OpenRanges<'a>,
}

pub(super) fn print(request: &Request) -> anyhow::Result<()> {
    let open = Open { job: &request.reading.job, ranges: OpenRanges::new(&request.reading.walk()) };
    request.layout.print(&request.reading, &open.ranges.outcome, &open, None)
}

impl Answer for Open<'_> {
    fn json(&self) -> impl Serialize {
        list_named("open", Rows(|| self.ranges.rows()))
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let own = "thread_name,depth,domain,name,id,start_ns,age_ns,idle_ns";
        let mut sheet = Sheet::new(output, &format!("{ORIGIN_COLUMNS},{own}"))?;
        self.ranges.rows().try_for_each(|row| {
            sheet.row(&[
                &row.origin,
                &row.thread_name,
                &row.depth,
                &row.domain,
                &row.name,
                &row.id,
                &row.start_ns,
                &row.age_ns,
                &row.idle_ns,
            ])
        })
    }

    /// Up to `top` threads, and of each one's ranges the oldest and the newest.
    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let threads = self.ranges.by_thread().count();
        if threads == 0 {
            return writeln!(output, "No range is open.");
        }
        let who =
            [Text("Host"), Number("Rank"), Number("Pid"), Number("Tid"), Text("Thread"), Text("Process")];
        let what = [Number("Silent for"), Text("Open range"), Text("Domain"), Number("Since"), Number("Age")];
        let mut table = Table::new(&[&who[..], &what].concat());
        let origin = origin_cells(self.job);
        for (thread, ranges) in self.ranges.by_thread().take(top) {
            let state = match self.job.process_of(thread).ending {
                Ending::Running(_) => "running",
                Ending::Exited(_) => "exited",
                Ending::Vanished => "gone",
            };
            let hidden = top.div_ceil(2)..ranges.len().saturating_sub(top / 2);
            for row in ranges.filter(|row| row.depth == hidden.start || !hidden.contains(&row.depth)) {
                let mut cells = vec![String::new(); who.len() + 1];
                if row.depth == 0 {
                    let thread = [row.thread_name.to_owned(), state.to_owned(), duration(row.idle_ns)];
                    cells = origin(&row.origin).into_iter().chain(thread).collect();
                }
                if hidden.contains(&row.depth) {
                    cells.push(format!("… {} more", count(hidden.len() as u64)));
                } else {
                    let times = [row.start_ns.since(self.job.start), row.age_ns].map(duration);
                    cells.extend([name_cell(row.name), domain_cell(row.domain)].into_iter().chain(times));
                }
                table.row(cells);
            }
        }
        table.write(output)?;
        write_rest(threads, top, output)
    }
}
