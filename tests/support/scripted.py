"""Scripts for `exported.replay`, written as nested ranges with times in milliseconds."""

import exported

MS = 1_000_000


def script(*ranges):
    """Ranges back to back. Each is `(name, self_ms, *inner)`, and its self time comes first.

    A name may be `(domain, name)`, or None for time outside any range. A list holds calls for replay.c.
    """
    calls, now = [], 0

    def add(item, depth):
        nonlocal now
        if isinstance(item, list):
            return calls.extend(item)
        name, milliseconds, *inner = item
        if isinstance(name, tuple):
            calls.extend([("domain", 0, name[0]), ("start", depth, name[1]), ("domain",)])
        elif name is not None:
            calls.append(("start", depth, name))
        now += round(milliseconds * MS)
        calls.append(("at", now))
        for each in inner:
            add(each, depth + 1)
        if name is not None:
            calls.append(("end", depth))

    for item in ranges:
        add(item, 0)
    return calls


def record(folder, *ranges):
    """One process."""
    return exported.replay(folder, script(*ranges))


def record_ranks(folder, scripts):
    """One process for each script, with its place as its rank, all on one clock."""
    parts = (call for rank, calls in enumerate(scripts) for call in [("only", rank), *calls])
    return exported.replay(folder, [("ranks", len(scripts)), *parts])


def lockstep(loads, collective="exchange"):
    """A script for each rank: it spends `loads[step][rank]` in `load`, then waits for the slowest."""

    def one(number, times, rank):
        wait = (collective, 1 + max(times) - times[rank])
        return f"step {number}", 0.1, ("load", times[rank]), ("compute", 20), wait

    return [script(*(one(*each, rank) for each in enumerate(loads))) for rank in range(len(loads[0]))]
