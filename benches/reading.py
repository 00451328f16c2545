"""How fast, and in how much memory, each command reads a trace."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import lttng
import rig

MILLION = 1_000_000
REPORT = ["report"]
VIEWS = [["report", "--view", view] for view in ("tree", "threads", "steps", "ranks", "open")]
CALLS = ["report", "--view", "calls"]


def exports(*formats: str, output: str = "OUTPUT") -> list[list[str]]:
    return [["export", "--format", name, "--output", output] for name in formats]


# A title, the arguments of calls.c, the ranks that run it, and the commands to time.
TRACES: list[tuple[str, tuple[str, int, int, int, int], int, list[list[str]]]] = [
    (
        "Steps",
        ("steps", 100 * MILLION, 2, 200, 24),
        1,
        [
            REPORT,
            *VIEWS,
            *exports("perfetto", "parquet", "csv", "html"),
            *exports("perfetto", "csv", output="/dev/null"),
        ],
    ),
    (
        "Steps",
        ("steps", 10 * MILLION, 2, 200, 24),
        1,
        [
            REPORT,
            ["diff", "TRACE"],
            ["archive", "--output", "OUTPUT"],
            *exports("perfetto", "parquet", "csv", "jsonl", "chrome", "folded", "msprof", "html"),
        ],
    ),
    ("Steps", ("steps", 2000, 1, 200, 24), 1, [REPORT, *exports("html")]),
    ("Marks", ("mark", 10, 1, 200, 24), 1, [REPORT]),
    ("Steps on one thread", ("steps", 100 * MILLION, 1, 200, 24), 1, [REPORT]),
    ("64 threads", ("steps", 128 * MILLION, 64, 200, 24), 1, [REPORT]),
    ("50,000 names", ("range", 20 * MILLION, 2, 50_000, 24), 1, [REPORT, *exports("perfetto")]),
    ("Nested 1,000 deep", ("deep", 20 * MILLION, 2, 200, 24), 1, [REPORT, VIEWS[0]]),
    ("1M open", ("open", 20 * MILLION, 1, 200, 24), 1, [REPORT]),
    (
        "10M tasks, 100,000 alive",
        ("tasks", 20 * MILLION, 1, 200, 24),
        1,
        [REPORT, *VIEWS, CALLS, *exports("perfetto", "parquet", "html")],
    ),
    ("All ended on another thread", ("foreign", 100 * MILLION, 2, 200, 24), 1, [REPORT]),
    (
        "Two arguments",
        ("arguments", 20 * MILLION, 1, 200, 24),
        1,
        [REPORT, [*REPORT, "--arg", "batch>9"], CALLS, *exports("perfetto", "parquet", "csv", "html")],
    ),
    ("Counters", ("counter", 20 * MILLION, 1, 200, 24), 1, [[*REPORT, "--view", "counters"]]),
    (
        "Unique 100-byte names",
        ("unique", 10 * MILLION, 1, 1, 100),
        1,
        [REPORT, *exports("perfetto", "parquet")],
    ),
    ("1,024 ranks", ("steps", 20_000, 1, 200, 24), 1024, [REPORT, VIEWS[3], *exports("parquet", "html")]),
    ("1,000 live regions", ("regions", 20 * MILLION, 1, 1000, 24), 1, [["memory"]]),
    ("1M live regions", ("regions", 20 * MILLION, 1, MILLION, 24), 1, [["memory"]]),
]


def timed(trace: Path, words: Sequence[str]) -> rig.Figures:
    with rig.scratch() as folder:
        places: dict[str, object] = {"OUTPUT": folder / "output", "TRACE": trace}
        command = [rig.MSTX, words[0], trace, *(places.get(word, word) for word in words[1:])]
        # A child of Python would inherit its peak.
        peak = ["time", "--format", "%M", "--output", folder / "peak"]
        result = rig.run(["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *peak, *command])
        return {"wall_ns": result.wall_ns, "peak_mib": int((folder / "peak").read_text()) / 1024}


def babeltrace_rate(repeats: int) -> float:
    """Events a second that babeltrace2 decodes and throws away."""
    events = 10 * MILLION
    with lttng.daemon(), rig.scratch() as folder:
        lttng.record(folder, ["steps", events, 2, 200, 24])
        command = ["babeltrace2", "--output-format=dummy", folder]
        [result] = rig.interleaved(min(repeats, 3), lambda: {"wall_ns": rig.run(command).wall_ns})
    return events / result["wall_ns"] * 1e9


def reading(repeats: int, only: str) -> Iterator[rig.Table]:
    peer = babeltrace_rate(repeats)
    columns = ["Trace", "Events", "Command", "Seconds", "M events/s", "x babeltrace2", "Peak MiB"]
    table = rig.Table(f"Reading (babeltrace2: {peer / MILLION:.1f}M events/s)", columns)
    for title, arguments, ranks, commands in (trace for trace in TRACES if only in trace[0]):
        with rig.scratch() as trace:
            each_rank = ["sh", "-c", 'for rank in $(seq 0 $0); do RANK=$rank "$@"; done', ranks - 1]
            rig.record(trace, [*each_rank, rig.program("calls.c"), *arguments])
            events = rig.events_in(trace)
            for words in commands:
                [result] = rig.interleaved(min(repeats, 3), partial(timed, trace, words))
                rate = events / result["wall_ns"] * 1e9
                shown = " ".join(words).replace(" --output OUTPUT", "").replace(" TRACE", "")
                speed = [f"{rate / MILLION:.1f}", f"{rate / peer:.1f}"] if events >= MILLION else ["", ""]
                seconds, peak = f"{result['wall_ns'] / 1e9:.3f}", f"{result['peak_mib']:.0f}"
                table.rows.append([title, f"{events:,}", f"`{shown}`", seconds, *speed, peak])
    yield table
