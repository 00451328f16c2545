//! Durations and sizes as options spell them.

fn parse(text: &str, units: &[(&str, f64)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = units.iter().find(|known| known.0.eq_ignore_ascii_case(unit))?.1;
    let value = number.trim().parse::<f64>().ok()? * scale;
    (0.0..1e19).contains(&value).then_some(value.round() as u64)
}

pub fn parse_duration(text: &str) -> Result<u64, String> {
    let units = [("", 1e9), ("us", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];
    parse(text, &units).ok_or("expected seconds, or a time such as 500ms or 2m".into())
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    let units = [("", 1.0), ("KB", 1e3), ("MB", 1e6), ("GB", 1e9), ("MiB", 1048576.0), ("GiB", 1073741824.0)];
    parse(text, &units).ok_or("expected a size such as 16MB or 2GiB".into())
}
