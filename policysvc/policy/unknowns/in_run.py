"""Tells whether a policy's result depends on the fields of `input.run` that it reads and we lack."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from policysvc.model.report import Unchecked
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.run_input import MissingField
from policysvc.policy.unknowns.markers import MARK, Markers, UnknownValue, ask_twin, is_marked
from policysvc.terraform.plan.model import Json


def deciding_fields(
    entries: Iterable[Unchecked],
    opa: Opa,
    program: Program,
    marked_input: Callable[[], tuple[Json, Markers]],
    exception: str | None = None,
) -> list[Unchecked]:
    """Return one rule's entries, without the missing fields that leave its result the same whatever they hold.

    `exception` is the query that can set the rule aside.
    """
    listed = list(entries)
    if not (missing := [entry for entry in listed if isinstance(entry, MissingField)]):
        return listed
    document, markers = marked_input()
    for entry in missing:
        document = _with_marker(document, ("run", *entry.field), markers)

    def ask(query: str) -> tuple[list[Any], list[UnknownValue], bool]:
        answer = ask_twin(opa, program, query, document, markers, strict=False)
        doubts = [*answer.doubts, *markers.within(answer.value)]
        results = answer.value if isinstance(answer.value, list) else []
        may_fire = bool(answer.value or doubts) or not answer.is_exact
        return results, [each for each in doubts if each.path[0] == "run"], may_fire

    results, doubts, may_fire = ask(missing[0].rules[0])
    excuses = ask(exception)[1] if exception and may_fire else []
    fires_anyway = not excuses and not all(isinstance(each, str) and each.startswith(MARK) for each in results)
    return [entry for entry in listed if entry not in missing] + [
        replace(entry, fires_anyway=fires_anyway)
        for entry in missing
        if any(_overlaps(place.path[1:], entry.field) for place in (*doubts, *excuses))
    ]


def _with_marker(value: Any, path: Sequence[str], markers: Markers, depth: int = 0) -> Any:
    """Put a marker in place of the first part of the path that is absent."""
    if isinstance(value, dict) and depth < len(path):
        return value | {path[depth]: _with_marker(value.get(path[depth]), path, markers, depth + 1)}
    if isinstance(value, str) and is_marked(value):
        return value
    return markers.add(UnknownValue("plan", None, tuple(path[:depth]), ""), "m")


def _overlaps(one: Sequence[object], other: Sequence[object]) -> bool:
    return all(left == right for left, right in zip(one, other, strict=False))
