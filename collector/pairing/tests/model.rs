//! The matcher against a list that is searched in full.

use mstx_pairing::{OpenRange, RangeMatcher};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(12), ..Default::default() })]

    #[test]
    fn an_end_closes_the_newest_range_with_its_low_half(
        calls in prop::collection::vec((0..8u8, 0..5usize, 0..300u64), 0..2000),
        has_long_ids: bool,
    ) {
        let (mut matcher, mut model, mut id) = (RangeMatcher::default(), Vec::<OpenRange<usize>>::new(), 0);
        for (value, (action, track, amount)) in calls.into_iter().enumerate() {
            if action < 4 {
                id += if has_long_ids && amount % 16 == 0 { (1 << 32) - amount } else { 1 + amount % 40 };
                let start = if action == 0 { RangeMatcher::start_detached } else { RangeMatcher::start };
                start(&mut matcher, track, id, value);
                model.push(OpenRange { track, id, value });
            } else {
                let open = model.get(amount as usize % model.len().max(1)).filter(|_| action < 7);
                let low_id = open.map_or(id.saturating_sub(amount), |range| range.id) as u32;
                let expected = model.iter().rposition(|range| range.id as u32 == low_id).map(|at| model.remove(at));
                let ended = matcher.end_innermost(track, low_id).or_else(|| matcher.end(track, low_id));
                prop_assert_eq!(ended, expected);
            }
        }
        let mut open: Vec<_> = matcher.open().map(|range| (range.id, range.track, *range.value)).collect();
        open.sort_unstable();
        prop_assert!(open.into_iter().eq(model.iter().map(|range| (range.id, range.track, range.value))));
    }
}
