//! Marks, ranges and counters.

use std::ffi::{CStr, c_char, c_void};

use mstx::{RangeId, Stream, Text};
use mstx_sys::{client, mstxDomainHandle_t};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::arguments::{self, MessageArgument, escape_surrogates, wrong_type};
use crate::domain::{self, Domain};
use crate::fastcall::{Argument, Function, Outcome, Raised, add, integer, none};
use crate::{tracks, values};

/// Adds the functions to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add::<Mark, _>(module)?;
    add::<RangeStart, _>(module)?;
    add::<CallStart, _>(module)?;
    add::<RangeEnd, _>(module)?;
    add::<Counter, _>(module)?;
    add::<GetToolId, _>(module)
}

/// What a mark or the start of a range says.
pub struct Event<'py> {
    pub message: MessageArgument<'py>,
    pub stream: Stream,
    pub domain: Option<Bound<'py, Domain>>,
    pub args: Option<Bound<'py, PyDict>>,
}

impl<'py> Event<'py> {
    pub const POSITIONAL: usize = 3;
    pub const KEYWORDS: &'static [(&'static CStr, usize)] =
        &[(c"args", 3), (c"domain", 2), (c"message", 0), (c"stream", 1)];

    #[inline(always)]
    pub fn read([message, stream, in_domain, args]: [Argument<'py>; 4]) -> Result<Self, Raised> {
        Ok(Self {
            message: arguments::message(message)?,
            stream: arguments::stream(stream)?,
            domain: domain::domain(in_domain)?,
            args: values::dictionary(args)?,
        })
    }

    #[inline(always)]
    fn domain(&self) -> Option<&Domain> {
        self.domain.as_ref().map(Bound::get)
    }

    /// Calls one of the client's functions that take arguments.
    fn send<R>(
        &self,
        function: unsafe fn(mstxDomainHandle_t, *const c_char, *mut c_void, &[client::Argument<'_>]) -> R,
        arguments: &[client::Argument<'_>],
    ) -> R {
        let (domain, stream) = (domain::handle(self.domain()), self.stream.0 as *mut c_void);
        // SAFETY: the message is null or a C string, and the domain came from the tool.
        self.message.lend(|message| unsafe { function(domain, message.as_ptr(), stream, arguments) })
    }

    #[inline(always)]
    fn mark(&self) -> Result<(), Raised> {
        if let Some(args) = for_collector(&self.args) {
            return values::lend(args, |arguments| tracks::mark(|| self.send(client::mark_with, arguments)));
        }
        tracks::mark(
            #[inline(always)]
            || match self.domain() {
                Some(domain) => domain.inner.mark_on(self.stream, self.message),
                None => mstx::mark_on(self.stream, self.message),
            },
        )
    }

    /// Starts a range. `is_block` says that the caller's `with` block or call will end it.
    #[inline(always)]
    pub fn start(&self, is_block: bool) -> Result<RangeId, Raised> {
        if let Some(args) = for_collector(&self.args) {
            return values::lend(args, |arguments| {
                tracks::start(is_block, || RangeId(self.send(client::range_start_with, arguments)))
            });
        }
        tracks::start(
            is_block,
            #[inline(always)]
            || match self.domain() {
                Some(domain) => domain.inner.range_on(self.stream, self.message).into_owned().into_id(),
                None => mstx::range_on(self.stream, self.message).into_owned().into_id(),
            },
        )
    }
}

/// The arguments, if there are any and the tool takes them.
#[inline(always)]
fn for_collector<'a, 'py>(args: &'a Option<Bound<'py, PyDict>>) -> Option<&'a Bound<'py, PyDict>> {
    args.as_ref().filter(|args| client::has_collector() && !args.is_empty())
}

/// Ends a range of a domain, or of the default one.
#[inline(always)]
pub fn end(domain: Option<&Domain>, id: RangeId) {
    tracks::before_end(id);
    match domain {
        Some(domain) => domain.inner.end_range(id),
        None => mstx::end_range(id),
    }
}

struct Mark;

impl Function<4> for Mark {
    const NAME: &CStr = c"mark";
    const DOC: &CStr =
        c"mark(message=None, stream=None, domain=None, *, args=None)\n--\n\nRecord an instant.";
    const POSITIONAL: usize = Event::POSITIONAL;
    const KEYWORDS: &[(&CStr, usize)] = Event::KEYWORDS;

    #[inline(always)]
    fn call(arguments: [Argument<'_>; 4]) -> Outcome {
        Event::read(arguments)?.mark()?;
        none()
    }
}

struct RangeStart;

impl Function<4> for RangeStart {
    const NAME: &CStr = c"range_start";
    const DOC: &CStr = c"range_start(message=None, stream=None, domain=None, *, args=None)\n--\n\n\
        Start a range, and return its id.";
    const POSITIONAL: usize = Event::POSITIONAL;
    const KEYWORDS: &[(&CStr, usize)] = Event::KEYWORDS;

    #[inline(always)]
    fn call(arguments: [Argument<'_>; 4]) -> Outcome {
        integer(Event::read(arguments)?.start(false)?.0)
    }
}

struct CallStart;

impl Function<4> for CallStart {
    const NAME: &CStr = c"call_start";
    const DOC: &CStr = c"call_start(message=None, stream=None, domain=None, args=None, /)\n--\n\n\
        Start a range that ends before the caller does.";

    #[inline(always)]
    fn call(arguments: [Argument<'_>; 4]) -> Outcome {
        integer(Event::read(arguments)?.start(true)?.0)
    }
}

struct RangeEnd;

impl Function<3> for RangeEnd {
    const NAME: &CStr = c"range_end";
    const DOC: &CStr = c"range_end(rangeId=0, domain=None, *, args=None)\n--\n\n\
        End a range, from any thread or task. The keyword range_id works too.";
    const POSITIONAL: usize = 2;
    const KEYWORDS: &[(&CStr, usize)] = &[(c"domain", 1), (c"args", 2), (c"rangeId", 0), (c"range_id", 0)];

    #[inline(always)]
    fn call([id, in_domain, args]: [Argument<'_>; 3]) -> Outcome {
        let (id, domain, args) =
            (arguments::range_id(id)?, domain::domain(in_domain)?, values::dictionary(args)?);
        let domain = domain.as_ref().map(Bound::get);
        match for_collector(&args) {
            None => end(domain, id),
            Some(args) => values::lend(args, |arguments| {
                tracks::before_end(id);
                // SAFETY: the domain came from the tool, and an id is only a number.
                unsafe { client::range_end_with(domain::handle(domain), id.0, arguments) };
                Ok(())
            })?,
        }
        none()
    }
}

struct Counter;

impl Function<3> for Counter {
    const NAME: &CStr = c"counter";
    const DOC: &CStr =
        c"counter(name, value, domain=None)\n--\n\nRecord that a quantity has this value from now on.";
    const KEYWORDS: &[(&CStr, usize)] = &[(c"domain", 2), (c"name", 0), (c"value", 1)];

    #[inline(always)]
    fn call([name, value, in_domain]: [Argument<'_>; 3]) -> Outcome {
        let (Some(name), Some(value)) = (name, value) else {
            return Err(Raised::by(|| PyTypeError::new_err("counter() needs a name and a value")));
        };
        if !name.is_instance_of::<PyString>() {
            return Err(wrong_type("name", "a str", name));
        }
        let (value, domain) = (values::numeric(value)?, domain::domain(in_domain)?);
        if client::has_collector() {
            let (domain, value) = (domain::handle(domain.as_ref().map(Bound::get)), values::sample(&value)?);
            // SAFETY: the domain came from the tool.
            let send = |name: &[u8]| unsafe { client::counter(domain, name, value) };
            values::text(&name).map_or_else(|| send(escape_surrogates(name).as_bytes()), send);
        }
        none()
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
