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
mod library;
mod tables;

pub use attachment::{attach, is_attached, pause, resume, takes_event, tool_symbol};
pub use calls::*;
pub use library::AttachError;
