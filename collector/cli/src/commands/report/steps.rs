//! The time of each step, and what made the outliers slow.

use std::io::{self, Write};

use mstx_analysis::wording::{count, duration, plural};
use mstx_analysis::{Cause, Group, Note, Outlier, ProcessSteps, StepRule, Steps};
use mstx_reader::{Filter, Job, Walk};
use serde::Serialize;

use super::Request;
use crate::answer::{Answer, write_rest, write_verdict};
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

struct View<'a> {
    job: &'a Job,
    steps: &'a Steps,
}

pub(super) fn print(mut request: Request, rule: &StepRule) -> anyhow::Result<()> {
    let mut steps = Steps::find(&request.reading.walk(), &request.naming, rule);
    let mut remarks = Vec::new();
    if !steps.outliers.is_empty() {
        if request.groups_names {
            // Causes are sought among all ranges, whichever steps the filter chose.
            let Filter { pids, ranks, .. } = request.reading.filter.clone();
            let filter = Filter { pids, ranks, ..Filter::default() };
            remarks.extend(Group::note(
                &request.naming.group(&Walk { filter: &filter, ..request.reading.walk() }),
            ));
        }
        steps.explain(&request.reading.walk(), &request.naming, rule);
    }
    if steps.outliers.len() > Outlier::EXPLAINED {
        let text = format!(
            "only the {} largest outliers are explained; choose others with --from and --to",
            Outlier::EXPLAINED
        );
        remarks.push(Note::info("unexplained_outliers", text));
    }
    let view = View { job: &request.reading.job, steps: &steps };
    request.layout.print(&request.reading, &steps.outcome, &view, remarks)
}

fn rank_cell(rank: Option<u32>) -> String {
    rank.map(|rank| rank.to_string()).unwrap_or_default()
}

fn cause_cells(cause: &Cause) -> [String; 4] {
    let remark = match cause {
        Cause { is_on_other_thread: true, .. } => " (another thread)",
        Cause { is_step: true, .. } => " (itself)",
        _ => "",
    };
    [
        name_cell(&cause.name) + remark,
        domain_cell(&cause.domain),
        duration(cause.typical_ns),
        format!("+{}", duration(cause.excess_ns)),
    ]
}

impl View<'_> {
    fn write_steps(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let (steps, is_shared) = (&self.steps.steps, self.steps.processes.len() > 1);
        let mut table = Table::new(&[
            Number("Step"),
            Number("Start"),
            Number("Time"),
            Number("Fastest process"),
            Text(""),
        ]);
        for step in steps.iter().take(top) {
            table.row([
                step.step.to_string(),
                duration(step.start_ns.since(self.job.start)),
                duration(step.duration_ns),
                if is_shared { duration(step.min_ns) } else { String::new() },
                if step.is_outlier { "outlier" } else { "" }.to_owned(),
            ]);
        }
        table.write(output)?;
        write_rest(steps.len(), top, output)
    }

    fn write_processes(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let times = ["Min", "p50", "p95", "Max"].map(Number);
        let mut table = Table::new(
            &[&[Number("Rank"), Number("Pid"), Text("Steps"), Number("Outliers")], &times[..]].concat(),
        );
        for process in self.steps.processes.iter().take(top) {
            let ProcessSteps { rank, pid, name, steps, min_ns, p50_ns, p95_ns, max_ns, .. } = process;
            let outliers = steps.iter().filter(|step| process.is_outlier(step)).count();
            let found = format!("{} named {}", plural(steps.len() as u64, "step"), name_cell(name));
            let cells = [rank_cell(*rank), pid.to_string(), found, count(outliers as u64)];
            table.row(cells.into_iter().chain([*min_ns, *p50_ns, *p95_ns, *max_ns].map(duration)));
        }
        table.write(output)?;
        write_rest(self.steps.processes.len(), top, output)
    }

    fn write_outliers(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let of_step = ["Outlier", "Rank", "Pid", "Time", "Excess"].map(Number);
        let mut table = Table::new(
            &[&of_step[..], &[Text("Cause"), Text("Domain"), Number("Usual self"), Number("More")]].concat(),
        );
        for outlier in self.steps.outliers.iter().take(top) {
            let Outlier { step, rank, pid, duration_ns, excess_ns, .. } = *outlier;
            let cells = [
                step.to_string(),
                rank_cell(rank),
                pid.to_string(),
                duration(duration_ns),
                format!("+{}", duration(excess_ns)),
            ];
            let mut causes = outlier.causes.iter().flatten().map(cause_cells);
            table.row(cells.into_iter().chain(causes.next().into_iter().flatten()));
            causes.for_each(|cause| table.row(of_step.map(|_| String::new()).into_iter().chain(cause)));
        }
        table.write(output)?;
        write_rest(self.steps.outliers.len(), top, output)
    }
}

impl Answer for View<'_> {
    fn json(&self) -> impl Serialize {
        self.steps
    }

    fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let header =
            "host,pid,rank,process,step,start_ns,duration_ns,is_outlier,cause_domain,cause,cause_excess_ns";
        let mut sheet = Sheet::new(output, header)?;
        let explained = &self.steps.outliers[..self.steps.outliers.len().min(Outlier::EXPLAINED)];
        for process in &self.steps.processes {
            let own: Vec<_> = explained.iter().filter(|outlier| outlier.process == process.process).collect();
            for step in &process.steps {
                let outlier = own.iter().find(|outlier| outlier.start_ns == step.start);
                let cause = outlier.and_then(|outlier| outlier.causes.as_ref()?.first());
                sheet.row(&[
                    &process.host,
                    &process.pid,
                    &process.rank,
                    &process.process,
                    &step.number,
                    &step.start,
                    &step.duration_ns,
                    &process.is_outlier(step),
                    &cause.map(|cause| cause.domain.as_str()),
                    &cause.map(|cause| cause.name.as_str()),
                    &cause.map(|cause| cause.excess_ns),
                ])?;
            }
        }
        Ok(())
    }

    fn write_table(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        if !self.steps.steps.is_empty() {
            self.write_steps(top, output)?;
            writeln!(output)?;
            self.write_processes(top, output)?;
        }
        if !self.steps.outliers.is_empty() {
            writeln!(output)?;
            self.write_outliers(top, output)?;
        }
        write_verdict(&self.steps.verdict, !self.steps.steps.is_empty(), output)
    }
}
