//! The session that this process is in. Its files stay mapped while it is current or any writer holds it.

use std::io;
use std::path::Path;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use mstx_store::{Session, Settings};

use super::leader::Leader;
use super::process_local::ProcessLocal;
use super::recycler::{Recyclable, Recycler, Shared};
use super::syscall_guard::SyscallGuard;
use super::trace::Trace;

pub static MEMBERSHIP: Recycler<Membership> =
    Recycler { current: AtomicPtr::new(null_mut()), first: AtomicPtr::new(null_mut()) };

/// A forked child inherits it, but for the trace.
pub struct Membership {
    pub session: Session,
    pub leader: Option<&'static Leader>,
    /// How many of the leader's sessions this one is known to be no older than.
    pub seen_sessions: AtomicU64,
    trace: ProcessLocal<Trace>,
}

impl Membership {
    pub fn join(folder: &Path, settings: &Settings, leader: Option<&'static Leader>) -> io::Result<Self> {
        let session = Session::join(folder, settings)?;
        session.control().start_schedule(settings);
        let leader = leader.or_else(|| Leader::of(session.control()));
        Ok(Self { session, leader, seen_sessions: AtomicU64::new(0), trace: ProcessLocal::new() })
    }

    /// Whether the leader may have begun a later session.
    pub fn is_superseded(&self) -> bool {
        self.leader.is_some_and(|leader| leader.sessions() > self.seen_sessions.load(Acquire))
    }

    pub fn existing_trace(&self) -> Option<&Trace> {
        self.trace.get()
    }
}

impl Shared<Membership> {
    pub fn trace(&self) -> &Trace {
        // SAFETY: a shared membership stays in its node, which drops the trace before it changes the session.
        self.trace.get_or_init(|| Trace::new(unsafe { &*ptr::from_ref(&self.session) }))
    }
}

/// Calls read the gate word with no hold on its session, so its address must stay mapped for good.
impl Recyclable for Membership {
    fn retire(&mut self) {
        let _guard = SyscallGuard::new();
        self.trace.clear();
        self.session.control().let_go();
    }

    fn succeed(&mut self, retired: Self) {
        self.session.take_address_of(retired.session);
    }
}

/// Runs `work` on the process's part in the current session, if there is one.
pub fn with_trace<T>(work: impl FnOnce(&Trace) -> T) -> Option<T> {
    MEMBERSHIP.get().map(|membership| work(membership.trace()))
}
