//! Marks and ranges: the vendor's four functions, and their forms with a domain.

use std::ffi::CStr;

use mstx::{Range, Stream};
use pyo3::prelude::*;

use crate::arguments::{self, MessageArgument};
use crate::domain::{Domain, domain};
use crate::fastcall::{Argument, Function, Outcome, add, integer, none};

/// Adds the functions to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add::<Mark, _>(module)?;
    add::<RangeStart, _>(module)?;
    add::<RangeEnd, _>(module)?;
    add::<GetToolId, _>(module)?;
    add::<DomainMark, _>(module)?;
    add::<DomainRangeStart, _>(module)?;
    add::<DomainRangeEnd, _>(module)
}

/// Starts a range in a domain, or in the default one.
#[inline(always)]
pub fn start(domain: Option<&Domain>, stream: Stream, message: MessageArgument<'_>) -> Range {
    match domain {
        Some(domain) => domain.inner.range_on(stream, message),
        None => mstx::range_on(stream, message),
    }
}

struct Mark;

impl Function<2> for Mark {
    const NAME: &CStr = c"mark";
    const DOC: &CStr = c"mark(message=None, stream=None)\n--\n\nRecord an instant.";
    const KEYWORDS: &[(&CStr, usize)] = &[(c"message", 0), (c"stream", 1)];

    #[inline(always)]
    fn call([message, stream]: [Argument<'_>; 2]) -> Outcome {
        DomainMark::call([None, message, stream])
    }
}

struct RangeStart;

impl Function<2> for RangeStart {
    const NAME: &CStr = c"range_start";
    const DOC: &CStr = c"range_start(message=None, stream=None)\n--\n\nStart a range, and return its id.";
    const KEYWORDS: &[(&CStr, usize)] = Mark::KEYWORDS;

    #[inline(always)]
    fn call([message, stream]: [Argument<'_>; 2]) -> Outcome {
        DomainRangeStart::call([None, message, stream])
    }
}

struct RangeEnd;

impl Function<1> for RangeEnd {
    const NAME: &CStr = c"range_end";
    const DOC: &CStr =
        c"range_end(rangeId=0)\n--\n\nEnd a range, from any thread. The keyword range_id works too.";
    const KEYWORDS: &[(&CStr, usize)] = &[(c"rangeId", 0), (c"range_id", 0)];

    #[inline(always)]
    fn call([id]: [Argument<'_>; 1]) -> Outcome {
        DomainRangeEnd::call([None, id])
    }
}

struct GetToolId;

impl Function<0> for GetToolId {
    const NAME: &CStr = c"get_tool_id";
    const DOC: &CStr =
        c"get_tool_id()\n--\n\nReturn the attached tool's id: 0x2000 for the collector, 0 for none.";

    fn call([]: [Argument<'_>; 0]) -> Outcome {
        integer(mstx::tool_id())
    }
}

struct DomainMark;

impl Function<3> for DomainMark {
    const NAME: &CStr = c"domain_mark";
    const DOC: &CStr = c"domain_mark(domain=None, message=None, stream=None, /)\n--\n\n";

    #[inline(always)]
    fn call([in_domain, message, stream]: [Argument<'_>; 3]) -> Outcome {
        let (message, stream) = (arguments::message(message)?, arguments::stream(stream)?);
        match domain(in_domain)? {
            Some(domain) => domain.get().inner.mark_on(stream, message),
            None => mstx::mark_on(stream, message),
        }
        none()
    }
}

struct DomainRangeStart;

impl Function<3> for DomainRangeStart {
    const NAME: &CStr = c"domain_range_start";
    const DOC: &CStr = c"domain_range_start(domain=None, message=None, stream=None, /)\n--\n\n";

    #[inline(always)]
    fn call([in_domain, message, stream]: [Argument<'_>; 3]) -> Outcome {
        let (message, stream) = (arguments::message(message)?, arguments::stream(stream)?);
        let range = start(domain(in_domain)?.as_ref().map(Bound::get), stream, message);
        integer(range.into_owned().into_id().0)
    }
}

struct DomainRangeEnd;

impl Function<2> for DomainRangeEnd {
    const NAME: &CStr = c"domain_range_end";
    const DOC: &CStr = c"domain_range_end(domain=None, range_id=0, /)\n--\n\n";

    #[inline(always)]
    fn call([in_domain, id]: [Argument<'_>; 2]) -> Outcome {
        let id = arguments::range_id(id)?;
        match domain(in_domain)? {
            Some(domain) => domain.get().inner.end_range(id),
            None => mstx::end_range(id),
        }
        none()
    }
}
