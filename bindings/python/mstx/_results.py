"""Reading a session from Python, through the `mstx` command."""

from __future__ import annotations

import contextlib
import html
import json
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pyarrow

# The list that a view's table shows, where that is not the first in its JSON.
_ROWS = {"ranks": "ranges", "host": "processes"}


def run(command: str, verb: str, path: Path, options: Sequence[str], *, warn: bool = True) -> str:
    """Return what the command prints. Its warnings, as of lost events, become Python's."""
    result = subprocess.run(
        [command, verb, path, *options],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip() or f"mstx {verb} ended with status {result.returncode}")
    for line in result.stderr.splitlines():
        if warn and line.startswith("mstx: warning: "):
            warnings.warn(line, RuntimeWarning, stacklevel=4)
    return result.stdout


def as_html(summary: str) -> str:
    return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(summary)}</pre>'


def report(command: str, path: Path, view: str, options: Sequence[str]) -> dict[str, Any]:
    verb, choice = ("memory", []) if view == "memory" else ("report", [f"--view={view}"])
    result: dict[str, Any] = json.loads(run(command, verb, path, [*choice, "--format=json", *options]))
    return result


def table(report: dict[str, Any], view: str, rows: str | None) -> pyarrow.Table:
    arrow = _arrow()
    lists = [key for key, value in report.items() if isinstance(value, list)]
    rows = rows or _ROWS.get(view) or (view if view in lists else lists[0])
    if rows not in lists:
        raise ValueError(f"the view {view} has no list {rows!r}: choose among {', '.join(lists)}")
    names = dict.fromkeys(name for row in report[rows] for name in row)
    return arrow.table({name: _column([row.get(name) for row in report[rows]]) for name in names})


def _column(values: list[Any]) -> pyarrow.Array:
    """Arguments may differ in type from row to row, which no column can. Such objects become JSON text."""
    arrow = _arrow()
    # Polars takes no struct without fields.
    if {} not in values:
        with contextlib.suppress(arrow.ArrowException, OverflowError):
            return arrow.array(values)
    return arrow.array([None if value is None else json.dumps(value, ensure_ascii=False) for value in values])


def export(command: str, path: Path, name: str, options: Sequence[str]) -> pyarrow.Table:
    arrow = _arrow()
    import pyarrow.dataset

    # Left to guess, it would read a host named 001 as the number 1.
    keys = pyarrow.dataset.partitioning(arrow.schema({"host": "string", "process": "string"}), flavor="hive")
    with tempfile.TemporaryDirectory() as folder:
        run(command, "export", path, ["--format=parquet", f"--table={name}", "--output", folder, *options])
        return pyarrow.dataset.dataset(folder, partitioning=keys).to_table()


def _arrow() -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(
            "tables need pyarrow: pip install pyarrow. report() gives a view without it"
        ) from error
    return pyarrow
