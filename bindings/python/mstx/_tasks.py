"""The Python half of finding the task that an event belongs to. The native module does the rest."""

import contextvars
import sys
import warnings
from collections.abc import Iterator

from . import _native
from ._frames import suspension as suspension
from ._threads import name_thread as name_thread

# The range that is the parent of a task made now.
_scope: contextvars.ContextVar[object] = contextvars.ContextVar("mstx", default=None)
get_scope, set_scope = _scope.get, _scope.set


def asyncio_task() -> object:
    """The running task, or None in a callback or under another kind of loop."""
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or (loop := asyncio._get_running_loop()) is None:
        return None
    return asyncio.current_task(loop)


def set_up() -> None:
    """Show the native module a known context, loop hook and generator, so that it finds their fields."""

    def locate() -> Iterator[bool]:
        try:
            raise LookupError
        except LookupError as error:
            yield _native.locate_fields(context, loop_hook, error, inner, outer)

    def loop_hook(_: object) -> None:
        pass

    _native.set_helpers(sys.modules[__name__])
    context, inner = contextvars.Context(), locate()
    outer = (is_found for is_found in inner)
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=loop_hook)
    try:
        [is_found] = context.run(list, outer)
    finally:
        sys.set_asyncgen_hooks(*hooks)
    if not is_found and _native.has_collector():
        message = (
            "mstx cannot see this interpreter's tasks, so the ranges of concurrent ones will nest wrongly"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
