//! The process's domains: an append-only table without locks, which a forked child inherits.
//!
//! A handle is the address of the domain's byte in [`STATES`], so checking one is a subtraction and a
//! comparison, and a handle that we did not issue is never followed.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32};

use mstx_format::{DEFAULT_DOMAIN, MAX_DOMAIN_BYTES, Misuse, hash_text, is_framework_domain, same_text};
use mstx_store::DomainFilter;

use super::arena::Arena;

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

/// A domain, or what a caller passed as one.
#[derive(Clone, Copy)]
pub struct Domain(usize);

impl Domain {
    pub const DEFAULT: Self = Self(0);

    pub fn from_handle(handle: usize) -> Self {
        Self(handle.wrapping_sub(STATES.as_ptr().addr()))
    }

    /// Never 0.
    pub fn handle(self) -> usize {
        STATES.as_ptr().addr().wrapping_add(self.0)
    }

    pub(super) fn number(self) -> u32 {
        self.0 as u32
    }

    pub(super) fn name(self) -> &'static [u8] {
        ENTRIES.get(self.0).and_then(entry).map_or(&[], |entry| entry.name)
    }

    pub fn state(self) -> State {
        State(STATES.get(self.0).map_or(0, |state| state.load(Acquire)))
    }

    /// The default domain cannot be destroyed.
    pub(super) fn destroy(self) {
        if let (1.., Some(state)) = (self.0, STATES.get(self.0)) {
            let _ = state.fetch_update(Relaxed, Relaxed, |state| Some(switched(state | IS_DESTROYED)));
        }
    }
}

/// What holds of a domain at one moment.
#[derive(Clone, Copy)]
pub struct State(u8);

impl State {
    pub const ON: Self = Self(EXISTS | IS_ON);

    pub fn exists(self) -> bool {
        self.0 & EXISTS != 0
    }

    pub fn is_on(self) -> bool {
        self.0 & IS_ON != 0
    }

    pub fn is_filtered(self) -> bool {
        self.0 & IS_FILTERED != 0
    }

    /// Whether it is a framework's memory pool.
    pub fn is_framework(self) -> bool {
        self.0 & IS_FRAMEWORK != 0
    }

    /// What is wrong with using it.
    pub fn misuse(self) -> Option<Misuse> {
        match self.0 {
            0 => Some(Misuse::UnknownDomain),
            state if state & IS_DESTROYED != 0 => Some(Misuse::DestroyedDomain),
            _ => None,
        }
    }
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

/// A known domain, which works again if it was destroyed.
#[inline(always)]
pub fn find(name: &[u8]) -> Option<Domain> {
    let number =
        search(entry(bucket(name)), name).or_else(|| (name == DEFAULT_DOMAIN.as_bytes()).then_some(0))?;
    let state = STATES.get(number as usize)?;
    if state.load(Relaxed) & IS_DESTROYED != 0 {
        let _ = state.fetch_update(Relaxed, Relaxed, |state| Some(switched(state & !IS_DESTROYED)));
    }
    Some(Domain(number as usize))
}

/// Adds a domain, or finds that another thread just has. `None` if there is no room for it.
pub fn add(name: &[u8], is_admitted: bool) -> Option<Domain> {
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
            return Some(Domain(known as usize));
        }
        if bucket.compare_exchange(first, place.as_ptr(), AcqRel, Acquire).is_ok() {
            return Some(Domain(number as usize));
        }
    }
}
