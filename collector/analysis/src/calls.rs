//! The slowest single ranges, each with its arguments and what its children took.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashMap;
use mstx_reader::{
    Arguments, Context, Filter, Job, Name, Naming, OTHER_NAMES, Outcome, Range, Start, ThreadId, Visitor,
    Walk,
};
use serde::Serialize;

/// A call's children with still other names share a row.
const MAX_CHILD_NAMES: usize = 1000;

/// A domain and a name.
type Title = (String, String);

/// One finished range.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields of `Name`, `Context` and `Range`")]
pub struct Call {
    pub domain: String,
    pub name: String,
    pub start: Start,
    pub parent_id: Option<u64>,
    pub duration_ns: u64,
    pub self_ns: u64,
    pub arguments: Arguments,
    /// The largest total first.
    pub children: Vec<Children>,
}

/// The finished ranges of one name whose parent is a [`Call`].
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the usual statistics")]
pub struct Children {
    pub domain: String,
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
}

struct Slowest {
    limit: usize,
    calls: Vec<Call>,
    /// There are enough calls of at least this length.
    floor_ns: u64,
}

impl Slowest {
    fn trim(&mut self) {
        self.calls.sort_by_key(|call| {
            (Reverse(call.duration_ns), call.start.time, call.start.thread, call.start.id)
        });
        self.calls.truncate(self.limit);
        self.floor_ns = self.calls.last().map_or(0, |call| call.duration_ns);
    }
}

impl Visitor for Slowest {
    type Label = Rc<Title>;
    type Open = (Rc<Title>, Option<u64>);
    const NEEDS_PARENTS: bool = true;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Rc<Title> {
        Rc::new((name.domain.to_owned(), name.text.to_owned()))
    }

    #[inline(always)]
    fn start(&mut self, _: &Start, title: &Rc<Title>, context: &Context<'_, Self::Open>) -> Self::Open {
        (title.clone(), context.parent)
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, (title, parent_id): Self::Open) {
        if let Some(duration_ns) = range.duration_ns().filter(|&time| time >= self.floor_ns) {
            let ((domain, name), &Range { start, self_ns, .. }) = (Rc::unwrap_or_clone(title), range);
            let (arguments, children) = (range.arguments.clone(), Vec::new());
            self.calls.push(Call {
                domain,
                name,
                start,
                parent_id,
                duration_ns,
                self_ns,
                arguments,
                children,
            });
            if self.calls.len() / 2 >= self.limit {
                self.trim();
            }
        }
    }
}

struct ChildTimer<'a> {
    job: &'a Job,
    /// Each call's index, by its process and id.
    calls: &'a HashMap<(usize, u64), usize>,
    /// By that index: the count and total of each name.
    sums: HashMap<usize, HashMap<Title, (u64, u64)>>,
}

impl Visitor for ChildTimer<'_> {
    type Label = Rc<Title>;
    type Open = Option<(usize, Rc<Title>)>;
    const NEEDS_SURVEY: bool = false;
    const NEEDS_PARENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Rc<Title> {
        Rc::new((name.domain.to_owned(), name.group.to_owned()))
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, title: &Rc<Title>, context: &Context<'_, Self::Open>) -> Self::Open {
        let call = self.calls.get(&(self.job.thread(start.thread).process, context.parent?))?;
        Some((*call, title.clone()))
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, open: Self::Open) {
        if let Some(((call, title), duration_ns)) = open.zip(range.duration_ns()) {
            let sums = self.sums.entry(call).or_default();
            let has_room = sums.len() < MAX_CHILD_NAMES;
            let (count, total_ns) = match sums.get_mut(&*title) {
                Some(sum) => sum,
                None if has_room => sums.entry(Rc::unwrap_or_clone(title)).or_default(),
                None => sums.entry((title.0.clone(), OTHER_NAMES.to_owned())).or_default(),
            };
            (*count, *total_ns) = (*count + 1, total_ns.saturating_add(duration_ns));
        }
    }
}

/// Reads the job for its `limit` slowest ranges, the slowest first, and their processes again for their children,
/// with names as `naming` gives them.
pub fn slowest_calls(walk: &Walk<'_>, naming: &Naming, limit: usize) -> (Vec<Call>, Outcome) {
    let (job, new) = (walk.job, || Slowest { limit, calls: Vec::new(), floor_ns: 0 });
    let (parts, outcome) = walk.named(naming).in_parallel(new);
    let mut all = Slowest { calls: parts.into_iter().flat_map(|part| part.calls).collect(), ..new() };
    all.trim();

    let key = |call: &Call| (job.thread(call.start.thread).process, call.start.id);
    let calls: &HashMap<_, _> = &all.calls.iter().map(key).zip(0..).collect();
    let pids: foldhash::HashSet<_> = calls.keys().map(|key| job.processes[key.0].pid).collect();
    if !calls.is_empty() {
        // The filter chose the calls. Any range may be their child.
        let filter = &Filter { pids: pids.into_iter().collect(), ..Filter::default() };
        let (timers, _) = Walk { filter, ..walk.named(naming) }.in_parallel(|| ChildTimer {
            job,
            calls,
            sums: HashMap::default(),
        });
        // Where threads are read apart, a call's children are on its own.
        for (call, sums) in timers.into_iter().flat_map(|timer| timer.sums) {
            let children = &mut all.calls[call].children;
            children.extend(sums.into_iter().map(|((domain, name), (count, total_ns))| Children {
                domain,
                name,
                count,
                total_ns,
            }));
            children.sort_by_cached_key(|it| (Reverse(it.total_ns), it.name.clone(), it.domain.clone()));
        }
    }
    (all.calls, outcome)
}
