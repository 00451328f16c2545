//! What each of the 14 calls does.

use std::ffi::CStr;

use mstx::tool::{
    BadDescriptor, DomainHandle, HeapDesc, HeapHandle, Message, PermissionBatch, RangeId, RefBatch,
    RegionBatch, RegionHandle, RegionRef, Stream, Tool, VirtualRange,
};
use mstx_format::{MAX_DOMAIN_BYTES, MemoryEvent, Misuse, RegionKey};

use crate::domains::{self, Domain};
use crate::event::{End, Event, Memory, Named};
use crate::process::Process;
use crate::quiet::Quiet;
use crate::threads::Arrival;
use crate::window::{self, Mode};
use crate::{capture, ids, runtime, threads};

pub struct Collector;

impl Tool for Collector {
    fn attach(&self) -> bool {
        runtime::attach()
    }

    fn tool_id(&self) -> u64 {
        runtime::get()
            .and_then(|runtime| runtime.settings.tool_id)
            .unwrap_or(mstx_sys::MSTX_TOOL_COLLECTOR_ID)
    }

    #[inline(always)]
    fn mark(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) {
        named::<false>(domain, message, stream);
    }

    #[inline(always)]
    fn range_start(&self, domain: DomainHandle, message: Message<'_>, stream: Stream) -> RangeId {
        RangeId(named::<true>(domain, message, stream))
    }

    /// The domain does not matter: an id is unique in the process, and its range must close.
    #[inline(always)]
    fn range_end(&self, _: DomainHandle, RangeId(id): RangeId) {
        if id != 0 {
            let low_id = id as u32;
            if ids::is_dropped(low_id) || threads::record_quickly(End(low_id)).is_none() {
                end(low_id);
            }
            capture::after_end(low_id);
        }
    }

    #[inline(always)]
    fn domain_create(&self, name: Option<&CStr>) -> DomainHandle {
        let name = name.map(CStr::to_bytes);
        name.and_then(domains::find).map_or_else(|| create_domain(name), domains::handle)
    }

    fn domain_destroy(&self, handle: DomainHandle) {
        let domain = Domain::of(handle);
        domain.misuse().map_or_else(|| domain.destroy(), count_misuse);
    }

    fn heap_register(&self, handle: DomainHandle, heap: HeapDesc<'_>) -> HeapHandle {
        let domain = Domain::of(handle);
        let mut handle = 0;
        if admits(domain)
            && let Some(VirtualRange { device, address, size }) = checked(heap.range())
        {
            handle = if domain.is_framework() {
                record_memory(domain, MemoryEvent::Reserved { device, size })
            } else {
                record_memory(domain, MemoryEvent::Heap { device, handle: 0, address, size })
            };
        }
        HeapHandle(or_new_handle(handle))
    }

    fn heap_unregister(&self, handle: DomainHandle, heap: HeapHandle) {
        let domain = Domain::of(handle);
        if admits(domain) && !domain.is_framework() {
            record_memory(domain, MemoryEvent::HeapEnd { handle: heap.0 });
        }
    }

    #[inline(always)]
    fn regions_register(&self, handle: DomainHandle, batch: RegionBatch<'_>) {
        let domain = Domain::of(handle);
        let (is_admitted, is_whole) = (admits(domain), domain.has_whole_descriptors());
        let ranges =
            if is_admitted { checked(batch.ranges()) } else { batch.ranges().ok().filter(|_| is_whole) };
        let Some(ranges) = ranges else { return };
        // SAFETY: outside the framework pools the caller has set every field.
        let heap = if is_whole { unsafe { batch.heap() }.0 } else { 0 };
        for (index, VirtualRange { device, address, size }) in ranges.enumerate() {
            let region = MemoryEvent::Region { device, heap, handle: 0, address, size };
            let handle = if is_admitted { record_memory(domain, region) } else { 0 };
            if is_whole {
                // SAFETY: as above.
                unsafe { batch.set_handle(index, RegionHandle(or_new_handle(handle))) };
            }
        }
    }

    #[inline(always)]
    fn regions_unregister(&self, handle: DomainHandle, batch: RefBatch<'_>) {
        let domain = Domain::of(handle);
        if admits(domain)
            && let Some(regions) = checked(batch.refs())
        {
            for region in regions.filter_map(key) {
                record_memory(domain, MemoryEvent::Free { region });
            }
        }
    }

    fn permissions_assign(&self, handle: DomainHandle, batch: PermissionBatch<'_>) {
        let domain = Domain::of(handle);
        if admits(domain)
            && let Some(entries) = checked(batch.entries())
        {
            for (region, flags) in entries.filter_map(|(region, flags)| Some((key(region)?, flags))) {
                record_memory(domain, MemoryEvent::Permit { region, flags });
            }
        }
    }
}

#[inline(always)]
fn named<const IS_START: bool>(handle: DomainHandle, message: Message<'_>, Stream(stream): Stream) -> u64 {
    let domain = Domain::of(handle);
    if window::is_open() && domain.is_on() {
        let Some(arrival) = Arrival::now() else {
            return record_named::<IS_START>(message.to_bytes(), domain.number, stream);
        };
        let event = Named::<IS_START> { text: message.to_bytes(), domain: domain.number, stream };
        arrival
            .record_quickly(event)
            .unwrap_or_else(|arrival| record_unusual::<IS_START>(event.text, event.domain, stream, arrival))
    } else if window::is_paused() || (domain.is_filtered() && (!IS_START || window::is_open())) {
        0
    } else {
        named_carefully::<IS_START>(domain, message, Stream(stream))
    }
}

#[inline(never)]
fn record_unusual<const IS_START: bool>(text: &[u8], domain: u32, stream: u64, arrival: Arrival) -> u64 {
    let event = Named::<IS_START> { text, domain, stream };
    arrival.record(event).unwrap_or_else(|| record_named::<IS_START>(text, domain, stream))
}

#[inline(never)]
fn record_named<const IS_START: bool>(text: &[u8], domain: u32, stream: u64) -> u64 {
    threads::record(Named::<IS_START> { text, domain, stream })
}

#[cold]
fn named_carefully<const IS_START: bool>(domain: Domain, message: Message<'_>, stream: Stream) -> u64 {
    let event = Named::<IS_START> { text: message.to_bytes(), domain: domain.number, stream: stream.0 };
    if IS_START
        && domain.misuse().is_none()
        && window::mode() == Mode::Capturing
        && let Some(range) = runtime::get().and_then(|runtime| runtime.settings.capture.as_ref())
        && let Some(trace) = Process::current().and_then(Process::trace)
        && trace.capture.chooses(range, event.text)
    {
        let start = || if domain.is_filtered() { ids::for_hidden_start() } else { threads::record(event) };
        return capture::open(trace, start);
    }
    match judge(domain) {
        Verdict::Record => threads::record(event),
        Verdict::Skip => 0,
        Verdict::Dropped => Named::<IS_START>::result_if_dropped(),
    }
}

#[inline(never)]
fn end(low_id: u32) {
    if !ids::is_dropped(low_id) {
        threads::record(End(low_id));
    } else if !ids::is_hidden(low_id) {
        count_drops(1);
    }
}

enum Verdict {
    Record,
    Skip,
    /// It has been counted.
    Dropped,
}

/// Decides about a call for which the quick checks were not enough.
#[cold]
fn judge(domain: Domain) -> Verdict {
    let is_capturing =
        || Process::current().and_then(Process::trace).is_some_and(|trace| trace.capture.is_open());
    match (window::mode(), domain.misuse()) {
        (Mode::Paused | Mode::Delayed, _) => Verdict::Skip,
        (Mode::Capturing, _) if !is_capturing() => Verdict::Skip,
        _ if domain.is_filtered() => Verdict::Skip,
        (_, Some(misuse)) => {
            count_misuse(misuse);
            Verdict::Skip
        }
        (Mode::Full, None) => {
            count_drops(1);
            Verdict::Dropped
        }
        (Mode::Recording | Mode::Capturing, None) => Verdict::Record,
    }
}

#[inline(always)]
fn admits(domain: Domain) -> bool {
    (window::is_open() && domain.is_on())
        || (!window::is_paused() && !domain.is_filtered() && matches!(judge(domain), Verdict::Record))
}

#[inline(always)]
fn record_memory(domain: Domain, event: MemoryEvent) -> u64 {
    #[inline(never)]
    fn record(event: Memory) -> u64 {
        threads::record(event)
    }
    let event = Memory { domain: domain.number, event };
    threads::record_quickly(event).unwrap_or_else(|| record(event))
}

/// Programs get a handle whether or not their call was recorded.
#[inline(always)]
fn or_new_handle(handle: u64) -> u64 {
    if handle == 0 { ids::shared_handles(1) } else { handle }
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

#[cold]
fn create_domain(name: Option<&[u8]>) -> DomainHandle {
    let Some(name) = name.filter(|name| name.len() <= MAX_DOMAIN_BYTES) else {
        count_misuse(Misuse::BadDomainName);
        return DomainHandle::DEFAULT;
    };
    let is_admitted = runtime::get().is_none_or(|runtime| runtime.settings.domains.admits(name));
    if let (false, Some(session)) = (is_admitted, runtime::session()) {
        session.control().counts().filtered_domains.add(1);
    }
    // With no room its events go to the default domain, since frameworks take null for "no domains, ever".
    domains::handle(domains::add(name, is_admitted).unwrap_or_else(|| {
        count_misuse(Misuse::BadDomainName);
        0
    }))
}

#[cold]
fn count_drops(calls: u64) {
    if let Some(trace) = Process::current().and_then(Process::trace) {
        trace.count_drops(calls);
    }
}

/// Calls that never reached us are drops only if they would have been recorded.
pub fn count_missed(calls: u64) {
    if calls > 0 && matches!(window::mode(), Mode::Recording | Mode::Full) {
        count_drops(calls);
    }
}

#[cold]
fn count_misuse(kind: Misuse) {
    let Some((process, trace)) = Process::current().and_then(|process| Some((process, process.trace()?)))
    else {
        return;
    };
    let create_file = |_: &mut _| {
        let _quiet = Quiet::new();
        trace.file().ok().map(mstx_store::TraceFile::status)
    };
    match trace.status().or_else(|| threads::exclusively(process, create_file)?) {
        Some(status) => _ = status.misuse(kind).add(1),
        None => trace.count_drops(1),
    }
}
