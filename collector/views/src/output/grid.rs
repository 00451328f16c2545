//! Tables for a terminal, in which users' text stays text.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::Unit;
use crate::wording::safe;

/// Rows under headings. A column whose cells are all empty is left out.
#[derive(Debug)]
pub struct Grid<'a> {
    columns: Vec<(&'a str, Unit)>,
    rows: Vec<Vec<String>>,
}

impl<'a> Grid<'a> {
    /// A longer cell overflows instead of widening every row.
    const MAX_PADDED_WIDTH: usize = 100;

    /// Takes each column's heading, and the unit that decides its alignment.
    pub fn new(columns: impl IntoIterator<Item = (&'a str, Unit)>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    /// Adds a cell for each column, and makes it [`safe`].
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        let checked = |cell: String| if let Cow::Owned(escaped) = safe(&cell) { escaped } else { cell };
        self.rows.push(cells.into_iter().map(|cell| checked(cell.into())).collect());
    }

    /// Writes nothing if there is no row.
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let headings: Vec<_> = self.columns.iter().map(|&(heading, _)| heading.to_owned()).collect();
        let width = |column: usize| {
            let widest =
                self.rows.iter().map(|row| row[column].width()).max().filter(|&widest| widest > 0)?;
            Some((column, widest.min(Self::MAX_PADDED_WIDTH).max(headings[column].width())))
        };
        let widths: Vec<_> = (0..self.columns.len()).filter_map(width).collect();
        let mut line = String::new();
        for row in std::iter::once(&headings).chain(&self.rows) {
            line.clear();
            for &(column, width) in &widths {
                let (cell, padding) = (&row[column], " ".repeat(width.saturating_sub(row[column].width())));
                match self.columns[column].1 {
                    Unit::Text | Unit::Name | Unit::Domain => line.extend([cell, &padding, "  "]),
                    _ => line.extend([&padding, cell, "  "]),
                }
            }
            writeln!(output, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_hostile_text_keeps_the_columns() {
        let mut table = Grid::new([("Name", Unit::Text), ("Unused", Unit::Text), ("N", Unit::Count)]);
        table.row(["通信", "", "10"]);
        table.row(["\x1b\n", "", "2"]);
        let mut text = Vec::new();
        table.write(&mut text).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "Name       N\n通信      10\n\\u{1b}\\n   2\n");
        assert_eq!(crate::wording::shorten("通信通信通信abc", 9), "通信…abc");
    }
}
