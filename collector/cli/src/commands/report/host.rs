//! What the job took from its hosts.

use std::io::{self, Write};

use mstx_analysis::Note;
use mstx_analysis::host::{HostUsage, Usage};
use mstx_analysis::wording::{duration, percent, size};
use serde::Serialize;

use super::Request;
use crate::answer::{Answer, write_rest};
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, name_cell};

pub(super) fn print(request: &Request) -> anyhow::Result<()> {
    let reading = &request.reading;
    let mut usage = HostUsage::read(&reading.job, &reading.filter);
    let mut notes = std::mem::take(&mut usage.notes);
    if !usage.was_sampled {
        let text = "the host was not sampled; record with `mstx collect --host-sys=cpu,mem,disk,network`";
        notes.push(Note::warning("no_host_samples", text));
    } else if usage.samples == 0 {
        let text = "no host sample is left: recording was paused, or --from and --to leave them all out";
        notes.push(Note::warning("no_host_samples", text));
    }
    let (_, outcome) = mstx_analysis::thread_rows(&reading.walk());
    request.layout.print(reading, &outcome, &usage, notes)
}

/// Each kind of row, as the CSV and the tables name it.
fn scopes(usage: &HostUsage) -> [(&'static str, &'static str, &[Usage]); 4] {
    [
        ("tree", "Process tree", &usage.trees),
        ("process", "Process", &usage.processes),
        ("thread", "Thread", &usage.threads),
        ("interface", "Network", &usage.interfaces),
    ]
}

impl Answer for HostUsage {
    fn json(&self) -> impl Serialize {
        self
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let header = "scope,host,pid,rank,tid,name,sampled_ns,cpu_ns,children_cpu_ns,wait_ns,peak_resident_bytes,\
                      read_bytes,written_bytes,storage_read_bytes,storage_written_bytes,received_bytes,sent_bytes";
        let mut sheet = Sheet::new(output, header)?;
        for (scope, _, rows) in scopes(self) {
            for row in rows {
                sheet.row(&[
                    &scope,
                    &row.host,
                    &row.pid,
                    &row.rank,
                    &row.tid,
                    &row.name,
                    &row.sampled_ns,
                    &row.cpu_ns,
                    &row.children_cpu_ns,
                    &row.wait_ns,
                    &row.peak_resident_bytes,
                    &row.read_bytes,
                    &row.written_bytes,
                    &row.storage_read_bytes,
                    &row.storage_written_bytes,
                    &row.received_bytes,
                    &row.sent_bytes,
                ])?;
            }
        }
        Ok(())
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let has_hosts = self.trees.iter().any(|tree| tree.host != self.trees[0].host);
        let filled = scopes(self).into_iter().filter(|(.., rows)| !rows.is_empty());
        for (index, (scope, heading, rows)) in filled.enumerate() {
            let who = [Text(heading), Text("Host"), Number("Rank"), Number("Pid"), Number("Tid")];
            let times = ["Sampled", "CPU", "Of a core", "Children", "Queued"].map(Number);
            let sizes =
                ["Peak RSS", "Read", "Written", "Disk in", "Disk out", "Received", "Sent"].map(Number);
            let mut table = Table::new(&[&who[..], &times, &sizes].concat());
            rows.iter().take(top).for_each(|row| table.row(cells(row, scope == "tree", has_hosts)));
            if index > 0 {
                writeln!(output)?;
            }
            table.write(output)?;
            write_rest(rows.len(), top, output)?;
        }
        Ok(())
    }
}

fn cells(row: &Usage, is_tree: bool, has_hosts: bool) -> impl Iterator<Item = String> {
    let names = [Some(name_cell(&row.name)), has_hosts.then(|| row.host.clone())];
    let ids = [row.rank, row.pid, row.tid].map(|id| id.map(|id| id.to_string()));
    let children_ns = row.children_cpu_ns.unwrap_or(0);
    let times = [
        is_tree.then(|| duration(row.sampled_ns)),
        row.cpu_ns.map(duration),
        row.cpu_ns.map(|own| percent(own.saturating_add(children_ns), row.sampled_ns)),
        (children_ns > 0).then(|| duration(children_ns)),
        row.wait_ns.map(duration),
    ];
    let sizes = [
        row.peak_resident_bytes,
        row.read_bytes,
        row.written_bytes,
        row.storage_read_bytes,
        row.storage_written_bytes,
        row.received_bytes,
        row.sent_bytes,
    ];
    let cells = names.into_iter().chain(ids).chain(times).chain(sizes.map(|bytes| bytes.map(size)));
    cells.map(Option::unwrap_or_default)
}
