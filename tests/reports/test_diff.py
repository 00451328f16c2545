"""`mstx diff`, on recordings with exact times."""

import csv
import json
import random

import pytest

import harness
from puppet import MS, record


def diff(*words, status=0):
    return json.loads(harness.mstx("diff", *words, "--format", "json", status=status).stdout)


def changes(document):
    return {row["name"]: row["change"] for row in document["ranges"]}


def runs(folder, before, after):
    return record(folder / "before", *before).path, record(folder / "after", *after).path


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    gauss = random.Random(1).gauss

    def run(forward, load, extra):
        def step(n):
            return f"step {n}", 0, ("forward", forward), ("load", load), ("noisy", abs(gauss(2, 1)))

        return [*map(step, range(40)), ((extra, extra), 3)]

    return runs(tmp_path_factory.mktemp("pair"), run(10, 2, "old"), run(13, 1, "=new"))


def test_each_kind_of_change_is_told_in_each_format(pair):
    expected = {"forward": "slower", "step #": "slower", "load": "faster"}
    expected |= {"=new": "appeared", "old": "vanished", "noisy": "same"}
    document = diff(*pair)
    assert list(changes(document).items()) == list(expected.items())
    assert document["ranges"][0]["comparison"]["percent"] == 30
    assert document["ranges"][0]["after"]["total_ns"] == 40 * 13 * MS
    assert (
        '"forward" loses most self time: 10.0 ms to 13.0 ms a call (+30.0%)'
        in harness.mstx("diff", *pair).stdout
    )
    rows = list(csv.DictReader(harness.mstx("diff", *pair, "--format", "csv").stdout.splitlines()))
    assert [row["change"] for row in rows] == list(expected.values())
    assert (rows[0]["before_mean_ns"], rows[3]["before_count"]) == (str(10 * MS), "")
    assert not rows[3]["name"].startswith("=")


def test_fail_above_sets_the_status(pair):
    assert '"forward" (+30.0%)' in harness.mstx("diff", *pair, "--fail-above", "29%", status=1).stderr
    harness.mstx("diff", *pair, "--fail-above", "30")
    harness.mstx("diff", pair[0], pair[0], "--fail-above", "0")
    harness.mstx("diff", *pair, "--fail-above", "0", "--name", "load|noisy")
    assert (
        "nothing to check" in harness.mstx("diff", *pair, "--fail-above=5", "--domain=old", status=2).stderr
    )


def test_filters_apply_to_both_runs(pair):
    assert changes(diff(*pair, "--min-duration", "9ms", "--name", "forward|load")) == {"forward": "slower"}
    assert {row["after"]["count"] for row in diff(*pair, "--to", "0.5s", "--name", "load")["ranges"]} < set(
        range(40)
    )


@pytest.mark.parametrize("words", [["--fail-above", "-1"], ["--fail-above", "nan"], ["--name", "("]])
def test_bad_input_gets_one_line(pair, words):
    [line] = harness.mstx("diff", *pair, *words, status=2).stderr.splitlines()
    assert words[0] in line


@pytest.mark.parametrize("calls", [3, 10, 100])
def test_noise_is_not_a_change(tmp_path, calls):
    draw = random.Random(calls).lognormvariate
    before, after = ([(name, draw(1, 0.4)) for name in "abcdefghijklmnopqrst" * calls] for _ in range(2))
    assert set(changes(diff(*runs(tmp_path, before, after), "--fail-above", "0")).values()) == {"same"}


def test_a_stall_neither_makes_a_change_nor_hides_one(tmp_path):
    before = [("steady", 10), ("worse", 10)] * 30
    after = [("steady", 10), ("worse", 15)] * 29 + [("steady", 900), ("worse", 900)]
    document = diff(*runs(tmp_path, before, after))
    assert changes(document) == {"worse": "slower", "steady": "same"}
    assert document["ranges"][0]["comparison"]["statistic"] == "p50"


def test_single_calls_and_small_changes(tmp_path):
    before = [("doubled", 100), ("wobbled", 100), ("tiny", 0.01), *[("crept", 10)] * 20]
    after = [("doubled", 200), ("wobbled", 115), ("tiny", 0.05), *[("crept", 10.3)] * 20]
    paths = runs(tmp_path, before, after)
    assert changes(diff(*paths)) == {"doubled": "slower", "wobbled": "same", "tiny": "same", "crept": "same"}
    assert changes(diff(*paths, "--fail-above", "2", "--name", "crept", status=1)) == {"crept": "slower"}


def test_names_are_grouped_alike_in_both_runs(tmp_path):
    paths = runs(
        tmp_path, [(f"request {n}", 5) for n in range(30)], [(f"request {n}", 9) for n in range(50, 54)]
    )
    assert changes(diff(*paths)) == {"request #": "slower"}
    assert set(changes(diff(*paths, "--exact-names")).values()) == {"appeared", "vanished"}
