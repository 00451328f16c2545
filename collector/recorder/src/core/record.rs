//! The two ways from a call to its thread's block.

use mstx_format::{DropCause, Nanos};

use super::admission::{self, Verdict};
use super::event::{Event, Memory, Scope};
use super::sanitizer::Unobserved;
use super::thread::{Frame, WriterGuard};
use super::writer::Refusal;
use super::{deferred_heaps, ids, runtime, threads};

/// How far the fast path got.
pub enum Begun {
    No(Frame),
    Yes(WriterGuard, Nanos),
}

/// Records an admitted event, and returns what the caller gets. The usual one takes no call and no loop.
/// `event` runs after the counter is asked for, so its work is done while the processor waits for that.
#[inline(always)]
pub fn fast_path<E: Event>(scope: Scope, event: impl FnOnce() -> E) -> u64 {
    let frame = Frame::here();
    let Some((mut writer, ticks)) =
        WriterGuard::cached(frame).filter(|(writer, _)| writer.is_in_current_session())
    else {
        return slow_path(event(), scope, Begun::No(frame));
    };
    let event = event();
    let Some(time) = writer.conversion.at(ticks) else {
        // It may be a dead thread's, whose stack the caller has been given.
        drop(writer);
        return slow_path(event, scope, Begun::No(frame));
    };
    match writer.append::<true>(event, scope, time) {
        Some(result) => result,
        None => slow_path(event, scope, Begun::Yes(writer, time)),
    }
}

/// Records, skips or drops any event.
#[inline(never)]
pub fn slow_path<E: Event>(event: E, scope: Scope, begun: Begun) -> u64 {
    // Under the sanitizer no call takes the fast path.
    let (mut _unobserved, mut is_capture) = (None, false);
    let is_hidden = |is_capture| is_capture && scope.domain.state().is_filtered();
    let begun = match begun {
        Begun::Yes(writer, time) => Ok((writer, time)),
        Begun::No(frame) => {
            _unobserved = Unobserved::begin();
            let domain = scope.domain.state();
            let verdict = match E::IGNORES_WINDOW
                || admission::is_plainly_admitted(domain, E::IS_START) == Some(true)
            {
                true => Verdict::Record,
                false => admission::judge(domain, E::IS_START.then(|| event.text())),
            };
            is_capture = E::IS_START && verdict == Verdict::Capture;
            match verdict {
                Verdict::Full => Err(Refusal::Dropped(DropCause::SizeLimit)),
                _ if verdict == Verdict::Skip || is_hidden(is_capture) => Err(Refusal::Closed),
                _ => begin(frame, E::IGNORES_WINDOW),
            }
        }
    };
    let result = match begun {
        Ok((mut writer, time)) => writer.write(event, scope, time),
        Err(refusal) => Err(refusal),
    };
    let result = result.unwrap_or_else(|refusal| match refusal {
        Refusal::Closed if is_hidden(is_capture) => ids::for_hidden_start(),
        Refusal::Closed => 0,
        Refusal::Dropped(_) if !E::IS_CALL => 0,
        Refusal::Dropped(cause) => {
            admission::count_drops(cause, 1);
            if E::IS_START { ids::for_dropped_start() } else { 0 }
        }
    });
    if is_capture {
        admission::release_capture_if(|capture| !capture.watch(result as u32));
    }
    result
}

/// Finds the caller's writer wherever it is, and reads the time.
#[inline(never)]
fn begin(frame: Frame, ignores_window: bool) -> Result<(WriterGuard, Nanos), Refusal> {
    let mut writer = threads::lock_current(frame).map_err(Refusal::Dropped)?;
    if !writer.is_in_current_session() {
        writer.change_session();
    }
    let time = match writer.conversion.now() {
        Some(time) => time,
        None => {
            // Not on every call, or two threads that share a place in the cache would fight over it.
            if runtime::get().is_some_and(|runtime| runtime.uses_thread_cache) {
                threads::cache(&writer);
            }
            writer.renew_conversion(ignores_window)?
        }
    };
    if !ignores_window && deferred_heaps::may_hold_any() {
        deferred_heaps::drain(|key, heap| {
            writer
                .write(Memory::<false>(heap.event(key)), Scope { domain: heap.domain, stream: 0 }, time)
                .is_ok()
        });
    }
    Ok((writer, time))
}

/// Any admitted call does this within a millisecond, but a pool event cannot wait that long.
pub fn write_deferred_heaps(frame: Frame) {
    if deferred_heaps::may_hold_any() {
        let _unobserved = Unobserved::begin();
        let _ = begin(frame, false);
    }
}
