//! Durations and sizes, as people write them.

const TIME_UNITS: [(&str, u64); 10] = [
    ("", 1_000_000_000),
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("d", 86_400_000_000_000),
];

const SIZE_UNITS: [(&str, u64); 14] = [
    ("", 1),
    ("b", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("k", 1 << 10),
    ("m", 1 << 20),
    ("g", 1 << 30),
    ("t", 1 << 40),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
];

/// Nanoseconds from `500ms`, `2m` or `1.5`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<u64, String> {
    parse(
        text,
        &TIME_UNITS,
        "write a number with ns, us, ms, s, m or h, such as 500ms; a bare number is seconds",
    )
}

/// Bytes from `16MB` or `2GiB`. A bare number is bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    parse(text, &SIZE_UNITS, "write a number with KB, MB, GB, KiB, MiB or GiB, such as 16MB")
}

/// In integers, since a float cannot hold a long run's nanoseconds.
fn parse(text: &str, units: &[(&str, u64)], remedy: &str) -> Result<u64, String> {
    let text = text.trim();
    let unit = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let number = &text[..text.len() - unit.len()];
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.get(..18).unwrap_or(fraction);
    let scale = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_start()));
    let (Ok(digits), Some(&(_, scale))) = (format!("{whole}{fraction}").parse::<u128>(), scale) else {
        return Err(remedy.to_owned());
    };
    let scaled = digits.checked_mul(scale.into()).map(|value| value / 10u128.pow(fraction.len() as u32));
    scaled.and_then(|value| value.try_into().ok()).ok_or_else(|| format!("it is too large; {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_and_sizes_are_parsed_exactly() {
        assert_eq!(parse_duration("86400.000000001"), Ok(86_400_000_000_001));
        assert_eq!(parse_duration("500ms"), Ok(500_000_000));
        assert_eq!(parse_duration(".5 m"), Ok(30_000_000_000));
        assert_eq!(parse_size("16MB"), Ok(16_000_000));
        assert_eq!(parse_size("1.5gib"), Ok(3 << 29));
        for bad in ["", "ms", "-1", "1.2.3", "1e3", "5 parsecs", "99999999999999999999h"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }
}
