"""`annotate` as a decorator.

A wrapper is a Python function of the same kind as the one it wraps. So `inspect`, `pickle` and
`torch.compile` treat the two alike.
"""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._native import Annotation, Domain, annotate, domain_range_end, domain_range_start

Function = Callable[..., Any]


def rebuild(message: str | None, domain: Domain | None, stream: int) -> Annotation:
    """Unpickle an annotation."""
    return annotate(message, domain=domain, stream=stream)


def decorate(function: Any, message: str | None, domain: Domain | None, stream: int) -> Any:
    """Wrap `function` so that each call is a range, named by `message` or else after the function."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, message, domain, stream))
    if isinstance(function, type) or not callable(function):
        given = "a class" if isinstance(function, type) else type(function).__name__
        raise TypeError(f"annotate decorates a function or a method, not {given}")

    body = function
    while isinstance(body, functools.partial):
        body = body.func
    if not hasattr(body, "__qualname__"):
        body = type(body).__call__
    if message is None:
        message = body.__qualname__

    wrap = _wrap_function
    if inspect.iscoroutinefunction(body):
        wrap = _wrap_coroutine
    elif inspect.isasyncgenfunction(body):
        wrap = _wrap_async_generator
    elif inspect.isgeneratorfunction(body):
        wrap = _wrap_generator
    wrapper = wrap(function, domain, message, stream)
    if wrap is _wrap_generator and body.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE:
        wrapper = types.coroutine(wrapper)
    # torch.compile limits and caches its work by code object, so wrappers must not share one.
    wrapper.__code__ = wrapper.__code__.replace()
    return functools.wraps(function)(wrapper)


def _wrap_function(function: Function, domain: Domain | None, message: str, stream: int) -> Function:
    def annotated(*args: Any, **kwargs: Any) -> Any:
        range_id = domain_range_start(domain, message, stream)
        try:
            return function(*args, **kwargs)
        finally:
            domain_range_end(domain, range_id)

    return annotated


def _wrap_coroutine(function: Function, domain: Domain | None, message: str, stream: int) -> Function:
    async def annotated(*args: Any, **kwargs: Any) -> Any:
        range_id = domain_range_start(domain, message, stream)
        try:
            return await function(*args, **kwargs)
        finally:
            domain_range_end(domain, range_id)

    return annotated


def _wrap_generator(function: Function, domain: Domain | None, message: str, stream: int) -> Function:
    def annotated(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        range_id = domain_range_start(domain, message, stream)
        try:
            return (yield from function(*args, **kwargs))
        finally:
            domain_range_end(domain, range_id)

    return annotated


def _wrap_async_generator(function: Function, domain: Domain | None, message: str, stream: int) -> Function:
    # There is no `async yield from`, so this passes on what is sent and thrown, GeneratorExit included.
    async def annotated(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        range_id = domain_range_start(domain, message, stream)
        try:
            inner = function(*args, **kwargs)
            step = _first_step(inner)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    sent = yield item
                except BaseException as thrown:
                    step = inner.athrow(thrown)
                else:
                    step = inner.asend(sent)
        finally:
            domain_range_end(domain, range_id)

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
