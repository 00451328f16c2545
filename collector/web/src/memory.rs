//! Pools and their findings, as the page reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use mstx_analysis::CounterTrack;
use mstx_analysis::memory::{Finding, MemoryReport, Pool};
use mstx_analysis::timeline::shorten;
use mstx_reader::Job;
use mstx_views::memory::{cards, finding_columns};
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table;

const HOLDERS: usize = 3;

/// Every pool's counters, the fullest pool's first, since the page may lack room for the last.
pub(crate) fn counter_tracks(report: &MemoryReport) -> Vec<CounterTrack> {
    fullest_first(report).into_iter().flat_map(Pool::counter_tracks).collect()
}

fn fullest_first(report: &MemoryReport) -> Vec<&Pool> {
    let mut pools: Vec<_> = report.pools.iter().collect();
    pools.sort_by_key(|pool| Reverse(pool.peak_allocated_bytes));
    pools
}

/// Its `counters` are indices into [`counter_tracks`], which gives `first_counter` to it and then moves on.
fn pack_pool(job: &Job, pool: &Pool, first_counter: &mut usize) -> Value {
    let mut index_of = |points: &[_]| {
        *first_counter += usize::from(!points.is_empty());
        (!points.is_empty()).then(|| *first_counter - 1)
    };
    let holders = (pool.at_peak.iter().take(HOLDERS))
        .map(|holder| json!({"range": holder.range.as_deref().map(shorten), "bytes": holder.bytes}));
    json!({
        "process": pool.process_index, "rank": pool.rank, "pid": pool.pid,
        "domain": shorten(&pool.domain), "device": pool.device,
        "peak_allocated_bytes": pool.peak_allocated_bytes, "peak_reserved_bytes": pool.peak_reserved_bytes,
        "live_bytes": pool.live_bytes, "allocations": pool.allocations,
        "peak_ns": pool.peak_ns.map(|time| time.since(job.start)), "at_peak": Value::from_iter(holders),
        "allocated": index_of(&pool.allocated), "reserved": index_of(&pool.reserved),
    })
}

pub(crate) fn pack(job: &Job, report: &MemoryReport) -> Value {
    let indices: HashMap<_, _> = job.processes.iter().map(|process| &process.key).zip(0usize..).collect();
    let details = |finding: &&Finding| {
        let start_ns = finding.call.time_ns.since(job.start);
        json!({"severity": finding.severity, "process": indices.get(&finding.process), "start_ns": start_ns})
    };
    let mut next_counter = 0;
    let pools = fullest_first(report).into_iter().map(|pool| pack_pool(job, pool, &mut next_counter));
    json!({
        "pools": ByteBudget::POOLS.list(pools),
        "findings": table::pack(job, ByteBudget::TABLE, &finding_columns(), report.findings.iter(), details),
        "cards": cards(report),
        "unchecked_processes": report.unchecked.len(),
    })
}
