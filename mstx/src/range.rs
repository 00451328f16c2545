//! The guards that end ranges.

use std::marker::PhantomData;

use mstx_sys::client;

use crate::tool::DomainHandle;
use crate::{Argument, RangeId};

/// A range that ends when it is dropped, on the thread that started it.
///
/// It is not `Send`, so the compiler catches one that would drift to another thread, where reports
/// could not nest it. The default value is no range.
///
/// ```compile_fail
/// let range = mstx::range!("stays here");
/// std::thread::spawn(move || drop(range));
/// ```
#[derive(Debug, Default)]
#[must_use = "the range ends when this is dropped: bind it, as in `let _range = ...`"]
pub struct Range {
    range: OwnedRange,
    this_thread: PhantomData<*const ()>,
}

impl Range {
    /// Ends the range now.
    #[inline]
    pub fn end(self) {}

    /// Ends the range now, and adds [`args!`](crate::args!) to its arguments.
    #[inline]
    pub fn end_with(self, arguments: &[Argument<'_>]) {
        self.range.end_with(arguments);
    }

    /// Its id, for [`Task::under`](crate::Task::under): 0 if there is no tool.
    #[inline]
    pub fn id(&self) -> RangeId {
        self.range.id()
    }

    /// Lets the range move to another thread, or live across an `.await`.
    #[inline]
    pub fn into_owned(self) -> OwnedRange {
        self.range
    }
}

impl From<OwnedRange> for Range {
    #[inline]
    fn from(range: OwnedRange) -> Self {
        Self { range, this_thread: PhantomData }
    }
}

/// A range that ends when it is dropped, on any thread. The default value is no range.
///
/// ```
/// let request = mstx::owned_range!("request");
/// std::thread::spawn(move || request.end()).join().unwrap();
/// ```
#[derive(Debug, Default)]
#[must_use = "the range ends when this is dropped: bind it, as in `let _range = ...`"]
pub struct OwnedRange {
    // Id 0 cannot stand for "no range", since one of Huawei's tools numbers from 0.
    open: Option<(DomainHandle, RangeId)>,
}

impl OwnedRange {
    #[inline(always)]
    pub(crate) fn started(domain: DomainHandle, id: RangeId) -> Self {
        Self { open: Some((domain, id)) }
    }

    /// Ends the range now.
    #[inline]
    pub fn end(self) {}

    /// As [`Range::end_with`].
    #[inline]
    pub fn end_with(mut self, arguments: &[Argument<'_>]) {
        if let Some((domain, id)) = self.open.take() {
            // SAFETY: the domain came from the tool, and an id is only a number.
            unsafe { client::range_end_with(domain.as_raw(), id.0, arguments) }
        }
    }

    /// As [`Range::id`].
    #[inline]
    pub fn id(&self) -> RangeId {
        self.open.map_or(RangeId(0), |(_, id)| id)
    }

    #[cfg(feature = "tracing")]
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Leaves the range open, and gives the id that ends it: 0 if there is no tool.
    ///
    /// ```
    /// let id = mstx::owned_range!("handed to C").into_id();
    /// mstx::end_range(id);
    /// ```
    #[inline]
    pub fn into_id(mut self) -> RangeId {
        self.open.take().map_or(RangeId(0), |(_, id)| id)
    }
}

impl Drop for OwnedRange {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the domain came from the tool, and an id is only a number.
        unsafe {
            match self.open {
                _ if cfg!(feature = "disabled") => {}
                None => {}
                Some((DomainHandle::DEFAULT, id)) => client::range_end(id.0),
                Some((domain, id)) => client::domain_range_end(domain.as_raw(), id.0),
            }
        }
    }
}
