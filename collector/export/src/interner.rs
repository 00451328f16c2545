//! Numbers for texts, in bounded memory.

use foldhash::HashMap;

const MAX_BYTES: usize = 4 << 20;
/// What an entry takes besides its text.
const ENTRY_BYTES: usize = 64;

/// Numbers texts from 0. Once full it remembers no more, so a text may then get several numbers.
#[derive(Default)]
pub(crate) struct Interner {
    numbers: HashMap<Box<str>, u64>,
    bytes: usize,
    next: u64,
}

impl Interner {
    #[inline]
    pub fn get(&self, text: &str) -> Option<u64> {
        self.numbers.get(text).copied()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    /// The number of `text`, and whether it is new and so has to be defined in the output.
    pub fn intern(&mut self, text: &str) -> (u64, bool) {
        if let Some(number) = self.get(text) {
            return (number, false);
        }
        if !self.is_full() {
            self.bytes += text.len() + ENTRY_BYTES;
            self.numbers.insert(text.into(), self.next);
        }
        self.next += 1;
        (self.next - 1, true)
    }
}
