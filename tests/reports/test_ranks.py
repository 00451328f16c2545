"""`mstx report --view ranks` and `--align-on`: on exact times, and on a real MPI job."""

import csv
import json
import random

import pytest

import harness
import puppet
from puppet import MS, lockstep, record, record_ranks, script

MPIRUN = [
    *("mpirun", "--oversubscribe", "--allow-run-as-root", "-n", "4"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "plm", "isolated"),
]


def ranks(recording, *options):
    return recording.report("--view", "ranks", *options)


def blamed(report):
    straggler = report["straggler"]
    return straggler and (straggler["rank"], straggler["name"])


@pytest.mark.parametrize("collective", ["exchange", ("communication", "{}"), "MPI_Allreduce", None])
@pytest.mark.parametrize("loads", [[10, 30], [10, 10, 30, 10], [10, 20, 40, 30]])
def test_the_late_rank_is_blamed_and_not_those_that_wait(tmp_path, loads, collective):
    report = ranks(record_ranks(tmp_path, lockstep([loads] * 12, collective)))
    assert blamed(report) == (loads.index(max(loads)), "load")
    assert report["straggler"]["excess_ns"] == 12 * 20 * MS


def test_the_table_gives_each_name_and_ends_in_the_verdict(tmp_path):
    recording = record_ranks(tmp_path, lockstep([[11, 10, 30, 12]] * 12))
    words = ["report", recording.path, "--view", "ranks", "--exact-names"]
    assert harness.mstx(*words).stdout.splitlines()[-1] == (
        'The straggler is rank 2: it loses 228 ms in "load" (360 ms against a typical rank\'s 132 ms).'
    )
    rows = {
        row["name"]: row for row in csv.DictReader(harness.mstx(*words, "--format=csv").stdout.splitlines())
    }
    keys = ["fastest_rank", "slowest_rank", "spread_ns", "is_wait"]
    assert [rows["load"][key] for key in keys] == ["1", "2", str(240 * MS), "false"]
    assert [rows["exchange"][key] for key in keys] == ["2", "1", str(240 * MS), "true"]
    assert blamed(ranks(recording, "--rank", "0,1", "--name", "compute")) is None


def test_a_rank_that_is_early_and_waits_long_is_no_straggler(tmp_path):
    assert blamed(ranks(record_ranks(tmp_path, lockstep([[30, 10, 30, 30]] * 12)))) is None


@pytest.mark.parametrize("count", [2, 4, 32])
def test_no_rank_stands_out_of_noise(tmp_path, count):
    draw = random.Random(count).uniform
    loads = [[draw(5, 25) for _ in range(count)] for _ in range(20)]
    report = ranks(record_ranks(tmp_path, lockstep(loads)))
    assert (report["straggler"], report["verdict"]) == (None, f"No rank stands out among the {count}.")


def test_time_lost_outside_ranges_shows_in_the_waiting(tmp_path):
    scripts = [script(*[(None, late), ("exchange", 21 - late)] * 10) for late in [1, 20, 1]]
    assert blamed(ranks(record_ranks(tmp_path, scripts))) == (1, None)


def test_a_small_steady_loss_is_named_when_the_waiting_confirms_it(tmp_path):
    assert blamed(ranks(record_ranks(tmp_path, lockstep([[100, 103, 100]] * 12)))) == (1, "load")


def test_work_that_one_rank_has_counts_only_if_it_is_extra(tmp_path):
    saving = [script(("work", 50), ("save", 40), ("barrier", 1))]
    saving += [script(("work", 50), ("barrier", 41))] * 2
    assert blamed(ranks(record_ranks(tmp_path / "saving", saving))) == (0, "save")
    stages = [script((stage, 50), ("barrier", 1)) for stage in ["embed", "blocks", "head"]]
    assert blamed(ranks(record_ranks(tmp_path / "stages", stages))) is None


def test_workers_count_as_their_rank_and_a_launcher_as_none(tmp_path):
    processes = [(str(rank), "train", 50) for rank in range(3)] + [("", "launch", 500)]
    processes += [(str(rank), "decode", 30 if rank == 1 else 10) for rank in [0, 1, 2] * 2]
    scripts = [[("rank", rank), *script((name, time))] for rank, name, time in processes]
    report = ranks(record_ranks(tmp_path, scripts))
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1, 2]
    assert (blamed(report), report["straggler"]["excess_ns"]) == ((1, "decode"), 40 * MS)
    assert "no_rank" in [note["kind"] for note in report["notes"]]


def test_without_ranks_processes_are_compared(tmp_path):
    scripts = [script(("work", time)) for time in [10, 30, 10]] + [script(("supervise", 40))]
    recording = record_ranks(tmp_path, [[("rank",), *calls] for calls in scripts])
    [slow] = recording.events("--name", "work", "--min-duration", "20ms")
    assert ranks(recording)["verdict"].startswith(
        f'The straggler is pid {slow["pid"]}: it loses 20.0 ms in "work"'
    )


def test_one_process_has_nothing_to_compare(tmp_path):
    assert "nothing to compare" in ranks(record(tmp_path, ("work", 1)))["verdict"]


@pytest.mark.native
def test_a_thousand_ranks_fit_a_small_descriptor_limit(tmp_path):
    recording = record_ranks(tmp_path, lockstep([[30 if rank == 777 else 10 for rank in range(1024)]]))
    words = [harness.MSTX, "report", recording.path, "--view", "ranks", "--format", "json"]
    report = json.loads(harness.run(["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *words]).stdout)
    assert (len(report["ranks"]), blamed(report)) == (1024, (777, "load"))


def test_aligning_on_a_mark_puts_sessions_on_one_clock(tmp_path):
    for rank, calls in enumerate(lockstep([[10, 30]] * 12)):
        puppet.replay(tmp_path / str(rank), [("mark", "ready"), *calls], env={"RANK": rank})
    job = harness.Recording(tmp_path)

    def instants(*options):
        return len({event["start_ns"] for event in job.events("--name", "ready", *options)})

    assert (instants(), instants("--align-on", "ready")) == (2, 1)
    report = ranks(job, "--align-on", "ready")
    assert blamed(report) == (1, "load")
    assert [row["name"] for row in report["ranges"] if row["is_wait"]] == ["exchange"]
    assert "no mark is named" in harness.mstx("report", tmp_path, "--align-on", "set", status=2).stderr


@pytest.mark.native
@pytest.mark.parametrize("way, slow_rank", [("around", 2), ("within", 0), ("without", 3)])
def test_the_straggler_of_a_real_mpi_job_is_named(tmp_path, way, slow_rank):
    program = [harness.compile(harness.EXAMPLES / "mpi_straggler.c", compiler="mpicc"), slow_rank]
    launcher, env = [harness.MSTX, "collect", "--quiet", "--output", tmp_path, "--"], None
    if way == "without":
        env = json.loads(harness.mstx("env", "--output", tmp_path, "--format", "json").stdout)
    words = {"around": launcher + MPIRUN, "within": MPIRUN + launcher, "without": MPIRUN}[way]
    harness.run(words + program, env=env)
    job = harness.Recording(tmp_path)
    assert blamed(ranks(job)) == (slow_rank, "load")
    assert [step["processes"] for step in job.report("--view", "steps")["steps"]] == [4] * 20
