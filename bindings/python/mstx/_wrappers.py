"""The wrapper for each kind of function that `annotate` decorates."""

import contextlib
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._native import call_start, range_end, set_parent, take_over

Function = Callable[..., Any]
# The message, stream, domain and arguments.
Event = tuple[Any, ...]


def plain(function: Function, message: str, stream: int, domain: Any, values: Any) -> Function:
    def annotated(*args: Any, **kwargs: Any) -> Any:
        range_id = call_start(message, stream, domain, values)
        try:
            return function(*args, **kwargs)
        finally:
            range_end(range_id, domain)

    return annotated


def suspending(wrap: Function, function: Function, event: Event) -> Any:
    """Apply one of the wrappers below. Each calls `start` itself, since a range reads its caller's code."""
    return wrap(function, call_start, event, lambda range_id: range_end(range_id, event[2]))


def deferring(function: Function, event: Event) -> Function:
    """For a plain function that may return the coroutine or generator that does its work.

    Only its result tells. So the call runs in a generator, which gives its range a track of its own, and the
    result takes that track over, in whichever task it runs.
    """

    def run(args: Any, kwargs: Any) -> Generator[Any, None, StopIteration]:
        range_id, result = call_start(*event), None
        try:
            result = function(*args, **kwargs)
            yield result, range_id
        except StopIteration as stop:
            # Raised out of a generator, it would become a RuntimeError.
            return stop
        finally:
            range_end(range_id, event[2])
            # Its wrapper was cancelled before it began, or has given the warning that it was never awaited.
            if inspect.iscoroutine(result) and inspect.getcoroutinestate(result) == inspect.CORO_CREATED:
                result.close()
        return StopIteration()

    def resume(range_id: int) -> int:
        take_over(range_id)
        return range_id

    def annotated(*args: Any, **kwargs: Any) -> Any:
        call = run(args, kwargs)
        try:
            result, range_id = next(call)
        except StopIteration as stop:
            raise stop.value from None
        if inspect.iscoroutine(result):
            wrap: Function = _adopting_coroutine
        elif inspect.isasyncgen(result):
            wrap = async_generator
        elif _is_fresh_generator(result):
            wrap = generator
        else:
            call.close()
            return result
        return wrap(lambda: result, resume, (range_id,), lambda _: call.close())()

    return annotated


def _is_fresh_generator(result: object) -> bool:
    """One that was primed, or is awaitable, would not behave the same behind a wrapper."""
    return (
        inspect.isgenerator(result)
        and inspect.getgeneratorstate(result) == inspect.GEN_CREATED
        and not inspect.isawaitable(result)
    )


def coroutine(function: Function, start: Function, event: Event, end: Function) -> Function:
    async def annotated(*args: Any, **kwargs: Any) -> Any:
        range_id = start(*event)
        try:
            return await function(*args, **kwargs)
        finally:
            end(range_id)

    return annotated


def _adopting_coroutine(function: Function, resume: Function, event: Event, end: Function) -> Function:
    def start(range_id: int) -> int:
        set_parent(resume(range_id), True)
        return range_id

    return coroutine(function, start, event, end)


def generator(function: Function, start: Function, event: Event, end: Function) -> Function:
    def annotated(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        range_id = start(*event)
        try:
            return (yield from function(*args, **kwargs))
        finally:
            end(range_id)

    return annotated


def async_generator(function: Function, start: Function, event: Event, end: Function) -> Function:
    # There is no `async yield from`, so this passes on what is sent and thrown, GeneratorExit included.
    async def annotated(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        range_id = start(*event)
        try:
            inner = function(*args, **kwargs)
            step = _first_step(inner)
            while True:
                set_parent(range_id, True)
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                set_parent(range_id, False)
                try:
                    sent = yield item
                except BaseException as thrown:
                    step = inner.athrow(thrown)
                else:
                    step = inner.asend(sent)
        finally:
            end(range_id)

    return annotated


def _first_step(inner: AsyncGenerator[Any, Any]) -> Any:
    """Start `inner` unseen by the event loop, which at shutdown would close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    # With no finalizer at all, the garbage collector would close it, where it cannot await.
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def context_manager(function: Function, *label: Any) -> Function:
    def entered(*args: Any, **kwargs: Any) -> Generator[Any, None, None]:
        with function(*args, **kwargs) as value:
            yield value

    return contextlib.contextmanager(generator(entered, *label))


def async_context_manager(function: Function, *label: Any) -> Function:
    async def entered(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, None]:
        async with function(*args, **kwargs) as value:
            yield value

    return contextlib.asynccontextmanager(async_generator(entered, *label))
