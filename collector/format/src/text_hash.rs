//! Hashing short texts in a few instructions. Whoever uses a hash also compares the text.

const KEYS: [u64; 3] = [0x2d35_8dcc_aa6c_78a5, 0x8bb8_4b93_962e_acc9, 0x4b33_a62e_d433_d4a3];

/// Multiplies, and folds the high half into the low so that every input bit reaches every output bit.
#[inline(always)]
pub(crate) fn mix(left: u64, right: u64) -> u64 {
    let product = u128::from(left ^ KEYS[0]) * u128::from(right ^ KEYS[1]);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
pub(crate) fn mix_chunk(chunk: &[u8; 16], seed: u64) -> u64 {
    let value = u128::from_le_bytes(*chunk);
    mix(value as u64, (value >> 64) as u64 ^ seed)
}

/// The first and last `N` bytes, which cover a text of up to twice that length with no loop.
#[inline(always)]
pub(crate) fn ends<const N: usize>(text: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
    text.first_chunk().zip(text.last_chunk())
}

/// A hash of all of `text`. It is never stored in a trace.
#[inline(always)]
pub fn hash_text(text: &[u8], seed: u64) -> u64 {
    let seed = seed ^ text.len() as u64;
    if let Some((first, last)) = ends::<16>(text) {
        let mut hash = mix_chunk(first, seed) ^ mix_chunk(last, KEYS[2]);
        if text.len() > 32 {
            // A key for each position keeps the multiplications independent, so that they overlap.
            let mut key = KEYS[2];
            for chunk in text[16..text.len() - 1].as_chunks().0 {
                key = key.wrapping_add(KEYS[0]);
                hash ^= mix_chunk(chunk, key);
            }
        }
        hash
    } else if let Some((first, last)) = ends::<8>(text) {
        mix(u64::from_le_bytes(*first), u64::from_le_bytes(*last) ^ seed)
    } else if let Some((first, last)) = ends::<4>(text) {
        mix(u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)), seed)
    } else {
        mix(text.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)), seed)
    }
}

/// `left == right`, with no library call for short texts.
#[inline(always)]
pub fn same_text(left: &[u8], right: &[u8]) -> bool {
    match left.len() {
        length if length != right.len() => false,
        16..=32 => ends::<16>(left) == ends::<16>(right),
        8..16 => ends::<8>(left) == ends::<8>(right),
        4..8 => ends::<4>(left) == ends::<4>(right),
        _ => left == right,
    }
}
