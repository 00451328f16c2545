"""`mstx collect` as a parent: statuses, streams, signals, refusals and empty results."""

import fcntl
import os
import pty
import re
import resource
import signal
import stat
import struct
import subprocess
import termios
from pathlib import Path

import pytest

import faults
import harness
import puppet
from puppet import refusal

pytestmark = pytest.mark.native

SIGNALS = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def test_a_run_makes_a_new_private_folder_and_says_what_comes_next(tmp_path):
    runs = [harness.mstx("collect", puppet.program(), "start load; end", cwd=tmp_path) for _ in range(2)]
    folders = list(tmp_path.iterdir())
    assert len(folders) == 2
    for folder in folders:
        assert re.fullmatch(r"mstx-\d{8}-\d{6}-\w+", folder.name)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        (run,) = [run for run in runs if folder.name in run.stderr]
        assert run.stdout == "" and "load" in run.stderr and "mstx report" in run.stderr


def test_quiet_leaves_all_streams_to_the_program(tmp_path):
    script = '"$0" "mark one"; cat; echo "$1" >&2'
    result = harness.mstx(
        "collect", "-qo", tmp_path, "sh", "-c", script, puppet.program(), "--help", input="in"
    )
    assert (result.stdout, result.stderr) == ("in", "--help\n")


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("exit 7", 7),
        ("exit 130", 130),
        *(
            (f"kill -{name} $$", -signal.Signals["SIG" + name])
            for name in ["KILL", "INT", "PIPE", "SEGV", "XFSZ"]
        ),
    ],
)
def test_it_ends_as_its_program_did(script, status, tmp_path):
    result = harness.mstx("collect", "-o", tmp_path, "sh", "-c", script, status=status, cwd=tmp_path)
    assert "recorded into" in result.stderr


def test_ctrl_c_stops_a_loop_in_a_shell(tmp_path):
    loop = 'for run in 1 2; do "$0" collect -qo "$1" "$2"; echo "went on"; done'
    with harness.spawn(["bash", "-c", loop, harness.MSTX, tmp_path, puppet.program()]) as shell:
        puppet.Puppet(tmp_path, shell).do("mark one")
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.communicate(timeout=harness.TIMEOUT)[0] == ""
    assert shell.returncode == -signal.SIGINT


def test_the_launcher_dumps_no_core_of_its_own(tmp_path):
    def dumps_core(*before):
        argv = [
            "sh",
            "-c",
            'ulimit -c "$(ulimit -Hc)"; exec "$@"',
            "sh",
            *before,
            "sh",
            "-c",
            "kill -ABRT $$",
        ]
        with harness.spawn(argv, cwd=tmp_path) as child:
            ending = os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert ending.si_status == signal.SIGABRT
        return ending.si_code == os.CLD_DUMPED

    if not dumps_core():
        pytest.skip("needs core dumps")
    assert not dumps_core(harness.MSTX, "collect")


def test_as_a_containers_first_process_it_exits_with_the_shells_number(tmp_path):
    argv = harness.collect_command(tmp_path, "sh", "-c", "kill -TERM $$")
    harness.run([*faults.unshare("-Urpf"), *argv], status=128 + signal.SIGTERM)


@pytest.mark.parametrize("is_changed", [False, True])
def test_the_program_inherits_what_the_launcher_did(is_changed, tmp_path):
    def prepare():
        if is_changed:
            for number in (signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGWINCH])
            os.close(0)

    for probe in (["grep", "-E", "^Sig(Blk|Ign|Cgt)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = harness.run(probe, preexec_fn=prepare).stdout
        assert harness.mstx("collect", "-o", tmp_path, *probe, preexec_fn=prepare).stdout == alone


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_program_gets_each_signal_once(send, tmp_path):
    log = tmp_path / "log"
    options = ["--log-level", "debug", "--log-path", log]
    argv = harness.collect_command(tmp_path, harness.compile("recording/signals.c"), options=options)
    with harness.spawn(argv) as child:
        assert child.stdout.readline() == "ready\n"
        puppet.wait_until(lambda: len(children(child.pid)) == 2)
        for count, number in enumerate(SIGNALS * 2, 1):
            send(child.pid, number)
            assert int(child.stdout.readline()) == number
            puppet.wait_until(lambda count=count: log.read_text().count(": signal ") == count)
        assert child.communicate(timeout=harness.TIMEOUT)[0] == ""
    assert child.returncode == 0
    # Two signals in quick succession may merge, so the launcher's own account is checked too.
    assert log.read_text().count("passed on") == (2 * len(SIGNALS) if send is os.kill else 0)


def test_one_ctrl_c_is_one_signal_and_a_hangup_is_passed_on(tmp_path):
    master, terminal = pty.openpty()
    argv = harness.collect_command(tmp_path, harness.compile("recording/signals.c"))
    with harness.spawn(
        argv, preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY), pass_fds=[terminal]
    ) as child:
        assert child.stdout.readline() == "ready\n"
        os.write(master, b"\x03")
        assert int(child.stdout.readline()) == signal.SIGINT
        os.close(master)
        assert int(child.stdout.readline()) == signal.SIGHUP
        assert child.communicate(timeout=harness.TIMEOUT)[0] == ""
    os.close(terminal)
    assert child.returncode == 0


def test_a_daemon_outlives_the_launcher_and_records_on(tmp_path):
    script = 'exec 3<&0; "$0" <&3 & until [ -e "$1" ]; do sleep 0.01; done'
    argv = [harness.MSTX, "collect", "-o", tmp_path, "sh", "-c", script, puppet.program(), tmp_path / "go"]
    with harness.spawn(argv) as child:
        job = puppet.Puppet(tmp_path, child)
        job.do("flood 20000")
        (tmp_path / "go").touch()
        assert child.wait(harness.TIMEOUT) == 0
        job.do("flood 20000")
        harness.mstx("pause", tmp_path)
        job.do("flood 1")
        job.finish()
    totals = job.report()["totals"]
    assert (totals["marks"], totals["ranges"], totals["dropped_events"]) == (40_000, 40_000, 0)


@pytest.mark.parametrize(
    ("options", "commands", "cause"),
    [
        ([], "", "no process attached"),
        ([], "tool", "no mark"),
        (["--mstx-domain-include=typo"], "mark a; in b c", "--mstx-domain-include"),
        (["--mstx-domain-exclude=b"], "in b c", "--mstx-domain-exclude"),
        (["--delay=1h"], "mark a", "--delay"),
        (["--start-paused"], "mark a", "mstx resume"),
        (["--wait-for-signal"], "mark a", "SIGUSR1"),
        (["--capture-range=step:1"], "start step; end", "--capture-range"),
    ],
)
@pytest.mark.parametrize("afterwards", [["--type=db", "--open"], ["--quiet"]])
def test_an_empty_result_is_explained_once(options, commands, cause, afterwards, collect):
    recording = collect(puppet.program(), commands, options=options + afterwards)
    stderr = recording.result.stderr
    assert stderr.count("nothing was recorded") == 1 and cause in stderr
    assert "--duration" not in stderr, "the launcher knows which options were not given"
    assert cause in harness.mstx("report", recording.path).stdout


def test_another_tool_is_replaced_with_a_warning(collect):
    recording = collect(puppet.program(), "mark a", env={"MSTX_INJECTION_PATH": "/opt/other.so"})
    assert "MSTX_INJECTION_PATH was already set, to /opt/other.so" in recording.result.stderr
    assert len(recording.events()) == 1


def test_the_variables_of_an_outer_session_do_not_apply(collect):
    recording = collect(puppet.program(), "mark a", env={"MSTX_START_PAUSED": 1, "MSTX_DOMAIN_INCLUDE": "b"})
    assert len(recording.events()) == 1


def test_a_program_that_cannot_run_leaves_no_folder(tmp_path):
    (tmp_path / "data").touch()
    (tmp_path / "my-script").write_text("#!/missing/interpreter\n")
    (tmp_path / "my-script").chmod(0o755)
    for program, status, cause in [
        ("./missing\x1b[2J", 127, "not found"),
        ("my-script", 127, "write ./my-script"),
        ("./my-script", 127, "interpreter"),
        ("./data", 126, "Permission denied"),
    ]:
        assert cause in refusal("collect", "-o", "new/deep", program, status=status, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "my-script"]


def test_a_low_file_size_limit_is_refused(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    assert "ulimit -f" in refusal("collect", "-o", tmp_path / "new", "echo", "ran", preexec_fn=limit)
    assert list(tmp_path.iterdir()) == []


def test_an_output_that_is_no_folder_is_refused(tmp_path):
    (tmp_path / "file").write_text("kept")
    for output in (tmp_path / "file", tmp_path / "file/inner"):
        assert "not a folder" in refusal("collect", "-o", output, "echo", "ran")
    assert (tmp_path / "file").read_text() == "kept"


@pytest.mark.parametrize(("mount", "cause"), [("size=16k", "disk is full"), ("ro", "Read-only")])
def test_a_folder_with_no_room_or_no_writing_is_refused(mount, cause, tmp_path):
    if harness.run(["unshare", "-Urm", "mount", "-t", "tmpfs", "none", tmp_path], status=None).returncode:
        pytest.skip("mounting a private file system is not allowed here")
    script = f'mount -t tmpfs -o {mount} none "$1" && "$0" collect -o "$1/new" echo ran; echo $?; ls -A "$1"'
    result = harness.run(["unshare", "-Urm", "sh", "-c", script, harness.MSTX, tmp_path])
    assert result.stdout == "2\n"
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_a_file_system_without_shared_mappings_is_refused(tmp_path):
    stand_in = harness.compile("recording/no_shared_mappings.c", shared=True)
    assert "shared mappings" in refusal(
        "collect", "-o", tmp_path, "echo", "ran", env={"LD_PRELOAD": stand_in}
    )
    assert list(tmp_path.iterdir()) == []


def test_affinity_pins_the_launcher_and_not_the_program(tmp_path):
    cpus = os.sched_getaffinity(0)
    with puppet.start("collect", tmp_path, "--affinity", max(cpus)) as job:
        for thread in Path(f"/proc/{job.child.pid}/task").iterdir():
            assert os.sched_getaffinity(int(thread.name)) == {max(cpus)}
        assert os.sched_getaffinity(int(children(job.child.pid)[0])) == cpus


@pytest.mark.parametrize("args", [["completions", "bash"], ["--help"], ["env", "-o", "."]])
def test_a_closed_pipe_is_no_error(args, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert harness.mstx(*args, stdout=writer, cwd=tmp_path).stderr == ""
    harness.mstx(
        "collect", puppet.program(), "mark a", stdout=subprocess.DEVNULL, stderr=writer, cwd=tmp_path
    )
    os.close(writer)


def test_completions_complete():
    script = 'eval "$("$0" completions bash)"; COMP_WORDS=(mstx collect --stor); COMP_CWORD=2; '
    script += '_mstx mstx --stor collect; echo "${COMPREPLY[@]}"'
    assert harness.run(["bash", "-c", script, harness.MSTX]).stdout == "--storage-limit\n"
    for shell in ("zsh", "fish"):
        assert "storage-limit" in harness.mstx("completions", shell).stdout


@pytest.mark.parametrize(("ending", "words"), [("exit 3", (3, 0)), ("kill -KILL $$", (0, 9))])
def test_the_launchers_last_record_is_the_end_of_its_program(ending, words, tmp_path):
    result = harness.mstx("collect", "--output", tmp_path, "sh", "-c", f"echo $$; {ending}", status=None)
    [trace] = tmp_path.glob("*/*.launcher.mstx")
    block = trace.read_bytes()[4096:]
    [length] = struct.unpack_from("<I", block, 8)
    assert struct.unpack_from("<3I", block, 64 + 4 * (length - 3)) == (int(result.stdout), *words)
