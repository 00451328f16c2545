//! A histogram of sizes or times, in powers of two.

use super::Bin;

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
