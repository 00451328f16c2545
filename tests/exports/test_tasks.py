"""Tasks, arguments and counters reach every export."""

import json
import sqlite3
from collections import Counter

import duckdb
import pytest

import harness
from exported import HOSTILE_TEXT, REQUESTS, export, read_csv, read_parquet, read_timeline
from puppet import elsewhere, replay

pytestmark = pytest.mark.native
timelines = pytest.mark.parametrize("format", ["perfetto", "chrome"])

ARGUMENTS = {
    "batch": 32,
    "shift": -3,
    "ratio": 0.5,
    "cached": True,
    HOSTILE_TEXT: HOSTILE_TEXT,
    "status": 200,
}


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("requests"), REQUESTS)


def test_rows_have_their_times_parents_tasks_and_arguments(requests):
    rows = {row["name"]: row for row in requests.events()}
    assert list(rows["serve"])[-7:] == [
        "stream",
        "duration_ns",
        "self_ns",
        "parent_id",
        "task",
        "args",
        "device",
    ]
    names = {row["id"]: name for name, row in rows.items() if row["id"]} | {None: None}
    assert {name: (row["duration_ns"], names[row["parent_id"]]) for name, row in rows.items()} == {
        "serve": (10_000, None),
        "first": (5000, "serve"),
        "query": (2000, "first"),
        "second": (6000, "serve"),
        "render": (3000, "second"),
        "hit": (0, "render"),
        "stuck": (None, "serve"),
    }
    selves = {name: row["self_ns"] for name, row in rows.items() if name != "serve"}
    assert selves == {"first": 3000, "query": 2000, "second": 3000, "render": 3000, "hit": 0, "stuck": None}
    tasks = {name: row["task"] for name, row in rows.items()}
    assert tasks["serve"] is None and len(set(tasks.values())) == 4
    assert tasks["first"] == tasks["query"] and tasks["second"] == tasks["render"] == tasks["hit"]
    given = {name: row["args"] for name, row in rows.items() if row["args"] != {}}
    assert given == {"first": ARGUMENTS, "hit": {"key": "a"}, "stuck": {"tries": 1}}
    assert {row["device"] for row in rows.values()} == {None}


def test_the_three_tables_agree(requests):
    expected = {row["name"]: row for row in requests.events()}
    assert {row["name"]: row for row in read_parquet(export(requests, "parquet"))} == expected
    for row in read_csv(export(requests, "csv")):
        wanted = expected.pop(row["name"])
        assert json.loads(row.pop("args")) == wanted.pop("args")
        assert row == {column: "" if value is None else str(value) for column, value in wanted.items()}
    assert expected == {}


def test_parquet_keeps_tasks_and_arguments_across_row_groups(tmp_path):
    count = 6000
    script = [("task", 0), ("task", 1)]
    for n in range(count):
        script += [("enter", n % 2), ("arg", "n", n), ("arg", "padding", "x" * 1000), ("mark", "tick")]
    files = f"{export(replay(tmp_path, script), 'parquet')}/*/*/*.parquet"
    assert duckdb.sql(f"select max(row_group_id) from parquet_metadata('{files}')").fetchall()[0][0] >= 1
    query = f"select list_sort(list(json_extract(args, 'n')::int)) from '{files}' group by task order by 1"
    assert duckdb.sql(query).fetchall() == [(list(range(first, count, 2)),) for first in (0, 1)]


def test_the_table_of_counters(requests):
    rows = list(map(json.loads, export(requests, "jsonl", "--table", "counters").read_text().splitlines()))
    assert list(rows[0]) == ["host", "process", "pid", "rank", "tid", "name", "domain", "time_ns", "value"]
    origin = rows[0]["time_ns"] - 1000
    assert [(row["name"], row["domain"], row["time_ns"] - origin, row["value"]) for row in rows] == [
        ("loss", "train", 1000, 0.3125),
        ("=queue", "default", 2000, 2),
        ("loss", "train", 7000, -0.001),
        ("=queue", "default", 8000, -1),
        ("loss", "train", 9000, None),
    ]
    assert read_parquet(export(requests, "parquet", "--table", "counters")) == rows
    cells = [(row["name"], row["value"]) for row in read_csv(export(requests, "csv", "--table", "counters"))]
    assert cells == [
        ("loss", "0.3125"),
        ("'=queue", "2"),
        ("loss", "-0.001"),
        ("'=queue", "-1"),
        ("loss", ""),
    ]


def test_an_empty_table_of_counters_is_explained(requests):
    words = ["export", requests.path, "--format", "csv", "--output", "-", "--table", "counters"]
    assert "the table is empty" in harness.mstx(*words, "--domain", "other").stderr
    assert "the table is empty" not in harness.mstx(*words).stderr


@timelines
def test_a_track_holds_one_task_at_a_time(requests, format):
    timeline = read_timeline(requests, format)
    assert {slice.name: (timeline.tracks[slice.track], slice.duration) for slice in timeline.events} == {
        "serve": ("server", 10_000),
        "first": ("tasks 1", 5000),
        "query": ("tasks 1", 2000),
        "second": ("tasks 2", 6000),
        "render": ("tasks 2", 3000),
        "hit": ("tasks 2", 0),
        "stuck": ("tasks 1", None),
    }
    assert {slice.pid for slice in timeline.events} == set(timeline.processes)


@timelines
def test_slices_have_their_arguments_and_tasks(requests, format):
    arguments = {slice.name: slice.arguments for slice in read_timeline(requests, format).events}
    for row in requests.events():
        task = {"task": int(row["task"].rpartition("-t")[2])} if row["task"] else {}
        stream = {"stream": {"perfetto": 7, "chrome": "0x7"}[format]} if row["stream"] else {}
        arguments[row["name"]].pop("end_tid", None)
        assert arguments[row["name"]] == row["args"] | task | stream


@timelines
def test_counters_are_tracks(requests, format):
    timeline = read_timeline(requests, format)
    origin = min(slice.start for slice in timeline.events) - 1000
    assert {
        name: [(time - origin, float(value)) for time, value in points]
        for (_, name), points in timeline.counters.items()
    } == {"loss (train)": [(1000, 0.3125), (7000, -0.001)], "=queue": [(2000, 2), (8000, -1)]}


@timelines
def test_threads_share_a_counter(tmp_path, format):
    script = [step for n in range(8) for step in [("at", 100 * n), *elsewhere(("counter", "depth", n))]]
    timeline = read_timeline(replay(tmp_path, script), format)
    [points] = timeline.counters.values()
    assert [value for _, value in sorted(points)] == list(range(8))
    assert list(timeline.tracks.values()).count("depth") <= 1


@timelines
def test_tracks_are_as_many_as_the_tasks_busy_at_once(tmp_path, format):
    count, busy, script = 3000, 3, []
    for n in range(count + busy):
        task, request = n % busy, busy + n % busy
        script += [("at", 10 * n)]
        script += [("end", request), ("end_task", task)] if n >= busy else []
        script += [("task", task, 0), ("enter", task), ("start", request, "request")] if n < count else []
    timeline = read_timeline(replay(tmp_path, script), format)
    assert Counter((timeline.tracks[slice.track], slice.duration) for slice in timeline.events) == {
        (f"tasks {n + 1}", 10 * busy): count // busy for n in range(busy)
    }


def test_folded_stacks_follow_the_tasks(requests):
    lines = dict(line.rsplit(" ", 1) for line in export(requests, "folded").read_text().splitlines())
    assert {path: int(time) for path, time in lines.items() if path != "serve"} == {
        "serve;first": 3000,
        "serve;first;query": 2000,
        "serve;second": 3000,
        "serve;second;render": 3000,
    }


def test_msprof_has_plain_ranges(requests):
    folder = export(requests, "msprof")
    [database] = folder.glob("PROF_*/msprof_*.db")
    query = (
        "select value, endNs - startNs from MSTX_EVENTS join STRING_IDS on id = message where eventType = 2"
    )
    connection = sqlite3.connect(database)
    durations = dict(connection.execute(query))
    connection.close()
    del durations["stuck (unfinished)"]
    assert durations == {"serve": 10_000, "first": 5000, "query": 2000, "second": 6000, "render": 3000}
