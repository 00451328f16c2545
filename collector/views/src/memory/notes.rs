//! Why a report on pools may say less than was hoped.

use std::collections::BTreeSet;

use mstx_analysis::StepRule;
use mstx_analysis::memory::{self, MIN_STEPS, MemoryReport};
use mstx_reader::{Filter, Outcome, Walk, is_framework_domain};

use crate::Note;
use crate::wording::{list, plural, process_label, quoted};

const LISTED: usize = 12;

/// For an export of regions, if it has none. With no thread, the usual notes say why.
pub fn why_no_regions(walk: &Walk<'_>, outcome: &Outcome) -> Option<Note> {
    (!outcome.threads.is_empty() && memory::regions(walk, |_| Err(())).is_ok()).then(|| why_empty(walk))
}

/// For a result with no pool or no region.
pub fn why_empty(walk: &Walk<'_>) -> Note {
    let everything =
        || memory::analyze(&Walk { filter: &Filter::default(), ..*walk }, &StepRule::default()).0.pools;
    let pools = if walk.filter.is_empty() { Vec::new() } else { everything() };
    if pools.is_empty() {
        let was_asked = walk.job.options().iter().flatten().any(|options| options.has_framework_memory);
        let advice =
            if was_asked { "" } else { "; for torch_npu or MindSpore, record with --framework memory" };
        let text =
            format!("no pool operation was recorded. An allocator must call mstxMemRegionsRegister{advice}");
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
pub(super) fn too_few_steps(steps: &StepRule, report: &MemoryReport) -> Option<Note> {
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
pub(super) fn hidden_findings(walk: &Walk<'_>, steps: &StepRule, report: &MemoryReport) -> Option<Note> {
    let Filter { name, tids, from_ns, to_ns, .. } = walk.filter;
    if !report.findings.is_empty() || (name.is_none() && tids.is_empty() && from_ns.or(*to_ns).is_none()) {
        return None;
    }
    let filter = &Filter { name: None, tids: Vec::new(), from_ns: None, to_ns: None, ..walk.filter.clone() };
    let findings = memory::analyze(&Walk { filter, ..*walk }, steps).0.findings;
    let ranges: BTreeSet<_> = findings.iter().filter_map(|finding| finding.call.range.as_deref()).collect();
    let places = match list(ranges.into_iter().map(quoted), LISTED) {
        names if names.is_empty() => "outside any range".to_owned(),
        names => format!("in {names}"),
    };
    let text = format!("the filters leave out {}, {places}", plural(findings.len() as u64, "finding"));
    (!findings.is_empty()).then(|| Note::warning("hidden_findings", text))
}
