"""Calls from signal handlers, allocators and modules that come and go."""

import pytest

from faults import grouped, in_ways, names, printed, program, recorded_calls, scaled, totals
from harness import CLIENT_LIBRARY, RUNNER


def counts_by_name(report):
    return {row["name"]: row["count"] for row in report["marks"] + report["ranges"]}


def test_calls_from_a_signal_handler_are_recorded_or_counted(recorder):
    recording = recorder.run(program("signals.c"), "interrupt", scaled(300))
    calls, report = printed(recording), recording.report()
    counts, lost = counts_by_name(report), report["totals"]["dropped_events"]
    assert (counts.pop("outer"), counts.pop("between")) == (calls["steps"], calls["steps"])
    assert counts.pop("handler", 0) == counts.pop("inside", 0) == calls["handled"] - lost / 3
    assert not counts
    assert recorded_calls(report["totals"]) + lost == 3 * (calls["steps"] + calls["handled"])


def test_jumping_out_of_a_call_tears_and_loses_nothing(recorder):
    recording = recorder.run(program("signals.c"), "abandon", 100)
    report = recording.report()
    counts = counts_by_name(report)
    assert counts.pop("before") == counts.pop("after") == 1 and counts.keys() <= {"loop"}
    # Each abandoned call may have got far enough to count.
    assert 0 <= counts.get("loop", 0) - printed(recording)["completed"] <= 100
    assert report["totals"]["dropped_events"] == 0


@pytest.mark.native
def test_a_first_call_fits_on_a_signal_stack(recorder):
    assert totals(recorder.run(program("signals.c"), "small_stack")) == {
        "processes": 2,
        "threads": 2,
        "marks": 200_001,
    }


def test_no_call_is_a_cancellation_point(recorder):
    assert totals(recorder.run(program("signals.c"), "cancel", 100_000))["marks"] == 100_001


@pytest.mark.native
def test_calls_from_malloc_are_recorded_or_counted(recorder, mode):
    recording = recorder.run(program("allocator.c", mode=mode), "traced")
    counts = totals(recording)
    # Only the loader's allocations, made while the first call attaches, cannot be recorded.
    assert counts["marks"] == 200_000
    assert counts["marks"] + counts["dropped_events"] == printed(recording)["allocations"]


@pytest.mark.native
def test_no_call_allocates_after_attaching(recorder, mode):
    assert totals(recorder.run(program("allocator.c", mode=mode), "watched")) == {
        "processes": 2,
        "threads": 3,
        "marks": 3,
        "ranges": 60_000,
        "counter_samples": 60_000,
        "misused_calls": 60_000,
    }


@pytest.mark.native
def test_calls_after_a_threads_last_destructor_are_its_own(recorder):
    events = recorder.run(program("allocator.c"), "late").events()
    assert names(events) == [str(event["tid"]) for event in events]
    assert len(grouped(events, "thread")) == sum(number % 3 == 1 or number % 5 != 0 for number in range(600))


@pytest.mark.parametrize("module", ["plugin", "library"])
@in_ways("launcher", "keyless")
def test_reloading_a_client_leaks_nothing(recorder, module):
    rounds = scaled(2000)
    is_plugin = module == "plugin"
    target = [program("plugin.c", shared=True), "plugin_mark"] if is_plugin else [CLIENT_LIBRARY, "mstxMarkA"]
    recording = recorder.run(program("reload.c", mode="declarations"), *target, rounds)
    domains = {domain: names(events) for domain, events in grouped(recording.events(), "domain").items()}
    assert domains.pop("default") == [str(number) for number in range(rounds)]
    assert domains == ({"plugin": ["a literal that is unloaded"] * rounds} if is_plugin else {})
    resources = printed(recording)
    assert resources["free_key_late"] == resources["free_key_early"]
    # The one more is the larger slot that a busy thread moves to. A runner has mappings of its own.
    assert RUNNER or resources["mappings_late"] <= resources["mappings_early"] + 1
