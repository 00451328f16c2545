//! Pools and findings as CSV.

use std::io::{self, Write};

use mstx_analysis::memory::{Finding, Pool};

use crate::sheet::Sheet;

pub(super) fn write_pools(pools: &[Pool], output: &mut dyn Write) -> io::Result<()> {
    let header = "process,pid,rank,domain,device,peak_allocated_bytes,peak_ns,peak_reserved_bytes,live_bytes,\
                  live_regions,allocations,free_bytes,largest_gap_bytes";
    let mut sheet = Sheet::new(output, header)?;
    pools.iter().try_for_each(|pool| {
        sheet.row(&[
            &pool.process,
            &pool.pid,
            &pool.rank,
            &pool.domain,
            &pool.device,
            &pool.peak_allocated_bytes,
            &pool.peak_ns,
            &pool.peak_reserved_bytes,
            &pool.live_bytes,
            &pool.live_regions,
            &pool.allocations,
            &pool.fragmentation.map(|free| free.free_bytes),
            &pool.fragmentation.map(|free| free.largest_gap_bytes),
        ])
    })
}

pub(super) fn write_findings(findings: &[Finding], output: &mut dyn Write) -> io::Result<()> {
    let header = "kind,severity,process,pid,rank,domain,device,address,size,count,total_bytes,bytes_per_step,\
                  time_ns,tid,range";
    let mut sheet = Sheet::new(output, header)?;
    findings.iter().try_for_each(|finding| {
        sheet.row(&[
            &finding.kind.name(),
            &finding.severity.name(),
            &finding.process,
            &finding.pid,
            &finding.rank,
            &finding.domain,
            &finding.device,
            &format!("{:#x}", finding.address),
            &finding.size,
            &finding.count,
            &finding.total_bytes,
            &finding.growth.map(|growth| growth.bytes_per_step),
            &finding.call.time_ns,
            &finding.call.tid,
            &finding.call.range,
        ])
    })
}
