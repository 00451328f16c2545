//! Named groups of events.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use mstx_sys::{client, mstxDomainHandle_t};

use crate::event::Target;
use crate::tool::DomainHandle;
use crate::{Heap, Number, Range, RangeId, Region, Regions, Stream, Text, VirtualRange};

/// Null will not do, since a tool may answer with it.
const NOT_CREATED: usize = usize::MAX;

/// A named group of events, which tools can filter by.
///
/// The tool hears of it at its first use. Domains of one name are one domain across the process, so
/// dropping this value does not destroy it.
///
/// ```
/// static IO: mstx::Domain = mstx::Domain::new("io");
///
/// mstx::mark!(domain: IO, "opened");
/// let _read = IO.range("read");
/// ```
#[derive(Debug)]
pub struct Domain {
    name: Cow<'static, str>,
    handle: AtomicUsize,
}

impl Domain {
    /// A domain whose name is known at compile time.
    pub const fn new(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), handle: AtomicUsize::new(NOT_CREATED) }
    }

    /// A domain whose name is made at run time.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Cow::Owned(name.into()), handle: AtomicUsize::new(NOT_CREATED) }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As [`mark`](crate::mark()), in this domain.
    #[inline]
    pub fn mark(&self, message: impl Text) {
        self.mark_on(Stream::HOST, message);
    }

    /// As [`mark_on`](crate::mark_on), in this domain.
    #[inline]
    pub fn mark_on(&self, stream: Stream, message: impl Text) {
        Target::if_attached(Some(self), stream, |target| target.mark(message));
    }

    /// As [`range`](crate::range()), in this domain.
    #[inline]
    pub fn range(&self, message: impl Text) -> Range {
        self.range_on(Stream::HOST, message)
    }

    /// As [`range_on`](crate::range_on), in this domain.
    #[inline]
    pub fn range_on(&self, stream: Stream, message: impl Text) -> Range {
        Target::if_attached(Some(self), stream, |target| target.range(message))
    }

    /// As [`end_range`](crate::end_range), for a range of this domain.
    #[inline]
    pub fn end_range(&self, id: RangeId) {
        Target::if_attached(Some(self), Stream::HOST, |target| target.end(id));
    }

    /// As [`counter`](crate::counter), in this domain.
    #[inline]
    pub fn counter(&self, name: &str, value: impl Number) {
        crate::value::sample(Some(self), name, value);
    }

    /// As [`Heap::new`], in this domain.
    pub fn heap(&self, range: VirtualRange) -> Heap {
        Heap::register(Some(self.clone()), range)
    }

    /// As [`Region::new`], in this domain.
    #[inline]
    pub fn region(&self, range: VirtualRange) -> Region<'static> {
        Region::register(Some(self), None, range)
    }

    /// As [`Regions::new`], in this domain.
    pub fn regions(&self, ranges: impl IntoIterator<Item = VirtualRange>) -> Regions<'static> {
        Regions::register(Some(self), None, ranges)
    }

    /// Ask only once a tool is attached: the answer is kept.
    #[inline(always)]
    pub(crate) fn handle(domain: Option<&Self>) -> DomainHandle {
        let Some(domain) = domain else { return DomainHandle::DEFAULT };
        match domain.handle.load(Ordering::Acquire) {
            NOT_CREATED => domain.create(),
            handle => DomainHandle(handle),
        }
    }

    /// Threads may race here, since a tool gives one name the same handle.
    #[cold]
    fn create(&self) -> DomainHandle {
        // SAFETY: the name is a C string.
        let handle = self.name.lend(|name| unsafe { client::domain_create_a(name.as_ptr()) }) as usize;
        self.handle.store(handle, Ordering::Release);
        DomainHandle(handle)
    }
}

impl Clone for Domain {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), handle: AtomicUsize::new(self.handle.load(Ordering::Acquire)) }
    }
}

impl DomainHandle {
    #[inline(always)]
    pub(crate) fn as_raw(self) -> mstxDomainHandle_t {
        self.0 as mstxDomainHandle_t
    }
}
