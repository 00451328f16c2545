//! Time as reports show it.

use mstx_format::Nanos;

/// Unix-epoch nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// A time from a host's monotonic clock.
    #[inline(always)]
    pub(crate) fn of(time: Nanos, wall_offset: i64) -> Self {
        Self(time.0.wrapping_add_signed(wall_offset))
    }

    /// Nanoseconds since `earlier`, or 0 if it is not earlier.
    #[inline(always)]
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The instant `nanoseconds` later.
    #[inline]
    pub fn plus(self, nanoseconds: u64) -> Self {
        Self(self.0.saturating_add(nanoseconds))
    }
}
