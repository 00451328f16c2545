//! Statistics of the counters that programs record.

use foldhash::HashMap;
use mstx_reader::{
    Context, CounterSample, Name, NameTable, Outcome, Range, Start, ThreadId, Timestamp, Value, Visitor, Walk,
};

/// The selected samples of one counter in one process.
#[derive(Clone, Debug)]
pub struct CounterRow {
    /// An index into [`Job::processes`](mstx_reader::Job::processes).
    pub process: usize,
    /// Its domain.
    pub domain: String,
    /// Its name.
    pub name: String,
    /// How many samples it has.
    pub count: u64,
    /// How many of those are NaN or infinite, and so left out of the extremes and the mean.
    pub non_finite: u64,
    /// The earliest sample.
    pub first: (Timestamp, Value<'static>),
    /// The latest.
    pub last: (Timestamp, Value<'static>),
    /// The least and the greatest value.
    pub extremes: Option<[Value<'static>; 2]>,
    sum: f64,
}

impl CounterRow {
    /// The mean of its samples, however long each held.
    pub fn mean(&self) -> Option<f64> {
        self.extremes.map(|_| self.sum / (self.count - self.non_finite) as f64)
    }

    fn add(&mut self, time: Timestamp, value: Value<'static>) {
        (self.count, self.last) = (self.count + 1, (time, value));
        let Some(number) = value.number().filter(|number| number.is_finite()) else {
            self.non_finite += 1;
            return;
        };
        self.sum += number;
        let [min, max] = self.extremes.get_or_insert([value; 2]);
        if Some(number) < min.number() {
            *min = value;
        } else if Some(number) > max.number() {
            *max = value;
        }
    }
}

#[derive(Default)]
struct Counters {
    process: usize,
    names: NameTable,
    rows: HashMap<(usize, u32), CounterRow>,
}

impl Visitor for Counters {
    type Label = ();
    type Open = ();
    const NEEDS_SURVEY: bool = false;

    fn enter(&mut self, process: usize) {
        self.process = process;
    }

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    fn start(&mut self, _: &Start, (): &(), _: &Context<'_, ()>) {}

    fn end(&mut self, _: &Range<'_>, (): ()) {}

    fn counter(
        &mut self,
        _: ThreadId,
        time: Timestamp,
        &CounterSample { domain, name, value }: &CounterSample<'_>,
    ) {
        let new = || CounterRow {
            process: self.process,
            domain: domain.to_owned(),
            name: name.to_owned(),
            count: 0,
            non_finite: 0,
            first: (time, value),
            last: (time, value),
            extremes: None,
            sum: 0.0,
        };
        self.rows.entry((self.process, self.names.intern(domain, name))).or_insert_with(new).add(time, value);
    }
}

/// Reads the job, and gives a row for each counter of each process: by domain, then name, then process.
pub fn counter_rows(walk: &Walk<'_>) -> (Vec<CounterRow>, Outcome) {
    let (parts, outcome) = walk.by_process(Counters::default);
    let mut rows: Vec<_> = parts.into_iter().flat_map(|part| part.rows.into_values()).collect();
    rows.sort_by(|left, right| {
        (&left.domain, &left.name, left.process).cmp(&(&right.domain, &right.name, right.process))
    });
    (rows, outcome)
}
