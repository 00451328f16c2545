"""Builds the Rust test programs and the Python module, which `cargo build` leaves out."""

import contextlib
import fcntl
import functools
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

from harness import BUILD_DIR, CACHE, MSTX, ROOT, run

# One build of the module serves every Python from 3.10.
PYTHON = os.environ.get("MSTX_TEST_PYTHON", sys.executable)


CARGO_OPTIONS = [
    f"--profile={'dev' if BUILD_DIR.name == 'debug' else BUILD_DIR.name}",
    f"--target-dir={BUILD_DIR.parent}",
]
# Each pytest-xdist worker has its own copies.
COPIES = CACHE / "languages" / os.environ.get("PYTEST_XDIST_WORKER", "main")


@contextlib.contextmanager
def _building_into(name):
    """Gives an empty folder, and keeps other workers from overwriting a result before it is copied there."""
    folder = COPIES / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with open(COPIES.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


@functools.cache
def rust_example(name, *, file=None, features="tracing"):
    """Builds an example target of the mstx crate, and returns its path."""
    arguments = ["-p", "mstx", "--example", name, "--features", features]
    with _building_into(f"{name}-{features}") as folder:
        subprocess.run(["cargo", "build", "--quiet", *CARGO_OPTIONS, *arguments], cwd=ROOT, check=True)
        return Path(shutil.copy(BUILD_DIR / "examples" / (file or name), folder))


@functools.cache
def wheel():
    """Builds the wheel around the command under test, and returns its path."""
    env = os.environ | {"MSTX_WHEEL_COMMAND": str(MSTX), "MATURIN_PEP517_ARGS": shlex.join(CARGO_OPTIONS)}
    # Older versions of the backend look for maturin only on PATH.
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    with _building_into("wheel") as folder:
        options = ["--quiet", "--no-build-isolation", "--no-deps", "--no-index", "--wheel-dir", folder]
        subprocess.run([sys.executable, "-m", "pip", "wheel", *options, ROOT], env=env, check=True)
    [path] = folder.iterdir()
    return path


@functools.cache
def python_path():
    """A folder that holds the package `mstx`, without the command."""
    with zipfile.ZipFile(wheel()) as archive, _building_into("python") as folder:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith("mstx/")])
    return folder


def python_environment(extra=None):
    """Finds the package and the command, and turns on the interpreter's own checks."""
    path = f"{BUILD_DIR}:{os.environ['PATH']}"
    return {"PYTHONPATH": python_path(), "PATH": path, "PYTHONDEVMODE": 1} | (extra or {})


def run_python(code, *args, tool=None, env=None, **options):
    """Runs code after `import mstx`, and returns the lines of stdout. Stderr must be empty.

    The code may use `raises(kind, text, function, ...)`.
    """
    prelude = """
        import mstx, sys
        def raises(kind, text, function, /, *args, **kwargs):
            try:
                function(*args, **kwargs)
            except kind as error:
                assert text in str(error), error
            else:
                raise AssertionError(f"{function} took {args} {kwargs}")
    """
    script = textwrap.dedent(prelude) + textwrap.dedent(code)
    env = python_environment(env) | ({"MSTX_INJECTION_PATH": tool} if tool else {})
    result = run([PYTHON, "-u", "-c", script, *args], env=env, **options)
    assert result.stderr == ""
    return result.stdout.splitlines()
