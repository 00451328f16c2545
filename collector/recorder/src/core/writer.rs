//! Writing one thread's events.

use bytemuck::Zeroable;
use mstx_format::{DropCause, Nanos, TrackId};
use mstx_store::host;

use super::block::Block;
use super::clock::TickConversion;
use super::event::{Event, Place, Scope, WriteState};
use super::membership::{MEMBERSHIP, Membership};
use super::recycler::Shared;
use super::syscall_guard::SyscallGuard;
use super::trace::Trace;
use super::window::{self, Mode};

/// After a failed write, calls are dropped for this long before the next try.
const RETRY_NS: u64 = 1_000_000;
const NAME_CHECK_NS: u64 = 50_000_000;
/// A thread's first calls may be its last, made by libc's `free` when no destructor is left to take it out of
/// the thread cache. So these many keep no conversion, and a new thread on the same stack takes the slow path.
const UNCACHED_CALLS: u8 = 32;

/// Why an event was not written.
pub enum Refusal {
    /// Nothing is being recorded.
    Closed,
    /// It must be counted as dropped.
    Dropped(DropCause),
}

/// All zeros is a writer with no block, which is also what a forked child finds.
#[repr(C)]
pub struct Writer {
    /// Valid only while the block may be written, so that one check covers both.
    pub conversion: TickConversion,
    /// Keeps `trace` alive, and the block mapped.
    membership: Option<Shared<Membership>>,
    block: Block,
    trace: Option<&'static Trace>,
    uncached_calls: u8,
    retry_at: Nanos,
    next_name_check: Nanos,
    /// Where the thread's events go. A valid `conversion` also says that the block knows.
    task: TrackId,
    state: WriteState,
}

impl Writer {
    #[inline(always)]
    pub fn is_in_current_session(&self) -> bool {
        MEMBERSHIP.is_current(self.membership.as_ref())
    }

    /// Moves to the current session. A block of an earlier one stays in that session's file.
    #[cold]
    pub fn change_session(&mut self) {
        // A signal handler that never returned would leave it half changed.
        let _guard = SyscallGuard::new();
        (self.trace, self.block) = (None, Block::default());
        self.change_owner();
        self.membership = MEMBERSHIP.get();
        // SAFETY: the trace and what is borrowed from it are forgotten, above, before the membership goes.
        self.trace = self.membership.as_ref().map(|held| unsafe { &*std::ptr::from_ref(held.trace()) });
    }

    /// After a call that was abandoned halfway, only what the slot has published can be trusted.
    #[cold]
    pub fn recover(&mut self) {
        self.conversion = TickConversion::zeroed();
        self.state.skip_ids();
        if !self.block.is_own || self.next_block(host::now(), 0).is_err() {
            self.change_owner();
        }
    }

    /// Writes any event, in a new block if it needs one.
    #[inline(always)]
    pub fn write<E: Event>(&mut self, event: E, scope: Scope, time: Nanos) -> Result<u64, Refusal> {
        if self.block.is_own
            && let Some(result) = self.append::<false>(event, scope, time)
        {
            return Ok(result);
        }
        let trace = self.next_block(time, event.room(scope))?;
        let time = if E::IS_START { trace.read_clock().time } else { time };
        self.append::<false>(event, scope, time)
            .ok_or(Refusal::Dropped(DropCause::Refused(libc::EMSGSIZE as u16)))
    }

    /// Adds an event to the block, as [`Event::write`] does.
    #[inline(always)]
    pub fn append<const FAST: bool>(&mut self, event: impl Event, scope: Scope, time: Nanos) -> Option<u64> {
        let slot = self.block.slot.as_mut()?;
        let place = Place { state: &mut self.state, payload: slot.payload(), time };
        let result = event.write::<FAST>(scope, place)?;
        slot.publish(self.state.encoder.commit());
        Some(result)
    }

    /// Returns the time. It runs at least each millisecond, so it also does whatever else is periodic.
    pub fn renew_conversion(&mut self, ignores_window: bool) -> Result<Nanos, Refusal> {
        self.conversion = TickConversion::zeroed();
        let trace = self.trace.ok_or(Refusal::Closed)?;
        let reading = trace.read_clock();
        // With no launcher, this is what closes a timed window.
        trace.session.control().advance(reading.time);
        if !ignores_window && !window::is_open() && window::mode() == Mode::Paused {
            return Err(Refusal::Closed);
        }
        if reading.time < self.retry_at {
            return Err(Refusal::Dropped(trace.last_drop_cause()));
        }
        if self.block.is_own && !self.switch_track() {
            self.next_block(reading.time, 0)?;
        }
        match self.uncached_calls.checked_sub(1) {
            Some(left) => self.uncached_calls = left,
            None => self.conversion = reading.conversion,
        }
        if reading.time >= self.next_name_check {
            self.refresh_name(reading.time);
        }
        Ok(reading.time)
    }

    /// Puts later events on `task`, and returns what they were on. The block is told now, so that no event has to
    /// ask; that record is published only with the next event.
    #[inline(always)]
    pub fn enter(&mut self, task: TrackId) -> TrackId {
        let previous = std::mem::replace(&mut self.task, task);
        if !(self.block.is_own && self.is_in_current_session() && self.switch_track()) {
            self.conversion = TickConversion::zeroed();
        }
        previous
    }

    #[inline(always)]
    fn switch_track(&mut self) -> bool {
        let Self { block, state, task, .. } = self;
        block.slot.as_mut().is_some_and(|slot| state.encoder.set_track(slot.payload(), *task).is_ok())
    }

    /// Whether its owner is past the calls after which it may have died in the thread cache.
    #[inline(always)]
    pub fn is_established(&self) -> bool {
        self.uncached_calls == 0
    }

    /// Forgets the thread that it is inherited from.
    pub fn change_thread(&mut self) {
        self.task = TrackId::THREAD;
        self.change_owner();
    }

    /// Makes the next event start a block for a new thread.
    fn change_owner(&mut self) {
        self.conversion = TickConversion::zeroed();
        (self.block.is_own, self.uncached_calls) = (false, UNCACHED_CALLS);
    }

    /// A block's label names its thread, so a thread that has been renamed starts another.
    pub fn refresh_name(&mut self, time: Nanos) {
        self.next_name_check = time.plus(NAME_CHECK_NS);
        if self.is_in_current_session() && self.block.is_misnamed() {
            let _ = self.next_block(time, 0);
        }
    }

    #[cold]
    fn next_block(&mut self, time: Nanos, room: usize) -> Result<&'static Trace, Refusal> {
        let trace = self.trace.ok_or(Refusal::Closed)?;
        if let Err(error) = self.block.next(trace, &mut self.state.encoder, time, room) {
            trace.note_failure(&error);
            (self.conversion, self.retry_at) = (TickConversion::zeroed(), host::now().plus(RETRY_NS));
            return Err(Refusal::Dropped(trace.last_drop_cause()));
        }
        self.switch_track();
        Ok(trace)
    }
}
