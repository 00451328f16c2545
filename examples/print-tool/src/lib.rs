//! A tool that prints every msTX call on stderr.
//!
//! ```sh
//! MSTX_INJECTION_PATH=$PWD/target/release/libprint_tool.so ./pipeline
//! ```

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};

use mstx::tool::*;

struct Printer {
    issued: AtomicU64,
}

static PRINTER: Printer = Printer { issued: AtomicU64::new(0) };
mstx::export_tool!(PRINTER);

impl Printer {
    /// One sequence serves ranges, domains and heaps.
    fn issue(&self) -> u64 {
        self.issued.fetch_add(1, Ordering::Relaxed) + 1
    }
}

impl Tool for Printer {
    fn tool_id(&self) -> u64 {
        0x7001
    }

    fn mark(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) {
        eprintln!("mark {} '{}' {:#x}", domain.0, message.to_bytes().escape_ascii(), stream.0);
    }

    fn range_start(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) -> RangeId {
        let id = self.issue();
        eprintln!("range_start {} '{}' {:#x} = {id}", domain.0, message.to_bytes().escape_ascii(), stream.0);
        RangeId(id)
    }

    fn range_end(&self, domain: DomainHandle, id: RangeId) {
        eprintln!("range_end {} {}", domain.0, id.0);
    }

    fn domain_create(&self, name: Option<&CStr>) -> DomainHandle {
        let handle = self.issue();
        eprintln!("domain_create {name:?} = {handle}");
        DomainHandle(handle as usize)
    }

    fn domain_destroy(&self, domain: DomainHandle) {
        eprintln!("domain_destroy {}", domain.0);
    }

    fn heap_register(&self, domain: DomainHandle, heap: HeapDesc<'_>) -> HeapHandle {
        let handle = self.issue();
        eprintln!("heap_register {} {:x?} = {handle}", domain.0, heap.range());
        HeapHandle(handle)
    }

    fn heap_unregister(&self, domain: DomainHandle, heap: HeapHandle) {
        eprintln!("heap_unregister {} {}", domain.0, heap.0);
    }

    fn regions_register(&self, domain: DomainHandle, batch: RegionBatch<'_>) {
        eprintln!("regions_register {} {:x?}", domain.0, batch.ranges().map(Vec::from_iter));
    }

    fn regions_unregister(&self, domain: DomainHandle, batch: RefBatch<'_>) {
        eprintln!("regions_unregister {} {:x?}", domain.0, batch.refs().map(Vec::from_iter));
    }

    fn permissions_assign(&self, domain: DomainHandle, batch: PermissionBatch<'_>) {
        eprintln!("permissions_assign {} {:x?}", domain.0, batch.entries().map(Vec::from_iter));
    }
}
