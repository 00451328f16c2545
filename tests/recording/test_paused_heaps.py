"""Heaps that are registered or unregistered while nothing is recorded."""

import pytest

from faults import program


@pytest.mark.parametrize("heaps", [1, 5000])
@pytest.mark.parametrize(
    ("how", "options"),
    [("own", ["--start-paused"]), ("own", ["--delay=1h"]), ("capture", ["--capture-range=window:0:2"])],
)
def test_later_calls_find_their_heaps(collect, how, options, heaps):
    report = collect(program("paused_heaps.c"), how, heaps, options=options).memory()
    pools = {(pool["domain"], pool["device"]): pool for pool in report["pools"]}
    assert {key: pool["peak_reserved_bytes"] for key, pool in pools.items()} == {
        ("pool", 0): 4096 * heaps,
        ("pool", 1): 512,
        ("ptaCaching", 0): 10_000,
    }
    # The first heap took its region with it.
    assert [
        (pools["pool", device]["peak_allocated_bytes"], pools["pool", device]["live_bytes"])
        for device in (0, 1)
    ] == [(256, 0), (64, 0)]
    assert report["findings"] == []
    assert [process["calls"] for process in report["unchecked"]] == [0]


def test_a_program_that_stays_paused_writes_no_trace(collect):
    recording = collect(program("paused_heaps.c"), "never", 100, options=["--start-paused"])
    assert "nothing was recorded" in recording.result.stderr
    assert all(path.name.endswith(".launcher.mstx") for path in recording.path.rglob("*.mstx"))
