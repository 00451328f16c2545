"""The remaining recording options, the config file, and the refusal of bad ones."""

import codecs
import json
import re

import pytest

import harness
import puppet
from puppet import both_ways, refusal

pytestmark = pytest.mark.native

CONFIG = """# 通信 only
mstx-domain-include = ["通信", "default"]
duration = 1.5
storage_limit = "16MB"
start-paused = true
tool-id = 0x1000
"""
FROM_CONFIG = {
    "MSTX_DOMAIN_INCLUDE": "通信,default",
    "MSTX_DURATION_NS": "1500000000",
    "MSTX_STORAGE_LIMIT": "16000000",
    "MSTX_START_PAUSED": "1",
    "MSTX_TOOL_ID": "4096",
}


def settings(folder, *options):
    variables = json.loads(harness.mstx("env", "-o", folder, "--format", "json", *options).stdout)
    del variables["MSTX_OUTPUT"], variables["MSTX_INJECTION_PATH"]
    return {name: value for name, value in variables.items() if value}


@both_ways
@pytest.mark.parametrize(("value", "answer"), [(None, 0x2000), ("msleaks", 0x1003), ("0x10", 16), ("0", 0)])
def test_tool_id(way, value, answer, tmp_path):
    with puppet.start(way, tmp_path, *(["--tool-id", value] if value else [])) as job:
        assert [printed.split()[0] for printed in job.everywhere("tool; print")] == [str(answer)] * 4


@both_ways
def test_the_log_has_every_process_and_names_the_clock(way, tmp_path):
    log = tmp_path / "log"
    with puppet.start(way, tmp_path, "--clock", "monotonic", "--log-level", "1", "--log-path", log) as job:
        job.everywhere("mark one")
        assert job.finish() == ""
    text = log.read_text()
    for line in text.splitlines():
        assert re.match(
            r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z (debug|info) mstx (launcher|collector)\[\d+\]: ", line
        )
    assert (text.count("created"), text.count("monotonic clock"), "cycle" in text) == (4, 3, False)
    assert ("launcher" in text) == (way == "collect")
    assert job.names() == {"one": 4}


@pytest.mark.parametrize(("level", "shown"), [("DEBUG", {"debug", "info"}), ("2", {"info"}), ("warn", set())])
def test_the_log_goes_to_standard_error_by_level(level, shown, collect):
    stderr = collect(puppet.program(), "mark one", options=["-q", "--log-level", level]).result.stderr
    assert {line.split()[1] for line in stderr.splitlines()} == shown


@pytest.mark.parametrize(
    ("options", "accepted"),
    [
        (["--delay", "soon"], "ms"),
        (["--delay", "-1"], "ms"),
        (["--duration", "0"], "above zero"),
        (["--interval", "1x"], "ms"),
        (["--data-limit", "16XB"], "MB"),
        (["--data-limit", "99999999999999999999GB"], ""),
        (["--storage-limit", "200"], "1MB"),
        (["--capture-range", "step:1:0"], "NAME[:SKIP[:COUNT]]"),
        (["--affinity", "3-1"], "0,2-3"),
        (["--affinity", "1023"], "not available"),
        (["--host-sys", "cpu,gpu"], "network"),
        (["--tool-id", "x\x1b[2J\n\ny"], "msprof"),
        (["--clock", "tsc"], "monotonic"),
        (["--log-level", "6"], "1 to 5"),
        (["--log-path", "missing/log"], "No such file"),
        (["--mstx-domain-include", "a,,b"], ""),
        (["--mstx-domain-include", "a", "--mstx-domain-exclude", "b"], "--mstx-domain-exclude"),
        (["--data-limit", "1GB", "--storage-limit", "1GB"], "--storage-limit"),
        (["--delay", "1", "--start-paused"], "--start-paused"),
        (["--delay", "1", "--wait-for-signal"], "--wait-for-signal"),
        (["--durration", "1"], "--duration"),
        (["--config", "missing.toml"], "No such file"),
        (["--environment", "A"], "NAME=VALUE"),
        (["--type", "pdf"], "text, db"),
        (["--mstx", "yes"], "on"),
    ],
)
def test_a_bad_option_is_refused_before_the_program_starts(options, accepted, tmp_path):
    line = refusal("collect", *options, "echo", "ran", cwd=tmp_path)
    assert options[0] in line and accepted in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["collect"], "no program"), (["reprot"], "'report'"), (["pause"], "<PATH>"), (["env"], "--output")],
)
def test_a_usage_error_is_one_line(args, cause):
    assert cause in refusal(*args)


@pytest.mark.parametrize(
    "content",
    [
        CONFIG.encode(),
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + CONFIG.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CONFIG.encode("utf-16-be"),
    ],
    ids=["plain", "notepad", "powershell", "big-endian"],
)
def test_a_config_file_reads_the_same_however_it_is_saved(content, tmp_path):
    (tmp_path / "mstx.toml").write_bytes(content)
    assert settings(tmp_path, "--config", tmp_path / "mstx.toml") == FROM_CONFIG


def test_the_command_line_wins_over_the_config_file(tmp_path):
    (tmp_path / "mstx.toml").write_text(CONFIG)
    flags = ["--duration=2", "--data-limit=1MB", "--delay=3", "--mstx-domain-include=a"]
    assert settings(tmp_path, *flags, "--config", tmp_path / "mstx.toml") == {
        "MSTX_DOMAIN_INCLUDE": "a",
        "MSTX_DURATION_NS": "2000000000",
        "MSTX_DATA_LIMIT": "1000000",
        "MSTX_DELAY_NS": "3000000000",
        "MSTX_TOOL_ID": "4096",
    }


@both_ways
def test_a_config_file_acts_on_the_recording(way, tmp_path):
    (tmp_path / "mstx.toml").write_text('mstx-domain-exclude = "a"\nstart-paused = false\n')
    with puppet.start(way, tmp_path, "--config", tmp_path / "mstx.toml") as job:
        job.everywhere("in a hidden; in b shown")
        job.finish()
    assert job.names() == {"shown": 4}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"durration = 1", "unknown key 'durration'; the keys are output"),
        (b'config = "other.toml"', "unknown key"),
        (b"[mstx]\ndelay = 1", "unknown key 'mstx'|'mstx' takes"),
        (b"delay = 1\nduration = 2m", "line 2"),
        (b'delay = "soon"', "'soon' for '--delay"),
        (b"delay = true", "'delay' takes"),
        (b'start-paused = "yes"', "true or false"),
        (b'data-limit = "1GB"\nstorage-limit = "1GB"', "cannot be used with"),
        (b'data-limit = "1GB"\ndata_limit = "2GB"', "twice"),
        (b'capture-range = "caf\xe9"', "UTF-8"),
    ],
)
def test_a_bad_config_file_is_refused(content, cause, tmp_path):
    (tmp_path / "mstx.toml").write_bytes(content)
    line = refusal("collect", "--config", "mstx.toml", "echo", "ran", cwd=tmp_path)
    assert "--config mstx.toml" in line and re.search(cause, line)
