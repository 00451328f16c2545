//! One case for each rule that the model does not reach.

use mstx_analysis::memory::{self, FindingKind, FindingKind::*, Growth};
use mstx_reader::{Filter, MemoryEvent};

use crate::script::Script;

fn kinds(script: &Script) -> Vec<(FindingKind, u64)> {
    script.report().findings.iter().map(|finding| (finding.kind, finding.count)).collect()
}

#[test]
fn a_double_free_tells_the_latest_life_of_its_address() {
    let mut script = Script::new();
    script.inside("earlier", |script| {
        script.region(0, 64, 1);
        script.free(64);
    });
    script.inside("outer", |script| script.inside("make", |script| script.region(0, 64, 32)));
    script.on(1).inside("first", |script| script.free(64));
    script.on(2).inside("second", |script| script.free(64));
    let [finding] = &script.report().findings[..] else { panic!() };
    let (allocated, freed) = (finding.allocated.clone().unwrap(), finding.freed.clone().unwrap());
    assert_eq!((finding.kind, finding.address, finding.size), (DoubleFree, 64, 32));
    assert_eq!([allocated.tid, freed.tid, finding.call.tid], [100, 101, 102]);
    assert_eq!(
        [&allocated.stack[..], &freed.stack, &finding.call.stack],
        [&["outer", "make"][..], &["first"], &["second"]]
    );
}

#[test]
fn two_threads_that_free_at_once_are_still_wrong() {
    let mut script = Script::new();
    script.region(0, 64, 32);
    script.pace = 0;
    (0..2).for_each(|thread| script.on(thread).free(64));
    assert_eq!(kinds(&script), [(DoubleFree, 1)]);
}

#[test]
fn only_another_thread_within_microseconds_excuses_an_early_free() {
    for (thread, pace, expected) in [(1, 0, 0), (1, 3000, 0), (0, 0, 2), (1, 20_000, 2)] {
        let mut script = Script::new();
        script.pace = pace;
        script.free(64);
        script.on(thread).region(0, 64, 32);
        assert_eq!(kinds(&script), [(Leak, 1), (InvalidFree, 1)][..expected]);
    }
}

#[test]
fn a_pause_excuses_only_what_it_could_explain() {
    let mut script = Script::new();
    script.free(1);
    for address in [100, 200, 300] {
        script.region(0, address, 50);
    }
    script.free(300);
    script.pause();
    script.free(2);
    script.free(300);
    script.inside("late", |script| script.region(0, 200, 60));
    script.region(0, 400, 5);
    (0..2).for_each(|_| script.free(400));
    assert_eq!(kinds(&script), [(Leak, 1), (DoubleFree, 1), (InvalidFree, 1)]);
    let report = script.report();
    assert_eq!(report.findings.iter().map(|finding| finding.address).collect::<Vec<_>>(), [200, 400, 1]);
    assert_eq!((report.unchecked[0].calls, report.unchecked[0].live_regions), (2, 1));
    assert_eq!(report.pools[0].live_bytes, 110);
}

#[test]
fn a_kill_excuses_leaks_and_a_fork_excuses_frees() {
    let mut script = Script::new();
    script.free(1);
    script.region(0, 64, 32);
    (script.is_killed, script.is_forked) = (true, false);
    assert_eq!(kinds(&script), [(InvalidFree, 1)]);
    (script.is_killed, script.is_forked) = (false, true);
    assert_eq!(kinds(&script), [(Leak, 1)]);
}

#[test]
fn a_heap_from_before_the_trace_releases_its_regions() {
    let mut script = Script::new();
    script.is_forked = true;
    script.region(777, 64, 32);
    script.region(0, 128, 32);
    script.event(MemoryEvent::HeapEnd { handle: 777 });
    assert_eq!(kinds(&script), []);
}

#[test]
fn a_heap_releases_the_regions_in_it_but_not_the_one_under_it() {
    let mut script = Script::new();
    script.inside("under", |script| script.region(0, 1000, 100));
    let handle = script.heap(1000, 100);
    script.region(0, 1010, 10);
    script.region(handle, 1000, 10);
    script.event(MemoryEvent::HeapEnd { handle });
    assert_eq!(kinds(&script), [(Leak, 1), (Overlap, 2)]);
    assert_eq!(script.report().findings[0].call.range.as_deref(), Some("under"));
}

#[test]
fn sizes_past_the_address_space_do_not_wrap() {
    let mut script = Script::new();
    let heap = script.heap(u64::MAX - 9, u64::MAX);
    for address in [u64::MAX, 5, 0] {
        script.region(heap, address, u64::MAX);
    }
    assert_eq!(kinds(&script), [(Leak, 3), (OutOfHeap, 3), (Overlap, 1)]);
    assert_eq!(script.report().pools[0].peak_allocated_bytes, u64::MAX);
}

/// The leaks of a framework pool in which each step's range holds `blocks[step]` blocks of 10 bytes at its end.
fn growth(blocks: &[u64], name: fn(usize) -> String, paused_step: Option<usize>) -> Vec<(String, Growth)> {
    let (mut script, mut live) = (Script::new(), 0);
    script.domain = "ptaCaching";
    for (step, &wanted) in blocks.iter().enumerate() {
        script.inside(&format!("ProfilerStep#{step}"), |script| {
            (paused_step == Some(step)).then(|| script.pause());
            script.inside("scratch", |script| {
                script.region(0, 1 << 30, 999);
                script.free(1 << 30);
            });
            (wanted..live).for_each(|block| script.free(block * 10));
            script.inside(&name(step), |script| {
                (live..wanted).for_each(|block| _ = script.region(0, block * 10, 10))
            });
        });
        live = wanted;
    }
    let findings = script.report().findings.into_iter();
    findings.map(|finding| (finding.call.range.unwrap(), finding.growth.unwrap())).collect()
}

#[test]
fn only_steady_growth_is_a_leak() {
    let log = |_| "log".to_owned();
    let leak = |name: &str, bytes_per_step, steps| [(name.to_owned(), Growth { bytes_per_step, steps })];
    assert_eq!(growth(&[50, 52, 54, 56], log, None), leak("log", 20, 3));
    assert_eq!(growth(&[0, 2, 2, 4, 4, 6, 6], log, None), leak("log", 10, 6));
    assert_eq!(growth(&[1, 2, 3, 4], |step| format!("batch {step}"), None), leak("batch 0", 10, 3));
    assert_eq!(growth(&[1, 2, 9, 10, 11], log, Some(2)), leak("log", 10, 3));
    for blocks in [&[50, 50, 50, 50][..], &[1, 2, 3], &[1, 2, 3, 4, 5, 5, 5], &[5, 1, 6, 2, 7, 1, 2, 3, 4]] {
        assert_eq!(growth(blocks, log, None), [], "{blocks:?}");
    }
    assert_eq!(growth(&[1, 2, 3, 4], log, Some(2)), []);
}

#[test]
fn growth_that_is_freed_before_the_exit_is_a_leak_unless_its_heap_releases_it() {
    for (frees_each, expected) in [(true, &[(Leak, 5)][..]), (false, &[])] {
        let mut script = Script::new();
        let handle = script.heap(0, 1000);
        for step in 0..5 {
            script.inside(&format!("step {step}"), |script| script.region(handle, step * 10, 10));
        }
        (0..5).filter(|_| frees_each).for_each(|step| script.free(step * 10));
        script.event(MemoryEvent::HeapEnd { handle });
        assert_eq!(kinds(&script), expected);
    }
}

#[test]
fn stacks_follow_ranges_that_cross_and_stay_bounded() {
    let mut script = Script::new();
    let ids = ["a", "b", "c"].map(|name| script.start(name));
    script.free(1);
    script.on(1).end(ids[1]);
    script.on(0).free(2);
    (0..5000).for_each(|_| _ = script.start("deep"));
    script.inside("last", |script| script.free(3));
    let stacks: Vec<_> = script.report().findings.into_iter().map(|finding| finding.call.stack).collect();
    assert_eq!([&stacks[0][..], &stacks[1]], [&["a", "b", "c"][..], &["a", "c"]]);
    assert_eq!((stacks[2].len(), stacks[2][31].as_str()), (32, "last"));
}

#[test]
fn findings_in_unique_ranges_are_all_counted_but_not_all_listed() {
    let mut script = Script::new();
    for index in 0..1500 {
        script.inside(&format!("request {index}"), |script| {
            script.free(1);
            script.region(0, 64 + index, 1);
        });
    }
    let report = script.report();
    let mixed: Vec<_> = report.findings.iter().filter(|finding| finding.is_mixed).collect();
    assert_eq!(report.findings.len(), 2002);
    assert_eq!(mixed.iter().map(|finding| finding.count).collect::<Vec<_>>(), [500, 500]);
    assert_eq!(report.pools[0].at_peak.iter().map(|holder| holder.bytes).sum::<u64>(), 1500);
}

#[test]
fn a_time_span_limits_the_peak_but_not_what_is_known() {
    let mut script = Script::new();
    script.region(0, 0, 100);
    script.region(0, 100, 1000);
    script.free(100);
    let from_ns = Some(script.time - 1000);
    script.free(0);
    let to_ns = Some(script.time - 1000);
    script.region(0, 0, 500);
    let report = script.read(&Filter { from_ns, to_ns, ..Filter::default() }, |walk| {
        memory::analyze(walk, &Default::default()).0
    });
    assert_eq!((report.pools[0].peak_allocated_bytes, report.findings.len()), (100, 0));
}

#[test]
fn many_live_regions_are_freed_in_any_order() {
    let (mut script, count) = (Script::new(), 40_000);
    (0..count).for_each(|index| _ = script.region(0, index * 7919 % count * 64, 64));
    (1..count).for_each(|index| script.free(index * 104_729 % count * 64));
    assert_eq!(kinds(&script), [(Leak, 1)]);
}
