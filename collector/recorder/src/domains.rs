//! The process's domains: an append-only table without locks, which a forked child inherits.
//!
//! A handle is the address of the domain's byte in [`STATES`], so checking one is a subtraction and a
//! comparison, and a handle that we did not issue is never followed.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32};

use mstx::tool::DomainHandle;
use mstx_format::{DEFAULT_DOMAIN, MAX_DOMAIN_BYTES, Misuse, hash_text, is_framework_domain, same_text};
use mstx_store::DomainFilter;

use crate::arena::Arena;

/// The tables are zeros until used, so their size costs address space only.
const MAX_DOMAINS: usize = 1 << 20;
const BUCKET_COUNT: usize = 1 << 16;

const EXISTS: u8 = 1;
const IS_FILTERED: u8 = 2;
/// Neither filtered nor destroyed: one bit, so that a call tests it in one instruction.
const IS_ON: u8 = 16;
const IS_DESTROYED: u8 = 4;
const IS_FRAMEWORK: u8 = 8;

static STATES: [AtomicU8; MAX_DOMAINS] = [const { AtomicU8::new(0) }; MAX_DOMAINS];
static ENTRIES: [AtomicPtr<Entry>; MAX_DOMAINS] = [const { AtomicPtr::new(null_mut()) }; MAX_DOMAINS];
static BUCKETS: [AtomicPtr<Entry>; BUCKET_COUNT] = [const { AtomicPtr::new(null_mut()) }; BUCKET_COUNT];
static LAST_NUMBER: AtomicU32 = AtomicU32::new(0);
static ARENA: Arena<16> = Arena::new(false);

fn switched(state: u8) -> u8 {
    if state & (IS_FILTERED | IS_DESTROYED) == 0 { state | IS_ON } else { state & !IS_ON }
}

struct Entry {
    next: AtomicPtr<Entry>,
    number: u32,
    name: &'static [u8],
}

fn entry(place: &AtomicPtr<Entry>) -> Option<&'static Entry> {
    // SAFETY: entries are published whole, and never freed.
    unsafe { place.load(Acquire).as_ref() }
}

/// What a handle stands for, at one moment.
#[derive(Clone, Copy)]
pub struct Domain {
    pub number: u32,
    state: u8,
}

impl Domain {
    #[inline(always)]
    pub fn of(handle: DomainHandle) -> Self {
        let number =
            if handle == DomainHandle::DEFAULT { 0 } else { handle.0.wrapping_sub(STATES.as_ptr().addr()) };
        Self { number: number as u32, state: STATES.get(number).map_or(0, |state| state.load(Acquire)) }
    }

    #[inline(always)]
    pub fn is_on(self) -> bool {
        self.state & IS_ON != 0
    }

    #[inline(always)]
    pub fn is_filtered(self) -> bool {
        self.state & IS_FILTERED != 0
    }

    #[inline(always)]
    pub fn is_framework(self) -> bool {
        self.state & IS_FRAMEWORK != 0
    }

    /// Whether its callers initialise every field of their descriptors.
    #[inline(always)]
    pub fn has_whole_descriptors(self) -> bool {
        self.state & (EXISTS | IS_FRAMEWORK) == EXISTS
    }

    /// What is wrong with using it.
    pub fn misuse(self) -> Option<Misuse> {
        match self.state {
            0 => Some(Misuse::UnknownDomain),
            state if state & IS_DESTROYED != 0 => Some(Misuse::DestroyedDomain),
            _ => None,
        }
    }

    /// The default domain cannot be destroyed.
    pub fn destroy(self) {
        if self.number != 0 && self.state != 0 {
            let _ = STATES[self.number as usize]
                .fetch_update(Relaxed, Relaxed, |state| Some(switched(state | IS_DESTROYED)));
        }
    }
}

pub fn name(number: u32) -> &'static [u8] {
    ENTRIES.get(number as usize).and_then(entry).map_or(&[], |entry| entry.name)
}

pub fn handle(number: u32) -> DomainHandle {
    DomainHandle(STATES.as_ptr().addr() + number as usize)
}

/// Sets up the default domain. Returns whether the filter admits it.
pub fn start(filter: &DomainFilter) -> bool {
    let is_admitted = filter.admits(DEFAULT_DOMAIN.as_bytes());
    STATES[0].store(switched(if is_admitted { EXISTS } else { EXISTS | IS_FILTERED }), Release);
    is_admitted
}

#[inline(always)]
fn bucket(name: &[u8]) -> &'static AtomicPtr<Entry> {
    &BUCKETS[hash_text(name, 0) as usize % BUCKET_COUNT]
}

#[inline(always)]
fn search(mut next: Option<&Entry>, name: &[u8]) -> Option<u32> {
    while let Some(candidate) = next {
        if same_text(candidate.name, name) {
            return Some(candidate.number);
        }
        next = entry(&candidate.next);
    }
    None
}

/// The number of a known domain, which works again if it was destroyed.
#[inline(always)]
pub fn find(name: &[u8]) -> Option<u32> {
    let number =
        search(entry(bucket(name)), name).or_else(|| (name == DEFAULT_DOMAIN.as_bytes()).then_some(0))?;
    let state = STATES.get(number as usize)?;
    if state.load(Relaxed) & IS_DESTROYED != 0 {
        let _ = state.fetch_update(Relaxed, Relaxed, |state| Some(switched(state & !IS_DESTROYED)));
    }
    Some(number)
}

/// Adds a domain, or finds that another thread just has. `None` if there is no room for it.
pub fn add(name: &[u8], is_admitted: bool) -> Option<u32> {
    debug_assert!(name.len() <= MAX_DOMAIN_BYTES);
    let next_number = |last| (last as usize + 1 < MAX_DOMAINS).then_some(last + 1);
    let number = LAST_NUMBER.fetch_update(Relaxed, Relaxed, next_number).ok()? + 1;
    let place = ARENA.take(size_of::<Entry>() + name.len())?.cast::<Entry>();
    // SAFETY: the place is new, aligned, never freed, and long enough for the entry and then the name.
    let new = unsafe {
        let copy = NonNull::slice_from_raw_parts(place.add(1).cast::<u8>(), name.len()).as_mut();
        copy.copy_from_slice(name);
        place.write(Entry { next: AtomicPtr::default(), number, name: copy });
        place.as_ref()
    };
    ENTRIES[number as usize].store(place.as_ptr(), Release);
    let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
    let state = EXISTS | flag(!is_admitted, IS_FILTERED) | flag(is_framework_domain(name), IS_FRAMEWORK);
    STATES[number as usize].store(switched(state), Release);
    let bucket = bucket(name);
    loop {
        let first = bucket.load(Acquire);
        new.next.store(first, Relaxed);
        if let Some(known) = search(entry(&new.next), name) {
            return Some(known);
        }
        if bucket.compare_exchange(first, place.as_ptr(), AcqRel, Acquire).is_ok() {
            return Some(number);
        }
    }
}
