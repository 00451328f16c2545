"""mstx doctor."""

import re

import pytest

import harness

pytestmark = pytest.mark.native


def doctor(*args, **options):
    """Each check's result and detail."""
    lines = harness.mstx("doctor", *args, **options).stdout.splitlines()[1:]
    return {
        name: (result, detail)
        for name, result, detail in (re.split("  +", line, maxsplit=2) for line in lines)
    }


def test_it_records_and_reads_and_leaves_nothing(tmp_path):
    checks = doctor("--output", tmp_path / "not" / "yet")
    assert checks["Record and read"] == ("ok", "250,000 marks and 250,000 ranges, all read back")
    assert float(checks["Cost of a call"][1].split()[0]) > 0
    kind = harness.run(["df", "--output=fstype", tmp_path]).stdout.split()[-1]
    assert checks["File system"][1].startswith(f"{kind}, at {tmp_path}")
    assert [checks[f"Host {source}"][0] for source in ["cpu", "mem", "osrt"]] == ["ok", "ok", "limited"]
    assert checks["Other tool"] == ("ok", "none found")
    assert {"Hypervisor", "Container", "Clock", "Free space", "CANN"} < checks.keys()
    assert not list(tmp_path.iterdir())


def test_it_names_cann_and_another_tool_and_records_all_the_same(tmp_path):
    env = {"ASCEND_HOME_PATH": tmp_path, "MSTX_INJECTION_PATH": tmp_path / "other\x1b.so"}
    checks = doctor("--output", tmp_path, env=env | {"LD_PRELOAD": tmp_path / "libmspti.so"})
    assert "libmspti.so is preloaded" in checks["Other tool"][1]
    assert str(tmp_path) in checks["CANN"][1]
    assert checks["Other tool"][0] == "limited" and "other\\u{1b}.so" in checks["Other tool"][1]
    assert checks["Record and read"][0] == "ok"


@pytest.mark.parametrize("framework", ["marks", "memory"])
def test_our_own_gate_is_no_other_tool(tmp_path, framework):
    script = 'eval "$("$0" env --framework "$1" -o "$2")" && test "$LD_PRELOAD" && "$0" doctor -o "$2"'
    result = harness.run(["sh", "-c", script, harness.MSTX, framework, tmp_path])
    assert re.search("Other tool +ok +none found", result.stdout)


def test_a_folder_that_cannot_be_written_fails_the_check(tmp_path):
    (tmp_path / "file").touch()
    result, detail = doctor("--output", tmp_path / "file", status=1)["Record and read"]
    assert result == "FAILED" and "choose another folder with --output" in detail


def test_a_recording_that_is_refused_fails_the_check_with_the_reason(tmp_path):
    argv = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", harness.MSTX, "doctor", "--output", tmp_path]
    assert re.search("Record and read +FAILED .*ulimit -f", harness.run(argv, status=1).stdout)
