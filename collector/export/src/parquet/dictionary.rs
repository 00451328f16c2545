//! Parquet's dictionary encoding.
//!
//! The library's own hashes every cell, and makes an export take 2.7 times as long. Here a row already knows the
//! numbers of its values.

use foldhash::HashMap;

use crate::protobuf::push_varint;

/// The index of a missing value.
pub(super) const NULL: u32 = u32::MAX;

/// The values of one column of one row group, in the plain encoding.
#[derive(Default)]
pub(super) struct Dictionary {
    pub plain: Vec<u8>,
    pub len: u32,
    texts: HashMap<Box<str>, u32>,
    integers: HashMap<u64, u32>,
}

impl Dictionary {
    /// Adds a text without looking whether it is there, and returns its index.
    #[inline]
    pub fn push_text(&mut self, text: &str) -> u32 {
        self.plain.extend_from_slice(&(text.len() as u32).to_le_bytes());
        self.plain.extend_from_slice(text.as_bytes());
        self.len += 1;
        self.len - 1
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> u32 {
        self.texts.get(text).copied().unwrap_or_else(|| {
            self.texts.insert(text.into(), self.len);
            self.push_text(text)
        })
    }

    /// The same for an integer.
    pub fn push_integer(&mut self, value: u64) -> u32 {
        self.plain.extend_from_slice(&value.to_le_bytes());
        self.len += 1;
        self.len - 1
    }

    #[inline]
    pub fn integer(&mut self, value: Option<u64>) -> u32 {
        let Some(value) = value else { return NULL };
        self.integers.get(&value).copied().unwrap_or_else(|| {
            self.integers.insert(value, self.len);
            self.push_integer(value)
        })
    }

    /// The body of a data page, whose rows have these indices.
    pub fn data_page(&self, mut indices: Vec<u32>, is_nullable: bool) -> Vec<u8> {
        let mut page = Vec::new();
        if is_nullable {
            let levels: Vec<_> = indices.iter().map(|&index| u32::from(index != NULL)).collect();
            page.extend_from_slice(&[0; 4]);
            push_hybrid(&mut page, &levels, 1);
            let length = page.len() as u32 - 4;
            page[..4].copy_from_slice(&length.to_le_bytes());
            indices.retain(|&index| index != NULL);
        }
        let width = self.len.next_power_of_two().ilog2().max(1);
        page.push(width as u8);
        push_hybrid(&mut page, &indices, width);
        page
    }
}

/// One run if all values are equal, else all of them bit-packed. Compression finds the shorter runs.
fn push_hybrid(page: &mut Vec<u8>, values: &[u32], width: u32) {
    let Some(&first) = values.first() else { return };
    if values.iter().fold(0, |differences, value| differences | (value ^ first)) == 0 {
        push_varint(page, (values.len() as u64) << 1);
        return page.extend_from_slice(&first.to_le_bytes()[..width.div_ceil(8) as usize]);
    }
    let groups = values.len().div_ceil(8);
    push_varint(page, (groups as u64) << 1 | 1);
    let end = page.len() + groups * width as usize;
    let (mut word, mut bits) = (0_u64, 0);
    for &value in values {
        word |= u64::from(value) << bits;
        bits += width;
        if bits >= 32 {
            page.extend_from_slice(&(word as u32).to_le_bytes());
            (word, bits) = (word >> 32, bits - 32);
        }
    }
    page.extend_from_slice(&word.to_le_bytes());
    page.resize(end, 0);
}
