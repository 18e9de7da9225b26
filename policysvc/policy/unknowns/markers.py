"""Writes markers for unknown values into a policy's input, asks its twin, and reads the markers in the answer."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import Reads
from policysvc.terraform.plan.model import Json

# Random, so that no value in a plan can pass for a marker. Nothing in it is special in a pattern, or has a case.
MARK = f"@{secrets.token_hex(8)}@"
# The key under which an object keeps the entries that it may have, as `_more` in runtime.rego.
MORE = f"more{MARK[1:]}"
PLACEHOLDER = "(known after apply)"
_MARKER = re.compile(rf"{MARK}(\w+):([\d.]*){MARK}")

ValuePath = tuple[str | int, ...]


class UnknownValue(NamedTuple):
    """A hole in a policy's input: where it is, and why."""

    address: str
    type: str | None  # of the resource
    path: ValuePath  # in the input
    reason: str  # for the report, with what would settle it


class Markers:
    """The holes of one input. A marker's id is its hole's position in `places`."""

    def __init__(self) -> None:
        self.places: list[UnknownValue] = []

    def add(self, place: UnknownValue, kind: str) -> str:
        """Record a hole, and return its marker. `kind` is one of those that runtime.rego lists."""
        self.places.append(place)
        return f"{MARK}{kind}:{len(self.places) - 1}{MARK}"

    def within(self, value: Any) -> list[UnknownValue]:
        return self.with_ids([each for _, ids in _MARKER.findall(json.dumps(value)) for each in ids.split(".")])

    def with_ids(self, ids: Sequence[str]) -> list[UnknownValue]:
        return [self.places[position] for position in sorted({int(each) for each in ids if each})]


def is_marked(value: Any) -> bool:
    return MARK in json.dumps(value)


def with_placeholders(value: Any) -> Any:
    return json.loads(_MARKER.sub(PLACEHOLDER, json.dumps(value)).replace(MORE, "..."))


class TwinResult(NamedTuple):
    value: Any  # with markers in it. None if it is undefined
    doubts: list[UnknownValue]  # the holes on which it depends whether there is a value at all
    is_exact: bool = True  # False if the twin gave no answer, so that every hole within the query's reach is a doubt


def ask_twin(opa: Opa, program: Program, query: str, document: Json, markers: Markers, *, strict: bool) -> TwinResult:
    if program.twin and program.twin_bundle and query in program.twin.queries:
        request = {"queries": [query], "document": document, "mark": MARK}
        try:
            outcomes = opa.evaluate(program.twin_bundle, request, strict=strict)[query]
        except PolicyError:
            pass  # as when a function fails on a value that only the source shows
        else:
            value, doubts = outcomes[0] if outcomes else (None, [])
            return TwinResult(value, markers.with_ids(doubts))
    return TwinResult(None, within_reach(program.reads[query], markers), is_exact=False)


def within_reach(reads: Reads, markers: Markers) -> list[UnknownValue]:
    """Return the holes that the query could read, whichever resources it is about."""
    reached = {path: reads.reaches(path) for path in {_any_item(place) for place in markers.places}}
    return [place for place in markers.places if reached[_any_item(place)]]


def _any_item(place: UnknownValue) -> tuple[str | int, ...]:
    return tuple(step if isinstance(step, str) else 0 for step in place.path)
