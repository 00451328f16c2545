"""Reads exports with other people's parsers."""

import csv
import json
from collections import defaultdict, namedtuple
from decimal import Decimal

import duckdb
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

import harness
from puppet import elsewhere

DAY = 24 * 3600 * 10**9

# `duration` is None if unfinished. `track` tells rows apart.
Slice = namedtuple("Slice", "name domain start duration pid track arguments")


def export(recording, format, *options):
    """Exports beside the recording, and returns the path."""
    path = recording.path.with_name(f"export-{format}{len(options)}")
    harness.mstx("export", recording.path, "--format", format, "--output", path, *options)
    return path


def read_json(path):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(path.read_bytes().decode(), parse_float=Decimal, parse_constant=refuse)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def read_parquet(folder):
    table = duckdb.read_parquet(f"{folder}/*/*/*.parquet", hive_partitioning=True)
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
    return [row | {"args": json.loads(row["args"])} if "args" in row else row for row in rows]


class Timeline:
    """What a viewer shows: slices, counters by pid and name, and the names of processes and tracks."""

    def __init__(self):
        self.slices, self.counters, self.processes, self.tracks = [], defaultdict(list), {}, {}

    @property
    def events(self):
        return [slice for slice in self.slices if self.tracks[slice.track] != "missing data"]

    @property
    def notices(self):
        return [slice for slice in self.slices if self.tracks[slice.track] == "missing data"]


def read_perfetto(path):
    """Pairs ends with starts as Perfetto does: by time, with each track a stack."""
    timeline, pids, interned, events = Timeline(), {0: None}, {}, []
    for packet in Trace.FromString(path.read_bytes()).packet:
        if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
            interned[packet.trusted_packet_sequence_id] = {}, {}
        names, categories = interned[packet.trusted_packet_sequence_id]
        names.update((entry.iid, entry.name) for entry in packet.interned_data.event_names)
        categories.update((entry.iid, entry.name) for entry in packet.interned_data.event_categories)
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in pids
            pids[track.uuid] = track.process.pid or track.thread.pid or pids[track.parent_uuid]
            timeline.tracks[track.uuid] = track.name or track.thread.thread_name
            if track.HasField("process"):
                timeline.processes[track.process.pid] = track.process.process_name
        if packet.HasField("track_event"):
            event = packet.track_event
            name = names[event.name_iid] if event.name_iid else event.name
            domain = categories[event.category_iids[0]] if event.category_iids else None
            arguments = {it.name: getattr(it, it.WhichOneof("value")) for it in event.debug_annotations}
            track = event.track_uuid
            events.append((event, Slice(name, domain, packet.timestamp, None, pids[track], track, arguments)))
    stacks = defaultdict(list)
    for event, slice in sorted(events, key=lambda pair: pair[1].start):
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            stacks[slice.track].append(slice)
            assert len(stacks[slice.track]) < 255
        elif event.type == TrackEvent.TYPE_SLICE_END:
            begun = stacks[slice.track].pop()
            begun.arguments.update(slice.arguments)
            timeline.slices.append(begun._replace(duration=slice.start - begun.start))
        elif event.type == TrackEvent.TYPE_INSTANT:
            timeline.slices.append(slice._replace(duration=0))
        else:
            timeline.counters[slice.pid, timeline.tracks[slice.track]].append(
                (slice.start, event.double_counter_value)
            )
    timeline.slices += [slice for stack in stacks.values() for slice in stack]
    return timeline


def read_chrome(path):
    """Also asserts that the slices of each thread nest, since viewers drop those that do not."""
    timeline, document = Timeline(), read_json(path)
    for event in document if isinstance(document, list) else document["traceEvents"]:
        pid, track, time = event["pid"], event.get("tid"), int(Decimal(event.get("ts", 0)) * 1000)
        if event["ph"] == "C":
            timeline.counters[pid, event["name"]].append((time, *event["args"].values()))
        elif event["ph"] != "M":
            duration = {"X": int(event.get("dur", 0) * 1000), "i": 0, "B": None}[event["ph"]]
            timeline.slices.append(
                Slice(event["name"], event.get("cat"), time, duration, pid, track, event.get("args", {}))
            )
        elif event["name"] == "process_name":
            timeline.processes[pid] = event["args"]["name"]
        elif event["name"] == "thread_name":
            assert track not in timeline.tracks
            timeline.tracks[track] = event["args"]["name"]

    def end(slice):
        return float("inf") if slice.duration is None else slice.start + slice.duration

    stacks = defaultdict(list)
    for slice in sorted(timeline.slices, key=lambda slice: (slice.start, -(slice.duration or 0))):
        stack = stacks[slice.track]
        while stack and stack[-1] <= slice.start:
            stack.pop()
        assert not stack or end(slice) <= stack[-1], slice
        stack.append(end(slice))
    return timeline


def read_timeline(recording, format, *options):
    return {"perfetto": read_perfetto, "chrome": read_chrome}[format](export(recording, format, *options))


AWKWARD_NAMES = [
    bytes(range(1, 256)),
    *(
        text.encode()
        for text in [
            "前向 计算",
            'say "hi", twice',
            "two\nlines\r\n",
            "</script>",
            "\x1b[2J",
            "back\\slash",
            "x" * 20_000,
        ]
    ),
    *(f"{sign}cmd|' /C calc'!A0".encode() for sign in "=+-@\t"),
]

# Every kind of event, in two ranks.
MIXED = [
    ("ranks", 2),
    ("name", "trainer"),
    *(("at", 1000), ("start", 0, "whole run")),
    *(("at", 2000), ("start", 1, "outer")),
    *(("at", 2100), ("start", 2, "handed over"), ("start", 3, "leaked")),
    *(step for name in AWKWARD_NAMES for step in (("domain", name[:200]), ("mark", name))),
    *(("domain", "pool"), ("heap", 0x1000, "4096"), ("stream", 2**64 - 2)),
    *(("at", 3000), ("start", 4, "=load"), ("allocate", 0x1000, "100")),
    *(("at", 3500), ("allocate", 0x1100, "50")),
    *(("at", 4000), ("end", 4), ("free", 0x1000), ("domain",), ("stream", 0)),
    *(("at", 5000), ("end", 1)),
    *(("at", 6000), *elsewhere(("end", 2))),
    *(("at", 7000), ("mark", "last")),
]

HOSTILE_TEXT = '=1, "</script><img src=x onerror=alert(1)>\n前'

# Two requests that interleave on one thread, of which one ends on another, and a third that never ends.
REQUESTS = [
    ("name", "server"),
    *(("at", 1000), ("start", 0, "serve"), ("domain", "train"), ("counter", "loss", 0.3125), ("domain",)),
    *(("task", 1), ("task", 2), ("task", 3)),
    *(("at", 2000), ("counter", "=queue", 2), ("enter", 1), ("stream", 7)),
    *(("arg", "batch", 32), ("arg", "shift", -3), ("arg", "ratio", 0.5), ("arg", "cached", "true")),
    *(("arg", HOSTILE_TEXT, HOSTILE_TEXT), ("arg", "status", 0), ("start", 4, "first"), ("stream", 0)),
    *(("at", 3000), ("enter", 2), ("start", 5, "second")),
    *(("at", 4000), ("enter", 1), ("start", 6, "query")),
    *(("at", 5000), ("enter", 2), ("start", 7, "render")),
    *(("at", 5500), ("arg", "key", "a"), ("mark", "hit")),
    *(("at", 6000), ("enter", 1), ("end", 6)),
    *(("at", 7000), ("arg", "status", 200), ("end", 4), ("enter",), ("end_task", 1)),
    *(("domain", "train"), ("counter", "loss", -0.001), ("domain",)),
    *(("at", 8000), ("counter", "=queue", -1), *elsewhere(("enter", 2), ("end", 7))),
    *(("at", 9000), ("end", 5), ("domain", "train"), ("counter", "loss", "nan"), ("domain",)),
    *(("at", 10_000), ("enter", 3), ("arg", "tries", 1), ("start", 8, "stuck"), ("enter",)),
    *(("at", 11_000), ("end", 0)),
]
