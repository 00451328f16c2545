//! The protobuf wire format, appended in place: building message objects would cost more than all else.

/// Appends `value` in seven-bit groups, as Parquet does too.
#[inline(always)]
pub(crate) fn push_varint(bytes: &mut Vec<u8>, mut value: u64) {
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
        let mut prefix = Vec::new();
        push_varint(&mut prefix, length as u64);
        self.0.splice(start - 1..start, prefix);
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
