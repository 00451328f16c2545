"""Builds the benchmark programs, runs them, and checks that every event reached the trace."""

import contextlib
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "benches" / "programs"
RELEASE = ROOT / "target" / "release"
WORK = ROOT / "target" / "bench"
MSTX = RELEASE / "mstx"

Command = Sequence[object]
Figures = dict[str, float]


@dataclass
class Run:
    """What a command printed and cost, with all that it started."""

    stdout: str
    wall_ns: float
    cpu_ns: float


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [self.columns, ["---"] + ["---:"] * (len(self.columns) - 1), *self.rows]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def run(command: Command, env: Mapping[str, object] | None = None, cwd: Path = WORK) -> Run:
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter_ns()
        child = subprocess.Popen(
            list(map(str, command)), env=variables, cwd=cwd, stdout=stdout, stderr=stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall_ns, child.returncode = time.perf_counter_ns() - start, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode != 0:
            sys.exit(f"{command} exited with {child.returncode}:\n{stderr.read()}")
        return Run(stdout.read(1 << 16), wall_ns, (usage.ru_utime + usage.ru_stime) * 1e9)


@functools.cache
def program(source: str, name: str = "", *flags: str) -> Path:
    """Compiles one of benches/programs."""
    output = WORK / (name or source.replace(".", "-"))
    compiler = "c++" if source.endswith(".cpp") else "cc"
    options = ["-O2", "-Wall", "-Wextra", "-pthread", f"-I{ROOT}/include", f"-I{PROGRAMS}"]
    run([compiler, *options, PROGRAMS / source, "-o", output, *flags, "-ldl"])
    return output


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=WORK))
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def figures(result: Run) -> Figures:
    printed: Figures = json.loads(result.stdout)
    return printed | {"all_ns": result.cpu_ns / printed["calls"]}


def alone(command: Command, env: Mapping[str, object] | None = None) -> Figures:
    """Runs a program with no tool of ours."""
    with scratch() as folder:
        return figures(run(command, env, cwd=folder))


def on_floor(command: Command) -> Figures:
    return alone(command, {"MSTX_INJECTION_PATH": program("floor.c", "floor.so", "-shared", "-fPIC")})


def record(folder: Path, command: Command, options: Sequence[str] = (), launcher: bool = True) -> Run:
    if launcher:
        return run([MSTX, "collect", "--quiet", "--output", folder, *options, "--", *command])
    return run(
        command, json.loads(run([MSTX, "env", "--output", folder, "--format", "json", *options]).stdout)
    )


def events_in(folder: Path) -> int:
    """The calls that a trace holds. It is an error if any was dropped or did not pair."""
    with scratch() as output:
        run(
            [
                "sh",
                "-c",
                '"$0" report "$1" --view threads --format json > "$2"',
                MSTX,
                folder,
                output / "report",
            ]
        )
        totals = json.loads((output / "report").read_text())["totals"]
    if totals["dropped_events"] or totals["unmatched_ends"] or totals["unfinished_ranges"]:
        sys.exit(f"the trace is not whole: {totals}")
    return int(totals["marks"] + 2 * totals["ranges"] + totals["memory_events"] + totals["counter_samples"])


def recorded(
    command: Command, options: Sequence[str] = (), launcher: bool = True, is_off: bool = False
) -> Figures:
    """Runs a program under the collector. With `is_off`, the options must keep it from recording."""
    with scratch() as folder:
        result = figures(record(folder, command, options, launcher))
        expected = 0 if is_off else result["events"]
        found = events_in(folder) if any(folder.rglob("*[0-9a-f].mstx")) else 0
        if found != expected:
            sys.exit(f"{command} made {expected} events, and the trace has {found}")
        return result | {"bytes": folder_bytes(folder) / result["calls"]}


def interleaved(
    repeats: int, *measures: Callable[[], Figures], pick: Callable[[list[float]], float] = statistics.median
) -> list[Figures]:
    """The medians of each measure, taken in turns so that a slow spell of the machine hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [
        {key: pick([sample[key] for sample in samples]) for key in samples[0]}
        for samples in zip(*rounds, strict=True)
    ]


@contextlib.contextmanager
def background(command: Command, env: Mapping[str, str] | None = None) -> Iterator[None]:
    child = subprocess.Popen(
        list(map(str, command)), env=os.environ | dict(env or {}), stdout=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        child.terminate()
        child.wait()
