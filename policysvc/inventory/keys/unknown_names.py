"""Compares values that are not known until apply: by where each comes from, and by the known parts of a name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

from policysvc.inventory.model import Computed, Resource, grouped
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.source.values import JsonOf, Unknown, awaited

_INDEX = re.compile(r"\[\d+\]")
_MAX_STEPS = 16

_RANDOM = re.compile(r"(?:^|\.)random_(?:id|string|pet|uuid\d?|password|integer|bytes)\.[^.]+")
_TOKENS = re.compile(r"\.(?:dkim_tokens|dkim_signing_attributes|verification_token|domain_validation_options)\b")
_MAX_COMPARED = 500


class Argument(NamedTuple):
    resource: Resource
    path: str

    def __str__(self) -> str:
        return f"{self.resource.address}.{self.path}"


class Origins:
    """Finds where an unknown argument gets its value. Two with one origin are equal, however they were reached."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        # A template's known text may be secret, so the first argument that has the template stands for it.
        self._templates: dict[tuple[object, ...], str] = {}

    def of(self, argument: Argument) -> str:
        """Return a text that two unknown arguments share only if they are equal."""
        argument = self.first_given(argument, needs_source=True)
        value = self._resolver.resource_argument(*argument).value if argument.resource.block.source else None
        if not isinstance(value, Unknown):
            return str(argument)
        if value.parts and None not in (pieces := tuple(_pieces(value))):
            return self._templates.setdefault(pieces, str(argument))
        return value.origin or str(argument)

    def pieces(self, argument: Argument) -> Iterator[str | Unknown]:
        """Yield the known texts and the unknowns that an argument is joined from, also through arguments it repeats."""
        value = self._resolver.resource_argument(*argument).value if argument.resource.block.source else None
        if isinstance(value, Unknown):
            return self._opened(value, _MAX_STEPS)
        return iter([Unknown("it is not known until apply", self.of(argument))])

    def _opened(self, value: Unknown, steps: int) -> Iterator[str | Unknown]:
        repeated = _argument_behind(value) if steps else None
        if repeated and repeated.path in repeated.resource.block.arguments and repeated.resource.block.source:
            given = self._resolver.resource_argument(*repeated).value
            yield from self._opened(given, steps - 1) if isinstance(given, Unknown) else (value,)
        elif not value.parts or any(isinstance(part, JsonOf) for part in value.parts):
            yield value
        else:
            for part in value.parts:
                yield from self._opened(part, steps) if isinstance(part, Unknown) else (str(part),)

    def first_given(self, argument: Argument, *, needs_source: bool) -> Argument:
        """Follow an argument that only repeats another resource's, as `vpc_id = aws_subnet.a.vpc_id` does.

        A plan shows `x.id` and `"${x.id}-b"` alike. That is safe to overlook for an id, and not for a name.
        """
        for _ in range(_MAX_STEPS):
            found = self._resolver.resource_argument(*argument)
            repeated = _argument_behind(found.value)
            if repeated is None or (needs_source and found.inferred_from):
                break
            is_counterpart = (repeated.resource.type, repeated.path) == (argument.resource.type, argument.path)
            if not is_counterpart and repeated.path not in repeated.resource.block.arguments:
                break
            argument = repeated
        return argument


def _argument_behind(value: Any) -> Argument | None:
    if not isinstance(value, Computed) or value.resource is None:
        return None
    return Argument(value.resource, _INDEX.sub("", (value.origin or "").removeprefix(f"{value.resource.address}.")))


def is_template(value: Any) -> bool:
    """Return whether a value is unknown text that is joined from several parts, and so is no object's whole id."""
    return isinstance(value, Unknown) and len(value.parts) > 1


def _pieces(value: Unknown) -> Iterator[str | None]:
    """Yield each known character and each unknown's origin, however the text was put together."""
    for part in value.parts:
        if isinstance(part, str):
            yield from part
        elif isinstance(part, Unknown):
            yield from _pieces(part) if part.parts else (part.origin,)
        else:
            yield None


class Blank(NamedTuple):
    """A part of a name that the apply will fill in."""

    origin: object
    random: str | None  # what draws it: a random_* resource, or the cloud for a token


class PartialName:
    """A name as its known characters and its blanks."""

    def __init__(self, pieces: Sequence[str | Blank]) -> None:
        self.pieces = tuple(pieces)
        self.blanks = tuple(piece for piece in pieces if isinstance(piece, Blank))

    @classmethod
    def of(cls, pieces: Iterable[str | Unknown]) -> "PartialName":
        return cls([each for piece in pieces for each in _spelt(piece)])

    @cached_property
    def randoms(self) -> frozenset[str]:
        return frozenset(blank.random for blank in self.blanks if blank.random)

    def may_equal(self, other: "PartialName") -> bool:
        return not (self._is_drawn_apart(other) or other._is_drawn_apart(self) or _ends_differ(self, other))

    def _is_drawn_apart(self, other: "PartialName") -> bool:
        """Return whether two names have unrelated random parts. Any other blank may copy a random value."""
        is_plain = all(blank.random for blank in other.blanks)
        return bool(self.randoms) and is_plain and self.randoms.isdisjoint(other.randoms)


def in_doubt(outlines: Sequence[PartialName]) -> Iterator[PartialName]:
    """Yield the names that may equal another. Two with the same blanks are equal only if their texts are."""
    counts = Counter(outline.pieces for outline in outlines)
    yield from (outline for outline in outlines if counts[outline.pieces] > 1)
    by_blanks = grouped((outline.blanks, outline) for outline in outlines)
    is_all_random = all(blank.random for blanks in by_blanks for blank in blanks)
    sharing = grouped((random, blanks) for blanks, alike in by_blanks.items() for random in alike[0].randoms)
    for blanks, alike in by_blanks.items():
        if not blanks or (is_all_random and all(len(sharing[random]) == 1 for random in alike[0].randoms)):
            continue
        if len(outlines) - len(alike) > _MAX_COMPARED:
            yield from alike
            continue
        rivals = [outline for outline in outlines if outline.blanks != blanks]
        yield from (outline for outline in alike if any(map(outline.may_equal, rivals)))


def _spelt(piece: str | Unknown) -> Sequence[str | Blank]:
    if isinstance(piece, str):
        return piece.lower()
    source = awaited(piece)
    if piece.origin and _TOKENS.search(source):
        return [Blank(piece.origin, piece.origin)]
    random = _RANDOM.search(source)
    return [Blank(piece.origin or object(), source[: random.end()] if random else None)]


def _ends_differ(one: PartialName, other: PartialName) -> bool:
    """Return whether, from either end, the first pieces that differ are both known."""
    for step in (1, -1):
        pairs = zip_longest(one.pieces[::step], other.pieces[::step])
        differing = next((pair for pair in pairs if pair[0] != pair[1]), ())
        if not any(isinstance(piece, Blank) for piece in differing):
            return True
    return False
