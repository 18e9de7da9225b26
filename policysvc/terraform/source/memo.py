"""Remembers work on large collections, so that n instances which each read one of n members take linear time."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from policysvc.terraform.source.values import ValueSet, identity

LARGE = 32  # members
_REMEMBERED = 64


@dataclass
class _Entry:
    collection: Any  # held, so that no other value gets its id
    steps: int | None  # what a budget pays for it; None if it has a part that is sensitive, unknown or lazy
    results: dict[str, Any] = field(default_factory=dict)  # of functions that take it alone
    positions: dict[Hashable, int] | None = None


class Memo:
    """A cache of work on large collections. A value never changes once it is made, so its id identifies it."""

    def __init__(self, count_steps: Callable[[Any], int | None]) -> None:
        self._count_steps = count_steps
        self._entries: dict[int, _Entry] = {}

    def steps(self, value: Any) -> int | None:
        """Return what a budget pays for a value, or None unless it is large, wholly known and public."""
        return self._entry(value).steps if isinstance(value, dict | list | ValueSet) and len(value) >= LARGE else None

    def call(self, name: str, arguments: list[Any], function: Callable[..., Any]) -> Any:
        """Call a function whose first argument has `steps`, and whose others are plain texts."""
        entry = self._entry(arguments[0])
        if len(arguments) == 1:
            if name not in entry.results:
                entry.results[name] = function(*arguments)
            return entry.results[name]
        if len(arguments) == 2 and name in ("index", "contains") and isinstance(entry.collection, list):
            if entry.positions is None:
                entry.positions = {identity(item): place for place, item in reversed(list(enumerate(entry.collection)))}
            if (place := entry.positions.get(identity(arguments[1]))) is not None:
                return place if name == "index" else True
        return function(*arguments)

    def _entry(self, collection: Any) -> _Entry:
        entry = self._entries.pop(id(collection), None) or _Entry(collection, self._count_steps(collection))
        self._entries[id(collection)] = entry
        if len(self._entries) > _REMEMBERED:
            del self._entries[next(iter(self._entries))]
        return entry
