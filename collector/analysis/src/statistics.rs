//! Statistics that a few extreme values do not move.

/// A normal distribution's third quartile, in standard deviations.
const QUARTILE: f64 = 0.6745;

/// The nearest-rank median: of two middle values, the lower. It is 0 for none.
pub fn median(values: impl IntoIterator<Item = u64>) -> u64 {
    quantile(&mut values.into_iter().collect::<Vec<_>>(), 50)
}

/// The nearest-rank percentile, or 0 for no values. It reorders them.
pub(crate) fn quantile(values: &mut [u64], percent: usize) -> u64 {
    let place = (values.len() * percent).div_ceil(100).checked_sub(1);
    place.map_or(0, |place| *values.select_nth_unstable(place).1)
}

/// The standard deviation of normal noise that has this distance from its median to a quartile.
pub(crate) fn deviation(quartile_distance: u64) -> f64 {
    quartile_distance as f64 / QUARTILE
}

/// `deviations`, widened because a spread that is estimated from few values may be far too small.
pub(crate) fn widened(deviations: f64, values: u64) -> f64 {
    deviations * (1.0 + 5.0 / values.saturating_sub(1).max(1) as f64)
}
