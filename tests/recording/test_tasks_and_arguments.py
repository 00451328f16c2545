"""What the collector records of tasks, arguments and counters, and the real programs that make them."""

import random
from collections import Counter

import pytest

import harness
import puppet
from languages import rust_example


def play(folder, steps, *options, mode="header"):
    """On the real clock, which the fast path needs."""
    folder.mkdir(exist_ok=True)
    (folder / "script").write_text(puppet.spell(steps))
    script = puppet.spell([("play", folder / "script")])
    return harness.collect(folder / "recording", puppet.program(mode=mode), script, options=options)


def calls(recording):
    """Every range in order of start, with its parent's row as `parent`."""
    rows = recording.report("--view", "calls", "--exact-names", "--top", "1000000")["calls"]
    by_id = {row["id"]: row for row in rows}
    return [
        row | {"parent": by_id.get(row["parent_id"])} for row in sorted(rows, key=lambda it: it["start_ns"])
    ]


def parents(recording):
    return {row["name"]: row["parent"] and row["parent"]["name"] for row in calls(recording)}


def counters(recording):
    return {(row["domain"], row["name"]): row for row in recording.report("--view", "counters")["counters"]}


def marks(recording, *conditions):
    return recording.report(*(f"--arg={condition}" for condition in conditions))["totals"]["marks"]


def test_every_range_keeps_its_task_and_arguments_across_many_blocks(tmp_path, mode):
    chance, task, expected = random.Random(14), None, []
    steps = [("task", slot, 0) for slot in range(5)]
    for number in range(30_000):
        for _ in range(chance.choice([0, 0, 1, 3])):
            task = chance.choice([None, *range(5)])
            steps.append(("enter",) if task is None else ("enter", task))
        values = [number, -number, 2**64 - 1, number + 0.5, f"text {number}"]
        names = chance.sample(
            ["a", "batch", "a longer name", "n" * 32, "n" * 33], chance.choice([0, 1, 1, 2])
        )
        args = {name: chance.choice(values) for name in names}
        given = [("arg", *pair) for pair in args.items()]
        name = f"range {number % 50}"
        steps += [*given[:1], ("start", name), *given[1:], ("end",), ("counter", "step", number)]
        expected.append((name, task, args))
    recording = play(tmp_path, steps, mode=mode)
    found = calls(recording)
    keys = [*sorted({row["task"] for row in found} - {None})]
    assert [(row["name"], row["task"] and keys.index(row["task"]), row["args"]) for row in found] == expected
    step = counters(recording)["default", "step"]
    assert (step["count"], step["last"], step["mean"]) == (30_000, 29_999, 14_999.5)


def test_a_task_survives_a_pause_and_one_made_in_a_pause_has_no_parent(tmp_path):
    steps = [("start", "outer"), ("task", 0), ("enter", 0), ("pause",), ("task", 1), ("counter", "hidden", 1)]
    steps += [("resume",), ("start", "before"), ("pause",), ("enter", 1), ("resume",), ("start", "during")]
    recording = play(tmp_path, [*steps, *[("end",)] * 3])
    assert parents(recording) == {"outer": None, "before": "outer", "during": None}
    assert len({row["task"] for row in calls(recording)}) == 3 and not counters(recording)


def test_a_new_thread_does_not_inherit_a_dead_ones_task(tmp_path):
    busy = [("mark", "busy")] * 100
    round_trip = puppet.elsewhere(
        ("start", "plain"), ("end",), *busy, ("enter", 0), ("start", "tasked"), ("end",)
    )
    found = calls(play(tmp_path, [("task", 0), *round_trip * 20]))
    assert [(row["name"], row["task"] is None) for row in found] == [("plain", True), ("tasked", False)] * 20


def test_entering_tasks_costs_no_bytes_without_events(tmp_path):
    def size(name, switches):
        steps = [("task", 0), ("mark", "first"), *[("enter", 0), ("enter",)] * switches, ("mark", "last")]
        return sum(path.stat().st_size for path in harness.process_files(play(tmp_path / name, steps).path))

    assert size("many", 50_000) < size("none", 0) + 1000


def test_tasks_keep_their_parents_when_the_default_domain_is_filtered(tmp_path):
    steps = [("counter", "hidden", 1), ("domain", "net"), ("start", "outer"), ("task", 0), ("enter", 0)]
    steps += [("start", "inner"), ("counter", "shown", "true"), ("end",), ("end",)]
    recording = play(tmp_path, steps, "--mstx-domain-include=net")
    assert parents(recording) == {"outer": None, "inner": "outer"}
    assert list(counters(recording)) == [("net", "shown")]


@pytest.mark.parametrize(("count", "name", "text"), [(32, 256, 4096), (33, 9, 9), (1, 257, 9), (1, 9, 4097)])
def test_arguments_past_a_limit_are_cut_and_flagged(tmp_path, count, name, text):
    given = [(f"{number:02}".ljust(name, "n"), "t" * text) for number in range(count)]
    recording = play(tmp_path, [*(("arg", *pair) for pair in given), ("start", "m" * 65536), ("end",)])
    assert calls(recording)[0]["args"] == {key[:256]: value[:4096] for key, value in given[:32]}
    assert any(note["kind"] == "cut_arguments" for note in recording.report()["notes"]) == (count != 32)


def test_null_names_and_texts_are_empty(tmp_path):
    recording = play(tmp_path, [("arg", None, None), ("start", "r"), ("end",), ("counter", None, "text")])
    assert calls(recording)[0]["args"] == {"": ""}
    assert counters(recording)["default", ""]["last"] == 0


def test_cpp_coroutines_that_move_between_threads(tmp_path, mode):
    recording = harness.collect(tmp_path, harness.compile("client/coroutines.cpp", std="c++20", mode=mode))
    found = [(row["name"], row["args"], row["parent"]["args"]) for row in calls(recording)[1:]]
    requests = [{"id": number, "phase": "decode", "ok": True} for number in range(3)]
    assert found == [row for it in requests for row in [("request", it, {}), ("db", {"id": it["id"]}, it)]]
    assert parents(recording) == {"serve": None, "request": "serve", "db": "request"}
    assert marks(recording, "size=7", "share=0.5", "to=a b") == 3
    assert counters(recording)["default", "served"]["last"] == 3


def scenario(folder, name):
    return harness.collect(folder, rust_example("test-scenarios"), name)


@pytest.mark.native
def test_rust_arguments_counters_and_parameters(tmp_path):
    recording = scenario(tmp_path, "values")
    assert {row["name"]: row["args"] for row in calls(recording)} == {
        "ranged": {"rate": 0.5, "rows": 2**64 - 1, "hit": True},
        "log {in}": {"user": "ann", "roles": "[1, 2]", "admin": False},
        "quiet": {},
    }
    assert marks(recording, "rows=3", "a.b=-1", "phase=DECODE") == 1
    assert counters(recording)["net", "loss"]["last"] == 0.25


@pytest.mark.native
def test_rust_futures_do_not_nest_in_each_other_and_end_when_cancelled(tmp_path):
    recording = scenario(tmp_path, "tasks")
    assert [(row["name"], row["parent"]["name"]) for row in calls(recording)[1:]] == [
        *((name, "outer") for name in ("finished", "cancelled", "typed")),
        ("dropped", "cancelled"),
        ("dropped", "finished"),
        ("inner", "outer"),
        ("by id", "outer"),
    ]


@pytest.mark.native
def test_spans_keep_their_parents_and_fields(tmp_path):
    found = calls(scenario(tmp_path, "span-tree"))
    assert [(row["domain"], row["name"], row["parent"] and row["parent"]["name"]) for row in found] == [
        ("default", "root", None),
        ("default", "crossing", "root"),
        ("default", "orphan", None),
        ("default", "explicit", "root"),
        ("default", "in crossing", "crossing"),
        ("default", "outside", None),
        ("default", "twice", None),
        ("net", "twice", "twice"),
    ]
    assert 0 < found[0]["args"].pop("busy_ns") < found[0]["duration_ns"]
    assert found[0]["args"] == {"path": '["a"]', "text": "b", "rows": 3}
    assert found[2]["args"] == {"busy_ns": 0}


@pytest.mark.native
@pytest.mark.parametrize("way", ["native", "tracing"])
def test_a_tokio_server_has_its_own_tree_and_its_slow_call_is_blamed(tmp_path, way):
    recording = harness.collect(tmp_path, rust_example("test-server"), way)
    found = calls(recording)
    children = {(name, "request"): 80 for name in ("parse", "db", "cache", "audit", "render")}
    tree = Counter((row["name"], row["parent"] and row["parent"]["name"]) for row in found)
    assert tree == {("request", None): 80} | children
    assert len({row["tid"] for row in found}) > 1
    for row in filter(lambda row: row["parent"], found):
        assert row["name"] == "cache" or row["args"]["id"] == row["parent"]["args"]["id"]
        assert row["self_ns"] == row["duration_ns"]

    slowest = max((row for row in found if row["name"] == "db"), key=lambda row: row["duration_ns"])
    assert slowest["args"]["id"] == 37
    (beside,) = (row for row in found if row["name"] == "cache" and row["parent_id"] == slowest["parent_id"])
    assert beside["duration_ns"] < slowest["duration_ns"] / 2
    if way == "tracing":
        assert slowest["args"]["busy_ns"] < slowest["duration_ns"] / 2
    outliers = recording.report("--view", "steps", "--step", "request")["outliers"]
    assert max(outliers, key=lambda it: it["duration_ns"])["causes"][0]["name"] == "db"


@pytest.mark.native
def test_the_rust_allocator_reports_the_one_leak(tmp_path):
    findings = harness.collect(tmp_path, rust_example("test-allocator")).memory()["findings"]
    assert {finding["kind"] for finding in findings} == {"leak"}
    assert 300_000 <= sum(finding["total_bytes"] for finding in findings) < 310_000
