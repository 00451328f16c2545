//! What the job took from its hosts.

use std::io;

use mstx_analysis::host::{HostUsage, Omission, Usage};
use mstx_reader::Job;

use crate::Unit::{Duration, Name, Number, Size, Text};
use crate::request::Document;
use crate::wording::percent;
use crate::{Columns, Note, Printer, Provenance, Report, Request, View};

pub(crate) const VIEW: View =
    View { name: "host", about: "CPU, memory, I/O and network, if they were recorded with --host-sys", read };

fn read(Request { input, .. }: Request<'_>) -> Document<'_> {
    let usage = HostUsage::read(input.walk.job, input.walk.filter);
    let mut notes = usage.notes(input.walk.job);
    if !usage.was_sampled {
        let text = "the host was not sampled; record with `mstx collect --host-sys=cpu,mem,disk,network`";
        notes.push(Note::warning("no_host_samples", text));
    } else if usage.samples == 0 {
        let text = match input.walk.filter.from_ns.or(input.walk.filter.to_ns) {
            Some(_) => "no host sample is left: recording was paused, or --from and --to leave them all out",
            None => "no host sample is left: recording was paused, or has only just begun",
        };
        notes.push(Note::warning("no_host_samples", text));
    }
    let (_, outcome) = mstx_analysis::thread_rows(&input.walk);
    (Provenance::new(&input, &outcome, notes), Box::new(usage))
}

fn columns<'a>(scope: &'static str, heading: &'static str, has_hosts: bool) -> Columns<'a, &'a Usage> {
    let children_ns = |row: &Usage| row.counts.children_cpu_ns.unwrap_or(0);
    Columns::<&Usage>::new()
        .field("scope", move |_| scope)
        .csv_only()
        .column("host", "Host", Text, |row| &row.host)
        .in_terminal_if(has_hosts)
        .column("pid", "Pid", Number, |row| row.pid)
        .column("rank", "Rank", Number, |row| row.rank)
        .before("pid")
        .column("tid", "Tid", Number, |row| row.tid)
        .column("name", heading, Name, |row| &row.name)
        .before("host")
        .column("sampled_ns", "Sampled", Duration, |row| row.sampled_ns)
        .in_terminal_if(scope == "tree")
        .column("cpu_ns", "CPU", Duration, |row| row.counts.cpu_ns)
        .display("Of a core", Number, move |row| {
            row.counts.cpu_ns.map(|own| percent(own.saturating_add(children_ns(row)), row.sampled_ns))
        })
        .column("children_cpu_ns", "Children", Duration, |row| row.counts.children_cpu_ns)
        .shown_if(|row| row.counts.children_cpu_ns > Some(0))
        .column("wait_ns", "Queued", Duration, |row| row.counts.wait_ns)
        .column("peak_resident_bytes", "Peak RSS", Size, |row| row.counts.resident_bytes)
        .column("read_bytes", "Read", Size, |row| row.counts.read_bytes)
        .column("written_bytes", "Written", Size, |row| row.counts.written_bytes)
        .column("storage_read_bytes", "Disk in", Size, |row| row.counts.storage_read_bytes)
        .column("storage_written_bytes", "Disk out", Size, |row| row.counts.storage_written_bytes)
        .column("received_bytes", "Received", Size, |row| row.received_bytes)
        .column("sent_bytes", "Sent", Size, |row| row.sent_bytes)
}

impl Report for HostUsage {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        let has_hosts = self.trees.iter().any(|tree| tree.host != self.trees[0].host);
        out.field("samples", &self.samples)?;
        out.table("trees", &columns("tree", "Process tree", has_hosts), self.trees.iter())?;
        out.table("processes", &columns("process", "Process", has_hosts), self.processes.iter())?;
        out.table("threads", &columns("thread", "Thread", has_hosts), self.threads.iter())?;
        out.table("interfaces", &columns("interface", "Network", has_hosts), self.interfaces.iter())
    }

    fn notes(&self, job: &Job) -> Vec<Note> {
        let note = |omission: &Omission| match omission {
            Omission::Damaged(problem) => {
                let text = format!("{}: {}", job.shown_path(&problem.path).display(), problem.message);
                Note::warning("host_samples_lost", text)
            }
            Omission::Deleted(host) => {
                let text = format!("older host samples of {host} are deleted; the totals are of the rest");
                Note::info("host_samples_deleted", text)
            }
            Omission::Source(source, reason) => {
                Note::info("host_source_missing", format!("{source} was not collected: {reason}"))
            }
        };
        self.omissions.iter().map(note).collect()
    }
}
