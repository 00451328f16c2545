"""Times follow the monotonic clock, whatever the cycle counter and the wall clock do."""

import platform
from pathlib import Path

import pytest

from faults import TOLERANCE_NS, in_ways, notes, program
from harness import RUNNER

CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
HAS_TSC = platform.machine() == "x86_64" and CLOCK_SOURCE.exists() and CLOCK_SOURCE.read_text() == "tsc\n"
USES_COUNTER = HAS_TSC or platform.machine() == "aarch64"
MINUTE = 60 * 10**9


def check_times(recorder, scenario, steps, step_ns):
    """Returns whether a jump was reported."""
    recording = recorder.run(program("clocks.c", link=["-rdynamic"]), scenario, steps, step_ns)
    events = recording.events()
    outers, inners, ticks = ([e for e in events if e["name"] == name] for name in ("outer", "inner", "tick"))
    times = []
    for outer, inner, tick in zip(outers, inners, ticks, strict=True):
        times += [outer["start_ns"], inner["start_ns"], tick["start_ns"], inner["end_ns"], outer["end_ns"]]
    assert times == sorted(times)

    # One offset to wall time must put every mark between the program's own readings of the clock.
    brackets = [tuple(map(int, line.split())) for line in recording.result.stdout.splitlines()]
    pairs = list(zip(ticks, brackets, strict=True))
    least = max(tick["start_ns"] - after for tick, (_, after) in pairs)
    most = min(tick["start_ns"] - before for tick, (before, _) in pairs)
    assert len(pairs) == steps and least - most <= TOLERANCE_NS
    return "jump" in notes(recording).replace(str(recorder.folder), "")


@pytest.mark.parametrize(("steps", "step_ns"), [(50, 20_000), (2000, 100_000), (4, 50_000_000)])
@in_ways("launcher", "keyless")
def test_real_clocks(recorder, steps, step_ns):
    check_times(recorder, "real", steps, step_ns)


@in_ways("alone")
def test_the_monotonic_clock_gains_on_the_real_counter_and_leaps(recorder):
    has_jumped = check_times(recorder, "skewed", 2000, 200_000)
    # Under a runner no sample of the clocks may be quick enough to be used.
    assert has_jumped == USES_COUNTER or RUNNER


@pytest.mark.native
@pytest.mark.skipif(not HAS_TSC, reason="simulates the counter of x86-64")
@pytest.mark.parametrize(
    ("scenario", "step_ns", "has_jumped"),
    [
        ("fast", 300_000, False),
        ("slow", 300_000, False),
        ("fast", MINUTE, False),
        ("coarse", 0, False),
        ("coarse", 30_000, False),
        ("wall_step", 30_000, False),
        ("jump", 30_000, True),
        ("reset", 30_000, True),
        ("reset", MINUTE, True),
    ],
)
@in_ways("alone")
def test_simulated_clocks(recorder, scenario, step_ns, has_jumped):
    assert check_times(recorder, scenario, 2000, step_ns) == has_jumped
