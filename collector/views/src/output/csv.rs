//! Text as a CSV cell.

/// Appends `text` as one RFC 4180 cell that a spreadsheet shows as text.
///
/// What could be taken for a formula gets a leading apostrophe. So does such text behind apostrophes of its own,
/// which keeps distinct names distinct. Empty text is quoted, to tell it from a missing value.
#[inline]
pub fn push_csv_cell(row: &mut Vec<u8>, text: &str) {
    // Some locales' spreadsheets split at semicolons and tabs. Without an early exit the scan vectorises.
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b',') | (byte == b';');
    let is_quoted = text.bytes().fold(text.is_empty(), |found, byte| found | is_special(byte));
    let first = text.bytes().find(|byte| !matches!(byte, b'\'' | b' '));
    if is_quoted {
        row.push(b'"');
    }
    if matches!(first, Some(b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r' | b'\n')) {
        row.push(b'\'');
    }
    if !is_quoted {
        return row.extend_from_slice(text.as_bytes());
    }
    for &byte in text.as_bytes() {
        if byte == b'"' {
            row.push(b'"');
        }
        row.push(byte);
    }
    row.push(b'"');
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_defuses() {
        for (text, expected) in [
            ("plain 中", "plain 中"),
            ("", r#""""#),
            ("a,\"b\"\n", "\"a,\"\"b\"\"\n\""),
            ("=1+1", "'=1+1"),
            (" @x", "' @x"),
            ("'-1", "''-1"),
            ("'quoted'", "'quoted'"),
            ("+a;b", "\"'+a;b\""),
        ] {
            let mut row = Vec::new();
            super::push_csv_cell(&mut row, text);
            assert_eq!(row, expected.as_bytes(), "{text:?}");
        }
    }
}
