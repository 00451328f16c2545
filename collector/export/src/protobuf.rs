//! The protobuf wire format, appended in place: building message objects would cost more than all else.

/// Appends `value` in seven-bit groups, as Parquet does too.
#[inline(always)]
pub(crate) fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
    if value < 0x80 {
        return bytes.push(value as u8);
    }
    if value < 1 << 56 {
        // Spreads the groups over the bytes of a word, with no branch on the length.
        let length = (70 - value.leading_zeros() as usize) / 7;
        let word = (value & 0x0fff_ffff) | (value & 0x00ff_ffff_f000_0000) << 4;
        let word = (word & 0x0000_3fff_0000_3fff) | (word & 0x0fff_c000_0fff_c000) << 2;
        let word = (word & 0x007f_007f_007f_007f) | (word & 0x3f80_3f80_3f80_3f80) << 1;
        let end = bytes.len() + length;
        bytes.extend_from_slice(&(word | 0x8080_8080_8080_8080 >> (72 - 8 * length)).to_le_bytes());
        return bytes.truncate(end);
    }
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// The fields of a message, by number.
pub(crate) struct Message<'a>(pub &'a mut Vec<u8>);

impl Message<'_> {
    #[inline(always)]
    pub fn integer(&mut self, field: u64, value: u64) {
        push_varint(self.0, field << 3);
        push_varint(self.0, value);
    }

    #[inline]
    pub fn double(&mut self, field: u64, value: f64) {
        push_varint(self.0, field << 3 | 1);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    pub fn text(&mut self, field: u64, text: &str) {
        push_varint(self.0, field << 3 | 2);
        push_varint(self.0, text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn message(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        push_varint(self.0, field << 3 | 2);
        self.0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => self.widen_length(start, length),
        }
    }

    #[inline(never)]
    fn widen_length(&mut self, start: usize, length: usize) {
        push_varint(self.0, length as u64);
        let (mut prefix, width) = ([0; 10], self.0.len() - start - length);
        prefix[..width].copy_from_slice(&self.0[start + length..]);
        self.0.copy_within(start..start + length, start - 1 + width);
        self.0[start - 1..][..width].copy_from_slice(&prefix[..width]);
        self.0.pop();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn varints_of_every_length() {
        for value in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0x9e37_79b9_7f4a_7c15_u64 >> bit]) {
            let mut bytes = Vec::new();
            super::push_varint(&mut bytes, value);
            assert_eq!(bytes.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)), value);
            assert_eq!(bytes.iter().position(|byte| byte & 0x80 == 0), Some(bytes.len() - 1));
            assert_eq!(bytes.len() as u32, (64 - value.leading_zeros()).div_ceil(7).max(1));
        }
    }
}
