//! The ways from a call to its thread's writer, the quickest first.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{IDLE, KEY, NO_KEY, Thread, Visit, keyed, thread};
use crate::clock::Ticks;
use crate::event::Event;
use crate::process::Process;
use crate::runtime;
use crate::shortcut::{self, SHORTCUTS};
use crate::writer::Writer;

/// A call that came by the shortcut, and when. The thread is busy until the call is recorded.
#[must_use]
pub struct Arrival {
    visit: Visit,
    ticks: Ticks,
}

impl Arrival {
    /// Take it before reading a message, which then happens while the processor waits for the counter.
    #[inline(always)]
    pub fn now() -> Option<Self> {
        let own = by_shortcut()?;
        // A store just before the counter is read would cost a twentieth of the call.
        let arrival = Self { ticks: Ticks::now(), visit: own.enter() };
        // A thread that was held up in between has old ticks, which fit the line of a session being put away.
        if runtime::session().is_none() {
            arrival.leave();
            return None;
        }
        Some(arrival)
    }

    /// Records the usual event, and leaves any other to [`record`](Self::record).
    #[inline(always)]
    pub fn record_quickly(mut self, event: impl Event) -> Result<u64, Self> {
        let Some(result) = self.visit.writer().record_quickly(event, self.ticks) else { return Err(self) };
        self.leave();
        Ok(result)
    }

    /// Records any event that fits the thread's block. `None` leaves it to [`record`].
    #[inline(always)]
    pub fn record(mut self, event: impl Event) -> Option<u64> {
        let result = self.visit.writer().record_at(event, self.ticks);
        self.leave();
        result
    }

    #[inline(always)]
    fn leave(self) {
        self.visit.leave(shortcut::thread_pointer());
    }
}

/// Records the usual event. `None` leaves it to [`record`].
#[inline(always)]
pub fn record_quickly(event: impl Event) -> Option<u64> {
    Arrival::now()?.record_quickly(event).map_err(Arrival::leave).ok()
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
