//! Numbers, lists and names as people read them.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Three significant digits and a unit: `12.3 ms`.
pub fn duration(nanoseconds: u64) -> String {
    let seconds = nanoseconds.saturating_add(500_000_000) / 1_000_000_000;
    match seconds {
        ..600 => scaled(nanoseconds, 1000.0, &["ns", "us", "ms", "s"]),
        600..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Three significant digits and a binary unit: `1.50 MiB`.
pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"])
}

/// To six digits, with an exponent if it is very large or small.
pub(crate) fn quantity(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    format!("{rounded:?}").trim_end_matches(".0").to_owned()
}

fn scaled(amount: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (amount as f64, 0);
    while value >= step - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

/// One decimal and a sign: `12.5%`. Empty if there is no whole.
pub fn percent(part: u64, whole: u64) -> String {
    if whole == 0 { String::new() } else { format!("{:.1}%", part as f64 * 100.0 / whole as f64) }
}

/// With commas: `1,234,567`.
pub fn count(number: u64) -> String {
    let mut text = number.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// A count and a regular noun: `1 mark`, `2 processes`.
pub fn plural(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// The first few items, and how many more there are.
pub fn list(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items = items.into_iter();
    let text = items.by_ref().take(shown).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => text,
        rest => format!("{text} and {} more", count(rest as u64)),
    }
}

/// A user's name inside a sentence, cut if it is long.
pub fn quoted(name: &str) -> String {
    match name.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}…\"", &name[..end]),
        None => format!("\"{name}\""),
    }
}

/// A process by its pid, and by its rank if it has one.
pub fn process_label(pid: u32, rank: Option<u32>) -> String {
    rank.map_or_else(|| format!("pid {pid}"), |rank| format!("rank {rank} (pid {pid})"))
}

/// A process by its rank, or else by its pid.
pub fn rank_label(pid: u32, rank: Option<u32>) -> String {
    rank.map_or_else(|| format!("pid {pid}"), |rank| format!("rank {rank}"))
}

/// `text` if the condition holds, or else nothing.
pub(crate) fn only_if<T: Default>(condition: bool, text: T) -> T {
    if condition { text } else { T::default() }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_to_the_next_unit() {
        let shown = [0, 999, 1000, 99_960, 999_600, 599_000_000_000, 3_599_900_000_000].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 us", "100 us", "1.00 ms", "599 s", "1h 00m"]);
        assert_eq!([1023, 1536].map(size), ["1023 B", "1.50 KiB"]);
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(count),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
    }
}
