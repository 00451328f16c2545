"""All that `mstx` reads in a fixture. Run as a program, it prints that for later versions to match."""

import hashlib
import json
import sys
from pathlib import Path

from harness import Recording

EVENT_KEYS = ("kind", "domain", "name", "start_ns", "end_ns", "end_tid", "id", "stream", "pid", "tid", "rank")


def read(path: Path) -> dict:
    recording = Recording(path)
    views = {view: recording.report("--view", view) for view in ("host", "open", "threads")}
    views["memory"] = recording.memory()
    for view in views.values():
        # A note's wording may improve, but not what it is about.
        view["notes"] = sorted(note["kind"] for note in view["notes"])
    events = [[event[key] for key in EVENT_KEYS] for event in recording.events()]
    digest = hashlib.sha256("".join(sorted(map(json.dumps, events))).encode()).hexdigest()
    ranges = [event for event in events if event[0] != "mark" and event[2] != "step"]
    return views | {"events": {"count": len(events), "rare_ranges": ranges, "sha256": digest}}


def without_additions(found, expected):
    """`found`, less the keys that `expected` lacks, since a later version may say more."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_additions(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_additions, found, expected))
    return found


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1])), ensure_ascii=False))
