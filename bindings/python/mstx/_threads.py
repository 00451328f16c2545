"""Gives a thread's Python name to the kernel, where the collector reads it. Python 3.14 does so too."""

import _thread
import contextlib
import io
import os
import sys
from collections import deque

_MOST_BYTES = 15
_THREAD, _PROCESS = "/proc/thread-self/comm", "/proc/self/comm"

# A new thread has its maker's name, which tells it from one that the program named for the kernel itself.
_given: deque[bytes] = deque(maxlen=1024)
_process_name = b""


def name_thread() -> None:
    """Name the calling thread, unless it is the main one, whose name is that of the process."""
    global _process_name
    # current_thread() would make an object for a native thread, and keep it.
    thread = getattr(sys.modules.get("threading"), "_active", {}).get(_thread.get_ident())
    if thread is None or _thread.get_native_id() == os.getpid() or type(thread).__name__ == "_DummyThread":
        return
    name = thread.name.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore").encode()
    with contextlib.suppress(OSError):
        _process_name, current = _read(_PROCESS), _read(_THREAD)
        if name and (current == _process_name or current in _given):
            if name not in _given:
                _given.append(name)
            _write(_THREAD, name)


def _after_fork() -> None:
    """A child is named after the thread that forked it, where it would have had the name of the process."""
    with contextlib.suppress(OSError):
        if _given and _read(_PROCESS) in _given:
            _write(_PROCESS, _process_name)


def _read(path: str) -> bytes:
    with io.FileIO(path) as file:
        return file.read().removesuffix(b"\n")


def _write(path: str, name: bytes) -> None:
    with io.FileIO(path, "r+") as file:
        file.write(name)


os.register_at_fork(after_in_child=_after_fork)
