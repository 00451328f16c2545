//! The options that shape a result, and printing it.

use std::io;
use std::path::Path;

use mstx_views::{Format, Note, Provenance, Report};

use crate::reading::Reading;
use crate::usage::choices;

const FORMATS: [(&str, &str, Format); 3] = [
    ("table", "For people: the top rows, in readable units", Format::Table),
    ("json", "Every row, with exact names and nanoseconds", Format::Json),
    ("csv", "The same rows, for a spreadsheet", Format::Csv),
];

#[derive(clap::Args, Clone, Copy)]
pub struct Layout {
    /// How to print the result
    #[arg(long, value_parser = choices(FORMATS), default_value = "table")]
    pub format: Format,
    /// The most rows in a table, and of the slowest calls in any format; 0 for all
    #[arg(long, value_name = "N", default_value = "30")]
    top: usize,
}

impl Layout {
    /// The most rows in a table.
    pub fn top(self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }

    /// Prints on standard output. Unless it is a table, the notes also go to standard error.
    pub fn print(
        self,
        reading: &Reading,
        provenance: &Provenance<'_>,
        report: &dyn Report,
    ) -> io::Result<()> {
        reading.end_progress();
        mstx_export::write_output(Path::new("-"), &[], |output| {
            provenance.write(report, self.format, self.top(), output)
        })?;
        if self.format != Format::Table {
            print_notes(&provenance.notes);
        }
        Ok(())
    }
}

/// Says notes on standard error, which may be closed.
pub fn print_notes(notes: &[Note]) {
    let _ = mstx_views::write_notes(notes, "mstx: ", &mut io::stderr());
}
