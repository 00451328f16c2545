//! Writing a tool: a shared library that receives the msTX calls of a program in any language.
//!
//! Implement [`Tool`] for a `static`, name it in [`export_tool!`](crate::export_tool), build a
//! `cdylib`, and put its path in `MSTX_INJECTION_PATH`.
//!
//! ```
//! use mstx::tool::{DomainHandle, Message, Stream, Tool};
//!
//! struct Printer;
//!
//! impl Tool for Printer {
//!     fn mark(&self, _: DomainHandle, message: Message<'_>, _: Stream) {
//!         eprintln!("{}", message.to_bytes().escape_ascii());
//!     }
//! }
//!
//! static PRINTER: Printer = Printer;
//! mstx::export_tool!(PRINTER);
//! ```

mod arguments;
mod descriptors;
#[doc(hidden)]
pub mod export;
mod shims;

use std::ffi::CStr;

pub use arguments::{DomainHandle, HeapHandle, Message, RangeId, RegionHandle, Stream};
pub use descriptors::{
    BadDescriptor, HeapDesc, MAX_BATCH, PermissionBatch, RefBatch, RegionBatch, RegionRef, VirtualRange,
};

/// Receives a program's msTX calls, on the threads that make them.
///
/// Every method does nothing by default. A panic stops at the C boundary, and the program's call
/// returns 0. Handles and ids are whatever the program passed, so they may be stale or invented.
#[allow(unused_variables)]
pub trait Tool: Sync {
    /// Runs once for each client (an executable or shared object with its own table), before that
    /// client's first call, and maybe on several threads at once. `false` refuses the client.
    fn attach(&self) -> bool {
        true
    }

    /// What `mstxGetToolId` gives the program.
    fn tool_id(&self) -> u64 {
        mstx_sys::MSTX_TOOL_INVALID_ID
    }

    /// An instant. `mstxMarkA` arrives with [`DomainHandle::DEFAULT`], as do the core range calls.
    fn mark(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) {}

    /// The start of a range. The program passes the result to [`range_end`](Self::range_end).
    fn range_start(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) -> RangeId {
        RangeId(0)
    }

    /// The end of a range, from any thread and in any order.
    fn range_end(&self, domain: DomainHandle, id: RangeId) {}

    /// Gives the handle for a domain. `name` is `None` if the program passed null.
    fn domain_create(&self, name: Option<&CStr>) -> DomainHandle {
        DomainHandle::DEFAULT
    }

    /// The program has finished with a domain.
    fn domain_destroy(&self, domain: DomainHandle) {}

    /// Gives the handle for a memory pool.
    fn heap_register(&self, domain: DomainHandle, heap: HeapDesc<'_>) -> HeapHandle {
        HeapHandle(0)
    }

    /// A pool is gone, and its regions with it.
    fn heap_unregister(&self, domain: DomainHandle, heap: HeapHandle) {}

    /// Regions were allocated.
    fn regions_register(&self, domain: DomainHandle, batch: RegionBatch<'_>) {}

    /// Regions were freed.
    fn regions_unregister(&self, domain: DomainHandle, batch: RefBatch<'_>) {}

    /// Regions have new permissions.
    fn permissions_assign(&self, domain: DomainHandle, batch: PermissionBatch<'_>) {}
}
