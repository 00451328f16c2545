//! The tables that a tool fills.
//!
//! A tool writes to staged slots, which go live only once it has accepted. So no thread calls into
//! a tool that is half initialised, or that goes on to refuse.

use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use super::calls::{COUNT, EXTENSIONS, LIVE, VENDOR_COUNT};
use super::library::Library;
use crate::*;

type Slot = AtomicPtr<()>;

static STAGED: [Slot; COUNT] = [const { AtomicPtr::new(ptr::null_mut()) }; COUNT];

static CORE: [AtomicPtr<Slot>; MSTX_API_CORE_SIZE as usize + 1] = table_from(0);
static DOMAIN: [AtomicPtr<Slot>; MSTX_API_CORE2_SIZE as usize + 1] = table_from(4);
static MEMORY: [AtomicPtr<Slot>; MSTX_API_CORE_MEM_SIZE as usize + 1] = table_from(9);

/// The addresses of consecutive staged slots, with a null at each end.
const fn table_from<const N: usize>(first: usize) -> [AtomicPtr<Slot>; N] {
    let mut table = [const { AtomicPtr::new(ptr::null_mut()) }; N];
    let mut slot = 1;
    while slot < N - 1 {
        table[slot] = AtomicPtr::new(ptr::from_ref(&STAGED[first + slot - 1]).cast_mut());
        slot += 1;
    }
    table
}

/// Takes the module as an integer, since a newer tool may ask for one that the enum lacks.
unsafe extern "C" fn get_table(module: c_uint, table: *mut mstxFuncTable, size: *mut c_uint) -> c_int {
    let entries: &[AtomicPtr<Slot>] = match module {
        _ if table.is_null() || size.is_null() => return MSTX_FAIL,
        _ if module == MSTX_API_MODULE_CORE as c_uint => &CORE,
        _ if module == MSTX_API_MODULE_CORE_DOMAIN as c_uint => &DOMAIN,
        _ if module == MSTX_API_MODULE_CORE_MEM as c_uint => &MEMORY,
        _ => return MSTX_FAIL,
    };
    // SAFETY: neither is null, and the tool passes them to be written.
    unsafe {
        table.write(entries.as_ptr().cast_mut().cast());
        size.write(entries.len() as c_uint - 1);
    }
    MSTX_SUCCESS
}

/// Offers empty tables to a tool, and tells whether it accepted. `collector` is its library, if it is ours.
pub(super) fn offer(initialise: mstxInitInjectionFunc, collector: Option<Library>) -> bool {
    type IntegerGetter = unsafe extern "C" fn(c_uint, *mut mstxFuncTable, *mut c_uint) -> c_int;
    for (index, slot) in STAGED.iter().enumerate() {
        let function = index.checked_sub(VENDOR_COUNT).and_then(|at| collector?.symbol(EXTENSIONS[at]));
        slot.store(function.map_or(ptr::null_mut(), |address| address.as_ptr().cast()), Ordering::Relaxed);
    }
    // SAFETY: C passes an enum as an integer, and `initialise` is a tool's entry point.
    unsafe {
        initialise(mem::transmute::<IntegerGetter, mstxGetModuleFuncTableFunc>(get_table)) == MSTX_SUCCESS
    }
}

/// Replaces every live pointer: by what the tool staged if it accepted, else by null.
pub(super) fn publish(accepted: bool) {
    for (live, staged) in LIVE.iter().zip(&STAGED) {
        live.store(
            if accepted { staged.load(Ordering::Relaxed) } else { ptr::null_mut() },
            Ordering::Release,
        );
    }
}
