"""Scripts of calls for programs/puppet.c, which lists the verbs. There are three ways to play one:

- `start` gives a `Puppet` of several processes, which obeys line by line while the test acts on its session;
- `replay` and `record` play a whole script at exact times;
- `Script` plays it from each kind of client, and tells each call's result and thread.

A script is text, or a list of steps `(verb, *words)`, whose words may be any numbers or bytes.
"""

import collections
import contextlib
import json
import sys
import time
import urllib.parse
from dataclasses import dataclass

import pytest

import harness

MS = 1_000_000
CLIENTS = ("c-header", "c-library", "c++-header", "c++-library", "dlopen", "ctypes")
HEAP = "domain pool; heap 65536 4096; domain"
REGION = "domain pool; allocate 65536 256; domain"

both_ways = pytest.mark.parametrize("way", ["collect", "env"])


def program(**options):
    return harness.compile("puppet.c", **options)


def spell(steps):
    def word(value):
        if value is None:
            return "-"
        quoted = urllib.parse.quote(value if isinstance(value, bytes) else str(value), safe="@#")
        return {"": "%", "-": "%2D"}.get(quoted, quoted)

    return "; ".join(" ".join(map(word, step)) for step in steps)


class Puppet(harness.Recording):
    def __init__(self, path, child):
        super().__init__(path)
        self.child = child

    def send(self, line):
        self.child.stdin.write(line + "\n")
        self.child.stdin.flush()

    def answer(self):
        line = self.child.stdout.readline()
        assert line.endswith("done\n"), line
        return line.removesuffix("done\n").strip()

    def do(self, line):
        self.send(line)
        return self.answer()

    def everywhere(self, commands):
        """In four processes: the first, an old child, a new child and a new program."""
        return [self.do(who + commands) for who in ("", "peer ", "fork ", "exec ")]

    def finish(self):
        """Lets it end, and returns its standard error."""
        _, stderr = self.child.communicate(timeout=harness.TIMEOUT)
        assert self.child.returncode == 0, stderr
        return stderr

    def names(self):
        return collections.Counter(event["name"] for event in self.events())

    def size(self):
        """The apparent size of all files."""
        total = 0
        for path in self.path.glob("*/*"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total


@contextlib.contextmanager
def start(way, folder, *options):
    if way == "collect":
        argv, env = harness.collect_command(folder, program(), options=["--quiet", *options]), None
    else:
        printed = harness.mstx("env", "--output", folder, "--format", "json", *options).stdout
        argv, env = harness.command(program()), json.loads(printed)
    with harness.spawn(argv, env=env) as child:
        puppet = Puppet(folder, child)
        puppet.do("")
        yield puppet


def wait_until(condition):
    deadline = time.monotonic() + harness.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def refusal(*args, status=2, **options):
    """The one line with which `mstx` refuses."""
    result = harness.mstx(*args, status=status, **options)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("mstx: ") and line.isprintable()
    return line


def replay(folder, *scripts, options=(), env=None):
    """Records lists of steps on a clock that they set. Each further list runs after an `exec`."""
    folder.mkdir(parents=True, exist_ok=True)
    rest = []
    for index, steps in reversed(list(enumerate(scripts))):
        path = folder / f"script-{index}"
        path.write_text(spell([*steps, *rest]))
        play = spell([("play", path)])
        rest = [("become", play)]
    clocked = program(flags=["-DSCRIPTED_CLOCK"], link=["-rdynamic"])
    return harness.collect(
        folder / "recording", clocked, play, options=["--clock=monotonic", *options], env=env
    )


def elsewhere(*steps):
    """The same steps, on a thread that lasts for them alone."""
    return [("thread", 0), *steps, ("leave",)]


def beside(name, milliseconds):
    """A range on another thread, which takes none of this one's time."""
    return elsewhere(("start", name), ("after", milliseconds * MS), ("end",), ("after", -milliseconds * MS))


def intervals(spans):
    """The script for ranges from `(start, end)` to `(start, end)`, named by their positions."""
    calls = [(start, 0, ("start", index, str(index))) for index, (start, _) in enumerate(spans)]
    calls += [(end, 1, ("end", index)) for index, (_, end) in enumerate(spans) if end is not None]
    return [step for time, _, call in sorted(calls) for step in (("at", time), call)]


def script(*ranges):
    """Ranges back to back. Each is `(name, self_ms, *inner)`, and its self time comes first.

    A name may be `(domain, name)`, or None for time outside any range. A list holds steps.
    """
    calls, now = [], 0

    def add(item, depth):
        nonlocal now
        if isinstance(item, list):
            return calls.extend(item)
        name, milliseconds, *inner = item
        if isinstance(name, tuple):
            calls.extend([("domain", name[0]), ("start", depth, name[1]), ("domain",)])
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
    return replay(folder, script(*ranges))


def record_ranks(folder, scripts):
    """One process for each script, with its place as its rank, all on one clock."""
    parts = (call for rank, calls in enumerate(scripts) for call in [("only", rank), *calls])
    return replay(folder, [("ranks", len(scripts)), *parts])


def lockstep(loads, collective="exchange"):
    """A script for each rank: it spends `loads[step][rank]` in `load`, then waits for the slowest."""

    def one(number, times, rank):
        wait = (collective, 1 + max(times) - times[rank])
        return f"step {number}", 0.1, ("load", times[rank]), ("compute", 20), wait

    return [script(*(one(*each, rank) for each in enumerate(loads))) for rank in range(len(loads[0]))]


def client_command(client):
    """The words that play standard input from one of the `CLIENTS`."""
    library = harness.CLIENT_LIBRARY
    if client == "ctypes":
        return [sys.executable, harness.PROGRAMS / "puppet_ctypes.py", library]
    if client == "dlopen":
        options = {"mode": "declarations", "flags": [f'-DLIBRARY="{library}"']}
    else:
        language, mode = client.split("-")
        cpp = {"compiler": harness.CXX, "std": "c++11", "flags": ["-xc++"]}
        options = {"mode": mode} | (cpp if language == "c++" else {})
    return harness.command(program(**options), "play /dev/stdin")


@dataclass(eq=False)
class Call:
    """One line of a `Script`. Pass it to a later call to use its result, which `play` fills in."""

    line: int
    result: int | None = None
    tid: int | None = None

    def __str__(self):
        return f"@{self.line}"

    @property
    def low_half(self):
        return f"#{self.line}"


class Script:
    """Calls that are made one at a time, each on the thread with the given number."""

    def __init__(self):
        self.lines, self.calls = [], []

    def add(self, *step, domain=None, stream=0, thread=0):
        """With no `domain`, it calls the function that takes none."""
        choice = ("domain",) if domain is None else ("handle", domain)
        self.lines.append(spell([("thread", thread), choice, ("stream", stream), step, ("print",)]) + "\n")
        self.calls.append(Call(len(self.calls)))
        return self.calls[-1]

    def mark(self, text, **options):
        return self.add("mark", text, **options)

    def start(self, text, **options):
        return self.add("start", len(self.calls), text, **options)

    def end(self, range_id, **options):
        return self.add("end_id", range_id, **options)

    def create(self, name, **options):
        return self.add("create", len(self.calls), name, **options)

    def destroy(self, domain, **options):
        return self.add("destroy", domain=domain, **options)

    def play(self, recorder, client, variables=()):
        result = harness.run(recorder.launch(*variables, *client_command(client)), input="".join(self.lines))
        numbers = list(map(int, result.stdout.split()))
        for call, *answer in zip(self.calls, numbers[::2], numbers[1::2], strict=True):
            call.result, call.tid = answer
        return harness.Recording(recorder.folder, result)
