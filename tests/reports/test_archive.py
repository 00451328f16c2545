"""mstx archive, and reading archives. `tar` and `zstd` check ours and make the bad ones."""

import os
import signal
import tarfile

import pytest

import harness
import puppet
from puppet import refusal, wait_until

pytestmark = pytest.mark.native


def pack(path, archive):
    return harness.Recording(archive, harness.mstx("archive", path, "--output", archive))


def listing(archive):
    return harness.run(["tar", "--zstd", "-tf", archive]).stdout.split()


def compress(path, content):
    path.write_bytes(harness.run(["zstd", "-1"], input=content, text=False).stdout)
    return path


def entry(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in ({"size": len(content)} | fields).items():
        setattr(info, field, value)
    return info.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % 512)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "job.log").write_text("a line of the user's own\n")
    options = ["--log-level=info", "--log-path", folder / "job.log", "--host-sys=cpu,mem"]
    with puppet.start("collect", folder / "out", *options) as job:
        job.everywhere(f"mark one; start open; {puppet.HEAP}; {puppet.REGION}; flood 3000")
        job.finish()
    job.archive = pack(job.path, folder / "job.tar.zst")
    return job


@pytest.fixture
def scratch(tmp_path):
    """The environment for a reader, whose temporary folder must end up empty."""
    (tmp_path / "tmp").mkdir()
    yield {"TMPDIR": tmp_path / "tmp"}
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    "command",
    [
        *(["report", "--format=json", f"--view={view}"] for view in ["summary", "tree", "open", "host"]),
        ["memory", "--format=json"],
        ["export", "--format=csv", "--output=-"],
    ],
    ids=" ".join,
)
def test_an_archive_reads_as_its_session_does(job, command, scratch):
    original = harness.mstx(*command, job.path).stdout
    archived = harness.mstx(*command, job.archive.path, env=scratch).stdout
    assert len(original) > 200 and sorted(archived.splitlines()) == sorted(original.splitlines())


def test_tar_unpacks_a_readable_session_with_our_lines_of_the_log(job, tmp_path):
    assert "1 session, 4 processes and 1 log" in job.archive.result.stderr
    assert job.archive.path.stat().st_size < job.size() / 2
    harness.run(["tar", "--zstd", "-xf", job.archive.path, "-C", tmp_path])
    assert harness.Recording(tmp_path).report() == job.report()
    [log] = tmp_path.glob("*/*.log")
    ours = job.path.with_name("job.log").read_text().splitlines()[1:]
    assert len(ours) >= 3 and log.read_text().splitlines() == ours


def test_a_session_packed_by_tar_reads_too(job, tmp_path):
    harness.run(["tar", "--zstd", "-cf", tmp_path / "by-hand", "-C", job.path, "."])
    assert harness.Recording(tmp_path / "by-hand").report() == job.report()


def test_sessions_of_one_name_stay_apart_and_other_files_stay_out(tmp_path):
    for rank in "01":
        harness.collect(tmp_path / "out" / rank, puppet.program(), f"mark rank{rank}")
        [session] = (tmp_path / "out" / rank).iterdir()
        (session / "weights.bin").write_text("private")
        (session / "link.log").symlink_to(session / "weights.bin")
        session.rename(session.with_name("trace"))
    archive = pack(tmp_path / "out", tmp_path / "both")
    assert [event["name"] for event in archive.events()] == ["rank0", "rank1"]
    assert {name.split("/")[0] for name in listing(archive.path)} == {"trace", "trace-1"}
    assert not [name for name in listing(archive.path) if name.endswith((".bin", ".log"))]


@puppet.both_ways
def test_a_running_job_gives_a_prefix_with_no_holes(tmp_path, way):
    with puppet.start(way, tmp_path / "out") as job:
        job.do("start whole; flood 10")
        job.send("flood 400000")
        archives = [pack(job.path, tmp_path / f"{number}.tar.zst") for number in range(3)]
        job.answer()
        job.finish()
    for archive in archives:
        assert "1 still running" in archive.result.stderr and "warning" not in archive.result.stderr
        report = archive.report("--name", "^(whole|work)$")
        assert not [note for note in report["notes"] if note["severity"] == "warning"]
        assert report["totals"]["unmatched_ends"] == 0 and report["totals"]["unfinished_ranges"] in (1, 2)
        steps = report["totals"]["ranges"]
        edge = archive.events("--name", f"^number ({steps - 1}|{steps + 1}) ")
        assert [event["name"].split()[1] for event in edge] == [str(steps - 1)]


def test_a_flight_recorder_keeps_its_counts_and_open_ranges(tmp_path):
    with puppet.start("collect", tmp_path / "out", "--storage-limit=1MB") as job:
        job.do("start whole; flood 60000")
        job.finish()
    archived = pack(job.path, tmp_path / "archive").report("--name", "^w")
    assert archived == job.report("--name", "^w")
    assert archived["totals"]["dropped_events"] > 0 and archived["totals"]["unfinished_ranges"] == 1


def test_damage_is_named_when_packing_and_when_reading(tmp_path):
    job = harness.collect(tmp_path / "out", puppet.program(), "flood 20000")
    segment = min(job.path.glob("*/*.seg"))
    content = bytearray(segment.read_bytes())
    content[200] ^= 1
    segment.write_bytes(content)
    archive = pack(job.path, tmp_path / "archive")
    assert f"warning: {segment}" in archive.result.stderr
    report = archive.report("--name", "^work$")
    assert report["ranges"] == job.report("--name", "^work$")["ranges"]
    assert any(f"{archive.path}/{segment.parent.name}/" in note["text"] for note in report["notes"])


def test_many_damaged_files_are_all_named_as_in_the_archive(job, tmp_path, scratch):
    intact = harness.run(["zstd", "-dc", job.archive.path], text=False).stdout
    path = compress(tmp_path / "bad", b"".join(entry(f"a/{at}.mstx", b"x") for at in range(10)) + intact)
    notes = harness.mstx("report", path, env=scratch).stdout
    assert f"also damaged: {path}/a/8.mstx, {path}/a/9.mstx\n" in notes


@pytest.mark.parametrize("kind", ["parent", "absolute", "symlink", "hardlink", "fifo"])
def test_nothing_is_written_outside_the_folder(tmp_path, scratch, kind):
    outside = tmp_path / "outside"
    outside.mkdir()
    content = {
        "parent": entry("a/../../../outside/x.mstx", b"x"),
        "absolute": entry(f"{outside}/x.mstx", b"x"),
        "symlink": entry("a", type=tarfile.SYMTYPE, linkname=str(outside)) + entry("a/x.mstx", b"x"),
        "hardlink": entry("x.mstx", type=tarfile.LNKTYPE, linkname=f"{outside}/x.mstx"),
        "fifo": entry("x.mstx", type=tarfile.FIFOTYPE),
    }[kind]
    assert "is not a plain file inside it" in refusal(
        "report", compress(tmp_path / "bad", content), env=scratch
    )
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (entry("a/x.1.seg", size=33 << 30), "over 32.0 GiB"),
        (entry("a/other", size=33 << 30), "over 32.0 GiB"),
        (entry("a" * (2 << 20)), "a header is too long"),
        (entry("a/x.mstx", b"x") * 2, "damaged"),
        (entry("a/notes.txt", b"x"), "no mstx session in {}"),
        (entry("a/x.mstx", b"x"), "{}/a/x.mstx: not an mstx trace"),
        (b"no tar\x1b[2J" * 100, "damaged"),
    ],
    ids=["huge", "huge and unused", "long name", "twice", "no session", "no trace", "no tar"],
)
def test_a_bad_archive_is_refused_in_one_line(tmp_path, scratch, content, cause):
    path = compress(tmp_path / "bad", content)
    assert cause.format(path) in refusal("report", path, env=scratch)


def test_a_cut_or_changed_archive_is_refused(job, tmp_path, scratch):
    whole = job.archive.path.read_bytes()
    for at in [5, len(whole) // 3, len(whole) // 2, len(whole) - 1]:
        for content in [whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]]:
            (tmp_path / "bad").write_bytes(content)
            assert "cut or damaged" in refusal("report", tmp_path / "bad", env=scratch)


def test_a_killed_reader_leaves_nothing_unpacked(job, scratch):
    argv = [harness.MSTX, "export", job.archive.path, "--format=jsonl", "--output=-"]
    with harness.spawn(argv, env=scratch) as reader:
        assert reader.stdout.read(1) == "{" and list(scratch["TMPDIR"].iterdir())
        os.killpg(reader.pid, signal.SIGKILL)
    wait_until(lambda: not list(scratch["TMPDIR"].iterdir()))


def test_a_failed_write_leaves_the_old_file(job, tmp_path):
    (tmp_path / "old").write_text("old")
    argv = [
        "sh",
        "-c",
        'ulimit -f 8; exec "$@"',
        "sh",
        harness.MSTX,
        "archive",
        job.path,
        "-o",
        tmp_path / "old",
    ]
    assert "cannot write" in harness.run(argv, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_is_no_session_is_not_packed(job, tmp_path):
    assert "no mstx session" in refusal("archive", tmp_path, "-o", tmp_path / "new")
    assert "an archive already" in refusal("archive", job.archive.path, "-o", tmp_path / "new")
    assert "not an mstx trace" in refusal("archive", __file__, "-o", tmp_path / "new")
    assert not list(tmp_path.iterdir())
