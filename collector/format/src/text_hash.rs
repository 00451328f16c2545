//! Hashing short texts in a few instructions. Whoever uses a hash also compares the text.

const KEYS: [u64; 2] = [0x2d35_8dcc_aa6c_78a5, 0x8bb8_4b93_962e_acc9];
/// Texts up to this long are hashed and compared with no loop and no library call.
pub(crate) const MAX_SHORT_BYTES: usize = 64;

/// Multiplies, and folds the high half into the low so that every input bit reaches the low output bits.
/// Without the keys, runs of one character would make poor multipliers.
#[inline(always)]
fn mix(left: u64, right: u64) -> u64 {
    let product = u128::from(left ^ KEYS[0]) * u128::from(right ^ KEYS[1]);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn mix_chunk(chunk: &[u8; 16], seed: u64) -> u64 {
    let [left, right]: [[u8; 8]; 2] = bytemuck::cast(*chunk);
    mix(u64::from_le_bytes(left), u64::from_le_bytes(right) ^ seed)
}

/// The first and last `N` bytes, which cover a text of up to twice that length with no loop.
#[inline(always)]
fn ends<const N: usize>(text: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
    text.first_chunk().zip(text.last_chunk())
}

/// A hash of all of `text`. It is never stored in a trace.
#[inline(always)]
pub fn hash_text(text: &[u8], seed: u64) -> u64 {
    if let Some((first, last)) = ends::<16>(text) {
        let mut hash = mix_chunk(first, seed).wrapping_add(mix_chunk(last, 0));
        if text.len() > 32 {
            hash ^= hash_middle(text);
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

/// What the first and last 16 bytes leave out of a text of more than 32.
#[inline(always)]
fn hash_middle(text: &[u8]) -> u64 {
    if let (..=MAX_SHORT_BYTES, Some((first, last))) = (text.len(), ends::<32>(text)) {
        return mix_chunk(&first.as_chunks().0[1], 0).wrapping_add(mix_chunk(&last.as_chunks().0[0], 0));
    }
    // Rotating makes the place of a chunk count, and still lets the multiplications overlap.
    let mut hash = 0u64;
    for chunk in text[16..text.len() - 1].as_chunks().0 {
        hash = hash.rotate_left(5) ^ mix_chunk(chunk, 0);
    }
    hash
}

/// `left == right`, with no library call for short texts.
#[inline(always)]
pub fn same_text(left: &[u8], right: &[u8]) -> bool {
    match left.len() {
        length if length != right.len() => false,
        16..=32 => ends::<16>(left) == ends::<16>(right),
        8..16 => ends::<8>(left) == ends::<8>(right),
        33..=MAX_SHORT_BYTES => ends::<32>(left) == ends::<32>(right),
        4..8 => ends::<4>(left) == ends::<4>(right),
        1..4 => [0, left.len() / 2, left.len() - 1].iter().all(|&at| left.get(at) == right.get(at)),
        0 => true,
        _ => left == right,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_anywhere_in_a_dull_text_spreads_over_the_buckets() {
        for (length, filler) in (4..130).flat_map(|length| [b'a', b'0', b' '].map(|filler| (length, filler)))
        {
            for place in 0..=length - 3 {
                let mut is_used = [false; 8192];
                for number in 0..200 {
                    let mut text = vec![filler; length];
                    text[place..place + 3].copy_from_slice(
                        &[number / 100, number / 10 % 10, number % 10].map(|digit| b'0' + digit),
                    );
                    is_used[hash_text(&text, 0) as usize % is_used.len()] = true;
                }
                let used = is_used.iter().filter(|&&is_used| is_used).count();
                assert!(used >= 100, "{used} buckets for {length} x {filler} with a counter at {place}");
            }
        }
    }
}
