"""Asks a query's three-valued twin about an input that has markers."""

from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.reads import Reads
from policysvc.policy.sets.program import Program
from policysvc.policy.unknowns.markers import MARK, Markers, Place
from policysvc.terraform.plan.model import Json


class Answer(NamedTuple):
    value: Any  # with markers in it. None if it is undefined
    doubts: list[Place]  # the holes on which it depends whether there is a value at all
    is_exact: bool = True  # False if the twin gave no answer, so that every hole within the query's reach is a doubt


def ask_twin(opa: Opa, program: Program, query: str, document: Json, markers: Markers, *, strict: bool) -> Answer:
    if program.twin and program.twin_bundle and query in program.twin.queries:
        request = {"queries": [query], "document": document, "mark": MARK}
        try:
            outcomes = opa.evaluate(program.twin_bundle, request, strict=strict)[query]
        except PolicyError:
            pass  # as when a function fails on a value that only the source shows
        else:
            value, doubts = outcomes[0] if outcomes else (None, [])
            return Answer(value, markers.with_ids(doubts))
    return Answer(None, within_reach(program.reads[query], markers), is_exact=False)


def within_reach(reads: Reads, markers: Markers) -> list[Place]:
    """The holes that the query could read, whichever resources it is about."""
    reached = {path: reads.reaches(path) for path in {_any_item(place) for place in markers.places}}
    return [place for place in markers.places if reached[_any_item(place)]]


def _any_item(place: Place) -> tuple[str | int, ...]:
    return tuple(step if isinstance(step, str) else 0 for step in place.path)
