//! The call tree: ranges by the path of ranges around them.

use std::cmp::Reverse;

use foldhash::HashMap;
use mstx_reader::{
    Context, Job, Name, NameTable, Naming, Outcome, Placement, Range, Start, ThreadId, Visitor, Walk,
};

/// Writing out every path takes time in the square of the depth.
const MAX_DEPTH: u32 = 4096;
const ROOT: u32 = 0;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: u32,
    name: u32,
    depth: u32,
    count: u64,
    total_ns: u64,
    self_ns: u64,
}

impl Node {
    #[inline(always)]
    fn add(&mut self, count: u64, total_ns: u64, self_ns: u64) {
        self.count += count;
        self.total_ns = self.total_ns.saturating_add(total_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
    }
}

#[derive(Debug)]
pub(crate) struct Paths {
    names: NameTable,
    /// A parent comes before its children.
    nodes: Vec<Node>,
    children: HashMap<(u32, u32), u32>,
    /// Each thread's innermost node.
    current: Vec<u32>,
    too_deep: u64,
}

/// Where a range counts. Its children in tasks lie under the same node.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Node(u32),
    /// Too deep, so in this node's self time.
    Below(u32),
    /// Nowhere, since it is unfinished.
    Through(u32),
}

impl Paths {
    pub fn new(job: &Job) -> Self {
        let (names, children) = Default::default();
        Self {
            names,
            nodes: vec![Node::default()],
            children,
            current: vec![ROOT; job.threads.len()],
            too_deep: 0,
        }
    }

    #[inline(always)]
    fn child(&mut self, parent: u32, name: u32) -> u32 {
        *self.children.entry((parent, name)).or_insert_with(|| {
            let depth = self.nodes[parent as usize].depth + 1;
            self.nodes.push(Node { parent, name, depth, ..Node::default() });
            self.nodes.len() as u32 - 1
        })
    }

    fn absorb(mut self, other: Self) -> Self {
        drop(other.children);
        let (names, mut numbers) = (self.names.absorb(other.names), vec![ROOT]);
        for node in &other.nodes[1..] {
            let number = self.child(numbers[node.parent as usize], names[node.name as usize]);
            self.nodes[number as usize].add(node.count, node.total_ns, node.self_ns);
            numbers.push(number);
        }
        self.too_deep += other.too_deep;
        self
    }

    /// Depth first, the largest total first.
    fn order(&self) -> Vec<u32> {
        let node = |number: &u32| &self.nodes[*number as usize];
        let mut siblings: Vec<_> = (1..self.nodes.len() as u32).collect();
        siblings.sort_unstable_by(|left, right| {
            let [left, right] = [node(left), node(right)];
            let by_name = || self.names.get(left.name).cmp(&self.names.get(right.name));
            (left.parent, Reverse(left.total_ns))
                .cmp(&(right.parent, Reverse(right.total_ns)))
                .then_with(by_name)
        });
        let mut children = vec![0..0; self.nodes.len()];
        let mut at = 0;
        for family in siblings.chunk_by(|left, right| node(left).parent == node(right).parent) {
            children[node(&family[0]).parent as usize] = at..at + family.len() as u32;
            at += family.len() as u32;
        }
        let (mut order, mut pending) = (Vec::with_capacity(siblings.len()), vec![children[0].clone()]);
        while let Some(family) = pending.last_mut() {
            let Some(number) = family.next().map(|at| siblings[at as usize]) else {
                pending.pop();
                continue;
            };
            order.push(number);
            pending.push(children[number as usize].clone());
        }
        order
    }
}

impl Visitor for Paths {
    type Label = u32;
    type Open = Place;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> u32 {
        self.names.intern(name.domain, name.group)
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, &name: &u32, context: &Context<'_, Place>) -> Place {
        let is_stacked = start.task.is_none() && start.placement == Placement::Nested;
        let parent = match context.outer {
            Some(&(Place::Node(node) | Place::Below(node) | Place::Through(node))) => node,
            None if is_stacked => self.current[start.thread.index()],
            None => ROOT,
        };
        if start.placement == Placement::Unfinished {
            return Place::Through(parent);
        }
        if self.nodes[parent as usize].depth == MAX_DEPTH {
            return Place::Below(parent);
        }
        let node = self.child(parent, name);
        if is_stacked {
            self.current[start.thread.index()] = node;
        }
        Place::Node(node)
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, place: Place) {
        match place {
            Place::Node(number) => {
                let node = &mut self.nodes[number as usize];
                if let Some(duration_ns) = range.duration_ns() {
                    node.add(1, duration_ns, range.self_ns);
                }
                if range.start.task.is_none() && range.start.placement == Placement::Nested {
                    self.current[range.start.thread.index()] = node.parent;
                }
            }
            Place::Below(number) => {
                self.nodes[number as usize].add(0, 0, range.self_ns);
                self.too_deep += 1;
            }
            Place::Through(_) => {}
        }
    }

    fn inherit(&mut self, thread: ThreadId, _: u64, &place: &Place) -> Place {
        if let Place::Through(_) = place { Place::Through(self.current[thread.index()]) } else { place }
    }
}

/// The finished ranges of one name under one path.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the usual statistics")]
pub struct TreeRow<'a> {
    /// 0 at the top. Its parent is the last row before it that is less deep.
    pub depth: u32,
    pub domain: &'a str,
    pub name: &'a str,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
}

/// The call tree of all tracks together. On a thread, a range that outlives the one around it, or that another thread
/// ends, is at the top. A task's range is always under its parent, so children's totals may exceed their parent's.
#[derive(Debug)]
pub struct Tree {
    /// What the walk found.
    pub outcome: Outcome,
    paths: Paths,
    order: Vec<u32>,
}

impl Tree {
    /// Reads the job, with names as `naming` gives them.
    pub fn new(walk: &Walk<'_>, naming: &Naming) -> Self {
        let (parts, outcome) = walk.named(naming).in_parallel(|| Paths::new(walk.job));
        Self::from_parts(parts, outcome)
    }

    pub(crate) fn from_parts(parts: Vec<Paths>, outcome: Outcome) -> Self {
        let mut paths = parts.into_iter().reduce(Paths::absorb).expect("a walk has at least one visitor");
        paths.names.freeze();
        paths.children = HashMap::default();
        Self { outcome, order: paths.order(), paths }
    }

    /// Depth first, the largest total first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = TreeRow<'_>> {
        self.order.iter().map(|&number| {
            let Node { name, depth, count, total_ns, self_ns, .. } = self.paths.nodes[number as usize];
            let (domain, name) = self.paths.names.get(name);
            TreeRow { depth: depth - 1, domain, name, count, total_ns, self_ns }
        })
    }

    /// The `limit` rows with the largest totals in or under them, in the same order. Each has its parent among them.
    pub fn heaviest(&self, limit: usize) -> Vec<TreeRow<'_>> {
        if limit >= self.order.len() {
            return self.rows().collect();
        }
        let mut weights: Vec<_> = self.paths.nodes.iter().map(|node| node.total_ns).collect();
        for (number, node) in self.paths.nodes.iter().enumerate().rev() {
            weights[node.parent as usize] = weights[node.parent as usize].max(weights[number]);
        }
        let key = |at: usize| (Reverse(weights[self.order[at] as usize]), at);
        let cut = *(0..self.order.len()).map(key).collect::<Vec<_>>().select_nth_unstable(limit).1;
        self.rows().enumerate().filter(|&(at, _)| key(at) < cut).map(|(_, row)| row).collect()
    }

    /// The time of the rows at the top.
    pub fn total_ns(&self) -> u64 {
        self.rows().filter(|row| row.depth == 0).fold(0, |sum, row| sum.saturating_add(row.total_ns))
    }

    /// How many ranges lie too deep to have rows, and the depth whose self time has them.
    pub fn too_deep(&self) -> (u64, u32) {
        (self.paths.too_deep, MAX_DEPTH)
    }
}
