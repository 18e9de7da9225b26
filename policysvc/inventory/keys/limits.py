"""The limits that clouds set on the length and characters of a name."""

import string
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, NameLimit
from policysvc.inventory.clouds.patterns import holds
from policysvc.inventory.model import Resource

_RANGES = {"a-z": string.ascii_lowercase, "A-Z": string.ascii_uppercase, "0-9": string.digits}


class Breach(NamedTuple):
    attribute: str
    limit: str  # a column of the table of name limits
    stated: str  # what that column says
    found: str  # the length, or the characters at fault


class NameLimits:
    """Checks names against the limits of their types."""

    def __init__(self, resources: Sequence[Resource], facts: CloudFacts) -> None:
        self._resources = resources
        self._rows = facts.name_limits

    def breaches(self, resource: Resource) -> list[Breach]:
        """Return the limits that a resource's new names break. A name that its type already has was accepted once."""
        if resource.action not in ("create", "replace", "update"):
            return []
        return [
            breach
            for row in self._rows(resource.type)
            if type(name := resource.values.get(row.name_attribute)) is str and name
            for breach in _breaches(row, name)
            if _applies(row, resource) and (resource.type, row.name_attribute, name) not in self._existing
        ]

    def on(self, resource: Resource, attribute: str) -> list[NameLimit]:
        rows = self._rows(resource.type)
        return [row for row in rows if row.name_attribute == attribute and _applies(row, resource)]

    @cached_property
    def _existing(self) -> set[tuple[str, str, str]]:
        return {
            (resource.type, row.name_attribute, name)
            for resource in self._resources
            for row in self._rows(resource.type)
            if type(name := (resource.change.get("before") or {}).get(row.name_attribute)) is str
        }


def is_within_limits(rows: Sequence[NameLimit], name: str) -> bool:
    return not any(breach for row in rows for breach in _breaches(row, name))


def allows_character(rows: Sequence[NameLimit], character: str) -> bool:
    return not any(_outside(row.characters, character) for row in rows)


def _applies(row: NameLimit, resource: Resource) -> bool:
    # An argument that is left to the provider is unknown too, but it is not set.
    return not row.when or holds(
        row.when, resource.values, lambda path: path in resource.block.arguments and resource.is_unknown(path)
    )


def _breaches(row: NameLimit, name: str) -> Iterator[Breach]:
    if row.min_length and len(name) < int(row.min_length):
        yield Breach(row.name_attribute, "min_length", row.min_length, str(len(name)))
    if row.max_length and len(name) > int(row.max_length):
        yield Breach(row.name_attribute, "max_length", row.max_length, str(len(name)))
    if refused := _outside(row.characters, name):
        yield Breach(row.name_attribute, "characters", row.characters, refused)
    for limit, stated, character in (("first", row.first, name[0]), ("last", row.last, name[-1])):
        if stated and character not in refused and _outside(stated, character):
            yield Breach(row.name_attribute, limit, stated, character)
    for pattern in row.never.split():
        if fnmatchcase(name, pattern):
            yield Breach(row.name_attribute, "never", pattern, pattern.strip("*"))


def _outside(stated: str, text: str) -> str:
    allowed = _characters(stated)
    return "" if not stated or allowed.issuperset(text) else "".join(sorted(set(text) - allowed))


@cache
def _characters(stated: str) -> frozenset[str]:
    for short, letters in _RANGES.items():
        stated = stated.replace(short, letters)
    return frozenset(stated)
