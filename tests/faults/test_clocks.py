"""Times follow the monotonic clock, whatever the cycle counter and the wall clock do."""

import platform
import shlex
import time
from pathlib import Path

import pytest

import harness
import puppet
from faults import TOLERANCE_NS, in_ways, notes, program, unshare
from harness import RUNNER, Recording

SOURCES = Path("/sys/devices/system/clocksource/clocksource0")
OFFERED = SOURCES / "available_clocksource"
COUNTER_SOURCES = {"tsc", "hyperv_clocksource_tsc_page"}
HAS_TSC = OFFERED.exists() and not COUNTER_SOURCES.isdisjoint(OFFERED.read_text().split())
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


@pytest.mark.native
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not OFFERED.exists(), reason="stands in for x86-64 guests"
)
@pytest.mark.parametrize(
    ("offered", "clock"),
    [
        ("kvm-clock tsc acpi_pm", "cycle counter"),
        ("hyperv_clocksource_tsc_page hyperv_clocksource_msr", "cycle counter"),
        ("kvm-clock acpi_pm", "monotonic clock"),
        ("hyperv_clocksource_msr", "monotonic clock"),
        ("hpet tsc-early", "monotonic clock"),
    ],
)
def test_the_counter_is_used_unless_the_kernel_has_rejected_it(tmp_path, offered, clock):
    (tmp_path / "available_clocksource").write_text(offered + " \n")
    (tmp_path / "current_clocksource").write_text(offered.split()[0] + "\n")
    options = ["--log-level", "info"]
    record = harness.collect_command(tmp_path / "out", puppet.program(), "mark one", options=options)
    script = f"mount --bind {tmp_path} {SOURCES} && {shlex.join(map(str, record))}"
    assert f"timing by the {clock}" in harness.run([*unshare("-Urm"), "sh", "-c", script]).stderr


@pytest.mark.native
@pytest.mark.skipif(not Path("/proc/self/timens_offsets").exists(), reason="needs time namespaces")
@in_ways("launcher", "alone")
def test_a_time_namespace_shifts_nothing(recorder):
    def marking(name, *prefix):
        return shlex.join(map(str, [*prefix, puppet.program(), f"mark {name}"]))

    shifted = [*unshare("-UrTf"), "--monotonic"]
    parts = [marking("ahead", *shifted, 86_400), marking("plain"), marking("behind", *shifted, -5)]
    before = time.time_ns()
    harness.run(recorder.launch("sh", "-c", " && ".join(parts)))
    events = Recording(recorder.folder).events()
    assert [event["name"] for event in events] == ["ahead", "plain", "behind"]
    assert before < events[0]["start_ns"] and events[-1]["start_ns"] < time.time_ns()
