//! Writes a result's tables and sentences in one format.

use std::io::{self, BufWriter, Write};

use mstx_reader::Job;
use serde::Serialize;

use super::columns::{CSV, JSON};
use super::{Columns, Value, push_csv_cell};
use crate::Note;
use crate::wording::{count, safe};

/// How a result is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For people: the top rows, in readable units.
    Table,
    /// One object with every row.
    Json,
    /// The same rows, for a spreadsheet.
    Csv,
}

/// A finished analysis that can be printed.
pub trait Report {
    /// Gives its parts in order. The printer skips those that its format does not have.
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()>;

    /// What it has to say besides the notes that every result has.
    fn notes(&self, _: &Job) -> Vec<Note> {
        Vec::new()
    }
}

/// Where a [`Report`] is written.
pub struct Printer<'a> {
    pub(crate) format: Format,
    /// The most rows in a terminal's table.
    pub(crate) top: usize,
    pub(crate) job: &'a Job,
    pub(crate) output: BufWriter<&'a mut dyn Write>,
    /// How many fields the JSON object, or columns the CSV, has so far.
    pub(super) width: usize,
}

impl Printer<'_> {
    /// A table in any format. In JSON it is the field `key`, and in CSV it continues any earlier table.
    pub(crate) fn table<R>(
        &mut self,
        key: &str,
        columns: &Columns<'_, R>,
        rows: impl ExactSizeIterator<Item = R>,
    ) -> io::Result<()> {
        match self.format {
            Format::Table => self.excerpt(columns, rows.len(), rows.take(self.top)),
            _ => self.data(key, columns, rows),
        }
    }

    /// A table for a terminal, which shows up to `top` of `all` things in `rows`.
    pub(crate) fn excerpt<R>(
        &mut self,
        columns: &Columns<'_, R>,
        all: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> io::Result<()> {
        if all > 0 {
            writeln!(self.output)?;
        }
        columns.grid(self.job, rows).write(&mut self.output)?;
        match all.saturating_sub(self.top) {
            0 => Ok(()),
            rest => writeln!(self.output, "… and {} more; `--top 0` shows all", count(rest as u64)),
        }
    }

    /// A table for programs.
    pub(crate) fn data<R>(
        &mut self,
        key: &str,
        columns: &Columns<'_, R>,
        rows: impl Iterator<Item = R>,
    ) -> io::Result<()> {
        if self.format == Format::Csv {
            return self.csv(columns, rows);
        }
        let columns = columns.for_programs(JSON);
        let opening = |at| if at == 0 { '{' } else { ',' };
        let keys: Vec<_> =
            (0..).zip(&columns).map(|(at, column)| format!("{}\"{}\":", opening(at), column.key)).collect();
        self.key(key)?;
        self.output.write_all(b"[")?;
        for (at, row) in rows.enumerate() {
            if at > 0 {
                self.output.write_all(b",")?;
            }
            for (key, column) in keys.iter().zip(&columns) {
                self.output.write_all(key.as_bytes())?;
                serde_json::to_writer(&mut self.output, &(column.value)(&row))?;
            }
            self.output.write_all(b"}")?;
        }
        self.output.write_all(b"]")
    }

    /// A table for CSV alone.
    pub(crate) fn csv<R>(
        &mut self,
        columns: &Columns<'_, R>,
        rows: impl Iterator<Item = R>,
    ) -> io::Result<()> {
        let (columns, mut line) = (columns.for_programs(CSV), Vec::new());
        if self.width == 0 {
            self.width = columns.len();
            let keys: Vec<_> = columns.iter().map(|column| column.key.as_str()).collect();
            writeln!(self.output, "{}", keys.join(","))?;
        }
        for row in rows {
            line.clear();
            for at in 0..self.width {
                match columns.get(at).map_or(Value::Missing, |column| (column.value)(&row)) {
                    Value::Missing => {}
                    Value::Text(text) => push_csv_cell(&mut line, &text),
                    Value::Nested(value) => push_csv_cell(&mut line, &value.to_string()),
                    Value::Real(number) => write!(line, "{number}")?,
                    other => serde_json::to_writer(&mut line, &other)?,
                }
                line.push(if at + 1 < self.width { b',' } else { b'\n' });
            }
            self.output.write_all(&line)?;
        }
        Ok(())
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.width += 1;
        write!(self.output, "{}\"{key}\":", if self.width == 1 { '{' } else { ',' })
    }

    /// A field for JSON alone, such as a list whose rows hold lists.
    pub(crate) fn field(&mut self, key: &str, value: &impl Serialize) -> io::Result<()> {
        if self.format == Format::Json {
            self.key(key)?;
            serde_json::to_writer(&mut self.output, value)?;
        }
        Ok(())
    }

    /// A paragraph for a terminal alone.
    pub(crate) fn sentence(&mut self, text: &str) -> io::Result<()> {
        if self.format == Format::Table { writeln!(self.output, "\n{}", safe(text)) } else { Ok(()) }
    }
}
