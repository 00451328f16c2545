//! Finding the calling thread's writer, and passing a dead thread's on.
//!
//! A pthread key points to it. Thread-local storage would either call `malloc` at first use or use up the
//! loader's static space; so would a key from 32 up, and then a table by thread address takes its place. A
//! writer is passed on only once the kernel says that its thread is gone, so calls from the last destructors
//! of a thread need no care.

mod calls;

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, compiler_fence};

pub use calls::{Arrival, exclusively, record, record_quickly};
use mstx_format::Nanos;
use mstx_store::host;

use crate::arena::Arena;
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
    fn with<T>(&'static self, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
        let door = Some(self.door.load(Relaxed)).filter(|&door| door != BUSY)?;
        let mut visit = self.enter();
        let result = work(visit.writer());
        visit.leave(door);
        Some(result)
    }

    /// The caller is the owner, and has found that the door is not [`BUSY`].
    #[inline(always)]
    fn enter(&'static self) -> Visit {
        self.door.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        Visit { own: self, stays_on_its_thread: PhantomData }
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

/// The owner's use of its writer. After a panic it is never left, and the thread's later calls count as dropped.
#[must_use]
struct Visit {
    own: &'static Thread,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Visit {
    #[inline(always)]
    fn writer(&mut self) -> &mut Writer {
        // SAFETY: only the owner has a visit, and the door keeps it from having two. Zeros are a valid writer.
        unsafe { &mut *self.own.writer.get() }
    }

    /// Puts the door back as it was found.
    #[inline(always)]
    fn leave(self, door: usize) {
        compiler_fence(SeqCst);
        self.own.door.store(door, Relaxed);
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
