//! Each thread's unfinished ranges.

use std::cmp::Reverse;
use std::io;

use mstx_analysis::{OpenRange, OpenRanges};
use mstx_reader::{Arguments, Ending, Job, ThreadId};

use crate::Unit::{Domain, Duration, Instant, Name, Text};
use crate::output::card_name;
use crate::request::Document;
use crate::threads::{origin_columns, task_columns};
use crate::tree::indented;
use crate::wording::{count, only_if, rank_label};
use crate::{Card, Columns, Format, Printer, Provenance, Report, Request, Tone, View};

pub(crate) const VIEW: View = View {
    name: "open",
    about: "Each thread's unfinished ranges: where a job is stuck, or was when it died",
    read,
};

fn read(request: Request<'_>) -> Document<'_> {
    let open = OpenRanges::new(&request.input.walk);
    (Provenance::new(&request.input, &open.outcome, None), Box::new(open))
}

/// One unfinished range.
#[derive(Debug)]
pub struct Row<'a> {
    /// The thread that started it.
    pub thread: ThreadId,
    range: OpenRange<'a>,
    /// If not 0, the row stands for this many that a terminal leaves out.
    elided: usize,
}

/// Why a range has no end, the gravest first: as a word, as a clause, and as a card's label.
fn fate(job: &Job, row: &Row<'_>) -> (u8, &'static str, &'static str, &'static str) {
    match job.process_of(row.thread).ending {
        Ending::Vanished => (0, "gone", "left no exit record", "Open at the crash"),
        Ending::Running(_) => (1, "running", "was still running", "Open now"),
        Ending::Exited(_) => (2, "exited", "exited normally", "Never ended"),
    }
}

fn fate_sentence(job: &Job, row: &Row<'_>) -> String {
    format!("{} {}", rank_label(row.range.origin.pid, row.range.origin.rank), fate(job, row).2)
}

/// The table of ranges. A terminal describes each thread in its first row.
pub fn columns(job: &Job) -> Columns<'_, Row<'_>> {
    let columns = origin_columns::<Row<'_>>(job, |row| row.range.origin)
        .column("thread_name", "Thread", Text, |row| row.range.thread_name)
        .display("Process", Text, |row| fate(job, row).1)
        .display("Silent for", Duration, |row| row.range.idle_ns)
        .all_shown_if(|row| row.range.depth == 0)
        .all_off_page()
        .field("depth", |row| row.range.depth)
        .column("domain", "Domain", Domain, |row| row.range.domain)
        .shown_if(|row| row.elided == 0)
        .column("name", "Name", Name, |row| row.range.name)
        .before("domain")
        .in_terminal_if(false)
        .display("Open range", Text, |row| match row.elided {
            0 => indented(only_if(row.range.task.is_some(), row.range.depth as u32), row.range.name),
            elided => format!("… {} more", count(elided as u64)),
        })
        .before("domain")
        .page("fate", "Process", Text, |row| fate_sentence(job, row))
        .page("thread_name", "Thread", Text, |row| {
            format!("{} ({})", row.range.thread_name, row.range.origin.tid)
        })
        .field("id", |row| row.range.id)
        .column("start_ns", "Since", Instant, |row| (row.elided == 0).then_some(row.range.start_ns))
        .on_page_as("Started")
        .column("age_ns", "Age", Duration, |row| (row.elided == 0).then_some(row.range.age_ns))
        .on_page_as("Open for")
        .field("idle_ns", |row| row.range.idle_ns);
    task_columns(columns, job, |Row { thread, range, elided }| match elided {
        0 => (*thread, range.task, range.arguments),
        _ => (*thread, None, Arguments::NONE),
    })
}

impl Report for OpenRanges<'_> {
    /// A terminal gets up to `top` threads, and of each one's ranges the oldest and the newest.
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        let top = if out.format == Format::Table { out.top } else { usize::MAX };
        let rows = self.by_thread().take(top).flat_map(|(_, ranges)| {
            let hidden = top.div_ceil(2)..ranges.len().saturating_sub(top / 2);
            ranges.enumerate().filter_map(move |(at, range)| {
                let elided = only_if(hidden.contains(&at), hidden.len());
                (elided == 0 || at == hidden.start).then_some(Row { thread: range.thread, range, elided })
            })
        });
        if out.format != Format::Table {
            return out.data("open", &columns(out.job), rows);
        }
        match self.by_thread().count() {
            0 => out.sentence("No range is open."),
            threads => out.excerpt(&columns(out.job), threads, rows),
        }
    }
}

/// Up to `limit` ranges of each thread. The first is the last thing that a dead process began, if one died.
pub fn newest<'a>(job: &Job, open: &'a OpenRanges<'_>, limit: usize) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for (_, ranges) in open.by_thread() {
        let older = ranges.len().saturating_sub(limit);
        rows.extend(ranges.skip(older).map(|range| Row { thread: range.thread, range, elided: 0 }));
    }
    rows.sort_by_key(|row| (fate(job, row).0, Reverse((row.range.start_ns, row.range.depth))));
    rows
}

/// The first of the [`newest`], out of `all` open ranges.
pub fn card(job: &Job, first: &Row<'_>, all: u64) -> Card {
    let (gravity, .., label) = fate(job, first);
    let text = fate_sentence(job, first) + &only_if(all > 1, format!(". {} ranges are open", count(all)));
    let tone = if gravity == 0 { Tone::Danger } else { Tone::Warning };
    Card::new(label, card_name(first.range.name), text, tone)
}
