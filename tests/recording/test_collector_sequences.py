"""Any sequence of calls reads back exactly. The seeds are fixed, so a failure repeats."""

import random
from collections import Counter

import pytest

from faults import totals
from harness import RUNNER
from puppet import CLIENTS, Script

CALLS = 1000 if RUNNER else 6000
THREADS = 4


class Model:
    """Writes a random script, and works out what the trace must then hold."""

    def __init__(self, seed):
        self.random, self.script = random.Random(seed), Script()
        self.events, self.starts, self.open, self.refused = [], [], {}, []
        self.handles, self.destroyed = [(None, "default"), (0, "default"), (4242, None)], set()
        self.counts, self.is_paused = Counter(), False
        weights = {self.mark: 300, self.start: 300, self.end: 280, self.create: 20, self.destroy: 4}
        weights |= {self.switch: 10, self.leave: 5}
        for action in self.random.choices(list(weights), list(weights.values()), k=CALLS):
            action(self.random.randrange(THREADS))

    def text(self):
        kind = self.random.random()
        if kind < 0.6:
            return f"name {self.random.randrange(20)}".encode()
        longest = 40 if kind < 0.9 else 1000 if kind < 0.997 else 65_536
        return self.random.randbytes(self.random.randrange(longest + 1)).replace(b"\0", b"\1")

    def named(self, operation, thread):
        handle, domain = self.random.choice(self.handles)
        text, stream = self.text(), self.random.choice([0, 0, 1, self.random.getrandbits(64)])
        call = operation(text, domain=handle, stream=stream, thread=thread)
        is_misuse = domain is None or domain in self.destroyed
        self.counts["misused_calls"] += is_misuse and not self.is_paused
        if is_misuse or self.is_paused:
            self.refused.append(call)
            return call, None
        event = {"name": text.decode(errors="replace"), "domain": domain, "stream": stream or None}
        self.events.append({"call": call, "end": None, "kind": "mark", "fields": event})
        return call, self.events[-1]

    def mark(self, thread):
        self.named(self.script.mark, thread)

    def start(self, thread):
        call, event = self.named(self.script.start, thread)
        self.starts.append(call)
        if event:
            event["kind"] = "range"
            self.open[call] = event

    def end(self, thread):
        # Mostly an open range; else one that may have been refused, or ended already.
        choices = list(self.open) if self.open and self.random.random() < 0.9 else self.starts
        if choices:
            start = choices[-1] if self.random.random() < 0.5 else self.random.choice(choices)
            number = self.random.choice([start, start.low_half])
            call = self.script.end(number, domain=self.random.choice(self.handles)[0], thread=thread)
            if start in self.open:
                self.open.pop(start)["end"] = call
            else:
                self.counts["unmatched_ends"] += start not in self.refused

    def create(self, thread):
        name = f"domain {self.random.randrange(12)}"
        self.handles.append((self.script.create(name, thread=thread), name))
        self.destroyed.discard(name)

    def destroy(self, thread):
        handle, domain = self.random.choice(self.handles[1:])
        self.script.destroy(handle, thread=thread)
        self.counts["misused_calls"] += domain is None or domain in self.destroyed
        self.destroyed |= {domain} - {"default"}

    def switch(self, thread):
        self.is_paused = not self.is_paused and self.random.random() < 0.3
        self.script.add("pause" if self.is_paused else "resume", thread=thread)

    def leave(self, thread):
        self.script.add("leave", thread=thread)


@pytest.mark.parametrize("client", CLIENTS[: 1 if RUNNER else -1])
def test_any_sequence_reads_back_exactly(recorder, client):
    model = Model(f"{client} {recorder.way}")
    recording = model.script.play(recorder, client)
    events = recording.events()
    assert len(events) == len(model.events)
    moments = {}
    for event, expected in zip(events, model.events, strict=True):
        call, end = expected["call"], expected["end"]
        fields = expected["fields"] | {"kind": expected["kind"], "tid": call.tid, "id": call.result or None}
        fields["end_tid"] = end and end.tid
        assert {key: event[key] for key in fields} == fields
        assert (event["end_ns"] is None) == (expected["kind"] == "range" and end is None)
        moments |= {call.line: event["start_ns"]} | ({end.line: event["end_ns"]} if end else {})
    assert [moments[line] for line in sorted(moments)] == sorted(moments.values())
    assert {call.result for call in model.refused} == {0}
    counts = totals(recording)
    assert {name: counts.get(name, 0) for name in (*model.counts, "dropped_events")} == {
        **model.counts,
        "dropped_events": 0,
    }
