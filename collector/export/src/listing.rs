//! The tables other than that of events: a row at a time, whatever the format.

use std::io::{self, Write};

use mstx_reader::{Outcome, Process, Value, Walk};

use crate::Output;
use crate::lines::Dialect;

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(Option<&'a str>),
    Number(Option<u64>),
    /// A counter's, which is never text.
    Value(Value<'a>),
}

impl Cell<'_> {
    pub fn small(number: Option<u32>) -> Self {
        Self::Number(number.map(u64::from))
    }
}

/// Takes the index of a row's process, and the row's own cells.
pub(crate) type Accept<'a> = &'a mut dyn FnMut(usize, &[Cell<'_>]) -> io::Result<()>;

pub(crate) struct Listing {
    /// In Parquet's schema language. Every row begins with [`PROCESS_COLUMNS`].
    pub columns: &'static str,
    /// Gives the rows process by process, and stops at the first error.
    pub for_each: fn(&Walk<'_>, Accept<'_>) -> io::Result<Outcome>,
}

const PROCESS_COLUMNS: [&str; 4] = ["host", "process", "pid", "rank"];

pub(crate) fn process_cells(process: &Process) -> [Cell<'_>; PROCESS_COLUMNS.len()] {
    let (host, key) = (Cell::Text(Some(&process.host)), Cell::Text(Some(&process.key)));
    [host, key, Cell::small(Some(process.pid)), Cell::small(process.rank)]
}

impl Listing {
    pub fn names(&self) -> Vec<&'static str> {
        let own = self.columns.split(';').filter_map(|column| column.split_whitespace().nth(2));
        PROCESS_COLUMNS.into_iter().chain(own).collect()
    }

    /// Writes a line for each row. `before` gives what precedes a column's value, from its place and name.
    pub fn write_lines<D: Dialect>(
        &self,
        walk: &Walk<'_>,
        before: impl Fn(usize, &str) -> String,
        output: &mut Output,
    ) -> io::Result<Outcome> {
        let before: Vec<_> =
            self.names().into_iter().enumerate().map(|(at, name)| before(at, name)).collect();
        let mut line = Vec::new();
        (self.for_each)(walk, &mut |process, cells| {
            line.clear();
            for (before, cell) in
                before.iter().zip(process_cells(&walk.job.processes[process]).iter().chain(cells))
            {
                line.extend_from_slice(before.as_bytes());
                match *cell {
                    Cell::Text(Some(text)) => D::push_text(&mut line, text),
                    Cell::Text(None) => D::push_optional(&mut line, None),
                    Cell::Value(Value::Float(number)) if !number.is_finite() => {
                        D::push_optional(&mut line, None)
                    }
                    Cell::Number(number) => D::push_optional(&mut line, number),
                    Cell::Value(value) => serde_json::to_writer(&mut line, &value)?,
                }
            }
            line.extend_from_slice(D::END.as_bytes());
            output.write_all(&line)
        })
    }
}
