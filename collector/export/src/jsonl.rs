//! JSON Lines: one object for each mark and range.

use std::io;

use mstx_reader::Outcome;

use crate::lines::{self, Dialect, Separators};
use crate::{Export, Output};

struct JsonLines;

impl Dialect for JsonLines {
    const MARK: &str = r#"{"kind":"mark""#;
    const RANGE: &str = r#"{"kind":"range""#;
    const BEFORE: Separators = Separators::JSON_KEYS;
    const NULL: &str = "null";
    const END: &str = "}\n";

    fn push_text(row: &mut Vec<u8>, text: &str) {
        crate::json::push_json_string(row, text);
    }

    fn push_json(row: &mut Vec<u8>, json: &str) {
        row.extend_from_slice(json.as_bytes());
    }
}

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    if let Some(listing) = export.table.listing() {
        let before = |column, name: &str| format!("{}\"{name}\":", if column == 0 { '{' } else { ',' });
        return listing.write_lines::<JsonLines>(&export.walk, before, output);
    }
    lines::write::<JsonLines>(export, output)
}
