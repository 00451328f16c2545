"""Reports of programs with tasks, arguments and counters. test_oracle.py checks the arithmetic."""

import csv
import json

import pytest

import harness
import puppet
from puppet import MS


def merged(*timed):
    """One script from `(milliseconds, *steps)`, in order of time."""
    return [step for at, *steps in sorted(timed, key=lambda it: it[0]) for step in (("at", at * MS), *steps)]


def server(threads, spacing):
    """Twenty overlapping requests. Each queries in a task of its own, the eighth slowly, then renders."""
    timed = [(0, ("start", 0, "serve"))]
    for number in range(20):
        task, request, inner, child = range(10 + 4 * number, 14 + 4 * number)
        start, wait = 1 + number * spacing, 300 if number == 7 else 10
        on = [("thread", (number + turn) % threads) for turn in range(3)]
        begin = [
            ("task", task, "@0"),
            ("enter", task),
            ("arg", "user", number),
            ("start", request, "request"),
        ]
        query = [("task", inner), ("enter", inner), ("start", child, "db")]
        render = [("end", child), ("end_task", inner), ("enter", task), ("start", child, "render")]
        finish = [("end", child), ("end", request), ("end_task", task)]
        timed += [
            (start, on[0], *begin, *query),
            (start + wait, on[1], *render),
            (start + wait + 50, on[2], *finish),
        ]
    # It takes turns with the slow request, and is no part of it.
    return merged(
        *timed, (100, ("thread", 0), ("enter",), ("start", 1, "log")), (340, ("thread", 0), ("end", 1))
    )


def table(recording, *options):
    return harness.mstx("report", recording.path, *options).stdout


@pytest.mark.parametrize(("threads", "spacing"), [(1, 7), (1, 0), (3, 7)])
def test_a_slow_request_is_blamed_on_its_own_child(tmp_path, threads, spacing):
    recording = puppet.replay(tmp_path, server(threads, spacing))
    (outlier,) = recording.report("--view", "steps", "--step", "request")["outliers"]
    own = [(it["name"], it["excess_ns"]) for it in outlier["causes"] if not it["is_on_other_thread"]]
    assert (outlier["step"], own) == (7, [("db", 290 * MS)])

    (call,) = recording.report("--view", "calls", "--name", "request", "--top", "1")["calls"]
    assert (call["args"], call["self_ns"]) == ({"user": 7}, 0)
    assert [(it["name"], it["total_ns"]) for it in call["children"]] == [
        ("db", 300 * MS),
        ("render", 50 * MS),
    ]
    assert "user=7     db 300 ms, render 50.0 ms" in table(recording, "--view", "calls")
    for row in recording.report("--view", "threads")["threads"]:
        assert row["busy_ns"] <= row["last_ns"] - row["first_ns"]


def test_a_step_on_a_thread_is_blamed_on_the_task_that_it_waits_for(tmp_path):
    script = []
    for number in range(8):
        fetch = [("start", "fetch"), ("after", (90 if number == 5 else 10) * MS), ("end",)]
        script += [("start", "step"), ("task", 0), ("enter", 0), *fetch, ("enter",), ("after", MS), ("end",)]
    recording = puppet.replay(tmp_path, script)
    (outlier,) = recording.report("--view", "steps")["outliers"]
    assert [(it["name"], it["excess_ns"]) for it in outlier["causes"]] == [("fetch", 80 * MS)]
    assert [row["busy_ns"] for row in recording.report("--view", "threads")["threads"]] == [168 * MS]


def test_a_table_keeps_the_parent_of_a_child_that_outweighs_it(tmp_path):
    script = [
        ("start", "spawn"),
        ("task", 0),
        ("after", 1),
        ("end",),
        ("start", "other"),
        ("after", 5),
        ("end",),
    ]
    recording = puppet.replay(tmp_path, [*script, ("enter", 0), ("start", "job"), ("after", 9), ("end",)])
    rows = table(recording, "--view", "tree", "--top", "2").splitlines()[3:5]
    assert [row[:5] for row in rows] == ["spawn", "  job"]


def test_a_stuck_task_is_listed_under_its_parents_whichever_thread_runs_it(tmp_path):
    script = [("start", "serve"), ("task", 0), ("task", 1), ("enter", 0), ("start", "first"), ("task", 2)]
    script += [("enter", 1), ("start", "second"), ("after", MS), ("thread", 1), ("enter", 2)]
    recording = puppet.replay(tmp_path, [*script, ("arg", "table", "users"), ("start", "db")])
    rows = recording.report("--view", "open")["open"]
    assert [(row["depth"], row["name"]) for row in rows] == [
        (0, "serve"),
        (1, "first"),
        (2, "db"),
        (1, "second"),
    ]
    assert len({row["task"] for row in rows}) == 4 and rows[0]["task"] is None
    assert rows[2]["tid"] != rows[1]["tid"]
    assert "table=users" in table(recording, "--view", "open")


def test_a_pool_operation_has_the_stack_of_its_task(tmp_path):
    script = [("domain", "pool"), ("heap", 65536, 4096), ("start", "serve"), ("task", 0), ("task", 1)]
    for task, name in enumerate(["upload", "search"]):
        script += [("enter", task), ("arg", "user", task), ("start", name)]
    for task in range(2):
        script += [("enter", task), ("allocate", 65536 + 256 * task, 256)]
    recording = puppet.replay(tmp_path, script)

    def stacks(*options):
        report = json.loads(
            harness.mstx("memory", recording.path, "--format", "json", *options, status=None).stdout
        )
        return sorted(finding["stack"] for finding in report["findings"] if finding["kind"] == "leak")

    assert stacks() == [["serve", "search"], ["serve", "upload"]]
    assert stacks("--arg", "user=0") == [["serve", "upload"]]


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    script = [("mark", "bare"), ("counter", "loss", 0.123456789), ("counter", "loss", "nan")]
    for name, value in {"int": 32, "big": 2**53 + 1, "float": 0.5, "flag": "true", "text": "=a\x1b"}.items():
        script += [("arg", "v", value), ("mark", name)]
    script += [("arg", "v", 1), ("start", "replaced"), ("arg", "v", "=b\x1b"), ("end",)]
    return puppet.replay(tmp_path_factory.mktemp("values"), script)


@pytest.mark.parametrize(
    ("condition", "names"),
    [
        ("v", "int big float flag text replaced"),
        ("v=32.0", "int"),
        ("v=True", "flag"),
        ("v==b\x1b", "replaced"),
        (f"v={2**53}", ""),
        (f"v>{2**53}", "big"),
        ("v<1", "float"),
        ("v!=32", "big float flag text replaced"),
    ],
)
def test_an_argument_selects_marks_and_ranges(values, condition, names):
    report = values.report("--arg", condition)
    assert {row["name"] for row in report["marks"] + report["ranges"]} == set(names.split())
    assert {event["name"] for event in values.events("--arg", condition)} == set(names.split())
    assert any('arguments "v"' in note["text"] for note in report["notes"]) == (not names)


@pytest.mark.parametrize("condition", ["", "=1", "v>fast"])
def test_a_bad_condition_is_refused(values, condition):
    assert "is not a condition" in puppet.refusal("report", values.path, "--arg", condition)


def test_an_argument_stays_text(values):
    assert "v==b\\u{1b}" in table(values, "--view", "calls")
    assert "text v==a\\u{1b}" in table(values, "--group-by-arg", "v")
    (row,) = csv.DictReader(table(values, "--view", "calls", "--format", "csv").splitlines())
    assert json.loads(row["args"]) == {"v": "=b\x1b"}


def test_a_counter_that_is_not_finite_keeps_its_other_statistics(values):
    report = values.report("--view", "counters", "--name", "loss")
    (row,) = report["counters"]
    assert (row["count"], row["non_finite"], row["last"], row["mean"]) == (2, 1, None, 0.123456789)
    assert (report["totals"]["counter_samples"], report["notes"]) == (2, [])
    assert table(values, "--view", "counters").split()[-5:] == ["0.123457", "NaN", *["0.123457"] * 3]


def test_cut_arguments_get_a_note(tmp_path):
    recording = puppet.replay(tmp_path, [("arg", "prompt", "x" * 5000), ("mark", "long")])
    assert [note["kind"] for note in recording.report()["notes"]] == ["cut_arguments"]
