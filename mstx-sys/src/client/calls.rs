//! The live function pointers, and the calls through them.
//!
//! Each pointer starts at a stub that looks for a tool, and ends as the tool's function or as null.
//! So a call tests nothing but the pointer that it needs anyway.

use std::ffi::{CStr, c_char};
use std::mem;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::attachment::{count_missed_event, settle};
use crate::*;

/// How many functions a tool can supply through its tables.
pub(super) const VENDOR_COUNT: usize = 14;
/// The functions after those, which mstx's collector exports.
pub(super) const EXTENSIONS: [&CStr; 7] = [
    c"mstxCollectorTaskCreate",
    c"mstxCollectorTaskEnter",
    c"mstxCollectorTaskEnd",
    c"mstxCollectorMark",
    c"mstxCollectorRangeStart",
    c"mstxCollectorRangeEnd",
    c"mstxCollectorCounter",
];
pub(super) const COUNT: usize = VENDOR_COUNT + EXTENSIONS.len();

/// Asking for the tool's id, creating or destroying a domain, and the calls about tasks.
const NOT_EVENTS: [usize; 6] = [3, 4, 5, 14, 15, 16];

macro_rules! calls {
    ($(
        $index:literal $vis:vis fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?
        $(as $pointer:ty)? $(=> $otherwise:expr)?;
    )*) => {
        /// In the order of the modules, then of their slots.
        pub(super) static LIVE: [AtomicPtr<()>; COUNT] = [$({
            unsafe extern "C" fn first_call($($arg: $type),*) $(-> $result)? {
                if !settle() {
                    if !NOT_EVENTS.contains(&$index) {
                        count_missed_event();
                    }
                    return Default::default();
                }
                // SAFETY: the arguments are the caller's own. The stub has been replaced by now.
                unsafe { $name($($arg),*) }
            }
            AtomicPtr::new(first_call as *mut ())
        }),*];

        $(
            $(#[doc = concat!("Calls the tool's [`", stringify!($pointer), "`]. Without one, returns 0 or null.")])?
            ///
            /// # Safety
            ///
            /// The arguments must be valid for the C function: strings end in NUL, descriptors are
            /// filled in, and handles are null or came from the tool and are still live.
            #[inline]
            $vis unsafe fn $name($($arg: $type),*) $(-> $result)? {
                let function = LIVE[$index].load(Ordering::Acquire);
                if function.is_null() {
                    // SAFETY: the plain call takes part of the same arguments.
                    return None$(.or_else(|| Some(unsafe { $otherwise })))?.unwrap_or_default();
                }
                type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
                $(const _: fn(Function) -> $pointer = |function| function;)?
                // SAFETY: the ABI fixes this slot's type, and the caller vouches for the arguments.
                unsafe { mem::transmute::<*mut (), Function>(function)($($arg),*) }
            }
        )*
    };
}

calls! {
    0 pub fn mark_a(message: *const c_char, stream: aclrtStream) as mstxMarkAFunc;
    1 pub fn range_start_a(message: *const c_char, stream: aclrtStream) -> mstxRangeId
        as mstxRangeStartAFunc;
    2 pub fn range_end(id: mstxRangeId) as mstxRangeEndFunc;
    3 fn store_tool_id(id: *mut u64) as mstxGetToolIdFunc;
    4 pub fn domain_create_a(name: *const c_char) -> mstxDomainHandle_t as mstxDomainCreateAFunc;
    5 pub fn domain_destroy(domain: mstxDomainHandle_t) as mstxDomainDestroyFunc;
    6 pub fn domain_mark_a(domain: mstxDomainHandle_t, message: *const c_char, stream: aclrtStream)
        as mstxDomainMarkAFunc;
    7 pub fn domain_range_start_a(domain: mstxDomainHandle_t, message: *const c_char, stream: aclrtStream) -> mstxRangeId
        as mstxDomainRangeStartAFunc;
    8 pub fn domain_range_end(domain: mstxDomainHandle_t, id: mstxRangeId) as mstxDomainRangeEndFunc;
    9 pub fn mem_heap_register(domain: mstxDomainHandle_t, desc: *const mstxMemHeapDesc_t) -> mstxMemHeapHandle_t
        as mstxMemHeapRegisterFunc;
    10 pub fn mem_heap_unregister(domain: mstxDomainHandle_t, heap: mstxMemHeapHandle_t)
        as mstxMemHeapUnregisterFunc;
    11 pub fn mem_regions_register(domain: mstxDomainHandle_t, batch: *const mstxMemRegionsRegisterBatch_t)
        as mstxMemRegionsRegisterFunc;
    12 pub fn mem_regions_unregister(domain: mstxDomainHandle_t, batch: *const mstxMemRegionsUnregisterBatch_t)
        as mstxMemRegionsUnregisterFunc;
    13 pub fn mem_permissions_assign(domain: mstxDomainHandle_t, batch: *const mstxMemPermissionsAssignBatch_t)
        as mstxMemPermissionsAssignFunc;
    14 pub(super) fn create_task(parent: mstxRangeId) -> mstxTaskId;
    15 pub(super) fn enter_task(task: mstxTaskId) -> mstxTaskId;
    16 pub(super) fn end_task(task: mstxTaskId);
    // Some tools have only the core functions, so the default domain uses those.
    17 pub(super) fn mark_with(domain: mstxDomainHandle_t, message: *const c_char, stream: aclrtStream,
        arguments: *const mstxArgument_t, count: usize)
        => if domain.is_null() { mark_a(message, stream) } else { domain_mark_a(domain, message, stream) };
    18 pub(super) fn start_with(domain: mstxDomainHandle_t, message: *const c_char, stream: aclrtStream,
        arguments: *const mstxArgument_t, count: usize) -> mstxRangeId
        => if domain.is_null() { range_start_a(message, stream) } else { domain_range_start_a(domain, message, stream) };
    19 pub(super) fn end_with(domain: mstxDomainHandle_t, id: mstxRangeId, arguments: *const mstxArgument_t, count: usize)
        => if domain.is_null() { range_end(id) } else { domain_range_end(domain, id) };
    20 pub(super) fn counter(domain: mstxDomainHandle_t, name: *const c_char, name_bytes: usize, value: mstxValue_t);
}

/// Stores the tool's id, or 0 without one. Does nothing if `id` is null.
///
/// # Safety
///
/// `id` must be null or writable.
#[inline]
pub unsafe fn get_tool_id(id: *mut u64) {
    if !id.is_null() {
        // SAFETY: the caller vouches for a non-null `id`.
        unsafe {
            id.write(MSTX_TOOL_INVALID_ID);
            store_tool_id(id);
        }
    }
}
