"""Scripts written for msprof, with its name changed to mstx."""

import os
import shlex

import pytest

import harness
import puppet
from puppet import refusal

pytestmark = pytest.mark.native

DEVICE_OPTIONS = """--ascendcl --model-execution --runtime-api --task-time --task-memory --hccl --aicpu
--ai-core --aic-metrics --aic-mode --l2 --dvpp-profiling --instr-profiling --sys-io-profiling
--sys-io-sampling-freq --sys-hardware-mem --sys-hardware-mem-freq
--sys-interconnection-profiling --sys-interconnection-freq
--sys-cpu-profiling --sys-profiling --sys-pid-profiling --aic-freq --dvpp-freq --llc-profiling --sys-cpu-freq
--sys-sampling-freq --sys-pid-sampling-freq --sys-devices --sys-period"""


def names(folder):
    return [event["name"] for event in harness.Recording(folder).events()]


@pytest.mark.parametrize("switches", [["--mstx=on"], ["--msproftx=on"], ["--mstx=on", "--msproftx=off"], []])
def test_the_program_is_recorded(switches, tmp_path):
    harness.mstx(*switches, puppet.program(), "mark one", cwd=tmp_path)
    assert names(tmp_path) == ["one"]


def test_application_environment_and_output(tmp_path):
    script = '"$0" "mark $A; in a hidden"; echo "$B"'
    result = harness.mstx(
        "--application=" + shlex.join(["sh", "-c", script, str(puppet.program())]),
        "--environment=A=one;B=x=y z;",
        f"--output={tmp_path}/new/deep",
        "--msproftx=on",
        "--mstx-domain-exclude=a",
        "--storage-limit=200MB",
        "--export=off",
    )
    assert result.stdout == "x=y z\n"
    assert names(tmp_path / "new/deep") == ["one"]


def test_off_runs_the_program_unrecorded(tmp_path):
    result = harness.mstx(
        "--mstx=off", "--environment=A=1", "sh", "-c", "echo $A; exit 3", status=3, cwd=tmp_path
    )
    assert result.stdout == "1\n" and "--mstx=on" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_device_options_are_named_in_one_line(tmp_path):
    options = [f"{option}=any" for option in DEVICE_OPTIONS.split()]
    result = harness.mstx("--mstx=on", "--quiet", *options, puppet.program(), "mark one", cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert sorted(line.rpartition(": ")[2].split(", ")) == sorted(DEVICE_OPTIONS.split())
    assert names(tmp_path) == ["one"]


@pytest.mark.parametrize(
    ("kind", "suffixes"), [("text", {".0", ".db", ".csv", ".json"}), ("db", {".0", ".db"})]
)
@pytest.mark.parametrize("is_later", [False, True])
def test_msprofs_files_are_written_into_the_output(kind, suffixes, is_later, tmp_path):
    export = [f"--output={tmp_path}", f"--type={kind}"]
    harness.mstx("--mstx=on", *export[: 1 if is_later else 2], puppet.program(), "mark one")
    if is_later:
        harness.mstx("--export=on", *export)
    (folder,) = tmp_path.glob("PROF_*")
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} == suffixes


def test_other_jobs_name_our_command(tmp_path):
    assert "mstx report" in harness.mstx("--parse=on", f"--output={tmp_path}").stderr
    assert "mstx report" in refusal("--query=on", f"--output={tmp_path}")
    assert "mstx report" in refusal("--analyze=on", f"--output={tmp_path}")
    assert "no mstx session" in refusal("--export=on", f"--output={tmp_path}")
    assert "quote" in refusal("--application=echo 'a")


@pytest.mark.parametrize("has_display", [False, True])
def test_open_writes_the_page_and_shows_it_if_it_can(has_display, tmp_path):
    (tmp_path / "xdg-open").write_text('#!/bin/sh\necho "$1" > draft; mv draft opened\n')
    (tmp_path / "xdg-open").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"} | ({"DISPLAY": ":0"} if has_display else {})
    result = harness.mstx("collect", "--open", puppet.program(), "mark one", env=env, cwd=tmp_path)
    (page,) = tmp_path.glob("mstx-*.html")
    assert page.name in result.stderr
    if has_display:
        puppet.wait_until((tmp_path / "opened").exists)
        assert (tmp_path / "opened").read_text() == f"{page}\n"
    else:
        assert not (tmp_path / "opened").exists()
