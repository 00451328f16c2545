"""Damage is detected and named, and costs only what it touched."""

import json
import os
import random
import shutil

import pytest

import harness
from faults import Recorder, names, program, read_events

pytestmark = pytest.mark.native

STEPS = 1400
PAGE = 4096
# A block holds at most 256 KiB, and a step takes at least 220 bytes.
STEPS_PER_BLOCK = 256 * 1024 // 220


def record(folder, steps):
    Recorder("alone", folder).run(program("flood.c"), "steps", steps)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    record(folder, STEPS)
    return folder, read_events(folder)[0]


@pytest.fixture
def session(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "session")


def cut(content, at, _):
    return content[:at]


def zero_a_page(content, at, _):
    start = at // PAGE * PAGE
    return content[:start] + bytes(len(content[start : start + PAGE])) + content[start + PAGE :]


def flip_a_byte(content, at, generator):
    return content[:at] + bytes([content[at] ^ generator.randrange(1, 256)]) + content[at + 1 :]


def without_parent(event):
    return json.dumps(event | {"parent_id": None})


def read(folder):
    """The exit status, the events and the warnings, within 1 GiB of address space."""
    argv = [
        "prlimit",
        f"--as={1 << 30}",
        harness.MSTX,
        "export",
        folder,
        "--format",
        "jsonl",
        "--output",
        "-",
    ]
    result = harness.run(argv, status=None)
    assert result.returncode in (0, 2) and "panicked" not in result.stderr, result.stderr
    return result.returncode, result.stdout.splitlines(), result.stderr


@pytest.mark.parametrize("damage", [cut, zero_a_page, flip_a_byte])
@pytest.mark.parametrize("suffix", ["mstx", "seg"])
def test_no_damage_gives_a_silently_wrong_result(session, suffix, damage):
    [path] = session.glob(f"*.{suffix}")
    content, intact = path.read_bytes(), set(read(session)[1])
    recorded = {without_parent(json.loads(line)) for line in intact}
    generator = random.Random(suffix + damage.__name__)
    # The headers are few bytes, so they get as many tries as the rest.
    headers = [range(800), range(20_480, 20_544)] if suffix == "mstx" else [range(64)]
    places = [*headers, range(len(content))]
    noticed = 0
    for attempt in range(18):
        at = generator.choice(places[attempt % len(places)])
        path.write_bytes(damage(content, at, generator))
        status, lines, warnings = read(session)
        if status == 0 and set(lines) == intact and len(lines) == len(intact):
            continue
        assert path.name in warnings, f"at {at}: {warnings}"
        noticed += 1
        # The one event that may differ is a range whose end was lost.
        events = [json.loads(line) for line in set(lines) - intact]
        changed = [event for event in events if without_parent(event) not in recorded]
        assert [event["end_ns"] for event in changed] in ([], [None]), f"at {at}"
        # A parent is not recorded but derived: it may be lost, or be that range, which now encloses the rest.
        assert {event["parent_id"] for event in events} <= {None, *(event["id"] for event in changed)}
    assert noticed > 0


def test_damage_costs_only_its_block(tmp_path):
    steps = 6 * STEPS_PER_BLOCK
    record(tmp_path, steps)
    [segment] = tmp_path.glob("*.seg")
    content = segment.read_bytes()
    third_block = content.index(b"\xb8seg", 100_000)
    # Its state, its length, its label and its payload.
    for offset in (0, 9, 24, 5000):
        segment.write_bytes(flip_a_byte(content, third_block + offset, random.Random(offset)))
        events, warnings = read_events(tmp_path)
        lost = sorted(set(range(steps)) - set(map(int, names(events))))
        assert 0 < len(lost) <= STEPS_PER_BLOCK and lost[-1] - lost[0] == len(lost) - 1
        assert segment.name in warnings


@pytest.mark.parametrize("damage", [cut, zero_a_page, flip_a_byte])
def test_a_damaged_control_file_is_named(original, session, damage):
    [control] = session.glob("*.control")
    # In its offset to wall time.
    control.write_bytes(damage(control.read_bytes(), 12, random.Random(0)))
    events, warnings = read_events(session)
    assert events == original[1]
    assert control.name in warnings


def test_a_missing_segment_is_noticed(session):
    [segment] = session.glob("*.seg")
    segment.unlink()
    events, warnings = read_events(session)
    assert 0 < len(names(events)) < STEPS
    assert "missing" in warnings and next(session.glob("*.mstx")).name in warnings


def test_a_newer_format_is_refused(session):
    [trace] = session.glob("*.mstx")
    content = trace.read_bytes()
    trace.write_bytes(content[:8] + (99).to_bytes(4, "little") + content[12:])
    [line] = harness.mstx("report", session, status=2).stderr.splitlines()
    assert trace.name in line and "format 99 is newer" in line and "upgrade" in line


def test_one_bad_file_among_64_costs_one_process(tmp_path):
    for _ in range(64):
        record(tmp_path, 10)
    bad = sorted(tmp_path.glob("*.mstx"))[20]
    bad.write_bytes(random.Random(0).randbytes(20_000))
    result = harness.mstx("report", tmp_path, "--format", "json")
    totals = json.loads(result.stdout)["totals"]
    assert (totals["processes"], totals["marks"], totals["ranges"]) == (63, 630, 630)
    assert bad.name in result.stderr


def test_a_pipe_with_a_traces_name_hangs_nothing(original, session):
    [trace] = session.glob("*.mstx")
    for path in ("x.mstx", "x.control", "session.lock", trace.stem + ".9.seg", trace.stem + ".carry"):
        os.mkfifo(session / path)
    events, warnings = read_events(session)
    assert events == original[1]
    assert "x.mstx" in warnings
