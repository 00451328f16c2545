//! Summaries of bounded size: a quantity over time, and a histogram.

use mstx_reader::Timestamp;

use super::Bin;

const MAX_BUCKETS: usize = 1024;

type Point = (Timestamp, u64);

#[derive(Clone, Copy)]
struct Bucket {
    low: Point,
    high: Point,
    last: Point,
}

impl Bucket {
    #[inline(always)]
    fn absorb(&mut self, later: &Self) {
        if later.low.1 < self.low.1 {
            self.low = later.low;
        }
        if later.high.1 > self.high.1 {
            self.high = later.high;
        }
        self.last = later.last;
    }
}

/// The lowest, highest and last value of each stretch of time. The stretches double when there are too many.
#[derive(Default)]
pub(crate) struct Series {
    buckets: Vec<Bucket>,
    width_bits: u32,
}

impl Series {
    /// Times must not decrease.
    #[inline(always)]
    pub fn add(&mut self, time: Timestamp, value: u64) {
        let point = (time, value);
        let new = Bucket { low: point, high: point, last: point };
        match self.buckets.last_mut() {
            Some(bucket) if (bucket.last.0.0 ^ time.0) >> self.width_bits == 0 => bucket.absorb(&new),
            _ => self.push(new),
        }
    }

    #[inline(never)]
    fn push(&mut self, bucket: Bucket) {
        self.buckets.push(bucket);
        while self.buckets.len() > MAX_BUCKETS {
            self.width_bits += 1;
            self.buckets.dedup_by(|later, earlier| {
                let is_same = (later.last.0.0 ^ earlier.last.0.0) >> self.width_bits == 0;
                if is_same {
                    earlier.absorb(later);
                }
                is_same
            });
        }
    }

    pub fn points(&self) -> Vec<Point> {
        let in_order = |&Bucket { low, high, last }: &Bucket| {
            if low.0 < high.0 || high == last { [low, high, last] } else { [high, low, last] }
        };
        let mut points: Vec<_> = self.buckets.iter().flat_map(in_order).collect();
        points.dedup_by_key(|point| point.1);
        points
    }
}

/// Counts by the number of bits in a value.
pub(super) struct Histogram([u64; 65]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0; 65])
    }
}

impl Histogram {
    #[inline(always)]
    pub fn add(&mut self, value: u64) {
        self.0[(u64::BITS - value.leading_zeros()) as usize] += 1;
    }

    /// The bins that are not empty.
    pub fn bins(&self) -> Vec<Bin> {
        let bin = |(bits, count): (u32, u64)| Bin { from: (1u128 << bits >> 1) as u64, count };
        (0..).zip(self.0).filter(|&(_, count)| count > 0).map(bin).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_is_thinned_and_keeps_its_spikes() {
        let mut series = Series::default();
        let value = |time| if time % 30_011 == 7 { 1_000_000 + time } else { 10 + time % 7 };
        (0..300_000).for_each(|time| series.add(Timestamp(time * 50), value(time)));
        let points = series.points();
        assert!(points.len() <= 3 * MAX_BUCKETS);
        assert!(points.is_sorted_by_key(|point| point.0));
        assert!(points.iter().all(|&(time, bytes)| bytes == value(time.0 / 50)));
        assert_eq!(points.iter().filter(|point| point.1 > 1_000_000).count(), 10);
        assert_eq!(points.last().map(|point| point.1), Some(value(299_999)));
    }
}
