"""`mstx env`: each format gives its reader exactly the bytes that were meant."""

import json
import os
import re

import pytest

import harness
import puppet
from puppet import refusal

pytestmark = pytest.mark.native

TEXT = "".join(map(chr, range(1, 256))).replace("/", "") + "通信 $(touch ran) `touch ran` </script>\\\n"


def options(text):
    return ["--output", ".", f"--capture-range={text}:0:1"]


def has_terminal_commands(text):
    return re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_gets_any_bytes(shell, tmp_path):
    folder = os.fsencode(tmp_path) + b"/it's \xff\x1b\n"
    printed = harness.mstx("env", *options(TEXT), "--output", folder, text=False).stdout
    assert not has_terminal_commands(printed.decode())
    script = (
        b'eval "$1"; "$0" "mark hidden"; printf %s "$MSTX_CAPTURE_RANGE${MSTX_START_PAUSED+set}$MSTX_OUTPUT"'
    )
    argv = [shell, "-c", script, puppet.program(), printed]
    result = harness.run(argv, env={"MSTX_START_PAUSED": 1}, cwd=tmp_path, text=False)
    (session,) = os.listdir(folder)
    assert result.stdout == TEXT.encode() + folder + b"/" + session
    assert not (tmp_path / "ran").exists()


def test_json_holds_any_text(tmp_path):
    printed = harness.mstx(
        "env", *options(TEXT), "--format", "json", cwd=tmp_path, text=False
    ).stdout.decode()
    assert not has_terminal_commands(printed)
    assert json.loads(printed)["MSTX_CAPTURE_RANGE"] == TEXT


def test_systemd_gets_its_own_quoting(tmp_path):
    text = "a\"b\\c`d$e'f%g #h\ni\\n"
    printed = harness.mstx("env", *options(text), "--format", "systemd", cwd=tmp_path).stdout
    assert '\nMSTX_CAPTURE_RANGE="a\\"b\\\\c\\`d\\$e\'f%g #h\ni\\\\n"\nMSTX_CAPTURE_SKIP="0"\n' in printed
    assert '\nMSTX_START_PAUSED=""\n' in printed


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--format", "json", "--output", b"\xff"], "UTF-8"),
        (["--format", "systemd", "--capture-range", "\ufeff"], "U+FEFF"),
        (["--wait-for-signal"], "--wait-for-signal needs a launcher"),
        (["--host-sys", "cpu"], "--host-sys needs a launcher"),
        (["--interval", "1"], "--interval needs a launcher"),
        (["--affinity", "0"], "--affinity needs a launcher"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_folder(args, cause, tmp_path):
    assert cause in refusal("env", "--output", "new", *args, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_session_is_resumed_before_its_first_process_and_outlives_each(tmp_path):
    (tmp_path / "mstx.toml").write_text('output = "traces"\nstart-paused = true\nformat = "json"\n')
    variables = json.loads(harness.mstx("env", "--config", "mstx.toml", cwd=tmp_path).stdout)
    for command in ("resume", "pause", "resume"):
        harness.mstx(command, tmp_path)
        harness.run_program(puppet.program(), f"mark {command}", env=variables)
    assert [event["name"] for event in harness.Recording(tmp_path / "traces").events()] == ["resume"] * 2
