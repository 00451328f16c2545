//! Arguments and values in the C layout, with the lifetimes of their texts.

use std::marker::PhantomData;

use crate::*;

/// A number, a boolean or a text.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Value<'a>(pub(super) mstxValue_t, PhantomData<&'a [u8]>);

macro_rules! numbers {
    ($($type:ty: $kind:ident, $to_bits:expr;)*) => {$(
        impl From<$type> for Value<'_> {
            #[inline]
            fn from(number: $type) -> Self {
                Self(mstxValue_t { kind: $kind, textBytes: 0, bits: $to_bits(number) }, PhantomData)
            }
        }
    )*};
}

numbers! {
    i64: MSTX_VALUE_SIGNED, i64::cast_unsigned;
    u64: MSTX_VALUE_UNSIGNED, u64::from;
    f64: MSTX_VALUE_FLOAT, f64::to_bits;
    bool: MSTX_VALUE_BOOLEAN, u64::from;
}

impl<'a> From<&'a [u8]> for Value<'a> {
    #[inline]
    fn from(text: &'a [u8]) -> Self {
        let textBytes = text.len().try_into().unwrap_or(u32::MAX);
        Self(mstxValue_t { kind: MSTX_VALUE_TEXT, textBytes, bits: text.as_ptr() as u64 }, PhantomData)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

/// A named value on a mark or a range.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Argument<'a>(mstxArgument_t, PhantomData<&'a [u8]>);

// SAFETY: it only borrows bytes.
unsafe impl Send for Argument<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Argument<'_> {}

impl<'a> Argument<'a> {
    /// Gives `value` a name.
    #[inline]
    pub fn new(name: &'a [u8], value: Value<'a>) -> Self {
        Self(
            mstxArgument_t { name: name.as_ptr().cast(), nameBytes: name.len(), value: value.0 },
            PhantomData,
        )
    }
}
