"""Named groups of events."""

from typing import Any, SupportsFloat

from . import _native
from ._native import Annotation, annotate, counter, mark, range_end, range_push, range_start

_Arguments = dict[str, Any] | None


class Domain(_native.Domain):
    """A named group of events, which tools can filter by. Domains of one name are one domain."""

    __slots__ = ()

    def mark(self, message: str | None = None, stream: int | None = None, *, args: _Arguments = None) -> None:
        """Record an instant."""
        if args is None:
            mark(message, stream, self)
        else:
            mark(message, stream, self, args=args)

    def range_start(
        self, message: str | None = None, stream: int | None = None, *, args: _Arguments = None
    ) -> int:
        """Start a range, and return its id."""
        return (
            range_start(message, stream, self)
            if args is None
            else range_start(message, stream, self, args=args)
        )

    def range_end(self, range_id: int = 0, *, args: _Arguments = None) -> None:
        """End a range, from any thread or task."""
        if args is None:
            range_end(range_id, self)
        else:
            range_end(range_id, self, args=args)

    def range_push(
        self, message: str | None = None, stream: int | None = None, *, args: _Arguments = None
    ) -> None:
        """Start a range that `mstx.range_pop` ends."""
        range_push(message, stream, self, args=args)

    def annotate(
        self, message: str | None = None, *, stream: int | None = None, args: _Arguments = None
    ) -> Annotation:
        """Record a with block, or each call of a decorated function, as a range."""
        return annotate(message, domain=self, stream=stream, args=args)

    def counter(self, name: str, value: SupportsFloat) -> None:
        """Record that a quantity has this value from now on."""
        counter(name, value, self)

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, Domain) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"mstx.Domain({self.name!r})"
