"""`mstx memory` on real programs. The model allocator is in collector/analysis/tests/memory."""

import csv
import io
import signal
import sys

import pytest

import harness
from harness import mstx
from puppet import replay


@pytest.fixture
def scenario(collect):
    program = harness.compile("memory/scenarios.c")
    return lambda *args, **options: collect(program, *args, **options)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_pools_of_correct_use(collect, mode):
    recording = collect(harness.compile("memory/scenarios.c", mode=mode), "correct")
    report = recording.memory("--check")
    assert (report["findings"], report["unchecked"]) == ([], [])
    keys = "domain", "device", "peak_allocated_bytes", "peak_reserved_bytes", "live_bytes", "live_regions"
    assert pick(report["pools"], *keys) == [("pool", 0, 1792, 4096, 0, 0), ("pool", 1, 100, 512, 0, 0)]
    pool = report["pools"][0]
    assert pick(pool["at_peak"], "range", "bytes", "regions", "permissions") == [
        ("weights", 1280, 2, [1]),
        ("scratch", 512, 1, []),
    ]
    assert pool["fragmentation"] == {"free_bytes": 2304, "largest_gap_bytes": 1536, "ratio": 1 / 3}
    assert pick(pool["sizes"], "from", "count") == [(256, 1), (512, 1), (1024, 1)]
    assert sum(bar["count"] for bar in pool["lifetimes"]) == 3
    scratch = recording.events()[1]
    assert scratch["start_ns"] <= pool["peak_ns"] <= scratch["end_ns"]
    assert pick([pool], "process", "pid") == pick([scratch], "process", "pid")


def test_each_finding_names_its_range(scenario):
    findings = scenario("bugs").memory()["findings"]
    assert pick(findings, "kind", "severity", "address", "size", "count") == [
        ("leak", "error", "0x1100", 48, 1),
        ("double_free", "error", "0x1000", 16, 1),
        ("invalid_free", "error", "0x1008", 0, 3),
        ("out_of_heap", "error", "0x1ff0", 17, 1),
        ("overlap", "warning", "0x5020", 64, 1),
        ("zero_size", "warning", "0x6000", 0, 1),
        ("unknown_handle", "warning", "0x5000", 64, 1),
    ]
    assert all(finding["range"] == finding["kind"] for finding in findings)
    calls = [findings[1]["allocated"], findings[1]["freed"], findings[1]]
    assert [call["stack"] for call in calls] == [["main", "make"], ["main", "drop"], ["main", "double_free"]]
    assert calls == sorted(calls, key=lambda call: call["time_ns"])
    assert {call["tid"] for call in calls} == {findings[1]["pid"]}


def test_check_fails_on_errors_only(scenario):
    bugs = scenario("bugs").path
    text = mstx("memory", bugs).stdout
    assert "main > make" in text and "4 errors, 3 warnings" in text
    mstx("memory", bugs, "--check", status=1)
    mstx("memory", bugs, "--check", "--format", "json", status=1)
    mstx("memory", scenario("warnings").path, "--check")


def test_filters_select_findings_and_leave_pools_whole(scenario):
    recording = scenario("bugs")
    report = recording.memory("--name", "^double")
    assert pick(report["findings"], "kind") == [("double_free",)]
    assert report["pools"] == recording.memory()["pools"]
    assert recording.memory("--domain", "other")["pools"] == []


def test_a_filter_that_hides_everything_says_what_there_is(scenario):
    path = scenario("bugs").path
    assert 'leave out 7 findings, in "double_free", ' in mstx("memory", path, "--name", "typo").stdout
    regions = ["export", path, "--format", "csv", "--table", "regions", "--output", "-"]
    for result in (
        mstx("memory", path, "--domain", "typo", "--check", status=2),
        mstx(*regions, "--name", "typo"),
    ):
        assert 'there are pools in "pool"' in result.stderr
    assert mstx(*regions).stderr == ""


@pytest.mark.parametrize("table", ["findings", "pools"])
def test_csv_has_the_figures_of_json(scenario, table):
    recording = scenario("bugs")
    text = mstx("memory", recording.path, "--format", "csv", "--table", table).stdout
    rows, expected = list(csv.DictReader(io.StringIO(text), strict=True)), recording.memory()[table]
    keys = rows[0].keys() & expected[0].keys()
    assert len(keys) > 10
    assert pick(rows, *keys) == [
        tuple("" if value is None else str(value) for value in row) for row in pick(expected, *keys)
    ]


@pytest.mark.native
@pytest.mark.parametrize("kind", ["range", "mark"])
def test_growth_over_named_steps_is_a_leak_though_all_is_freed_at_the_exit(tmp_path, kind):
    # Six steps take seven marks.
    script = [("mark", "batch")] if kind == "mark" else []
    for step in range(6):
        work = [("start", 1, "log"), ("domain", "ptaCaching"), ("allocate", 64 * step + 64, "64")]
        work += [("domain",), ("end", 1)]
        name = f"batch {step}"
        script += [("at", step * 10_000)]
        script += [("start", 0, name), *work, ("end", 0)] if kind == "range" else [*work, ("mark", name)]
    script += [("domain", "ptaCaching"), *(("free", 64 * step + 64) for step in range(6))]
    recording = replay(tmp_path, script)
    assert recording.memory()["findings"] == []
    assert pick(recording.memory("--step", "batch")["findings"], "kind", "range", "count", "growth") == [
        ("leak", "log", 6, {"bytes_per_step": 64, "steps": 5})
    ]
    assert "found 0 steps" in mstx("memory", recording.path).stdout


def test_a_check_of_no_pools_is_an_error(collect):
    result = mstx("memory", collect(harness.compile("client/two_marks.c")).path, "--check", status=2)
    assert "--framework memory" in result.stderr


def test_names_stay_text(scenario):
    recording = scenario("hostile_name")
    text = mstx("memory", recording.path).stdout
    assert "[2J" in text and "\033" not in text
    assert pick(recording.memory()["findings"], "domain", "range") == [("c\033[31m", "a\033[2J\nb")]


def test_bad_descriptors_are_counted_as_misuse(scenario):
    report = scenario("bad_descriptors").memory()
    assert (report["totals"]["misused_calls"], report["totals"]["memory_events"]) == (11, 2)
    assert report["findings"] == []


def test_a_pause_gives_handles_and_no_alarm(scenario):
    recording = scenario("paused")
    assert len(set(map(int, recording.result.stdout.split())) - {0}) == 6
    report = recording.memory()
    assert report["findings"] == []
    # The heap is known, so only the frees of the two regions from the pause are unmatched.
    assert pick(report["unchecked"], "reasons", "calls", "live_regions") == [(["recording was paused"], 2, 1)]
    assert "recording was paused" in mstx("memory", recording.path).stdout


def test_a_killed_process_leaks_nothing(scenario):
    recording = scenario("killed", status=-signal.SIGKILL)
    report = recording.memory()
    assert report["findings"] == []
    assert pick(report["unchecked"], "reasons", "live_regions") == [(["it left no exit record"], 1)]
    assert pick(recording.memory("--from", "1h")["pools"], "peak_allocated_bytes") == [(8,)]


def test_a_child_may_free_what_its_parent_allocated(scenario):
    report = scenario("forked").memory()
    assert (report["findings"], pick(report["unchecked"], "calls")) == ([], [(1,)])


@pytest.mark.parametrize("limit", ["--data-limit", "--storage-limit"])
def test_a_size_limit_raises_no_alarm(scenario, limit):
    report = scenario("threads", options=[limit, "1MB"]).memory()
    assert report["totals"]["dropped_events"] > 0 and len(report["unchecked"]) == 1
    assert report["findings"] == []


def test_threads_that_share_addresses_raise_no_alarm(scenario):
    report = scenario("threads").memory()
    assert (report["findings"], report["unchecked"]) == ([], [])
    assert pick(report["pools"], "allocations", "live_regions") == [(40_000, 0)]


@pytest.mark.native
def test_memory_does_not_grow_with_the_trace(scenario):
    # A child's peak size starts from its parent's, so the parent must be small.
    measure = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    peaks_kib = []
    for rounds in (10_000, 150_000):
        path = scenario("long_run", rounds, options=["--quiet"]).path
        lines = harness.run([sys.executable, "-S", "-c", measure, harness.MSTX, "memory", path]).stdout
        assert f"{rounds:,} times" in lines
        peaks_kib.append(int(lines.split()[-1]))
    assert peaks_kib[1] < peaks_kib[0] + 4096


def test_the_example_leaks_until_it_is_fixed(collect):
    program = harness.compile(harness.EXAMPLES / "arena.c")
    assert pick(collect(program).memory()["findings"], "kind", "stack", "count", "total_bytes", "growth") == [
        ("leak", ["step 1", "parse"], 10, 40960, {"bytes_per_step": 4096, "steps": 9})
    ]
    assert collect(program, "fixed").memory("--check")["findings"] == []
