//! Hiding the recorder from ThreadSanitizer.
//!
//! It sees our calls to libc but not our atomics, so it would take a buffer that passes between threads for a
//! race. Announcing those hand-offs would order the program's threads too and hide its real races, as would
//! the order that it infers from our file I/O. So it is told to ignore all that we do.

use std::ffi::{c_char, c_int};
use std::marker::PhantomData;

type Annotation = unsafe extern "C" fn(file: *const c_char, line: c_int);

#[repr(C)]
struct Hooks {
    /// Other libraries define the annotations too.
    init: Option<unsafe extern "C" fn()>,
    begin: [Option<Annotation>; 2],
    end: [Option<Annotation>; 2],
}

// Stable Rust has no weak references.
std::arch::global_asm!(
    ".weak __tsan_init, AnnotateIgnoreWritesBegin, AnnotateIgnoreSyncBegin",
    ".weak AnnotateIgnoreWritesEnd, AnnotateIgnoreSyncEnd",
    ".pushsection .data.rel.ro, \"aw\"",
    ".balign 8",
    ".globl MSTX_TSAN_HOOKS",
    ".hidden MSTX_TSAN_HOOKS",
    "MSTX_TSAN_HOOKS:",
    ".dc.a __tsan_init, AnnotateIgnoreWritesBegin, AnnotateIgnoreSyncBegin",
    ".dc.a AnnotateIgnoreWritesEnd, AnnotateIgnoreSyncEnd",
    ".popsection",
);

unsafe extern "C" {
    safe static MSTX_TSAN_HOOKS: Hooks;
}

pub fn is_present() -> bool {
    MSTX_TSAN_HOOKS.init.is_some()
}

#[cold]
fn annotate(hooks: &[Option<Annotation>]) {
    // SAFETY: the annotations take any place in the source, and `Unobserved` pairs them on one thread.
    hooks.iter().flatten().for_each(|hook| unsafe { hook(c"mstx".as_ptr(), 0) });
}

/// While it lives, the sanitizer ignores this thread's reads, writes and synchronisation.
pub struct Unobserved(PhantomData<*const ()>);

impl Unobserved {
    pub fn begin() -> Option<Self> {
        is_present().then(|| {
            annotate(&MSTX_TSAN_HOOKS.begin);
            Self(PhantomData)
        })
    }
}

impl Drop for Unobserved {
    fn drop(&mut self) {
        annotate(&MSTX_TSAN_HOOKS.end);
    }
}
