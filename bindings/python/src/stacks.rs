//! `range_push` and `range_pop`: a stack of ranges for each thread, task and generator.

use std::collections::BTreeMap;
use std::ffi::CStr;

use mstx::RangeId;
use pyo3::prelude::*;

use crate::domain::Domain;
use crate::events::{self, Event};
use crate::fastcall::{Argument, Function, Outcome, Raised, add, attached, none, slow_path};
use crate::guarded::Guarded;
use crate::thread_state::ThreadState;
use crate::{generators, helpers, tasks};

type Pushed = (Option<Py<Domain>>, RangeId);

/// None is empty.
static STACKS: Guarded<BTreeMap<Owner, Vec<Pushed>>> = Guarded::new(BTreeMap::new());

/// What has a stack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Thread(usize),
    Task(usize),
    Generator(usize),
}

/// Adds the functions to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add::<RangePush, _>(module)?;
    add::<RangePop, _>(module)
}

/// Drops a stack whose owner is over. Its ranges stay open.
pub fn forget(py: Python<'_>, owner: Owner) {
    if let Some(stack) = STACKS.with(py, |stacks| stacks.remove(&owner)) {
        slow_path(|_| drop(stack));
    }
}

/// The caller's task or thread.
fn task_or_thread() -> Result<Owner, Raised> {
    let thread = ThreadState::current(attached()).filter(|&thread| tasks::are_possible(thread));
    let task = thread.map(|thread| helpers::or_default(|| tasks::current(thread))).transpose()?.flatten();
    // SAFETY: the GIL is held.
    let thread = || Owner::Thread(unsafe { pyo3::ffi::PyThreadState_Get() }.addr());
    Ok(task.map_or_else(thread, |task| Owner::Task(task.address)))
}

fn generator() -> Option<Owner> {
    generators::current(ThreadState::current(attached())?).map(|(key, _)| Owner::Generator(key))
}

struct RangePush;

impl Function<4> for RangePush {
    const NAME: &CStr = c"range_push";
    const DOC: &CStr = c"range_push(message=None, stream=None, domain=None, *, args=None)\n--\n\n\
        Start a range that range_pop ends.";
    const POSITIONAL: usize = Event::POSITIONAL;
    const KEYWORDS: &[(&CStr, usize)] = Event::KEYWORDS;

    fn call(arguments: [Argument<'_>; 4]) -> Outcome {
        let event = Event::read(arguments)?;
        if mstx::is_attached() {
            let outer = task_or_thread()?;
            let id = event.start(false)?;
            let (owner, pushed) = (generator().unwrap_or(outer), (event.domain.map(Bound::unbind), id));
            STACKS.with(attached(), |stacks| stacks.entry(owner).or_default().push(pushed));
        }
        none()
    }
}

struct RangePop;

impl Function<0> for RangePop {
    const NAME: &CStr = c"range_pop";
    const DOC: &CStr =
        c"range_pop()\n--\n\nEnd the latest range that this task or thread pushed, if there is one.";

    fn call([]: [Argument<'_>; 0]) -> Outcome {
        let py = attached();
        if STACKS.with(py, |stacks| stacks.is_empty()) {
            return none();
        }
        let pop = |owner| {
            STACKS.with(py, |stacks| match stacks.get_mut(&owner)? {
                stack if stack.len() > 1 => stack.pop(),
                _ => stacks.remove(&owner)?.pop(),
            })
        };
        let outer = task_or_thread()?;
        if let Some((domain, id)) = generator().and_then(pop).or_else(|| pop(outer)) {
            events::end(domain.map(|domain| domain.into_bound(py)).as_ref().map(Bound::get), id);
        }
        none()
    }
}
