//! The times at which a process may have made calls that its trace lacks.

use mstx_reader::{Ending, GapCause, Process, Timestamp};

use super::Doubt;

/// Gaps are timed to the microsecond, and a call that races with a pause may fall on either side of it.
const MARGIN_NS: u64 = 2_000;

pub(super) struct BlindSpots {
    /// Disjoint and in order.
    spans: Vec<(Timestamp, Timestamp)>,
    has_unseen_past: bool,
    has_exited: bool,
    pub reasons: Vec<Doubt>,
}

impl BlindSpots {
    pub fn new(process: &Process, is_damaged: bool) -> Self {
        let (mut spans, mut reasons) = (Vec::<(Timestamp, Timestamp)>::new(), Vec::new());
        let damage = is_damaged.then_some((Timestamp(0), None, GapCause::Damaged));
        let gaps = process.gaps.iter().map(|gap| (gap.from, gap.to, gap.cause));
        for (from, to, cause) in damage.into_iter().chain(gaps) {
            let from = Timestamp(from.0.saturating_sub(MARGIN_NS));
            let to = to.map_or(Timestamp(u64::MAX), |to| to.plus(MARGIN_NS));
            match spans.last_mut() {
                Some(last) if from <= last.1 => last.1 = last.1.max(to),
                _ => spans.push((from, to)),
            }
            if !reasons.contains(&Doubt::Gap(cause)) {
                reasons.push(Doubt::Gap(cause));
            }
        }
        reasons.extend(process.has_unseen_past.then_some(Doubt::UnseenPast));
        reasons.extend(match process.ending {
            Ending::Exited(_) => None,
            Ending::Running(_) => Some(Doubt::Running),
            Ending::Vanished => Some(Doubt::Vanished),
        });
        let has_exited = matches!(process.ending, Ending::Exited(_));
        Self { spans, has_unseen_past: process.has_unseen_past, has_exited, reasons }
    }

    /// Whether a call between these times could be missing.
    #[inline]
    pub fn between(&self, from: Timestamp, to: Timestamp) -> bool {
        let next = self.spans.partition_point(|span| span.1 < from);
        self.spans.get(next).is_some_and(|span| span.0 <= to)
    }

    /// Whether an earlier call could be missing.
    pub fn before(&self, time: Timestamp) -> bool {
        self.has_unseen_past || self.between(Timestamp(0), time)
    }

    /// Whether a later call could be missing, or could have been prevented.
    pub fn after(&self, time: Timestamp) -> bool {
        !self.has_exited || self.between(time, Timestamp(u64::MAX))
    }
}
