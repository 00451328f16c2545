//! One thread's block, and getting the next.

use std::{io, ptr};

use bytemuck::Zeroable;
use mstx_format::{BLOCK_HEADER_BYTES, BlockLabel, Counter, Encoder, MIN_SLOT_BYTES, Nanos};
use mstx_store::{SegmentWriter, Slot, TraceFile, host};

use crate::clock::{Line, Ticks};
use crate::event::{Event, Pen};
use crate::process::Process;
use crate::quiet::Quiet;
use crate::trace::Trace;
use crate::window::{self, Mode};

/// After a failed write, calls are dropped for this long before the next try.
const RETRY_NS: u64 = 1_000_000;
const NAME_CHECK_NS: u64 = 50_000_000;
/// A thread's first calls may be its last, made by libc's `free` when no destructor is left to close its way
/// in. So these many leave no line, and a new thread on the same stack is sent to find a writer of its own.
const WARY_CALLS: u8 = 32;

/// All zeros is a writer with no block, which is also what a forked child finds.
#[repr(C)]
pub struct Writer {
    /// Valid only while `slot` may be written, so that one check covers both.
    line: Line,
    slot: Option<Slot<'static>>,
    trace: Option<&'static Trace>,
    /// Whether the block in `slot` is this thread's, and not that of the writer's last owner.
    owns_block: bool,
    wary_calls: u8,
    retry_at: Nanos,
    next_name_check: Nanos,
    segments: SegmentWriter,
    pen: Pen,
}

impl Writer {
    /// The usual call, which takes about as long as reading the counter, since the processor does both at once.
    /// `None` if it needs [`record`](Self::record).
    #[inline(always)]
    pub fn record_quickly(&mut self, event: impl Event, ticks: Ticks) -> Option<u64> {
        let slot = self.slot.as_mut()?;
        let result = event.try_write(&mut self.pen, slot.payload(), self.line.at(ticks)?)?;
        slot.publish(self.pen.encoder.commit());
        Some(result)
    }

    /// Any call that fits the line and the block. `None` if it needs [`record_slowly`](Self::record_slowly).
    #[inline(always)]
    pub fn record(&mut self, event: impl Event) -> Option<u64> {
        self.write(event, self.line.now()?)
    }

    /// The same, for a caller that has read the counter.
    #[inline(always)]
    pub fn record_at(&mut self, event: impl Event, ticks: Ticks) -> Option<u64> {
        self.write(event, self.line.at(ticks)?)
    }

    #[inline(always)]
    fn write(&mut self, event: impl Event, time: Nanos) -> Option<u64> {
        let slot = self.slot.as_mut()?;
        let result = event.write(&mut self.pen, slot.payload(), time).ok()?;
        slot.publish(self.pen.encoder.commit());
        Some(result)
    }

    /// Renews the line, the block or both, and then records or counts the event.
    pub fn record_slowly<E: Event>(&mut self, process: &Process, event: E) -> u64 {
        self.line = Line::zeroed();
        let Some(trace) = process.trace() else { return 0 };
        if self.trace.is_none_or(|known| !ptr::eq(known, trace)) {
            // A block of an earlier session stays in that session's file.
            (self.trace, self.slot, self.segments) = (Some(trace), None, SegmentWriter::default());
            self.change_owner();
        }
        let reading = process.read_clock();
        let mut time = reading.time.max(trace.start);
        if let (true, Some(status)) = (reading.has_jumped, trace.status()) {
            status.counter(Counter::ClockJumps).add(1);
        }
        // With no launcher, this is what closes a timed window.
        trace.session.control().advance(time);
        if !E::IGNORES_WINDOW && !window::is_open() && window::mode() == Mode::Paused {
            return 0;
        }
        if time >= self.retry_at {
            if time >= self.next_name_check {
                self.refresh_name(time);
            }
            let mut result = if self.owns_block { self.write(event, time) } else { None };
            if result.is_none()
                && self.next_block(trace, time, Encoder::room_for(event.text_bytes()), self.owns_block)
            {
                if E::IS_START {
                    time = reading.line.now().unwrap_or_else(host::now);
                }
                result = self.write(event, time);
            }
            if let Some(result) = result {
                match self.wary_calls.checked_sub(1) {
                    Some(left) => self.wary_calls = left,
                    None => self.line = reading.line,
                }
                self.retry_at = Nanos(0);
                return result;
            }
        }
        trace.count_drops(1);
        E::result_if_dropped()
    }

    /// Makes the next event start a block for a new thread.
    pub fn change_owner(&mut self) {
        (self.line, self.owns_block, self.wary_calls) = (Line::zeroed(), false, WARY_CALLS);
    }

    /// A block's label names its thread, so a thread that has been renamed starts another.
    pub fn refresh_name(&mut self, time: Nanos) {
        self.next_name_check = time.plus(NAME_CHECK_NS);
        let (true, Some(trace), Some(slot)) = (self.owns_block, self.trace, &self.slot) else { return };
        if crate::runtime::session().is_some_and(|now| ptr::eq(now, trace.session))
            && slot.label().name != thread_name()
        {
            self.next_block(trace, time, 0, false);
        }
    }

    /// Returns whether there is now an empty block with `room` bytes.
    fn next_block(&mut self, trace: &'static Trace, time: Nanos, room: usize, is_busy: bool) -> bool {
        let _quiet = Quiet::new();
        let own_label = self.slot.as_ref().filter(|_| self.owns_block).map(Slot::label);
        let needed = (BLOCK_HEADER_BYTES + room).next_power_of_two().max(MIN_SLOT_BYTES);
        let wanted = if is_busy { trace.session.busy_slot_bytes().max(needed) } else { needed };
        match trace.file().and_then(|file| Ok((file, self.empty_slot(trace, file, needed, wanted)?))) {
            Ok((file, mut slot)) => {
                let label = BlockLabel {
                    thread: own_label.map_or_else(|| trace.number_thread(), |label| label.thread),
                    base: if own_label.is_some() { time.max(self.pen.encoder.time()) } else { time },
                    name: thread_name(),
                    tid: rustix::thread::gettid().as_raw_pid().cast_unsigned(),
                    ..BlockLabel::default()
                };
                file.begin(&mut slot, &mut self.pen.encoder, label);
                (self.slot, self.owns_block) = (Some(slot), true);
                true
            }
            Err(error) => {
                trace.note_failure(&error);
                (self.line, self.retry_at) = (Line::zeroed(), host::now().plus(RETRY_NS));
                false
            }
        }
    }

    /// Gets rid of the current block, and returns a slot of `wanted` bytes, or at least `needed`. On failure
    /// the block stays as it is.
    fn empty_slot(
        &mut self,
        trace: &Trace,
        file: &'static TraceFile,
        needed: usize,
        wanted: usize,
    ) -> io::Result<Slot<'static>> {
        let session = trace.session;
        let Some(old) = &mut self.slot else { return file.claim(session, needed) };
        let can_submit = file.can_submit(session);
        let new = match (can_submit || old.bytes() != wanted).then(|| file.claim(session, wanted)) {
            Some(Err(error)) if old.bytes() < needed => return Err(error),
            new => new.and_then(Result::ok),
        };
        let is_submitted = can_submit && new.is_some();
        if !is_submitted && let Err(error) = self.segments.drain(session, file, old) {
            new.into_iter().for_each(Slot::release);
            return Err(error);
        }
        let old = self.slot.take().ok_or(io::ErrorKind::NotFound)?;
        let Some(new) = new else { return Ok(old) };
        if is_submitted {
            file.submit(session, old);
        } else {
            old.release();
        }
        Ok(new)
    }
}

fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes. The call cannot fail, so it leaves `errno` alone.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}
