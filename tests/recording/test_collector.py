"""What the collector does with each mark, range and domain call, from every kind of client."""

import pytest

import harness
from faults import Recorder, in_ways, names, notes, totals
from harness import COLLECTOR, RUNNER, compile
from puppet import CLIENTS, Script

KIB_64 = 64 * 1024


@pytest.fixture
def script():
    return Script()


@pytest.fixture(params=[client for client in CLIENTS if not RUNNER or client in ("c-header", "dlopen")])
def play(request, script, tmp_path):
    return lambda *variables: script.play(Recorder("alone", tmp_path), request.param, variables)


def outline(recording):
    """Each event's domain, name and whether it is finished."""
    return [(event["domain"], event["name"], event["end_ns"] is not None) for event in recording.events()]


def test_ids_are_one_sequence_from_1(script, play):
    domain = script.create("net")
    starts = [script.start("a"), script.start("b", domain=domain), script.start("c", thread=1)]
    script.end(1)
    script.end(starts[2].low_half)
    tool = script.add("tool")
    events = play().events()
    assert [start.result for start in starts[:2]] == [1, 2] and starts[2].result > 2
    assert [(event["id"], event["end_ns"] is not None) for event in events] == [
        (start.result, is_ended) for start, is_ended in zip(starts, [True, False, True], strict=True)
    ]
    assert tool.result == 0x2000


def test_any_thread_ends_a_range_in_any_order_through_any_domain(script, play):
    first, second = script.create("first"), script.create("second")
    a, b = script.start("a", domain=first), script.start("b", domain=first)
    script.start("open")
    ends = [script.end(a, domain=second, thread=1), script.end(b)]
    for bad_id in (0, 0, a, 123_456):
        script.end(bad_id)
    recording = play()
    assert outline(recording) == [("first", "a", True), ("first", "b", True), ("default", "open", False)]
    events = recording.events()
    assert [event["end_tid"] for event in events] == [ends[0].tid, ends[1].tid, None]
    assert events[0]["end_ns"] < events[1]["end_ns"]
    assert totals(recording) == {
        "processes": 1,
        "threads": 2,
        "ranges": 2,
        "unfinished_ranges": 1,
        "unmatched_ends": 2,
    }


def test_a_paused_or_filtered_start_returns_0_and_a_recorded_range_still_ends(script, play):
    hidden, before = script.create("hidden"), script.start("before")
    filtered = script.start("filtered", domain=hidden)
    script.add("pause")
    late, paused = script.create("late"), script.start("paused")
    script.mark("paused")
    script.end(before, domain=hidden)
    script.add("resume")
    script.end(paused)
    script.end(filtered, domain=hidden)
    script.mark("after", domain=late)
    recording = play("MSTX_DOMAIN_EXCLUDE=hidden")
    assert (filtered.result, paused.result) == (0, 0) and hidden.result and late.result
    assert outline(recording) == [("default", "before", True), ("late", "after", True)]
    assert totals(recording) == {"processes": 1, "threads": 1, "marks": 1, "ranges": 1}


def test_messages_are_bytes_read_during_the_call(script, play):
    texts = [
        b"same",
        b"sane",
        b"same",
        b"",
        '{"通信": 1}'.encode(),
        "通信".encode()[:4],
        bytes(range(1, 256)),
    ]
    for text in [*texts, None]:
        script.mark(text, stream=2**64 - 1)
        script.start(text)
    events = play().events()
    expected = [text.decode(errors="replace") for text in texts] + [""]
    assert names(events) == names(events, "range") == expected
    assert {(event["kind"], event["stream"]) for event in events} == {("mark", 2**64 - 1), ("range", None)}


def test_a_long_message_is_cut_between_characters_and_flagged(script, play):
    for text in ("x" * KIB_64, "x" * (KIB_64 + 1), "x" * (KIB_64 - 1) + "通", "通" * 333_334):
        script.mark(text)
    recording = play()
    assert names(recording.events()) == ["x" * KIB_64, "x" * KIB_64, "x" * (KIB_64 - 1), "通" * (KIB_64 // 3)]
    assert "64 KiB" in notes(recording)


def test_a_name_is_a_domain(script, play):
    first, again, other = script.create("net"), script.create("net", thread=1), script.create("unused")
    longest, too_long, null = script.create("d" * 4096), script.create("d" * 4097), script.create(None)
    empty, default = script.create(""), script.create("default")
    for domain in (again, longest, empty, default, 0):
        script.mark("mark", domain=domain)
    recording = play()
    assert first.result == again.result
    assert len({0, first.result, other.result, longest.result, empty.result, default.result}) == 6
    assert (too_long.result, null.result) == (0, 0)
    assert [event["domain"] for event in recording.events()] == ["net", "d" * 4096, "", "default", "default"]
    assert "unused" not in harness.mstx("report", recording.path, "--format", "json").stdout
    assert totals(recording)["misused_calls"] == 2


def test_a_destroyed_or_unknown_domain_records_nothing_but_ends_ranges(script, play):
    domain = script.create("net")
    opened = [script.start("first", domain=domain), script.start("second", domain=domain)]
    script.destroy(domain)
    refused = []
    for handle, started in zip((domain, 0xDEAD), opened, strict=True):
        script.mark("lost", domain=handle)
        refused.append(script.start("lost", domain=handle))
        script.destroy(handle)
        script.end(started, domain=handle)
    script.mark("again", domain=script.create("net"))
    recording = play()
    assert [start.result for start in refused] == [0, 0]
    assert outline(recording) == [("net", "first", True), ("net", "second", True), ("net", "again", True)]
    assert totals(recording) == {"processes": 1, "threads": 1, "marks": 1, "ranges": 2, "misused_calls": 6}


@pytest.mark.parametrize("client", ["c-disabled", "c++-disabled"])
def test_a_disabled_program_never_loads_the_collector(script, tmp_path, client):
    calls = [script.create("net"), script.start("range"), script.add("tool")]
    script.play(Recorder("alone", tmp_path), client)
    assert [call.result for call in calls] == [0, 0, 0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sizes", "filled"),
    [
        ((5, 6, 6), (4, 5, 5)),
        ((5, 6, 5), (4, 5, 4)),
        ((4, 6, 5), (3, 5, 4)),
        ((4, 6, 0), (3, 5, 0)),
        ((4, 0, 0), (3, 0, 0)),
        ((8, 6, 0), (7, 5, 0)),
    ],
    ids=str,
)
@in_ways("alone")
def test_a_client_of_any_age_is_recorded(recorder, sizes, filled):
    recording = recorder.run(compile("client/old_client.c", mode="declarations"), *sizes, 0)
    expected = [f"{module}.{slot}" for module, count in enumerate(filled, 1) for slot in range(1, count + 1)]
    if sizes[0] == 5:
        expected.insert(4, "tool_id")
    assert recording.result.stdout.split() == expected
    assert outline(recording) == [("default", "", True), ("default", "", False)]


def test_the_collector_exports_its_entry_points_and_imports_no_thread_or_handler():
    def symbols(kind):
        lines = harness.run(["nm", "-D", "-P", kind, COLLECTOR]).stdout.splitlines()
        return {line.split()[0].split("@")[0] for line in lines}

    controls = ("Begin", "End", "Pause", "Resume", "CountDropped")
    calls = ("TaskCreate", "TaskEnter", "TaskEnd", "Mark", "RangeStart", "RangeEnd", "Counter")
    own = {f"mstxCollector{name}" for name in controls + calls}
    assert symbols("--defined-only") == own | {"InitInjectionMstx"}
    assert not symbols("--undefined-only") & {"pthread_create", "sigaction", "signal", "socket", "listen"}
    dynamic = harness.run(["readelf", "-d", COLLECTOR]).stdout
    assert "NODELETE" in dynamic and "STATIC_TLS" not in dynamic
