//! Tables for a terminal, in which users' text stays text.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Replaces what a terminal would obey, such as escapes, newlines and changes of direction, by its Rust escape.
pub fn safe(text: &str) -> Cow<'_, str> {
    let is_obeyed = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let shown =
        |letter: char| if is_obeyed(letter) { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(shown).collect()
}

/// Cuts the middle out of a text that is wider than `width` columns, since names often differ at their ends.
pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let fitting = |letters: &mut dyn Iterator<Item = char>, mut room: usize| -> usize {
        let fits =
            |letter: &char| room.checked_sub(letter.width().unwrap_or(0)).map(|rest| room = rest).is_some();
        letters.take_while(fits).map(char::len_utf8).sum()
    };
    let head = fitting(&mut text.chars(), width.saturating_sub(width / 3 + 1));
    let tail = fitting(&mut text.chars().rev(), width / 3);
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// A mark's or range's name, at a width that leaves room for numbers.
pub fn name_cell(name: &str) -> String {
    if name.is_empty() { "(unnamed)".to_owned() } else { shorten(&safe(name), 60).into_owned() }
}

/// Empty for the default domain, so that a job with no other has no such column.
pub fn domain_cell(domain: &str) -> String {
    if domain == mstx_format::DEFAULT_DOMAIN {
        String::new()
    } else {
        shorten(&safe(domain), 24).into_owned()
    }
}

/// A column, with its heading.
#[derive(Clone, Copy)]
pub enum Column {
    /// Aligned left.
    Text(&'static str),
    /// Aligned right.
    Number(&'static str),
}

/// Rows under headings. A column whose cells are all empty is left out.
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A longer cell overflows instead of widening every row.
    const MAX_PADDED_WIDTH: usize = 100;

    pub fn new(columns: &[Column]) -> Self {
        Self { columns: columns.to_vec(), rows: Vec::new() }
    }

    /// Adds a row, making its cells [`safe`].
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut row: Vec<_> = cells.into_iter().map(|cell| safe(cell.as_ref()).into_owned()).collect();
        row.resize(self.columns.len(), String::new());
        self.rows.push(row);
    }

    /// Writes nothing if there is no row.
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let heading = |&(Column::Text(heading) | Column::Number(heading)): &Column| heading.to_owned();
        let headings: Vec<_> = self.columns.iter().map(heading).collect();
        let width = |column: usize| {
            let widest =
                self.rows.iter().map(|row| row[column].width()).max().filter(|&widest| widest > 0)?;
            Some((column, widest.min(Self::MAX_PADDED_WIDTH).max(headings[column].width())))
        };
        let widths: Vec<_> = (0..self.columns.len()).filter_map(width).collect();
        for row in std::iter::once(&headings).chain(&self.rows) {
            let mut line = String::new();
            for &(column, width) in &widths {
                let (cell, padding) = (&row[column], " ".repeat(width.saturating_sub(row[column].width())));
                match self.columns[column] {
                    Column::Text(_) => line.extend([cell, &padding, "  "]),
                    Column::Number(_) => line.extend([&padding, cell, "  "]),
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
        let mut table = Table::new(&[Column::Text("Name"), Column::Text("Unused"), Column::Number("N")]);
        table.row(["通信", "", "10"]);
        table.row(["\x1b\n", "", "2"]);
        let mut text = Vec::new();
        table.write(&mut text).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "Name       N\n通信      10\n\\u{1b}\\n   2\n");
        assert_eq!(shorten("通信通信通信abc", 9), "通信…abc");
    }
}
