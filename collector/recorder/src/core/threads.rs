//! Finding the calling thread's writer, and passing a dead thread's on.
//!
//! A pthread key points to it. Thread-local storage would either call `malloc` at first use or use up the
//! loader's static space; so would a key from 32 up, and then a table by thread address takes its place. A
//! writer is passed on only once the kernel says that its thread is gone, so calls from the last destructors
//! of a thread need no care.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use mstx_format::DropCause;
use mstx_store::host;

use super::arena::Arena;
use super::process_local::{self, ProcessLocal};
use super::syscall_guard::SyscallGuard;
use super::thread::{Caller, Frame, Thread, WriterGuard};
use super::{sanitizer, thread_cache};

/// glibc allocates the place for any later key.
const PREALLOCATED_KEYS: libc::pthread_key_t = 32;
/// glibc answers null for it.
const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
const CACHED_THREADS: usize = 4096;
/// With no key, each new thread pays for asking the kernel about this many others, on average.
const CHECKS_PER_JOIN: usize = 16;
/// In `Thread::tid`: the thread is known to be dead.
const VACANT: i32 = -1;

static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
static THREADS: ProcessLocal<Threads> = ProcessLocal::new();

/// Takes a pthread key that can be set without `malloc`, if one is left.
pub fn prepare() {
    let mut key = NO_KEY;
    // SAFETY: `key` is valid to write, the destructor lives as long as the process, and a key is deleted only
    // if nobody has seen it.
    unsafe {
        libc::pthread_key_create(&raw mut key, Some(depart));
        if key >= PREALLOCATED_KEYS || KEY.compare_exchange(NO_KEY, key, AcqRel, Acquire).is_err() {
            libc::pthread_key_delete(key);
        }
    }
    // Now, while there is memory for it.
    Threads::get();
}

/// The caller's writer, unless it is using that already or there is no memory for one.
pub fn lock_current(frame: Frame) -> Result<WriterGuard, DropCause> {
    let caller = Caller::current();
    // A fork wipes the writer. A key set after a thread's last destructor passes to the next on its stack.
    let own = keyed().filter(|own| own.is_owned_by(caller)).or_else(|| Threads::get().find(caller));
    WriterGuard::lock(own.ok_or(DropCause::Refused(libc::ENOMEM as u16))?, caller, frame)
        .ok_or(DropCause::Reentry)
}

pub fn cache(writer: &WriterGuard) {
    writer.update_cache(keyed().map_or(ptr::null(), ptr::from_ref));
}

fn thread(pointer: *const Thread) -> Option<&'static Thread> {
    // SAFETY: every non-null pointer to a thread comes from an arena, which never frees.
    unsafe { pointer.as_ref() }
}

/// All of a process's writers.
struct Threads {
    first: AtomicPtr<Thread>,
    /// Boxed, or it would be built on the caller's stack, which may be a signal handler's.
    by_address: Box<[AtomicPtr<Thread>]>,
    /// With no key: the threads that may join before all writers are checked for a dead owner again.
    joins_until_sweep: AtomicUsize,
    arena: Arena<{ align_of::<Thread>() }>,
}

impl Threads {
    fn get() -> &'static Self {
        let new = || Self {
            first: AtomicPtr::default(),
            by_address: (0..CACHED_THREADS).map(|_| AtomicPtr::default()).collect(),
            joins_until_sweep: AtomicUsize::new(0),
            arena: Arena::new(true),
        };
        THREADS.get_or_init(new)
    }

    fn all(&self) -> impl Iterator<Item = &'static Thread> {
        std::iter::successors(thread(self.first.load(Acquire)), |known| thread(known.next.load(Acquire)))
    }

    fn find(&self, caller: Caller) -> Option<&'static Thread> {
        let cached = &self.by_address[caller.hash() % CACHED_THREADS];
        if let Some(own) = thread(cached.load(Acquire)).filter(|own| own.is_still_owned_by(caller)) {
            return Some(own);
        }
        // A signal handler must not give this thread a second writer.
        let _guard = SyscallGuard::new();
        let own = self.all().find(|own| own.is_still_owned_by(caller)).or_else(|| self.join(caller))?;
        cached.store(ptr::from_ref(own).cast_mut(), Release);
        Some(own)
    }

    fn join(&self, caller: Caller) -> Option<&'static Thread> {
        let tid = rustix::thread::gettid().as_raw_pid();
        self.vacate_dead(caller, tid);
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
        // SAFETY: it was new or vacant, and is claimed.
        unsafe { own.give_to(Some(caller)) };
        WriterGuard::lock(own, caller, Frame::here())?.change_thread();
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
    fn vacate_dead(&self, caller: Caller, own_tid: i32) {
        let (suspects_all, pid) = (self.is_sweep_due(), rustix::process::getpid().as_raw_pid());
        for old in self.all() {
            let tid = old.tid.load(Acquire);
            let is_suspect = suspects_all || old.departed_at.load(Acquire) != 0 || old.has_address_of(caller);
            let is_gone = || {
                // SAFETY: signal 0 only asks whether the thread exists.
                let result = unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, 0) };
                result != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
            };
            // It passes through our own id, so that the owner is cleared before anyone can inherit it.
            if tid > 0
                && is_suspect
                && (tid == own_tid || is_gone())
                && old.tid.compare_exchange(tid, own_tid, AcqRel, Relaxed).is_ok()
            {
                // SAFETY: its owner is gone, and it is claimed.
                unsafe { old.give_to(None) };
                old.tid.store(VACANT, Release);
            }
        }
    }
}

#[inline(always)]
fn keyed() -> Option<&'static Thread> {
    // Where no fork wipes the writers, a child of a raw `clone` finds its parent's.
    if !process_local::is_wiped_on_fork() && THREADS.get().is_none() {
        return None;
    }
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
    let caller = Caller::current();
    let Some(own) = thread(own.cast()).filter(|own| own.is_owned_by(caller)) else { return };
    own.departed_at.store(host::now().0, Release);
    // ThreadSanitizer ends a thread in the last round, and crashes if it is called after that.
    if !sanitizer::is_present() {
        set_key(own);
    }
    WriterGuard::lock(own, caller, Frame::here()).inspect(cache);
    let _ = std::panic::catch_unwind(refresh_name);
}

/// For a new child.
pub fn forget_inherited() {
    set_key(ptr::null());
    thread_cache::clear();
}

pub fn refresh_name() {
    if let Some(mut writer) = keyed().and_then(|own| WriterGuard::lock(own, Caller::current(), Frame::here()))
    {
        writer.refresh_name(host::now());
    }
}
