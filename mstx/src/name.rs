//! The names that macros pass with no copy: literals, and the paths of functions.

use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::text::to_c_string;
use crate::tool::Message;

/// A format string, given with a NUL added, as a C string. `None` if it needs formatting or escaping.
pub const fn plain_literal(literal: &'static str) -> Option<&'static CStr> {
    let mut rest = literal.as_bytes();
    while let [byte, tail @ ..] = rest {
        if matches!(byte, b'{' | b'}') {
            return None;
        }
        rest = tail;
    }
    match CStr::from_bytes_with_nul(literal.as_bytes()) {
        Ok(text) => Some(text),
        Err(_) => None,
    }
}

/// The path of one function, worked out at its first use. `type_name` is not `const`.
#[derive(Debug, Default)]
pub struct FunctionName(AtomicPtr<c_char>);

impl FunctionName {
    /// A name that is not worked out yet.
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// The path of the function in which the closure `inside` is written.
    #[inline(always)]
    pub fn get(&'static self, inside: impl Fn()) -> Message<'static> {
        let mut name = self.0.load(Ordering::Acquire);
        if name.is_null() {
            name = self.fill(std::any::type_name_of_val(&inside));
        }
        // SAFETY: `fill` stores only C strings that are never freed.
        unsafe { Message::from_ptr(name) }
    }

    /// Threads that race here each leak one name, where a lock could hang a forked child.
    #[cold]
    fn fill(&self, closure: &str) -> *mut c_char {
        let name = CString::into_raw(to_c_string(function_path(closure)));
        self.0.store(name, Ordering::Release);
        name
    }
}

/// Drops generic arguments, since all instances of a function share one `FunctionName`.
fn function_path(closure: &str) -> String {
    let mut path = String::new();
    let (mut depth, mut previous) = (0_usize, ':');
    for character in closure.trim_end_matches("::{{closure}}").chars() {
        match character {
            // After a name it opens arguments; elsewhere, `<Type as Trait>`.
            '<' if depth > 0 || previous != ':' => depth += 1,
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => path.push(character),
            _ => {}
        }
        previous = character;
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_closures_and_generic_arguments() {
        for (closure, path) in [
            ("app::run::{{closure}}::{{closure}}", "app::run"),
            ("app::Pool<fn() -> Vec<u8>>::get<u8>::{{closure}}", "app::Pool::get"),
            ("<app::Pool<u8> as app::Source<u8>>::next::{{closure}}", "<app::Pool as app::Source>::next"),
        ] {
            assert_eq!(function_path(closure), path);
        }
    }
}
