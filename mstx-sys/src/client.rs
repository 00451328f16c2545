//! The calling side of msTX.
//!
//! The first call looks for a tool: in `$MSTX_INJECTION_PATH`, else among the symbols of the
//! process. It leaves `errno` as it was. After that, a call with no tool is one load and a branch.
//!
//! ```
//! use mstx_sys::client;
//!
//! // SAFETY: the message is a C string, and a null stream means the host.
//! unsafe { client::mark_a(c"ready".as_ptr(), std::ptr::null_mut()) };
//! ```

mod attachment;
mod calls;
mod extensions;
mod library;
mod tables;
mod values;

pub use attachment::{attach, is_attached, pause, resume, takes_event, tool_symbol};
pub use calls::*;
pub use extensions::{
    counter, has_collector, mark_with, range_end_with, range_start_with, task_create, task_end, task_enter,
};
pub use library::AttachError;
pub use values::{Argument, Value};
