"""Writes markers for unknown values into a policy's input, and reads them in its twin's answer."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from policysvc.inventory.values.known_parts import Hole, PartialText

# Random, so that no value in a plan can pass for a marker. Nothing in it is special in a pattern, or has a case.
MARK = f"@{secrets.token_hex(8)}@"
# The key under which an object keeps the entries that it may have, as `_more` in runtime.rego.
MORE = f"more{MARK[1:]}"
PLACEHOLDER = "(known after apply)"
_MARKER = re.compile(rf"{MARK}(\w+):([\d.]*){MARK}")

Path = tuple[str | int, ...]


class Place(NamedTuple):
    """Where a hole is."""

    address: str
    type: str | None  # of the resource
    path: Path  # in the input
    reason: str  # for the report, with what would settle it


class Markers:
    """The holes of one input. A marker's id is its hole's position in `places`."""

    def __init__(self) -> None:
        self.places: list[Place] = []

    def add(self, place: Place, kind: str) -> str:
        """`kind` is one of those that runtime.rego lists."""
        self.places.append(place)
        return f"{MARK}{kind}:{len(self.places) - 1}{MARK}"

    def within(self, value: Any) -> list[Place]:
        return self.with_ids([each for _, ids in _MARKER.findall(json.dumps(value)) for each in ids.split(".")])

    def with_ids(self, ids: Sequence[str]) -> list[Place]:
        return [self.places[position] for position in sorted({int(each) for each in ids if each})]


def kind_of(hole: Hole, *, is_text: bool) -> str:
    is_identifier = hole.is_reference and hole.origin.endswith((".id", ".arn"))
    return "n" if is_identifier else "t" if is_text else "u"


def holes_in(tree: Any, path: Path = ()) -> list[tuple[Path, Hole]]:
    if isinstance(tree, dict | list):
        members = tree.items() if isinstance(tree, dict) else enumerate(tree)
        return [found for key, member in members for found in holes_in(member, (*path, key))]
    parts = tree.parts if isinstance(tree, PartialText) else (tree,)
    return [(path, part) for part in parts if isinstance(part, Hole)]


def is_marked(value: Any) -> bool:
    return MARK in json.dumps(value)


def with_placeholders(value: Any) -> Any:
    return json.loads(_MARKER.sub(PLACEHOLDER, json.dumps(value)).replace(MORE, "..."))
