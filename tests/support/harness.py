"""Builds real programs and runs them against the built artefacts.

| Variable               | Meaning                                                 | Default          |
|------------------------|---------------------------------------------------------|------------------|
| `MSTX_BUILD_DIR`       | Holds `mstx` and the two libraries                      | `target/release` |
| `MSTX_TEST_CC`, `_CXX` | The compilers for test programs                         | `gcc`, `g++`     |
| `MSTX_TEST_RUNNER`     | A command that runs test programs, such as valgrind     | none             |
| `MSTX_TEST_LIB_DIR`    | The two libraries, built for the test programs' machine | the build folder |

    MSTX_TEST_RUNNER='valgrind -q --error-exitcode=99' pytest

    MSTX_TEST_CC=aarch64-linux-gnu-gcc MSTX_TEST_CXX=aarch64-linux-gnu-g++ \\
    MSTX_TEST_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \\
    MSTX_TEST_LIB_DIR=target/aarch64-unknown-linux-gnu/release pytest

Tests marked `native` are skipped when there is a runner.
"""

import contextlib
import functools
import hashlib
import json
import os
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
PROGRAMS = ROOT / "tests" / "programs"
EXAMPLES = ROOT / "examples"
CACHE = ROOT / "target" / "test-programs"

BUILD_DIR = ROOT / os.environ.get("MSTX_BUILD_DIR", "target/release")
LIB_DIR = ROOT / os.environ.get("MSTX_TEST_LIB_DIR", BUILD_DIR)
MSTX = BUILD_DIR / "mstx"
CLIENT_LIBRARY = LIB_DIR / "libms_tools_ext.so"
COLLECTOR = LIB_DIR / "libmstx_collector.so"

CC = os.environ.get("MSTX_TEST_CC", "gcc")
CXX = os.environ.get("MSTX_TEST_CXX", "g++")
RUNNER = shlex.split(os.environ.get("MSTX_TEST_RUNNER", ""))
EMULATED = bool(RUNNER) and "qemu" in Path(RUNNER[0]).name

# Only there to end a hang, so it is generous.
TIMEOUT = 300 if RUNNER else 60

# For each header mode, the compiler's flags and the linker's.
MODES = {
    "header": ([], []),
    "library": (["-DMSTX_NO_IMPL"], [f"-L{LIB_DIR}", f"-Wl,-rpath,{LIB_DIR}", "-lms_tools_ext"]),
    "declarations": (["-DMSTX_NO_IMPL"], []),
    "disabled": (["-DMSTX_DISABLE"], []),
}


def compile(*sources, mode="header", compiler=None, std=None, flags=(), link=(), shared=False, object=False):
    """Builds an executable, a `shared` object or an `object` file, and returns its path.

    A source is a name in tests/programs, an absolute path, or an earlier result. `flags` go before the
    sources and `link` after. Warnings are errors. Results are kept between runs, keyed by content.
    """
    paths = [PROGRAMS / source for source in sources]
    is_cpp = any(path.suffix == ".cpp" for path in paths)
    mode_flags, mode_link = MODES[mode]
    argv = [
        *shlex.split(compiler or (CXX if is_cpp else CC)),
        f"-std={std or ('c++11' if is_cpp else 'gnu11')}",
    ]
    argv += ["-O1", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{INCLUDE}", f"-I{PROGRAMS}", *mode_flags]
    argv += ["-fPIC", "-c"] if object else ["-fPIC", "-shared"] if shared else []
    argv += [*flags, *paths, *([] if object else [*mode_link, *link, "-ldl"])]

    key = hashlib.sha256(repr(argv).encode() + _headers_digest())
    for path in paths:
        key.update(path.read_bytes())
    stem = paths[0].stem
    output = CACHE / key.hexdigest()[:20] / (f"{stem}.o" if object else f"lib{stem}.so" if shared else stem)
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_name(f"partial-{os.getpid()}")
        run([*argv, "-o", partial], timeout=300)
        partial.rename(output)
    return output


@functools.cache
def _headers_digest():
    headers = sorted(path for folder in (INCLUDE, PROGRAMS) for path in folder.rglob("*.h*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in headers)).digest()


def environment(extra=None):
    """An environment with no tool, rank or preload of the caller's, plus `extra`."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return kept | {"LC_ALL": "C.UTF-8"} | {name: str(value) for name, value in (extra or {}).items()}


@contextlib.contextmanager
def spawn(argv, *, env=None, text=True, **popen_options):
    """Starts a command with pipes, in a new session. Kills its group unless the block waited for it."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if text:
        options |= {"encoding": "utf-8", "errors": "surrogateescape"}
    argv = [word if isinstance(word, bytes) else str(word) for word in argv]
    with subprocess.Popen(
        argv, env=environment(env), start_new_session=True, **options | popen_options
    ) as child:
        try:
            yield child
        finally:
            if child.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)


def run(argv, *, status=0, input=None, timeout=TIMEOUT, **spawn_options):
    """Runs a command to its end and asserts its exit status, unless `status` is None."""
    with spawn(argv, **spawn_options) as child:
        stdout, stderr = child.communicate(input, timeout)
    assert status in (None, child.returncode), (
        f"{shlex.join(map(os.fsdecode, child.args))} exited with {child.returncode}, not {status}\n{stderr}"
    )
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


def command(program, *args):
    """The words that start a result of `compile`: through the runner, if there is one."""
    return [*RUNNER, program, *args]


def run_program(program, *args, tool=None, preload=(), env=None, **run_options):
    """Runs a result of `compile`, with `tool` in MSTX_INJECTION_PATH and `preload` in LD_PRELOAD."""
    env = dict(env or {})
    if tool is not None:
        env["MSTX_INJECTION_PATH"] = tool
    if preload:
        libraries = ":".join(map(str, preload))
        env |= {"QEMU_SET_ENV": f"LD_PRELOAD={libraries}"} if EMULATED else {"LD_PRELOAD": libraries}
    return run(command(program, *args), env=env, **run_options)


def mstx(*args, **run_options):
    """Runs the `mstx` command."""
    return run([MSTX, *args], **run_options)


def process_files(folder, pattern="*"):
    """The files under `folder` that match, less the launchers' own."""
    return [path for path in folder.rglob(pattern) if path.is_file() and ".launcher." not in path.name]


@dataclass
class Recording:
    """A folder of traces, read through `mstx`. `result` is the run that made it."""

    path: Path
    result: subprocess.CompletedProcess | None = None

    def events(self, *options):
        """The JSON Lines export, in order of start."""
        lines = mstx("export", self.path, "--format", "jsonl", "--output", "-", *options, text=False).stdout
        return sorted(map(json.loads, lines.splitlines()), key=lambda event: event["start_ns"])

    def report(self, *options):
        return json.loads(mstx("report", self.path, "--format", "json", *options).stdout)

    def memory(self, *options):
        return json.loads(mstx("memory", self.path, "--format", "json", *options).stdout)


def collect_command(output, program, *args, options=()):
    """The words that run a result of `compile` under `mstx collect`."""
    # The launcher offers the collector for its own machine, which an emulated program cannot load.
    override = ["env", f"MSTX_INJECTION_PATH={COLLECTOR}"] if LIB_DIR != BUILD_DIR else []
    return [MSTX, "collect", "--output", output, *options, "--", *override, *command(program, *args)]


def collect(output, program, *args, options=(), **run_options):
    """Records a result of `compile` into the folder `output`."""
    Path(output).mkdir(parents=True, exist_ok=True)
    return Recording(
        Path(output), run(collect_command(output, program, *args, options=options), **run_options)
    )
