//! Whether a call is recorded now.
//!
//! The session's gate word changes whenever the session is paused or resumed. The process keeps a *view*: the
//! word that it last saw, with what it does while the word stays the same. A call compares the two, and the
//! program's own pause and resume change only the view. Whichever came last holds.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, fence};

use mstx_store::{Gate, GateWord, host};

use super::membership::MEMBERSHIP;
use super::runtime;
use super::trace::Trace;

/// The gate of no session: a word that reads as paused.
static NO_SESSION: AtomicU32 = AtomicU32::new(u32::MAX - 2);
static GATE: AtomicPtr<AtomicU32> = AtomicPtr::new(ptr::from_ref(&NO_SESSION).cast_mut());
static VIEW: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Recording,
    Paused,
    /// Recording inside the capture ranges.
    Capturing,
    /// Paused until a time that callers must watch for.
    Delayed,
    /// Counting every call as dropped.
    Full,
}

fn view(word: u32, mode: Mode) -> u64 {
    (mode as u64) << 32 | u64::from(word)
}

fn gate_word() -> u32 {
    // SAFETY: it points to a static, or to the address of a control page, which is never unmapped.
    unsafe { &*GATE.load(Acquire) }.load(Relaxed)
}

/// Whether calls are plainly recorded. If neither this nor [`is_paused`] holds, [`mode`] must be asked.
pub fn is_open() -> bool {
    VIEW.load(Relaxed) == view(gate_word(), Mode::Recording)
}

/// Whether calls are plainly not recorded.
pub fn is_paused() -> bool {
    VIEW.load(Relaxed) == view(gate_word(), Mode::Paused)
}

/// Makes calls obey the current session's gate.
pub fn follow() {
    loop {
        let current = MEMBERSHIP.get();
        let gate = current.as_ref().map_or(&NO_SESSION, |current| current.session.control().gate_word());
        if !ptr::eq(GATE.swap(ptr::from_ref(gate).cast_mut(), AcqRel), gate) {
            VIEW.store(0, Release);
        }
        if MEMBERSHIP.is_current(current.as_ref()) {
            return;
        }
    }
}

/// What calls do while they are not paused. Outside the capture ranges a full session drops nothing.
fn open_mode(trace: &Trace) -> Mode {
    if runtime::get().is_some_and(|runtime| runtime.settings.capture.is_some()) {
        Mode::Capturing
    } else if trace.session.control().is_full() {
        Mode::Full
    } else {
        Mode::Recording
    }
}

/// Brings the view up to date.
pub fn mode() -> Mode {
    let Some(membership) = MEMBERSHIP.get() else {
        VIEW.store(view(NO_SESSION.load(Relaxed), Mode::Paused), Release);
        return Mode::Paused;
    };
    let trace = membership.trace();
    loop {
        let (seen, word) = (VIEW.load(Acquire), gate_word());
        if seen as u32 == word {
            let mode = [Mode::Recording, Mode::Paused, Mode::Capturing, Mode::Delayed, Mode::Full]
                [(seen >> 32) as usize];
            if mode == Mode::Delayed {
                trace.session.control().advance(host::now());
            }
            if gate_word() == word {
                return mode;
            }
            continue;
        }
        let mode = match GateWord(word).gate() {
            // Reaching the data limit does not end the program's own pause.
            Gate::Full if seen == view(GateWord(word).before_full().0, Mode::Paused) => Mode::Paused,
            Gate::Recording | Gate::Full => open_mode(trace),
            Gate::Paused => Mode::Paused,
            Gate::Delayed => Mode::Delayed,
        };
        // The view stays out of date until a call has moved the process on to its leader's latest session.
        fence(Acquire);
        if membership.is_superseded() {
            return mode;
        }
        if VIEW.compare_exchange(seen, view(word, mode), AcqRel, Acquire).is_ok() {
            note(trace, trace.session.control().changed_at(), mode);
        }
    }
}

fn note(trace: &Trace, time: mstx_format::Nanos, mode: Mode) {
    match mode {
        Mode::Recording | Mode::Full => trace.note_switch(time, true),
        Mode::Capturing => trace.note_switch(time, trace.capture.is_open()),
        Mode::Paused | Mode::Delayed => trace.note_switch(time, false),
    }
}

/// The program's own pause or resume.
pub fn set_paused(is_paused: bool) {
    let Some(membership) = MEMBERSHIP.get() else { return };
    let trace = membership.trace();
    if !is_paused {
        trace.session.control().note_resume();
    }
    // A change of the gate that no call has seen yet came before this one.
    mode();
    let mode = if is_paused { Mode::Paused } else { open_mode(trace) };
    note(trace, host::now(), mode);
    let _ = VIEW.fetch_update(AcqRel, Acquire, |seen| Some(view(seen as u32, mode)));
}
