//! The msTX front end: what each of the 14 calls asks of the core.

use std::ffi::CStr;

use mstx::tool::{
    BadDescriptor, DomainHandle, HeapDesc, HeapHandle, Message, PermissionBatch, RangeId, RefBatch,
    RegionBatch, RegionHandle, RegionRef, Stream, Tool, VirtualRange,
};
use mstx_format::{MemoryEvent, Misuse, RegionKey};

use crate::core::{self, Domain, Heap, admits, count_misuse, pool_event};

struct Collector;

static COLLECTOR: Collector = Collector;
mstx::export_tool!(COLLECTOR);

impl Tool for Collector {
    fn attach(&self) -> bool {
        core::attach()
    }

    fn tool_id(&self) -> u64 {
        core::settings().and_then(|settings| settings.tool_id).unwrap_or(mstx_sys::MSTX_TOOL_COLLECTOR_ID)
    }

    #[inline(always)]
    fn mark(&self, handle: DomainHandle, message: Message<'_>, stream: Stream) {
        core::mark(domain(handle), stream.0, || message.to_bytes());
    }

    #[inline(always)]
    fn range_start(&self, handle: DomainHandle, message: Message<'_>, stream: Stream) -> RangeId {
        RangeId(core::start(domain(handle), stream.0, || message.to_bytes()))
    }

    #[inline(always)]
    fn range_end(&self, _: DomainHandle, id: RangeId) {
        core::end(id.0);
    }

    #[inline(always)]
    fn domain_create(&self, name: Option<&CStr>) -> DomainHandle {
        DomainHandle(core::create_domain(name.map(CStr::to_bytes)))
    }

    fn domain_destroy(&self, handle: DomainHandle) {
        core::destroy_domain(domain(handle));
    }

    fn heap_register(&self, handle: DomainHandle, heap: HeapDesc<'_>) -> HeapHandle {
        let (domain, state) = (domain(handle), domain(handle).state());
        let is_admitted = admits(state);
        let range =
            if is_admitted { checked(heap.range()) } else { heap.range().ok().filter(|_| state.is_on()) };
        HeapHandle(range.map_or_else(core::new_handle, |VirtualRange { device, address, size }| {
            core::register_heap(Heap { domain, device, address, size }, is_admitted)
        }))
    }

    fn heap_unregister(&self, handle: DomainHandle, heap: HeapHandle) {
        core::unregister_heap(domain(handle), heap.0);
    }

    #[inline(always)]
    fn regions_register(&self, handle: DomainHandle, batch: RegionBatch<'_>) {
        let (domain, state) = (domain(handle), domain(handle).state());
        // Frameworks leave some fields of their descriptors uninitialised.
        let (is_admitted, is_whole) = (admits(state), state.exists() && !state.is_framework());
        let ranges =
            if is_admitted { checked(batch.ranges()) } else { batch.ranges().ok().filter(|_| is_whole) };
        let Some(ranges) = ranges else { return };
        // SAFETY: outside the framework pools the caller has set every field.
        let heap = if is_whole { unsafe { batch.heap() }.0 } else { 0 };
        for (index, VirtualRange { device, address, size }) in ranges.enumerate() {
            let region = MemoryEvent::Region { device, heap, handle: 0, address, size };
            let handle = if is_admitted { pool_event(domain, region) } else { 0 };
            if is_whole {
                // SAFETY: as above.
                unsafe { batch.set_handle(index, RegionHandle(or_new_handle(handle))) };
            }
        }
    }

    #[inline(always)]
    fn regions_unregister(&self, handle: DomainHandle, batch: RefBatch<'_>) {
        let (domain, state) = (domain(handle), domain(handle).state());
        if admits(state)
            && let Some(regions) = checked(batch.refs())
        {
            for region in regions.filter_map(key) {
                pool_event(domain, MemoryEvent::Free { region });
            }
        }
    }

    fn permissions_assign(&self, handle: DomainHandle, batch: PermissionBatch<'_>) {
        let (domain, state) = (domain(handle), domain(handle).state());
        if admits(state)
            && let Some(entries) = checked(batch.entries())
        {
            for (region, flags) in entries.filter_map(|(region, flags)| Some((key(region)?, flags))) {
                pool_event(domain, MemoryEvent::Permit { region, flags });
            }
        }
    }
}

pub fn domain(handle: DomainHandle) -> Domain {
    if handle == DomainHandle::DEFAULT { Domain::DEFAULT } else { Domain::from_handle(handle.0) }
}

/// Programs get a handle whether or not their call was recorded.
fn or_new_handle(handle: u64) -> u64 {
    if handle == 0 { core::new_handle() } else { handle }
}

#[inline(always)]
fn key(region: RegionRef) -> Option<RegionKey> {
    match region {
        RegionRef::Address(address) => Some(RegionKey::Address(address)),
        RegionRef::Handle(handle) => Some(RegionKey::Handle(handle.0)),
        RegionRef::Unknown => checked(Err(BadDescriptor::Null)),
    }
}

#[inline(always)]
fn checked<T>(descriptor: Result<T, BadDescriptor>) -> Option<T> {
    let kind =
        |bad| if bad == BadDescriptor::TooMany { Misuse::OversizedBatch } else { Misuse::BadDescriptor };
    descriptor.map_err(|bad| count_misuse(kind(bad))).ok()
}
