//! Durations counted in buckets that are within 1% of their values.

/// 64 buckets an octave put a bucket's middle within 0.8% of everything in it.
const PRECISION_BITS: u32 = 6;
const OCTAVE: usize = 1 << PRECISION_BITS;
/// The window is widened once this many values have fallen outside it.
const MISSES_TO_WIDEN: u8 = 16;

/// Durations from `low_ns` to `high_ns`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Bucket {
    /// The shortest duration that it can hold.
    pub low_ns: u64,
    /// The longest.
    pub high_ns: u64,
    /// How many it holds.
    pub count: u64,
}

impl Bucket {
    /// Within 1% of every duration in it.
    pub fn middle_ns(&self) -> u64 {
        self.low_ns.midpoint(self.high_ns)
    }
}

/// One byte a bucket where values are common, so that 50,000 histograms stay small and in the cache. A sorted
/// list takes the rare values and the bytes' overflow.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    window: Box<[u8]>,
    first: u16,
    misses: u8,
    rest: Vec<(u16, u64)>,
}

#[inline(always)]
fn bucket_of(value: u64) -> usize {
    let shift = (value | OCTAVE as u64).ilog2() - PRECISION_BITS;
    shift as usize * OCTAVE + (value >> shift) as usize
}

fn bounds_of(bucket: usize) -> (u64, u64) {
    let shift = (bucket / OCTAVE).saturating_sub(1);
    let low_ns = ((bucket - shift * OCTAVE) as u64) << shift;
    (low_ns, low_ns + ((1 << shift) - 1))
}

/// A histogram for a chart: at most `limit` bins with no gaps between them, each of as many buckets as the next.
pub fn widen_buckets(buckets: &[Bucket], limit: usize) -> Vec<Bucket> {
    let Some((first, last)) = buckets.first().zip(buckets.last()) else { return Vec::new() };
    let (first, last) = (bucket_of(first.low_ns), bucket_of(last.low_ns));
    let width = (last - first + 1).div_ceil(limit);
    let bin =
        |at| Bucket { low_ns: bounds_of(at).0, high_ns: bounds_of(last.min(at + width - 1)).1, count: 0 };
    let mut bins: Vec<_> = (first..=last).step_by(width).map(bin).collect();
    buckets.iter().for_each(|bucket| bins[(bucket_of(bucket.low_ns) - first) / width].count += bucket.count);
    bins
}

impl Histogram {
    #[inline(always)]
    pub fn record(&mut self, value: u64) {
        let bucket = bucket_of(value);
        match self.window.get_mut(bucket.wrapping_sub(self.first.into())) {
            Some(count) if *count < u8::MAX => *count += 1,
            _ => self.spill(bucket),
        }
    }

    #[cold]
    fn spill(&mut self, bucket: usize) {
        let full = self.window.get_mut(bucket.wrapping_sub(self.first.into())).map(std::mem::take);
        self.add(bucket as u16, 1 + u64::from(full.unwrap_or(0)));
        self.misses += u8::from(full.is_none());
        if self.misses == MISSES_TO_WIDEN {
            self.misses = 0;
            self.widen(bucket / OCTAVE * OCTAVE);
        }
    }

    fn widen(&mut self, octave: usize) {
        let old = if self.window.is_empty() { octave } else { self.first.into() };
        let first = old.min(octave);
        let mut window = vec![0; (old + self.window.len()).max(octave + OCTAVE) - first];
        window[old - first..][..self.window.len()].copy_from_slice(&self.window);
        self.rest.retain(|&(bucket, count)| {
            let place = window.get_mut(usize::from(bucket).wrapping_sub(first));
            let sum = |place: &u8| u8::try_from(u64::from(*place) + count).ok();
            place.and_then(|place| sum(place).map(|sum| *place = sum)).is_none()
        });
        self.rest.shrink_to_fit();
        (self.window, self.first) = (window.into(), first as u16);
    }

    fn add(&mut self, bucket: u16, count: u64) {
        match self.rest.binary_search_by_key(&bucket, |entry| entry.0) {
            Ok(at) => self.rest[at].1 += count,
            Err(at) => self.rest.insert(at, (bucket, count)),
        }
    }

    /// Each bucket may occur twice.
    fn counts(&self) -> impl Iterator<Item = (u16, u64)> {
        let window = (self.first..).zip(&self.window).map(|(bucket, &count)| (bucket, u64::from(count)));
        window.filter(|entry| entry.1 > 0).chain(self.rest.iter().copied())
    }

    pub fn merge(&mut self, other: &Self) {
        for (bucket, count) in other.counts() {
            let place = self.window.get_mut(bucket.wrapping_sub(self.first) as usize);
            match place.and_then(|place| Some((u8::try_from(u64::from(*place) + count).ok()?, place))) {
                Some((sum, place)) => *place = sum,
                None => self.add(bucket, count),
            }
        }
    }

    /// The buckets that hold anything, from the shortest.
    pub fn buckets(&self) -> Vec<Bucket> {
        let mut counts: Vec<_> = self.counts().collect();
        counts.sort();
        let bucket = |same: &[(u16, u64)]| {
            let (low_ns, high_ns) = bounds_of(same[0].0.into());
            Bucket { low_ns, high_ns, count: same.iter().map(|entry| entry.1).sum() }
        };
        counts.chunk_by(|left, right| left.0 == right.0).map(bucket).collect()
    }
}

/// The middle of the bucket that holds the nearest-rank percentile of `count` values.
pub(crate) fn percentile(buckets: &[Bucket], count: u64, percent: u64) -> u64 {
    let mut remaining = (u128::from(count) * u128::from(percent)).div_ceil(100) as u64;
    let reaches = |bucket: &&Bucket| {
        remaining = remaining.saturating_sub(bucket.count);
        remaining == 0
    };
    buckets.iter().find(reaches).map_or(0, Bucket::middle_ns)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn merged_percentiles_are_within_one_percent(
            runs in prop::collection::vec((any::<u64>(), 0..64u32, 1..700usize, any::<bool>()), 1..40),
        ) {
            let (mut halves, mut values) = ([Histogram::default(), Histogram::default()], Vec::new());
            for (bits, shift, repeats, half) in runs {
                for value in std::iter::repeat_n(bits >> shift, repeats) {
                    halves[usize::from(half)].record(value);
                    values.push(value);
                }
            }
            let [mut whole, other] = halves;
            whole.merge(&other);
            values.sort_unstable();
            let buckets = whole.buckets();
            prop_assert_eq!(buckets.iter().map(|bucket| bucket.count).sum::<u64>(), values.len() as u64);
            for percent in 1..=100 {
                let exact = values[(values.len() * percent).div_ceil(100) - 1];
                prop_assert!(percentile(&buckets, values.len() as u64, percent as u64).abs_diff(exact) <= exact / 100);
            }
        }
    }
}
