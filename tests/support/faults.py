"""The ways in which a fault test records, and what it expects of the result."""

import functools
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
from harness import COLLECTOR, RUNNER, Recording

# The launcher drains; the program drains; the program drains, and the collector gets no pthread key.
WAYS = ("launcher", "alone", "keyless")

# How far a time may be from the clock's. A runner stretches the collector's samples of the clocks.
TOLERANCE_NS = 2_000_000 if RUNNER else 10_000


@dataclass
class Recorder:
    """Records programs into `folder`, in one of the `WAYS`."""

    way: str
    folder: Path

    def launch(self, *argv):
        """The words that record any command."""
        variables = [f"MSTX_INJECTION_PATH={COLLECTOR}"]
        if self.way == "launcher":
            return [
                harness.MSTX,
                "collect",
                "--quiet",
                "--output",
                self.folder,
                "--",
                "env",
                *variables,
                *argv,
            ]
        keys = ["TAKE_KEYS=1"] if self.way == "keyless" else []
        return ["env", *variables, f"MSTX_OUTPUT={self.folder}", *keys, *argv]

    def command(self, program, *args):
        return self.launch(*harness.command(program, *args))

    def run(self, program, *args, **options):
        return Recording(self.folder, harness.run(self.command(program, *args), **options))


def in_ways(*ways):
    """Narrows the ways in which the `recorder` fixture runs a test."""
    return pytest.mark.parametrize("recorder", ways, indirect=True)


def program(name, **options):
    return harness.compile(f"faults/{name}", **options)


def scaled(count):
    """A full size, or a fiftieth of it under a runner."""
    return count // 50 if RUNNER else count


def printed(recording):
    """The lines `name number` that the program printed."""
    return {name: int(number) for name, number in map(str.split, recording.result.stdout.splitlines())}


def grouped(events, key):
    groups = defaultdict(list)
    for event in events:
        groups[event[key]].append(event)
    return groups


def names(events, kind="mark"):
    return [event["name"] for event in events if event["kind"] == kind]


def totals(recording):
    """The totals that are not zero."""
    return {name: count for name, count in recording.report()["totals"].items() if count}


def recorded_calls(counts):
    weights = {"marks": 1, "ranges": 2, "unfinished_ranges": 1, "unmatched_ends": 1}
    return sum(weight * counts.get(name, 0) for name, weight in weights.items())


def notes(recording):
    """All that `mstx report` tells a person."""
    result = harness.mstx("report", recording.path)
    return result.stdout + result.stderr


def read_events(path):
    """The events at `path`, and the warnings about them."""
    result = harness.mstx("export", path, "--format", "jsonl", "--output", "-")
    return [json.loads(line) for line in result.stdout.split("\n") if line], result.stderr


def names_a_file(warnings):
    return re.search(r"\.(mstx|seg|control)\b", warnings) is not None


@functools.cache
def _can_unshare():
    return harness.run(["unshare", "-Urmpf", "true"], status=None).returncode == 0


def unshare(flags):
    """The words that run a command in new namespaces. Skips the test where the kernel forbids them."""
    if not _can_unshare():
        pytest.skip("needs unprivileged user namespaces")
    return ["unshare", flags]
