//! The two ways from a call to its thread's block.

use mstx_format::{DropCause, Nanos};

use super::admission::{self, Verdict};
use super::event::{Event, Scope};
use super::thread::WriterGuard;
use super::writer::Refusal;
use super::{ids, runtime, threads};

/// Records an admitted event, and returns what the caller gets. The usual one takes no call and no loop.
/// `event` runs after the counter is asked for, so its work is done while the processor waits for that.
#[inline(always)]
pub fn fast_path<E: Event>(scope: Scope, event: impl FnOnce() -> E) -> u64 {
    // A thread that was held up on its way in has old ticks, which fit the conversion of an ended session.
    let Some((mut writer, ticks)) = WriterGuard::cached().filter(|_| runtime::session().is_some()) else {
        return slow_path(event(), scope, None);
    };
    let event = event();
    let Some(time) = writer.conversion.at(ticks) else {
        // It may be a dead thread's, whose stack the caller has been given.
        drop(writer);
        return slow_path(event, scope, None);
    };
    match writer.append::<true>(event, scope, time) {
        Some(result) => result,
        None => slow_path(event, scope, Some((writer, time))),
    }
}

/// Records, skips or drops any event. `begun` is what the fast path had got before it gave up.
#[inline(never)]
pub fn slow_path<E: Event>(event: E, scope: Scope, begun: Option<(WriterGuard, Nanos)>) -> u64 {
    let is_plain = || admission::is_plainly_admitted(scope.domain.state(), E::IS_START) == Some(true);
    let verdict = match begun.is_some() || E::IGNORES_WINDOW || is_plain() {
        true => Verdict::Record,
        false => admission::judge(scope.domain.state(), E::IS_START.then(|| event.text())),
    };
    let is_capture = E::IS_START && verdict == Verdict::Capture;
    let result = match verdict {
        Verdict::Skip => Err(Refusal::Closed),
        Verdict::Full => Err(Refusal::Dropped(DropCause::SizeLimit)),
        _ if is_capture && scope.domain.state().is_filtered() => Ok(ids::for_hidden_start()),
        _ => match begun.map_or_else(|| begin(E::IGNORES_WINDOW), Ok) {
            Ok((mut writer, time)) => writer.write(event, scope, time),
            Err(refusal) => Err(refusal),
        },
    };
    let result = result.unwrap_or_else(|refusal| match refusal {
        Refusal::Closed => 0,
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
fn begin(ignores_window: bool) -> Result<(WriterGuard, Nanos), Refusal> {
    let mut writer = threads::lock_current().map_err(Refusal::Dropped)?;
    if let Some(time) = writer.conversion.now() {
        return Ok((writer, time));
    }
    // Not on every call, or two threads that share a place in the cache would fight over it.
    if runtime::get().is_some_and(|runtime| runtime.uses_counter) {
        threads::cache(&writer);
    }
    writer.renew_conversion(ignores_window).map(|time| (writer, time))
}
