"""Finding a tool and calling it. Most tests run on both clients: the header's and the library's."""

import os
import shutil
import sys

import pytest

from foreign import EVERY_CALL, NO_RESULTS, foreign_tool, transcript
from harness import CLIENT_LIBRARY, LIB_DIR, compile, run, run_program

EXPORTS = """
    mstxMarkA mstxRangeStartA mstxRangeEnd mstxGetToolId
    mstxDomainCreateA mstxDomainDestroy mstxDomainMarkA mstxDomainRangeStartA mstxDomainRangeEnd
    mstxMemHeapRegister mstxMemHeapUnregister mstxMemRegionsRegister mstxMemRegionsUnregister
    mstxMemPermissionsAssign
"""
TWO_MARKS = ["attach", "mark one 0", "mark two 0"]
WARNING = "mstx: cannot load the tool in MSTX_INJECTION_PATH (correct or unset it): "


@pytest.fixture
def every_call(mode):
    return compile("client/every_call.c", mode=mode)


@pytest.fixture
def two_marks(mode):
    return compile("client/two_marks.c", mode=mode)


def test_the_library_exports_the_14_functions_under_its_soname():
    exported = run(["nm", "-D", "--defined-only", "-P", CLIENT_LIBRARY]).stdout.splitlines()
    assert sorted(line.split()[0] for line in exported) == sorted(EXPORTS.split())
    assert "soname: [libms_tools_ext.so]" in run(["readelf", "-d", CLIENT_LIBRARY]).stdout


def test_a_tool_gets_every_argument_and_the_program_every_result(every_call):
    assert transcript(every_call) == EVERY_CALL


@pytest.mark.parametrize("tool", [None, ""])
def test_without_a_tool_calls_return_zero(every_call, two_marks, tool):
    assert transcript(every_call, tool=tool) == [NO_RESULTS]
    assert transcript(two_marks, tool=tool) == []


def test_a_tool_that_refuses_is_asked_once_and_never_called(every_call):
    assert transcript(every_call, env={"FOREIGN_TOOL": "refuse"}) == ["attach", NO_RESULTS]


def test_slots_that_a_tool_leaves_alone_do_nothing(every_call):
    assert transcript(every_call, env={"FOREIGN_TOOL": "core"}) == [*EVERY_CALL[:4], "end 0", NO_RESULTS]


def test_a_preloaded_tool_is_found(every_call):
    assert transcript(every_call, tool=None, preload=[foreign_tool()]) == EVERY_CALL


@pytest.mark.native
def test_the_variable_wins_over_a_preloaded_tool(two_marks):
    result = run_program(two_marks, tool=LIB_DIR / "libprint_tool.so", preload=[foreign_tool()])
    assert (result.stdout, result.stderr) == ("", "mark 0 'one' 0x0\nmark 0 'two' 0x0\n")


def test_an_unloadable_tool_costs_one_line_and_a_preloaded_one_takes_over(two_marks):
    result = run_program(two_marks, tool="/no/such\n\x1b[2Jtool.so", preload=[foreign_tool()])
    reason = "/no/such??[2Jtool.so: cannot open shared object file: No such file or directory\n"
    assert result.stderr == WARNING + reason
    assert result.stdout.splitlines() == TWO_MARKS


def test_a_library_that_is_no_tool_costs_one_line(two_marks):
    result = run_program(two_marks, tool="libm.so.6")
    (line,) = result.stderr.splitlines()
    assert line.startswith(WARNING)
    assert line.endswith("undefined symbol: InitInjectionMstx")


@pytest.mark.native
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_setgid_program_ignores_the_variable(two_marks, tmp_path):
    program = shutil.copy(two_marks, tmp_path)
    os.chown(program, -1, os.getegid() + 1)
    os.chmod(program, 0o2710)
    lines = transcript(program)
    if "secure" not in lines:
        pytest.skip("the set-group-id bit has no effect here")
    assert lines == ["secure"]


def test_the_library_stays_attached_across_dlclose():
    program = compile("client/reopen.c", mode="declarations")
    assert transcript(program, CLIENT_LIBRARY) == ["attach", "mark opened 0", "mark opened 0"]


@pytest.mark.native
def test_ctypes():
    script = """if True:
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        library.mstxRangeStartA.restype = ctypes.c_uint64
        ids = [library.mstxRangeStartA(name, None) for name in (b"a", b"b")]
        library.mstxRangeEnd(ctypes.c_uint64(ids[1]))
    """
    lines = transcript(sys.executable, "-c", script, CLIENT_LIBRARY)
    assert lines == ["attach", "start a 0", "start b 0", "end 0x100000001"]


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("call", ["attach", "mark main 0"]),
        ("call-from-constructor", ["attach", "mark main 0"]),
        ("join-a-caller", ["attach", "mark main 0"]),
        ("fork-on-another-thread", ["attach", "mark main 0"]),
        ("fork", ["attach", "mark main 0"] * 2),
        ("other-threads", ["attach", *["mark first 0"] * 5]),
    ],
)
def test_while_a_tool_attaches(mode, scenario, expected):
    program = compile("client/attaching.c", mode=mode, link=["-rdynamic"])
    assert transcript(program, scenario) == expected


def test_the_collector_is_told_of_events_that_came_too_early(mode):
    program = compile("client/attaching.c", mode=mode, link=["-rdynamic"])
    lines = transcript(program, "call", tool=foreign_tool(as_collector=True))
    assert [line for line in lines if line != "pause"] == ["attach", "dropped 0x1", "mark main 0"]
