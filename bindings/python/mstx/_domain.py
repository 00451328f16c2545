"""Named groups of events."""

from . import _native
from ._native import Annotation, annotate, domain_mark, domain_range_end, domain_range_start


class Domain(_native.Domain):
    """A named group of events, which tools can filter by. Domains of one name are one domain."""

    __slots__ = ()

    def mark(self, message: str | None = None, stream: int | None = None) -> None:
        """Record an instant."""
        domain_mark(self, message, stream)

    def range_start(self, message: str | None = None, stream: int | None = None) -> int:
        """Start a range, and return its id."""
        return domain_range_start(self, message, stream)

    def range_end(self, range_id: int = 0) -> None:
        """End a range, from any thread."""
        domain_range_end(self, range_id)

    def annotate(self, message: str | None = None, *, stream: int | None = None) -> Annotation:
        """Record a with block, or each call of a decorated function, as a range."""
        return annotate(message, domain=self, stream=stream)

    def __eq__(self, other: object) -> bool:
        return self.name == other.name if isinstance(other, Domain) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"mstx.Domain({self.name!r})"
