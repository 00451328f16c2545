"""Scripts of calls for programs/faults/replay.c and replay.py, and the clients that play them."""

import sys
from dataclasses import dataclass

import harness
from faults import program
from harness import CLIENT_LIBRARY, CXX, PROGRAMS, Recording

CLIENTS = ("c-header", "c-library", "c++-header", "c++-library", "dlopen", "ctypes")


def client_command(client):
    if client == "ctypes":
        return [sys.executable, PROGRAMS / "faults/replay.py", CLIENT_LIBRARY]
    if client == "dlopen":
        options = {"mode": "declarations", "flags": [f'-DLIBRARY="{CLIENT_LIBRARY}"']}
    else:
        language, mode = client.split("-")
        cpp = {"compiler": CXX, "std": "c++11", "flags": ["-xc++"]}
        options = {"mode": mode} | (cpp if language == "c++" else {})
    return harness.command(program("replay.c", **options))


@dataclass(eq=False)
class Call:
    """One line of a script. Pass it to a later call to use its result, which `play` fills in."""

    line: int
    result: int | None = None
    tid: int | None = None

    def __str__(self):
        return f"@{self.line}"

    @property
    def low_half(self):
        return f"%{self.line}"


class Script:
    """Calls that are made one at a time, each on the thread with the given number."""

    def __init__(self):
        self.lines, self.calls = [], []

    def add(self, operation, text=None, *, domain="-", number=0, thread=0):
        text = text.encode() if isinstance(text, str) else text
        self.lines.append(
            f"{thread} {operation} {domain} {number} {'-' if text is None else 'x' + text.hex()}\n"
        )
        self.calls.append(Call(len(self.calls)))
        return self.calls[-1]

    def mark(self, text, stream=0, **options):
        return self.add("mark", text, number=stream, **options)

    def start(self, text, stream=0, **options):
        return self.add("start", text, number=stream, **options)

    def end(self, range_id, **options):
        return self.add("end", number=range_id, **options)

    def create(self, name, **options):
        return self.add("create", name, **options)

    def destroy(self, domain, **options):
        return self.add("destroy", domain=domain, **options)

    def play(self, recorder, client, variables=()):
        result = harness.run(recorder.launch(*variables, *client_command(client)), input="".join(self.lines))
        for call, line in zip(self.calls, result.stdout.splitlines(), strict=True):
            call.result, call.tid = map(int, line.split())
        return Recording(recorder.folder, result)
