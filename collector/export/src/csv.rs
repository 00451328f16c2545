//! CSV: one row for each mark and range.

use std::io::{self, Write};

use mstx_reader::Outcome;

use crate::lines::{self, CSV_HEADER, Dialect, Separators};
use crate::{Export, Output};

struct Csv;

impl Dialect for Csv {
    const MARK: &str = "mark";
    const RANGE: &str = "range";
    const BEFORE: Separators = Separators::COMMAS;
    const NULL: &str = "";
    const END: &str = "\n";

    fn push_text(row: &mut Vec<u8>, text: &str) {
        mstx_views::push_csv_cell(row, text);
    }

    fn push_json(row: &mut Vec<u8>, json: &str) {
        Self::push_text(row, json);
    }
}

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    if let Some(listing) = export.table.listing() {
        writeln!(output, "{}", listing.names().join(","))?;
        let before = |column, _: &str| if column == 0 { "" } else { "," }.to_owned();
        return listing.write_lines::<Csv>(&export.walk, before, output);
    }
    output.write_all(CSV_HEADER.as_bytes())?;
    lines::write::<Csv>(export, output)
}
