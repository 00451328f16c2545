"""The guards of mstx.hpp, seen by a tool, and the C and C++ examples."""

from collections import Counter

import pytest

from foreign import foreign_tool, transcript
from harness import COLLECTOR, EXAMPLES, LIB_DIR, compile, run_program

DOMAIN = "0xd0000000d"
HEAP = "0xe0000000e"
STRICT = ["-Wpedantic", "-Wshadow", "-Wconversion", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]


@pytest.fixture
def guards(mode):
    return compile("client/guards.cpp", mode=mode, flags=["-O0"])


def test_scopes_end_in_reverse_even_when_unwinding(guards):
    assert transcript(guards, "scopes", tool=foreign_tool(as_collector=True)) == [
        "attach",
        "start scopes 0",
        "domain_create net",
        f"domain_start {DOMAIN} throws 0",
        "start a 0",
        f"domain_start {DOMAIN} b 0x51",
        f"domain_end {DOMAIN} 0x300000003",
        "end 0x200000002",
        f"domain_end {DOMAIN} 0x100000001",
        f"domain_mark {DOMAIN} unwinds 0x52",
        f"domain_destroy {DOMAIN}",
        "pause",
        "resume",
        f"mark {0x1003} 0",
        "end 0",
    ]


def test_a_moved_range_ends_once(guards):
    assert transcript(guards, "moves") == [
        "attach",
        "start first 0",
        "start second 0",
        "mark self-assigned 0",
        "end 0x100000001",
        "mark assigned 0",
        "mark on a thread 0",
        "end 0",
        "start early 0",
        "end 0x200000002",
        "mark done 0",
    ]


@pytest.mark.parametrize(
    ("env", "refs"),
    [
        ({}, ["[0x1 0xf0]", "[0x1 0xf0]", "[0x1 0xf1]", "[0x1 0xf0]"]),
        ({"FOREIGN_TOOL_GIVES_NO_HANDLES": 1}, ["[0 0x1000]", "[0 0x1100]", "[0 0x1200]", "[0 0x9000]"]),
    ],
    ids=["by-handle", "by-address"],
)
def test_pool_guards_unregister_once(guards, env, refs):
    region, first, second, loose = refs
    assert transcript(guards, "pools", env=env) == [
        "attach",
        "domain_create pool",
        f"heap_register {DOMAIN} 0 0 [0x3 0x1000 0x800]",
        f"regions_register {DOMAIN} {HEAP} 0 [0x3 0x1000 0x10]",
        f"permissions {DOMAIN} 0x3 {region}",
        f"regions_register {DOMAIN} {HEAP} 0 [0x3 0x1100 0x20] [0x3 0x1200 0x30]",
        f"permissions {DOMAIN} 0x4 {first} 0x4 {second}",
        f"regions_register {DOMAIN} 0 0 [0x5 0x9000 0x40]",
        f"regions_unregister {DOMAIN} {loose}",
        f"regions_unregister {DOMAIN} {first} {second}",
        f"regions_unregister {DOMAIN} {region}",
        f"heap_unregister {DOMAIN} {HEAP}",
    ]


@pytest.mark.parametrize("collector_is_loaded", [False, True])
def test_another_tool_gets_plain_ranges(guards, collector_is_loaded):
    tools = {"tool": None, "preload": [foreign_tool(), COLLECTOR]} if collector_is_loaded else {}
    assert transcript(guards, "additions", **tools) == [
        "attach",
        "domain_create net",
        "start scoped 0",
        f"domain_start {DOMAIN} moved 0x51",
        f"domain_end {DOMAIN} 0x100000001",
        "mark marked 0",
        f"regions_register {DOMAIN} 0 0 [0 0x1000 0x10]",
        f"regions_unregister {DOMAIN} [0 0x1000]",
        "end 0",
    ]


@pytest.mark.native
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_functions_are_named_with_their_classes(compiler):
    lines = transcript(compile("client/names.cpp", compiler=compiler, flags=STRICT))
    assert [line.split()[1] for line in lines if line.startswith("start")] == [
        "app::Cache::Cache",
        "app::Cache::run",
        "app::Cache::run::operator()",
        "app::Script::Script",
        "app::Script::run",
        "app::Cache::operator<",
        "plain",
        "app::Cache::~Cache",
    ]


@pytest.mark.parametrize("part", ["scopes", "moves", "pools", "additions"])
def test_guards_need_no_tool(guards, part):
    assert transcript(guards, part, tool=None) == []


@pytest.mark.native
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(("std", "mode"), [("c++11", "header"), ("c++17", "disabled"), ("c++20", "library")])
def test_the_wrapper_builds_cleanly(compiler, std, mode):
    flags = [*STRICT, "-DPART=one", "-fno-exceptions", "-fno-rtti"]
    compile("client/part.cpp", compiler=compiler, std=std, mode=mode, flags=flags, object=True)


def calls(example):
    """How often an example makes each call, and starts each range."""
    result = run_program(compile(EXAMPLES / example), tool=LIB_DIR / "libprint_tool.so")
    lines = result.stderr.splitlines()
    names = Counter(line.split("'")[1] for line in lines if "'" in line)
    return result.stdout, names, Counter(line.split()[0] for line in lines)


def test_the_c_example():
    output, names, functions = calls("pipeline.c")
    assert output.startswith("encoded 200 frames")
    work = {name: count for name, count in names.items() if not name.startswith("wait for")}
    per_frame = dict.fromkeys(["frame", "decode", "filter", "equalise", "encode"], 200)
    assert work == per_frame | {"blur": 264, "key frame": 8}
    assert functions["range_start"] == functions["range_end"]
    assert functions["regions_register"] == functions["regions_unregister"] == 200


def test_the_cpp_example():
    output, names, functions = calls("sort.cpp")
    assert output == "the median of 200000 numbers is 1075217194\n"
    assert names == {"generate": 1, "queued": 4, "sort_chunk": 4, "chunks sorted": 1, "merge": 3}
    assert functions["range_end"] == 12
    assert functions["regions_register"] == functions["regions_unregister"] == 4
