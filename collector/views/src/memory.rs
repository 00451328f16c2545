//! Memory pools: their peaks, leaks and misuse.

mod findings;
mod notes;
mod pools;

use std::io::{self, Write};

pub use findings::{cards, finding_columns};
use mstx_analysis::StepRule;
use mstx_analysis::memory::{MemoryReport, Severity, analyze};
use mstx_reader::{Outcome, Walk};
pub use notes::{why_empty, why_no_regions};

use crate::{Format, Input, Note, Printer, Provenance, Report};

/// What a row of the CSV is.
#[derive(Clone, Copy, Debug, Default)]
pub enum Rows {
    /// A finding.
    #[default]
    Findings,
    /// A pool.
    Pools,
}

/// A job's pools and what is wrong with them.
#[derive(Debug)]
pub struct Memory<'a> {
    /// What the analysis found.
    pub report: MemoryReport,
    /// What the walk found.
    pub outcome: Outcome,
    /// Which events were taken for steps.
    pub step_rule: &'a StepRule,
    /// What to write as CSV.
    pub rows: Rows,
}

impl<'a> Memory<'a> {
    /// Reads the job.
    pub fn read(walk: &Walk<'_>, step_rule: &'a StepRule, rows: Rows) -> Self {
        let (report, outcome) = analyze(walk, step_rule);
        Self { report, outcome, step_rule, rows }
    }

    /// It may read the job again, to say what the filters hide.
    pub fn provenance<'b>(&self, input: &Input<'b>) -> Provenance<'b> {
        let mut remarks = Vec::new();
        if !self.report.is_empty() {
            remarks.extend(notes::hidden_findings(&input.walk, self.step_rule, &self.report));
            remarks.extend(notes::too_few_steps(self.step_rule, &self.report));
        } else if !self.outcome.threads.is_empty() {
            // With no thread, the usual notes say why.
            remarks.push(why_empty(&input.walk));
        }
        if input.walk.filter.min_duration_ns > 0 {
            remarks.push(Note::info("unused_filter", "--min-duration has no effect on pools and findings"));
        }
        Provenance::new(input, &self.outcome, remarks)
    }

    /// Whether any finding is a bug.
    pub fn has_errors(&self) -> bool {
        self.report.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}

impl Report for Memory<'_> {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        let report = &self.report;
        match (out.format, self.rows) {
            (Format::Csv, Rows::Findings) => out.csv(&finding_columns(), report.findings.iter()),
            (Format::Csv, Rows::Pools) => out.csv(&pools::columns(), report.pools.iter()),
            (Format::Json, _) => {
                out.field("pools", &report.pools)?;
                out.field("findings", &report.findings)?;
                let unchecked: Vec<_> = report.unchecked.iter().map(findings::Unchecked::new).collect();
                out.field("unchecked", &unchecked)?;
                out.field("steps", &report.steps)
            }
            (Format::Table, _) if report.is_empty() => Ok(()),
            (Format::Table, _) => {
                writeln!(out.output)?;
                pools::write(&report.pools, out)?;
                findings::write(report, out)
            }
        }
    }
}

/// Flags as in `rw-`, with `s` for shared.
fn permissions(flags: u32) -> String {
    let letters =
        [(1, 'r'), (2, 'w'), (4, 's')].map(|(bit, letter)| if flags & bit == 0 { '-' } else { letter });
    if flags < 8 { letters.iter().collect() } else { format!("{flags:#x}") }
}
