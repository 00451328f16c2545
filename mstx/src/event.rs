//! Marks, and the starts and ends of ranges.

use std::ffi::c_void;

use mstx_sys::client;

use crate::control::takes_event;
use crate::tool::DomainHandle;
use crate::{Argument, Domain, OwnedRange, Range, RangeId, Stream, Text};

/// Records an instant. [`mark!`](crate::mark!) does the same with a format string.
#[inline]
pub fn mark(message: impl Text) {
    mark_on(Stream::HOST, message);
}

/// Records an instant on a device stream.
#[inline]
pub fn mark_on(stream: Stream, message: impl Text) {
    Target::if_attached(None, stream, |target| target.mark(message));
}

/// Starts a range that ends when the result is dropped. [`range!`](crate::range!) does the same
/// with a format string.
#[inline]
pub fn range(message: impl Text) -> Range {
    range_on(Stream::HOST, message)
}

/// Starts a range on a device stream.
#[inline]
pub fn range_on(stream: Stream, message: impl Text) -> Range {
    Target::if_attached(None, stream, |target| target.range(message))
}

/// Ends a range by its id, which came from [`OwnedRange::into_id`] or from another language.
#[inline]
pub fn end_range(id: RangeId) {
    Target::if_attached(None, Stream::HOST, |target| target.end(id));
}

impl Stream {
    /// No stream: the event is on the host alone.
    pub const HOST: Self = Self(0);
}

impl From<*mut c_void> for Stream {
    /// Wraps an `aclrtStream`.
    fn from(stream: *mut c_void) -> Self {
        Self(stream as u64)
    }
}

/// Where an event goes, once a tool is known to be attached.
///
/// The default domain uses the core functions, which are all that the oldest tools supply.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    domain: DomainHandle,
    stream: Stream,
    arguments: &'a [Argument<'a>],
}

impl Target<'_> {
    /// Call only when a tool is attached.
    #[inline(always)]
    pub fn new(domain: Option<&Domain>, stream: Stream) -> Self {
        Self { domain: Domain::handle(domain), stream, arguments: &[] }
    }

    /// Gives the event arguments.
    #[inline(always)]
    pub fn with<'a>(self, arguments: &'a [Argument<'a>]) -> Target<'a> {
        Target { domain: self.domain, stream: self.stream, arguments }
    }

    #[inline(always)]
    pub(crate) fn if_attached<R: Default>(
        domain: Option<&Domain>,
        stream: Stream,
        act: impl FnOnce(Self) -> R,
    ) -> R {
        if takes_event() { act(Self::new(domain, stream)) } else { R::default() }
    }

    /// Records an instant.
    #[inline(always)]
    pub fn mark(self, message: impl Text) {
        let stream = self.stream.0 as *mut c_void;
        // SAFETY: the message is null or a C string, and the domain came from the tool.
        message.lend(|message| unsafe {
            match self.domain {
                domain if !self.arguments.is_empty() => {
                    client::mark_with(domain.as_raw(), message.as_ptr(), stream, self.arguments)
                }
                DomainHandle::DEFAULT => client::mark_a(message.as_ptr(), stream),
                domain => client::domain_mark_a(domain.as_raw(), message.as_ptr(), stream),
            }
        });
    }

    /// Starts a range.
    #[inline(always)]
    pub fn range(self, message: impl Text) -> Range {
        let stream = self.stream.0 as *mut c_void;
        // SAFETY: the message is null or a C string, and the domain came from the tool.
        let id = message.lend(|message| unsafe {
            match self.domain {
                domain if !self.arguments.is_empty() => {
                    client::range_start_with(domain.as_raw(), message.as_ptr(), stream, self.arguments)
                }
                DomainHandle::DEFAULT => client::range_start_a(message.as_ptr(), stream),
                domain => client::domain_range_start_a(domain.as_raw(), message.as_ptr(), stream),
            }
        });
        OwnedRange::started(self.domain, RangeId(id)).into()
    }

    #[inline(always)]
    pub(crate) fn end(self, id: RangeId) {
        drop(OwnedRange::started(self.domain, id));
    }
}
