"""--host-sys, against a program that uses known amounts."""

import contextlib
import csv

import pytest

import exported
import harness
import puppet
from puppet import refusal, wait_until

pytestmark = pytest.mark.native

MIB, MS = 1 << 20, 10**6
ALL = "--host-sys=cpu,mem,disk,network"


class Consumer(puppet.Puppet):
    def usage(self, *options):
        return self.report("--view", "host", *options)

    def await_sample(self):
        """Returns once a whole sample has been taken since the call."""
        wanted = self.usage()["samples"] + 2
        wait_until(lambda: self.usage()["samples"] >= wanted)


@contextlib.contextmanager
def start(folder, *options):
    program = harness.compile("host/consumer.c")
    with harness.spawn(harness.collect_command(folder, program, options=["--quiet", *options])) as child:
        consumer = Consumer(folder, child)
        consumer.do("nothing 0")
        yield consumer


def notes(usage):
    return " ".join(note["text"] for note in usage["notes"])


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    with start(tmp_path_factory.mktemp("busy") / "out", ALL + ",osrt", "--interval=10ms") as job:
        for order in ["thread spin 150", "keep hold 48", "keep write 32", "orphan read 16", "send 4"]:
            job.do(order)
        job.await_sample()
        job.do("reap")
        job.await_sample()
        job.do("child write 8")
        job.stderr = job.finish()
    return job


def test_threads_have_their_cpu_time_and_wait(busy):
    [thread] = [row for row in busy.usage()["threads"] if row["name"] == "spin) (ner"]
    assert 150 * MS <= thread["cpu_ns"] < 200 * MS
    assert thread["wait_ns"] is not None
    [spin] = busy.events("--name", "spin")
    assert (thread["pid"], thread["tid"]) == (spin["pid"], spin["tid"])


def test_memory_and_io_go_to_the_process_that_used_them(busy):
    rows = {row["pid"]: row for row in busy.usage()["processes"]}
    pids = {name: busy.events("--name", name)[0]["pid"] for name in ["hold", "write", "read", "send"]}
    assert 47 * MIB <= rows[pids["hold"]]["peak_resident_bytes"] < 64 * MIB
    assert rows[pids["send"]]["peak_resident_bytes"] < 16 * MIB
    assert rows[pids["write"]]["written_bytes"] // MIB == 32
    assert rows[pids["read"]]["read_bytes"] // MIB == 16, "the orphan"


def test_reaped_children_count_once(busy):
    [tree] = busy.usage()["trees"]
    assert tree["written_bytes"] // MIB == 40


def test_loopback_traffic_is_counted(busy):
    [loopback] = [row for row in busy.usage()["interfaces"] if row["name"] == "lo"]
    assert min(loopback["received_bytes"], loopback["sent_bytes"]) >= 4 * MIB


def test_osrt_is_named_as_not_collected(busy):
    assert "osrt is not collected" in busy.stderr
    assert "osrt was not collected: mstx does not trace" in notes(busy.usage())


def test_the_table_and_the_csv_have_the_rows_of_the_json(busy):
    usage = busy.usage()
    text = harness.mstx("report", busy.path, "--view=host", "--format=csv").stdout
    scopes = {"tree": "trees", "process": "processes", "thread": "threads", "interface": "interfaces"}
    assert list(csv.DictReader(text.splitlines())) == [
        {"scope": scope} | {key: "" if value is None else str(value) for key, value in row.items()}
        for scope, rows in scopes.items()
        for row in usage[rows]
    ]
    table = harness.mstx("report", busy.path, "--view=host").stdout
    assert all(text in table for text in ["Process tree", "spin) (ner", "40.0 MiB", "Queued", "\nlo "])


def test_filters_select_processes_and_times(busy):
    pid = busy.events("--name", "write")[0]["pid"]
    usage = busy.usage("--pid", str(pid))
    assert [row["pid"] for row in usage["processes"]] == [pid]
    assert usage["trees"][0]["written_bytes"] // MIB == 32
    late = busy.usage("--from", "1h")
    assert (late["samples"], late["processes"]) == (0, [])
    assert "no host sample" in notes(late)


@pytest.mark.parametrize("format", ["perfetto", "chrome"])
def test_counters_share_the_clock_of_the_ranges(busy, format):
    timeline = exported.read_timeline(busy, format)
    [spin] = [slice for slice in timeline.slices if slice.name == "spin"]
    [points] = [
        points
        for (pid, name), points in timeline.counters.items()
        if pid == spin.pid and name.endswith("(spin) (ner) CPU")
    ]
    spans = [(start, end, value) for (start, value), (end, _) in zip(points, points[1:], strict=False)]
    during = [span for span in spans if span[0] < spin.start + spin.duration and span[1] > spin.start]
    assert 120 * MS < sum((end - start) * float(value) / 100 for start, end, value in during) < 200 * MS
    names = " ".join(name for _, name in timeline.counters)
    assert "process tree resident memory" in names and "network lo sent" in names


def test_a_program_that_ends_before_the_first_sample_is_counted_whole(tmp_path):
    with start(tmp_path, "--host-sys=cpu,disk", "--interval=1h") as job:
        for order in ["write 4", "child write 8", "spin 20", "child spin 60"]:
            job.do(order)
        job.finish()
    usage = job.usage()
    [tree] = usage["trees"]
    assert (usage["samples"], tree["written_bytes"] // MIB, tree["peak_resident_bytes"]) == (1, 12, None)
    assert 20 * MS <= tree["cpu_ns"] < 60 * MS and 40 * MS <= tree["children_cpu_ns"] < 100 * MS


def test_the_cpu_time_of_a_reaped_child_counts_once(tmp_path):
    with start(tmp_path, "--host-sys=cpu", "--interval=10ms") as job:
        job.do("keep spin 200")
        job.await_sample()
        job.do("reap")
        job.finish()
    [tree] = job.usage()["trees"]
    assert 200 * MS <= tree["cpu_ns"] + tree["children_cpu_ns"] < 280 * MS


def test_what_is_used_during_a_pause_is_left_out(tmp_path):
    with start(tmp_path, "--host-sys=disk", "--interval=10ms", "--start-paused") as job:
        job.do("keep write 16")
        job.do("write 8")
        assert job.usage()["samples"] == 0
        harness.mstx("resume", tmp_path)
        job.await_sample()
        job.do("write 2")
        job.do("reap")
        job.finish()
    assert job.usage()["trees"][0]["written_bytes"] // MIB == 2


def test_samples_outlive_a_killed_launcher(tmp_path):
    with start(tmp_path, ALL) as job:
        job.do("write 4")
        job.await_sample()
        job.child.kill()
        job.child.wait()
        job.do("write 8")
        job.child.communicate(timeout=harness.TIMEOUT)
    usage = job.usage()
    assert usage["trees"][0]["written_bytes"] // MIB == 4
    assert usage["totals"]["ranges"] == 3 and "host" not in notes(usage)


def test_a_storage_limit_deletes_old_samples_and_sampling_goes_on(tmp_path):
    with puppet.start("collect", tmp_path, ALL, "--interval=1ms", "--storage-limit=1MB") as job:
        wait_until(lambda: list(tmp_path.glob("*/*.launcher.0.seg")))
        job.do("flood 60000")
        job.finish()
    usage = job.report("--view", "host")
    assert job.size() <= 1.1e6 and not list(tmp_path.glob("*/*.launcher.0.seg"))
    assert usage["processes"][0]["name"] == "puppet" and "older host samples" in notes(usage)


def test_a_data_limit_stops_the_samples_too(tmp_path):
    with puppet.start("collect", tmp_path, ALL, "--interval=1ms", "--data-limit=1MB") as job:
        wait_until(lambda: job.report("--view", "host")["samples"])
        job.do("flood 60000")
        job.finish()
    usage = job.report("--view", "host")
    assert job.size() <= 1.1e6 and list(tmp_path.glob("*/*.launcher.mstx"))
    assert usage["samples"] and usage["totals"]["dropped_events"] and "host" not in notes(usage)


def test_a_foreign_proc_is_named_and_the_program_runs(tmp_path):
    unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
    if harness.run([*unshare, "true"], status=None).returncode:
        pytest.skip("needs a pid namespace")
    result = harness.run([*unshare, *harness.collect_command(tmp_path, "echo", "ran", options=[ALL])])
    assert result.stdout == "ran\n" and "mem is not collected: /proc" in result.stderr
    usage = harness.Recording(tmp_path).report("--view", "host")
    assert usage["processes"] == [] and "cpu was not collected: /proc" in notes(usage)


def test_damage_costs_one_block_of_samples_and_is_named(tmp_path):
    with start(tmp_path, ALL, "--interval=1ms") as job:
        wait_until(lambda: list(tmp_path.glob("*/*.launcher.0.seg")))
        job.finish()
    whole = job.usage()
    [path] = tmp_path.glob("*/*.launcher.0.seg")
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    usage = job.usage()
    assert 0 < usage["samples"] < whole["samples"] and f"{path.name}: damaged" in notes(usage)
    assert usage["totals"] == whole["totals"] and job.report()["notes"] == []


def test_samples_come_with_one_trace_file_and_go_into_its_archive(busy, tmp_path):
    trace = harness.process_files(busy.path, "*.mstx")[0]
    assert "1 process " in harness.mstx("archive", trace, "--output", tmp_path / "archive").stderr
    for path in (trace, tmp_path / "archive"):
        usage = harness.Recording(path).report("--view", "host")
        assert (usage["trees"], usage["totals"]["processes"]) == (busy.usage()["trees"], 1)


def test_samples_with_no_events_are_still_an_empty_recording(tmp_path):
    job = harness.collect(tmp_path, "true", options=[ALL])
    assert "nothing was recorded: no process attached" in job.result.stderr
    report = job.report()
    assert not any(report["totals"].values()) and "no process attached" in notes(report)
    assert job.report("--view", "host")["samples"] == 1


def test_a_job_that_was_not_sampled_says_how_to(collect):
    usage = collect(harness.compile("client/two_marks.c")).report("--view", "host")
    assert usage["trees"] == [] and "--host-sys" in notes(usage)


@pytest.mark.parametrize(
    ("options", "cause"), [(["--interval=1"], "add --host-sys"), ([ALL, "--interval=1us"], "at least 1ms")]
)
def test_a_useless_interval_is_refused_before_the_launch(tmp_path, options, cause):
    assert cause in refusal("collect", "--output", tmp_path, *options, "--", "echo", "ran")
    assert not list(tmp_path.iterdir())
