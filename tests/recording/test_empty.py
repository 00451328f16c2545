"""An empty result names its real cause, and only options that bear on it, whoever reads it."""

import re

import pytest

import harness
import puppet

pytestmark = pytest.mark.native


def cause(path):
    [note] = [note for note in harness.Recording(path).report()["notes"] if note["kind"] == "empty"]
    return note["text"]


@pytest.mark.parametrize(
    ("options", "script", "named"),
    [
        ([], "tool", []),
        ([], "", ["--framework"]),
        (["--framework=marks"], "", []),
        (["--start-paused"], "mark a", []),
        (["--wait-for-signal"], "mark a", ["--wait-for-signal"]),
        (["--delay=1h"], "mark a", ["--delay"]),
        (["--mstx-domain-exclude=b"], "in b c", ["--mstx-domain-exclude"]),
        (["--capture-range=step"], "mark a", ["--capture-range"]),
    ],
)
def test_the_launcher_a_report_and_an_archive_give_one_cause(options, script, named, collect, tmp_path):
    recording = collect(puppet.program(), script, options=options)
    harness.mstx("archive", recording.path, "--output", tmp_path / "archive")
    text = cause(recording.path)
    assert re.findall(r"--[a-z-]+", text) == named
    assert text in recording.result.stderr and cause(tmp_path / "archive") == text


def test_a_session_with_mstx_off_says_so(tmp_path):
    harness.mstx("--mstx=off", "--host-sys=cpu", "--output", tmp_path, puppet.program(), "mark a")
    assert cause(tmp_path) == "nothing was recorded: msTX was off; turn it on with --mstx=on"


@puppet.both_ways
@pytest.mark.parametrize("who", ["person", "program"])
def test_a_silent_service_that_was_resumed_did_not_stay_paused(way, who, tmp_path):
    with puppet.start(way, tmp_path, "--start-paused") as job:
        job.do("mark hidden")
        assert cause(tmp_path) == "nothing was recorded: it stayed paused (run `mstx resume`)"
        if who == "person":
            harness.mstx("resume", tmp_path)
            harness.mstx("pause", tmp_path)
        else:
            job.do("resume")
        stderr = job.finish()
    assert "paused" not in stderr + cause(tmp_path)
    assert "no mark, range or pool call while recording was on" in cause(tmp_path)


@pytest.mark.parametrize("options", [[], ["--start-paused"]])
def test_a_daemon_that_has_not_called_yet_is_named(options, tmp_path):
    script = 'exec 3<&0; "$0" <&3 2>&- & echo $!'
    argv = harness.collect_command(tmp_path, "sh", "-c", script, puppet.program(), options=options)
    with harness.spawn(argv) as child:
        pid, said = int(child.stdout.readline()), child.stderr.read()
        assert "nothing was recorded" not in said and re.search(rf"left pids? [\d, ]*{pid}\b", said)
        assert ("stayed paused" in said) == bool(options) and "no event yet" in cause(tmp_path)
        child.communicate(timeout=harness.TIMEOUT)
    puppet.wait_until(lambda: "no process attached" in cause(tmp_path))


@pytest.mark.parametrize("framework", ["marks", "memory"])
def test_memory_advises_the_framework_option_unless_it_was_given(framework, collect):
    notes = collect(puppet.program(), "mark a", options=["--framework", framework]).memory()["notes"]
    [text] = [note["text"] for note in notes if note["kind"] == "no_pools"]
    assert ("--framework memory" in text) == (framework == "marks")
