"""`--data-limit` and `--storage-limit`."""

import collections
import json
import os
import select
import signal

import pytest

import harness
import puppet
from puppet import both_ways

pytestmark = pytest.mark.native

LIMIT = 1_000_000
both_limits = pytest.mark.parametrize("option", ["--data-limit", "--storage-limit"])


def calls_accounted_for(job):
    totals = job.report()["totals"]
    assert totals["unmatched_ends"] == 0
    return totals["marks"] + 2 * totals["ranges"] + totals["unfinished_ranges"] + totals["dropped_events"]


def peak_size(job, line):
    """Sizes are read one by one, which may count a deleted file and its successor: the less of two counts."""
    job.send(line)
    peak = 0
    while not select.select([job.child.stdout], [], [], 0.002)[0]:
        peak = max(peak, min(job.size(), job.size()))
    job.answer()
    return max(peak, job.size())


def numbers_by_process(job):
    numbers = collections.defaultdict(list)
    for event in job.events():
        if event["kind"] == "mark" and event["domain"] == "flood":
            numbers[event["process"]].append(int(event["name"].split()[1]))
    return list(numbers.values())


@both_ways
@both_limits
@pytest.mark.parametrize(
    ("line", "calls"), [("both flood 100000", 600_000), ("both threads 4 25000", 600_000)]
)
def test_the_limit_holds_and_every_call_is_counted(way, option, line, calls, tmp_path):
    with puppet.start(way, tmp_path, option, "1MB") as job:
        assert peak_size(job, line) <= 1.1 * LIMIT
        job.finish()
    assert 0.9 * LIMIT <= job.size() <= 1.1 * LIMIT
    assert calls_accounted_for(job) == calls
    assert "limit" in harness.mstx("report", tmp_path).stdout


@both_ways
def test_data_limit_keeps_the_first_and_still_closes_its_ranges(way, tmp_path):
    with puppet.start(way, tmp_path, "--data-limit", "1MB") as job:
        job.do("both start whole; mark first")
        job.do("both flood 50000")
        job.everywhere("mark late")
        assert "--data-limit" in puppet.refusal("resume", tmp_path)
        job.do("both end")
        job.finish()
    assert all(numbers == list(range(len(numbers))) for numbers in numbers_by_process(job))
    names = job.names()
    assert (names["first"], names["whole"], names["late"]) == (2, 2, 0)
    assert calls_accounted_for(job) == 300_010


@both_ways
def test_calls_that_would_not_be_recorded_are_no_drops_in_a_full_session(way, tmp_path):
    with puppet.start(way, tmp_path / "paused", "--data-limit", "1MB") as job:
        job.do("peer pause")
        job.do("flood 50000")
        job.do("peer mark hidden; resume; mark dropped")
        harness.mstx("pause", job.path)
        job.everywhere("mark hidden")
        job.finish()
    assert calls_accounted_for(job) == 150_001
    with puppet.start(way, tmp_path / "captured", "--data-limit", "1MB", "--capture-range", "step") as job:
        job.do("both start step; flood 50000; end; mark hidden; start step; mark dropped; end")
        job.finish()
    assert calls_accounted_for(job) == 300_010


@both_ways
def test_storage_limit_keeps_the_newest_with_what_is_open_after_a_kill(way, tmp_path):
    with puppet.start(way, tmp_path, "--storage-limit", "1MB") as job:
        job.do(f"both start open; start closed; {puppet.HEAP}; mark first")
        for _ in range(20):
            job.do("both flood 5000")
        job.do(f"both end; {puppet.REGION}")
        os.killpg(job.child.pid, signal.SIGKILL)
        job.child.communicate()
    kept = numbers_by_process(job)
    assert len(kept) == 2 and sum(map(len, kept)) > 10_000
    assert all(numbers == list(range(100_000 - len(numbers), 100_000)) for numbers in kept)
    outer = [(event["name"], bool(event["end_ns"])) for event in job.events() if event["domain"] == "default"]
    assert sorted(outer) == [("closed", True)] * 2 + [("open", False)] * 2
    assert calls_accounted_for(job) == 600_008
    memory = job.memory()
    assert [
        (pool["domain"], pool["peak_reserved_bytes"], pool["live_bytes"]) for pool in memory["pools"]
    ] == [("pool", 4096, 256)] * 2
    assert memory["findings"] == []


@both_ways
@both_limits
def test_many_short_processes_stay_within_the_limit(way, option, tmp_path):
    with puppet.start(way, tmp_path, option, "1MB") as job:
        for number in range(200):
            job.do(f"fork mark {number}; flood {number % 4 * 300}")
            assert job.size() <= 1.1 * LIMIT
        job.finish()
    kept = sorted(int(name) for name in job.names() if name.isdigit())
    assert len(kept) > 10
    assert kept == list(range(len(kept)) if option == "--data-limit" else range(200 - len(kept), 200))
    assert calls_accounted_for(job) == 200 + 50 * 1800 * 3


@both_limits
def test_the_limit_covers_what_was_written_before_a_reboot(option, tmp_path):
    variables = json.loads(harness.mstx("env", "-o", tmp_path, "--format", "json", option, "1MB").stdout)
    job = puppet.Puppet(tmp_path, None)
    for boot in range(3):
        harness.run_program(puppet.program(), input="fork mark one\n" * 40, env=variables)
        (control,) = (path for path in tmp_path.glob("*/*.control") if "earlier" not in path.name)
        control.rename(control.with_name(f"earlier-{boot}.control"))
    assert 0.9 * LIMIT <= job.size() <= 1.1 * LIMIT
    assert calls_accounted_for(job) == 120


@both_ways
def test_a_flight_recorder_is_read_while_it_deletes(way, tmp_path):
    with puppet.start(way, tmp_path, "--storage-limit", "1MB") as job:
        job.do("both start outer; flood 50000")
        job.send("both flood 100000000000")
        counted = 0
        for _ in range(8):
            result = harness.mstx("report", tmp_path, "--format", "csv")
            assert "damaged" not in result.stderr and "lost" not in result.stderr
            counted, before = calls_accounted_for(job), counted
            assert counted >= before
        assert job.names()["outer"] == 2
