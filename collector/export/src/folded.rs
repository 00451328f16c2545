//! Folded stacks, which flame graph tools read: each call path and its self time in nanoseconds.

use std::io::{self, Write};

use mstx_analysis::Tree;
use mstx_format::DEFAULT_DOMAIN;
use mstx_reader::{Naming, Outcome};

use crate::{Export, Output};

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let tree = Tree::new(&export.walk, &Naming::default());
    // The path so far, and where each of its frames starts.
    let (mut path, mut starts) = (String::new(), Vec::new());
    for row in tree.rows() {
        let start = starts.drain(row.depth as usize..).next().unwrap_or(path.len());
        path.truncate(start);
        starts.push(start);
        if row.depth > 0 {
            path.push(';');
        }
        if row.domain != DEFAULT_DOMAIN {
            push_frame(&mut path, row.domain);
            path.push(':');
        }
        push_frame(&mut path, row.name);
        if row.self_ns > 0 {
            writeln!(output, "{path} {}", row.self_ns)?;
        }
    }
    Ok(tree.outcome)
}

/// The format has no escapes, so whatever would change a line's meaning is replaced: a semicolon divides
/// frames, a leading `#` starts a comment, and a number after a space is a second count.
fn push_frame(path: &mut String, text: &str) {
    let text = match text.trim() {
        "" => "(unnamed)",
        text => text,
    };
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let last_space = text.rfind(char::is_whitespace).filter(|&at| is_number(text[at..].trim_start()));
    path.extend(text.char_indices().map(|(at, letter)| match letter {
        ';' => ',',
        '#' if at == 0 => '_',
        _ if letter.is_control() || Some(at) == last_space => '_',
        _ => letter,
    }));
}
