"""When, and in which domains, a session records."""

import os
import signal
import time

import pytest

import harness
import puppet
from puppet import both_ways, refusal

pytestmark = pytest.mark.native


@both_ways
def test_pause_and_resume_reach_every_process(way, tmp_path):
    with puppet.start(way, tmp_path) as job:
        job.everywhere("mark first")
        job.do("start across")
        harness.mstx("pause", tmp_path)
        job.everywhere("mark hidden; start hidden; end")
        job.do("end; start unseen")
        assert job.names() == {"first": 4, "across": 1}
        harness.mstx("resume", next(tmp_path.iterdir()))
        job.do("end")
        job.everywhere("mark second")
        job.finish()
    assert job.names() == {"first": 4, "across": 1, "second": 4}
    totals = job.report()["totals"]
    assert (totals["unfinished_ranges"], totals["unmatched_ends"], totals["dropped_events"]) == (0, 0, 0)
    assert "paused" in harness.mstx("report", tmp_path).stdout.lower()


@both_ways
def test_a_paused_service_writes_nothing_until_it_is_resumed(way, tmp_path):
    with puppet.start(way, tmp_path, "--start-paused") as job:
        job.everywhere("mark hidden; flood 1000")
        assert sorted(path.suffix for path in harness.process_files(tmp_path)) == [".control", ".env"]
        for round in (1, 2):
            harness.mstx("resume", tmp_path)
            job.everywhere("mark shown")
            harness.mstx("pause", tmp_path)
            job.everywhere("mark hidden")
            assert job.names() == {"shown": 4 * round}


@both_ways
def test_a_program_pauses_only_itself_and_the_last_word_holds(way, tmp_path):
    with puppet.start(way, tmp_path) as job:
        job.do("pause")
        job.do("both mark peer")
        job.do("fork mark inherited")
        job.do("exec mark program")
        harness.mstx("resume", tmp_path)
        job.do("both mark both")
        harness.mstx("pause", tmp_path)
        job.do("resume")
        job.do("both mark self")
        job.finish()
    assert job.names() == {"peer": 1, "program": 1, "both": 2, "self": 1}


@both_ways
def test_delay_and_duration_make_one_window_for_all(way, tmp_path):
    calls = []
    with puppet.start(way, tmp_path, "--delay", "0.4", "--duration", "400ms") as job:
        job.do("mark attach")
        deadline = time.monotonic() + 1.2
        while time.monotonic() < deadline:
            job.everywhere(f"mark {len(calls)}")
            calls.append(time.time_ns())
            time.sleep(0.01)
        job.finish()
    events = job.events()
    rounds = [int(event["name"]) for event in events]
    assert 0 < rounds[0] < rounds[-1] < len(calls) - 1
    assert all(rounds.count(round) == 4 for round in range(rounds[0] + 1, rounds[-1]))
    # A thread looks at the deadline once a millisecond.
    assert events[-1]["start_ns"] - events[0]["start_ns"] <= 402e6
    assert calls[rounds[-1] + 1] - calls[max(rounds[0] - 2, 0)] >= 400e6


@both_ways
def test_a_window_that_no_call_saw_is_over(way, tmp_path):
    with puppet.start(way, tmp_path, "--delay", "200ms", "--duration", "1ms") as job:
        job.do("tool")
        time.sleep(0.5)
        job.everywhere("mark late")
        job.finish()
    assert job.names() == {}


@both_ways
def test_each_resume_lasts_for_the_duration(way, tmp_path):
    with puppet.start(way, tmp_path, "--start-paused", "--duration", "1") as job:
        for _ in range(2):
            job.everywhere("mark hidden")
            harness.mstx("resume", tmp_path)
            job.do("both mark shown")
            time.sleep(1.01)
        job.everywhere("mark hidden")
        job.finish()
    assert job.names() == {"shown": 4}


@both_ways
def test_resume_ends_a_delay(way, tmp_path):
    with puppet.start(way, tmp_path, "--delay", "1h") as job:
        job.everywhere("mark hidden")
        harness.mstx("resume", tmp_path)
        job.everywhere("mark shown")
        job.finish()
    assert job.names() == {"shown": 4}


def test_a_delay_outlives_its_launcher(tmp_path):
    script = '(sleep 0.7; exec "$0" "mark late") &'
    harness.mstx("collect", "-qo", tmp_path, "--delay", "0.5", "sh", "-c", script, puppet.program())
    assert [event["name"] for event in harness.Recording(tmp_path).events()] == ["late"]


def test_wait_for_signal_starts_recording_and_spares_the_program(tmp_path):
    log = tmp_path / "log"
    options = ["--wait-for-signal", "--log-level", "info", "--log-path", log]
    with puppet.start("collect", tmp_path, *options) as job:
        job.everywhere("mark hidden")
        os.kill(job.child.pid, signal.SIGUSR1)
        puppet.wait_until(lambda: "resumed" in log.read_text())
        job.everywhere("mark shown")
        job.finish()
    assert job.names() == {"shown": 4}


@both_ways
@pytest.mark.parametrize(("value", "steps"), [("step:3:2", [3, 4]), ("step:4", [4, 5]), ("step", range(6))])
def test_capture_range_counts_in_each_process(way, value, steps, tmp_path):
    with puppet.start(way, tmp_path, "--capture-range", value) as job:
        job.everywhere(
            "".join(f"mark out; start step; start in{n}; end; end; start steps; end;" for n in range(6))
        )
        job.finish()
    assert job.names() == {"step": 4 * len(steps)} | {f"in{n}": 4 for n in steps}
    assert all(event["end_ns"] for event in job.events())


@both_ways
def test_capture_range_covers_every_thread_and_nested_ranges(way, tmp_path):
    with puppet.start(way, tmp_path, "--capture-range", "step:0:2") as job:
        job.do("threads 2 5; start step; start step; end; threads 2 1; end; threads 2 5; start step; end")
        job.do("peer mark hidden")
        job.finish()
    assert job.names() == {"step": 2, "work": 2, "number 10 of a long job": 1, "number 11 of a long job": 1}


@both_ways
def test_capture_range_works_from_a_filtered_domain(way, tmp_path):
    with puppet.start(way, tmp_path, "--capture-range", "step:1:1", "--mstx-domain-include", "a") as job:
        job.everywhere("start step; in a first; end; start step; in a second; mark hidden; end; in a third")
        job.finish()
    assert job.names() == {"second": 4}
    assert job.report()["totals"]["unmatched_ends"] == 0


@both_ways
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--mstx-domain-include=a,通信"], ["a", "通信"]),
        (["--mstx-domain-include", "default", "--mstx-domain-include", "ab"], ["default", "ab"]),
        (["--mstx-domain-exclude=default,a"], ["ab", "通信"]),
    ],
)
def test_domain_filters_match_whole_names(way, options, kept, tmp_path):
    with puppet.start(way, tmp_path, *options) as job:
        job.everywhere("mark default; in a a; in ab ab; in 通信 通信")
        job.finish()
    assert job.names() == dict.fromkeys(kept, 4)
    assert job.report()["totals"]["dropped_events"] == 0


def test_pause_says_why_it_has_nothing_to_act_on(tmp_path):
    assert "cannot read" in refusal("pause", tmp_path / "missing")
    assert "no mstx session" in refusal("pause", tmp_path)
    harness.mstx("collect", "-o", tmp_path, puppet.program(), "mark one")
    assert "has ended" in refusal("resume", tmp_path)
    (control,) = tmp_path.glob("*/*.control")
    control.rename(control.with_name("elsewhere-00000000.control"))
    assert "this host" in refusal("pause", tmp_path)
