"""Marks, ranges, counters and memory pools for msTX tools.

The calls do nothing until a tool is attached: run the program under `mstx collect`, or wrap a part
of it in `with mstx.collect(folder):`.
"""

from . import _dynamo, _tasks
from ._collect import collect
from ._domain import Domain
from ._native import (
    Annotation,
    Heap,
    Region,
    __version__,
    annotate,
    counter,
    get_tool_id,
    is_attached,
    mark,
    pause,
    range_end,
    range_pop,
    range_push,
    range_start,
    resume,
)
from ._permissions import Permissions

__all__ = [
    "Annotation",
    "Domain",
    "Heap",
    "Permissions",
    "Region",
    "__version__",
    "annotate",
    "collect",
    "counter",
    "get_tool_id",
    "is_attached",
    "mark",
    "pause",
    "range_end",
    "range_pop",
    "range_push",
    "range_start",
    "resume",
]

_tasks.set_up()
_dynamo.register_when_imported()
