"""Checks a trace of programs/faults/workers.c against the progress that the program published itself."""

import mmap
import signal

import harness
from faults import TOLERANCE_NS, grouped, names_a_file, program, read_events

WORKERS = 6
MAX_PADDING = 3000
STEPS_BEFORE_A_KILL = 1500


def workers_program():
    # qemu aborts when the child of a threaded process starts a thread.
    return program("workers.c", flags=[f"-DFORKS_AMONG_THREADS={int(not harness.EMULATED)}"])


class Ledger:
    """The file that the workers share."""

    def __init__(self, path):
        path.write_bytes(bytes(16 + 16 * WORKERS))
        self.path = path
        with path.open("r+b") as file:
            self.numbers = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    def allow(self, steps):
        self.numbers[0] = steps

    def begun(self):
        return self.numbers[2::2].tolist()

    def completed(self):
        return self.numbers[3::2].tolist()


def check_worker(events):
    """Asserts that the events are a prefix of what a worker does, and returns the calls in it."""
    assert len({event["thread"] for event in events}) <= 1
    ranges = sorted((event for event in events if event["kind"] == "range"), key=lambda event: event["id"])
    marks = sorted(
        (event for event in events if event["kind"] == "mark"), key=lambda event: event["start_ns"]
    )
    if not events:
        return 0
    life, *steps = ranges
    assert (life["name"], life["end_ns"]) == ("life", None)
    assert [step["name"] for step in steps] == [f"step {number % 7}" for number in range(len(steps))]
    ended = [step for step in steps if step["end_ns"] is not None]
    assert ended == steps[: len(ended)]
    assert len(ended) <= len(marks) <= len(steps) <= len(ended) + 1
    previous = life["start_ns"]
    for number, (step, mark) in enumerate(zip(steps, marks, strict=False)):
        count, clock, padding = mark["name"].split(" ")
        assert (int(count), padding) == (number, chr(ord("a") + number % 26) * (number * 7919 % MAX_PADDING))
        assert step["start_ns"] - TOLERANCE_NS <= int(clock) <= mark["start_ns"] + TOLERANCE_NS
        assert previous <= step["start_ns"] <= mark["start_ns"] <= (step["end_ns"] or mark["start_ns"])
        previous = step["end_ns"]
    return 1 + len(steps) + len(marks) + len(ended)


def check_trace(folder, completed, begun):
    """Asserts that it holds every call in `completed`, and none beyond `begun()`. Returns its calls."""
    events, warnings = read_events(folder)
    assert not names_a_file(warnings), warnings
    domains = grouped(events, "domain")
    calls = [check_worker(domains.pop(f"worker {worker}", [])) for worker in range(WORKERS)]
    assert not domains
    for least, found, most in zip(completed, calls, begun(), strict=True):
        assert least <= found <= most
    return calls


def kill_and_check(recorder, scratch, random):
    """Kills the workers at a random moment. Returns the calls read back, and those that it interrupted."""
    ledger = Ledger(scratch / "ledger")
    ledger.allow(STEPS_BEFORE_A_KILL)
    # Early moments are when files are created, so they get their share.
    step = int((2 * STEPS_BEFORE_A_KILL) ** random.random() ** 0.5)
    command = recorder.command(workers_program(), ledger.path, step, random.randrange(200))
    harness.run(command, status=-signal.SIGKILL)
    calls = check_trace(recorder.folder, ledger.completed(), ledger.begun)
    return sum(calls), sum(ledger.begun()) - sum(ledger.completed())
