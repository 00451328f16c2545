//! Entering and leaving sessions, and following a leader from one to the next.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Mutex, PoisonError};

use mstx_store::{LogLevel, Settings};

use super::leader::Leader;
use super::membership::{MEMBERSHIP, Membership};
use super::process_local::ProcessLocal;
use super::recycler::Shared;
use super::runtime::{self, Cause, HAS_MOVED, Runtime};
use super::syscall_guard::SyscallGuard;
use super::{deferred_heaps, domains, threads, window};

/// The session that this process began last. Its workers may still be in it.
static LAST_BEGUN: ProcessLocal<Mutex<Option<Shared<Membership>>>> = ProcessLocal::new();

/// Moves from `old` to `new`, unless another thread has moved the process.
fn enter(old: Option<&Shared<Membership>>, new: &Shared<Membership>) -> bool {
    let is_entered = MEMBERSHIP.replace(old, Some(new));
    if is_entered {
        new.session.control().counts().attached.add(1);
    }
    // Also when another thread got there first, since it may not have done this yet.
    window::follow();
    is_entered
}

fn join_or_log(folder: &Path, settings: &Settings, leader: Option<&'static Leader>) -> Option<Membership> {
    let report = |error: &io::Error| {
        let message = format_args!("cannot record into {folder:?}: {}; choose another folder", Cause(error));
        runtime::log_to(settings, LogLevel::Error, message);
    };
    Membership::join(folder, settings, leader).inspect_err(report).ok()
}

/// Enters the session that the environment names.
pub fn enter_first(Runtime { settings, uses_counter, .. }: &Runtime) {
    let Some(first) = settings.folder.as_deref().and_then(|folder| join_or_log(folder, settings, None))
    else {
        return;
    };
    let first = MEMBERSHIP.insert(first, true);
    if !HAS_MOVED.load(Acquire) && enter(None, &first) {
        first.session.control().counts().filtered_domains.add((!domains::start(&settings.domains)).into());
        let clock = if *uses_counter { "cycle counter" } else { "monotonic clock" };
        let message = format_args!("attached to {:?}, timing by the {clock}", first.session.folder());
        runtime::log_to(settings, LogLevel::Info, message);
    }
}

/// Starts recording into `folder`, in a process that is in no session. Workers of its earlier sessions follow.
pub fn begin(folder: &Path, settings: &Settings) -> io::Result<()> {
    let busy = || io::Error::from_raw_os_error(libc::EBUSY);
    let mut last = LAST_BEGUN.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
    if !MEMBERSHIP.is_current(None) {
        return Err(busy());
    }
    let leader = last.as_ref().and_then(|last| last.leader);
    let mut new = Membership::join(folder, settings, leader)?;
    new.leader = leader.or_else(Leader::create);
    if let Some(leader) = new.leader {
        leader.announce(new.session.folder(), new.session.control());
        new.seen_sessions = leader.sessions().into();
    }
    HAS_MOVED.store(true, Release);
    let new = MEMBERSHIP.insert(new, false);
    // The process's start is now, though its file waits for the first event.
    new.trace();
    let is_entered = enter(None, &new);
    // The gate is all that their calls look at.
    last.replace(new).inspect(|previous| previous.session.control().touch_gate());
    is_entered.then_some(()).ok_or_else(busy)
}

/// Leaves the session that the process is in.
pub fn leave() {
    let _guard = SyscallGuard::new();
    let Some(old) = MEMBERSHIP.get() else { return };
    // The program goes on unrecorded, which a reader must not take for leaks.
    window::set_paused(true);
    note_exit();
    HAS_MOVED.store(true, Release);
    MEMBERSHIP.replace(Some(&old), None);
    window::follow();
    deferred_heaps::drain(|_, _| true);
}

pub fn note_exit() {
    threads::refresh_name();
    MEMBERSHIP.get().inspect(|current| _ = current.existing_trace().inspect(|trace| trace.note_exit()));
}

/// The current session, once the process has moved on to its leader's latest.
pub fn latest() -> Option<Shared<Membership>> {
    loop {
        let current = MEMBERSHIP.get()?;
        match current.leader.zip(runtime::settings()) {
            Some((leader, settings)) if current.is_superseded() => follow(&current, leader, settings),
            _ => return Some(current),
        }
    }
}

#[cold]
fn follow(old: &Shared<Membership>, leader: &'static Leader, settings: &Settings) {
    let _guard = SyscallGuard::new();
    let (count, folder) = leader.latest();
    // Joining would bring back a folder that the user has deleted.
    let is_other = folder != old.session.folder() && folder.exists();
    let Some(mut new) = is_other.then(|| join_or_log(&folder, settings, Some(leader))).flatten() else {
        old.seen_sessions.fetch_max(count, AcqRel);
        return;
    };
    new.seen_sessions = count.into();
    HAS_MOVED.store(true, Release);
    if let Some(trace) = old.existing_trace() {
        trace.note_switch(mstx_store::host::now(), false);
        trace.note_exit();
    }
    enter(Some(old), &MEMBERSHIP.insert(new, false));
}
