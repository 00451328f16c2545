"""`annotate` as a decorator.

A wrapper is a Python function of the same kind as the one it wraps. So `inspect`, `pickle` and
`torch.compile` treat the two alike.
"""

import contextlib
import functools
import inspect
import types
from collections.abc import Iterator
from typing import Any

from . import _wrappers
from ._native import Annotation, Domain, annotate
from ._wrappers import Function

# Each of the two decorators gives all of its results one code.
_CONTEXT_MANAGERS: dict[object, Function] = {
    contextlib.contextmanager(iter).__code__: _wrappers.context_manager,  # type: ignore[arg-type, unused-ignore]
    contextlib.asynccontextmanager(aiter).__code__: _wrappers.async_context_manager,  # type: ignore[arg-type, unused-ignore]
}


def rebuild(
    message: str | None, stream: int, domain: Domain | None, args: dict[str, Any] | None
) -> Annotation:
    """Unpickle an annotation."""
    return annotate(message, domain=domain, stream=stream, args=args)


def decorate(function: Any, message: str | None, *label: Any) -> Any:
    """Wrap `function` so that each call is a range, named by `message` or else after the function."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, message, *label))
    if isinstance(function, type) or not callable(function):
        given = "a class" if isinstance(function, type) else type(function).__name__
        raise TypeError(f"annotate decorates a function or a method, not {given}")

    body = function
    while isinstance(body, functools.partial):
        body = body.func
    layers = list(_layers(body))
    if not hasattr(body, "__qualname__"):
        body = type(body).__call__
    event: _wrappers.Event = (body.__qualname__ if message is None else message, *label)

    managers = [_CONTEXT_MANAGERS.get(getattr(layer, "__code__", None)) for layer in layers]
    if wrap := _suspending_wrapper(body):
        wrapper = _wrappers.suspending(wrap, function, event)
        if wrap is _wrappers.generator and body.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE:
            wrapper = types.coroutine(wrapper)
    elif wrap := next(filter(None, managers), None):
        wrapper = _wrappers.suspending(wrap, function, event)
    elif any(map(_suspending_wrapper, layers)) or any(
        map(inspect.iscoroutinefunction, _captured(layers[-1]))
    ):
        wrapper = _wrappers.deferring(function, event)
    else:
        wrapper = _wrappers.plain(function, *event)
    # torch.compile limits and caches its work by code object, so wrappers must not share one.
    wrapper.__code__ = wrapper.__code__.replace()
    return functools.wraps(function)(wrapper)


def _suspending_wrapper(function: Any) -> Function | None:
    if inspect.iscoroutinefunction(function):
        return _wrappers.coroutine
    if inspect.isasyncgenfunction(function):
        return _wrappers.async_generator
    return _wrappers.generator if inspect.isgeneratorfunction(function) else None


def _layers(function: Any) -> Iterator[Any]:
    """The function, then each that it says it wraps. A mock says so for ever."""
    for _ in range(100):
        yield function
        if (function := getattr(function, "__wrapped__", None)) is None:
            break


def _captured(function: Any) -> Iterator[Any]:
    """What a wrapper made without `functools.wraps` may call."""
    for cell in function.__closure__ or () if inspect.isfunction(function) else ():
        with contextlib.suppress(ValueError):
            yield cell.cell_contents
