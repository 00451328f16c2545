"""The msprof export has the files, columns and tables that msprof's readers expect."""

import contextlib
import re
import sqlite3
from collections import Counter

import pytest

import harness
import puppet
from exported import MIXED, export, read_chrome, read_csv, read_json
from puppet import replay

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("mixed"), MIXED)


@pytest.fixture(scope="module")
def rank_1(mixed):
    """The folder and the events of rank 1."""
    return max(export(mixed, "msprof").iterdir()), [event for event in mixed.events() if event["rank"] == 1]


def files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(re.sub(r"\d{14}", "TIME", str(path)) for path in paths)


def query(folder, sql):
    with contextlib.closing(sqlite3.connect(next(folder.glob("*.db")))) as database:
        return database.execute(sql).fetchall()


def microseconds(time):
    return "N/A" if time is None else f"{time // 1000}.{time % 1000:03}\t"


def test_files(mixed, rank_1):
    folder, _ = rank_1
    assert re.fullmatch(r"PROF_000002_\d{17}_[0-9A-Z]{16}", folder.name)
    assert read_json(folder / "host/info.json.0") == {"rank_id": 1}
    texts = ["mindstudio_profiler_output/msprof_TIME.json", "mindstudio_profiler_output/msprof_tx_TIME.csv"]
    assert files(folder) == ["host/info.json.0", *texts, "msprof_TIME.db"]
    assert files(max(export(mixed, "msprof", "--database-only").iterdir())) == [
        "host/info.json.0",
        "msprof_TIME.db",
    ]


def test_csv(rank_1):
    folder, events = rank_1
    rows = read_csv(next(folder.glob("*/*.csv")))
    assert ",".join(rows[0]) == (
        "Device_id,pid,tid,category,event_type,payload_type,payload_value,Start_time(us),End_time(us),"
        "message_type,message,domain,Device Start_time(us),Device End_time(us)"
    )
    assert [row["Start_time(us)"] for row in rows] == [microseconds(event["start_ns"]) for event in events]

    def cells(e):
        kind = {"mark": "marker", "range": "start/end"}[e["kind"]]
        times = microseconds(e["start_ns"]), microseconds(e["end_ns"])
        texts = (re.sub(r"^(?=[-=+@\t])", "'", e[key]) for key in ("name", "domain"))
        return (
            "host",
            str(e["pid"]),
            str(e["tid"]),
            "N/A",
            kind,
            "N/A",
            "N/A",
            *times,
            "N/A",
            *texts,
            "N/A",
            "N/A",
        )

    assert Counter(tuple(row.values()) for row in rows) == Counter(map(cells, events))


def test_csv_of_a_range_that_outlasts_the_buffer(tmp_path):
    recording = replay(tmp_path, [("start", 0, "long"), ("unique", 10_000, "x" * 200), ("end", 0)])
    rows = read_csv(next(export(recording, "msprof").glob("*/*/*.csv")))
    [long] = recording.events("--name", "long")
    assert (len(rows), rows[0]["message"], rows[0]["End_time(us)"]) == (
        10_001,
        "long",
        microseconds(long["end_ns"]),
    )


def test_database(rank_1):
    folder, events = rank_1
    [(_, last)] = query(folder, "select * from SESSION_TIME_INFO")
    rows = query(
        folder,
        """select startNs, endNs, eventType, m.value, d.value, globalTid, endGlobalTid, rangeId, category
           from MSTX_EVENTS join STRING_IDS m on message = m.id join STRING_IDS d on domainId = d.id""",
    )

    def row(e):
        name = e["name"] if e["end_ns"] else f"{e['name']} (unfinished)"
        threads = (e["pid"] << 32 | tid for tid in (e["tid"], e["end_tid"] or e["tid"]))
        kind = {"mark": 0, "range": 2}[e["kind"]]
        return e["start_ns"], e["end_ns"] or last, kind, name, e["domain"], *threads, 2**32 - 1, 2**32 - 1

    assert last >= events[-1]["start_ns"]
    assert Counter(rows) == Counter(map(row, events))
    connections = query(folder, "select connectionId - 4000000001 from MSTX_EVENTS order by 1")
    assert connections == [(number + 1,) for number in range(len(events))]
    assert query(folder, "select * from RANK_DEVICE_MAP") == [(1, -1)]
    for (table,) in query(folder, "select name from sqlite_master where type = 'table'"):
        rows = query(folder, f"select * from {table}")
        assert rows and all(None not in row for row in rows), table


def test_timeline(rank_1):
    folder, events = rank_1
    path = next(folder.glob("*/*.json"))
    assert isinstance(read_json(path), list)
    shown = Counter((slice.name, slice.start) for slice in read_chrome(path).slices)
    assert shown == Counter((event["name"], event["start_ns"]) for event in events)


def test_processes_of_one_rank_get_their_own_ids(tmp_path):
    recording = replay(tmp_path, [("mark", "load_start")], [("mark", "other")], env={"RANK": 3})
    first, second = sorted(export(recording, "msprof").iterdir())
    assert [read_json(folder / "host/info.json.0")["rank_id"] for folder in (first, second)] == [3, 4]
    assert [query(folder, "select eventType from MSTX_EVENTS") for folder in (first, second)] == [
        [(3,)],
        [(0,)],
    ]


@pytest.mark.parametrize("way", ["--type=text", "--type=db", "export"])
def test_the_database_is_written_where_locks_fail(way, tmp_path):
    env = {"LD_PRELOAD": harness.compile("export/no_locks.c", shared=True)}
    options = [] if way == "export" else [way]
    harness.collect(tmp_path, puppet.program(), "mark one", options=options, env=env)
    if way == "export":
        harness.mstx("export", tmp_path, "--format", "msprof", "--output", tmp_path, env=env)
    [path] = tmp_path.glob("PROF_*/*.db")
    query = "SELECT value FROM MSTX_EVENTS JOIN STRING_IDS ON message = id"
    assert sqlite3.connect(path).execute(query).fetchall() == [("one",)]
