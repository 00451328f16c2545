//! The kinds of event, and how each goes into a block.

use bytemuck::Zeroable;
use mstx_format::{BlockFull, Encoder, MemoryEvent, Message, Nanos};

use crate::domains;
use crate::ids::{self, Run};

/// What writing an event uses of its thread, besides the block.
#[derive(Zeroable)]
#[repr(C)]
pub struct Pen {
    range_ids: Run,
    handles: Run,
    pub encoder: Encoder,
}

/// Each kind is a type, so that each call gets a path of its own with nothing left to decide.
pub trait Event: Copy {
    /// Whether it is recorded even after the window has closed.
    const IGNORES_WINDOW: bool = false;
    /// Whether its time is read again after slow work, so that the range is not charged for that work.
    const IS_START: bool = false;

    /// Returns the id or handle that the caller gets, or 0.
    fn write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Result<u64, BlockFull>;

    /// The same for the usual case alone. `None` leaves the event to [`write`](Self::write).
    #[inline(always)]
    fn try_write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Option<u64> {
        self.write(pen, payload, time).ok()
    }

    /// The length of the texts that it may have to define.
    fn text_bytes(self) -> usize {
        0
    }

    /// What the caller gets if it is dropped.
    fn result_if_dropped() -> u64 {
        0
    }
}

/// A mark, or with `IS_START` the start of a range.
#[derive(Clone, Copy)]
pub struct Named<'a, const IS_START: bool> {
    pub text: &'a [u8],
    pub domain: u32,
    pub stream: u64,
}

impl<const IS_START: bool> Event for Named<'_, IS_START> {
    const IS_START: bool = IS_START;

    #[inline(always)]
    fn write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Result<u64, BlockFull> {
        let id = IS_START.then(|| pen.range_ids.range_id());
        let message = Message::new(self.text, self.domain, self.stream);
        pen.encoder.named(payload, time, id, &message, move || domains::name(self.domain))?;
        if IS_START {
            pen.range_ids.advance();
        }
        Ok(id.unwrap_or(0))
    }

    #[inline(always)]
    fn try_write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Option<u64> {
        let id = if IS_START { Some(pen.range_ids.ready_range_id()?) } else { None };
        let message = Message { text: self.text, domain: self.domain, stream: self.stream, is_cut: false };
        pen.encoder.try_named(payload, time, id, &message)?;
        if IS_START {
            pen.range_ids.advance();
        }
        Some(id.unwrap_or(0))
    }

    fn text_bytes(self) -> usize {
        Message::new(self.text, 0, 0).text.len() + domains::name(self.domain).len()
    }

    fn result_if_dropped() -> u64 {
        if IS_START { ids::for_dropped_start() } else { 0 }
    }
}

/// The end of the range with this low half of an id.
#[derive(Clone, Copy)]
pub struct End(pub u32);

impl Event for End {
    const IGNORES_WINDOW: bool = true;

    #[inline(always)]
    fn write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Result<u64, BlockFull> {
        pen.encoder.end(payload, time, self.0).map(|()| 0)
    }

    #[inline(always)]
    fn try_write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Option<u64> {
        pen.encoder.try_end(payload, time, self.0).map(|()| 0)
    }
}

/// A pool operation. A heap or region gets its handle as it is written.
#[derive(Clone, Copy)]
pub struct Memory {
    pub domain: u32,
    pub event: MemoryEvent,
}

impl Event for Memory {
    #[inline(always)]
    fn write(self, pen: &mut Pen, payload: &mut [u32], time: Nanos) -> Result<u64, BlockFull> {
        let (Self { domain, mut event }, mut result) = (self, 0);
        if let MemoryEvent::Heap { handle, .. } | MemoryEvent::Region { handle, .. } = &mut event {
            result = pen.handles.take_handle();
            *handle = result;
        }
        pen.encoder.memory(payload, time, domain, event, move || domains::name(domain)).map(|()| result)
    }

    fn text_bytes(self) -> usize {
        domains::name(self.domain).len()
    }
}
