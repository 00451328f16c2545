//! The kinds of event, and how each goes into a block.

use bytemuck::Zeroable;
use mstx_format::{Argument, Encoder, Key, MemoryEvent, Message, Nanos, TaskParent, TrackId, TrackKind};

use super::domains::Domain;
use super::ids::Run;

/// What writing an event uses of its thread, besides the block.
#[derive(Zeroable)]
#[repr(C)]
pub struct WriteState {
    range_ids: Run,
    handles: Run,
    tasks: Run,
    pub encoder: Encoder,
}

impl WriteState {
    /// The next ids may have been written already.
    pub fn skip_ids(&mut self) {
        (self.range_ids, self.handles, self.tasks) = Zeroable::zeroed();
    }
}

/// Where an event belongs. It is apart from the event so that both travel in registers.
#[derive(Clone, Copy)]
pub struct Scope {
    pub domain: Domain,
    /// The device stream, or 0.
    pub stream: u64,
}

/// Where and when an event is written.
pub struct Place<'a> {
    pub state: &'a mut WriteState,
    pub payload: &'a mut [u32],
    pub time: Nanos,
}

/// Each kind is a type, so that each call gets a path of its own with nothing left to decide.
pub trait Event: Copy {
    /// Whether it is recorded even after the window has closed.
    const IGNORES_WINDOW: bool = false;
    /// Whether its time is read again after slow work, so that the range is not charged for that work.
    const IS_START: bool = false;
    /// Whether losing it counts as a dropped call.
    const IS_CALL: bool = true;

    /// Returns the id or handle that the caller gets, or 0. `None` if the block is full, or if `FAST` and
    /// this is not the usual case.
    fn write<const FAST: bool>(self, scope: Scope, place: Place<'_>) -> Option<u64>;

    /// The message that it may have to define.
    fn text(&self) -> &[u8] {
        &[]
    }

    /// Bytes of a block that are enough for it.
    fn room(&self, scope: Scope) -> usize {
        Encoder::room_for(Message::new(self.text(), 0, 0).text.len() + scope.domain.name().len())
    }
}

/// A mark, or with `IS_START` the start of a range.
#[derive(Clone, Copy)]
pub struct Named<'a, const IS_START: bool>(pub &'a [u8]);

impl<const IS_START: bool> Event for Named<'_, IS_START> {
    const IS_START: bool = IS_START;

    #[inline(always)]
    fn write<const FAST: bool>(self, scope: Scope, place: Place<'_>) -> Option<u64> {
        let (Scope { domain, stream }, Place { state, payload, time }) = (scope, place);
        let id = if IS_START { Some(state.range_ids.range_id(!FAST)?) } else { None };
        if FAST {
            let message = Message { text: self.0, domain: domain.number(), stream, is_cut: false };
            state.encoder.try_named(payload, time, id, &message)?;
        } else {
            let message = Message::new(self.0, domain.number(), stream);
            state.encoder.named(payload, time, id, &message, move || domain.name()).ok()?;
        }
        Some(if IS_START { state.range_ids.take() } else { 0 })
    }

    fn text(&self) -> &[u8] {
        self.0
    }
}

/// The end of the range with this low half of an id.
#[derive(Clone, Copy)]
pub struct End(pub u32);

impl Event for End {
    const IGNORES_WINDOW: bool = true;

    #[inline(always)]
    fn write<const FAST: bool>(self, _: Scope, place: Place<'_>) -> Option<u64> {
        let Place { state: WriteState { encoder, .. }, payload, time } = place;
        let end = self.0;
        if FAST { encoder.try_end(payload, time, end) } else { encoder.end(payload, time, end).ok() }
            .map(|()| 0)
    }
}

/// A mark, a start or an end, with arguments.
#[derive(Clone, Copy)]
pub struct With<'a, E, A>(pub E, pub &'a [A]);

impl<'a, E: Event, A: Copy + Into<Argument<'a>>> Event for With<'a, E, A> {
    const IGNORES_WINDOW: bool = E::IGNORES_WINDOW;
    const IS_START: bool = E::IS_START;

    #[inline(always)]
    fn write<const FAST: bool>(self, scope: Scope, place: Place<'_>) -> Option<u64> {
        let (Self(event, arguments), Place { state, payload, time }) = (self, place);
        if FAST {
            let before = state.encoder.try_arguments(payload, arguments)?;
            let result = event.write::<true>(scope, Place { state, payload, time });
            result.is_none().then(|| state.encoder.take_back(before));
            return result;
        }
        if !arguments.is_empty() {
            state.encoder.arguments(payload, arguments, false, event.room(scope)).ok()?;
        }
        event.write::<false>(scope, Place { state, payload, time })
    }

    fn text(&self) -> &[u8] {
        self.0.text()
    }

    fn room(&self, scope: Scope) -> usize {
        self.0.room(scope) + Encoder::argument_bytes(self.1)
    }
}

/// A counter's name and value.
#[derive(Clone, Copy)]
pub struct Sample<'a>(pub Argument<'a>);

impl Event for Sample<'_> {
    #[inline(always)]
    fn write<const FAST: bool>(self, Scope { domain, .. }: Scope, place: Place<'_>) -> Option<u64> {
        let (Self(Argument { name, value }), Place { state, payload, time }) = (self, place);
        let key = Key { text: name, domain: domain.number() };
        state.encoder.counter(payload, time, key, value, move || domain.name()).ok().map(|()| 0)
    }

    fn text(&self) -> &[u8] {
        self.0.name
    }
}

/// The beginning of a task, which gets its id as it is written. The caller has asked the window.
#[derive(Clone, Copy)]
pub struct TaskBegin(pub TaskParent);

impl Event for TaskBegin {
    const IGNORES_WINDOW: bool = true;
    const IS_CALL: bool = false;

    #[inline(always)]
    fn write<const FAST: bool>(self, _: Scope, Place { state, payload, time }: Place<'_>) -> Option<u64> {
        let (task, kind) = (state.tasks.take_task(), TrackKind::Task { parent: self.0 });
        state.encoder.begin_track(payload, time, TrackId(task), kind).ok().map(|()| task)
    }
}

/// The end of a task. The caller has asked the window.
#[derive(Clone, Copy)]
pub struct TaskEnd(pub TrackId);

impl Event for TaskEnd {
    const IGNORES_WINDOW: bool = true;
    const IS_CALL: bool = false;

    #[inline(always)]
    fn write<const FAST: bool>(self, _: Scope, Place { state, payload, time }: Place<'_>) -> Option<u64> {
        state.encoder.end_track(payload, time, self.0).ok().map(|()| 0)
    }
}

/// A pool operation. A heap or region with no handle gets one as it is written.
#[derive(Clone, Copy)]
pub struct Memory<const IGNORES_WINDOW: bool>(pub MemoryEvent);

impl<const IGNORES_WINDOW: bool> Event for Memory<IGNORES_WINDOW> {
    const IGNORES_WINDOW: bool = IGNORES_WINDOW;

    #[inline(always)]
    fn write<const FAST: bool>(self, Scope { domain, .. }: Scope, place: Place<'_>) -> Option<u64> {
        let (Self(mut event), Place { state, payload, time }, mut result) = (self, place, 0);
        if let MemoryEvent::Heap { handle: handle @ 0, .. } | MemoryEvent::Region { handle, .. } = &mut event
        {
            result = state.handles.take_handle();
            *handle = result;
        }
        state
            .encoder
            .memory(payload, time, domain.number(), event, move || domain.name())
            .ok()
            .map(|()| result)
    }
}
