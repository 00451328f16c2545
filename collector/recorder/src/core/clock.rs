//! Monotonic time from the cycle counter.
//!
//! A [`TickConversion`] holds for at most a millisecond. The first call to find it expired compares the counter
//! with `CLOCK_MONOTONIC` and makes the next, which every thread of the process then copies. So threads agree,
//! the trace holds plain nanoseconds, and drift never adds up. Until the rate is known, and after a jump, calls
//! read the monotonic clock themselves. After several jumps in a row they do so for good.

use bytemuck::Zeroable;
use mstx_format::Nanos;
use mstx_store::host;

/// The longest life of a conversion, and so how late a call can notice a jump or the end of a window.
pub const MAX_SPAN_NS: u64 = 1_000_000;
/// The shortest interval over which the rate is measured.
const MIN_BASELINE_NS: u64 = 100_000;
/// Long enough to make the samples' noise negligible, short enough to follow NTP.
const GOOD_BASELINE_NS: u64 = 10_000_000;
/// A sample that took longer was interrupted.
const MAX_SAMPLE_NS: u64 = 4_000;
/// A larger disagreement than this and the drift allowed is a jump.
const MAX_ERROR_NS: u64 = 10_000;
/// NTP changes the monotonic clock's rate by at most 500 ppm each way.
const DRIFT_DIVISOR: u64 = 500;
/// A counter that jumps this often, each time within a second of the last, differs between cores or is unsteady.
const MAX_JUMPS: u32 = 4;
const JUMP_MEMORY_NS: u64 = 1_000_000_000;
const RATE_SHIFT: u32 = 32;

#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Ticks(u64);

impl Ticks {
    /// Only for a process that uses the counter: elsewhere reading it may be slow or forbidden.
    #[inline(always)]
    pub fn now() -> Self {
        Self(host::read_counter())
    }

    fn since(self, earlier: Self) -> u64 {
        self.0.wrapping_sub(earlier.0)
    }
}

/// Both clocks at one instant.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct Sample {
    ticks: Ticks,
    time: Nanos,
}

impl Sample {
    fn take() -> Option<Self> {
        let (before, ticks, after) = (host::now(), Ticks::now(), host::now());
        (after.since(before) <= MAX_SAMPLE_NS)
            .then_some(Self { ticks, time: Nanos(before.0.midpoint(after.0)) })
    }
}

/// Time for `span` ticks from `start`. All zeros has expired.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct TickConversion {
    start: Sample,
    span: u64,
    /// Nanoseconds a tick, in fixed point.
    rate: u64,
}

impl TickConversion {
    /// The time, unless the conversion has expired.
    pub fn now(&self) -> Option<Nanos> {
        if self.span == 0 { None } else { self.at(Ticks::now()) }
    }

    /// The time of `ticks`, unless the conversion does not cover it.
    #[inline(always)]
    pub fn at(&self, ticks: Ticks) -> Option<Nanos> {
        let elapsed = ticks.since(self.start.ticks);
        (elapsed < self.span).then(|| self.after(elapsed))
    }

    fn after(&self, ticks: u64) -> Nanos {
        Nanos(self.start.time.0.wrapping_add(ticks.wrapping_mul(self.rate) >> RATE_SHIFT))
    }
}

/// What a call learns from the process's clock.
pub struct Reading {
    pub time: Nanos,
    pub conversion: TickConversion,
    pub has_jumped: bool,
}

impl Reading {
    pub fn direct() -> Self {
        Self { time: host::now(), conversion: TickConversion::default(), has_jumped: false }
    }
}

/// What the process knows of its counter.
#[derive(Debug, Default)]
pub struct Calibration {
    conversion: TickConversion,
    last: Option<Sample>,
    base: Sample,
    /// The rate, and the nanoseconds that it was measured over.
    estimate: Option<(u64, u64)>,
    recent_jumps: u32,
    last_jump: Nanos,
}

impl Calibration {
    pub fn read(&mut self) -> Reading {
        if let Some(time) = self.conversion.now() {
            return Reading { time, conversion: self.conversion, has_jumped: false };
        }
        let direct = Reading::direct();
        let is_due =
            self.last.is_none_or(|last| direct.time.since(last.time) >= MIN_BASELINE_NS - MAX_ERROR_NS);
        (is_due && self.is_steady()).then(Sample::take).flatten().map_or(direct, |sample| self.learn(sample))
    }

    fn is_steady(&self) -> bool {
        self.recent_jumps < MAX_JUMPS
    }

    fn learn(&mut self, sample: Sample) -> Reading {
        let mut reading =
            Reading { time: sample.time, conversion: TickConversion::default(), has_jumped: false };
        let ended = std::mem::take(&mut self.conversion);
        let Some(last) = self.last.replace(sample) else {
            self.base = sample;
            return reading;
        };
        let was_estimated = self.estimate.is_some();
        if !self.agrees(last, sample) {
            (self.base, self.estimate, reading.has_jumped) = (sample, None, true);
            let is_recent =
                sample.time.since(std::mem::replace(&mut self.last_jump, sample.time)) < JUMP_MEMORY_NS;
            self.recent_jumps = if is_recent { self.recent_jumps + 1 } else { 1 };
            return reading;
        }
        self.measure(sample);
        // A rate is used only once a second interval has borne it out.
        if let Some((rate @ 1.., baseline)) = self.estimate.filter(|_| was_estimated) {
            let span_ns = baseline.min(MAX_SPAN_NS);
            // Time never goes back: a conversion that ran ahead is followed by one that runs slow.
            let lead = ended.after(ended.span).since(sample.time);
            let lead = if lead <= MAX_ERROR_NS { lead } else { 0 };
            let span = ((span_ns << RATE_SHIFT) / rate).max(1);
            reading.time = sample.time.plus(lead);
            let start = Sample { time: reading.time, ..sample };
            self.conversion =
                TickConversion { start, span, rate: (span_ns.saturating_sub(lead) << RATE_SHIFT) / span };
            reading.conversion = self.conversion;
        }
        reading
    }

    fn agrees(&self, last: Sample, sample: Sample) -> bool {
        let (ticks, elapsed) = (sample.ticks.since(last.ticks), sample.time.since(last.time));
        let Some((rate, baseline)) = self.estimate else { return ticks.cast_signed() > 0 };
        let predicted = (u128::from(ticks) * u128::from(rate)) >> RATE_SHIFT;
        let noise = u128::from(elapsed) * u128::from(2 * MAX_SAMPLE_NS) / u128::from(baseline.max(1));
        predicted.abs_diff(elapsed.into()) <= u128::from(MAX_ERROR_NS + elapsed / DRIFT_DIVISOR) + noise
    }

    fn measure(&mut self, sample: Sample) {
        let baseline = sample.time.since(self.base.time);
        if self.estimate.is_none_or(|(_, known)| baseline >= known.min(GOOD_BASELINE_NS)) {
            let rate =
                (u128::from(baseline) << RATE_SHIFT) / u128::from(sample.ticks.since(self.base.ticks).max(1));
            self.estimate = Some((rate as u64, baseline));
        }
        if baseline >= GOOD_BASELINE_NS {
            self.base = sample;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Calls every `step_ns` for `calls`, with a counter that reads `counter(time)`. Returns the largest error
    /// in nanoseconds and the jumps reported.
    fn simulate(step_ns: u64, calls: u64, counter: impl Fn(u64) -> u64) -> (u64, usize) {
        let (mut calibration, mut previous, mut worst, mut jumps) = (Calibration::default(), Nanos(0), 0, 0);
        for time in (1..=calls).map(|call| call * step_ns) {
            let sample = Sample { ticks: Ticks(counter(time)), time: Nanos(time) };
            let is_due =
                calibration.last.is_none_or(|last| time - last.time.0 >= MIN_BASELINE_NS - MAX_ERROR_NS);
            let read = calibration.conversion.at(sample.ticks).unwrap_or_else(|| {
                let reading = (is_due && calibration.is_steady()).then(|| calibration.learn(sample));
                jumps += usize::from(reading.as_ref().is_some_and(|reading| reading.has_jumped));
                reading.map_or(sample.time, |reading| reading.time)
            });
            assert!(read >= previous, "time went back at {time}");
            (previous, worst) = (read, worst.max(read.0.abs_diff(time)));
        }
        (worst, jumps)
    }

    #[test]
    fn a_change_of_rate_costs_under_a_microsecond() {
        for ppm in [-500, -100, 100, 500] {
            let drift = |time: u64| time.saturating_sub(50_000_000).cast_signed() * 3 * ppm / 1_000_000;
            let (worst, jumps) = simulate(1_000, 200_000, |time| (time * 3).wrapping_add_signed(drift(time)));
            assert!(worst < 1_000 && jumps == 0, "{ppm} ppm: off by {worst} ns, {jumps} jumps");
        }
    }

    #[test]
    fn coarse_ticks_and_rare_calls_are_no_jump() {
        for step_ns in [170, 60_000_000_000] {
            let (worst, jumps) = simulate(step_ns, 100_000, |time| time / 40);
            assert!(worst < 200 && jumps == 0, "off by {worst} ns, {jumps} jumps");
        }
    }

    #[test]
    fn a_counter_that_differs_between_cores_is_given_up() {
        let (worst, jumps) = simulate(1_000, 200_000, |time| time * 3 + time / 5_000_000 % 2 * 30_000_000);
        assert!(worst < 200 && jumps == MAX_JUMPS as usize, "off by {worst} ns, {jumps} jumps");
    }

    #[test]
    fn a_jump_or_a_reset_is_reported_and_moves_no_time() {
        for at in [50_000, 150_000, 30_000_000] {
            for jump in [1 << 40, -3 * at as i64] {
                let counter =
                    |time: u64| (time * 3).wrapping_add_signed(if time > at { jump } else { 0 }) + (1 << 50);
                let (worst, jumps) = simulate(1_000, 60_000, counter);
                assert!(worst < 200 && jumps == 1, "{jump} at {at}: off by {worst} ns, {jumps} jumps");
            }
        }
    }
}
