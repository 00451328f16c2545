"""The Perfetto and Chrome exports show exactly what was recorded."""

import random
from collections import Counter

import pytest

from exported import DAY, MIXED, export, read_perfetto, read_timeline
from puppet import intervals, replay

pytestmark = pytest.mark.native
timelines = pytest.mark.parametrize("format", ["perfetto", "chrome"])


def random_spans(count):
    generator = random.Random(20)
    return [tuple(sorted(generator.randrange(count) for _ in range(2))) for _ in range(count)]


SPANS = {
    "crossing": [(0, 5), (3, 7)],
    "random": random_spans(10_000),
    "after a day": [(0, 1), (DAY + 1, DAY + 2), (DAY + 2, DAY + 3), (DAY + 4, DAY + 4), (DAY + 5, 2 * DAY)],
    "deep": [(depth, 2000 - depth) for depth in range(1000)],
    "unfinished": [(start, None) for start in range(600)] + [(5, 9), (100, 700), (650, 660)],
}


@timelines
@pytest.mark.parametrize("case", SPANS)
def test_starts_and_durations_are_exact(tmp_path, case, format):
    spans = SPANS[case]
    slices = read_timeline(replay(tmp_path, intervals(spans)), format).slices
    origin = min(slice.start for slice in slices) - min(start for start, _ in spans)
    shown = sorted((int(slice.name), slice.start - origin, slice.duration) for slice in slices)
    assert shown == [(n, start, None if end is None else end - start) for n, (start, end) in enumerate(spans)]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("mixed"), MIXED)


@timelines
def test_every_event_is_shown_with_its_name(mixed, format):
    slices, events = read_timeline(mixed, format).slices, mixed.events()
    origin = events[0]["start_ns"] - min(slice.start for slice in slices)
    assert Counter((s.name, s.domain, s.pid, s.start + origin, s.duration) for s in slices) == Counter(
        (e["name"], e["domain"], e["pid"], e["start_ns"], e["end_ns"] and e["end_ns"] - e["start_ns"])
        for e in events
    )


@timelines
def test_rows_are_named(mixed, format):
    timeline = read_timeline(mixed, format, "--rank", "1")
    [(pid, name)] = timeline.processes.items()
    assert name.startswith("rank 1: puppet ") and name.endswith(f"pid {pid})")
    rows = {slice.name: timeline.tracks[slice.track] for slice in timeline.slices}
    assert rows["whole run"] == rows["outer"] == rows["last"] == "trainer"
    assert (rows["handed over"], rows["leaked"]) == ("trainer (overlapping)", "trainer (unfinished)")


@timelines
def test_pools_are_counters(mixed, format):
    timeline = read_timeline(mixed, format)
    assert len(timeline.processes) == 2
    for pid in timeline.processes:
        [load] = [slice.start for slice in timeline.slices if (slice.name, slice.pid) == ("=load", pid)]
        points = timeline.counters[pid, "pool allocated (device 0)"]
        assert [(time - load, value) for time, value in points if time >= load] == [
            (0, 100),
            (500, 150),
            (1000, 50),
        ]
        assert max(value for _, value in timeline.counters[pid, "pool reserved (device 0)"]) == 4096


@timelines
def test_processes_with_one_pid_stay_apart(tmp_path, format):
    timeline = read_timeline(replay(tmp_path, [("mark", "before")], [("mark", "after")]), format)
    before, after = sorted(timeline.events, key=lambda slice: slice.start)
    assert before.pid != after.pid and before.track != after.track
    assert timeline.processes[after.pid].endswith(f"pid {before.pid})")
    assert [(slice.name, slice.pid) for slice in timeline.notices] == [("no exit record", before.pid)]


@timelines
def test_dropped_events_are_shown(tmp_path, format):
    recording = replay(tmp_path, [("unique", 40_000, "x" * 200)], options=["--data-limit", "2MB"])
    timeline = read_timeline(recording, format)
    assert [slice.name for slice in timeline.notices] == [f"{40_000 - len(timeline.events)} events dropped"]


def test_names_are_interned_until_there_are_too_many(tmp_path):
    prefix = "x" * 200
    script = [("mark", "early")] * 100 + [("unique", 20_000, prefix)] + [("mark", "tardy")] * 100
    path = export(replay(tmp_path, script), "perfetto")
    expected = ["early"] * 100 + [f"{prefix}{n}" for n in range(20_000)] + ["tardy"] * 100
    assert [slice.name for slice in read_perfetto(path).slices] == expected
    assert (path.read_bytes().count(b"early"), path.read_bytes().count(b"tardy")) == (1, 2)


@timelines
def test_a_filter_leaves_out_names_too(mixed, format):
    data = export(mixed, format, "--min-duration", "2us").read_bytes()
    assert b"outer" in data and b"=load" not in data
