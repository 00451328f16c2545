//! A quantity over time, thinned to a bounded size.

use mstx_reader::Timestamp;

const MAX_BUCKETS: usize = 1024;

type Point<T> = (Timestamp, T);

#[derive(Clone, Copy)]
struct Bucket<T> {
    low: Point<T>,
    high: Point<T>,
    last: Point<T>,
}

impl<T: Copy + PartialOrd> Bucket<T> {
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

/// The lowest, highest and last value of each stretch of time, so that no peak is lost and every quiet stretch has
/// its true value. The stretches double when there are too many.
pub(crate) struct Series<T = u64> {
    buckets: Vec<Bucket<T>>,
    max_buckets: usize,
    width_bits: u32,
}

impl<T: Copy + PartialOrd> Default for Series<T> {
    fn default() -> Self {
        Self::with_limit(3 * MAX_BUCKETS)
    }
}

impl<T: Copy + PartialOrd> Series<T> {
    /// It gives at most so many points, or 6.
    pub fn with_limit(points: usize) -> Self {
        Self { buckets: Vec::new(), max_buckets: (points / 3).max(2), width_bits: 0 }
    }

    /// Times must not decrease.
    #[inline(always)]
    pub fn add(&mut self, time: Timestamp, value: T) {
        let point = (time, value);
        let new = Bucket { low: point, high: point, last: point };
        match self.buckets.last_mut() {
            Some(bucket) if (bucket.last.0.0 ^ time.0) >> self.width_bits == 0 => bucket.absorb(&new),
            _ => self.push(new),
        }
    }

    #[inline(never)]
    fn push(&mut self, bucket: Bucket<T>) {
        self.buckets.push(bucket);
        while self.buckets.len() > self.max_buckets {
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

    pub fn points(&self) -> Vec<Point<T>> {
        let in_order = |&Bucket { low, high, last }: &Bucket<T>| {
            if low.0 < high.0 || high == last { [low, high, last] } else { [high, low, last] }
        };
        let mut points: Vec<_> = self.buckets.iter().flat_map(in_order).collect();
        points.dedup_by_key(|point| point.1);
        points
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
