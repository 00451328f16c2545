"""Where an export goes, and what is left when it fails."""

import os
import pty
import resource
import shutil
import signal
import stat

import pytest

import harness
from puppet import replay

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("output"), [("mark", "\x1b[2J\x9b"), ("unique", 20_000, "n")])


def words(recording, format, output, *options):
    return [harness.MSTX, "export", recording.path, "--format", format, "--output", output, *options]


def refusal(*arguments, **options):
    [line] = harness.run(words(*arguments), status=2, **options).stderr.splitlines()
    return line


def small_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


@pytest.mark.parametrize("format", ["jsonl", "csv", "perfetto", "chrome", "parquet", "msprof"])
def test_a_failure_leaves_nothing(recording, tmp_path, format):
    line = refusal(recording, format, tmp_path / "out", preexec_fn=small_files)
    assert line.startswith(f"mstx: cannot write {tmp_path / 'out'}: ")
    assert list(tmp_path.iterdir()) == []


def test_an_old_file_stays_until_the_new_is_whole(recording, tmp_path):
    old, link = tmp_path / "old", tmp_path / "link"
    old.write_text("precious")
    old.chmod(0o600)
    link.symlink_to(old)
    assert "File too large" in refusal(recording, "csv", link, preexec_fn=small_files)
    assert old.read_text() == "precious"
    harness.run(words(recording, "csv", link))
    assert (
        link.is_symlink()
        and old.read_text().startswith("kind,")
        and stat.S_IMODE(old.stat().st_mode) == 0o600
    )


def test_traces_are_never_replaced(recording, tmp_path):
    [trace] = harness.process_files(recording.path, "*.mstx")
    before = trace.read_bytes()
    (tmp_path / "link").symlink_to(trace)
    shutil.copy(trace, tmp_path / "renamed")
    for path in (trace, tmp_path / "link", tmp_path / "renamed", trace.with_suffix(".99.seg")):
        assert "trace file" in refusal(recording, "csv", path)
    assert trace.read_bytes() == (tmp_path / "renamed").read_bytes() == before


def test_bad_requests(recording, tmp_path):
    assert "No such file or directory" in refusal(recording, "csv", tmp_path / "missing" / "out")
    assert "name a file" in refusal(recording, "csv", tmp_path)
    assert "name a folder" in refusal(recording, "parquet", "-")
    assert "--table needs" in refusal(recording, "chrome", "-", "--table", "regions")
    assert "--database-only needs" in refusal(recording, "csv", "-", "--database-only")


@pytest.mark.parametrize("format", ["jsonl", "perfetto", "chrome"])
def test_a_closed_pipe_is_no_error(recording, format):
    with harness.spawn(words(recording, format, "-"), text=False) as child:
        child.stdout.read(1)
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_a_fifo_is_written_in_place(recording, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with harness.spawn(words(recording, "jsonl", fifo)) as child:
        assert fifo.read_bytes().count(b"\n") == 20_001 and child.wait() == 0
    assert fifo.is_fifo()


def test_a_terminal_gets_no_commands(recording):
    screen, terminal = pty.openpty()
    assert "binary" in refusal(recording, "perfetto", "-", stdout=terminal)
    harness.run(words(recording, "csv", "-", "--name", "2J"), stdout=terminal)
    shown = b""
    while shown.count(b"\n") < 2:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert '"\ufffd[2J\ufffd"' in shown.decode()
