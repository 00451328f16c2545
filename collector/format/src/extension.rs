//! The records that carry their own length, so that a reader which does not know one can skip it.
//!
//! An untimed one has its body's bytes in `wide`. A timed one has its time there, and its type and its body's
//! words in the opcode. A reader ignores whatever follows the fields that it knows, so a body can grow too.

use crate::Malformed;
use crate::value::{Arguments, Key, Value};

/// The opcodes of untimed extensions.
pub(crate) mod untimed {
    pub const FIRST: u32 = 64;
    pub const KEY: u32 = 64;
    pub const TRACK: u32 = 65;
    pub const ARGUMENTS: u32 = 66;
    pub const CUT_ARGUMENTS: u32 = 67;
}

/// The opcodes of timed extensions whose bodies are empty.
pub(crate) mod timed {
    pub const FIRST: u32 = 1024;
    /// Added to an opcode in place of the body's words: the next word is the body's bytes.
    pub const LONG: u32 = 15;
    pub const COUNTER: u32 = FIRST;
    pub const TASK: u32 = FIRST + 16;
    pub const STREAM: u32 = FIRST + 32;
    pub const TRACK_END: u32 = FIRST + 48;
    pub const PROCESS_END: u32 = FIRST + 64;
    pub const HOST_SAMPLE: u32 = FIRST + 80;
}

/// What ranges nest on. A number is unique in its process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrackId(pub u64);

impl TrackId {
    /// The thread that the block belongs to, on which every block begins.
    pub const THREAD: Self = Self(0);
}

/// The range of which a task's outermost ranges are children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskParent {
    /// There is none.
    None,
    /// The one that is innermost on the current track as the task begins.
    Current,
    /// The one whose id has this low half.
    Range(u32),
}

/// What a track other than a thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum TrackKind {
    /// Work that may move between threads, and take turns with other work on one.
    Task { parent: TaskParent },
    /// A device's queue.
    Stream { device: u32, stream: u64 },
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    /// It exited with this status.
    Status(u8),
    /// This signal killed it.
    Signal(u8),
}

/// One decoded extension.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Extension<'a> {
    /// Untimed: the block's later events are on this track.
    Track(TrackId),
    /// Untimed: the arguments of the block's next mark, start or end.
    Arguments(Arguments),
    /// A counter has this value from now on.
    Counter { key: Key<'a>, value: Value<'a> },
    /// A track begins.
    TrackBegin { track: TrackId, kind: TrackKind },
    /// A track will have no more events.
    TrackEnd { track: TrackId },
    /// A launcher saw the process with this id end.
    ProcessEnd { pid: u32, termination: Termination },
    /// A launcher's sample of its host, in the encoding that the format's specification gives.
    HostSample(&'a [u8]),
}

fn long(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Reads the `bytes` of body at word `start`. `None` for an extension that says nothing to this reader.
#[inline(never)]
pub(crate) fn decode(
    payload: &[u32],
    opcode: u32,
    start: usize,
    bytes: usize,
) -> Result<Option<Extension<'_>>, Malformed> {
    let end = start + bytes.div_ceil(4);
    let body = payload.get(start..end).ok_or(Malformed)?;
    let track = |low, high| TrackId(long(low, high));
    Ok(Some(match (opcode, body) {
        (untimed::TRACK, &[low, high, ..]) => Extension::Track(track(low, high)),
        (untimed::ARGUMENTS | untimed::CUT_ARGUMENTS, _) => {
            let is_cut = opcode == untimed::CUT_ARGUMENTS;
            Extension::Arguments(Arguments { start: start as u32, end: end as u32, is_cut })
        }
        (timed::COUNTER, mut body) => {
            let (key, value) = crate::value::decode(payload, &mut body)?;
            Extension::Counter { key, value }
        }
        (timed::TASK, &[low, high, way, range, ..]) => {
            let parent = match way {
                1 => TaskParent::Current,
                2 => TaskParent::Range(range),
                _ => TaskParent::None,
            };
            Extension::TrackBegin { track: track(low, high), kind: TrackKind::Task { parent } }
        }
        (timed::STREAM, &[low, high, device, stream_low, stream_high, ..]) => {
            let kind = TrackKind::Stream { device, stream: long(stream_low, stream_high) };
            Extension::TrackBegin { track: track(low, high), kind }
        }
        (timed::TRACK_END, &[low, high, ..]) => Extension::TrackEnd { track: track(low, high) },
        (timed::PROCESS_END, &[pid, status, signal, ..]) => {
            let termination = if signal == 0 {
                Termination::Status(status as u8)
            } else {
                Termination::Signal(signal as u8)
            };
            Extension::ProcessEnd { pid, termination }
        }
        (timed::HOST_SAMPLE, _) => Extension::HostSample(&bytemuck::cast_slice(body)[..bytes]),
        (untimed::TRACK | timed::TASK | timed::STREAM | timed::TRACK_END | timed::PROCESS_END, _) => {
            return Err(Malformed);
        }
        _ => return Ok(None),
    }))
}
