"""What a call costs through each interface, beside the peers."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import chart
import lttng
import rig

RUST = rig.WORK / "rust" / "release" / "examples" / "mstx-bench"
PYTHON = [sys.executable, rig.PROGRAMS / "calls.py"]
TRACY = {"TRACY_NO_INVARIANT_CHECK": 1}

CommandFor = Callable[[str], rig.Command]


def interfaces(repeats: int, only: str) -> Iterator[rig.Table]:
    rig.run(
        ["cargo", "build", "--release", "--examples", "--target-dir", rig.WORK / "rust"],
        cwd=rig.ROOT / "benches" / "rust",
    )
    header = rig.program("calls.c")
    linking = ["-DMSTX_NO_IMPL", f"-L{rig.RELEASE}", f"-Wl,-rpath,{rig.RELEASE}", "-lms_tools_ext"]
    library = rig.program("calls.c", "calls-library", *linking)

    def c(program: object, calls: int = 20_000_000) -> CommandFor:
        return lambda scenario: [program, scenario, calls, 1, 200, 24]

    def rust(name: str, calls: int) -> CommandFor:
        return lambda scenario: [RUST, scenario, calls, name]

    def python(module: str) -> CommandFor:
        return lambda scenario: [*PYTHON, scenario, 2_000_000, module]

    def from_lttng(command: rig.Command) -> rig.Figures:
        return lttng.recorded(command[1:])

    # Each has a way to run with no tool and a way to record, or None.
    Way = Callable[[rig.Command], rig.Figures] | None
    entries: list[tuple[str, CommandFor, Way, Way]] = [
        ("The floor", c(header), None, rig.on_floor),
        ("mstx, C header", c(header), rig.alone, rig.recorded),
        ("mstx, C library", c(library), rig.alone, rig.recorded),
        ("mstx, C++", c(rig.program("calls.cpp")), rig.alone, rig.recorded),
        ("mstx, Rust literal or `&CStr`", rust("mstx", 20_000_000), rig.alone, rig.recorded),
        ("mstx, Rust `&str`", rust("mstx-str", 20_000_000), rig.alone, rig.recorded),
        ("Tracy", rust("tracy", 4_000_000), None, partial(rig.alone, env=TRACY)),
        ("fastrace", rust("fastrace", 4_000_000), None, rig.alone),
        ("LTTng-UST", c(header, 2_000_000), None, from_lttng),
        ("`tracing` with an empty layer", rust("tracing-registry", 2_000_000), rig.alone, None),
        ("mstx, `tracing` layer", rust("mstx-layer", 2_000_000), rig.alone, rig.recorded),
        ("tracing-chrome", rust("tracing-chrome", 400_000), None, rig.alone),
        ("mstx, Python", python("mstx"), rig.alone, rig.recorded),
        ("nvtx, Python", python("nvtx"), rig.alone, None),
    ]
    entries = [entry for entry in entries if only in entry[0]]
    measures = {
        (title, column, scenario): partial(way, command(scenario))
        for title, command, *ways in entries
        for column, way in enumerate(ways)
        for scenario in ("mark", "range")
        if way is not None
    }
    with lttng.daemon():
        results = dict(zip(measures, rig.interleaved(repeats, *measures.values()), strict=True))

    def cell(title: str, column: int, scenario: str, key: str = "ns") -> str:
        result = results.get((title, column, scenario))
        # LTTng's daemon does its writing, and is not this command's child.
        if result is None or (key == "all_ns" and title == "LTTng-UST"):
            return ""
        return f"{result[key] * (2 if scenario == 'range' else 1):.{2 if result[key] < 5 else 1}f}"

    columns = [
        "No tool: mark",
        "start + end",
        "Recording: mark",
        "start + end",
        "All CPU: mark",
        "start + end",
    ]
    table = rig.Table("Each interface and its peers, in ns", ["Interface", *columns])
    for title, *_ in entries:
        kinds = [(0, "ns"), (1, "ns"), (1, "all_ns")]
        table.rows.append(
            [title, *(cell(title, way, call, key) for way, key in kinds for call in ("mark", "range"))]
        )
    shown = ["The floor", "mstx, C header", "mstx, Python", "Tracy", "fastrace", "LTTng-UST"]
    bars = {title: 2 * results[title, 1, "range"]["ns"] for title in shown if (title, 1, "range") in results}
    (rig.WORK / "performance.svg").write_text(
        chart.bars("Recording one range, in ns on the calling thread", bars)
    )
    yield table


def python_calls(repeats: int, only: str) -> Iterator[rig.Table]:
    table = rig.Table("Python, in ns for a whole range or a sample", ["Call", "No tool", "Recording"])
    for title, scenario, calls in [
        ("A range", "range", 2),
        ("A range in an asyncio task", "task", 2),
        ("A range with two arguments", "arguments", 2),
        ("A counter", "counter", 1),
    ]:
        if only in title:
            command = [*PYTHON, scenario, 2_000_000, "mstx"]
            results = rig.interleaved(repeats, partial(rig.alone, command), partial(rig.recorded, command))
            table.rows.append([title, *(f"{calls * result['ns']:.0f}" for result in results)])
    yield table
