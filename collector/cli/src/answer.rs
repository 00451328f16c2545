//! Printing a result as a table, JSON or CSV, with the head and the notes that every result has.

use std::io::{self, Write};
use std::path::Path;

use mstx_analysis::Note;
use mstx_analysis::wording::{count, duration, plural};
use mstx_reader::{Job, Outcome, Totals};
use serde::Serialize;

use crate::reading::{Reading, print_notes, write_notes};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people: the top rows, in readable units
    #[default]
    Table,
    /// Every row, with exact names and nanoseconds
    Json,
    /// The same rows, for a spreadsheet
    Csv,
}

/// The options that shape a result.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Layout {
    /// How to print the result
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// The most rows in a table; 0 for all
    #[arg(long, value_name = "N", default_value = "30")]
    pub top: usize,
}

/// A result that can be printed in each [`Format`].
pub trait Answer {
    /// A struct, whose fields join `totals` and `notes` in one object.
    fn json(&self) -> impl Serialize;

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()>;

    /// What follows the head, in tables of up to `top` rows.
    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()>;
}

#[derive(Serialize)]
struct Document<'a, T> {
    totals: Totals,
    #[serde(flatten)]
    answer: T,
    notes: &'a [Note],
}

impl Layout {
    /// The most rows in a table.
    pub fn rows(self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }

    /// Prints on standard output. `remarks` join the notes that every result has.
    pub fn print(
        self,
        reading: &Reading,
        outcome: &Outcome,
        answer: &impl Answer,
        remarks: impl IntoIterator<Item = Note>,
    ) -> anyhow::Result<()> {
        let notes: Vec<_> = reading.notes(outcome).into_iter().chain(remarks).collect();
        reading.end_progress();
        mstx_export::write_output(Path::new("-"), &[], |output| match self.format {
            Format::Table => write_page(reading, outcome, answer, &notes, self.rows(), output),
            Format::Csv => answer.write_csv(output),
            Format::Json => {
                let totals = outcome.totals(&reading.job, &reading.filter);
                serde_json::to_writer(
                    &mut *output,
                    &Document { totals, answer: answer.json(), notes: &notes },
                )?;
                writeln!(output)
            }
        })?;
        if self.format != Format::Table {
            print_notes(&notes);
        }
        Ok(())
    }
}

/// The head, the tables and the notes.
pub fn write_page(
    reading: &Reading,
    outcome: &Outcome,
    answer: &impl Answer,
    notes: &[Note],
    top: usize,
    output: &mut dyn Write,
) -> io::Result<()> {
    writeln!(output, "{}", head(&reading.job, outcome, &outcome.totals(&reading.job, &reading.filter)))?;
    let mut tables = Vec::new();
    answer.write_table(top, &mut tables)?;
    if !tables.is_empty() {
        writeln!(output)?;
        output.write_all(&tables)?;
    }
    if !notes.is_empty() {
        writeln!(output)?;
    }
    write_notes(notes, "", output)
}

/// What was read, in one line.
pub fn head(job: &Job, outcome: &Outcome, totals: &Totals) -> String {
    let who =
        [(job.sessions.len() as u64, "session"), (totals.processes, "process"), (totals.threads, "thread")];
    let usual = [(totals.ranges, "range"), (totals.marks, "mark")];
    let unusual = [
        (totals.unfinished_ranges, "unfinished range"),
        (totals.memory_events, "pool operation"),
        (totals.dropped_events, "dropped event"),
    ];
    let what = usual.into_iter().chain(unusual.into_iter().filter(|&(number, _)| number > 0));
    let words = |(number, noun)| plural(number, noun);
    let length = duration(outcome.end(job).since(job.start));
    format!("{} over {length}: {}", who.map(words).join(", "), what.map(words).collect::<Vec<_>>().join(", "))
}

/// Says how many of `all` rows a table of `top` left out, if any.
pub fn write_rest(all: usize, top: usize, output: &mut dyn Write) -> io::Result<()> {
    match all.saturating_sub(top) {
        0 => Ok(()),
        rest => writeln!(output, "… and {} more; `--top 0` shows all", count(rest as u64)),
    }
}

/// The sentence that ends a view.
pub fn write_verdict(verdict: &str, follows_table: bool, output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "{}{}", if follows_table { "\n" } else { "" }, crate::table::safe(verdict))
}

/// Serialises rows as they are made.
pub struct Rows<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Rows<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// The JSON of an answer that is one list.
pub fn list_named(key: &'static str, rows: impl Serialize) -> impl Serialize {
    std::collections::BTreeMap::from([(key, rows)])
}
