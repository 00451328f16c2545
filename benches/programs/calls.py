"""calls.py SCENARIO CALLS MODULE: the cost of a call from Python, less that of the loop around it."""

import asyncio
import importlib
import json
import sys
import time
from collections.abc import Callable

NAMES = [f"model.dec{number:05}er.layers." for number in range(200)]


def nothing(rounds: int) -> None:
    for _ in range(rounds):
        for _name in NAMES:
            pass


def marks(rounds: int) -> None:
    mark = importlib.import_module(sys.argv[3]).mark
    for _ in range(rounds):
        for name in NAMES:
            mark(name)


def blocks(rounds: int) -> None:
    annotate = importlib.import_module(sys.argv[3]).annotate
    for _ in range(rounds):
        for name in NAMES:
            with annotate(name):
                pass


def blocks_in_task(rounds: int) -> None:
    annotate = importlib.import_module(sys.argv[3]).annotate

    async def task() -> None:
        for _ in range(rounds):
            for name in NAMES:
                with annotate(name):
                    pass

    asyncio.run(task())


def blocks_with_arguments(rounds: int) -> None:
    annotate = importlib.import_module(sys.argv[3]).annotate
    for number in range(rounds):
        for name in NAMES:
            with annotate(name, args={"batch": number, "rate": 0.5}):
                pass


def counters(rounds: int) -> None:
    counter = importlib.import_module(sys.argv[3]).counter
    for _ in range(rounds):
        for name in NAMES:
            counter(name, 0.5)


# Each loop, and its calls for a name.
SCENARIOS = {
    "mark": (marks, 1),
    "range": (blocks, 2),
    "task": (blocks_in_task, 2),
    "arguments": (blocks_with_arguments, 2),
    "counter": (counters, 1),
}


def spent_ns(loop: Callable[[int], None], rounds: int) -> int:
    loop(rounds // 10)
    start = time.thread_time_ns()
    loop(rounds - rounds // 10)
    return time.thread_time_ns() - start


def main() -> None:
    loop, calls_per_name = SCENARIOS[sys.argv[1]]
    calls = int(sys.argv[2])
    rounds = calls // calls_per_name // len(NAMES)
    ns = (spent_ns(loop, rounds) - spent_ns(nothing, rounds)) / (calls - calls // 10)
    print(json.dumps({"calls": calls, "events": calls, "ns": ns}))


if __name__ == "__main__":
    main()
