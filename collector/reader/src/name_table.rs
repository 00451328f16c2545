//! Numbers for names, in little more room than their text.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// Texts are kept in chunks, so that growing copies none of them and merging frees them as it goes.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
struct Place {
    chunk: u32,
    start: u32,
    end: u32,
    domain: u32,
}

/// Numbers each pair of a domain and a text, from 0 in order of arrival.
#[derive(Debug, Default)]
pub struct NameTable {
    chunks: Vec<String>,
    places: Vec<Place>,
    /// Each name's number and hash, so that growing reads no text.
    index: HashTable<(u32, u32)>,
    domains: Vec<String>,
    domain_numbers: foldhash::HashMap<String, u32>,
    last_domain: u32,
}

#[inline]
fn hash(domain: u32, text: &str) -> u32 {
    foldhash::fast::FixedState::with_seed(domain.into()).hash_one(text) as u32
}

/// The table takes its tags from the high bits.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
fn text_at(chunks: &[String], place: Place) -> &str {
    &chunks[place.chunk as usize][place.start as usize..place.end as usize]
}

impl NameTable {
    /// Whether it has no name.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// How many names it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The domain and text with this number.
    #[inline]
    pub fn get(&self, number: u32) -> (&str, &str) {
        let place = self.places[number as usize];
        (&self.domains[place.domain as usize], text_at(&self.chunks, place))
    }

    /// The name's number, if it has one.
    pub fn find(&self, domain: &str, text: &str) -> Option<u32> {
        let hash = hash(*self.domain_numbers.get(domain)?, text);
        let found =
            self.index.find(widen(hash), |entry| entry.1 == hash && self.get(entry.0) == (domain, text));
        found.map(|entry| entry.0)
    }

    /// The name's number, which may be new.
    #[inline]
    pub fn intern(&mut self, domain: &str, text: &str) -> u32 {
        let domain = self.domain_number(domain);
        self.number(domain, text, |chunks| {
            if chunks.last().is_none_or(|chunk| chunk.len() + text.len() > chunk.capacity()) {
                chunks.push(String::with_capacity(CHUNK_BYTES.max(text.len())));
            }
            let chunk = chunks.len() - 1;
            let start = chunks[chunk].len();
            chunks[chunk].push_str(text);
            Place { chunk: chunk as u32, start: start as u32, end: (start + text.len()) as u32, domain }
        })
    }

    #[inline]
    fn domain_number(&mut self, domain: &str) -> u32 {
        if self.domains.get(self.last_domain as usize).is_none_or(|last| last != domain) {
            self.last_domain = self.domain_numbers.get(domain).copied().unwrap_or_else(|| {
                let number = self.domains.len() as u32;
                self.domains.push(domain.to_owned());
                self.domain_numbers.insert(domain.to_owned(), number);
                number
            });
        }
        self.last_domain
    }

    #[inline]
    fn number(&mut self, domain: u32, text: &str, store: impl FnOnce(&mut Vec<String>) -> Place) -> u32 {
        let hash = hash(domain, text);
        let is_it = |&(number, its_hash): &(u32, u32)| {
            its_hash == hash && {
                let place = self.places[number as usize];
                place.domain == domain && text_at(&self.chunks, place) == text
            }
        };
        match self.index.entry(widen(hash), is_it, |entry| widen(entry.1)) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => {
                self.places.push(store(&mut self.chunks));
                entry.insert((self.places.len() as u32 - 1, hash)).get().0
            }
        }
    }

    /// Takes over another table's names, freeing its texts as it goes. Returns their numbers here.
    pub fn absorb(&mut self, mut other: Self) -> Vec<u32> {
        other.freeze();
        let mut numbers = Vec::with_capacity(other.len());
        for places in other.places.chunk_by(|left, right| left.chunk == right.chunk) {
            let chunk = std::mem::take(&mut other.chunks[places[0].chunk as usize]);
            numbers.extend(places.iter().map(|place| {
                self.intern(
                    &other.domains[place.domain as usize],
                    &chunk[place.start as usize..place.end as usize],
                )
            }));
        }
        numbers
    }

    /// Frees the index. The names so far keep their numbers, but are no longer found by their text.
    pub fn freeze(&mut self) {
        self.index = HashTable::new();
    }
}
