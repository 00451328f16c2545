"""The Rust crate, as a tool that is not ours sees it. The scenarios are in programs/rust."""

import subprocess

import pytest

from foreign import foreign_tool, transcript
from harness import ROOT, run
from languages import run_python, rust_example

pytestmark = pytest.mark.native

NET = "0xd0000000d"
HEAP = "0xe0000000e"
EVERYTHING = "messages,ranges,memory,attribute,values,tasks,span-tree,layer,layer-fields,pausing,laziness"


def calls(scenario, **options):
    attach, *lines = transcript(rust_example("test-scenarios"), scenario, **options)
    assert attach == "attach"
    return lines


def test_every_form_of_message():
    assert calls("messages") == [
        "mark literal 0",
        "mark step 3 of 10 0",
        "mark captured 3 0",
        "mark {braces} 0",
        r"mark literal\0nul 0",
        r"mark a\0b 0",
        "mark test_scenarios::messages 0",
        "mark streamed 0x51",
        "domain_create net",
        f"domain_mark {NET} both 3 0x52",
        "domain_create net3",
        f"domain_mark {NET} named 0",
        "mark {str} 0",
        "mark c string 0",
        f"mark {'long' * 1000} 0",
    ]


def test_guards_end_each_range_once_even_with_id_0():
    assert calls("ranges") == [
        "start outer 0",
        "domain_create net",
        f"domain_start {NET} inner 1 0x53",
        f"domain_end {NET} 0x100000001",
        "end 0",
        "start crossing 0",
        "end 0x200000002",
        f"domain_start {NET} by id 0",
        "mark still open 0",
        f"domain_end {NET} 0x300000003",
        "start unwound 0",
        "end 0x400000004",
    ]


def test_a_tool_without_domains_gets_their_events_in_the_default_one():
    assert calls("ranges", env={"FOREIGN_TOOL": "core"})[:3] == [
        "start outer 0",
        "start inner 1 0x53",
        "end 0x100000001",
    ]


def test_arguments_are_evaluated_only_for_a_tool():
    assert calls("laziness")[-1] == "evaluated 3, attached true, tool 0x1003"
    assert transcript(rust_example("test-scenarios"), EVERYTHING, tool=None) == [
        "evaluated 0, attached false, tool 0x0"
    ]


def test_the_disabled_feature_never_looks_for_a_tool():
    program = rust_example("test-scenarios", features="tracing,disabled")
    assert transcript(program, EVERYTHING) == ["evaluated 0, attached false, tool 0x0"]


def test_short_messages_and_single_regions_do_not_allocate():
    assert "allocations 0" in calls("allocations")


def test_heaps_regions_and_permissions():
    assert calls("memory") == [
        "domain_create net",
        f"heap_register {NET} 0 0 [0x3 0x1000 0x1000]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1000 0x10]",
        f"permissions {NET} 0x5 [0x1 0xf0]",
        f"regions_unregister {NET} [0x1 0xf0]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1100 0x20] [0x3 0x1200 0x30]",
        f"permissions {NET} 0 [0x1 0xf0] 0 [0x1 0xf1]",
        f"regions_unregister {NET} [0x1 0xf0] [0x1 0xf1]",
        f"regions_register {NET} {HEAP} 0 [0x3 0x1300 0x40]",
        f"regions_unregister {NET} [0 0x1300]",
        f"heap_unregister {NET} {HEAP}",
        "regions_register 0 0 0 [0 0x9000 0x1]",
        "regions_unregister 0 [0x1 0xf0]",
    ]


def test_regions_without_handles_are_freed_by_address():
    lines = calls("memory", env={"FOREIGN_TOOL_GIVES_NO_HANDLES": 1})
    assert f"regions_unregister {NET} [0 0x1100] [0 0x1200]" in lines


def test_the_attribute_times_a_future_from_its_first_poll():
    assert calls("attribute") == [
        "start test_scenarios::Parser::parse 0",
        "end 0",
        "start test_scenarios::Parser::parse 0",
        "end 0x100000001",
        "mark made 0",
        "domain_create net",
        f"domain_start {NET} fetch a.b 3 0",
        "start test_scenarios::boxed 0",
        "mark suspended 0",
        f"domain_end {NET} 0x200000002",
        "end 0x300000003",
    ]


def test_another_tool_gets_no_arguments_or_counters():
    assert calls("values") == [
        "domain_create net",
        f"domain_mark {NET} marked 3 0",
        "start ranged 0",
        "end 0",
        f"domain_start {NET} log {{in}} 0",
        f"domain_end {NET} 0x100000001",
        "start quiet 0",
        "end 0x200000002",
    ]


def test_a_span_is_one_range_however_often_it_is_entered():
    assert calls("layer") == [
        "start first 0",
        "start second 0",
        "mark parsed 1 rows=2 file=a b 0",
        "start fresh 0",
        "end 0x200000002",
        "end 0x100000001",
        "end 0",
    ]


def test_the_layer_takes_a_domain_and_span_fields():
    assert calls("layer-fields")[:4] == [
        "domain_create net",
        f"domain_start {NET} first shard=3 0",
        f"domain_start {NET} second 0",
        f"domain_mark {NET} parsed 1 rows=2 file=a b 0",
    ]


def test_pausing_reaches_only_a_tool_that_offers_it():
    paused = ["start open 0", "pause", "mark paused 0", "end 0", "resume", "mark resumed 0"]
    assert calls("pausing", tool=foreign_tool(as_collector=True)) == paused
    assert calls("pausing") == [line for line in paused if line not in ("pause", "resume")]


def test_domains_and_heaps_from_before_a_late_attach_work_after_it():
    assert transcript(rust_example("test-scenarios"), "late-attach", foreign_tool(), tool=None) == [
        "attach",
        "domain_create net",
        f"domain_mark {NET} late 0",
        "heap_register 0 0 0 [0 0x1000 0x100]",
        f"regions_register 0 {HEAP} 0 [0 0x1008 0x2]",
        f"heap_unregister 0 {HEAP}",
    ]


def test_events_made_while_the_tool_attaches_are_counted():
    code = "import ctypes; ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).finish_in_rust(0)"
    plugin = rust_example("test-plugin", file="libtest_plugin.so")
    assert run_python(code, plugin, tool=foreign_tool(as_collector=True))[:2] == ["attach", "dropped 0x2"]


def test_the_crate_needs_no_library_and_nothing_of_the_collector():
    tree = ["cargo", "tree", "-p", "mstx", "--edges", "normal,build", "--prefix", "none"]
    packages = {line.split()[0] for line in subprocess.check_output(tree, cwd=ROOT, text=True).splitlines()}
    assert packages == {"mstx", "mstx-macros", "mstx-sys", "libc"}
    needed = [
        line
        for line in run(["readelf", "-d", rust_example("pipeline")]).stdout.splitlines()
        if "NEEDED" in line
    ]
    assert needed and not any("[libms" in line for line in needed)
