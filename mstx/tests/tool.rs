//! The edges of the tool API: refusals, panics, and descriptors that are wrong or half filled in.

use std::ffi::{c_int, c_uint};
use std::mem::{self, MaybeUninit};
use std::ptr::{self, null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use mstx::tool::export::{Exported, install};
use mstx::tool::*;
use mstx_sys::*;

const RANGE: mstxMemVirtualRangeDesc_t =
    mstxMemVirtualRangeDesc_t { deviceId: 2, ptr: ptr::without_provenance(0x1000), size: 64 };

/// Panics in `range_start`. In `attach` it accepts, refuses or panics for 0, 1 and 2.
struct Faulty<const ATTACH: u8>;

impl<const ATTACH: u8> Tool for Faulty<ATTACH> {
    fn attach(&self) -> bool {
        [true, false][usize::from(ATTACH)]
    }

    fn range_start(&self, _: DomainHandle, _: Message<'_>, _: Stream) -> RangeId {
        panic!("a bug in the tool")
    }
}

impl<const ATTACH: u8> Exported for Faulty<ATTACH> {
    fn tool() -> &'static (impl Tool + 'static) {
        &Self
    }
}

#[test]
fn refusals_and_panics_stop_at_the_boundary() {
    static START: AtomicPtr<()> = AtomicPtr::new(null_mut());
    static TABLE: [Option<&AtomicPtr<()>>; 3] = [None, None, Some(&START)];

    unsafe extern "C" fn get(module: mstxFuncModule, table: *mut mstxFuncTable, size: *mut c_uint) -> c_int {
        // SAFETY: the tool passes both to be written.
        unsafe { (*table, *size) = (TABLE.as_ptr().cast_mut().cast(), 3) };
        if module == MSTX_API_MODULE_CORE { MSTX_SUCCESS } else { MSTX_FAIL }
    }

    // SAFETY: `get` is a valid getter, and slot 2 holds a `mstxRangeStartAFunc`.
    unsafe {
        assert_eq!(install::<Faulty<1>>(Some(get)), MSTX_FAIL);
        assert_eq!(install::<Faulty<2>>(Some(get)), MSTX_FAIL);
        assert!(START.load(Ordering::Relaxed).is_null());

        assert_eq!(install::<Faulty<0>>(Some(get)), MSTX_SUCCESS);
        let start = mem::transmute::<*mut (), Option<mstxRangeStartAFunc>>(START.load(Ordering::Relaxed));
        assert_eq!(start.unwrap()(null(), null_mut()), 0);
    }
}

#[test]
fn a_batch_is_checked_before_it_is_read() {
    let count = |count: usize, array: *const mstxMemVirtualRangeDesc_t| {
        // Like a framework pool, this fills in only two fields.
        let mut raw = MaybeUninit::<mstxMemRegionsRegisterBatch_t>::uninit();
        // SAFETY: those are the two fields that `ranges` reads, and no element is read.
        unsafe {
            (*raw.as_mut_ptr()).regionCount = count;
            (*raw.as_mut_ptr()).regionDescArray = array.cast();
            RegionBatch::from_ptr(raw.as_ptr()).ranges().map(|ranges| ranges.len())
        }
    };
    assert_eq!(count(0, null()), Ok(0));
    assert_eq!(count(1, null()), Err(BadDescriptor::Null));
    assert_eq!(count(MAX_BATCH, &RANGE), Ok(MAX_BATCH));
    assert_eq!(count(MAX_BATCH + 1, &RANGE), Err(BadDescriptor::TooMany));
}

#[test]
fn a_heap_needs_its_range() {
    let raw = mstxMemHeapDesc_t {
        usage: MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
        r#type: MSTX_MEM_TYPE_VIRTUAL_ADDRESS,
        typeSpecificDesc: null(),
    };
    // SAFETY: a null range is allowed.
    assert_eq!(unsafe { HeapDesc::from_ptr(&raw) }.range(), Err(BadDescriptor::Null));
}

#[test]
fn handles_are_written_only_inside_the_out_array() {
    let ranges = [RANGE; 2];
    let mut handles = [null_mut(); 3];
    for out in [null_mut(), handles.as_mut_ptr()] {
        let raw = mstxMemRegionsRegisterBatch_t {
            heap: ptr::without_provenance_mut(7),
            regionType: MSTX_MEM_TYPE_VIRTUAL_ADDRESS,
            regionCount: 2,
            regionDescArray: ranges.as_ptr().cast(),
            regionHandleArrayOut: out,
        };
        // SAFETY: every field is filled in.
        unsafe {
            let batch = RegionBatch::from_ptr(&raw);
            assert_eq!(batch.heap(), HeapHandle(7));
            batch.set_handle(1, RegionHandle(11));
            batch.set_handle(2, RegionHandle(12));
        }
    }
    assert_eq!(handles.map(|handle| handle as usize), [0, 11, 0]);
}

#[test]
fn an_unknown_kind_of_reference_is_not_guessed() {
    let tag_and_target = [9u64, 0x1000];
    let raw = mstxMemRegionsUnregisterBatch_t { refCount: 1, refArray: tag_and_target.as_ptr().cast() };
    // SAFETY: the array has the layout of one reference.
    let refs = unsafe { RefBatch::from_ptr(&raw) }.refs();
    assert_eq!(refs.map(Vec::from_iter), Ok(vec![RegionRef::Unknown]));
}
