//! The types of what only mstx's collector takes: tasks, arguments and counters.

use std::ffi::c_char;

use crate::mstxRangeId;

/// Names a task: work on which ranges nest, wherever it runs. 0 is the thread itself.
pub type mstxTaskId = u64;

/// A task has no parent.
pub const MSTX_PARENT_NONE: mstxRangeId = 0;
/// A task's parent is the innermost range of the caller's own task or thread.
pub const MSTX_PARENT_CURRENT: mstxRangeId = 0xffff_ffff_ffff_ffff;

/// The bits are an `int64_t`.
pub const MSTX_VALUE_SIGNED: u32 = 0;
/// The bits are a `uint64_t`.
pub const MSTX_VALUE_UNSIGNED: u32 = 1;
/// The bits are a `double`.
pub const MSTX_VALUE_FLOAT: u32 = 2;
/// The bits are 0 for false.
pub const MSTX_VALUE_BOOLEAN: u32 = 3;
/// The bits are the address of a text, which needs no NUL.
pub const MSTX_VALUE_TEXT: u32 = 4;

/// The value of an argument or a counter.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct mstxValue_t {
    /// One of the `MSTX_VALUE` constants.
    pub kind: u32,
    /// The length of a text.
    pub textBytes: u32,
    /// What `kind` says.
    pub bits: u64,
}

/// A named value on a mark or a range.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct mstxArgument_t {
    /// It needs no NUL.
    pub name: *const c_char,
    /// The length of the name.
    pub nameBytes: usize,
    /// Its value.
    pub value: mstxValue_t,
}
