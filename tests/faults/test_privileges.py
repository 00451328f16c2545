"""A process that loses its way to the folder: by `setuid`, `chroot`, a seccomp filter or a move."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import harness
from faults import Recorder, notes, program, recorded_calls, totals
from harness import Recording

pytestmark = pytest.mark.native

STEPS = 100_000
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give its privileges up")
# Each way to lose the folder, and what the report then says if there is no launcher.
LOSSES = [
    pytest.param("setuid", "(os error 13)", marks=as_root),
    pytest.param("chroot", "(os error 2)", marks=as_root),
    ("filter", "seccomp filter"),
    ("move", "(os error 2)"),
]


def record(way, tmp_path, *actions, before=(), options=()):
    (tmp_path / "empty").mkdir()
    command = Recorder(way, tmp_path / "session").command(program("confined.c"), tmp_path, *actions)
    harness.run([*before, *command[:2], *options, *command[2:]])
    return Recording(tmp_path)


@pytest.mark.parametrize(("loss", "_"), LOSSES)
@pytest.mark.parametrize("worker", ["thread", "fork"])
def test_under_a_launcher_nothing_is_lost(loss, _, worker, tmp_path):
    recording = record("launcher", tmp_path, 1, loss, STEPS, worker, STEPS)
    counts = totals(recording)
    assert (counts["ranges"], counts["marks"], counts.get("dropped_events")) == (
        2 * STEPS + 1,
        2 * STEPS + 1,
        None,
    )


@pytest.mark.parametrize("loss", ["filter", pytest.param("chroot", marks=as_root)])
def test_confined_workers_that_have_ended_are_deleted(loss, tmp_path):
    recording = record("launcher", tmp_path, 1, loss, *["fork", 1] * 120, options=["--storage-limit", "1MB"])
    counts = totals(recording)
    assert recorded_calls(counts) + counts["dropped_events"] == 3 * 121
    assert "dropped by" not in notes(recording)


def test_a_second_filter_is_noticed_where_the_first_hides_it(tmp_path):
    recording = record("launcher", tmp_path, 1, "filter", 2000, before=[program("refuse.c"), "flock"])
    assert recorded_calls(totals(recording)) == 3 * 2001


def test_a_confined_process_obeys_a_storage_limit(tmp_path):
    recording = record("launcher", tmp_path, 1, "filter", STEPS, options=["--storage-limit", "1MB"])
    counts = totals(recording)
    assert recorded_calls(counts) + counts["dropped_events"] == 3 * (STEPS + 1)
    assert "dropped by" not in notes(recording)


@pytest.mark.parametrize(("loss", "cause"), LOSSES)
def test_with_no_launcher_the_report_gives_the_cause_and_the_remedy(loss, cause, tmp_path):
    recording = record("alone", tmp_path, 1, loss, STEPS, "thread", 10)
    counts = totals(recording)
    assert recorded_calls(counts) + counts["dropped_events"] == 3 * (STEPS + 11)
    [note] = (note["text"] for note in recording.report()["notes"] if note["kind"] == "dropped_events")
    assert cause in note and "`mstx collect`" in note and "disk" not in note


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_confined_process_does_not_wait_for_a_launcher_that_is_lost(blow, tmp_path):
    command = Recorder("launcher", tmp_path).command(
        program("confined.c"), tmp_path, 1, "filter", "wait", STEPS, "wait"
    )
    with harness.spawn(command) as job:
        job.stdout.readline()
        os.kill(job.pid, blow)
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        counts = totals(Recording(tmp_path))
        os.killpg(job.pid, signal.SIGKILL)
    assert recorded_calls(counts) + counts["dropped_events"] == 3 * (STEPS + 1)


@as_root
def test_a_program_that_starts_unprivileged_is_recorded(tmp_path):
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        worker = shutil.copy(program("confined.c"), public)
        as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        harness.mstx(
            "collect", "--quiet", "--output", tmp_path, "--", *as_nobody, worker, "/", STEPS, "fork", 10
        )
    assert totals(Recording(tmp_path)) == {
        "processes": 2,
        "threads": 2,
        "ranges": STEPS + 10,
        "marks": STEPS + 10,
    }
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


def test_where_closing_a_file_waits_for_a_server_few_blocks_do_so(tmp_path):
    log = tmp_path / "closes"
    before = ["env", f"LD_PRELOAD={program('slow_close.c', shared=True)}", f"CLOSE_LOG={log}"]
    recording = record("alone", tmp_path, STEPS, before=before)
    assert recorded_calls(totals(recording)) == 3 * STEPS
    blocks = next(tmp_path.rglob("*.seg")).read_bytes().count(b"\xb8seg")
    assert 0 < len(log.read_bytes()) <= 1 + blocks // 7
