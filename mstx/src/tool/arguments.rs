//! The plain arguments of a call: handles, ids and messages.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

/// A domain, as numbered by [`Tool::domain_create`](super::Tool::domain_create).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DomainHandle(pub usize);

impl DomainHandle {
    /// The domain of the calls that take none. In C it is the null handle.
    pub const DEFAULT: Self = Self(0);
}

/// A heap, as numbered by [`Tool::heap_register`](super::Tool::heap_register). 0 is no heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HeapHandle(pub u64);

/// A region, as numbered by [`RegionBatch::set_handle`](super::RegionBatch::set_handle).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegionHandle(pub u64);

/// A range, as numbered by [`Tool::range_start`](super::Tool::range_start).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RangeId(pub u64);

/// The value of a device stream. 0 is the host alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stream(pub u64);

/// The text of a mark or range. It is not read until asked for, and lasts only for the call.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    text: *const c_char,
    call: PhantomData<&'a CStr>,
}

impl<'a> Message<'a> {
    /// Wraps a C string.
    ///
    /// # Safety
    ///
    /// `text` must be null, or a C string that stays unchanged for `'a`.
    #[inline]
    pub unsafe fn from_ptr(text: *const c_char) -> Self {
        Self { text, call: PhantomData }
    }

    /// The pointer that the program passed, which may be null.
    #[inline]
    pub fn as_ptr(self) -> *const c_char {
        self.text
    }

    /// The text, or `None` if the program passed null. Measures its length.
    #[inline]
    pub fn to_c_str(self) -> Option<&'a CStr> {
        // SAFETY: a non-null `text` is a C string for `'a`, as `from_ptr` requires.
        (!self.text.is_null()).then(|| unsafe { CStr::from_ptr(self.text) })
    }

    /// The bytes, which need not be UTF-8. Null is empty. Measures their length.
    #[inline]
    pub fn to_bytes(self) -> &'a [u8] {
        self.to_c_str().map_or(&[], CStr::to_bytes)
    }
}

impl<'a> From<&'a CStr> for Message<'a> {
    #[inline]
    fn from(text: &'a CStr) -> Self {
        Self { text: text.as_ptr(), call: PhantomData }
    }
}
