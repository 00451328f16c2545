//! Turning messages into C strings, with no allocation for short ones.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::fmt;
use std::mem::MaybeUninit;

use crate::tool::Message;

/// The longest message, in bytes, that stays on the stack.
const INLINE_LIMIT: usize = 511;

/// A message: a `str`, a `CStr`, their owned forms, or the result of `format_args!`.
///
/// A C string goes to the tool as it is. The others are copied, to the stack if they have at most
/// 511 bytes. A NUL inside one would end it early, so it becomes the two characters `\0`.
pub trait Text {
    /// Lends the text, as a C string, to `receive`.
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R;
}

impl Text for Message<'_> {
    #[inline(always)]
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
        receive(*self)
    }
}

impl Text for CStr {
    #[inline(always)]
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
        receive(self.into())
    }
}

impl Text for str {
    #[inline]
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
        let mut storage = MaybeUninit::uninit();
        let mut buffer = Buffer::new(&mut storage);
        buffer.push(self);
        receive(buffer.finish().into())
    }
}

impl Text for fmt::Arguments<'_> {
    #[inline]
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
        let mut storage = MaybeUninit::uninit();
        let mut buffer = Buffer::new(&mut storage);
        // A `Display` that fails leaves what it had written, which beats losing the event.
        let _ = fmt::write(&mut buffer, *self);
        receive(buffer.finish().into())
    }
}

macro_rules! text_by_deref {
    ($($([$($parameters:tt)*])? for $type:ty;)*) => {$(
        impl $(<$($parameters)*>)? Text for $type {
            #[inline(always)]
            fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
                (**self).lend(receive)
            }
        }
    )*};
}

text_by_deref! {
    for String;
    for CString;
    for Cow<'_, str>;
    [T: Text + ?Sized] for &T;
}

/// A copy to keep, for a name that is used many times.
pub(crate) fn to_c_string(text: impl Text) -> CString {
    text.lend(|message| message.to_c_str().unwrap_or_default().to_owned())
}

/// Text that is in `storage` while it fits, and then wholly in `spilled`.
struct Buffer<'a> {
    // Borrowed, since a struct that held the bytes would be zeroed or copied whole.
    storage: &'a mut MaybeUninit<[u8; INLINE_LIMIT + 1]>,
    length: usize,
    spilled: Vec<u8>,
}

impl<'a> Buffer<'a> {
    #[inline(always)]
    fn new(storage: &'a mut MaybeUninit<[u8; INLINE_LIMIT + 1]>) -> Self {
        Self { storage, length: 0, spilled: Vec::new() }
    }

    #[inline(always)]
    fn start(&mut self) -> *mut u8 {
        self.storage.as_mut_ptr().cast()
    }

    #[inline(always)]
    fn push(&mut self, text: &str) {
        if self.length + text.len() <= INLINE_LIMIT {
            // SAFETY: the text fits after the first `length` bytes of the storage.
            unsafe { self.start().add(self.length).copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        } else {
            self.spill().extend_from_slice(text.as_bytes());
        }
        self.length += text.len();
    }

    #[cold]
    fn spill(&mut self) -> &mut Vec<u8> {
        if self.length <= INLINE_LIMIT {
            // SAFETY: while the text fits, the first `length` bytes of the storage hold it.
            self.spilled = unsafe { std::slice::from_raw_parts(self.start(), self.length) }.to_vec();
        }
        &mut self.spilled
    }

    #[inline(always)]
    fn finish(&mut self) -> &CStr {
        if self.length <= INLINE_LIMIT {
            // SAFETY: the storage holds `length` bytes and has room for the NUL after them.
            let text = unsafe {
                self.start().add(self.length).write(0);
                CStr::from_ptr(self.start().cast())
            };
            if text.count_bytes() == self.length {
                return text;
            }
        }
        self.finish_on_heap()
    }

    #[cold]
    fn finish_on_heap(&mut self) -> &CStr {
        let text = self.spill();
        if text.contains(&0) {
            *text = text.split(|&byte| byte == 0).collect::<Vec<_>>().join(&b"\\0"[..]);
        }
        text.push(0);
        CStr::from_bytes_until_nul(text).unwrap_or_default()
    }
}

impl fmt::Write for Buffer<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_whole_wherever_its_pieces_cross_the_limit() {
        let lengths = || [0, 1, 2].into_iter().chain(INLINE_LIMIT - 2..INLINE_LIMIT + 3);
        for (first, second) in lengths().flat_map(|first| lengths().map(move |second| (first, second))) {
            for middle in ["", "\0", "é\0\0"] {
                let (first, second) = ("a".repeat(first), "b".repeat(second));
                let whole = format!("{first}{middle}{second}");
                let expected = whole.replace('\0', "\\0");
                assert_eq!(to_c_string(&whole).to_str(), Ok(&*expected));
                assert_eq!(to_c_string(format_args!("{first}{middle}{second}")).to_str(), Ok(&*expected));
            }
        }
    }

    #[test]
    fn a_failing_display_keeps_what_came_before() {
        let failing = fmt::from_fn(|_| Err(fmt::Error));
        assert_eq!(&*to_c_string(format_args!("before {failing} after")), c"before ");
    }
}
