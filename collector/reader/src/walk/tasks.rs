//! The tracks that are not threads: how their ranges nest, whose children they are, and their self times.
//!
//! A task's ranges start on any thread, so their ids say nothing of their order. Each task links its own instead.

use foldhash::HashMap;
use mstx_format::TrackId;

use super::{Context, Placement, Task};
use crate::{Arguments, Timestamp};

/// An index into the nodes. Every other range has this one, which is out of bounds.
pub(super) const NO_NODE: u32 = u32::MAX;

/// A range that may have ended since, and left its node to another.
#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub id: u64,
    pub node: u32,
}

/// What the ranges that start at some place lie under.
#[derive(Clone)]
pub(super) struct Ancestry<Open> {
    pub parent: Option<Parent>,
    /// What the visitor keeps of the nearest selected ancestor.
    pub outer: Option<Open>,
}

impl<Open> Ancestry<Open> {
    pub const NONE: Self = Self { parent: None, outer: None };
}

#[derive(Clone)]
struct State<Open> {
    ancestry: Ancestry<Open>,
    device: Option<u32>,
    innermost: u32,
    /// The innermost of the ranges that may yet turn out nested.
    nest: u32,
    /// If not, it is forgotten whenever it has no open range.
    is_kept: bool,
}

impl<Open> State<Open> {
    const NEW: Self =
        Self { ancestry: Ancestry::NONE, device: None, innermost: NO_NODE, nest: NO_NODE, is_kept: false };
}

/// An open range.
#[derive(Clone)]
struct Node<Open> {
    /// `None` once it has ended.
    id: Option<u64>,
    task: Task,
    parent: Option<Parent>,
    /// The `outer` of its children.
    outer: Option<Open>,
    /// Its neighbours among the task's open ranges, and the next in the nest.
    older: u32,
    newer: u32,
    nest: u32,
    is_crossing: bool,
    open_children: u32,
    /// When it started, or a child last ended.
    accounted: Timestamp,
    self_ns: u64,
}

impl<Open> Node<Open> {
    fn account(&mut self, now: Timestamp) {
        if self.open_children == 0 {
            self.self_ns += now.since(self.accounted);
        }
        self.accounted = self.accounted.max(now);
    }
}

/// The tasks and streams of a process, in memory that depends on how many are alive.
#[derive(Clone)]
pub(super) struct Tasks<Open> {
    states: HashMap<TrackId, State<Open>>,
    nodes: Vec<Node<Open>>,
    free: Vec<u32>,
}

impl<Open: Clone> Tasks<Open> {
    pub fn new() -> Self {
        Self { states: HashMap::default(), nodes: Vec::new(), free: Vec::new() }
    }

    pub fn begin(&mut self, task: TrackId, ancestry: Ancestry<Open>, device: Option<u32>) {
        if ancestry.parent.is_some() || device.is_some() {
            let state = self.states.entry(task).or_insert(State::NEW);
            *state = State { ancestry, device, is_kept: true, ..*state };
        }
    }

    pub fn forget(&mut self, task: TrackId) {
        match self.states.get_mut(&task) {
            Some(state) if state.innermost != NO_NODE => state.is_kept = false,
            _ => drop(self.states.remove(&task)),
        }
    }

    fn innermost<'a>(nodes: &'a [Node<Open>], state: &'a State<Open>) -> (Option<Parent>, Option<&'a Open>) {
        match nodes.get(state.innermost as usize) {
            Some(node) => (node.id.map(|id| Parent { id, node: state.innermost }), node.outer.as_ref()),
            None => (state.ancestry.parent, state.ancestry.outer.as_ref()),
        }
    }

    /// That of a range which would start on the task now.
    pub fn ancestry(&self, task: TrackId) -> Ancestry<Open> {
        let (parent, outer) =
            self.states.get(&task).map(|it| Self::innermost(&self.nodes, it)).unwrap_or_default();
        Ancestry { parent, outer: outer.cloned() }
    }

    /// That of the children of an open range.
    pub fn ancestry_under(&self, parent: Parent) -> Option<Ancestry<Open>> {
        Some(Ancestry { parent: Some(parent), outer: self.nodes.get(parent.node as usize)?.outer.clone() })
    }

    pub fn context<'a>(&'a self, task: TrackId, arguments: &'a Arguments) -> Context<'a, Open> {
        let state = self.states.get(&task);
        let (parent, outer) = state.map(|state| Self::innermost(&self.nodes, state)).unwrap_or_default();
        let task = Some(Task { id: task.0, device: state.and_then(|state| state.device) });
        Context { task, parent: parent.map(|parent| parent.id), arguments, outer }
    }

    /// Opens a range, and returns its node.
    pub fn start(&mut self, task: TrackId, id: u64, time: Timestamp, open: Option<&Open>) -> u32 {
        let state = self.states.entry(task).or_insert(State::NEW);
        let (parent, outer) = Self::innermost(&self.nodes, state);
        let at = self.free.pop().unwrap_or(self.nodes.len() as u32);
        let node = Node {
            id: Some(id),
            task: Task { id: task.0, device: state.device },
            parent,
            outer: open.or(outer).cloned(),
            older: state.innermost,
            newer: NO_NODE,
            nest: state.nest,
            is_crossing: false,
            open_children: 0,
            accounted: time,
            self_ns: 0,
        };
        (state.innermost, state.nest) = (at, at);
        if let Some(older) = self.nodes.get_mut(node.older as usize) {
            older.newer = at;
        }
        self.cover(parent, time, 1);
        super::put(&mut self.nodes, at as usize, node);
        at
    }

    /// Changes the number of a range's open children, if it is itself open in a task.
    fn cover(&mut self, parent: Option<Parent>, now: Timestamp, change: i32) {
        if let Some(Parent { id, node }) = parent
            && let Some(node) = self.nodes.get_mut(node as usize).filter(|node| node.id == Some(id))
        {
            node.account(now);
            node.open_children = node.open_children.saturating_add_signed(change);
        }
    }

    /// Closes a range, and returns its task, its placement and its self time. After the first that is unfinished,
    /// all must be.
    pub fn end(&mut self, at: u32, end: Option<Timestamp>) -> (Task, Placement, u64) {
        let node = &mut self.nodes[at as usize];
        let task = node.task;
        let Some(end) = end else { return (task, Placement::Unfinished, 0) };
        let state =
            self.states.get_mut(&TrackId(task.id)).expect("a task is kept while it has an open range");
        node.account(end);
        (node.id, node.outer) = (None, None);
        let Node { parent, older, newer, nest, is_crossing, self_ns, .. } = *node;
        if !is_crossing {
            // Ranges that started inside this one and outlive it leave the nest with it.
            let mut inner = std::mem::replace(&mut state.nest, nest);
            while inner != at {
                self.nodes[inner as usize].is_crossing = true;
                inner = self.nodes[inner as usize].nest;
            }
        }
        *self.nodes.get_mut(newer as usize).map_or(&mut state.innermost, |newer| &mut newer.older) = older;
        if let Some(older) = self.nodes.get_mut(older as usize) {
            older.newer = newer;
        }
        if state.innermost == NO_NODE && !state.is_kept {
            self.states.remove(&TrackId(task.id));
        }
        self.free.push(at);
        self.cover(parent, end, -1);
        (task, if is_crossing { Placement::Crossing } else { Placement::Nested }, self_ns)
    }
}
