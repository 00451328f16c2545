"""Tells from its code whether a generator or a coroutine may be suspended inside the range that it starts."""

import sys
from types import CodeType, FrameType
from typing import Any

_NEVER, _AWAITS, _YIELDS = -2, -1, 0
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200
_MOST_SITES = 4096

# By the code's id, since hashing code is slow. Holding the code keeps that id its own.
_sites: dict[tuple[int, int], tuple[int, CodeType]] = {}


def suspension(frame: FrameType) -> int:
    """Return -2 if it never is, or -1 if it may await.

    If a generator may yield, return how many generators and coroutines are running inside that one.
    """
    depth = 0
    while True:
        code = frame.f_code
        site = (id(code), frame.f_lasti)
        if (known := _sites.get(site)) is None:
            if len(_sites) >= _MOST_SITES:
                _sites.clear()
            known = _sites[site] = (_read(code, frame.f_lasti), code)
        if known[0] != _YIELDS:
            return known[0]
        # A @contextmanager yields to the body of a with block, which belongs inside the range.
        caller, passed = frame.f_back, 1
        while caller and caller.f_code.co_flags & (_GENERATOR | _ASYNC_GENERATOR):
            caller, passed = caller.f_back, passed + 1
        if not (caller and caller.f_back and caller.f_code.co_name in ("__enter__", "__aenter__")):
            return depth
        frame, depth = caller.f_back, depth + passed + bool(caller.f_code.co_flags & _COROUTINE)


def _read(code: CodeType, offset: int) -> int:
    """Look at the with block that is being entered at `offset`, or else at all of the code."""
    import dis

    bytecode: Any = dis.Bytecode(code)
    steps = list(bytecode)
    at = sum(step.offset <= offset for step in steps) - 1
    pauses = [index for index, step in enumerate(steps) if step.opname in ("YIELD_VALUE", "YIELD_FROM")]
    if steps[at].opname == "SETUP_WITH":
        pauses = [index for index in pauses if offset < steps[index].offset < steps[at].argval]
    elif steps[at].opname == "BEFORE_WITH" or steps[at - 1].opname == "LOAD_SPECIAL":
        block = _handlers(bytecode, steps[at + 1].offset)[:1]
        pauses = [index for index in pauses if {*block} <= {*_handlers(bytecode, steps[index].offset)}]
    elif not pauses:
        return _AWAITS

    def is_await(index: int) -> bool:
        return (
            "YIELD_FROM" in steps[index].opname
            if sys.version_info < (3, 11)
            else steps[index - 1].opname == "SEND"
        )

    if not pauses:
        return _NEVER
    if code.co_flags & _GENERATOR or (code.co_flags & _ASYNC_GENERATOR and not all(map(is_await, pauses))):
        return _YIELDS
    return _AWAITS


def _handlers(bytecode: Any, offset: int) -> list[int]:
    """Where an exception at `offset` goes, from the innermost handler. A with block is known by its own."""
    found: list[int] = []
    while entry := next((it for it in bytecode.exception_entries if it.start <= offset < it.end), None):
        if (offset := entry.target) in found:
            break
        found.append(offset)
    return found
