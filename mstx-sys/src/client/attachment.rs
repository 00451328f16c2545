//! Attaching a tool exactly once, without ever hanging.
//!
//! `std::sync::Once` would deadlock on a call from inside initialisation, and in a child forked
//! during it. So the state word names the initialising thread, and a waiter can tell both cases.
//! `include/mstx/detail/loader.h` follows the same steps in C.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize};
use std::time::Duration;
use std::{mem, thread};

use super::library::{self, AttachError, Library};
use super::tables;
use crate::mstxInitInjectionFunc;

const NO_TOOL: usize = 0;
const ATTACHED: usize = 1;
const UNTRIED: usize = 2;

/// The initialising thread may itself be waiting for the waiter: to join it, or for the loader's
/// lock. Past this limit, calls do nothing until initialisation ends.
const WAIT_LIMIT_MS: u32 = 5000;

/// A fork waits this long for the tool to be loaded. The forking thread may hold a lock that loading needs.
const FORK_WAIT_LIMIT_MS: u32 = 1000;

/// How far the initialising thread has got. A child that it is left out of can start again unless the tool is
/// half loaded, or may hold locks, which the collector never does.
const RESTARTABLE: u8 = 0;
const ABOUT_TO_LOAD: u8 = 1;
const LOADING: u8 = 2;
const IN_OTHER_TOOL: u8 = 3;

static PHASE: AtomicU8 = AtomicU8::new(RESTARTABLE);
/// [`NO_TOOL`], [`ATTACHED`], [`UNTRIED`], or the `pthread_t` of the initialising thread.
static STATE: AtomicUsize = AtomicUsize::new(UNTRIED);
static INITIALISING_PROCESS: AtomicI32 = AtomicI32::new(0);
static WAIT_EXPIRED: AtomicBool = AtomicBool::new(false);
static MISSED_EVENTS: AtomicU64 = AtomicU64::new(0);
static TOOL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Whether a tool is attached. Looks for one if no call has yet.
#[inline]
pub fn is_attached() -> bool {
    match STATE.load(Acquire) {
        NO_TOOL => false,
        ATTACHED => true,
        _ => settle() && STATE.load(Acquire) == ATTACHED,
    }
}

/// As [`is_attached`], for a caller that skips an event on `false`. If that is only because the tool
/// is still being attached, the event is counted as missed.
#[inline]
pub fn takes_event() -> bool {
    #[cold]
    fn settle_or_count() -> bool {
        if settle() {
            return STATE.load(Acquire) == ATTACHED;
        }
        count_missed_event();
        false
    }
    match STATE.load(Acquire) {
        NO_TOOL => false,
        ATTACHED => true,
        _ => settle_or_count(),
    }
}

/// Attaches the tool at `path` to this module, if the usual search found none.
///
/// Other executables and shared objects in the process have tables of their own, which stay as
/// they are. Handles from before the call are null, and so name the default domain.
pub fn attach(path: &CStr) -> Result<(), AttachError> {
    let _errno = SavedErrno::new();
    if !settle() || !claim(NO_TOOL) {
        return Err(AttachError::AlreadyAttached);
    }
    let outcome = load(|| Library::open(path)).and_then(|library| introduce(library, library.entry_point()?));
    finish(outcome.is_ok());
    outcome
}

/// The address of a symbol that the attached tool exports.
pub fn tool_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    if !is_attached() {
        return None;
    }
    let _errno = SavedErrno::new();
    Library(TOOL.load(Relaxed)).symbol(name)
}

/// Stops the collector recording this process. Does nothing under another tool, or none.
pub fn pause() {
    call_collector(c"mstxCollectorPause");
}

/// Makes the collector record this process again. Does nothing under another tool, or none.
pub fn resume() {
    call_collector(c"mstxCollectorResume");
}

fn call_collector(name: &CStr) {
    if let Some(address) = tool_symbol(name) {
        // SAFETY: the collector exports both names as `void (void)`.
        unsafe { mem::transmute::<NonNull<c_void>, unsafe extern "C" fn()>(address)() }
    }
}

/// Looks for a tool, or waits for the thread that does. True once the live pointers are final.
#[cold]
pub(super) fn settle() -> bool {
    let _errno = SavedErrno::new();
    let mut waited_ms = 0;
    loop {
        match STATE.load(Acquire) {
            NO_TOOL | ATTACHED => return true,
            UNTRIED => {
                if claim(UNTRIED) {
                    let found = if library::injection_path().is_some() {
                        load(Library::discover)
                    } else {
                        Library::discover()
                    };
                    finish(found.is_some_and(|(library, entry)| introduce(library, entry).is_ok()));
                }
            }
            // A fork left the initialising thread behind.
            owner if INITIALISING_PROCESS.load(Relaxed) != this_process() => match PHASE.load(Acquire) {
                RESTARTABLE | ABOUT_TO_LOAD => _ = STATE.compare_exchange(owner, UNTRIED, AcqRel, Acquire),
                _ => finish(false),
            },
            owner if owner == this_thread() || WAIT_EXPIRED.load(Relaxed) => return false,
            _ if waited_ms == WAIT_LIMIT_MS => WAIT_EXPIRED.store(true, Relaxed),
            _ => {
                thread::sleep(Duration::from_millis(1));
                waited_ms += 1;
            }
        }
    }
}

fn claim(from: usize) -> bool {
    // Stored first, so that no fork can see an owner without its process.
    INITIALISING_PROCESS.store(this_process(), Relaxed);
    STATE.compare_exchange(from, this_thread(), AcqRel, Acquire).is_ok()
}

/// Runs `open`, and keeps other threads' forks out of it: a child could never finish loading the library.
fn load<T>(open: impl FnOnce() -> T) -> T {
    extern "C" fn before_fork() {
        let _errno = SavedErrno::new();
        let is_loading = |_: &u32| {
            matches!(PHASE.load(Acquire), ABOUT_TO_LOAD | LOADING)
                && STATE.load(Acquire) != this_thread()
                && INITIALISING_PROCESS.load(Relaxed) == this_process()
        };
        (0..FORK_WAIT_LIMIT_MS).take_while(is_loading).for_each(|_| thread::sleep(Duration::from_millis(1)));
    }
    PHASE.store(ABOUT_TO_LOAD, Release);
    // SAFETY: the handler only waits, and libc removes it if this module is unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
    PHASE.store(LOADING, Release);
    let opened = open();
    PHASE.store(RESTARTABLE, Release);
    opened
}

fn introduce(library: Library, entry_point: mstxInitInjectionFunc) -> Result<(), AttachError> {
    TOOL.store(library.0, Relaxed);
    let collector = library.symbol(c"mstxCollectorPause").map(|_| library);
    if collector.is_none() {
        PHASE.store(IN_OTHER_TOOL, Release);
    }
    if tables::offer(entry_point, collector) { Ok(()) } else { Err(AttachError::Refused) }
}

fn finish(accepted: bool) {
    tables::publish(accepted);
    STATE.store(if accepted { ATTACHED } else { NO_TOOL }, Release);
    PHASE.store(RESTARTABLE, Release);
    report_missed_events();
}

/// Lets the collector report the events that came too early for it.
fn report_missed_events() {
    let missed = MISSED_EVENTS.swap(0, AcqRel);
    if missed > 0
        && let Some(address) = tool_symbol(c"mstxCollectorCountDropped")
    {
        // SAFETY: the collector exports this name as `void (uint64_t)`.
        unsafe { mem::transmute::<NonNull<c_void>, unsafe extern "C" fn(u64)>(address)(missed) }
    }
}

pub(super) fn count_missed_event() {
    MISSED_EVENTS.fetch_add(1, AcqRel);
    // Attaching may have ended, and made its report, since this thread gave up waiting.
    if STATE.load(Acquire) == ATTACHED {
        report_missed_events();
    }
}

fn this_thread() -> usize {
    // SAFETY: it has no precondition. The result is an address, so it is none of the constants.
    unsafe { libc::pthread_self() as usize }
}

fn this_process() -> i32 {
    // SAFETY: it has no precondition.
    unsafe { libc::getpid() }
}

/// Puts `errno` back when dropped.
struct SavedErrno(c_int);

impl SavedErrno {
    fn new() -> Self {
        // SAFETY: the location is valid for the life of this thread.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for SavedErrno {
    fn drop(&mut self) {
        // SAFETY: the location is valid for the life of this thread.
        unsafe { *libc::__errno_location() = self.0 }
    }
}
