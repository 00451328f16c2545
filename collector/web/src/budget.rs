//! The bytes that each list of the page may take. A list stops where its budget does, and the page says how
//! much it lacks, so the file's size does not depend on the trace.

use serde_json::Value;

use crate::template::embeddable;

const KB: usize = 1000;

/// What is left for one list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteBudget(usize);

impl ByteBudget {
    pub const NOTES: Self = Self(100 * KB);
    pub const SELECTION: Self = Self(100 * KB);
    pub const RANGES: Self = Self(1500 * KB);
    pub const MARKS: Self = Self(200 * KB);
    pub const FLAME: Self = Self(1000 * KB);
    pub const STEPS: Self = Self(100 * KB);
    pub const HEAT: Self = Self(1600 * KB);
    pub const POOLS: Self = Self(300 * KB);
    /// Each of the five plain tables.
    pub const TABLE: Self = Self(200 * KB);
    pub const COUNTERS: Self = Self(2500 * KB);
    pub const GAPS: Self = Self(300 * KB);
    /// The names of bars, then their tasks and arguments.
    pub const TITLES: Self = Self(3500 * KB);
    /// Processes with their bars, which take under 50 bytes each unless the job ran for months.
    pub const PROCESSES: Self = Self(12_000 * KB);

    /// Pays for `value`, if enough is left.
    pub fn admits(&mut self, value: &Value) -> bool {
        self.0.checked_sub(embeddable(value).len() + 1).map(|left| self.0 = left).is_some()
    }

    /// The first of `values`, as many as fit.
    pub fn take(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        values.into_iter().take_while(|value| self.admits(value)).collect()
    }

    /// The same as `{"rows", "omitted"}`.
    pub fn list(mut self, values: impl ExactSizeIterator<Item = Value>) -> Value {
        let count = values.len();
        let rows = self.take(values);
        let omitted = count - rows.len();
        Value::from_iter([("rows", Value::from(rows)), ("omitted", omitted.into())])
    }
}

/// Leaves the rest of 25 MB to the page's own code and the few values outside any list.
const _: () = {
    type B = ByteBudget;
    let sections = B::NOTES.0 + B::RANGES.0 + B::MARKS.0 + B::FLAME.0 + B::STEPS.0 + B::HEAT.0 + B::POOLS.0;
    let timeline = B::COUNTERS.0 + B::GAPS.0 + B::TITLES.0 + B::PROCESSES.0;
    assert!(sections + 5 * B::TABLE.0 + B::SELECTION.0 + timeline <= 24_500 * KB);
};
