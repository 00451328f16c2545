"""However a process ends, every call that returned is in its trace."""

import os
import random
import shutil
import signal
import sys
import time

import pytest

import harness
from faults import Recorder, grouped, in_ways, names, notes, program, totals
from harness import RUNNER, Recording
from workers import WORKERS, Ledger, check_trace, kill_and_check, workers_program

AT_EXIT = ["atexit", "static destructor", "destructor function"]
KEY_ROUNDS = [f"key destructor {number}" for number in (1, 2, 3, 4)]


def test_killing_the_group_at_random_moments_loses_nothing(recorder, tmp_path):
    generator = random.Random(recorder.way)
    for _ in range(2 if RUNNER else 8):
        shutil.rmtree(recorder.folder)
        calls, _ = kill_and_check(recorder, tmp_path, generator)
        assert calls > 0
    recording = Recording(recorder.folder)
    assert not {"dropped_events", "unmatched_ends"} & totals(recording).keys()
    assert "no exit record" in notes(recording)


def wait_for(condition):
    deadline = time.monotonic() + harness.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@in_ways("launcher", "alone")
def test_a_running_job_reads_as_a_prefix(recorder, tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    with harness.spawn(recorder.command(workers_program(), ledger.path)) as job:
        ledger.allow(1)
        wait_for(lambda: ledger.completed() == [4] * WORKERS)
        for steps in range(300, 1501, 300):
            ledger.allow(steps)
            check_trace(recorder.folder, ledger.completed(), ledger.begun)
        assert "no exit record" not in notes(Recording(recorder.folder))
        ledger.allow(-1)
        assert job.wait(harness.TIMEOUT) == 0
    assert check_trace(recorder.folder, ledger.completed(), ledger.begun) == ledger.completed()


def test_the_open_view_shows_where_a_live_or_dead_job_is(recorder, tmp_path):
    def open_ranges():
        report = Recording(recorder.folder).report("--view", "open")
        rows = sorted(report["open"], key=lambda row: row["domain"])
        places = [(row["domain"], row["name"], row["depth"]) for row in rows]
        assert places == [(f"worker {worker}", "life", 0) for worker in range(WORKERS)]
        return [row["age_ns"] for row in rows], {note["kind"] for note in report["notes"]}

    ledger = Ledger(tmp_path / "ledger")
    with harness.spawn(recorder.command(workers_program(), ledger.path)) as job:
        ledger.allow(2)
        wait_for(lambda: ledger.completed() == [7] * WORKERS)
        (earlier, kinds), since = open_ranges(), time.monotonic_ns()
        assert kinds == {"running", "unfinished_ranges"}
        time.sleep(0.01)
        waited = time.monotonic_ns() - since
        assert all(age >= before + waited for age, before in zip(open_ranges()[0], earlier, strict=True))
        os.killpg(job.pid, signal.SIGKILL)
    wait_for(lambda: open_ranges()[1] == {"no_exit_record", "unfinished_ranges"})


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_the_program_drains_for_a_launcher_that_cannot(tmp_path, fate):
    recorder = Recorder("launcher", tmp_path)
    with harness.spawn(
        recorder.command(program("flood.c"), "steps", 5000, "wait", "-", "steps", 40_000)
    ) as job:
        job.stdout.readline()
        job.send_signal(fate)
        print(file=job.stdin, flush=True)
        assert job.stdout.readline().startswith("pid")
        expected = {"processes": 1, "threads": 1, "marks": 45_000, "ranges": 45_000}
        assert totals(Recording(tmp_path)) == expected


@pytest.mark.parametrize("how", ["_exit", "abort", pytest.param("segfault", marks=pytest.mark.native)])
def test_a_sudden_end_loses_nothing(recorder, how):
    death = {"abort": signal.SIGABRT, "segfault": signal.SIGSEGV}.get(how)
    status = -death if death else 7
    recording = recorder.run(program("endings.cpp"), how, status=status, cwd=recorder.folder.parent)
    main, *marks = recording.events()
    assert (main["name"], main["end_ns"]) == ("main", None)
    assert names(marks) == [f"{step:0200}" for step in range(3000)]
    assert "no exit record" in notes(recording)


def test_calls_from_destructors_are_recorded_on_their_threads(recorder):
    recording = recorder.run(program("endings.cpp"), "destructors")
    assert [names(events) for events in grouped(recording.events(), "thread").values()] == [
        AT_EXIT,
        ["thread", "thread-local destructor", *KEY_ROUNDS],
    ]
    assert "no exit record" not in notes(recording)


@in_ways("alone")
def test_a_thread_with_a_slow_destructor_stays_one_thread(recorder):
    assert totals(recorder.run(program("endings.cpp"), "destructors", env={"LINGER": 1}))["threads"] == 2


@pytest.mark.skipif(harness.EMULATED, reason="with large pages, qemu never wakes a thread that joins main")
def test_the_process_exits_after_main_calls_pthread_exit(recorder):
    recording = recorder.run(program("endings.cpp"), "pthread_exit")
    assert names(recording.events()) == [*KEY_ROUNDS, "after main", *AT_EXIT]
    assert "no exit record" not in notes(recording)


def test_a_thread_may_record_while_the_process_exits(recorder, tmp_path):
    counter = tmp_path / "completed"
    counter.write_bytes(bytes(8))
    report = recorder.run(program("endings.cpp"), "running", counter).report()
    marks = {row["name"]: row["count"] for row in report["marks"]}
    assert marks.pop("running") - int.from_bytes(counter.read_bytes(), sys.byteorder) in (0, 1)
    assert marks == dict.fromkeys(AT_EXIT, 1)
    assert report["totals"]["dropped_events"] == 0
