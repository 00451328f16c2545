//! Four bits for each range of a thread, in order of their starts: its placement, and whether a filter leaves it
//! out. The usual range, nested and selected, is 0 and takes no room, and neither does a long run of any other kind.

use std::sync::Arc;

use super::Placement;

const RANGES_PER_CHUNK: usize = 8192;
const EXCLUDED: u8 = 4;
const PLACEMENTS: [Placement; 4] =
    [Placement::Nested, Placement::Crossing, Placement::Foreign, Placement::Unfinished];

#[derive(Debug, Default)]
struct Chunk {
    /// Empty if every range has the code `usual`.
    nibbles: Vec<u8>,
    usual: u8,
    unusual: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Placements(Arc<[Chunk]>);

impl Placements {
    /// The range's placement, and whether the survey's filter selects it.
    #[inline(always)]
    pub fn get(&self, range: usize) -> (Placement, bool) {
        let Some(chunk) = self.0.get(range / RANGES_PER_CHUNK) else { return (Placement::Nested, true) };
        let at = range % RANGES_PER_CHUNK;
        let code = chunk.nibbles.get(at / 2).map_or(chunk.usual, |byte| byte >> (at % 2 * 4));
        (PLACEMENTS[usize::from(code % 4)], code & EXCLUDED == 0)
    }
}

#[derive(Default)]
pub(super) struct PlacementsBuilder(Vec<Chunk>);

impl PlacementsBuilder {
    #[inline(always)]
    pub fn set(&mut self, range: usize, placement: Placement, is_selected: bool) {
        let code = placement as u8 | if is_selected { 0 } else { EXCLUDED };
        if code != 0 {
            self.set_unusual(range, code);
        }
    }

    fn set_unusual(&mut self, range: usize, code: u8) {
        let (index, at) = (range / RANGES_PER_CHUNK, range % RANGES_PER_CHUNK);
        self.0.resize_with(self.0.len().max(index + 1), Chunk::default);
        let chunk = &mut self.0[index];
        chunk.nibbles.resize(chunk.nibbles.len().max(at / 2 + 1), 0);
        chunk.nibbles[at / 2] |= code << (at % 2 * 4);
        chunk.unusual += 1;
        if chunk.unusual == RANGES_PER_CHUNK && chunk.nibbles.iter().all(|&byte| byte == code * 0x11) {
            *chunk = Chunk { usual: code, ..Chunk::default() };
        }
    }

    pub fn build(self) -> Placements {
        Placements(self.0.into())
    }
}
