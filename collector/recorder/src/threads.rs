//! Finding the calling thread's writer, and passing a dead thread's on.
//!
//! A pthread key points to it. Thread-local storage would either call `malloc` at first use or use up the
//! loader's static space; so would a key from 32 up, and then a table by thread address takes its place. A
//! writer is passed on only once the kernel says that its thread is gone, so calls from the last destructors
//! of a thread need no care.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, compiler_fence};

use mstx_format::Nanos;
use mstx_store::host;

use crate::arena::Arena;
use crate::clock::Ticks;
use crate::event::Event;
use crate::process::Process;
use crate::quiet::Quiet;
use crate::shortcut::{self, SHORTCUTS};
use crate::writer::Writer;

/// glibc allocates the place for any later key.
const PREALLOCATED_KEYS: libc::pthread_key_t = 32;
/// glibc answers null for it.
const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
const CACHED_THREADS: usize = 4096;
/// With no key, each new thread pays for asking the kernel about this many others, on average.
const CHECKS_PER_JOIN: usize = 16;
/// A call with a departed thread's address and id, but later than this, comes from a new thread.
const MAX_DEPARTURE_NS: u64 = 1_000_000_000;
const CALL_PATIENCE_NS: u64 = 20_000_000;
/// In `Thread::tid`: the thread is known to be dead.
const VACANT: i32 = -1;

const IDLE: usize = 0;
const BUSY: usize = 1;

static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

/// A pthread key that can be set without `malloc`, if one was left.
pub struct Key(libc::pthread_key_t);

impl Key {
    pub fn new() -> Self {
        let mut key = NO_KEY;
        // SAFETY: `key` is valid to write, and the destructor lives as long as the process.
        unsafe { libc::pthread_key_create(&raw mut key, Some(depart)) };
        Some(Self(key)).filter(|key| key.0 < PREALLOCATED_KEYS).unwrap_or(Self(NO_KEY))
    }

    pub fn install(&self) {
        KEY.store(self.0, Release);
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: a key that is dropped was never installed. `NO_KEY` is refused.
        unsafe { libc::pthread_key_delete(self.0) };
    }
}

/// Who a thread is, known without a system call.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Badge {
    address: usize,
    /// Derived from the thread's id.
    cpu_clock: libc::clockid_t,
}

impl Badge {
    fn current() -> Self {
        let mut cpu_clock = 0;
        // SAFETY: the thread is the caller, and `cpu_clock` is valid to write.
        let address = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut cpu_clock);
            libc::pthread_self() as usize
        };
        Self { address, cpu_clock }
    }
}

/// A writer and its owner. It starts as zeros, and is zeros again in a forked child.
#[repr(C, align(128))]
struct Thread {
    /// [`BUSY`] while the owner uses the writer, which only its own signal handlers and wrappers can see. Else
    /// its thread pointer if it may come here by the shortcut, or [`IDLE`].
    door: AtomicUsize,
    writer: UnsafeCell<Writer>,
    next: AtomicPtr<Thread>,
    /// The owner. Changing it takes the writer. 0 means that it is in no list.
    tid: AtomicI32,
    address: AtomicUsize,
    cpu_clock: AtomicI32,
    departed_at: AtomicU64,
}

fn thread(pointer: *const Thread) -> Option<&'static Thread> {
    // SAFETY: every non-null pointer to a thread comes from an arena, which never frees.
    unsafe { pointer.as_ref() }
}

impl Thread {
    /// Runs `work` on the writer, unless this thread is inside it already. Only the owner may call it.
    #[inline(always)]
    fn with<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
        let door = self.door.load(Relaxed);
        if door == BUSY { None } else { Some(self.enter(door, work)) }
    }

    /// The caller is the owner, and has found `door`, which is not [`BUSY`].
    #[inline(always)]
    fn enter<T>(&self, door: usize, work: impl FnOnce(&mut Writer) -> T) -> T {
        // After a panic it stays busy, and the thread's later calls are counted as dropped.
        self.door.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: only the owner gets here, and the door keeps it from doing so twice. Zeros are a valid writer.
        let result = work(unsafe { &mut *self.writer.get() });
        compiler_fence(SeqCst);
        self.door.store(door, Relaxed);
        result
    }

    fn badge(&self) -> Badge {
        Badge { address: self.address.load(Relaxed), cpu_clock: self.cpu_clock.load(Relaxed) }
    }

    fn is_held_by(&self, badge: Badge) -> bool {
        let departed_at = Nanos(self.departed_at.load(Relaxed));
        self.badge() == badge && (departed_at.0 == 0 || host::now().since(departed_at) < MAX_DEPARTURE_NS)
    }

    fn give_to(&self, badge: Badge) {
        self.departed_at.store(0, Relaxed);
        self.cpu_clock.store(badge.cpu_clock, Relaxed);
        self.address.store(badge.address, Relaxed);
    }
}

/// All of a process's writers.
pub struct Threads {
    first: AtomicPtr<Thread>,
    /// Boxed, or it would be built on the caller's stack, which may be a signal handler's.
    by_address: Box<[AtomicPtr<Thread>]>,
    /// With no key: the threads that may join before all writers are checked for a dead owner again.
    joins_until_sweep: AtomicUsize,
    arena: Arena<{ align_of::<Thread>() }>,
}

impl Threads {
    pub fn new() -> Self {
        Self {
            first: AtomicPtr::default(),
            by_address: (0..CACHED_THREADS).map(|_| AtomicPtr::default()).collect(),
            joins_until_sweep: AtomicUsize::new(0),
            arena: Arena::new(true),
        }
    }

    fn all(&self) -> impl Iterator<Item = &'static Thread> {
        std::iter::successors(thread(self.first.load(Acquire)), |known| thread(known.next.load(Acquire)))
    }

    /// Waits until every call that is under way has returned. False if one takes too long.
    pub fn await_calls(&self) -> bool {
        let deadline = host::now().plus(CALL_PATIENCE_NS);
        self.all().all(|other| {
            while other.door.load(Acquire) == BUSY {
                if host::now() >= deadline {
                    return false;
                }
                std::thread::yield_now();
            }
            true
        })
    }

    fn current(&self) -> Option<&'static Thread> {
        let badge = Badge::current();
        // A fork wipes the writer. A key set after a thread's last destructor passes to the next on its stack.
        if let Some(own) = keyed().filter(|own| own.badge() == badge) {
            return Some(own);
        }
        let cached =
            &self.by_address[(badge.address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % CACHED_THREADS];
        if let Some(own) = thread(cached.load(Acquire)).filter(|own| own.is_held_by(badge)) {
            return Some(own);
        }
        // A signal handler must not give this thread a second writer.
        let _quiet = Quiet::new();
        let own = self.all().find(|own| own.is_held_by(badge)).or_else(|| self.join(badge))?;
        cached.store(ptr::from_ref(own).cast_mut(), Release);
        Some(own)
    }

    fn join(&self, badge: Badge) -> Option<&'static Thread> {
        let tid = rustix::thread::gettid().as_raw_pid();
        self.vacate_dead(badge, tid);
        let inherit = |old: &&Thread| old.tid.compare_exchange(VACANT, tid, AcqRel, Relaxed).is_ok();
        let own = self.all().find(inherit).or_else(|| {
            let new = thread(self.arena.take(size_of::<Thread>())?.as_ptr().cast())?;
            new.tid.store(tid, Relaxed);
            let link = |first| {
                new.next.store(first, Relaxed);
                Some(ptr::from_ref(new).cast_mut())
            };
            self.first.fetch_update(AcqRel, Acquire, link).ok().map(|_| new)
        })?;
        own.give_to(badge);
        own.with(Writer::change_owner);
        set_key(own);
        Some(own)
    }

    /// With no key, no destructor says which threads have left.
    fn is_sweep_due(&self) -> bool {
        let count_down =
            |left: usize| left.checked_sub(1).or_else(|| Some(self.all().count() / CHECKS_PER_JOIN));
        KEY.load(Relaxed) == NO_KEY
            && self.joins_until_sweep.fetch_update(Relaxed, Relaxed, count_down) == Ok(0)
    }

    /// Frees the writers of dead threads, before a later thread can have the same address and id.
    fn vacate_dead(&self, badge: Badge, own_tid: i32) {
        let (suspects_all, pid) = (self.is_sweep_due(), rustix::process::getpid().as_raw_pid());
        for old in self.all() {
            let tid = old.tid.load(Acquire);
            let is_suspect =
                suspects_all || old.departed_at.load(Acquire) != 0 || old.badge().address == badge.address;
            let is_gone = || {
                // SAFETY: signal 0 only asks whether the thread exists.
                let result = unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, 0) };
                result != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
            };
            // It passes through our own id, so that the badge is cleared before anyone can inherit it.
            if tid > 0
                && is_suspect
                && (tid == own_tid || is_gone())
                && old.tid.compare_exchange(tid, own_tid, AcqRel, Relaxed).is_ok()
            {
                old.give_to(Badge { address: 0, cpu_clock: 0 });
                // Its owner may have left it open, or jumped out of a signal handler that interrupted a call.
                old.door.store(IDLE, Relaxed);
                old.tid.store(VACANT, Release);
            }
        }
    }
}

#[inline(always)]
fn keyed() -> Option<&'static Thread> {
    // SAFETY: the key is ours, or one for which the answer is null.
    thread(unsafe { libc::pthread_getspecific(KEY.load(Relaxed)) }.cast())
}

fn set_key(own: *const Thread) {
    // SAFETY: the key is ours, or one that is refused.
    unsafe { libc::pthread_setspecific(KEY.load(Relaxed), own.cast()) };
}

/// Runs as a thread exits. Setting the key again serves the other destructors, however long they take. libc
/// clears it after its last round of them, and calls later still find the writer by address.
unsafe extern "C" fn depart(own: *mut c_void) {
    if let Some(own) = thread(own.cast()).filter(|own| own.badge() == Badge::current()) {
        own.departed_at.store(host::now().0, Release);
        compiler_fence(SeqCst);
        let _ = own.door.compare_exchange(shortcut::thread_pointer(), IDLE, Relaxed, Relaxed);
        set_key(own);
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            own.with(|writer| writer.refresh_name(host::now()));
        }));
    }
}

pub fn forget_current() {
    set_key(ptr::null());
    SHORTCUTS.clear();
}

pub fn refresh_name() {
    if let Some(own) = keyed().filter(|own| own.badge() == Badge::current()) {
        own.with(|writer| writer.refresh_name(host::now()));
    }
}

/// A call by a thread that has a shortcut and is not busy, and when it was made.
#[derive(Clone, Copy)]
pub struct Arrival {
    own: &'static Thread,
    ticks: Ticks,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Arrival {
    /// Take it before reading a message: one that the caller has just written is slow to load, and that wait
    /// then passes while the counter is read.
    #[inline(always)]
    pub fn now() -> Option<Self> {
        by_shortcut().map(|own| Self { own, ticks: Ticks::now(), stays_on_its_thread: PhantomData })
    }

    /// Records the usual event. `None` leaves it to [`record`](Self::record).
    #[inline(always)]
    pub fn record_quickly(self, event: impl Event) -> Option<u64> {
        self.own.enter(
            shortcut::thread_pointer(),
            #[inline(always)]
            |writer| writer.record_quickly(event, self.ticks),
        )
    }

    /// Records any event that fits the thread's block. `None` leaves it to [`record`].
    #[inline(always)]
    pub fn record(self, event: impl Event) -> Option<u64> {
        self.own.enter(
            shortcut::thread_pointer(),
            #[inline(always)]
            |writer| writer.record_at(event, self.ticks),
        )
    }
}

/// Records the usual event. `None` leaves it to [`record`].
#[inline(always)]
pub fn record_quickly(event: impl Event) -> Option<u64> {
    Arrival::now()?.record_quickly(event)
}

/// The calling thread, if it has a shortcut and is not busy.
#[inline(always)]
fn by_shortcut() -> Option<&'static Thread> {
    thread(SHORTCUTS.find().cast()).filter(|found| found.door.load(Relaxed) == shortcut::thread_pointer())
}

/// Records an event or counts it as dropped, and returns what the caller gets.
#[inline(always)]
pub fn record<E: Event>(event: E) -> u64 {
    let Some(own) = by_shortcut().or_else(keyed) else { return record_slowly(event) };
    own.with(
        #[inline(always)]
        |writer| writer.record(event),
    )
    .flatten()
    .unwrap_or_else(|| record_slowly(event))
}

#[cold]
#[inline(never)]
fn record_slowly<E: Event>(event: E) -> u64 {
    let Some(process) = Process::current() else { return 0 };
    let own = process.threads.current();
    // Only a thread whose key's destructor has yet to run gets a shortcut, since that must close it.
    if let Some(own) = own.filter(|own| own.departed_at.load(Relaxed) == 0)
        && process.uses_counter()
        && keyed().is_some_and(|keyed| ptr::eq(keyed, own))
    {
        let _ = own.door.compare_exchange(IDLE, shortcut::thread_pointer(), Relaxed, Relaxed);
        SHORTCUTS.set(ptr::from_ref(own).cast());
    }
    let record = |writer: &mut Writer| {
        let is_keyless = KEY.load(Relaxed) == NO_KEY;
        is_keyless
            .then(|| writer.record(event))
            .flatten()
            .unwrap_or_else(|| writer.record_slowly(process, event))
    };
    own.and_then(|own| own.with(record)).unwrap_or_else(|| {
        process.trace().inspect(|trace| trace.count_drops(1));
        E::result_if_dropped()
    })
}

/// Runs `work`, unless the thread is inside the collector already or there is no memory for its writer.
pub fn exclusively<T>(process: &Process, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
    process.threads.current()?.with(work)
}
