"""LTTng-UST, the peer for recording from C, and the source of the traces that babeltrace2 reads."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import rig

ENV = {"LTTNG_HOME": str(rig.WORK), "LTTNG_UST_ALLOW_BLOCKING": "1"}


@contextlib.contextmanager
def daemon() -> Iterator[None]:
    with rig.background(["lttng-sessiond", "--no-kernel", "--quiet"], ENV):
        probe = ["env", f"LTTNG_HOME={rig.WORK}", "lttng", "--no-sessiond", "list"]
        for _ in range(100):
            if subprocess.run(probe, capture_output=True).returncode == 0:
                break
            time.sleep(0.1)
        yield


def record(folder: Path, arguments: rig.Command) -> rig.Figures:
    """Runs calls.c with tracepoints for calls. The channel blocks when full, so that it too loses nothing."""

    def control(*words: str) -> None:
        rig.run(["lttng", "--no-sessiond", *words], ENV)

    calls = rig.program("calls.c", "calls-lttng", "-DWITH_LTTNG", "-llttng-ust")
    control("create", "mstx-bench", f"--output={folder}")
    try:
        control(
            "enable-channel", "-u", "--blocking-timeout=inf", "--subbuf-size=1M", "--num-subbuf=8", "calls"
        )
        control("enable-event", "-u", "-c", "calls", "bench:*")
        control("start")
        return rig.alone([calls, *arguments], ENV)
    finally:
        control("destroy", "mstx-bench")


def recorded(arguments: rig.Command) -> rig.Figures:
    with rig.scratch() as folder:
        return record(folder, arguments)
