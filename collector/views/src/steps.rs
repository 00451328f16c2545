//! The time of each step, and what made the outliers slow.

use std::cmp::Reverse;
use std::io;

use mstx_analysis::timeline::shorten;
use mstx_analysis::{Cause, JobStep, Outlier, ProcessSteps, Step, StepRule, Steps};
use mstx_reader::Job;

use crate::Unit::{Count, Domain, Duration, Instant, Number, Text};
use crate::output::{card_duration, card_name};
use crate::request::Document;
use crate::wording::{duration, only_if, plural, quoted, rank_label};
use crate::{Card, Columns, Format, Note, Printer, Provenance, Report, Request, Tone, Unit, View};

pub(crate) const VIEW: View =
    View { name: "steps", about: "Each step's time, and what made the outliers slow", read };

const NO_STEPS: &str = "No steps: no finished range is named \"ProfilerStep#N\", \"step N\", \"step start\" or \
                        \"step\". Name a range or a mark with --step NAME.";

/// A job's steps, and the rule that found them.
#[derive(Debug)]
pub struct StepsReport<'a>(pub Steps, pub &'a StepRule);

fn read(mut request: Request<'_>) -> Document<'_> {
    let (walk, rule) = (request.input.walk, request.step_rule);
    let (mut steps, mut grouped) = (Steps::find(&walk, &request.naming, rule), None);
    if !steps.outliers.is_empty() {
        grouped = request.group_all_names();
        steps.explain(&walk, &request.naming, rule);
    }
    let report = StepsReport(steps, rule);
    let remarks = grouped.into_iter().chain(report.notes(walk.job));
    (Provenance::new(&request.input, &report.0.outcome, remarks), Box::new(report))
}

fn step_columns<'a>(is_shared: bool) -> Columns<'a, &'a JobStep> {
    Columns::<&JobStep>::new()
        .column("step", "Step", Number, |step| step.step)
        .column("start_ns", "Start", Instant, |step| step.start_ns)
        .column("duration_ns", "Time", Duration, |step| step.duration_ns)
        .column("min_ns", "Fastest process", Duration, |step| step.min_ns)
        .in_terminal_if(is_shared)
        .field("processes", |step| step.processes)
        .field("is_outlier", |step| step.is_outlier)
        .display("", Text, |step| step.is_outlier.then_some("outlier"))
}

fn process_columns<'a>() -> Columns<'a, &'a ProcessSteps> {
    Columns::<&ProcessSteps>::new()
        .display("Rank", Number, |it| it.rank)
        .display("Pid", Number, |it| it.pid)
        .display("Steps", Text, |it| {
            format!("{} named {}", plural(it.steps.len() as u64, "step"), Unit::name(&it.name))
        })
        .display("Outliers", Count, |it| it.steps.iter().filter(|step| it.is_outlier(step)).count())
        .display("Min", Duration, |it| it.min_ns)
        .display("p50", Duration, |it| it.p50_ns)
        .display("p95", Duration, |it| it.p95_ns)
        .display("Max", Duration, |it| it.max_ns)
}

/// Each step of each process, with its main cause if it has one.
fn csv_columns<'a>() -> Columns<'a, (&'a ProcessSteps, &'a Step, Option<&'a Cause>)> {
    Columns::<(&ProcessSteps, &Step, Option<&Cause>)>::new()
        .field("host", |&(process, ..)| &process.host)
        .field("pid", |(process, ..)| process.pid)
        .field("rank", |(process, ..)| process.rank)
        .field("process", |&(process, ..)| &process.process)
        .field("step", |(_, step, _)| step.number)
        .field("start_ns", |(_, step, _)| step.start)
        .field("duration_ns", |(_, step, _)| step.duration_ns)
        .field("is_outlier", |(process, step, _)| process.is_outlier(step))
        .field("cause_domain", |&(.., cause)| Some(&cause?.domain))
        .field("cause", |&(.., cause)| Some(&cause?.name))
        .field("cause_excess_ns", |&(.., cause)| Some(cause?.excess_ns))
}

/// An outlier, and the index of one of its causes. A terminal has a row for each cause, and the page only the first.
pub fn outlier_columns<'a>() -> Columns<'a, (&'a Outlier, usize)> {
    let cause = |&(outlier, at): &(&'a Outlier, usize)| outlier.causes.as_ref()?.get(at);
    let title = |cause: &Cause| match cause {
        Cause { is_on_other_thread: true, .. } => Unit::name(&cause.name) + " (another thread)",
        _ => Unit::name(&cause.name) + only_if(cause.is_step, " (itself)"),
    };
    let loss = |cause: &Cause| format!("{}: {} more", card_name(&cause.name), card_duration(cause.excess_ns));
    Columns::<(&Outlier, usize)>::new()
        .column("step", "Outlier", Number, |row| row.0.step)
        .on_page_as("Step")
        .display("Rank", Number, |row| row.0.rank)
        .display("Pid", Number, |row| row.0.pid)
        .column("duration_ns", "Time", Duration, |row| row.0.duration_ns)
        .display("Excess", Number, |row| format!("+{}", duration(row.0.excess_ns)))
        .all_shown_if(|row| row.1 == 0)
        .display("Cause", Text, move |row| cause(row).map(title))
        .display("Domain", Domain, move |row| Some(&cause(row)?.domain))
        .display("Usual self", Duration, move |row| Some(cause(row)?.typical_ns))
        .display("More", Number, move |row| Some(format!("+{}", duration(cause(row)?.excess_ns))))
        .page("excess_ns", "Over the median", Duration, |row| row.0.excess_ns)
        .page("owner", "Process", Text, |row| rank_label(row.0.pid, row.0.rank))
        .page("cause", "Lost in", Text, move |row| row.0.cause(false).map(loss))
        .page("beside", "On another thread", Text, move |row| row.0.cause(true).map(loss))
}

impl Report for StepsReport<'_> {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        let Steps { steps, outliers, processes, .. } = &self.0;
        if out.format == Format::Csv {
            let explained = &outliers[..outliers.len().min(Outlier::EXPLAINED)];
            let rows = processes.iter().flat_map(|process| {
                let own: Vec<_> = explained.iter().filter(|it| it.process == process.process).collect();
                let cause = move |step: &Step| {
                    own.iter()
                        .copied()
                        .find(|it| (it.start_ns, it.step) == (step.start, step.number))?
                        .main_cause()
                };
                process.steps.iter().map(move |step| (process, step, cause(step)))
            });
            return out.csv(&csv_columns(), rows);
        }
        let verdict = self.verdict();
        out.field("verdict", &verdict)?;
        out.table("steps", &step_columns(processes.len() > 1), steps.iter())?;
        out.field("outliers", outliers)?;
        out.field("processes", processes)?;
        if out.format == Format::Table {
            out.excerpt(&process_columns(), processes.len(), processes.iter().take(out.top))?;
            let lines = |outlier: &Outlier| 0..outlier.causes.as_ref().map_or(0, Vec::len).max(1);
            let rows = outliers.iter().take(out.top).flat_map(|it| lines(it).map(move |at| (it, at)));
            out.excerpt(&outlier_columns(), outliers.len(), rows)?;
        }
        out.sentence(&verdict)
    }

    fn notes(&self, _: &Job) -> Vec<Note> {
        let most = Outlier::EXPLAINED;
        let text =
            format!("only the {most} largest outliers are explained; choose others with --from and --to");
        only_if(self.0.outliers.len() > most, vec![Note::info("unexplained_outliers", text)])
    }
}

impl StepsReport<'_> {
    /// The finding, for people. It may hold users' text.
    pub fn verdict(&self) -> String {
        let Self(found @ Steps { steps, outliers, processes, .. }, rule) = self;
        let (number, median) = (plural(steps.len() as u64, "step"), duration(found.median_ns()));
        let all = format!("{number}, with a median of {median}");
        match (outliers.first(), rule.name().map(quoted)) {
            (_, Some(name)) if steps.is_empty() => format!(
                "No steps: there is no finished range, and no pair of marks, named {name}. `mstx report` lists the names."
            ),
            _ if steps.is_empty() => NO_STEPS.to_owned(),
            (Some(worst), _) => {
                let who = if worst.rank.is_some() { " on " } else { " in " }.to_owned()
                    + &rank_label(worst.pid, worst.rank);
                let sentence = describe(worst, only_if(processes.len() > 1, &who[..]));
                format!("{all} and {}. {sentence}", plural(outliers.len() as u64, "outlier"))
            }
            _ if processes.iter().all(|process| process.outlier_above_ns.is_none()) => {
                format!("{all}. It takes {} steps to tell an outlier.", Steps::MIN_STEPS)
            }
            _ => format!("{all}. No step is an outlier."),
        }
    }

    /// The slowest step.
    pub fn card(&self) -> Option<Card> {
        let (place, slowest) =
            self.0.steps.iter().enumerate().min_by_key(|(_, step)| Reverse(step.duration_ns))?;
        let outlier = self.0.outliers.iter().find(|outlier| outlier.place == place);
        let [time, median] = [slowest.duration_ns, self.0.median_ns()].map(card_duration);
        let cause =
            outlier.and_then(|it| Some(format!(". It lost most in “{}”", shorten(&it.cause(false)?.name))));
        let text = format!("{time}; the median is {median}{}", cause.unwrap_or_default());
        let tone = if outlier.is_some() { Tone::Warning } else { Tone::Plain };
        Some(Card::new("Slowest step", format!("step {}", slowest.step), text, tone))
    }
}

fn describe(outlier: &Outlier, who: &str) -> String {
    let (time, excess) = (duration(outlier.duration_ns), duration(outlier.excess_ns));
    let start = format!("Step {} took {time}{who}, {excess} more than usual", outlier.step);
    let words = |cause: &Cause| format!("{} more in {}", duration(cause.excess_ns), quoted(&cause.name));
    let own = match outlier.cause(false) {
        Some(cause) => words(cause) + only_if(cause.is_step, " itself, outside its inner ranges"),
        None if outlier.causes.is_none() => return format!("{start}."),
        None => "no range of its thread accounts for it".to_owned(),
    };
    match outlier.cause(true) {
        Some(cause) => format!("{start}: {own}, while another thread spent {}.", words(cause)),
        None => format!("{start}: {own}."),
    }
}
