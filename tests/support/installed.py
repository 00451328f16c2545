"""Uses an installed `mstx` command, SDK or Python package as its user would, away from the checkout."""

import json
import shlex
import shutil
import tempfile

from harness import PROGRAMS, run

USER = PROGRAMS / "sdk"


def event_names(command, folder):
    lines = run([command, "export", folder, "--format", "jsonl", "--output", "-"]).stdout.splitlines()
    return [json.loads(line)["name"] for line in lines]


def recorded_names(command, scratch, *program, env=None):
    """Records a program with the `mstx` at `command`, and returns the names of its events."""
    folder = tempfile.mkdtemp(dir=scratch)
    run([command, "collect", "--quiet", "--output", folder, "--", *program], cwd=scratch, env=env)
    return event_names(command, folder)


def needs_library(program):
    return "libms_tools_ext.so" in run(["readelf", "--dynamic", program]).stdout


def check_cmake_project(command, prefix, scratch):
    source, build = shutil.copytree(USER, scratch / "cmake-source"), scratch / "cmake-build"
    run(["cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"])
    run(["cmake", "--build", build])
    for mode in ("header", "library"):
        assert needs_library(build / mode) == (mode == "library")
        assert recorded_names(command, scratch, build / mode) == [mode]


def check_pkg_config_project(command, prefix, scratch):
    search = {"PKG_CONFIG_PATH": prefix / "lib64" / "pkgconfig"}
    version = run(["pkg-config", "--modversion", "mstx"], env=search).stdout
    assert f"mstx {version}" == run([command, "--version"]).stdout
    flags = shlex.split(run(["pkg-config", "--cflags", "--libs", "mstx"], env=search).stdout)
    source = shutil.copy(USER / "user.c", scratch)
    for mode, defines in [("header", []), ("library", ["-DMSTX_NO_IMPL"])]:
        program = scratch / mode
        run(["cc", *defines, source, *flags, "-o", program])
        assert needs_library(program) == (mode == "library")
        assert recorded_names(command, scratch, program, env={"LD_LIBRARY_PATH": prefix / "lib64"}) == [mode]


def check_python_environment(environment, scratch):
    """Checks a virtual environment that has the distribution and is not activated."""
    python, command = environment / "bin" / "python", environment / "bin" / "mstx"
    assert command.read_bytes()[:4] == b"\x7fELF"
    marking = "import mstx; mstx.mark('launched', None)"
    assert recorded_names(command, scratch, python, "-c", marking) == ["launched"]
    block = "import mstx\nwith mstx.collect('block'): mstx.mark('inside')"
    run([python, "-c", block], cwd=scratch, env={"PATH": scratch})
    assert event_names(command, scratch / "block") == ["inside"]
