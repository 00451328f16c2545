//! Names that are nearly unique and differ only in numbers, such as `step 17` and `step 18`.

use crate::NameTable;

/// A name that threads repeat no more often, as a retry would, stays in a family of otherwise unique names.
const MAX_RETRIES: u32 = 2;
/// A shorter run of hexadecimal digits may be a word.
const MIN_HEX_DIGITS: usize = 8;

/// Names that were joined into one row.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct NameGroup {
    /// Their domain.
    pub domain: String,
    /// The row's name, with `#` for each number.
    pub name: String,
    /// How many distinct names it stands for.
    pub names: u64,
}

/// Which names to replace by their patterns.
#[derive(Debug, Default)]
pub struct Families {
    patterns: NameTable,
    /// Names that fit a pattern and yet keep their rows.
    recurring: NameTable,
}

type Usage<'a> = ((&'a str, &'a str), (u64, u32));

impl Families {
    /// Fewer names than this read well as they are.
    pub const MIN_NAMES: u64 = 10;

    /// `usage` gives each name with its count, and with how often a thread repeated it.
    pub fn find<'a, I: Iterator<Item = Usage<'a>>>(
        usage: impl Fn() -> I,
        threads: u64,
    ) -> (Self, Vec<NameGroup>) {
        let is_within = |(count, repeats): (u64, u32), retries: u32| {
            repeats <= retries && count <= threads + u64::from(retries)
        };
        // By hash, since ten million names may have as many patterns. Sorting those misses the cache far less than
        // a table would. The lowest bit says that the name is unique.
        let hasher = foldhash::quality::FixedState::default();
        let key =
            |domain: &str, pattern: &str| std::hash::BuildHasher::hash_one(&hasher, (domain, pattern)) >> 1;
        let mut pattern = String::new();
        let used = || usage().filter(|(_, (count, _))| *count > 0);
        let mut keys = Vec::new();
        for ((domain, text), uses) in used() {
            if write_pattern::<'#'>(text, &mut pattern) {
                keys.push(key(domain, &pattern) << 1 | u64::from(is_within(uses, 0)));
            }
        }
        keys.sort_unstable();
        let tallies: foldhash::HashMap<_, _> = keys
            .chunk_by(|left, right| left >> 1 == right >> 1)
            .map(|same| (same[0] >> 1, (same.iter().map(|key| key & 1).sum::<u64>(), same.len() as u64)))
            .filter(|(_, (unique, _))| *unique >= Self::MIN_NAMES)
            .collect();
        drop(keys);

        let (mut families, mut groups) = (Self::default(), Vec::<NameGroup>::new());
        for ((domain, text), uses) in used().take_while(|_| !tallies.is_empty()) {
            if write_pattern::<'#'>(text, &mut pattern)
                && let Some(&(unique, all)) = tallies.get(&key(domain, &pattern))
            {
                if is_within(uses, if all - unique <= all / 10 { MAX_RETRIES } else { 0 }) {
                    let number = families.patterns.intern(domain, &pattern) as usize;
                    if number == groups.len() {
                        groups.push(NameGroup { domain: domain.to_owned(), name: pattern.clone(), names: 0 });
                    }
                    groups[number].names += 1;
                } else {
                    families.recurring.intern(domain, text);
                }
            }
        }
        groups.sort_by(|left, right| (right.names, &left.name).cmp(&(left.names, &right.name)));
        (families, groups)
    }

    /// Each family's domain and pattern.
    pub fn patterns(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        (0..self.patterns.len() as u32).map(|number| self.patterns.get(number))
    }

    /// Where the name's family is among the [`patterns`](Self::patterns). A name that is itself a pattern
    /// shares that row.
    pub fn family_of(&self, domain: &str, text: &str, buffer: &mut String) -> Option<u32> {
        if self.patterns.is_empty() {
            return None;
        }
        let family =
            self.patterns.find(domain, if write_pattern::<'#'>(text, buffer) { buffer } else { text })?;
        self.recurring.find(domain, text).is_none().then_some(family)
    }

    /// The name's pattern if it belongs to a family, else the name.
    pub(super) fn rename<'a>(&'a self, domain: &str, text: &'a str, buffer: &mut String) -> &'a str {
        self.family_of(domain, text, buffer).map_or(text, |family| self.patterns.get(family).1)
    }
}

/// Writes `text` with `SIGN` for each number, address, hash or UUID, and returns whether it has any.
pub fn write_pattern<const SIGN: char>(text: &str, pattern: &mut String) -> bool {
    pattern.clear();
    let (bytes, mut copied) = (text.as_bytes(), 0);
    while let Some(digit) = first_digit(&bytes[copied..]).map(|at| copied + at) {
        let (start, end) = number_around(bytes, copied, digit);
        pattern.push_str(&text[copied..start]);
        // `ProfilerStep#7` needs no second sign.
        if !(SIGN == '#' && pattern.ends_with(SIGN)) {
            pattern.push(SIGN);
        }
        copied = end;
    }
    if copied > 0 {
        pattern.push_str(&text[copied..]);
    }
    copied > 0
}

fn first_digit(bytes: &[u8]) -> Option<usize> {
    // With no early exit, a chunk is one vector comparison.
    let is_plain = |chunk: &&[u8; 16]| !chunk.iter().fold(false, |found, byte| found | byte.is_ascii_digit());
    let plain = 16 * bytes.as_chunks().0.iter().take_while(is_plain).count();
    bytes[plain..].iter().position(u8::is_ascii_digit).map(|at| plain + at)
}

/// The bounds of the integer, address, hash or UUID that holds the digit at `digit` and starts after `floor`.
fn number_around(bytes: &[u8], floor: usize, digit: usize) -> (usize, usize) {
    let run = |from: usize, fits: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| fits(byte)).count()
    };
    if let [b'0', b'x' | b'X', next, ..] = bytes[digit..]
        && next.is_ascii_hexdigit()
    {
        return (digit, run(digit + 2, u8::is_ascii_hexdigit));
    }
    let start = digit - bytes[floor..digit].iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    if start == 0 || !bytes[start - 1].is_ascii_alphanumeric() {
        let fits_uuid = |(at, byte): (usize, &u8)| {
            if matches!(at, 8 | 13 | 18 | 23) { *byte == b'-' } else { byte.is_ascii_hexdigit() }
        };
        let end = run(digit, u8::is_ascii_hexdigit);
        if end - start >= MIN_HEX_DIGITS {
            let is_uuid = bytes.get(start..start + 36).is_some_and(|id| id.iter().enumerate().all(fits_uuid));
            return (start, if is_uuid { start + 36 } else { end });
        }
    }
    (digit, run(digit, u8::is_ascii_digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_spelling_become_signs() {
        let mut pattern = String::new();
        for (text, expected) in [
            ("ProfilerStep#12", "ProfilerStep#"),
            ("步 3 loss=0.25", "步 # loss=#.#"),
            ("free 0x7fab00", "free #"),
            ("decode12 face2", "decode# face#"),
            (
                "a long stretch of text comes before 7, and after it too",
                "a long stretch of text comes before #, and after it too",
            ),
            ("id=ab12cd34ef.", "id=#."),
            ("req f47ac10b-58cc-4372-a567-0e02b2c3d479 done", "req # done"),
        ] {
            assert!(write_pattern::<'#'>(text, &mut pattern));
            assert_eq!(pattern, expected);
        }
        assert!(!write_pattern::<'#'>("deadbeef", &mut pattern));
    }
}
