//! Numbers as decimal text.

/// Appends `number`.
#[inline(always)]
pub(crate) fn push_number(bytes: &mut Vec<u8>, number: u64) {
    bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

const LOW: u64 = 1_000_000;

/// The digits of 0 to 999, padded to a word.
static TRIPLES: [[u8; 4]; 1000] = {
    let (mut triples, mut number) = ([[0; 4]; 1000], 0);
    while number < 1000 {
        let digits = [number / 100, number / 10 % 10, number % 10];
        triples[number] = [b'0' + digits[0] as u8, b'0' + digits[1] as u8, b'0' + digits[2] as u8, 0];
        number += 1;
    }
    triples
};

/// Appends nanoseconds as microseconds with three decimals.
#[inline(always)]
pub(crate) fn push_microseconds(bytes: &mut Vec<u8>, nanoseconds: u64) {
    push_number(bytes, nanoseconds / 1000);
    let [hundreds, tens, ones, _] = TRIPLES[(nanoseconds % 1000) as usize];
    bytes.extend_from_slice(&[b'.', hundreds, tens, ones]);
}

/// Writes times. Neighbours share all but their last six digits, so it keeps the others. Without that, a CSV
/// export takes a fifth more CPU time.
#[derive(Default)]
pub(crate) struct TimeDigits {
    base: u64,
    text: [u8; 24],
    high_digits: usize,
}

impl TimeDigits {
    /// Appends `time` as whole nanoseconds.
    #[inline(always)]
    pub fn push_nanoseconds(&mut self, bytes: &mut Vec<u8>, time: u64) {
        if time < LOW { push_number(bytes, time) } else { self.push::<0>(bytes, time) }
    }

    /// Appends `time` as microseconds with three decimals.
    #[inline(always)]
    pub fn push_microseconds(&mut self, bytes: &mut Vec<u8>, time: u64) {
        if time < LOW { push_microseconds(bytes, time) } else { self.push::<1>(bytes, time) }
    }

    #[inline(always)]
    fn push<const POINT: usize>(&mut self, bytes: &mut Vec<u8>, time: u64) {
        if time.wrapping_sub(self.base) >= LOW || self.base == 0 {
            self.rebase(time);
        }
        let (low, at) = ((time - self.base) as usize, bytes.len() + self.high_digits);
        bytes.extend_from_slice(&self.text);
        let tail = &mut bytes[at..at + 8];
        tail[..4].copy_from_slice(&TRIPLES[low / 1000]);
        tail[3] = b'.';
        tail[3 + POINT..7 + POINT].copy_from_slice(&TRIPLES[low % 1000]);
        bytes.truncate(at + 6 + POINT);
    }

    #[inline(never)]
    fn rebase(&mut self, time: u64) {
        let mut buffer = itoa::Buffer::new();
        let high = buffer.format(time / LOW).as_bytes();
        self.text[..high.len()].copy_from_slice(high);
        (self.base, self.high_digits) = (time - time % LOW, high.len());
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_agree_with_the_formatter() {
        let mut digits = super::TimeDigits::default();
        let around = |power| [0, 1, 2, 1].map(|step| 10_u64.pow(power) - 1 + step);
        for time in (0..20).flat_map(around).chain([u64::MAX, 1_000_000, 1_798_913_566_372_651_014]) {
            let mut bytes = Vec::new();
            digits.push_nanoseconds(&mut bytes, time);
            digits.push_microseconds(&mut bytes, time);
            assert_eq!(bytes, format!("{time}{}.{:03}", time / 1000, time % 1000).as_bytes());
        }
    }
}
