"""The build backend: maturin, plus the `mstx` command.

maturin builds a module or a binary, but not both. So the command is built here and handed over as wheel data,
which installers put on PATH as it is, with no Python wrapper.

MSTX_WHEEL_COMMAND names a binary that is already built, as a cross build needs.
"""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import maturin

# As in pyproject.toml. It exists only during a hook, so a bare `maturin build` cannot omit the command.
_DATA = Path("target/wheel-data")


def _build_command() -> str:
    result = subprocess.run(
        ["cargo", "build", "--release", "--package=mstx-cli", "--message-format=json-render-diagnostics"],
        stdout=subprocess.PIPE,
        check=True,
    )
    messages = map(json.loads, result.stdout.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


@contextlib.contextmanager
def _wheel_data(*, with_command: bool) -> Iterator[None]:
    if not shutil.which("cargo"):
        raise SystemExit("building mstx-rs needs cargo: install Rust, or install a built wheel")
    os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
    scripts = _DATA / "scripts"
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        if with_command:
            shutil.copy(os.environ.get("MSTX_WHEEL_COMMAND") or _build_command(), scripts / "mstx")
        yield
    finally:
        shutil.rmtree(_DATA)


@_wheel_data(with_command=True)
def build_wheel(*args: Any, **kwargs: Any) -> str:
    return maturin.build_wheel(*args, **kwargs)


@_wheel_data(with_command=True)
def build_editable(*args: Any, **kwargs: Any) -> str:
    return maturin.build_editable(*args, **kwargs)


@_wheel_data(with_command=False)
def build_sdist(*args: Any, **kwargs: Any) -> str:
    return maturin.build_sdist(*args, **kwargs)


@_wheel_data(with_command=False)
def prepare_metadata_for_build_wheel(*args: Any, **kwargs: Any) -> str:
    return maturin.prepare_metadata_for_build_wheel(*args, **kwargs)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
