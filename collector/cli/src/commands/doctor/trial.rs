//! Recording a program, which is this one, and reading its trace.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Context, ensure};
use mstx_reader::{Filter, Job, Progress, Scratch, Walk};
use mstx_sys::client;
use mstx_views::wording::count;

use super::{Finding, Verdict};

const BATCHES: u64 = 25;
/// A round is a start, a mark and an end.
const ROUNDS_IN_A_BATCH: u64 = 10_000;

/// Prints the nanoseconds of a call in the median batch.
pub fn make_calls() -> anyhow::Result<()> {
    ensure!(client::is_attached(), "the collector did not attach");
    let batch = |_| {
        let start = Instant::now();
        for _ in 0..ROUNDS_IN_A_BATCH {
            // SAFETY: the messages are C strings, and a null stream means the host.
            unsafe {
                let id = client::range_start_a(c"trial range".as_ptr(), null_mut());
                client::mark_a(c"trial mark".as_ptr(), null_mut());
                client::range_end(id);
            }
        }
        start.elapsed()
    };
    let mut times: Vec<_> = (0..BATCHES).map(batch).collect();
    times.sort();
    let call_ns = times[times.len() / 2].as_nanos() as f64 / (3 * ROUNDS_IN_A_BATCH) as f64;
    Ok(writeln!(std::io::stdout(), "{call_ns}")?)
}

pub fn run(output: &Path) -> Vec<(&'static str, Finding)> {
    const NAME: &str = "Record and read";
    match record_and_read(output) {
        Ok(call_ns) => {
            let rounds = count(BATCHES * ROUNDS_IN_A_BATCH);
            let cost = format!("{call_ns:.1} ns on the calling thread, the median of {BATCHES} batches");
            vec![
                (NAME, (Verdict::Works, format!("{rounds} marks and {rounds} ranges, all read back"))),
                ("Cost of a call", (Verdict::Fact, cost)),
            ]
        }
        Err(error) => vec![(NAME, (Verdict::Fails, format!("{error:#}")))],
    }
}

/// Returns the cost of a call.
fn record_and_read(output: &Path) -> anyhow::Result<f64> {
    let scratch = Scratch::new(output).map_err(|error| {
        anyhow::anyhow!(
            "cannot write in {}: {}; choose another folder with --output",
            output.display(),
            error.kind()
        )
    })?;
    let mstx = std::env::current_exe().context("cannot find the mstx command")?;
    let mut collect = Command::new(&mstx);
    collect.args(["collect", "--quiet", "--output"]).arg(scratch.path()).arg("--");
    let run = collect.arg(&mstx).args(["doctor", "--make-calls"]).stdin(Stdio::null()).output()?;
    let complaints = String::from_utf8_lossy(&run.stderr);
    let complaints: Vec<_> = complaints.lines().map(|line| line.trim_start_matches("mstx: ")).collect();
    let complaints = complaints.join("; ");
    ensure!(run.status.success(), "`mstx collect` ended with {}: {complaints}", run.status);

    let (job, filter) = (Job::open(&[scratch.path().into()])?, Filter::default());
    let (_, outcome) = mstx_analysis::thread_rows(&Walk::new(&job, &filter, &Progress::default()));
    let (totals, rounds) = (outcome.totals(&job, &filter), BATCHES * ROUNDS_IN_A_BATCH);
    ensure!(
        (totals.marks, totals.ranges) == (rounds, rounds),
        "of {rounds} marks and {rounds} ranges, {} and {} were read back. {complaints}",
        totals.marks,
        totals.ranges
    );
    Ok(String::from_utf8_lossy(&run.stdout).trim().parse()?)
}
