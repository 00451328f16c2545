"""Recording a part of a program with no launcher.

Modules that only this needs are imported on use, to keep `import mstx` quick.
"""

from __future__ import annotations

import errno
import os
import time
import warnings
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from pathlib import Path

    import pyarrow

_TOOL = "MSTX_INJECTION_PATH"
_OUTPUT = "MSTX_OUTPUT"

# The collector that this module attached. If the environment did, children find it there already.
_attached_library: str | None = None


class collect:
    """Record a with block, and the processes started in it, into a new session folder in `directory`.

    If the process is being recorded already, the block warns and leaves that recording as it is.
    Once the block is over, the object shows its summary when displayed, and gives its results as tables.
    """

    path: Path | None
    """The session folder, from the start of the block. It is None under another tool."""

    def __init__(self, directory: str | os.PathLike[str] = ".") -> None:
        self._directory = os.path.abspath(os.fsdecode(directory))
        self._entered = False
        self._saved_environment: dict[str, str | None] = {}
        self.path = None

    def __enter__(self) -> collect:
        if self._entered:
            raise RuntimeError("this collect() is in use: make a new one for each block")
        if not _native.is_attached():
            _attach_collector()
        if _native.has_collector():
            self._begin()
        else:
            self._stand_aside(f"another msTX tool (id {_native.get_tool_id():#x}) is attached", None)
        self._entered = True
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered = False
        if self._saved_environment:
            _native.end_session()
            _swap_environment(self._saved_environment)
            self._saved_environment = {}

    def report(self, view: str = "summary", *options: str) -> dict[str, Any]:
        """Return the JSON of a view of `mstx report`, or of `memory`. The options are the command's."""
        from . import _results

        return _results.report(*self._source(), view, options)

    def table(self, view: str = "summary", *options: str, rows: str | None = None) -> pyarrow.Table:
        """Return a view as an Arrow table. `rows` chooses another of the lists in its JSON."""
        from . import _results

        return _results.table(_results.report(*self._source(), view, options), view, rows)

    def events(self, *options: str, table: str = "events") -> pyarrow.Table:
        """Return the marks and ranges, or another table of `mstx export`, as an Arrow table."""
        from . import _results

        return _results.export(*self._source(), table, options)

    def __repr__(self) -> str:
        if self._entered or self.path is None:
            return f"<mstx.collect into {self.path or self._directory}>"
        from . import _results

        try:
            command, path = self._source()
            return _results.run(command, "report", path, [], warn=False).rstrip()
        except (RuntimeError, OSError) as error:
            return f"<mstx.collect into {self.path}: {error}>"

    def _repr_html_(self) -> str:
        from . import _results

        return _results.as_html(repr(self))

    def _source(self) -> tuple[str, Path]:
        if self.path is None:
            raise RuntimeError(
                "there is no recording to read: the block has not run, or another tool has its events"
            )
        return _find_command(), self.path

    def _begin(self) -> None:
        import tempfile
        from pathlib import Path

        os.makedirs(self._directory, exist_ok=True)
        folder = tempfile.mkdtemp(prefix=time.strftime("mstx-%Y%m%d-%H%M%S-"), dir=self._directory)
        try:
            _native.begin_session(folder)
        except OSError as error:
            if not os.listdir(folder):
                os.rmdir(folder)
            if error.errno != errno.EBUSY:
                raise
            outer = os.environ.get(_OUTPUT)
            self._stand_aside("this process is already being recorded", Path(outer) if outer else None)
        else:
            self.path = Path(folder)
            tool = _attached_library or os.environ.get(_TOOL)
            self._saved_environment = _swap_environment({_TOOL: tool, _OUTPUT: folder})

    def _stand_aside(self, reason: str, path: Path | None) -> None:
        self.path = path
        message = f"{reason}, so the events go to {path or 'that tool'} and not to {self._directory}"
        warnings.warn(message, RuntimeWarning, stacklevel=4 if _native.has_collector() else 3)


def _attach_collector() -> None:
    global _attached_library
    library = _find_collector()
    # A stray output variable would start a recording as the collector attaches.
    saved = _swap_environment({_OUTPUT: None})
    try:
        _native.attach(library)
    finally:
        _swap_environment(saved)
    _attached_library = library


def _find_command() -> str:
    """The command that was installed with this package, which need not be on PATH, or else the one there."""
    import shutil
    from importlib import metadata

    site = os.path.dirname(os.path.dirname(__file__))
    for distribution in metadata.distributions(name="mstx-rs", path=[site]):
        for file in distribution.files or []:
            if file.name == "mstx" and (command := shutil.which(os.path.join(site, file))):
                return command
    if command := shutil.which("mstx"):
        return command
    raise RuntimeError("mstx.collect needs the mstx command: reinstall mstx-rs, or put mstx on PATH")


def _find_collector() -> str:
    """Have the mstx command unpack the collector that it carries."""
    import subprocess

    command = _find_command()
    result = subprocess.run(
        [command, "install-sdk", "--print-collector"], stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode != 0:
        reason = os.fsdecode(result.stderr).strip().partition("\n")[0] or f"status {result.returncode}"
        raise RuntimeError(f"{command} could not unpack the collector: {reason}")
    return os.fsdecode(result.stdout.removesuffix(b"\n"))


def _swap_environment(values: dict[str, str | None]) -> dict[str, str | None]:
    """Set these variables, or unset those that are None. Return what undoes that."""
    previous = {name: os.environ.get(name) for name in values}
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return previous
