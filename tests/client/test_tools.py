"""Tools written with our header and our trait, under clients of every age."""

import subprocess

import pytest

from harness import EXAMPLES, LIB_DIR, compile, run_program

PRINT_TOOL = LIB_DIR / "libprint_tool.so"

CORE = ["mark", "range_start", "range_end", "tool_id"]
DOMAIN = ["domain_create", "domain_destroy", "mark", "range_start", "range_end"]
MEMORY = ["heap_register", "heap_unregister", "regions_register", "regions_unregister", "permissions_assign"]


def test_a_rust_tool_sees_every_call(mode):
    result = run_program(compile("client/every_call.c", mode=mode), tool=PRINT_TOOL)
    assert result.stdout == "results 0x7001 0x1 0x3 0x2 0x4 0\n"
    assert result.stderr.splitlines() == [
        "mark 0 'first' 0x51",
        "mark 0 '' 0x0",
        "range_start 0 'outer' 0x52 = 1",
        'domain_create Some("net") = 2',
        "mark 2 'sent' 0x53",
        "mark 0 'global' 0x0",
        "range_start 2 'inner' 0x54 = 3",
        "range_end 0 1",
        "range_end 2 3",
        "heap_register 2 Ok(VirtualRange { device: 3, address: 1000, size: 200000000 }) = 4",
        "regions_register 2 Ok([VirtualRange { device: 3, address: 1000, size: 10 },"
        " VirtualRange { device: 4, address: 2000, size: 20 }])",
        "permissions_assign 2 Ok([(Address(1000), 1), (Handle(RegionHandle(0)), 4)])",
        "regions_unregister 2 Ok([Address(1000), Handle(RegionHandle(0))])",
        "heap_unregister 2 4",
        "domain_destroy 2",
    ]


@pytest.mark.parametrize(
    ("sizes", "modules"),
    [
        ((5, 6, 6), [CORE, DOMAIN, MEMORY]),
        ((5, 6, 5), [CORE, DOMAIN, MEMORY[:4]]),
        ((4, 6, 5), [CORE[:3], DOMAIN, MEMORY[:4]]),
        ((4, 6, 0), [CORE[:3], DOMAIN, []]),
        ((4, 0, 0), [CORE[:3], [], []]),
        ((8, 6, 0), [CORE[:3] + MEMORY[:4], DOMAIN, []]),
        ((8, 6, 5), [CORE[:3], DOMAIN, MEMORY[:4]]),
        ((6, 9, 9), [CORE, DOMAIN, MEMORY]),
    ],
    ids=lambda value: "/".join(map(str, value)) if isinstance(value, tuple) else "",
)
@pytest.mark.parametrize("null_slot", [0, 2])
def test_a_rust_tool_fills_just_the_slots_that_a_client_has(sizes, modules, null_slot):
    client = compile("client/old_client.c", mode="declarations")
    output = run_program(client, *sizes, null_slot, tool=PRINT_TOOL, stderr=subprocess.STDOUT).stdout
    assert [line.split()[:2] for line in output.splitlines()] == [
        [f"{module}.{slot}", function]
        for module, functions in enumerate(modules, 1)
        for slot, function in enumerate(functions, 1)
        if slot != null_slot
    ]


def test_the_example_c_tool_counts():
    tool = compile(EXAMPLES / "count_tool.c", shared=True)
    assert run_program(compile("client/every_call.c"), tool=tool).stderr == "4 marks, 2 ranges\n"
