"""A tool that is not ours (programs/client/foreign_tool.c), and what it prints."""

from harness import compile, run_program

# For programs/client/every_call.c.
EVERY_CALL = [
    "attach",
    "mark first 0x51",
    "mark NULL 0",
    "start outer 0x52",
    "domain_create net",
    "domain_mark 0xd0000000d sent 0x53",
    "domain_mark 0 global 0",
    "domain_start 0xd0000000d inner 0x54",
    "end 0",
    "domain_end 0xd0000000d 0x100000001",
    "heap_register 0xd0000000d 0 0 [0x3 0x1000 0x200000000]",
    "regions_register 0xd0000000d 0xe0000000e 0 [0x3 0x1000 0x10] [0x4 0x2000 0x20]",
    "permissions 0xd0000000d 0x1 [0 0x1000] 0x4 [0x1 0xf1]",
    "regions_unregister 0xd0000000d [0 0x1000] [0x1 0xf1]",
    "heap_unregister 0xd0000000d 0xe0000000e",
    "domain_destroy 0xd0000000d",
    "results 0x1003 0 0x100000001 0xd0000000d 0xe0000000e 0xf0",
]
NO_RESULTS = "results 0 0 0 0 0 0"


def foreign_tool(*, as_collector=False):
    """Builds the tool. With `as_collector` it also exports what only our collector does."""
    return compile("client/foreign_tool.c", shared=True, flags=["-DAS_COLLECTOR"] if as_collector else [])


def transcript(program, *args, **options):
    """The lines of a run that says nothing on stderr. The tool is the foreign one, unless given."""
    result = run_program(program, *args, **{"tool": foreign_tool()} | options)
    assert result.stderr == ""
    return result.stdout.splitlines()
