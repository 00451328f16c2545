"""Random calls at exact times, against statistics worked out by brute force."""

import json
import math
import random
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass, field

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
    tree = with_paths(recording.report("--view", "tree")["tree"])
    assert {path: (row["count"], row["total_ns"], row["self_ns"]) for path, row in tree} == expected

    folded = dict(line.split(" ") for line in exported.export(recording, "folded").read_text().splitlines())
    assert folded == {";".join(path): str(own_ns) for path, (*_, own_ns) in expected.items() if own_ns}

    threads = recording.report("--view", "threads")["threads"]
    assert sum(row["busy_ns"] for row in threads) == sum(own[span] for span in spans if span.is_local)

    still_open = [span.name for span in all_spans if span.end is None]
    assert [row["name"] for row in recording.report("--view", "open")["open"]] == still_open


@dataclass(eq=False)
class Job:
    """A range in a task."""

    name: str
    start: int
    parent: "Job | None"
    args: dict
    end: int | None = None
    children: list = field(default_factory=list)

    def ancestry(self):
        return [*(self.parent.ancestry() if self.parent else []), self]

    def self_ns(self):
        covered, reach = 0, self.start
        for child in self.children:
            end = min(child.end or self.end, self.end)
            covered += max(0, end - max(reach, child.start))
            reach = max(reach, end)
        return self.end - self.start - covered


def random_tasks(generator):
    """A script in which tasks make tasks and move between threads; its ranges; and its counter's values."""
    script, jobs, values, now = [("task", 1000, 0)], [], [], 0
    tasks = {1000: (None, [])}
    for slot in range(1001, 1700):
        now += generator.choice([1, 300, 10**6])
        task, dice = generator.choice(list(tasks)[-6:]), generator.random()
        inherited, stack = tasks[task]
        parent = stack[-1] if stack else inherited
        unended = [job for job in jobs if job.end is None]
        script += [("at", now), ("thread", generator.randrange(3)), ("enter", task)]
        if dice < 0.1:
            script.append(("task", slot))
            tasks[slot] = (parent, [])
        elif dice < 0.13 and unended:
            tasks[slot] = (generator.choice(unended), [])
            script.append(("task", slot, f"@{jobs.index(tasks[slot][0])}"))
        elif dice < 0.16 and len(tasks) > 2:
            script.append(("end_task", task))
            del tasks[task]
        elif dice < 0.2:
            values.append(generator.randrange(-9, 9) / 4)
            script.append(("counter", "level", values[-1]))
        elif dice < 0.6 or not unended:
            job = Job(generator.choice("abc"), now, parent, {"size": generator.randrange(3)})
            script += [("arg", "size", job.args["size"]), ("start", len(jobs), job.name)]
            for each in jobs, stack, parent.children if parent else []:
                each.append(job)
        else:
            job = stack[-1] if stack and dice < 0.85 else generator.choice(unended)
            job.end, job.args["status"] = now, generator.choice(["ok", "failed"])
            script += [("arg", "status", job.args["status"]), ("end", jobs.index(job))]
            for _, each in tasks.values():
                each[:] = [other for other in each if other is not job]
    return script, jobs, values


def with_paths(rows):
    path = ()
    for row in rows:
        path = (*path[: row["depth"]], row["name"])
        yield path, row


@pytest.mark.parametrize("seed", range(6))
def test_tasks_arguments_and_counters_agree_with_brute_force(tmp_path, seed):
    script, jobs, values = random_tasks(random.Random(seed))
    recording = puppet.replay(tmp_path, script)
    finished = [job for job in jobs if job.end]

    calls = recording.report("--view", "calls", "--top", "0")["calls"]
    assert [call["duration_ns"] for call in calls] == sorted(job.end - job.start for job in finished)[::-1]
    by_job = dict(zip(finished, sorted(calls, key=lambda call: call["start_ns"]), strict=True))
    for job, call in by_job.items():
        assert (call["name"], call["self_ns"], call["args"]) == (job.name, job.self_ns(), job.args)
        if job.parent is None or job.parent.end:
            assert call["parent_id"] == (job.parent and by_job[job.parent]["id"])
        children = Counter(child.name for child in job.children if child.end)
        assert {row["name"]: row["count"] for row in call["children"]} == children
    assert recording.report("--view", "calls", "--top", "4")["calls"] == calls[:4]

    for options, is_selected in [
        ([], lambda job: True),
        (
            ["--arg", "status=ok", "--arg", "size>=1"],
            lambda job: job.args["status"] == "ok" and job.args["size"],
        ),
    ]:
        expected = defaultdict(lambda: [0, 0])
        for job in filter(is_selected, finished):
            row = expected[tuple(each.name for each in job.ancestry() if each.end and is_selected(each))]
            row[:] = row[0] + 1, row[1] + job.self_ns()
        tree = with_paths(recording.report("--view", "tree", *options)["tree"])
        assert {path: [row["count"], row["self_ns"]] for path, row in tree} == expected

    groups = {row["name"]: row["count"] for row in recording.report("--group-by-arg", "size")["ranges"]}
    assert groups == Counter(f"{job.name} size={job.args['size']}" for job in finished)

    stuck = sorted(with_paths(recording.report("--view", "open")["open"]), key=lambda it: it[1]["start_ns"])
    assert [(path, row["args"]) for path, row in stuck] == [
        (tuple(each.name for each in job.ancestry() if not each.end), job.args) for job in jobs if not job.end
    ]

    (row,) = recording.report("--view", "counters")["counters"]
    expected = [len(values), values[0], values[-1], min(values), max(values), sum(values) / len(values)]
    assert [row[key] for key in ("count", "first", "last", "min", "max", "mean")] == expected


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
