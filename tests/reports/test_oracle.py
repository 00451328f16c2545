"""Random calls at exact times, against statistics worked out by brute force."""

import json
import math
import random
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest

import exported
import harness
import puppet

HOUR = 3600 * 10**9


def end(slot, is_local):
    return [("end", slot)] if is_local else puppet.elsewhere(("end", slot))


@dataclass(eq=False)
class Span:
    name: str
    start: int
    end: int | None = None
    is_local: bool = True


def random_calls(generator):
    """A script, its ranges and its marks. Most ends are in order; some cross, or come from another thread."""
    script, spans, marks, open_ids, now = [], [], Counter(), [], 0
    for _ in range(600):
        now += generator.choice([1, 7, 300, 10 ** generator.randrange(10)])
        script.append(("at", now))
        name, dice = generator.choice("abcde"), generator.random()
        if dice < 0.1:
            script.append(("mark", name))
            marks[name] += 1
        elif dice < 0.55 or not open_ids:
            script.append(("start", len(spans), name))
            open_ids.append(len(spans))
            spans.append(Span(name, now))
        else:
            index = open_ids.pop(generator.randrange(len(open_ids)) if dice < 0.65 else -1)
            spans[index].end, spans[index].is_local = now, generator.random() < 0.9
            script += end(index, spans[index].is_local)
    return script, spans, marks


def self_times(spans):
    """Gives each stretch between two calls to the latest-started local range that covers it."""
    local = [span for span in spans if span.is_local]
    times = {span: 0 if span.is_local else span.end - span.start for span in spans}
    edges = sorted({time for span in local for time in (span.start, span.end)})
    for start, end in zip(edges, edges[1:], strict=False):
        if covering := [span for span in local if span.start <= start and end <= span.end]:
            times[covering[-1]] += end - start
    return times


def paths(spans):
    """A range is under those that contain it, leaving out any that is foreign or outlives one around it."""
    nested, result = [], {}
    for span in spans:
        around = [outer for outer in nested if outer.end > span.start]
        is_nested = span.is_local and all(outer.end > span.end for outer in around)
        result[span] = (*(outer.name for outer in around), span.name) if is_nested else (span.name,)
        nested += [span] * is_nested
    return result


@pytest.mark.parametrize("seed", range(6))
def test_every_view_agrees_with_brute_force(tmp_path, seed):
    script, all_spans, marks = random_calls(random.Random(seed))
    recording = puppet.replay(tmp_path, script)
    spans = [span for span in all_spans if span.end is not None]
    own = self_times(spans)

    summary = recording.report()
    assert {row["name"]: row["count"] for row in summary["marks"]} == marks
    assert {row["name"] for row in summary["ranges"]} == {span.name for span in spans}
    for row in summary["ranges"]:
        named = [span for span in spans if span.name == row["name"]]
        lengths = sorted(span.end - span.start for span in named)
        exact = [len(named), sum(lengths), sum(map(own.get, named)), lengths[0], lengths[-1]]
        assert [row[key] for key in ("count", "total_ns", "self_ns", "min_ns", "max_ns")] == exact
        assert abs(row["mean_ns"] - sum(lengths) / len(lengths)) <= 0.5
        for percent in (50, 95, 99):
            nearest_rank = lengths[math.ceil(len(lengths) * percent / 100) - 1]
            assert row[f"p{percent}_ns"] == pytest.approx(nearest_rank, rel=0.01)

    expected = defaultdict(lambda: (0, 0, 0))
    for span, path in paths(spans).items():
        expected[path] = tuple(
            map(sum, zip(expected[path], (1, span.end - span.start, own[span]), strict=True))
        )
    tree, path = {}, ()
    for row in recording.report("--view", "tree")["tree"]:
        path = (*path[: row["depth"]], row["name"])
        tree[path] = (row["count"], row["total_ns"], row["self_ns"])
    assert tree == expected

    folded = dict(line.split(" ") for line in exported.export(recording, "folded").read_text().splitlines())
    assert folded == {";".join(path): str(own_ns) for path, (*_, own_ns) in expected.items() if own_ns}

    threads = recording.report("--view", "threads")["threads"]
    assert sum(row["busy_ns"] for row in threads) == sum(own[span] for span in spans if span.is_local)

    still_open = [span.name for span in all_spans if span.end is None]
    assert [row["name"] for row in recording.report("--view", "open")["open"]] == still_open


@pytest.mark.parametrize("is_first_local", [True, False])
def test_of_two_ends_close_together_the_earlier_counts(tmp_path, is_first_local):
    script = [
        ("start", 0, "twice"),
        ("at", 1000),
        *end(0, is_first_local),
        ("at", 3000),
        *end(0, not is_first_local),
    ]
    report = puppet.replay(tmp_path, script).report()
    assert [(row["name"], row["total_ns"]) for row in report["ranges"]] == [("twice", 1000)]
    assert report["totals"]["unmatched_ends"] == 1


def test_a_running_job_pairs_an_end_in_a_block_that_is_read_in_part(tmp_path):
    output = tmp_path / "report.json"
    report = shlex.join(map(str, [harness.MSTX, "report", tmp_path / "recording", "--format", "json"]))
    # A reader of the running job must leave out the mark, which is an hour ahead.
    later = [("after", HOUR), ("mark", "later"), ("after", -HOUR)]
    script = [("start", 0, "handed over"), ("at", 1000), *puppet.elsewhere(("end", 0), *later)]
    puppet.replay(tmp_path, [*script, ("run", f"{report} > {shlex.quote(str(output))}")])
    totals = json.loads(output.read_text())["totals"]
    assert [totals[key] for key in ("ranges", "marks", "unfinished_ranges", "unmatched_ends")] == [1, 0, 0, 0]
