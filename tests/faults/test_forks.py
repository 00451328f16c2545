"""Forks, `exec` and containers: each process has a stream of its own."""

import shlex

import pytest

import harness
from faults import grouped, in_ways, names, printed, program, scaled, totals, unshare
from harness import EMULATED, Recording


@pytest.mark.parametrize("how", ["fork", "double", "raw"])
def test_each_child_has_its_own_exact_stream(recorder, how):
    if how == "raw" and EMULATED:
        pytest.skip("qemu ignores MADV_WIPEONFORK")
    recording = recorder.run(program("forks.c"), how)
    events = recording.events()
    assert {event["domain"] for event in events} == {"inherited"}
    streams = {names(stream)[0].split()[0]: stream for stream in grouped(events, "process").values()}
    assert sorted(streams) == list("012345678")
    for member, stream in streams.items():
        assert names(stream) == [f"{member} {step:0200}" for step in range(1500)]
        assert names(stream, "range") == (["parent's", "own"] if member == "0" else ["own"])
        assert all(event["tid"] == event["pid"] for event in stream)
    # Each child tried to end it, before its own marks.
    assert streams["0"][0]["end_ns"] == max(event["end_ns"] for event in events)
    assert totals(recording) == {
        "processes": 9,
        "threads": 9,
        "marks": 13_500,
        "ranges": 10,
        "unmatched_ends": 8,
    }


@in_ways("launcher", "keyless")
def test_a_thousand_forks_among_busy_threads(recorder):
    children = scaled(1000)
    recording = recorder.run(program("forks.c"), "storm", children)
    assert totals(recording) == {
        "processes": children + 1,
        "threads": children + 3,
        "marks": 1 + children + printed(recording)["churned"],
    }
    marks = recording.report("--domain", "new in the child")["marks"]
    assert [(row["name"], row["count"]) for row in marks] == [("child", children)]
    parent = recording.events("--name", "first")[0]["process"]
    files = [path for path in recorder.folder.rglob("*.*") if not path.name.startswith(parent)]
    assert sum(path.stat().st_size for path in files) < 128_000_000


@pytest.mark.native
def test_fork_handlers_record_in_the_process_that_runs_them(recorder):
    streams = grouped(recorder.run(program("forks.c"), "handlers").events(), "process")
    assert [names(stream) for stream in streams.values()] == [
        ["first", "fork handler", "fork handler", "parent"],
        ["fork handler", "child"],
    ]


def check_lives(recording, lives):
    """Processes with one pid, whose ranges have one id, stay apart."""
    events = recording.events()
    streams = sorted(names(stream) for stream in grouped(events, "process").values())
    assert streams == [[f"{life} {step:0200}" for step in range(2000)] for life in lives]
    assert len({event["pid"] for event in events}) == 1
    assert len({event["thread"] for event in events}) == len(lives)
    count = len(lives)
    expected = {"processes": count, "threads": count, "marks": 2000 * count, "unfinished_ranges": count}
    assert totals(recording) == expected
    for view in ("threads", "open"):
        rows = recording.report("--view", view)[view]
        assert len(rows) == len({row["process"] for row in rows}) == count


@pytest.mark.native
@in_ways("launcher", "alone")
def test_exec_starts_a_new_process_and_passes_no_descriptor(recorder):
    recording = recorder.run(program("forks.c"), "exec", 3)
    check_lives(recording, [1, 2, 3])
    assert list(printed(recording).values()) == [3, 3, 3]


@pytest.mark.native
@in_ways("launcher", "alone")
def test_containers_with_equal_pids_share_a_folder(recorder):
    container = shlex.join([*unshare("-Urpf"), str(program("forks.c")), "exec", "1"])
    harness.run(recorder.launch("sh", "-ec", f"{container} & {container}; wait $!"))
    check_lives(Recording(recorder.folder), [1, 1])


@pytest.mark.native
@pytest.mark.parametrize("how", ["fork", "raw"])
@in_ways("launcher", "keyless")
def test_children_are_noticed_where_the_kernel_wipes_nothing(recorder, how):
    recording = recorder.run(program("refuse.c"), "madvise", program("forks.c"), how)
    expected = {"processes": 9, "threads": 9, "marks": 13_500, "ranges": 10, "unmatched_ends": 8}
    assert totals(recording) == expected


@pytest.mark.native
@pytest.mark.parametrize("stage", ["loading", "attaching"])
@in_ways("launcher", "alone")
def test_a_child_forked_during_the_first_call_is_recorded(recorder, mode, stage):
    events = recorder.run(program("first_call.c", mode=mode, link=["-rdynamic"]), stage).events()
    assert sorted(names(events)) == ["child", "parent"]
    assert len(grouped(events, "process")) == 2
