//! The database's tables of events and of strings.

use std::cell::Cell;

use mstx_reader::{Context, Job, Name, Outcome, Placement, Range, Start, ThreadId, Timestamp, Visitor, Walk};
use rusqlite::{Connection, Result, Statement, params, params_from_iter};

use crate::interner::Interner;

/// msprof-analyze pairs marks called `X_start` and `X_stop` only if they have this type.
const PAIRED_MARK: i64 = 3;
const MARK: i64 = 0;
const RANGE: i64 = 2;
const FIRST_CONNECTION_ID: i64 = 4_000_000_002;

/// Running a statement costs more than the row that it adds.
const ROWS_PER_INSERT: usize = 64;
/// The start, end, type, message, thread, ending thread, domain and connection.
type Row = [i64; 8];

fn insertion(rows: usize) -> String {
    let row = "(?, ?, ?, 4294967295, 4294967295, ?, ?, ?, ?, ?)";
    format!("INSERT INTO MSTX_EVENTS VALUES {}", vec![row; rows].join(", "))
}

struct Label {
    text: Box<str>,
    domain: Box<str>,
    /// The message's and the domain's, from its first use on. A full `Interner` would add them again for each event.
    ids: Cell<Option<(i64, i64)>>,
}

struct Events<'a> {
    job: &'a Job,
    strings: Interner,
    add_string: Statement<'a>,
    add_rows: Statement<'a>,
    rows: Vec<Row>,
    unfinished: Vec<Row>,
    next_connection_id: i64,
    result: Result<()>,
}

impl Events<'_> {
    fn string(&mut self, text: &str) -> i64 {
        let (id, is_new) = self.strings.intern(text);
        if is_new && self.result.is_ok() {
            self.result = self.add_string.execute(params![id as i64, text]).map(drop);
        }
        id as i64
    }

    fn ids(&mut self, label: &Label) -> (i64, i64) {
        let ids = label.ids.get().unwrap_or_else(|| (self.string(&label.text), self.string(&label.domain)));
        label.ids.set(Some(ids));
        ids
    }

    fn global_tid(&self, thread: ThreadId) -> i64 {
        i64::from(self.job.process_of(thread).pid) << 32 | i64::from(self.job.thread(thread).tid)
    }

    fn row(&mut self, kind: i64, thread: ThreadId, time: Timestamp, (message, domain): (i64, i64)) -> Row {
        let (time, thread) = (time.0 as i64, self.global_tid(thread));
        self.next_connection_id += 1;
        [time, time, kind, message, thread, thread, domain, self.next_connection_id - 1]
    }

    fn add(&mut self, row: Row) {
        self.rows.push(row);
        if self.rows.len() == ROWS_PER_INSERT {
            if self.result.is_ok() {
                self.result = self.add_rows.execute(params_from_iter(self.rows.as_flattened())).map(drop);
            }
            self.rows.clear();
        }
    }
}

impl Visitor for Events<'_> {
    type Label = Label;
    type Open = Row;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        Label { text: name.text.into(), domain: name.domain.into(), ids: Cell::new(None) }
    }

    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, _: &Context<'_, Self::Open>) {
        let is_paired = label.text.ends_with("_start") || label.text.ends_with("_stop");
        let ids = self.ids(label);
        let row = self.row(if is_paired { PAIRED_MARK } else { MARK }, thread, time, ids);
        self.add(row);
    }

    fn start(&mut self, start: &Start, label: &Label, _: &Context<'_, Self::Open>) -> Row {
        let ids = match start.placement {
            // The table has no nulls. Under another name, the range does not skew the statistics of its own.
            Placement::Unfinished => {
                (self.string(&format!("{} (unfinished)", label.text)), self.string(&label.domain))
            }
            _ => self.ids(label),
        };
        self.row(RANGE, start.thread, start.time, ids)
    }

    fn end(&mut self, range: &Range<'_>, mut row: Row) {
        let Some((end, ender)) = range.end else { return self.unfinished.push(row) };
        (row[1], row[5]) = (end.0 as i64, self.global_tid(ender));
        self.add(row);
    }

    fn is_done(&self) -> bool {
        self.result.is_err()
    }
}

/// Fills `MSTX_EVENTS` and `STRING_IDS`.
pub(super) fn write(walk: &Walk<'_>, process: usize, database: &Connection) -> Result<Outcome> {
    let mut events = Events {
        job: walk.job,
        strings: Interner::default(),
        add_string: database.prepare("INSERT INTO STRING_IDS VALUES (?, ?)")?,
        add_rows: database.prepare(&insertion(ROWS_PER_INSERT))?,
        rows: Vec::new(),
        unfinished: Vec::new(),
        next_connection_id: FIRST_CONNECTION_ID,
        result: Ok(()),
    };
    let outcome = walk.in_order([process], &mut events);
    let end = outcome.end_of(walk.job, process);
    for mut row in std::mem::take(&mut events.unfinished) {
        row[1] = end.0 as i64;
        events.add(row);
    }
    events.result?;
    if !events.rows.is_empty() {
        database.execute(&insertion(events.rows.len()), params_from_iter(events.rows.as_flattened()))?;
    }
    Ok(outcome)
}
