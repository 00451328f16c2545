"""What a call costs from C, on many kinds of input."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import rig


@dataclass
class Case:
    """A scenario of calls.c, and its targets as multiples of the floor."""

    title: str
    scenario: str
    calls: int = 10_000_000
    threads: int = 1
    names: int = 200
    length: int = 24
    options: Sequence[str] = ()
    launcher: bool = True
    is_off: bool = False
    caller_target: float | None = 1.25
    all_target: float | None = 1.6

    def command(self) -> rig.Command:
        return [rig.program("calls.c"), self.scenario, self.calls, self.threads, self.names, self.length]


def untargeted(title: str, scenario: str, calls: int, names: int = 200, length: int = 24) -> Case:
    return Case(title, scenario, calls, names=names, length=length, caller_target=None, all_target=None)


def off(title: str, *options: str) -> Case:
    return Case(title, "range", 40_000_000, options=options, is_off=True, caller_target=0.4, all_target=None)


CASES = [
    Case("Mark", "mark", 20_000_000),
    Case("Start or end", "range", 20_000_000),
    Case("Mark, 2 threads", "mark", 20_000_000, threads=2),
    Case("Start or end, 2 threads", "range", 20_000_000, threads=2),
    Case("Mark from reused buffers", "buffers"),
    Case("Mark from a buffer filled just before", "buffer"),
    Case("Mark, no launcher", "mark", launcher=False, caller_target=None),
    Case("Mark, 1 name", "mark", names=1),
    Case("Mark, 5-byte names", "mark", length=5),
    Case("Mark, 48-byte names", "mark", length=48),
    untargeted("Mark, 200-byte names", "mark", 4_000_000, length=200),
    untargeted("Mark, 20 names of 2,000 bytes", "mark", 1_000_000, names=20, length=2000),
    untargeted("Mark, 50,000 names", "mark", 5_000_000, names=50_000),
    Case("Mark, 200 domains", "domains"),
    Case("Start or end, with a stream", "stream"),
    Case("Start or end, nested 1,000 deep", "deep"),
    Case("Start or end, 1M open", "open", 20_000_000),
    Case("Start or end, all ended on another thread", "foreign", threads=2),
    Case("Start or end, 64 threads", "range", 25_600_000, threads=64),
    Case("Unique 100-byte mark", "unique", 4_000_000, length=100, caller_target=3, all_target=7),
    untargeted("Unique 2,000-byte mark", "unique", 200_000, length=2000),
    Case("Counter", "counter", caller_target=1.5, all_target=None),
    Case("Start or end, with two numeric arguments", "arguments", caller_target=1.5, all_target=None),
    Case("Start or end, in a task that is entered for it", "in-task", caller_target=1.5, all_target=None),
    Case("Register or free a region", "regions", caller_target=2, all_target=None),
    Case("Create a known domain", "create", caller_target=2, all_target=None),
    off("Paused", "--start-paused"),
    off("Filtered domain", "--mstx-domain-exclude=default"),
    Case(
        "Mark, `--clock monotonic`",
        "mark",
        4_000_000,
        options=["--clock=monotonic"],
        caller_target=None,
        all_target=None,
    ),
]


def against(ns: float, floor_ns: float, target: float | None) -> str:
    ratio = ns / floor_ns
    return f"{ratio:.2f}" + (
        "" if target is None else f" (**missed** {target})" if ratio > target else f" (met {target})"
    )


def calls(repeats: int, only: str) -> Iterator[rig.Table]:
    columns = ["Call", "Floor, ns", "Caller, ns", "x floor", "All CPU, ns", "x floor", "Bytes"]
    table = rig.Table("Recording from C", columns)
    for case in (case for case in CASES if only in case.title):
        measure = partial(rig.recorded, case.command(), case.options, case.launcher, case.is_off)
        floor, ours = rig.interleaved(repeats, partial(rig.on_floor, case.command()), measure)
        caller = [f"{ours['ns']:.1f}", against(ours["ns"], floor["ns"], case.caller_target)]
        whole = [f"{ours['all_ns']:.1f}", against(ours["all_ns"], floor["ns"], case.all_target)]
        table.rows.append([case.title, f"{floor['ns']:.1f}", *caller, *whole, f"{ours['bytes']:.1f}"])
    yield table


def footprint(repeats: int, only: str) -> Iterator[rig.Table]:
    table = rig.Table("The recorder's memory", ["Calls", "Threads", "Added to the program's peak, MiB"])
    for count, threads in [(10**6, 1), (10**8, 1), (10**9, 1), (128 * 10**6, 64)]:
        command = partial(Case, "", "range", threads=threads)
        floor, ours = (
            rig.on_floor(command(calls=400 * threads).command()),
            rig.recorded(command(calls=count).command()),
        )
        table.rows.append(
            [f"{count:,}", str(threads), f"{(ours['peak_kib'] - floor['peak_kib']) / 1024:.1f}"]
        )
    yield table


def latency(repeats: int, only: str) -> Iterator[rig.Table]:
    """Each time includes one reading of the monotonic clock, as the floor's rows show."""
    table = rig.Table("Single calls", ["Call", "Tool", "Mean, ns", "Median, ns", "p99.99, us", "Longest, us"])
    single = rig.program("single_calls.c")

    def add(title: str, times: int, command: rig.Command, floor_command: rig.Command) -> None:
        results = rig.interleaved(times, partial(rig.on_floor, floor_command), partial(rig.recorded, command))
        for tool, result in zip(["floor", "mstx"], results, strict=True):
            tail = [f"{result[key] / 1000:,.1f}" for key in ("p9999_ns", "max_ns")]
            table.rows.append([title, tool, f"{result['ns']:,.0f}", f"{result['p50_ns']:,.0f}", *tail])

    add("The first, which attaches", 3 * repeats, [single, "first", 1], [single, "first", 1])
    add("10 us apart, cold caches", 1, [single, "cold", 200_000], [single, "cold", 200_000])
    writer = "import os,sys\nf=os.open(sys.argv[1],os.O_WRONLY|os.O_CREAT);b=bytes(1<<22)\n"
    writer += "while True:\n for n in range(512): os.pwrite(f,b,n<<22)\n os.fsync(f)"
    with rig.scratch() as folder, rig.background([sys.executable, "-c", writer, folder / "bulk"]):
        add("1M a second beside a bulk writer", 1, [single, "paced", 60], [single, "paced", 10])
    yield table


def application(repeats: int, only: str) -> Iterator[rig.Table]:
    table = rig.Table("SQLite, slowed by recording", ["Rows in a range", "Calls a second", "Slowdown"])
    for rows in (20, 2):
        command = [rig.program("application.c", "", "-lsqlite3"), 100_000, rows]
        # The machine's noise is larger than the effect, and only ever adds time.
        plain, ours = rig.interleaved(
            20 * repeats, partial(rig.alone, command), partial(rig.recorded, command), pick=min
        )
        table.rows.append([str(rows), f"{1e9 / plain['ns']:,.0f}", f"{ours['ns'] / plain['ns'] - 1:.1%}"])
    yield table
