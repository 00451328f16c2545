"""The C header in each mode, compiler and language, and across files and shared objects."""

import pytest

from foreign import EVERY_CALL, NO_RESULTS, foreign_tool, transcript
from harness import INCLUDE, compile, run

STRICT = ["-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Wcast-qual"]
STANDARDS = ["c11", "c17", "c2x", "c++11", "c++14", "c++17", "c++20"]


def part(name, source="client/part.c", **options):
    return compile(source, flags=[f"-DPART={name}"], **options)


def symbols(path, *options):
    return {line.split()[0] for line in run(["nm", "-P", *options, path]).stdout.splitlines()}


@pytest.mark.native
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("std", STANDARDS)
@pytest.mark.parametrize("mode", ["header", "library", "disabled"])
def test_every_mode_builds_cleanly_and_works(compiler, std, mode):
    language = ["-x", "c++"] if "++" in std else []
    flags = [*STRICT, *language, "-O2", "-D_FORTIFY_SOURCE=2"]
    program = compile("client/every_call.c", mode=mode, compiler=compiler, std=std, flags=flags)
    assert transcript(program) == ([NO_RESULTS] if mode == "disabled" else EVERY_CALL)


@pytest.mark.parametrize("mode", ["header", "declarations", "disabled"])
def test_layouts_values_and_types(mode):
    compile("client/layout.c", mode=mode, object=True, flags=[f"-I{INCLUDE / 'mstx'}"])


def test_c_and_cpp_files_of_one_program_share_a_table():
    parts = [
        part("one", object=True),
        part("two", object=True),
        part("three", "client/part.cpp", object=True),
    ]
    program = compile("client/parts_main.c", *parts, link=["-lstdc++"])
    assert transcript(program) == ["attach", *["mark main 0", "mark one 0", "mark two 0", "mark three 0"] * 2]


def test_each_shared_object_attaches_once():
    parts = [part("one", shared=True), part("two", shared=True), part("three", mode="library", shared=True)]
    marks = ["mark main 0", "mark one 0", "mark two 0", "mark three 0"]
    first_round = [line for mark in marks for line in ("attach", mark)]
    assert transcript(compile("client/parts_main.c", link=parts)) == first_round + marks
    assert symbols(parts[0], "-D", "--defined-only") == {"one"}


def test_cpp_files_in_different_modes_keep_their_modes():
    modes = {"one": "disabled", "two": "header", "three": "library"}
    parts = [
        compile("client/part.cpp", mode=mode, object=True, flags=[f"-DPART={name}", "-O0"])
        for name, mode in modes.items()
    ]
    program = compile("client/parts_main.c", *parts, mode="library", link=["-lstdc++"])
    second_round = ["mark main 0", "mark two 0", "mark three 0"]
    assert transcript(program) == ["attach", "mark main 0", "attach", *second_round[1:], *second_round]


def test_disabled_calls_leave_nothing():
    assert symbols(part("one", mode="disabled", object=True), "--extern-only") == {"one"}


def test_declarations_define_nothing():
    unoptimised = compile("client/part.c", mode="declarations", object=True, flags=["-DPART=one", "-O0"])
    assert symbols(unoptimised, "--extern-only") - {"_GLOBAL_OFFSET_TABLE_"} == {"one", "mstxMarkA"}


def test_a_tool_may_define_the_functions_itself():
    tool = compile("client/own_functions.c", mode="declarations", shared=True)
    assert symbols(tool, "-D", "--defined-only") == {"mstxMarkA", "mstxGetToolId"}


def test_pause_reaches_the_collector(mode):
    lines = transcript(compile("client/pause.c", mode=mode), tool=foreign_tool(as_collector=True))
    assert [line for line in lines if line != "attach"] == [
        "pause",
        "mark hidden 0",
        "resume",
        "mark shown 0",
    ]


def test_pause_reaches_a_preloaded_collector(mode):
    lines = transcript(
        compile("client/pause.c", mode=mode), tool=None, preload=[foreign_tool(as_collector=True)]
    )
    assert [line for line in lines if line != "attach"] == [
        "pause",
        "mark hidden 0",
        "resume",
        "mark shown 0",
    ]


def test_pause_does_nothing_under_another_tool_or_none(mode):
    program = compile("client/pause.c", mode=mode)
    assert transcript(program) == ["attach", "mark hidden 0", "mark shown 0"]
    assert transcript(program, tool=None) == []


def test_disabled_pause_does_nothing():
    assert transcript(compile("client/pause.c", mode="disabled"), tool=foreign_tool(as_collector=True)) == []
