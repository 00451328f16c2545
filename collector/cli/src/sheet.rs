//! Results as CSV.

use std::io::{self, Write};

use mstx_reader::{Origin, Timestamp};

/// A value, or several adjacent ones.
pub trait Cell {
    fn push(&self, line: &mut Vec<u8>);
}

impl Cell for &str {
    fn push(&self, line: &mut Vec<u8>) {
        mstx_export::push_csv_cell(line, self);
    }
}

impl Cell for String {
    fn push(&self, line: &mut Vec<u8>) {
        self.as_str().push(line);
    }
}

impl<T: Cell> Cell for Option<T> {
    fn push(&self, line: &mut Vec<u8>) {
        self.iter().for_each(|value| value.push(line));
    }
}

impl Cell for Timestamp {
    fn push(&self, line: &mut Vec<u8>) {
        self.0.push(line);
    }
}

macro_rules! displayed_cells {
    ($($type:ty),*) => {$(
        impl Cell for $type {
            fn push(&self, line: &mut Vec<u8>) {
                // Writing to a vector cannot fail.
                let _ = write!(line, "{self}");
            }
        }
    )*};
}
displayed_cells!(bool, u32, u64, usize, i64, f64);

/// The columns that an [`Origin`] fills.
pub const ORIGIN_COLUMNS: &str = "host,pid,rank,tid,process,thread";

impl Cell for Origin<'_> {
    fn push(&self, line: &mut Vec<u8>) {
        push_all(line, &[&self.host, &self.pid, &self.rank, &self.tid, &self.process, &self.thread]);
    }
}

fn push_all(line: &mut Vec<u8>, cells: &[&dyn Cell]) {
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            line.push(b',');
        }
        cell.push(line);
    }
}

/// Writes rows in which users' text stays text.
pub struct Sheet<'a> {
    output: &'a mut dyn Write,
    line: Vec<u8>,
}

impl<'a> Sheet<'a> {
    /// Writes the header, which is the columns' names with commas between.
    pub fn new(output: &'a mut dyn Write, header: &str) -> io::Result<Self> {
        writeln!(output, "{header}")?;
        Ok(Self { output, line: Vec::new() })
    }

    pub fn row(&mut self, cells: &[&dyn Cell]) -> io::Result<()> {
        self.line.clear();
        push_all(&mut self.line, cells);
        self.line.push(b'\n');
        self.output.write_all(&self.line)
    }
}
