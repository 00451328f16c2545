//! Safe msTX instrumentation, and the [`tool`] trait for receiving it.
//!
//! ```
//! static IO: mstx::Domain = mstx::Domain::new("io");
//!
//! #[mstx::instrument]
//! fn load(shard: u32) {
//!     let _read = mstx::range!(domain: IO, "read shard {shard}");
//!     mstx::mark!("header parsed");
//! }
//! load(7);
//! ```
//!
//! Calls go to whichever tool the process finds at its first call: the collector under
//! `mstx collect`, or one of Huawei's. With no tool a call is one load and a branch, and a macro
//! evaluates none of its arguments. No shared library is needed to build or to run.
//!
//! | Feature | Effect |
//! |---|---|
//! | `tracing` | Adds `Layer`, for `tracing-subscriber` |
//! | `disabled` | Keeps the API and compiles every call to nothing |

mod allocator;
mod control;
mod domain;
mod event;
mod future;
mod heap;
#[cfg(feature = "tracing")]
mod layer;
mod macros;
mod name;
mod range;
mod region;
mod task;
mod text;
pub mod tool;
mod value;

pub use allocator::Allocator;
pub use control::{is_attached, pause, resume, tool_id};
pub use domain::Domain;
pub use event::{end_range, mark, mark_on, range, range_on};
pub use future::{InTask, TaskExt};
pub use heap::Heap;
#[cfg(feature = "tracing")]
pub use layer::Layer;
/// Records each call of a function as a range.
///
/// It takes the arguments of [`range!`], which may use the function's parameters. With no message
/// the range is named by the function's path. An `async fn` is a [`Task`], whose range runs from its
/// first poll until it finishes or is dropped.
///
/// `name = "..."` is another way to give the message. `skip(...)` records the parameters that it does not
/// list as arguments, by their `Debug` text if they are not [`ToValue`]. Without it, as with `skip_all`,
/// none is recorded.
///
/// ```
/// static NET: mstx::Domain = mstx::Domain::new("net");
///
/// #[mstx::instrument]
/// fn parse(text: &str) -> Result<u32, std::num::ParseIntError> {
///     Ok(text.parse::<u32>()? + 1)
/// }
///
/// #[mstx::instrument(domain: NET, "fetch {url}")]
/// async fn fetch(url: &str) {}
///
/// #[mstx::instrument(name = "log in", skip(password))]
/// fn log_in(user: &str, password: &str) {}
///
/// assert_eq!(parse("41"), Ok(42));
/// ```
///
/// ```compile_fail
/// #[mstx::instrument]
/// struct NotAFunction {}
/// ```
///
/// ```compile_fail
/// #[mstx::instrument(skip(pasword))]
/// fn log_in(password: &str) {}
/// ```
///
pub use mstx_macros::instrument;
pub use range::{OwnedRange, Range};
pub use region::{Permissions, Region, Regions};
pub use task::{Entered, Task};
pub use text::Text;
pub use tool::{RangeId, Stream, VirtualRange};
pub use value::{Argument, Number, ToValue, Value, counter};

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __expansion {
    pub use crate::control::takes_event;
    pub use crate::event::Target;
    pub use crate::name::{FunctionName, plain_literal};
    pub use crate::value::{DebugParameter, Parameter};
}
