"""The values of Terraform's language that JSON has no type for: unknown, sensitive, sets and exact numbers.

Terraform's numbers have 512 bits. Ours are ints, and floats that remember their exact value.
"""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

Number = int | float
_MAX_BITS = 500
_MAX_SURE_DIGITS = 15
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?([0-9]+))?")

_DERIVED = "derived:"
# Origins are compared only within one check. Without a key, a guess at a secret could be tested against one.
_ORIGIN_KEY = os.urandom(16)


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
    """A Terraform set, with its members in Terraform's order."""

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


def marked(value: Any, is_sensitive: bool = True) -> Any:
    return Sensitive(value) if is_sensitive and type(value) is not Sensitive else value


def bare(value: Any) -> Any:
    """Return the value without its own mark. Its members keep theirs."""
    return value.value if type(value) is Sensitive else value


def unmarked(value: Any) -> Any:
    """Return the value without any mark. A set has none inside it, since one would mark the whole set."""
    value = bare(value)
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items()}
    return value


def sensitive_parts(value: Any) -> list[Any]:
    found = []
    pending = [value]
    for item in pending:
        if type(item) is Sensitive:
            found.append(unmarked(item))
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return found


class Marks:
    """Remembers whether one operation read anything sensitive, so that its result can be marked."""

    __slots__ = ("_found",)

    def __init__(self) -> None:
        self._found = False

    def off(self, value: Any) -> Any:
        """Take the outer mark off a value, for an operation that only picks or moves its members."""
        self._found |= type(value) is Sensitive
        return bare(value)

    def all_off(self, value: Any) -> Any:
        """Take every mark off a value, for an operation that reads all of it."""
        if not sensitive_parts(value):
            return value
        self._found = True
        return unmarked(value)

    def on(self, result: Any) -> Any:
        return marked(result, self._found)


class _Ratio(float):
    exact: Fraction


def exact(number: Number) -> Fraction:
    if isinstance(number, _Ratio):
        return number.exact
    return Fraction(repr(number) if isinstance(number, float) else number)


def from_exact(fraction: Fraction) -> Number:
    if max(fraction.numerator.bit_length(), fraction.denominator.bit_length()) > _MAX_BITS:
        raise Unsupported("a number is too long to work with")
    if fraction.denominator == 1:
        return fraction.numerator
    ratio = _Ratio(fraction)
    ratio.exact = fraction
    return ratio


def parse_number(text: str) -> Number:
    if len(text) > _MAX_BITS:
        raise Unsupported("a number is too long to work with")
    found = _NUMBER.fullmatch(text)
    if found is None:
        raise EvaluationError("a number is required")
    if len(found[1] or "") > 3:
        raise Unsupported("a number is too long to work with")
    return from_exact(Fraction(text))


def number_text(number: Number) -> str:
    if number == int(number):
        return str(int(number))
    decimal = Decimal(repr(float(number)))
    if len(decimal.as_tuple().digits) > _MAX_SURE_DIGITS:
        raise Unsupported("a fraction has too many digits to write as Terraform does")
    return format(decimal, "f")


def leaves(value: Any) -> Iterator[Any]:
    value = bare(value)
    if isinstance(value, dict | list | ValueSet):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def first_unknown(value: Any) -> Unknown | None:
    return next((leaf for leaf in leaves(value) if isinstance(leaf, Unknown)), None)


def identity(value: Any) -> Hashable:
    """Return a key that two values share only if they are provably equal."""
    value = bare(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | ValueSet):
        return ("list" if isinstance(value, list) else "set", *map(identity, value))
    if isinstance(value, dict):
        return ("map", *((str(key), identity(value[key])) for key in sorted(value)))
    if isinstance(value, Unknown):
        return ("unknown", value.origin) if value.origin else object()
    if isinstance(value, LazyObject):
        return ("object", id(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return ("number", exact(value))
    return ("constant", value)


def derive(operation: str, *operands: Any) -> Unknown:
    """Return the result of a pure operation. Its origin is a hash, since known operands may be secret."""
    open_parts = [leaf for leaf in leaves(list(operands)) if isinstance(leaf, Unknown | LazyObject)]
    first = first_unknown(open_parts) or Unknown("it depends on values that are not known until apply")
    result = Unknown(first.reason, made_from=awaited(first))
    if not open_parts or not all(isinstance(part, Unknown) and part.origin for part in open_parts):
        return result
    recipe = ascii((operation, identity(list(operands))))
    digest = hashlib.blake2b(recipe.encode(), key=_ORIGIN_KEY, digest_size=16).hexdigest()
    return replace(result, origin=_DERIVED + digest)


def awaited(value: Unknown) -> str:
    """Return the reference that a value is or is made from, or "" if there is none to name."""
    return value.origin if value.origin and not is_derived(value) else value.made_from


def as_text(value: Unknown, parts: Iterable[TextPart]) -> Unknown:
    """Return the same value, now known to be text that is joined from `parts`."""
    kept = tuple(part for part in parts if part != "")
    is_filled = any(not isinstance(part, Unknown) or part.is_filled for part in kept)
    return replace(value, parts=kept, is_text=True, is_filled=is_filled)


def reshaped(value: Unknown, origin: str | None) -> Unknown:
    """Return another value that comes from wherever this one does. Nothing is known of its type or its text."""
    return replace(value, origin=origin, made_from=awaited(value), parts=(), is_text=False, is_filled=False)


def joined(parts: Sequence[TextPart]) -> str:
    """Join the parts of a function's own result. Raise `PartlyKnown` unless every part is known."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) < len(parts):
        raise PartlyKnown(parts)
    return "".join(texts)


def part_of(whole: Unknown, key: Any) -> Unknown:
    """Return an element of an unknown value, which comes from wherever the whole does."""
    return reshaped(whole, derive("index", whole, key).origin)


def is_derived(value: Unknown) -> bool:
    return value.origin is not None and value.origin.startswith(_DERIVED)
