//! Each finding with the calls behind it, and what could not be judged.

use std::collections::BTreeMap;
use std::io::{self, Write};

use mstx_analysis::memory::{Call, Finding, FindingKind, Severity};
use mstx_analysis::wording::{count, plural, process_label, size};

use super::{Page, permissions};
use crate::table::{safe, shorten};

const NAME_WIDTH: usize = 100;

impl Page<'_> {
    pub(super) fn write_findings(&self, top: usize, output: &mut dyn Write) -> io::Result<()> {
        let mut of_kind = BTreeMap::<_, usize>::new();
        for finding in &self.report.findings {
            let seen = of_kind.entry(finding.kind).or_default();
            *seen += 1;
            if *seen <= top {
                self.write_finding(finding, output)?;
            }
        }
        writeln!(output)?;
        for (kind, seen) in of_kind.iter().filter(|&(_, &seen)| seen > top) {
            writeln!(output, "--top 0 shows {} more of kind {}.", count((seen - top) as u64), kind.name())?;
        }
        self.write_unchecked(output)?;
        let total =
            |severity| self.report.findings.iter().filter(|finding| finding.severity == severity).count();
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| total(severity) as u64);
        writeln!(output, "{}, {}", plural(errors, "error"), plural(warnings, "warning"))
    }

    fn write_finding(&self, finding: &Finding, output: &mut dyn Write) -> io::Result<()> {
        let severity = finding.severity.name();
        let device = finding.device.map(|device| format!(", device {device}")).unwrap_or_default();
        let (domain, process) = (safe(&finding.domain), process_label(finding.pid, finding.rank));
        writeln!(output, "\n{severity}: {} in {domain}{device}, {process}", finding.kind.name())?;
        writeln!(output, "  {}", summary(finding))?;
        if let Some(growth) = finding.growth {
            writeln!(
                output,
                "  grows by {} a step over {}",
                size(growth.bytes_per_step),
                plural(growth.steps, "step")
            )?;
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
            writeln!(
                output,
                "  {verb} at {} on thread {} {}",
                self.time(call.time_ns),
                call.tid,
                stack(call)
            )?;
        }
        Ok(())
    }

    /// One line for all the processes with the same reasons.
    fn write_unchecked(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.report.unchecked.iter().for_each(|one| groups.entry(&one.reasons).or_default().push(one));
        for (reasons, group) in groups {
            let who = match group[..] {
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
            format!(
                "{} in {}{places}; the first: {first}",
                size(finding.total_bytes),
                plural(regions, "region")
            )
        }
        (times, _) => format!("{} times{places}; the first: {first}", count(times)),
    }
}

fn stack(call: &Call) -> String {
    let names: Vec<_> = call.stack.iter().map(|name| safe(&shorten(name, NAME_WIDTH)).into_owned()).collect();
    if names.is_empty() { "outside any range".to_owned() } else { format!("in {}", names.join(" > ")) }
}
