"""Traces that earlier versions recorded still read whole. scripts/record-fixture made them."""

import json

import pytest

import harness
import readings
from faults import names_a_file, read_events, totals
from harness import ROOT, Recording

EVENTS = [
    # Rank, domain, name, id, stream.
    (0, "default", "first", None, 0x51),
    (0, "default", "", None, None),
    (0, "default", "outer", 1, 0x52),
    (0, "net", "sent", None, 0x53),
    (0, "default", "global", None, None),
    (0, "net", "inner", 2, 0x54),
    (1, "通信", "unfinished", 1, None),
    (1, "通信", "handed over", 2, None),
    *[(1, "default", "step", number, None) for number in (3, 4, 5)],
    (1, "default", "x" * 65_536, None, None),
]


@pytest.mark.parametrize("version", [1])
def test_a_trace_of_each_format_reads_whole(version):
    recording = Recording(ROOT / "tests" / "fixtures" / f"format-{version}")
    events = recording.events()
    assert [
        tuple(event[key] for key in ("rank", "domain", "name", "id", "stream")) for event in events
    ] == EVENTS
    times = (recording.path / "times.txt").read_text().splitlines()
    assert [f"{event['start_ns']} {event['end_ns']}" for event in events] == times
    assert {event["host"] for event in events} == {"example"}
    assert not names_a_file(read_events(recording.path)[1])
    assert totals(recording) == {
        "processes": 2,
        "threads": 3,
        "marks": 5,
        "ranges": 6,
        "unfinished_ranges": 1,
        "unmatched_ends": 1,
        "misused_calls": 1,
        "memory_events": 8,
    }


@pytest.mark.parametrize("name", ["host", "limited", "archive"])
@pytest.mark.parametrize("version", [1])
def test_host_samples_carry_files_and_archives_read_as_their_release_read_them(version, name, tmp_path):
    fixtures = ROOT / "tests" / "fixtures" / f"format-{version}-sessions"
    harness.run(["tar", "-C", tmp_path, "-xf", fixtures / "folders.tar.gz"])
    found = readings.read(fixtures / "archive.tar.zst" if name == "archive" else tmp_path / name)
    expected = json.loads((fixtures / f"{name}.json").read_text())
    assert readings.without_additions(found, expected) == expected


def test_damage_to_a_usage_file_costs_the_later_samples_and_is_named(tmp_path):
    harness.run(["tar", "-C", tmp_path, "-xf", ROOT / "tests/fixtures/format-1-sessions/folders.tar.gz"])
    recording = Recording(tmp_path / "host")
    whole = recording.report("--view", "host")["samples"]
    [path] = recording.path.glob("*.usage")
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    usage = recording.report("--view", "host")
    assert usage["samples"] == whole - 1
    assert any(f"{path.name}: damaged" in note["text"] for note in usage["notes"])
