"""`mstx report --view steps`, on recordings with exact times."""

import csv
import random
import sqlite3

import pytest

import exported
import harness
from puppet import MS, beside, lockstep, record, record_ranks, script


def steps(recording, *options):
    return recording.report("--view", "steps", *options)


def text(recording, *options):
    return harness.mstx("report", recording.path, "--view", "steps", *options).stdout


def times(report):
    return [(step["step"], step["duration_ns"] / MS) for step in report["steps"]]


def causes(outlier):
    return [(cause["name"], cause["excess_ns"] / MS) for cause in outlier["causes"]]


@pytest.mark.parametrize(
    "name, first", [("ProfilerStep#{}", 5), ("step {}", 5), ("step start", 0), ("step", 0)]
)
def test_each_convention_gives_the_steps_and_the_msprof_table(tmp_path, name, first):
    recording = record(tmp_path, *((name.format(5 + n), 10 + n, ("steps", 1)) for n in range(3)))
    assert times(steps(recording)) == [(first + n, 11 + n) for n in range(3)]
    [path] = exported.export(recording, "msprof").rglob("*.db")
    rows = sqlite3.connect(path).execute("SELECT id, endNs - startNs FROM STEP_TIME").fetchall()
    assert rows == [(first + n, (11 + n) * MS) for n in range(3)]


def test_steps_marked_in_two_ways_count_once(tmp_path):
    loop = [(f"ProfilerStep#{n}", 1, ("step start", 2, ("step", 3))) for n in range(4)]
    assert times(steps(record(tmp_path, ("step", 50), *loop))) == [(n, 6) for n in range(4)]


def test_an_outlier_is_explained_by_self_time(tmp_path):
    def step(n):
        slow = [("checkpoint", 30)] if n == 7 else []
        return f"step {n}", 1, ("forward", 40, (f"read {n}", 55 if n == 7 else 5)), *slow

    recording = record(tmp_path, *map(step, range(20)))
    [outlier] = steps(recording)["outliers"]
    assert (outlier["step"], outlier["typical_ns"], outlier["excess_ns"]) == (7, 46 * MS, 80 * MS)
    assert causes(outlier) == [("read #", 50), ("checkpoint", 30)]
    assert 'Step 7 took 126 ms, 80.0 ms more than usual: 50.0 ms more in "read #".' in text(recording)
    rows = list(csv.DictReader(text(recording, "--format", "csv").splitlines()))
    assert len(rows) == 20
    assert [(row["step"], row["cause"]) for row in rows if row["is_outlier"] == "true"] == [("7", "read #")]
    assert causes(steps(recording, "--name", "^step")["outliers"][0]) == causes(outlier)
    assert [number for number, _ in times(steps(recording, "--min-duration", "100ms"))] == [7]


def test_numbered_names_are_compared_in_a_run_too_short_to_group_them(tmp_path):
    loop = [("step", 0, (f"compute {n}", 100), ("load", 40 if n == 2 else 10)) for n in range(6)]
    assert causes(steps(record(tmp_path, *loop))["outliers"][0]) == [("load", 30)]


def test_time_outside_inner_ranges_belongs_to_the_step(tmp_path):
    recording = record(tmp_path, *((f"step {n}", 60 if n == 2 else 10, ("work", 5)) for n in range(6)))
    assert causes(steps(recording)["outliers"][0]) == [("step #", 50)]
    assert "outside its inner ranges" in text(recording)


def test_other_threads_count_only_for_their_time_within_the_step(tmp_path):
    def step(n):
        decode = 48 if n == 4 else 8
        return "step", 0, beside("decode", decode), ("next batch", decode), ("work", 10)

    recording = record(tmp_path, beside("monitor", 1000), *map(step, range(9)))
    [outlier] = steps(recording)["outliers"]
    assert causes(outlier) == [("next batch", 40), ("decode", 40)]
    assert [cause["is_on_other_thread"] for cause in outlier["causes"]] == [False, True]


@pytest.mark.parametrize("count", [8, 40, 5000])
@pytest.mark.parametrize("noise", ["gauss", "uniform", "lognormvariate"])
def test_steady_noise_has_no_outliers(tmp_path, count, noise):
    arguments = {"gauss": (10, 0.5), "uniform": (7, 13), "lognormvariate": (2, 0.15)}[noise]
    draw = getattr(random.Random(count), noise)
    report = steps(record(tmp_path, *(("step", draw(*arguments)) for _ in range(count))))
    assert (len(report["steps"]), report["outliers"]) == (count, [])


def test_the_jitter_of_tiny_steps_is_no_outlier(tmp_path):
    assert steps(record(tmp_path, *(("step", 0.0001 if n else 0.005) for n in range(20))))["outliers"] == []


def test_only_the_largest_outliers_are_explained(tmp_path):
    report = steps(record(tmp_path, *(("step", 0, ("work", 1 if n % 10 else 5 + n)) for n in range(1200))))
    assert [outlier["step"] for outlier in report["outliers"]] == list(range(1190, -1, -10))
    assert [bool(outlier["causes"]) for outlier in report["outliers"]] == [True] * 100 + [False] * 20
    assert "unexplained_outliers" in [note["kind"] for note in report["notes"]]


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_step_that_is_slow_everywhere_is_traced_to_its_rank(tmp_path, ranks):
    loads = [[70 if (step, rank) == (6, 1) else 10 for rank in range(ranks)] for step in range(12)]
    report = steps(record_ranks(tmp_path, lockstep(loads)))
    [outlier] = report["outliers"]
    assert (outlier["step"], outlier["rank"], causes(outlier)) == (6, 1, [("load", 60)])
    assert [len(process["steps"]) for process in report["processes"]] == [12] * ranks


def test_a_cause_that_all_ranks_share_is_reported_where_it_took_longest(tmp_path):
    def step(number, rank):
        return f"step {number}", 10, *([("checkpoint", (50, 80, 70)[rank])] if number == 6 else [])

    ranks = [script(*(step(number, rank) for number in range(12))) for rank in range(3)]
    [outlier] = steps(record_ranks(tmp_path, ranks))["outliers"]
    assert (outlier["rank"], causes(outlier)) == (1, [("checkpoint", 80)])


def test_processes_are_matched_by_step_number(tmp_path):
    scripts = [script(("step 1", 1), ("step 2", 2)), script(("step 2", 5), ("step 3", 3))]
    report = steps(record_ranks(tmp_path, scripts))
    assert times(report) == [(1, 1), (2, 5), (3, 3)]
    assert (report["steps"][1]["min_ns"], report["steps"][1]["processes"]) == (2 * MS, 2)


def test_a_name_selects_ranges_or_else_marks(tmp_path):
    def turn(n):
        return (
            None,
            0,
            [("mark", "tick"), ("mark", "iter")],
            (f"iter {n}", 25 if n == 3 else 5),
            (None, 1),
        )

    recording = record(tmp_path, *map(turn, range(7)))
    assert times(steps(recording, "--step", "iter")) == [(n, 25 if n == 3 else 5) for n in range(7)]
    assert times(steps(recording, "--step", "tick")) == [(n, 26 if n == 3 else 6) for n in range(6)]
    assert "--step NAME" in text(recording)
    assert 'named "tock"' in text(recording, "--step", "tock")
    assert "--view steps" in harness.mstx("report", recording.path, "--step", "iter", status=2).stderr


def test_a_cause_is_safe_for_a_terminal(tmp_path):
    recording = record(tmp_path, *(("step", 1, ("\x1b[2J", 50 if n == 1 else 1)) for n in range(6)))
    assert "\x1b" not in text(recording)
    assert causes(steps(recording)["outliers"][0]) == [("\x1b[2J", 49)]
