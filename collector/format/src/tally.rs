//! A shared number that shows its own damage.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::Nanos;

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
const SPREAD_INVERSE: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(SPREAD.wrapping_mul(SPREAD_INVERSE) == 1);
const VALUE_BITS: u32 = 50;

/// A number below 2^50 that many threads change and that a kill may interrupt, so no checksum can be kept
/// beside it. It is stored multiplied by an odd constant: adding stays one instruction, and almost any
/// change to its bytes decodes to a value that is out of range.
#[derive(Debug, Default, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Tally(AtomicU64);

/// A [`Tally`] holds something that no writer stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a counter is damaged")]
pub struct DamagedTally;

impl Tally {
    /// Adds `amount`, and returns the value before.
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount.wrapping_mul(SPREAD), Ordering::AcqRel).wrapping_mul(SPREAD_INVERSE)
    }

    /// Replaces the value.
    pub fn set(&self, value: u64) {
        self.0.store(value.wrapping_mul(SPREAD), Ordering::Release);
    }

    /// Stores `value` if it holds 0, and returns whether it now holds `value`.
    pub(crate) fn claim(&self, value: u64) -> bool {
        let spread = value.wrapping_mul(SPREAD);
        self.0
            .compare_exchange(0, spread, Ordering::AcqRel, Ordering::Acquire)
            .unwrap_or_else(|held| held ^ spread)
            == 0
    }

    /// The value.
    pub fn get(&self) -> Result<u64, DamagedTally> {
        let value = self.0.load(Ordering::Acquire).wrapping_mul(SPREAD_INVERSE);
        if value >> VALUE_BITS == 0 { Ok(value) } else { Err(DamagedTally) }
    }

    pub(crate) fn to_bytes(&self) -> [u8; 8] {
        self.0.load(Ordering::Acquire).to_le_bytes()
    }

    /// Stores a time, rounded up to a microsecond so that years of uptime fit.
    pub fn set_time(&self, time: Nanos) {
        self.set(time.0.div_ceil(1000));
    }

    /// Stores a time, unless it holds a later one.
    pub fn raise_time(&self, time: Nanos) {
        let raise = |held: u64| {
            Some(held.wrapping_mul(SPREAD_INVERSE).max(time.0.div_ceil(1000)).wrapping_mul(SPREAD))
        };
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, raise);
    }

    /// The time stored, if any.
    pub fn time(&self) -> Result<Option<Nanos>, DamagedTally> {
        Ok(Some(Nanos(self.get()? * 1000)).filter(|time| time.0 != 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_change_to_one_byte_is_detected() {
        for value in [0, 1, 12_345, 1 << 40] {
            for shift in (0..64).step_by(8) {
                for flip in 1..=255u64 {
                    let tally = Tally::default();
                    tally.add(value);
                    assert_eq!(tally.get(), Ok(value));
                    tally.0.fetch_xor(flip << shift, Ordering::Relaxed);
                    assert_eq!(tally.get(), Err(DamagedTally), "{value} ^ {flip} << {shift}");
                }
            }
        }
    }
}
