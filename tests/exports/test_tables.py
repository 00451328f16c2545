"""JSON Lines, CSV and Parquet hold the same rows."""

import json
import resource
from collections import Counter

import duckdb
import pytest

import harness
from exported import AWKWARD_NAMES, MIXED, export, read_csv, read_parquet
from puppet import replay

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("mixed"), MIXED)


def bag(rows):
    return Counter(json.dumps(row, sort_keys=True) for row in rows)


def as_cells(row):
    def cell(value):
        text = "" if value is None else str(value)
        return f"'{text}" if text.startswith(tuple("=+-@\t")) else text

    return {column: cell(value) for column, value in row.items()}


def test_json_lines(mixed):
    events = [event for event in mixed.events() if event["rank"] == 1]
    origin, pid = events[0]["start_ns"] - 1000, events[0]["pid"]
    ranges = {
        e["name"]: (e["domain"], e["start_ns"] - origin, e["end_ns"] and e["end_ns"] - origin, e["stream"])
        for e in events
        if e["kind"] == "range"
    }
    assert ranges == {
        "whole run": ("default", 1000, None, None),
        "outer": ("default", 2000, 5000, None),
        "handed over": ("default", 2100, 6000, None),
        "leaked": ("default", 2100, None, None),
        "=load": ("pool", 3000, 4000, 2**64 - 2),
    }
    enders = {event["name"]: event["end_tid"] for event in events}
    assert (enders["outer"], enders["leaked"], enders["last"]) == (pid, None, None)
    assert enders["handed over"] not in (pid, None)
    marks = [event for event in events if event["kind"] == "mark"]
    assert [mark["name"] for mark in marks] == [name.decode(errors="replace") for name in AWKWARD_NAMES] + [
        "last"
    ]
    assert all(mark["id"] is None and mark["start_ns"] == mark["end_ns"] for mark in marks)


def test_csv(mixed):
    assert bag(read_csv(export(mixed, "csv"))) == bag(map(as_cells, mixed.events()))


def test_parquet(mixed):
    assert bag(read_parquet(export(mixed, "parquet"))) == bag(mixed.events())


def test_parquet_across_row_groups(tmp_path):
    script = [("start", 0, "long"), ("unique", 30_000, "x" * 200), ("unique", 140_000, "n"), ("end", 0)]
    recording = replay(tmp_path, script)
    files, lines = f"{export(recording, 'parquet')}/*/*/*.parquet", export(recording, "jsonl")
    assert duckdb.sql(f"select max(row_group_id) from parquet_metadata('{files}')").fetchall()[0][0] >= 2
    columns = (
        "kind, name, domain, pid, tid, thread, end_tid, start_ns, end_ns, id, duration_ns, self_ns, parent_id"
    )
    ours, theirs = (
        f"select {columns} from '{files}'",
        f"select {columns} from read_json('{lines}', sample_size=-1)",
    )
    assert duckdb.sql(f"select count(*) from ({ours})").fetchall() == [(170_001,)]
    assert duckdb.sql(f"{theirs} except all {ours} limit 3").fetchall() == []


def test_each_node_adds_its_part_of_a_dataset(mixed, tmp_path):
    for rank in "010":
        harness.mstx("export", mixed.path, "--format", "parquet", "--output", tmp_path, "--rank", rank)
    assert bag(read_parquet(tmp_path)) == bag(mixed.events())
    assert [path.name for path in tmp_path.iterdir()] == [f"host={mixed.events()[0]['host']}"]
    words = ["export", mixed.path, "--format", "parquet", "--output", tmp_path, "--table", "regions"]
    assert "give each table a folder" in harness.mstx(*words, status=2).stderr


def test_regions(mixed):
    rows = mixed.events("--table", "regions")
    expected = []
    for load in (event for event in mixed.events() if event["name"] == "=load"):
        shared = {key: load[key] for key in ("host", "process", "pid", "rank", "tid", "domain")}
        shared |= {"device": 0, "range": "=load", "permissions": None}
        start = load["start_ns"]
        expected += [
            shared
            | {
                "address": "0x1000",
                "size": 100,
                "start_ns": start,
                "end_tid": load["tid"],
                "end_ns": start + 1000,
            },
            shared
            | {"address": "0x1100", "size": 50, "start_ns": start + 500, "end_tid": None, "end_ns": None},
        ]
    assert len(expected) == 4 and bag(rows) == bag(expected)
    assert bag(read_parquet(export(mixed, "parquet", "--table", "regions"))) == bag(expected)
    assert bag(read_csv(export(mixed, "csv", "--table", "regions"))) == bag(map(as_cells, expected))


def test_more_processes_than_descriptors(tmp_path):
    recording = replay(tmp_path, [("ranks", 100), ("mark", "here")])

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    for format in ("parquet", "msprof", "perfetto", "csv"):
        harness.mstx(
            "export", recording.path, "--format", format, "--output", tmp_path / format, preexec_fn=limit
        )
    assert sorted(row["rank"] for row in read_parquet(tmp_path / "parquet")) == list(range(100))
    assert len(list(tmp_path.glob("msprof/PROF_*/msprof_*.db"))) == len(read_csv(tmp_path / "csv")) == 100
