//! The values that recording options take. Each error says what is accepted.

use mstx_store::{CaptureRange, Limit, LogLevel};
use rustix::thread::CpuSet;

use crate::units;

const TOOLS: [(&str, u64); 4] = [
    ("msprof", mstx_sys::MSTX_TOOL_MSPROF_ID),
    ("msopprof", mstx_sys::MSTX_TOOL_MSOPPROF_ID),
    ("mssanitizer", mstx_sys::MSTX_TOOL_MSSANITIZER_ID),
    ("msleaks", mstx_sys::MSTX_TOOL_MSLEAKS_ID),
];

/// A duration in nanoseconds that is not zero.
pub fn positive_duration(text: &str) -> Result<u64, String> {
    match units::parse_duration(text)? {
        0 => Err("expected a time above zero, such as 10, 500ms or 2m".into()),
        nanoseconds => Ok(nanoseconds),
    }
}

pub fn limit(text: &str) -> Result<u64, String> {
    match units::parse_size(text)? {
        ..Limit::MIN_BYTES => Err("expected a size of at least 1MB, such as 16MB or 2GiB".into()),
        bytes => Ok(bytes),
    }
}

/// A name may hold colons, as `aten::add` does: only numbers at the end are counts.
pub fn capture_range(text: &str) -> Result<CaptureRange, String> {
    const EXPECTED: &str =
        "expected NAME[:SKIP[:COUNT]] with whole numbers and a COUNT above 0, such as step:3:2";
    let (mut name, mut numbers) = (text, Vec::new());
    while numbers.len() < 2
        && let Some((before, last)) = name.rsplit_once(':')
    {
        // A single colon before anything else is likelier a typo than a name, unless both counts follow.
        match last.parse::<u64>() {
            Ok(number) => numbers.insert(0, number),
            Err(_) if before.ends_with(':') && !last.is_empty() => break,
            Err(_) => return Err(format!("{EXPECTED}; after a name with a colon, give both numbers")),
        }
        name = before;
    }
    let (skip, count) = (numbers.first().copied().unwrap_or(0), numbers.get(1).copied().unwrap_or(u64::MAX));
    if name.is_empty() || count == 0 {
        return Err(EXPECTED.into());
    }
    Ok(CaptureRange { name: name.into(), skip, count })
}

pub fn tool_id(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_lowercase();
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
    let named = TOOLS.into_iter().find_map(|(name, id)| (name == text).then_some(id));
    named
        .or(number.ok())
        .ok_or("expected a number such as 0x1000, or msprof, msopprof, mssanitizer or msleaks")
}

pub fn log_level(text: &str) -> Result<LogLevel, &'static str> {
    let text = if text.eq_ignore_ascii_case("warn") { "warning" } else { text };
    let is_meant = |level, name| text.eq_ignore_ascii_case(name) || text.parse() == Ok(level as u8);
    let level = LogLevel::NAMED.into_iter().find_map(|(level, name)| is_meant(level, name).then_some(level));
    level.ok_or("expected 1 to 5, or debug, info, warning, error or fatal")
}

pub fn cpus(text: &str) -> Result<CpuSet, String> {
    let number = |text: &str| text.trim().parse().ok().filter(|&cpu| cpu < CpuSet::MAX_CPU);
    let mut set = CpuSet::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let range = number(first).zip(number(last)).filter(|(first, last)| first <= last);
        let (first, last) =
            range.ok_or_else(|| format!("expected CPU numbers below {}, such as 0,2-3", CpuSet::MAX_CPU))?;
        (first..=last).for_each(|cpu| set.set(cpu));
    }
    Ok(set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trailing_numbers_are_counts() {
        for (text, name, skip, count) in [
            ("step", "step", 0, u64::MAX),
            ("step:3", "step", 3, u64::MAX),
            ("step:3:2", "step", 3, 2),
            ("aten::add", "aten::add", 0, u64::MAX),
            ("aten::add:1", "aten::add", 1, u64::MAX),
            ("phase:load:0:1", "phase:load", 0, 1),
            ("epoch:7:0:1", "epoch:7", 0, 1),
        ] {
            assert_eq!(capture_range(text), Ok(CaptureRange { name: name.into(), skip, count }));
        }
        for text in ["", ":1", "step:", "step::", "step:x", "step:-1", "step:1:0", "step:1:x", "step:x:1"] {
            assert!(capture_range(text).is_err(), "{text}");
        }
    }
}
