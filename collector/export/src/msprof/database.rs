//! `msprof_<time>.db`, in schema 1.2.0. It has no nulls and no empty table, which msprof-analyze relies on.

use std::path::Path;

use mstx_analysis::{StepRule, steps_of};
use mstx_reader::{Outcome, Walk};
use rusqlite::{Connection, OpenFlags, Result, params};

/// A database that is not finished is deleted, so it needs no journal.
const TABLES: &str = "
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    BEGIN;
    CREATE TABLE MSTX_EVENTS (startNs INTEGER, endNs INTEGER, eventType INTEGER, rangeId INTEGER,
        category INTEGER, message INTEGER, globalTid INTEGER, endGlobalTid INTEGER, domainId INTEGER,
        connectionId INTEGER);
    CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
    CREATE TABLE ENUM_MSTX_EVENT_TYPE (id INTEGER PRIMARY KEY, name TEXT);
    INSERT INTO ENUM_MSTX_EVENT_TYPE VALUES (0, 'marker'), (1, 'push/pop'), (2, 'start/end'), (3, 'marker_ex');
    CREATE TABLE META_DATA (name TEXT, value TEXT);
    INSERT INTO META_DATA VALUES ('SCHEMA_VERSION', '1.2.0'), ('SCHEMA_VERSION_MAJOR', '1'),
        ('SCHEMA_VERSION_MINOR', '2'), ('SCHEMA_VERSION_MICRO', '0');
    CREATE TABLE SESSION_TIME_INFO (startTimeNs INTEGER, endTimeNs INTEGER);
    CREATE TABLE HOST_INFO (hostUid TEXT, hostName TEXT);
    CREATE TABLE NPU_INFO (id INTEGER, name TEXT);
    INSERT INTO NPU_INFO VALUES (-1, 'UNKNOWN');
    CREATE TABLE RANK_DEVICE_MAP (rankId INTEGER, deviceId INTEGER);";

pub(super) fn write(walk: &Walk<'_>, index: usize, rank_id: u64, path: &Path) -> Result<Outcome> {
    // Nobody else knows the file until it is whole, so it needs no locks, which some file systems refuse.
    let database = Connection::open_with_flags_and_vfs(path, OpenFlags::default(), "unix-none")?;
    let process = &walk.job.processes[index];
    database.execute_batch(TABLES)?;
    let outcome = super::events::write(walk, index, &database)?;
    if database.query_row("SELECT NOT EXISTS (SELECT * FROM MSTX_EVENTS)", [], |row| row.get(0))? {
        database.execute_batch("DROP TABLE MSTX_EVENTS; DROP TABLE STRING_IDS;")?;
    }
    let span = [process.start, outcome.end_of(walk.job, index)].map(|time| time.0 as i64);
    database.execute("INSERT INTO SESSION_TIME_INFO VALUES (?, ?)", span)?;
    let host_uid = crc32fast::hash(process.host.as_bytes()).to_string();
    database.execute("INSERT INTO HOST_INFO VALUES (?, ?)", [&host_uid, &process.host])?;
    let rank = process.rank.filter(|&rank| u64::from(rank) == rank_id).map_or(-1, i64::from);
    database.execute("INSERT INTO RANK_DEVICE_MAP VALUES (?, -1)", [rank])?;
    if process.dropped_events > 0 {
        let dropped = process.dropped_events.to_string();
        database.execute("INSERT INTO META_DATA VALUES ('MSTX_DROPPED_EVENTS', ?)", [dropped])?;
    }
    let steps = steps_of(walk, index, &StepRule::default());
    if !steps.is_empty() {
        database.execute_batch("CREATE TABLE STEP_TIME (id INTEGER, startNs INTEGER, endNs INTEGER)")?;
        let mut add = database.prepare("INSERT INTO STEP_TIME VALUES (?, ?, ?)")?;
        for step in steps {
            add.execute(params![step.number as i64, step.start.0 as i64, step.end().0 as i64])?;
        }
    }
    database.execute_batch("COMMIT")?;
    database.close().map_err(|(_, error)| error)?;
    Ok(outcome)
}
