//! What [`export_tool!`](crate::export_tool) expands to: filling the tables of a client of any age.

use std::ffi::c_int;
use std::ptr;

pub use mstx_sys::mstxGetModuleFuncTableFunc as GetTable;
use mstx_sys::*;

pub use super::shims::contain;
use super::{Tool, shims};

/// Exports `InitInjectionMstx`, which makes a `cdylib` an msTX tool.
///
/// The argument is the path of a `static` whose type implements [`Tool`](crate::tool::Tool). The
/// [`tool`](crate::tool) module has an example.
#[macro_export]
macro_rules! export_tool {
    ($tool:path) => {
        const _: () = {
            struct MstxExportedTool;

            impl $crate::tool::export::Exported for MstxExportedTool {
                #[inline(always)]
                fn tool() -> &'static (impl $crate::tool::Tool + 'static) {
                    &$tool
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn InitInjectionMstx(
                get_table: $crate::tool::export::GetTable,
            ) -> ::core::ffi::c_int {
                // SAFETY: an msTX client passes its own table getter.
                unsafe { $crate::tool::export::install::<MstxExportedTool>(get_table) }
            }
        };
    };
}

/// Turns a `static` into a type, which a C function can be generic over.
pub trait Exported {
    /// The `static`.
    fn tool() -> &'static (impl Tool + 'static);
}

/// Before memory had a module, slots 4 to 7 of a core table of this size were its functions.
const CORE_SIZE_WITH_MEMORY: usize = 8;

/// Attaches a tool to one client.
///
/// # Safety
///
/// `get_table` must be null or an msTX client's table getter.
pub unsafe fn install<E: Exported>(get_table: GetTable) -> c_int {
    if get_table.is_none() || !contain(|| E::tool().attach()) {
        return MSTX_FAIL;
    }
    let core = [
        shims::mark::<E> as mstxMarkAFunc as *const (),
        shims::range_start::<E> as mstxRangeStartAFunc as _,
        shims::range_end::<E> as mstxRangeEndFunc as _,
        shims::get_tool_id::<E> as mstxGetToolIdFunc as _,
    ];
    let domain = [
        shims::domain_create::<E> as mstxDomainCreateAFunc as *const (),
        shims::domain_destroy::<E> as mstxDomainDestroyFunc as _,
        shims::domain_mark::<E> as mstxDomainMarkAFunc as _,
        shims::domain_range_start::<E> as mstxDomainRangeStartAFunc as _,
        shims::domain_range_end::<E> as mstxDomainRangeEndFunc as _,
    ];
    let memory = [
        shims::heap_register::<E> as mstxMemHeapRegisterFunc as *const (),
        shims::heap_unregister::<E> as mstxMemHeapUnregisterFunc as _,
        shims::regions_register::<E> as mstxMemRegionsRegisterFunc as _,
        shims::regions_unregister::<E> as mstxMemRegionsUnregisterFunc as _,
        shims::permissions_assign::<E> as mstxMemPermissionsAssignFunc as _,
    ];
    // SAFETY: the getter is a client's, and each list is in the order of its module's slots.
    unsafe {
        let core_slots = slots(get_table, MSTX_API_MODULE_CORE);
        let memory_slots = slots(get_table, MSTX_API_MODULE_CORE_MEM);
        if core_slots.len() + 1 == CORE_SIZE_WITH_MEMORY {
            let (marks_and_ranges, old_memory_slots) = core_slots.split_at(3);
            fill(marks_and_ranges, &core);
            // A client that has the memory module too may mean something else by these slots.
            if memory_slots.is_empty() {
                fill(old_memory_slots, &memory);
            }
        } else {
            fill(core_slots, &core);
        }
        fill(slots(get_table, MSTX_API_MODULE_CORE_DOMAIN), &domain);
        fill(memory_slots, &memory);
    }
    MSTX_SUCCESS
}

/// The addresses of a module's slots from 1 up. Empty if the client lacks the module.
unsafe fn slots<'a>(get_table: GetTable, module: mstxFuncModule) -> &'a [*mut mstxFuncPointer] {
    let (mut table, mut size) = (ptr::null_mut(), 0);
    // SAFETY: on success a client gives a table of at least `size` entries.
    unsafe {
        let found = get_table.is_some_and(|get| get(module, &mut table, &mut size) == MSTX_SUCCESS);
        if !found || table.is_null() || size == 0 {
            return &[];
        }
        std::slice::from_raw_parts(table.add(1), size as usize - 1)
    }
}

unsafe fn fill(slots: &[*mut mstxFuncPointer], functions: &[*const ()]) {
    for (slot, &function) in slots.iter().zip(functions).filter(|(slot, _)| !slot.is_null()) {
        // SAFETY: a non-null entry is the address of one of the client's function pointers.
        unsafe { slot.cast::<*const ()>().write(function) }
    }
}
