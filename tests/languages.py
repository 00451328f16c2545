"""Builds the Rust test programs and the Python module, which `cargo build` leaves out."""

import functools
import os
import shutil
import subprocess
import sys
import textwrap

from harness import BUILD_DIR, CACHE, ROOT, run

# One build of the module serves every Python from 3.10.
PYTHON = os.environ.get("MSTX_TEST_PYTHON", sys.executable)


def _cargo_build(artefact, destination, *arguments):
    """Builds into the build folder, and copies the result out before other features overwrite it."""
    profile = "dev" if BUILD_DIR.name == "debug" else BUILD_DIR.name
    options = ["--quiet", "--profile", profile, "--target-dir", BUILD_DIR.parent]
    subprocess.run(["cargo", "build", *options, *arguments], cwd=ROOT, check=True)
    destination.parent.mkdir(parents=True, exist_ok=True)
    # Replaced, not rewritten, since another test run may have it mapped.
    os.replace(shutil.copy(BUILD_DIR / artefact, f"{destination}.{os.getpid()}"), destination)
    return destination


@functools.cache
def rust_example(name, *, file=None, features="tracing"):
    """Builds an example target of the mstx crate, and returns its path."""
    file = file or name
    arguments = ["-p", "mstx", "--example", name, "--features", features]
    return _cargo_build(f"examples/{file}", CACHE / "rust" / features / file, *arguments)


@functools.cache
def python_path():
    """A folder that holds the package `mstx`, without the command."""
    package = CACHE / "python" / "mstx"
    for stale in package.glob("*.py"):
        stale.unlink()
    shutil.copytree(ROOT / "bindings" / "python" / "mstx", package, dirs_exist_ok=True)
    _cargo_build("libmstx_python.so", package / "_native.abi3.so", "-p", "mstx-python")
    return package.parent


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
