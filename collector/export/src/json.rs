//! Text and values as JSON.

use mstx_reader::Arguments;

/// An event's arguments as an object.
pub(crate) fn json_object(arguments: &Arguments) -> String {
    serde_json::to_string(arguments).expect("arguments serialise into memory")
}

/// Appends `text` in quotes.
pub(crate) fn push_json_string(bytes: &mut Vec<u8>, text: &str) {
    // Most names need no escape, and this scan vectorises. Unique names take half as long again without it.
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        serde_json::to_writer(bytes, text).expect("a string serialises into memory");
    } else {
        bytes.push(b'"');
        bytes.extend_from_slice(text.as_bytes());
        bytes.push(b'"');
    }
}
