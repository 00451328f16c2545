"""The whole pipeline against a model: random threads, hand-offs, pools, pauses, forks, limits and kills.

MSTX_MODEL_SEEDS=1000:1200 runs other seeds.
"""

import array
import json
import os
import random
import signal

import pytest

import harness
import puppet
from faults import grouped, program

pytestmark = pytest.mark.native

NOTHING, PENDING, MARK, START, END, REGION, FREE = range(7)
OPERATIONS = 120_000
SEEDS = range(*map(int, os.environ.get("MSTX_MODEL_SEEDS", "0:12").split(":")))


class Log:
    """What one process did. Entries are known by their places, which are also their names."""

    def __init__(self, path):
        words = array.array("I", path.read_bytes())
        self.kinds, closes = words[::2], words[1::2]
        self.closed_at = {closes[at]: at for at, kind in enumerate(self.kinds) if kind in (END, FREE)}
        pending = self.places(PENDING)
        # The call that a kill interrupted, and what it may have closed.
        self.doubtful = {*pending, *(closes[at] for at in pending)}
        self.calls, self.pending = sum(kind > PENDING for kind in self.kinds), len(pending)

    def places(self, kind):
        return [at for at, its_kind in enumerate(self.kinds) if its_kind == kind]

    def check_lifetimes(self, kind, found, last_deleted, first_kept):
        """`found` says of each that is in the trace whether it is closed."""
        for at in set(self.places(kind)) - self.doubtful:
            closed_at = self.closed_at.get(at)
            if closed_at is None or closed_at > first_kept:
                assert found.get(at) == (closed_at is not None), at
            elif closed_at < last_deleted:
                assert at not in found, at
            else:
                assert found.get(at, True), at
        assert set(found) <= {*self.places(kind), *self.doubtful}


def record(folder, seed):
    choose = random.Random(seed)
    limit = choose.choice([None, "1MB", "1MB", "2MB"])
    options = ["--storage-limit", limit] if limit else []
    words = [program("model.c"), seed, choose.randint(1, 3), choose.randint(1, 6), OPERATIONS, folder]
    if choose.random() < 0.5:
        argv, env = harness.collect_command(folder, *words, options=["--quiet", *options]), None
    else:
        variables = harness.mstx("env", "--output", folder, "--format", "json", *options).stdout
        argv, env = words, json.loads(variables)
    victim, moment = (
        choose.choice([None, "all", "first"]),
        choose.randrange(OPERATIONS // 4, OPERATIONS - 1000),
    )

    def has_come():
        logs = [path.read_bytes() for path in folder.glob("*.log")]
        return any(any(log[8 * moment :]) for log in logs)

    with harness.spawn(argv, env=env) as job:
        if victim:
            puppet.wait_until(has_come)
            (os.killpg if victim == "all" else os.kill)(job.pid, signal.SIGKILL)
        # The pipes close when the last process ends.
        job.communicate(timeout=harness.TIMEOUT)
    return harness.Recording(folder), limit


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_kept_is_the_end_of_the_run_with_all_that_was_open(seed, tmp_path):
    recording, limit = record(tmp_path, seed)
    logs = {int(path.stem): Log(path) for path in tmp_path.glob("*.log")}
    report = recording.report()
    totals = report["totals"]
    kept = totals["marks"] + 2 * totals["ranges"] + totals["unfinished_ranges"] + totals["memory_events"]
    calls, pending = sum(log.calls for log in logs.values()), sum(log.pending for log in logs.values())
    assert calls <= kept + totals["dropped_events"] <= calls + pending
    assert totals["unmatched_ends"] == 0
    warnings = {note["kind"] for note in report["notes"] if note["severity"] == "warning"}
    assert warnings <= ({"storage_limit"} if limit else set())

    export = harness.mstx("export", tmp_path, "--table", "regions", "--format", "jsonl", "--output", "-")
    regions = grouped(map(json.loads, export.stdout.splitlines()), "pid")
    events = grouped(recording.events(), "pid")
    assert events and (limit or len(events) == sum(log.calls > 0 for log in logs.values()))
    for pid, found in events.items():
        log = logs[pid]
        marks = log.places(MARK)
        kept_marks = sorted({int(event["name"]) for event in found if event["kind"] == "mark"} - log.doubtful)
        deleted = len(marks) - len(kept_marks)
        assert kept_marks == marks[deleted:] and (limit or not deleted)
        cut = marks[deleted - 1] if deleted else -1, marks[deleted] if kept_marks else OPERATIONS
        ranges = {int(event["name"]): bool(event["end_ns"]) for event in found if event["kind"] == "range"}
        log.check_lifetimes(START, ranges, *cut)
        log.check_lifetimes(REGION, {row["size"] - 1: bool(row["end_ns"]) for row in regions[pid]}, *cut)
