//! What is printed around every result: what was read, and the notes.

use std::io::{self, BufWriter, Write};

use mstx_reader::{Job, Outcome, Totals, Walk};

use super::{Format, Printer, Report};
use crate::notes::Severity;
use crate::wording::{duration, plural, safe};
use crate::{Input, Note};

/// What was read, and whatever makes the result less than the whole truth.
#[derive(Debug)]
pub struct Provenance<'a> {
    job: &'a Job,
    /// Each run's key in JSON, its totals, and its line in a terminal.
    runs: Vec<(&'static str, Totals, String)>,
    /// A table ends with them. CSV has no place for them.
    pub notes: Vec<Note>,
}

impl<'a> Provenance<'a> {
    /// `remarks` join the notes that every result has.
    pub(crate) fn new(input: &Input<'a>, outcome: &Outcome, remarks: impl IntoIterator<Item = Note>) -> Self {
        let notes = input.notes(outcome).into_iter().chain(remarks).collect();
        Self::of_runs(&[("totals", "", &input.walk, outcome)], notes)
    }

    /// Takes each run's key in JSON and label in a terminal.
    pub(crate) fn of_runs(runs: &[(&'static str, &str, &Walk<'a>, &Outcome)], notes: Vec<Note>) -> Self {
        let run = |&(key, label, walk, outcome): &(_, &str, &Walk<'_>, &Outcome)| {
            let totals = outcome.totals(walk.job, walk.filter);
            (key, totals, label.to_owned() + &describe(walk.job, outcome, &totals))
        };
        Self { job: runs[0].2.job, runs: runs.iter().map(run).collect(), notes }
    }

    /// Writes `report` between the totals and the notes, with up to `top` rows in a terminal's table.
    pub fn write(
        &self,
        report: &dyn Report,
        format: Format,
        top: usize,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let output = BufWriter::with_capacity(1 << 16, output as &mut dyn Write);
        let mut out = Printer { format, top, job: self.job, output, width: 0 };
        for (key, totals, line) in &self.runs {
            out.field(key, totals)?;
            if format == Format::Table {
                writeln!(out.output, "{line}")?;
            }
        }
        report.write(&mut out)?;
        out.field("notes", &self.notes)?;
        match format {
            Format::Json => writeln!(out.output, "}}")?,
            Format::Table if !self.notes.is_empty() => {
                writeln!(out.output)?;
                write_notes(&self.notes, "", &mut out.output)?;
            }
            _ => {}
        }
        out.output.flush()
    }
}

/// What was read, in one line.
fn describe(job: &Job, outcome: &Outcome, totals: &Totals) -> String {
    let who =
        [(job.sessions.len() as u64, "session"), (totals.processes, "process"), (totals.threads, "thread")];
    let usual = [(totals.ranges, "range"), (totals.marks, "mark")];
    let unusual = [
        (totals.unfinished_ranges, "unfinished range"),
        (totals.counter_samples, "counter sample"),
        (totals.memory_events, "pool operation"),
        (totals.dropped_events, "dropped event"),
    ];
    let what = usual.into_iter().chain(unusual.into_iter().filter(|&(number, _)| number > 0));
    let words = |(number, noun)| plural(number, noun);
    let length = duration(outcome.end(job).since(job.start));
    format!("{} over {length}: {}", who.map(words).join(", "), what.map(words).collect::<Vec<_>>().join(", "))
}

/// Writes each note as a line that is safe for a terminal.
pub fn write_notes(notes: &[Note], prefix: &str, output: &mut dyn Write) -> io::Result<()> {
    notes.iter().try_for_each(|note| {
        let severity = if note.severity == Severity::Warning { "warning" } else { "note" };
        output.write_all(format!("{prefix}{severity}: {}\n", safe(&note.text)).as_bytes())
    })
}
