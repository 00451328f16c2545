"""A storage limit keeps the newest data and all that is open, and touches nothing that may be live."""

import json
import os
import signal

import pytest

import harness
import puppet
from faults import printed, program, recorded_calls, totals, unshare
from puppet import both_ways

pytestmark = pytest.mark.native


def variables(folder, *options):
    return json.loads(harness.mstx("env", "--output", folder, "--format", "json", *options).stdout)


def record(way, folder, limit, *scene):
    options, words = ["--storage-limit", limit], [program("retention.c"), *scene]
    if way == "collect":
        recording = harness.collect(folder, *words, options=["--quiet", *options])
    else:
        recording = harness.Recording(folder, harness.run(words, env=variables(folder, *options)))
    counts = totals(recording)
    accounted = recorded_calls(counts) + counts.get("memory_events", 0) + counts["dropped_events"]
    assert accounted == printed(recording)["calls"]
    return recording


def open_names(recording):
    return [event["name"] for event in recording.events() if event["kind"] == "range" and not event["end_ns"]]


def note_kinds(report):
    return {note["kind"] for note in report["notes"]}


@both_ways
@pytest.mark.parametrize("limit", ["1MB", "6MB"])
def test_ranges_that_other_threads_end_leave_only_the_stuck_one_open(way, limit, tmp_path):
    recording = record(way, tmp_path, limit, "hand_off", 300_000)
    opened = recording.report("--view", "open")
    assert [row["name"] for row in opened["open"]] == ["stuck"]
    assert note_kinds(opened) == {"storage_limit", "unfinished_ranges"}


@both_ways
def test_overlapping_ranges_cost_the_program_no_memory(way, tmp_path):
    recording = record(way, tmp_path, "64MB", "overlap", 10_000_000)
    assert totals(recording)["unfinished_ranges"] == 2
    assert printed(recording)["peak_kib"] < 10 * 1024


@both_ways
def test_too_many_open_ranges_keep_the_oldest_and_are_said_to(way, tmp_path):
    recording = record(way, tmp_path, "1MB", "leak_ranges", 300_000)
    names = open_names(recording)
    assert names[0] == "outer" and 10_000 < len(names) < 300_000
    [note] = (note for note in recording.report()["notes"] if note["kind"] == "ranges_not_carried")
    assert f"{300_001 - len(names):,}" in note["text"]


@both_ways
@pytest.mark.parametrize("scene", ["free_regions", "keep_regions"])
def test_a_large_region_outlives_the_deletion_of_its_registration(way, scene, tmp_path):
    memory = record(way, tmp_path, "1MB", scene, 200_000).memory()
    [pool] = memory["pools"]
    if scene == "free_regions":
        assert (pool["peak_allocated_bytes"], pool["live_bytes"]) == ((1 << 30) + 4096, 0)
    else:
        assert 1 << 30 < pool["peak_allocated_bytes"] < (1 << 30) + 200_000 * 4096
    assert ("regions_not_carried" in note_kinds(memory)) == (scene == "keep_regions")


OVERLAY = """
    cd "$1"; shift; mkdir lower upper work merged
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
    cd merged; exec "$@"
"""
# One keeps a range open while a neighbour fills the limit many times. It reports meanwhile and afterwards.
NEIGHBOURS = """
    eval "$("$1" env --output . --storage-limit 1MB)"
    mkfifo orders answers; $3 "$2" < orders > answers & exec 8> orders 9< answers
    echo "start stuck" >&8; read -r _ <&9
    "$2" "flood 100000"
    "$1" report . --view open --format json > during
    echo "end; unique 1000 late" >&8; read -r _ <&9; exec 8>&-; wait
    "$1" report . --exact-names --name "stuck|late" --format json > after
    "$1" report . --format json > all
    python3 -c 'import json; print(json.dumps([json.load(open(it)) for it in ("during", "after", "all")]))'
"""


@pytest.mark.parametrize("place", ["overlay", "no flock", "no flock, another container", "another host"])
def test_a_live_process_keeps_its_trace_where_no_lock_shows_it(place, tmp_path):
    (tmp_path / "boot").write_text("00000000-0000-4000-8000-000000000000\n")
    (tmp_path / "elsewhere").write_text(
        f'hostname far; mount --bind {tmp_path}/boot /proc/sys/kernel/random/boot_id; exec "$@"'
    )
    around, inside = [program("refuse.c"), "flock"], []
    if place == "overlay":
        around = [*unshare("-Urm"), "sh", "-ec", OVERLAY, "sh", tmp_path]
        (tmp_path / "trial").mkdir()
        if harness.run([*around[:-1], tmp_path / "trial", "true"], status=None).returncode:
            pytest.skip("needs overlayfs in a user namespace")
    elif "container" in place:
        inside = unshare("-Urpf")
    elif "host" in place:
        inside = [*unshare("-Urmu"), "sh", "-e", str(tmp_path / "elsewhere")]
    script = ["sh", "-ec", NEIGHBOURS, "sh", harness.MSTX, puppet.program(), " ".join(inside)]
    during, after, whole = json.loads(harness.run([*around, *script], cwd=tmp_path).stdout)
    assert [row["name"] for row in during["open"]] == ["stuck"]
    said = " ".join(note["text"] for note in during["notes"])
    assert ("still running on another host" if "host" in place else "still running: ") in said
    assert (after["totals"]["ranges"], after["totals"]["marks"]) == (1, 1000)
    assert recorded_calls(whole["totals"]) + whole["totals"]["dropped_events"] == 301_002


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_workers_keep_the_newest_after_their_launcher_is_lost(blow, tmp_path):
    with puppet.start("collect", tmp_path, "--storage-limit", "2MB") as job:
        job.do("flood 20000")
        os.kill(job.child.pid, blow)
        for number in range(300):
            job.do(f"fork mark {number}; flood 600")
        assert job.size() <= 2_200_000
        kept = sorted(int(name) for name in job.names() if name.isdigit())
        report = job.report()
        os.killpg(job.child.pid, signal.SIGKILL)
    assert len(kept) > 20 and kept == list(range(300 - len(kept), 300))
    assert recorded_calls(report["totals"]) + report["totals"]["dropped_events"] == 60_000 + 300 * 1801
    assert "dropped_events" not in note_kinds(report)
    [note] = (note for note in report["notes"] if note["kind"] == "storage_limit")
    assert f"{report['totals']['dropped_events']:,} older events" in note["text"]


def test_a_process_stopped_at_any_moment_holds_up_no_other(tmp_path):
    env = variables(tmp_path, "--storage-limit", "1MB")
    job = puppet.Puppet(tmp_path, None)
    with harness.spawn([puppet.program(), "flood 100000000000"], env=env) as rival:
        puppet.wait_until(lambda: any(tmp_path.glob("*/*.carry")))
        for _ in range(20):
            os.kill(rival.pid, signal.SIGSTOP)
            harness.run([puppet.program(), "flood 30000"], env=env)
            assert job.size() <= 1_100_000
            os.kill(rival.pid, signal.SIGCONT)
    report = job.report()
    assert report["totals"]["unmatched_ends"] == 0 and report["totals"]["unfinished_ranges"] <= 1
    assert not note_kinds(report) & {"damaged_file", "dropped_events"}


@both_ways
def test_threads_take_at_most_twice_their_data_and_32_kib(way, tmp_path):
    with puppet.start(way, tmp_path) as job:
        job.do("threads 64 500")
        job.finish()
    # A step is three words, and a definition of at most ten.
    assert job.size() <= 2 * 64 * 500 * 52 + 65 * 32 * 1024


@pytest.mark.parametrize("suffix", ["carry", "mstx"])
def test_a_damaged_process_still_makes_room(suffix, tmp_path):
    env = variables(tmp_path, "--storage-limit", "1MB")
    harness.run([puppet.program(), "flood 50000"], env=env)
    [path] = tmp_path.glob(f"*/*.{suffix}")
    path.write_bytes(bytes(path.stat().st_size))
    harness.run([puppet.program(), "flood 50000; mark last"], env=env)
    job = puppet.Puppet(tmp_path, None)
    assert job.names()["last"] == 1 and job.size() <= 1_100_000


def test_a_umask_that_forbids_writing_hangs_nothing(tmp_path):
    env = variables(tmp_path, "--storage-limit", "1MB")
    harness.run([puppet.program(), "flood 50000"], env=env, umask=0o277)
    counts = totals(harness.Recording(tmp_path))
    assert recorded_calls(counts) + counts["dropped_events"] == 150_000
