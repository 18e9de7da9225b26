"""The values of Terraform's language that JSON has no type for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Unknown:
    reason: str  # includes what would settle it
    # Unknown values with one origin are provably the same.
    origin: str | None = None
    # A resource's id or ARN is neither null nor empty, which settles the usual test around a dynamic block.
    is_filled: bool = field(default=False, kw_only=True)
    is_text: bool = field(default=False, kw_only=True, compare=False)  # a string, unless it is null
    # What the text is joined from, if some of it is known. These may be secret.
    parts: "tuple[TextPart, ...]" = field(default=(), kw_only=True, compare=False, repr=False)
    made_from: str = field(default="", kw_only=True, compare=False)  # a reference that a derived value waits for


@dataclass(frozen=True)
class JsonOf:
    """An unknown value as `jsonencode` will write it."""

    value: Unknown


TextPart = str | Unknown | JsonOf


@dataclass(frozen=True)
class ValueSet:
    items: tuple[Any, ...]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


@dataclass(frozen=True, slots=True, repr=False)
class Sensitive:
    """A secret, or a value that was computed from one. It may be unknown, or a member of a list or a map."""

    value: Any


class LazyObject(ABC):
    """An object whose attributes are worked out when they are read."""

    @abstractmethod
    def get(self, name: str) -> Any: ...

    @abstractmethod
    def keys(self) -> list[str]: ...


class EvaluationError(Exception):
    """Terraform would refuse the expression. `try` and `can` catch this."""


class Unsupported(Exception):
    """Terraform may well have a value, but we cannot be sure of it. `try` and `can` do not catch this."""


class Undecided(Exception):
    """The result depends on a value that is unknown."""


class PartlyKnown(Undecided):
    """The result is text, of which some parts are known."""

    def __init__(self, parts: Iterable[TextPart]) -> None:
        super().__init__()
        self.parts = tuple(parts)
