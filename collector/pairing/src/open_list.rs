//! The open ranges of one track.

use alloc::vec::Vec;

/// Entries in order of increasing id. Removing the newest or the oldest takes constant time, and any other a
/// binary search: it leaves a hole, and holes are swept once they outnumber the entries.
#[derive(Clone, Debug)]
pub struct OpenList<T> {
    /// Neither the last one nor the one at `first` is a hole.
    entries: Vec<(u64, Option<T>)>,
    first: usize,
    holes: usize,
}

impl<T> Default for OpenList<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), first: 0, holes: 0 }
    }
}

impl<T> OpenList<T> {
    pub(crate) fn reserve(&mut self, entries: usize) {
        self.entries.reserve(entries);
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len() - self.holes
    }

    /// Adds an entry, whose id is above all others.
    #[inline(always)]
    pub fn push(&mut self, id: u64, value: T) {
        self.entries.push((id, Some(value)));
    }

    /// The highest id.
    #[inline(always)]
    pub fn newest_id(&self) -> Option<u64> {
        self.entries.last().map(|entry| entry.0)
    }

    /// Its value.
    #[inline(always)]
    pub fn newest_mut(&mut self) -> Option<&mut T> {
        self.entries.last_mut()?.1.as_mut()
    }

    /// Removes the newest entry.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(u64, T)> {
        let (id, value) = self.entries.pop()?;
        if self.holes != 0 {
            self.trim();
        }
        Some((id, value?))
    }

    /// Every entry.
    pub fn newest_first(&self) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        self.entries[self.first..].iter().rev().filter_map(|(id, value)| Some((*id, value.as_ref()?)))
    }

    fn trim(&mut self) {
        while self.entries.pop_if(|entry| entry.1.is_none()).is_some() {
            self.holes -= 1;
        }
        self.first = self.first.min(self.entries.len());
    }

    fn position(&self, id: u64) -> Option<usize> {
        let live = &self.entries[self.first..];
        let at =
            if live.first()?.0 == id { 0 } else { live.binary_search_by_key(&id, |entry| entry.0).ok()? };
        live[at].1.is_some().then_some(self.first + at)
    }

    /// Whether an entry has this id.
    pub fn contains(&self, id: u64) -> bool {
        self.position(id).is_some()
    }

    /// The value of the entry with this id.
    pub fn get(&self, id: u64) -> Option<&T> {
        self.entries[self.position(id)?].1.as_ref()
    }

    /// Removes the entry with this id.
    #[inline(always)]
    pub fn remove(&mut self, id: u64) -> Option<T> {
        if self.newest_id()? == id { self.pop().map(|(_, value)| value) } else { self.remove_older(id) }
    }

    #[inline]
    fn remove_older(&mut self, id: u64) -> Option<T> {
        let at = self.position(id)?;
        let value = self.entries[at].1.take();
        self.holes += 1;
        while self.entries.get(self.first).is_some_and(|entry| entry.1.is_none()) {
            self.first += 1;
        }
        if self.holes > self.len() + 64 {
            self.entries.retain(|entry| entry.1.is_some());
            (self.first, self.holes) = (0, 0);
        }
        value
    }
}
