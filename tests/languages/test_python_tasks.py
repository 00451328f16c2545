"""Python's tasks and generators under the collector: the recorded tree is the program's."""

import statistics
import textwrap

import pytest

from foreign import foreign_tool
from harness import CLIENT_LIBRARY, PROGRAMS
from languages import PYTHON, python_environment, run_python

pytestmark = pytest.mark.native

PRELUDE = """
import asyncio, contextlib, functools, mstx, sys, time
from mstx import annotate
def leaf(name):
    with annotate(name): pass
"""


@pytest.fixture
def record(collect):
    return lambda code, *args: collect(
        PYTHON, "-c", PRELUDE + textwrap.dedent(code), *args, env=python_environment()
    )


def paths(recording):
    """Each event as `outer/inner`, sorted. All must have ended, and the run must have been quiet."""
    events = recording.events()
    assert all(event["end_ns"] is not None for event in events)
    assert "Warning" not in recording.result.stderr and "Error" not in recording.result.stderr
    ranges = {event["id"]: event for event in events}

    def path(event):
        parent = event["parent_id"]
        return event["name"] if parent is None else f"{path(ranges[parent])}/{event['name']}"

    return sorted(map(path, events))


def expand(*paths):
    """These paths, with all those above them."""
    return sorted({"/".join(path.split("/")[: n + 1]) for path in paths for n in range(path.count("/") + 1)})


LOOPS = {
    "asyncio": """
        from asyncio import run, sleep, to_thread
        async def together(*functions): await asyncio.gather(*(function() for function in functions))
        run(main())
    """,
    "uvloop": """
        import uvloop
        from asyncio import sleep, to_thread
        async def together(*functions): await asyncio.wait([asyncio.create_task(it()) for it in functions])
        uvloop.run(main())
    """,
    "trio": """
        import trio
        sleep, to_thread = trio.sleep, trio.to_thread.run_sync
        async def together(*functions):
            async with trio.open_nursery() as nursery:
                for function in functions: nursery.start_soon(function)
        trio.run(main)
    """,
} | {
    f"anyio on {backend}": f"""
        import anyio, anyio.to_thread
        sleep, to_thread = anyio.sleep, anyio.to_thread.run_sync
        async def together(*functions):
            async with anyio.create_task_group() as group:
                for function in functions: group.start_soon(function)
        anyio.run(main, backend="{backend}")
    """
    for backend in ("asyncio", "trio")
}


@pytest.mark.parametrize("loop", LOOPS)
def test_each_range_is_under_the_one_that_its_task_was_made_in(record, loop):
    code = """
        async def part(name):
            started = mstx.range_start(name)
            await sleep(0)
            mstx.mark("mark")
            mstx.range_end(started)
        @annotate("decorated")
        async def decorated():
            await sleep(0)
            await to_thread(leaf, "threaded")
        async def request(name):
            with annotate(name):
                mstx.range_push("pushed")
                await together(lambda: part("x"), lambda: part("y"))
                mstx.range_pop()
                await decorated()
            leaf(f"after {name}")
        async def main():
            await together(lambda: request("a"), lambda: request("b"))
        mstx.range_push("run")
    """
    recording = record(textwrap.dedent(code) + textwrap.dedent(LOOPS[loop]) + "mstx.range_pop(); leaf('end')")
    below = ["pushed/x/mark", "pushed/y/mark", "decorated/threaded"]
    assert paths(recording) == expand(
        *(f"run/{name}/{path}" for name in "ab" for path in below), "run/after a", "run/after b", "end"
    )
    tasks = {event["name"]: event["task"] for event in recording.events()}
    assert tasks["a"] == tasks["after a"] != tasks["b"] and tasks["run"] is tasks["end"] is None


def test_a_task_keeps_its_parent_however_late_it_runs(record):
    recording = record("""
        async def work(name): leaf(name)
        async def silent(): await asyncio.create_task(work("grandchild"))
        async def end(range_id): mstx.range_end(range_id)
        async def main():
            with annotate("outer"):
                with annotate("ended"):
                    early = [asyncio.create_task(work("late")), asyncio.create_task(silent())]
                    asyncio.get_running_loop().call_later(0.001, leaf, "callback")
                with annotate("waiting"):
                    await asyncio.gather(*early, asyncio.sleep(0.002))
                await asyncio.create_task(end(mstx.range_start("handed over")))
                await asyncio.create_task(work("next"))
        asyncio.run(main())
    """)
    below = ["ended/late", "ended/grandchild", "ended/callback", "waiting", "handed over", "next"]
    assert paths(recording) == expand(*(f"outer/{path}" for path in below))
    tree = [(row["depth"], row["name"]) for row in recording.report("--view", "tree")["tree"]]
    assert {(2, "late"), (2, "grandchild"), (2, "callback")} < set(tree)


def test_tasks_that_share_a_context_stay_apart(record):
    recording = record("""
        import contextvars
        async def work(name):
            with annotate(name):
                await asyncio.sleep(0)
                leaf("inner")
        async def main():
            with annotate("main"):
                shared = contextvars.copy_context()
                await asyncio.gather(*(asyncio.create_task(work(name), context=shared) for name in "ab"))
        if sys.version_info < (3, 11): sys.exit()
        with asyncio.Runner() as runner:
            runner.run(main())
            with annotate("again"): runner.run(work("c"))
    """)
    if not recording.events():
        pytest.skip("needs Python 3.11")
    assert paths(recording) == expand("main/a/inner", "main/b/inner", "again/c/inner")


def test_a_cancelled_task_cleans_up_inside_its_own_range(record):
    recording = record("""
        async def work(name):
            with annotate(name):
                try: await asyncio.Event().wait()
                finally: leaf("cleanup")
        async def main():
            tasks = [asyncio.create_task(work(name)) for name in "ab"]
            await asyncio.sleep(0)
            for task in tasks: task.cancel()
            await asyncio.wait(tasks)
        asyncio.run(main())
    """)
    assert paths(recording) == expand("a/cleanup", "b/cleanup")


GENERATORS = {
    "with": "{async}def items(name):\n with annotate(name):\n  leaf('first'); yield\n  leaf('second')",
    "range_start": "{async}def items(name):\n it = mstx.range_start(name)\n leaf('first'); yield\n"
    " leaf('second'); mstx.range_end(it)",
    "push": "{async}def items(name):\n mstx.range_push(name); leaf('first'); yield\n"
    " leaf('second'); mstx.range_pop()",
    "decorator": "def items(name):\n @annotate(name)\n {async}def inner():\n  leaf('first'); yield\n"
    "  leaf('second')\n return inner()",
    "helper": "@contextlib.contextmanager\ndef timed(name):\n with annotate(name): yield\n"
    "{async}def items(name):\n with timed(name):\n  try: leaf('first'); yield\n  finally: leaf('second')",
}


@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize("way", GENERATORS)
def test_interleaved_generators_nest_neither_in_each_other_nor_around_their_consumer(record, way, prefix):
    step = "await anext(it, None)" if prefix else "next(it, None)"
    consumer = f"""
        {prefix}def main():
            with annotate("main"):
                a, b = items("a"), items("b")
                for it in (a, b): {step}
                leaf("between")
                for it in (a, b): {step}
        {"asyncio.run" if prefix else ""}(main())
    """
    recording = record(GENERATORS[way].replace("{async}", prefix) + textwrap.dedent(consumer))
    below = [f"main/{name}/{leaf}" for name in "ab" for leaf in ("first", "second")]
    assert paths(recording) == expand(*below, "main/between")


def test_a_generator_with_no_yield_in_a_range_stays_on_its_thread(record):
    recording = record("""
        @contextlib.contextmanager
        def timed(name):
            with annotate(name): yield
        def batches():
            try:
                with annotate("load"): leaf("read")
                yield leaf("call")
            finally: pass
        with timed("epoch"):
            for _ in batches(): leaf("train")
    """)
    assert paths(recording) == expand("epoch/load/read", "epoch/call", "epoch/train")
    assert {event["task"] for event in recording.events()} == {None}


def test_loops_and_tasks_inside_generators(record):
    recording = record("""
        async def work(name):
            with annotate(name): await asyncio.sleep(0)
        @annotate("stream")
        async def stream():
            await asyncio.gather(work("a"), work("b"))
            yield
        async def main():
            async for _ in stream(): await asyncio.create_task(work("consumer"))
        @annotate("outer")
        def outer():
            yield asyncio.run(main())
        list(outer())
    """)
    assert paths(recording) == expand("outer/stream/a", "outer/stream/b", "outer/consumer")


def test_native_ranges_nest_only_where_no_other_task_can_run(record):
    code = """
        import ctypes
        native = lambda name: ctypes.CDLL(sys.argv[1]).mstxMarkA(name.encode(), None)
        async def work(name):
            with annotate(name):
                with annotate("block"): native("in block")
                annotate("call")(native)("in call")
                await asyncio.sleep(0)
                native("unknown")
        async def main(): await asyncio.gather(work("a"), work("b"))
        asyncio.run(main())
    """
    nested = [f"{name}/{kind}/in {kind}" for name in "ab" for kind in ("block", "call")]
    assert paths(record(code, CLIENT_LIBRARY)) == [*expand(*nested), "unknown", "unknown"]


def test_stacked_decorators_time_the_real_work(record):
    recording = record("""
        def plain(function):
            return functools.wraps(function)(lambda *args: function(*args))
        def bare(function):
            return lambda *args: function(*args)
        def blocking(function):
            return functools.wraps(function)(lambda: asyncio.run(function()))
        async def direct():
            work()
            return 7
        def work(): time.sleep(0.01); leaf("work")
        async def coroutine():
            await asyncio.sleep(0)
            await asyncio.to_thread(work)
            return 7
        def generator():
            yield 1
            work()
        async def async_generator():
            yield 1
            work()
        def value(): yield 7
        async def async_value(): yield 7
        async def main():
            both = [annotate(wrap.__name__)(wrap(coroutine)) for wrap in (plain, bare)]
            assert await asyncio.gather(*(function() for function in both)) == [7, 7]
            assert [it async for it in annotate("async generator")(plain(async_generator))()] == [1]
            async with annotate("async manager")(contextlib.asynccontextmanager(async_value))() as seven:
                await asyncio.to_thread(work)
            return seven
        assert asyncio.run(main()) == 7
        assert asyncio.run(annotate("made outside")(plain(coroutine))()) == 7
        assert annotate("blocking")(blocking(direct))() == 7
        assert list(annotate("generator")(plain(generator))()) == [1]
        with annotate("manager")(contextlib.contextmanager(value))() as seven: work()
        annotate("as decorator")(plain(contextlib.contextmanager(value)))()(work)()
        with contextlib.contextmanager(annotate("below")(value))(): work()
        assert seven == 7
    """)
    names = ["plain", "bare", "async generator", "async manager", "made outside", "blocking", "generator"]
    names += ["manager", "as decorator", "below"]
    assert paths(recording) == expand(*(f"{name}/work" for name in names))
    assert all(event["duration_ns"] >= 10_000_000 for event in recording.events() if event["name"] != "work")


def test_finished_tasks_leave_nothing_in_the_program(record):
    recording = record("""
        import gc
        def items():
            with annotate("generator"): yield
        async def child(): mstx.range_push("left open")
        async def request():
            with annotate("request"):
                task = asyncio.create_task(child())
            list(items())
            await task
        async def serve():
            for _ in range(300): await asyncio.gather(*(request() for _ in range(100)))
            gc.collect()
            (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
            with open("/proc/self/status") as status:
                anonymous = next(int(line.split()[1]) for line in status if "RssAnon" in line)
            print(sys.getallocatedblocks(), anonymous)
        for _ in range(2): asyncio.run(serve(), debug=False)
    """)
    (blocks, kib), (later_blocks, later_kib) = (
        map(int, it.split()) for it in recording.result.stdout.splitlines()
    )
    assert later_blocks - blocks < 1000 and later_kib - kib < 1000


def test_under_another_tool_tasks_make_plain_ranges_and_pop_their_own():
    code = """
        import asyncio
        async def work(name):
            mstx.range_push(name)
            await asyncio.sleep(0)
            mstx.range_pop(); mstx.range_pop()
        async def main(): await asyncio.gather(work("a"), work("b"))
        asyncio.run(main())
    """
    assert run_python(code, tool=foreign_tool()) == [
        "attach",
        "start a 0",
        "start b 0",
        "end 0",
        "end 0x100000001",
    ]


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_a_server_under_load_blames_the_slow_call(collect, loop):
    recording = collect(PYTHON, PROGRAMS / "python" / "server.py", loop, env=python_environment())
    below = ["request", "request/parse", "request/lookup", "request/reply", "request/reply/render"]
    assert paths(recording) == sorted(below * 60)
    events = recording.events()
    requests = [event for event in events if event["name"] == "request"]
    assert sorted(event["args"]["number"] for event in requests) == list(range(60))
    assert statistics.median(
        b["start_ns"] < a["end_ns"] for a, b in zip(requests, requests[1:], strict=False)
    )
    assert all(event["self_ns"] == event["duration_ns"] for event in events if event["name"] == "lookup")
    outliers = recording.report("--view", "steps", "--step", "request")["outliers"]
    slowest = max(outliers, key=lambda outlier: outlier["duration_ns"])
    assert slowest["start_ns"] == next(it["start_ns"] for it in requests if it["args"]["number"] == 41)
    assert slowest["causes"][0]["name"] == "lookup"


def test_a_finaliser_may_open_a_range_at_any_allocation(record):
    recording = record("""
        import gc
        class Cycle:
            def __init__(self): self.me = self
            def __del__(self):
                with annotate("close"): str(time.time())
        async def main():
            leaf("first")
            for number in range(2000):
                gc.set_threshold(1 + number % 23)
                Cycle()
                with annotate("work"): await asyncio.sleep(0)
            gc.collect()
        asyncio.run(main())
    """)
    names = [path.rpartition("/")[2] for path in paths(recording)]
    assert (names.count("work"), names.count("close")) == (2000, 2000)


def test_a_wrapper_may_prime_its_generator_or_be_cancelled_before_it_begins(record):
    recording = record("""
        def wrapped(after):
            return lambda inner: functools.wraps(inner)(lambda: after(inner()))
        @annotate("sink")
        @wrapped(lambda generator: (next(generator), generator)[1])
        def sink():
            while True: print((yield))
        @annotate("request")
        @wrapped(lambda coroutine: coroutine)
        async def request(): pass
        async def main():
            task = asyncio.create_task(request())
            task.cancel()
            await asyncio.wait([task])
        sink().send(7)
        asyncio.run(main())
    """)
    assert (recording.result.stdout, paths(recording)) == ("7\n", ["request", "sink"])
