"""`mstx.annotate`, as a tool that is not ours sees it."""

import pytest

from foreign import foreign_tool
from languages import run_python

pytestmark = pytest.mark.native


def story(code):
    """What happened, with `+name` for a start and `-name#N` for the end of the Nth range."""
    names, words = [], []
    for line in run_python(code, tool=foreign_tool()):
        match line.split():
            case ["start", name, _]:
                names.append(name)
                words.append(f"+{name}")
            case ["end", range_id]:
                number = int(range_id, 16) >> 32
                words.append(f"-{names[number]}#{number}")
            case _ if line != "attach":
                words.append(line)
    return " ".join(words)


def test_exceptions_end_the_range_and_go_on():
    code = """
        @mstx.annotate("decorated")
        def fail():
            with mstx.annotate("block"):
                raise KeyError("why")
        raises(KeyError, "why", fail)
    """
    assert story(code) == "+decorated +block -block#1 -decorated#0"


def test_decorated_things_keep_their_name_signature_and_kind():
    code = """
        import functools, inspect, pickle
        @mstx.annotate
        def bare(a, b=2):
            "Doc."
            return a + b
        class Model:
            @mstx.annotate()
            def method(self): return self
            @mstx.annotate
            @classmethod
            def made(cls): return cls
            @mstx.annotate("still")
            @staticmethod
            def still(): return 1
            def __call__(self): return 2
        model = Model()
        assert (bare(1, b=5), model.method(), model.made(), model.still()) == (6, model, Model, 1)
        assert mstx.annotate(model)() == 2 and mstx.annotate(functools.partial(max, 1))(3) == 3
        assert (bare.__doc__, str(inspect.signature(bare))) == ("Doc.", "(a, b=2)")
        assert pickle.loads(pickle.dumps(bare)) is bare
    """
    names = ["bare", "Model.method", "Model.made", "still", "Model.__call__", "max"]
    assert story(code) == " ".join(f"+{name} -{name}#{number}" for number, name in enumerate(names))


def test_a_generator_is_one_range_from_first_item_to_last():
    code = """
        import inspect
        @mstx.annotate
        def echo():
            try:
                print((yield 1))
                yield 2
            except KeyError:
                return "result"
        assert inspect.isgeneratorfunction(echo)
        first, abandoned, never_run = echo(), echo(), echo()
        print("made")
        assert (next(first), first.send("sent"), next(abandoned)) == (1, 2, 1)
        raises(StopIteration, "result", first.throw, KeyError())
        del abandoned, never_run
    """
    assert story(code) == "made +echo sent +echo -echo#0 -echo#1"


def test_a_coroutine_is_one_range_until_it_returns_or_is_cancelled():
    code = """
        import asyncio, inspect, types
        @mstx.annotate
        async def wait(event):
            await event.wait()
            return 7
        @mstx.annotate
        @types.coroutine
        def legacy():
            yield
        async def main():
            event = asyncio.Event()
            first, second = asyncio.create_task(wait(event)), asyncio.create_task(wait(event))
            print("made")
            await asyncio.sleep(0)
            second.cancel()
            await asyncio.sleep(0)
            event.set()
            print(await first)
            await legacy()
        assert inspect.iscoroutinefunction(wait)
        asyncio.run(main())
    """
    assert story(code) == "made +wait +wait -wait#1 -wait#0 7 +legacy -legacy#2"


def test_an_async_generator_gets_what_is_sent_and_thrown_and_is_closed_once():
    code = """
        import asyncio, inspect
        @mstx.annotate
        async def echo():
            try:
                print((yield 1))
                yield 2
            except KeyError:
                yield 3
            finally:
                await asyncio.sleep(0)
                print("cleanup")
        async def main():
            global left_open
            items = echo()
            assert [await anext(items), await items.asend("sent")] == [1, 2]
            assert await items.athrow(KeyError()) == 3
            await items.aclose()
            assert [item async for item in echo()] == [1, 2]
            left_open = echo()
            await anext(left_open)
        assert inspect.isasyncgenfunction(echo)
        asyncio.run(main())
    """
    assert story(code) == "+echo sent cleanup -echo#0 +echo None cleanup -echo#1 +echo cleanup -echo#2"


def test_one_annotation_serves_nested_and_interleaved_blocks():
    code = """
        import threading
        note = mstx.annotate("note")
        with note, note:
            pass
        def block():
            with note:
                yield
        blocks = [block() for _ in range(3)]
        for number in (0, 1, 2, 1, 0):
            next(blocks[number], None)
        with note:
            thread = threading.Thread(target=next, args=(blocks[2], None))
            thread.start(); thread.join()
    """
    assert (
        story(code) == "+note +note -note#1 -note#0 +note +note +note -note#3 -note#2 +note -note#4 -note#5"
    )
