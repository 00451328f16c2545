"""Very many threads, names, domains and ranges."""

from pathlib import Path

import pytest

from faults import in_ways, names, printed, program, scaled, totals
from harness import COLLECTOR, RUNNER, Recording, run_program

# The program itself and its libraries, the recorder's 8 MiB, and 512 KiB for a thread or two.
BOUNDED_KIB = 12 * 1024


def run(recorder, scenario, count, **options):
    return recorder.run(program("volume.c"), scenario, count, **options)


def check_footprint(recording, peak_kib=BOUNDED_KIB, mappings=100):
    """A runner's own memory would be counted too."""
    footprint = printed(recording)
    assert RUNNER or (footprint["peak_kib"] < peak_kib and footprint["mappings"] < mappings), footprint


def check_named_threads(recording, count):
    threads = recording.report("--view", "threads")["threads"]
    assert sorted(thread["name"] for thread in threads) == sorted(f"t{number}" for number in range(count))
    assert len({thread["thread"] for thread in threads}) == count
    assert {thread["ranges"] for thread in threads} == {1}
    return threads


@in_ways("launcher", "keyless")
def test_short_threads_stay_distinct_as_their_ids_repeat(recorder):
    count = scaled(100_000) // (4 if RUNNER else 1)
    recording = run(recorder, "threads", count, timeout=300)
    threads = check_named_threads(recording, count)
    if int(Path("/proc/sys/kernel/pid_max").read_text()) < count:
        assert len({thread["tid"] for thread in threads}) < count
    check_footprint(recording)
    assert sum(path.stat().st_size for path in recorder.folder.rglob("*")) < 64_000_000


def test_threads_all_at_once(recorder):
    count = scaled(2000)
    recording = run(recorder, "crowd", count)
    check_named_threads(recording, count)
    assert totals(recording) == {"processes": 1, "threads": count, "marks": count, "ranges": count}
    # A stack and its guard are two mappings.
    check_footprint(recording, peak_kib=BOUNDED_KIB + 64 * count, mappings=2 * count + 150)


@in_ways("launcher", "alone")
def test_distinct_names_take_no_memory(recorder):
    count = scaled(5_000_000)
    recording = run(recorder, "names", count)
    check_footprint(recording)
    assert names(recording.events("--name", "0000$")) == [f"name {n}" for n in range(10_000, count, 10_000)]
    assert recording.report("--view", "threads")["totals"]["marks"] == count


@in_ways("alone")
def test_seventy_thousand_domains_keep_their_names(recorder):
    count = scaled(70_000)
    recording = run(recorder, "domains", count)
    check_footprint(recording)
    marks = {(row["domain"], row["name"]): row["count"] for row in recording.report()["marks"]}
    assert marks == {(str(number), str(number)): 2 for number in range(count)}


@in_ways("alone")
def test_open_ranges_take_no_memory(recorder):
    count = scaled(1_000_000)
    recording = run(recorder, "open", count)
    check_footprint(recording)
    assert totals(recording) == {"processes": 1, "threads": 1, "unfinished_ranges": count}


@in_ways("alone")
def test_ids_pass_32_bits(recorder):
    recording = run(recorder, "ranges", 10_000, env={"MSTX_FIRST_RANGE_ID": 2**32 - 5000})
    ids = printed(recording)
    assert ids["first_id"] < 2**32 < ids["last_id"]
    assert totals(recording) == {"processes": 1, "threads": 1, "ranges": 10_001}
    oldest, *passing = recording.events()
    assert (oldest["id"], passing[-1]["id"]) == (ids["first_id"], ids["last_id"])
    assert oldest["end_ns"] >= passing[-1]["end_ns"]


@in_ways("launcher")
def test_ranges_end_on_another_thread_after_theirs_has_gone(recorder):
    count = scaled(1_000_000)
    recording = run(recorder, "hand_over", count)
    report = recording.report()
    counts = {name: value for name, value in report["totals"].items() if value}
    assert counts == {"processes": 1, "threads": 2, "ranges": count, "unmatched_ends": 2000}
    [row] = report["ranges"]
    assert (row["name"], row["self_ns"]) == ("handed over", row["total_ns"])


@pytest.mark.parametrize(("count", "marks"), [(200, 5000), (2000, 1)])
def test_sessions_that_are_over_leave_nothing_behind(tmp_path, count, marks):
    count = scaled(count)
    result = run_program(program("sessions.c"), tmp_path, count, marks, tool=COLLECTOR)
    check_footprint(Recording(tmp_path, result))
    sizes = printed(Recording(tmp_path, result))
    # The last two sessions, with their blocks, may be larger than the early ones.
    assert RUNNER or sizes["late_kib"] - sizes["early_kib"] < 2048, sizes
    for session in (0, count // 2, count - 1):
        report = Recording(tmp_path / str(session)).report()
        assert [(row["name"], row["count"]) for row in report["marks"]] == [(f"session {session}", marks)]
        assert not {note["kind"] for note in report["notes"]} & {"damaged_file", "dropped_events"}
