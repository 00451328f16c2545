//! Disjoint spans of addresses, in order.
//!
//! This is a B+ tree of three fixed levels, so that a caller can have the leaves of many addresses fetched at once.
//! With a million regions live and used in scattered order, that halves the analysis's time against a `BTreeMap`.

const MAX_EXTENTS: usize = 32;
const MAX_LEAVES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Extent {
    pub start: u64,
    pub end: u64,
    pub slot: u32,
}

/// Child `i` holds the starts from `bounds[i]` up to the next bound.
struct Branch<T> {
    bounds: Vec<u64>,
    children: Vec<T>,
}

impl<T> Branch<T> {
    fn of(child: T) -> Self {
        Self { bounds: vec![0], children: vec![child] }
    }

    #[inline(always)]
    fn find(&self, address: u64) -> usize {
        self.bounds.partition_point(|&bound| bound <= address) - 1
    }

    fn insert(&mut self, index: usize, bound: u64, child: T) {
        self.bounds.insert(index, bound);
        self.children.insert(index, child);
    }

    /// Gives a child's addresses to its neighbour.
    fn remove(&mut self, index: usize) {
        self.bounds.remove(index.max(1));
        self.children.remove(index);
    }
}

type Leaf = Vec<Extent>;
/// The index of a branch, and of a leaf in it.
type Path = (usize, usize);

pub(super) struct Extents {
    /// No leaf is empty, unless it is the only one.
    root: Branch<Branch<Leaf>>,
    /// The leaf used last, and the starts that it is for.
    finger: (Path, std::ops::Range<u64>),
}

impl Default for Extents {
    fn default() -> Self {
        Self { root: Branch::of(Branch::of(Vec::new())), finger: Default::default() }
    }
}

impl Extents {
    #[inline(always)]
    fn leaf(&self, (branch, leaf): Path) -> &[Extent] {
        &self.root.children[branch].children[leaf]
    }

    #[inline(always)]
    fn search(&self, address: u64) -> Path {
        let branch = self.root.find(address);
        (branch, self.root.children[branch].find(address))
    }

    /// The leaf for `address`, and the place in it of the first extent that does not start earlier.
    #[inline(always)]
    fn locate(&mut self, address: u64) -> (Path, usize) {
        if !self.finger.1.contains(&address) {
            let (branch, leaf) = self.search(address);
            let bounds = &self.root.children[branch].bounds;
            let next = bounds.get(leaf + 1).or_else(|| self.root.bounds.get(branch + 1));
            self.finger = ((branch, leaf), bounds[leaf]..next.copied().unwrap_or(u64::MAX));
        }
        let path = self.finger.0;
        (path, self.leaf(path).partition_point(|extent| extent.start < address))
    }

    #[inline(always)]
    pub fn starting_at(&mut self, address: u64) -> Option<u32> {
        let (path, at) = self.locate(address);
        self.leaf(path).get(at).filter(|extent| extent.start == address).map(|extent| extent.slot)
    }

    /// An extent that shares an address with this span.
    #[inline(always)]
    pub fn overlapping(&mut self, start: u64, end: u64) -> Option<u32> {
        let (path, at) = self.locate(start);
        let leaf = self.leaf(path);
        let before = leaf[..at].last().or_else(|| self.leaf(self.previous(path)?).last());
        let after = leaf.get(at).or_else(|| self.leaf(self.next(path)?).first());
        let before = before.filter(|extent| extent.end > start);
        before.or(after.filter(|extent| extent.start < end)).map(|extent| extent.slot)
    }

    fn previous(&self, (branch, leaf): Path) -> Option<Path> {
        leaf.checked_sub(1).map(|leaf| (branch, leaf)).or_else(|| {
            let branch = branch.checked_sub(1)?;
            Some((branch, self.root.children[branch].children.len() - 1))
        })
    }

    fn next(&self, (branch, leaf): Path) -> Option<Path> {
        if leaf + 1 < self.root.children[branch].children.len() {
            Some((branch, leaf + 1))
        } else {
            (branch + 1 < self.root.children.len()).then_some((branch + 1, 0))
        }
    }

    /// The extents that start in this span.
    pub fn within(&self, start: u64, end: u64) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(self.search(start)), |&path| self.next(path))
            .flat_map(|path| self.leaf(path))
            .skip_while(move |extent| extent.start < start)
            .take_while(move |extent| extent.start < end)
            .map(|extent| extent.slot)
    }

    /// Adds an extent that is not empty and overlaps none.
    #[inline(always)]
    pub fn insert(&mut self, extent: Extent) {
        let (path, at) = self.locate(extent.start);
        let leaf = &mut self.root.children[path.0].children[path.1];
        leaf.insert(at, extent);
        if leaf.len() == MAX_EXTENTS {
            self.split(path);
        }
    }

    #[inline(never)]
    fn split(&mut self, (index, leaf): Path) {
        self.finger = Default::default();
        let branch = &mut self.root.children[index];
        let mut upper = Vec::with_capacity(MAX_EXTENTS);
        upper.extend(branch.children[leaf].drain(MAX_EXTENTS / 2..));
        branch.insert(leaf + 1, upper[0].start, upper);
        if branch.children.len() == MAX_LEAVES {
            let half = MAX_LEAVES / 2;
            let upper =
                Branch { bounds: branch.bounds.split_off(half), children: branch.children.split_off(half) };
            self.root.insert(index + 1, upper.bounds[0], upper);
        }
    }

    /// Removes the extent that starts here, which must exist.
    #[inline(always)]
    pub fn remove(&mut self, start: u64) {
        let (path, at) = self.locate(start);
        let leaf = &mut self.root.children[path.0].children[path.1];
        leaf.remove(at);
        if leaf.is_empty() {
            self.drop_leaf(path);
        }
    }

    fn drop_leaf(&mut self, (branch, leaf): Path) {
        if self.root.children[branch].children.len() > 1 {
            self.root.children[branch].remove(leaf);
        } else if self.root.children.len() > 1 {
            self.root.remove(branch);
            self.root.children[0].bounds[0] = 0;
        } else {
            return;
        }
        self.finger = Default::default();
    }

    /// Brings these addresses' leaves into the cache, and returns the slots that start at them. No read depends
    /// on another of its stage, so the processor waits for many at a time.
    pub fn fetch(&self, addresses: &[u64]) -> Vec<u32> {
        let leaves: Vec<_> = addresses.iter().map(|&address| self.leaf(self.search(address))).collect();
        let touch = |leaf: &&[Extent]| leaf.iter().step_by(2).fold(0, |bits, extent| bits ^ extent.start);
        std::hint::black_box(leaves.iter().map(touch).fold(0, |bits, more| bits ^ more));
        let slot = |(leaf, address): (&[Extent], &u64)| {
            leaf.binary_search_by_key(address, |extent| extent.start).ok().map(|at| leaf[at].slot)
        };
        leaves.into_iter().zip(addresses).filter_map(slot).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_the_standard_map_while_it_grows_and_empties() {
        let (mut extents, mut model) = (Extents::default(), BTreeMap::<u64, Extent>::new());
        let mut state = 1u64;
        let mut random = move |limit: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % limit
        };
        for slot in 0..90_000 {
            let start = random(1 << 20);
            let end = start + 1 + random(40);
            let collides = model.range(..end).next_back().is_some_and(|(_, extent)| extent.end > start);
            assert_eq!(extents.overlapping(start, end).is_some(), collides);
            assert_eq!(extents.starting_at(start), model.get(&start).map(|extent| extent.slot));
            if slot < 30_000 && !collides {
                extents.insert(Extent { start, end, slot });
                model.insert(start, Extent { start, end, slot });
            } else if slot >= 30_000
                && let Some((&start, _)) = model.range(start..).next().or(model.first_key_value())
            {
                extents.remove(start);
                model.remove(&start);
            }
            if slot == 30_000 {
                assert!(extents.root.children.len() > 2);
                let expected = model.range(1000..900_000).map(|(_, extent)| extent.slot);
                assert!(extents.within(1000, 900_000).eq(expected));
                let starts: Vec<_> = model.keys().copied().collect();
                assert!(extents.fetch(&starts).into_iter().eq(model.values().map(|extent| extent.slot)));
            }
        }
        assert!(model.is_empty());
        assert_eq!((extents.root.children.len(), extents.root.children[0].children.len()), (1, 1));
    }
}
