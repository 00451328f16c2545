"""Keeps annotations from breaking `torch.compile`.

Its tracer, Dynamo, cannot follow native functions, so it is given empty Python ones to trace in their
place. Importing Dynamo takes seconds, so that waits until the program imports it.
"""

import contextlib
import functools
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import _native

_DYNAMO = "torch._dynamo"


@functools.cache
def register_when_imported() -> None:
    """Do so once, even if the package is reloaded."""
    if dynamo := sys.modules.get(_DYNAMO):
        _register(dynamo)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(dynamo: ModuleType) -> None:
    # A function for each, since Dynamo may write on the one that it is given.
    stand_ins = {
        _native.mark: lambda message=None, stream=None, domain=None, *, args=None: None,
        _native.range_start: lambda message=None, stream=None, domain=None, *, args=None: 0,
        _native.range_end: lambda rangeId=0, domain=None, *, range_id=0, args=None: None,
        _native.range_push: lambda message=None, stream=None, domain=None, *, args=None: None,
        _native.range_pop: lambda: None,
        _native.counter: lambda name, value, domain=None: None,
        _native.call_start: lambda message, stream, domain, args: 0,
        _native.take_over: lambda range_id: None,
        _native.annotate: _annotate,
    }
    # Older than 2.5, PyTorch has no way to be told.
    if substitute := getattr(dynamo, "substitute_in_graph", None):
        try:
            for native, stand_in in stand_ins.items():
                substitute(native, skip_signature_check=True)(stand_in)
            # These two are asked once, while compiling.
            substitute(_native.get_tool_id, can_constant_fold_through=True)(lambda: 0)
            substitute(_native.is_attached, can_constant_fold_through=True)(lambda: False)
        except Exception as error:
            # Whatever a later PyTorch changes, importing it must not fail because of us.
            warnings.warn(
                f"mstx calls will break torch.compile graphs: {error}", RuntimeWarning, stacklevel=2
            )


def _annotate(message: Any = None, *, domain: Any = None, stream: Any = None, args: Any = None) -> Any:
    # Dynamo can resume after a graph break inside a nullcontext, but not inside a class of ours.
    return message if callable(message) else contextlib.nullcontext()


class _Finder:
    """Lets the other finders find Dynamo, and wraps its loader."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _DYNAMO:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Registers the stand-ins once the real loader has run Dynamo."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)
