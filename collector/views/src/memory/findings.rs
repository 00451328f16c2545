//! Each finding with the calls behind it, and what could not be judged.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use mstx_analysis::memory::{self, Call, Doubt, Finding, FindingKind, MemoryReport, Severity};
use mstx_analysis::timeline;
use mstx_reader::{GapCause, Job};

use super::permissions;
use crate::Unit::{Count, Domain, Name, Size, Text};
use crate::wording::{count, duration, plural, process_label, rank_label, safe, shorten, size};
use crate::{Card, Columns, Printer, Tone};

const NAME_WIDTH: usize = 100;

fn kind_words(finding: &Finding) -> String {
    finding.kind.name().replace('_', " ")
}

/// The table of findings. A terminal has a paragraph for each instead.
pub fn finding_columns<'a>() -> Columns<'a, &'a Finding> {
    Columns::<&Finding>::new()
        .page("finding", "Finding", Text, |it| format!("{}: {}", it.severity.name(), kind_words(it)))
        .page("range", "In range", Name, |it| {
            if it.is_mixed { Some("(many others)") } else { it.call.range.as_deref() }
        })
        .field("kind", |it| it.kind.name())
        .field("severity", |it| it.severity.name())
        .field("process", |it| &it.process)
        .field("pid", |it| it.pid)
        .field("rank", |it| it.rank)
        .column("domain", "Pool", Domain, |it| &it.domain)
        .page("owner", "Process", Text, |it| rank_label(it.pid, it.rank))
        .field("device", |it| it.device)
        .column("address", "First address", Text, |it| format!("{:#x}", it.address))
        .field("size", |it| it.size)
        .column("count", "Count", Count, |it| it.count)
        .column("total_bytes", "Bytes", Size, |it| it.total_bytes)
        .column("bytes_per_step", "Growth a step", Size, |it| it.growth.map(|growth| growth.bytes_per_step))
        .field("time_ns", |it| it.call.time_ns)
        .field("tid", |it| it.call.tid)
        .field("range", |it| it.call.range.as_ref())
}

/// The leaks or else the fullest pool, and any misuse.
pub fn cards(report: &MemoryReport) -> [Option<Card>; 2] {
    let place =
        |it: &Finding| match (it.call.range.as_deref().map(timeline::shorten), rank_label(it.pid, it.rank)) {
            (Some(range), owner) => format!("in “{range}” on {owner}"),
            (None, owner) => format!("outside any range on {owner}"),
        };
    let errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let (leaks, misuse): (Vec<_>, Vec<_>) = errors.partition(|finding| finding.kind == FindingKind::Leak);
    let leaked = leaks.iter().min_by_key(|leak| Reverse(leak.total_bytes)).map(|largest| {
        let bytes = leaks.iter().fold(0, |bytes, leak| leak.total_bytes.saturating_add(bytes));
        let growth = largest.growth.map(|growth| format!(", growing {} a step", size(growth.bytes_per_step)));
        let text = format!("The largest is {}{}", place(largest), growth.unwrap_or_default());
        Card::new("Leaked", size(bytes), text, Tone::Danger)
    });
    let peak = report.pools.iter().min_by_key(|pool| Reverse(pool.peak_allocated_bytes)).map(|pool| {
        let (domain, owner) = (timeline::shorten(&pool.domain), rank_label(pool.pid, pool.rank));
        let text = format!("In {domain} on {owner}. No leak was found");
        Card::new("Peak memory", size(pool.peak_allocated_bytes), text, Tone::Plain)
    });
    let misused = misuse.first().map(|first| {
        let calls = plural(misuse.iter().map(|finding| finding.count).sum(), "call");
        Card::new(
            "Pool misuse",
            calls,
            format!("Such as: {} {}", kind_words(first), place(first)),
            Tone::Danger,
        )
    });
    [leaked.or(peak), misused]
}

pub(super) fn write(report: &MemoryReport, out: &mut Printer<'_>) -> io::Result<()> {
    let (top, output) = (out.top, &mut out.output);
    let mut of_kind = BTreeMap::<_, usize>::new();
    for finding in &report.findings {
        let seen = of_kind.entry(finding.kind).or_default();
        *seen += 1;
        if *seen <= top {
            write_finding(out.job, finding, output)?;
        }
    }
    writeln!(output)?;
    for (kind, seen) in of_kind.iter().filter(|&(_, &seen)| seen > top) {
        writeln!(output, "--top 0 shows {} more of kind {}.", count((seen - top) as u64), kind.name())?;
    }
    write_unchecked(report, output)?;
    let total = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| total(severity) as u64);
    writeln!(output, "{}, {}", plural(errors, "error"), plural(warnings, "warning"))
}

fn write_finding(job: &Job, finding: &Finding, output: &mut dyn Write) -> io::Result<()> {
    let severity = finding.severity.name();
    let device = finding.device.map(|device| format!(", device {device}")).unwrap_or_default();
    let (domain, process) = (safe(&finding.domain), process_label(finding.pid, finding.rank));
    writeln!(output, "\n{severity}: {} in {domain}{device}, {process}", finding.kind.name())?;
    writeln!(output, "  {}", summary(finding))?;
    if let Some(growth) = finding.growth {
        let (bytes, steps) = (size(growth.bytes_per_step), plural(growth.steps, "step"));
        writeln!(output, "  grows by {bytes} a step over {steps}")?;
    }
    let (own, earlier) = match finding.kind {
        FindingKind::Leak | FindingKind::OutOfHeap | FindingKind::ZeroSize => ("allocated", ""),
        FindingKind::Overlap => ("allocated", "the other"),
        FindingKind::DoubleFree => ("freed again", "allocated"),
        FindingKind::InvalidFree => ("freed", ""),
        FindingKind::UnknownHandle => ("used", "allocated"),
    };
    let calls = [
        (earlier, finding.allocated.as_ref()),
        ("freed", finding.freed.as_ref()),
        (own, Some(&finding.call)),
    ];
    for (verb, call) in calls.into_iter().filter_map(|(verb, call)| Some((verb, call?))) {
        let time = duration(call.time_ns.since(job.start));
        writeln!(output, "  {verb} at {time} on thread {} {}", call.tid, stack(call))?;
    }
    Ok(())
}

/// What could not be judged of one process, with each reason as a clause.
#[derive(serde::Serialize)]
pub(super) struct Unchecked<'a> {
    process: &'a str,
    pid: u32,
    reasons: Vec<&'static str>,
    calls: u64,
    live_regions: u64,
}

impl<'a> Unchecked<'a> {
    pub fn new(facts: &'a memory::Unchecked) -> Self {
        let mut reasons = Vec::new();
        for doubt in &facts.reasons {
            let reason = match doubt {
                Doubt::Gap(GapCause::Paused | GapCause::PausedAtTimes) => "recording was paused",
                Doubt::Gap(GapCause::Dropped) => "calls were dropped",
                Doubt::Gap(GapCause::Deleted) => "a storage limit deleted events",
                Doubt::Gap(GapCause::Damaged) => "the trace is damaged",
                Doubt::UnseenPast => "it was forked or began recording late",
                Doubt::Running => "it is still running",
                Doubt::Vanished => "it left no exit record",
            };
            reasons.extend((!reasons.contains(&reason)).then_some(reason));
        }
        let &memory::Unchecked { ref process, pid, calls, live_regions, .. } = facts;
        Self { process, pid, reasons, calls, live_regions }
    }
}

/// One line for all the processes with the same reasons.
fn write_unchecked(report: &MemoryReport, output: &mut dyn Write) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for one in report.unchecked.iter().map(Unchecked::new) {
        groups.entry(one.reasons.clone()).or_default().push(one);
    }
    for (reasons, group) in groups {
        let who = match &group[..] {
            [one] => process_label(one.pid, None),
            _ => plural(group.len() as u64, "process"),
        };
        writeln!(
            output,
            "Not fully checked, {who}: {}. That could explain {} and {}, which are not reported.",
            reasons.join("; "),
            plural(group.iter().map(|one| one.calls).sum(), "unmatched call"),
            plural(group.iter().map(|one| one.live_regions).sum(), "live region"),
        )?;
    }
    Ok(())
}

fn summary(finding: &Finding) -> String {
    let flags = finding.permissions.map(|flags| format!(" ({})", permissions(flags))).unwrap_or_default();
    let region = match finding.device {
        Some(_) => format!("{} at {:#x}{flags}", size(finding.size), finding.address),
        None => format!("{:#x}", finding.address),
    };
    let first = match finding.kind {
        FindingKind::Leak if finding.growth.is_some() => format!("{region} outlived the last step"),
        FindingKind::Leak => format!("{region} was never freed"),
        FindingKind::DoubleFree => format!("{region} was already freed"),
        FindingKind::InvalidFree => format!("no region was registered at {region}"),
        FindingKind::OutOfHeap => format!("{region} is not inside its heap"),
        FindingKind::Overlap => format!("{region} overlaps a live region"),
        FindingKind::ZeroSize => format!("the region at {:#x} has no bytes", finding.address),
        FindingKind::UnknownHandle if finding.device.is_some() && finding.freed.is_none() => {
            format!("{region} names a heap that is not live")
        }
        FindingKind::UnknownHandle => format!("{region} is not a live heap or region"),
    };
    let places = if finding.is_mixed { " in ranges too many to list" } else { "" };
    match (finding.count, finding.kind) {
        (1, _) => first,
        (regions, FindingKind::Leak) => {
            let (bytes, regions) = (size(finding.total_bytes), plural(regions, "region"));
            format!("{bytes} in {regions}{places}; the first: {first}")
        }
        (times, _) => format!("{} times{places}; the first: {first}", count(times)),
    }
}

fn stack(call: &Call) -> String {
    let names: Vec<_> = call.stack.iter().map(|name| safe(&shorten(name, NAME_WIDTH)).into_owned()).collect();
    if names.is_empty() { "outside any range".to_owned() } else { format!("in {}", names.join(" > ")) }
}
