//! `mstx memory`: pools, peaks, leaks and misuse.

mod findings;
mod pools;
mod sheets;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use mstx_analysis::memory::{self, MIN_STEPS, MemoryReport, Severity};
use mstx_analysis::wording::{duration, list, plural, process_label, quoted};
use mstx_analysis::{Note, StepRule};
use mstx_reader::{Filter, Job, Timestamp, Walk, is_framework_domain};

use crate::answer::{Answer, Format, Layout};
use crate::reading::ReadingArgs;

const LISTED: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Exit with 1 if there is a finding of severity error, and with 2 if there is no pool to check
    #[arg(long)]
    check: bool,
    /// The range or mark that is a step, for leaks by step [default: ProfilerStep#N, step N, step start, step]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    step: Option<String>,
    #[command(flatten)]
    layout: Layout,
    /// For csv: what a row is [default: findings]
    #[arg(long, value_enum)]
    table: Option<Rows>,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Rows {
    #[default]
    Findings,
    Pools,
}

struct Page<'a> {
    job: &'a Job,
    report: &'a MemoryReport,
    rows: Rows,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(args.table.is_none() || args.layout.format == Format::Csv, "--table needs --format csv");
    let reading = args.reading.open()?;
    let steps = args.step.map(StepRule::named).unwrap_or_default();
    let walk = &reading.walk();
    let (report, outcome) = memory::analyze_with_steps(walk, &steps);
    if args.check && report.is_empty() {
        let reason = why_empty(walk).text;
        reading.warn(&outcome);
        bail!("nothing to check: {reason}");
    }
    let mut remarks = Vec::new();
    if !report.is_empty() {
        remarks.extend(hidden_findings(walk, &steps, &report));
        remarks.extend(too_few_steps(&steps, &report));
    } else if !outcome.threads.is_empty() {
        // With no thread, the usual notes say why.
        remarks.push(why_empty(walk));
    }
    if reading.filter.min_duration_ns > 0 {
        remarks.push(Note::info("unused_filter", "--min-duration has no effect on pools and findings"));
    }
    let page = Page { job: &reading.job, report: &report, rows: args.table.unwrap_or_default() };
    args.layout.print(&reading, &outcome, &page, remarks)?;
    let has_errors = report.findings.iter().any(|finding| finding.severity == Severity::Error);
    Ok(ExitCode::from(u8::from(args.check && has_errors)))
}

/// For a result with no pool or no region.
pub(super) fn why_empty(walk: &Walk<'_>) -> Note {
    let everything = || memory::analyze(&Walk { filter: &Filter::default(), ..*walk }).0.pools;
    let pools = if walk.filter.is_empty() { Vec::new() } else { everything() };
    if pools.is_empty() {
        let text = "no pool operation was recorded. An allocator must call mstxMemRegionsRegister; for torch_npu \
                    or MindSpore, record with --framework memory";
        return Note::warning("no_pools", text);
    }
    let domains: BTreeSet<_> = pools.iter().map(|pool| quoted(&pool.domain)).collect();
    let owners: BTreeSet<_> = pools.iter().map(|pool| (pool.rank, pool.pid)).collect();
    let owners = list(owners.into_iter().map(|(rank, pid)| process_label(pid, rank)), LISTED);
    let text = format!(
        "nothing in a pool matches the filters; there are pools in {}, of {owners}",
        list(domains, LISTED)
    );
    Note::warning("no_pools", text)
}

/// Said where leaks by step were asked for, or are the only kind.
fn too_few_steps(steps: &StepRule, report: &MemoryReport) -> Option<Note> {
    let has_framework = report.pools.iter().any(|pool| is_framework_domain(pool.domain.as_bytes()));
    (report.steps < MIN_STEPS && (has_framework || steps.name().is_some())).then(|| {
        let found = plural(report.steps, "step");
        let text = format!(
            "found {found}, and leaks by step show only in {MIN_STEPS} or more; record longer, or name the step's \
             range or mark with --step"
        );
        Note::warning("few_steps", text)
    })
}

/// So that a mistyped filter does not pass for a clean trace.
fn hidden_findings(walk: &Walk<'_>, steps: &StepRule, report: &MemoryReport) -> Option<Note> {
    let Filter { name, tids, from_ns, to_ns, .. } = walk.filter;
    if !report.findings.is_empty() || (name.is_none() && tids.is_empty() && from_ns.or(*to_ns).is_none()) {
        return None;
    }
    let filter = &Filter { name: None, tids: Vec::new(), from_ns: None, to_ns: None, ..walk.filter.clone() };
    let findings = memory::analyze_with_steps(&Walk { filter, ..*walk }, steps).0.findings;
    let ranges: BTreeSet<_> = findings.iter().filter_map(|finding| finding.call.range.as_deref()).collect();
    let places = match list(ranges.into_iter().map(quoted), LISTED) {
        names if names.is_empty() => "outside any range".to_owned(),
        names => format!("in {names}"),
    };
    let text = format!("the filters leave out {}, {places}", plural(findings.len() as u64, "finding"));
    (!findings.is_empty()).then(|| Note::warning("hidden_findings", text))
}

impl Answer for Page<'_> {
    fn json(&self) -> impl serde::Serialize {
        self.report
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        match self.rows {
            Rows::Findings => sheets::write_findings(&self.report.findings, output),
            Rows::Pools => sheets::write_pools(&self.report.pools, output),
        }
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        if self.report.is_empty() {
            return Ok(());
        }
        self.write_pools(top, output)?;
        self.write_findings(top, output)
    }
}

impl Page<'_> {
    /// Since the job's start, as `--from` and `--to` take it.
    fn time(&self, time: Timestamp) -> String {
        duration(time.since(self.job.start))
    }
}

/// Flags as in `rw-`, with `s` for shared.
fn permissions(flags: u32) -> String {
    let letters =
        [(1, 'r'), (2, 'w'), (4, 's')].map(|(bit, letter)| if flags & bit == 0 { '-' } else { letter });
    if flags < 8 { letters.iter().collect() } else { format!("{flags:#x}") }
}
