//! Named values, which arguments and counters share.
//!
//! An entry is a word, `key << 16 | text length << 3 | type`, and then 64 bits or the text. `key` is the word of
//! the block at which a definition of the name starts, so a reader needs no table.

use crate::Malformed;
use crate::extension::untimed;
use crate::record::{cut, kind, split};

/// An event's later arguments are left out.
pub const MAX_ARGUMENTS: usize = 32;
/// Longer names of arguments and counters are cut.
pub const MAX_KEY_BYTES: usize = 256;
/// Longer text values are cut.
pub const MAX_VALUE_BYTES: usize = 4096;

/// The value of an argument or a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the types say it")]
pub enum Value<'a> {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Boolean(bool),
    Text(&'a [u8]),
}

impl<'a> Value<'a> {
    /// The low half of its entry's first word, and its bits or its text, which is cut to the limit.
    #[inline(always)]
    pub(crate) fn encode(self) -> (u32, Result<u64, &'a [u8]>) {
        match self {
            Self::Signed(value) => (0, Ok(value.cast_unsigned())),
            Self::Unsigned(value) => (1, Ok(value)),
            Self::Float(value) => (2, Ok(value.to_bits())),
            Self::Boolean(value) => (3, Ok(value.into())),
            Self::Text(text) => {
                let text = cut(text, MAX_VALUE_BYTES);
                ((text.len() as u32) << 3 | 4, Err(text))
            }
        }
    }
}

/// The name of a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// Any bytes.
    pub text: &'a [u8],
    /// The domain's number in its process.
    pub domain: u32,
}

/// One argument of a mark or a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its value.
    pub value: Value<'a>,
}

/// Where in a block an event's arguments are. They cost nothing until they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arguments {
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// Some were left out or shortened.
    pub is_cut: bool,
}

impl Arguments {
    /// Reads them from the payload that they were found in. It ends after an error.
    pub fn list(self, payload: &[u32]) -> impl Iterator<Item = Result<Argument<'_>, Malformed>> {
        let mut rest = payload.get(self.start as usize..self.end as usize).unwrap_or_default();
        std::iter::from_fn(move || {
            let entry = (!rest.is_empty()).then(|| decode(payload, &mut rest))?;
            Some(entry.map(|(key, value)| Argument { name: key.text, value }).inspect_err(|_| rest = &[]))
        })
    }
}

/// The key whose definition starts at this word.
#[inline(always)]
pub(crate) fn key_at(payload: &[u32], start: usize) -> Option<Key<'_>> {
    let (&[head, domain], rest) = payload.get(start..)?.split_first_chunk()?;
    let (kind::EXTENDED, untimed::KEY, bytes @ 4..) = split(head) else { return None };
    Some(Key { text: bytemuck::cast_slice(rest).get(..bytes as usize - 4)?, domain })
}

/// Takes the first entry off `words`.
#[inline]
pub(crate) fn decode<'a>(
    payload: &'a [u32],
    words: &mut &'a [u32],
) -> Result<(Key<'a>, Value<'a>), Malformed> {
    let head = *words.split_off_first().ok_or(Malformed)?;
    let (value_type, text_bytes) = (head % 8, usize::from(head as u16 >> 3));
    let length = if value_type == 4 { text_bytes.div_ceil(4) } else { 2 };
    let body: &[u8] = bytemuck::cast_slice(words.split_off(..length).ok_or(Malformed)?);
    let bits = body.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let value = match value_type {
        0 => Value::Signed(bits.cast_signed()),
        1 => Value::Unsigned(bits),
        2 => Value::Float(f64::from_bits(bits)),
        3 => Value::Boolean(bits != 0),
        4 => Value::Text(&body[..text_bytes]),
        _ => return Err(Malformed),
    };
    Ok((key_at(payload, (head >> 16) as usize).ok_or(Malformed)?, value))
}
