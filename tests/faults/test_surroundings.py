"""Descriptors, limits and disks. flood.c also checks its own errno, signals, threads and descriptors."""

import os
import shutil
import stat

import pytest

import harness
from faults import Recorder, in_ways, names, notes, printed, program, recorded_calls, totals, unshare
from harness import COLLECTOR, Recording

MIB = 1 << 20


def flood(recorder, *actions, before=()):
    result = harness.run([*before, *recorder.command(program("flood.c"), *actions)])
    return Recording(recorder.folder, result)


def recorded_steps(recording, steps):
    """The steps whose marks were kept, once every call is found to be recorded or counted."""
    counts = totals(recording)
    assert recorded_calls(counts) + counts.get("dropped_events", 0) == 3 * steps
    assert "unmatched_ends" not in counts
    kept = [int(name) for name in names(recording.events("--name", "^0"))]
    assert kept == sorted(set(kept))
    return kept


def check_complete(recording, steps):
    assert recorded_steps(recording, steps) == list(range(steps))
    assert "dropped_events" not in totals(recording)


def check_prefix(recording, steps, at_least):
    kept = recorded_steps(recording, steps)
    assert kept == list(range(len(kept)))
    assert at_least <= len(kept) < steps
    assert "dropped" in notes(recording)


def test_recording_leaves_the_process_as_it_was(recorder):
    recording = flood(recorder, "steps", 3000, "thread", 3000)
    check_complete(recording, 6000)
    assert (list(printed(recording)), recording.result.stderr) == (["pid"], "")


@pytest.mark.native
@pytest.mark.parametrize("steps_before", [0, 2000])
def test_a_daemon_keeps_its_files_and_its_trace(recorder, tmp_path, steps_before):
    (own := tmp_path / "own").mkdir()
    check_complete(
        flood(recorder, "attach", "-", "steps", steps_before, "daemonise", own), steps_before + 5000
    )
    assert [path.read_text() for path in own.iterdir()] == ["before after"] * 32


@pytest.mark.native
def test_a_relative_folder_survives_a_change_of_directory(tmp_path):
    (own := tmp_path / "own").mkdir()
    command = Recorder("alone", "session").command(program("flood.c"), "attach", "-", "daemonise", own)
    harness.run(command, cwd=tmp_path)
    check_complete(Recording(tmp_path / "session"), 5000)


def on_a_small_disk(recorder, *actions, size):
    """Records onto a tmpfs. Returns a copy of what it held, and the bytes left free."""
    script = """
        disk=$1; mount -t tmpfs -o size=$2 none "$disk"; shift 2; "$@"
        echo free $(($(stat -f -c '%a * %S' "$disk"))); cp -r "$disk" "$disk.copy"
    """
    before = [*unshare("-Urm"), "sh", "-ec", script, "sh", recorder.folder, size]
    recording = Recording(
        recorder.folder.with_suffix(".copy"), flood(recorder, *actions, before=before).result
    )
    return recording, printed(recording)["free"]


def test_a_filling_disk_keeps_a_prefix_and_the_jobs_margin(recorder):
    recording, free = on_a_small_disk(recorder, "steps", 30_000, size=4 * MIB)
    check_prefix(recording, 30_000, at_least=5000)
    assert free >= 4 * MIB // 20


@pytest.mark.parametrize("steps_before", [0, 1000])
def test_a_disk_that_the_program_fills_raises_no_signal(recorder, steps_before):
    actions = ["attach", "-", "steps", steps_before, "fill", recorder.folder / "filler", "steps", 5000]
    recording, free = on_a_small_disk(recorder, *actions, "thread", 100, size=4 * MIB)
    kept, first_of_thread = recorded_steps(recording, steps_before + 5100), steps_before + 5000
    # The new thread may find a slot that the first has outgrown.
    by_thread = sum(step >= first_of_thread for step in kept)
    by_main = len(kept) - by_thread
    assert kept == [*range(by_main), *range(first_of_thread, first_of_thread + by_thread)]
    assert steps_before <= by_main < first_of_thread
    assert free == 0 and "dropped" in notes(recording)


def test_recording_resumes_when_the_disk_has_room_again(recorder):
    filler = recorder.folder / "filler"
    actions = ["steps", 100, "fill", filler, "steps", 5000, "remove", filler, "sleep", 5, "steps", 2000]
    kept = recorded_steps(on_a_small_disk(recorder, *actions, size=4 * MIB)[0], 7100)
    assert kept == [*range(len(kept) - 2000), *range(5100, 7100)]
    assert 2100 <= len(kept) < 7100


@in_ways("alone")
def test_with_no_room_to_begin_the_program_runs_and_is_told(recorder):
    recording, _ = on_a_small_disk(recorder, "fill", recorder.folder / "filler", "attach", "-", size=MIB)
    [line] = recording.result.stderr.splitlines()
    assert "cannot record into" in line and "no storage space" in line


@pytest.mark.native
def test_with_no_room_to_begin_the_launcher_refuses(tmp_path):
    script = 'mount -t tmpfs -o size=1m none "$1"; cat /dev/zero > "$1/filler" 2> /dev/null; shift; exec "$@"'
    launch = Recorder("launcher", tmp_path).launch("echo", "ran")
    result = harness.run([*unshare("-Urm"), "sh", "-c", script, "sh", tmp_path, *launch], status=2)
    [line] = result.stderr.splitlines()
    assert result.stdout == "" and str(tmp_path) in line and "disk is full" in line


@pytest.mark.parametrize(("steps_before", "limit"), [(0, 0), (0, 30_000), (3000, 0), (3000, 100_000)])
@in_ways("alone", "keyless")
def test_a_file_size_limit_raises_no_signal(recorder, steps_before, limit):
    recording = flood(recorder, "attach", "-", "steps", steps_before, "file_size", limit, "steps", 10_000)
    steps = steps_before + 10_000
    if (steps_before, limit) == (0, 30_000):
        # One small slot fits, and so does one block in each segment.
        check_complete(recording, steps)
    else:
        check_prefix(recording, steps, at_least=steps_before)


@pytest.mark.parametrize("limit", [30_000, MIB])
@in_ways("launcher")
def test_a_file_size_limit_on_the_launcher_too(recorder, limit):
    check_complete(flood(recorder, "steps", 10_000, before=["prlimit", f"--fsize={limit}"]), 10_000)


@pytest.mark.native
@pytest.mark.parametrize("steps_before", [0, 1])
def test_an_address_space_limit_aborts_nothing(recorder, steps_before):
    recording = flood(recorder, "attach", "-", "steps", steps_before, "address_space", 0, "steps", 5000)
    if steps_before:
        # A thread that has a slot needs no more memory.
        check_complete(recording, 5001)
    else:
        assert totals(recording) == {"dropped_events": 15_000}


@pytest.mark.native
def test_running_out_of_descriptors_drops_and_counts_unless_a_launcher_writes(recorder):
    recording = flood(recorder, "steps", 10, "descriptors", 3, "steps", 5000)
    if recorder.way == "launcher":
        check_complete(recording, 5010)
    else:
        check_prefix(recording, 5010, at_least=10)
        assert "ulimit -n" in notes(recording)


@pytest.mark.native
@in_ways("launcher", "alone")
def test_a_file_system_without_fallocate_records(recorder):
    check_complete(flood(recorder, "steps", 5000, before=[program("refuse.c"), "fallocate"]), 5000)


@pytest.mark.native
def test_a_file_system_without_shared_mappings_is_named(tmp_path):
    refuse = [program("refuse.c"), "shared_mappings"]
    launch = harness.run([*refuse, *Recorder("launcher", tmp_path).launch("echo", "ran")], status=2)
    alone = flood(Recorder("alone", tmp_path), "attach", "-", before=refuse).result
    assert launch.stdout == ""
    for result in (launch, alone):
        [line] = result.stderr.splitlines()
        assert str(tmp_path) in line and "mapping" in line


@pytest.mark.native
@in_ways("launcher")
def test_the_launcher_takes_slow_writes_off_the_caller(recorder, tmp_path):
    log = tmp_path / "writes"
    before = ["env", f"LD_PRELOAD={program('slow_disk.c', shared=True)}", f"WRITE_LOG={log}"]
    recording = flood(recorder, "pace", 2000, before=before)
    assert totals(recording) == {"processes": 1, "threads": 1, "marks": 2_000_000}
    writers = log.read_text().split()
    # Its one write is the header of its trace file, at the first call.
    assert writers.count(str(printed(recording)["pid"])) == 1
    assert len(writers) > 30


@in_ways("launcher", "alone")
def test_files_are_private_whatever_the_umask(recorder):
    recorder.folder.rmdir()
    flood(recorder, "steps", 3000, before=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    paths = list(recorder.folder.rglob("*"))
    assert {".control", ".mstx", ".seg"} <= {path.suffix for path in paths}
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


@pytest.fixture
def bystander(tmp_path):
    """A file that a link will point to, and that must not change."""
    path = tmp_path / "bystander"
    path.write_bytes(bytes(MIB))
    yield path
    assert path.read_bytes() == bytes(MIB)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@in_ways("alone")
def test_a_link_in_place_of_the_control_file_is_refused(recorder, bystander, link):
    flood(recorder, "attach", "-")
    [control] = recorder.folder.iterdir()
    control.unlink()
    link(bystander, control)
    assert "cannot record into" in flood(recorder, "attach", "-").result.stderr


@pytest.mark.parametrize("suffix", [".0.seg", ".mstx"])
@in_ways("launcher", "alone")
def test_a_link_planted_while_recording_is_not_followed(recorder, bystander, suffix):
    with harness.spawn(recorder.command(program("flood.c"), "steps", 1, "wait", "-", "steps", 5000)) as job:
        job.stdout.readline()
        [trace] = harness.process_files(recorder.folder, "*.mstx")
        trace.with_suffix(suffix).unlink(missing_ok=True)
        trace.with_suffix(suffix).symlink_to(bystander)
        job.communicate("\n", harness.TIMEOUT)
    assert job.returncode == 0


@pytest.mark.native
def test_a_setgid_program_ignores_the_variables(tmp_path):
    if os.geteuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setgid")
    # This client loads the collector whatever its privileges.
    client = tmp_path / "client"
    shutil.copy(harness.compile("client/old_client.c", mode="declarations"), client)
    os.chown(client, -1, 65534)
    for mode in (0o700, 0o2710):
        client.chmod(mode)
        harness.run_program(client, 4, 0, 0, 0, tool=COLLECTOR, env={"MSTX_OUTPUT": tmp_path / f"{mode:o}"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["700", "client"]
