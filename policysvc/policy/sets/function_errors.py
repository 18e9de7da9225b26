"""Finds the resource and the value on which a Rego function failed. OPA's own words may quote a secret."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from policysvc.policy.opa.api import BuiltinError
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.program import Program
from policysvc.policy.rego.reads import InputPath, Step
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

MAX_VALUES = 4
MAX_VALUE_LENGTH = 80
_LISTS = (("resources",), ("data_sources",), ("module_calls",), ("resource_changes",), ("plan", "resource_changes"))


def operands(program: Program, queries: Sequence[str], failure: str) -> set[InputPath]:
    """Return the parts of the input that the failed function is given, or else that its line gives to others."""
    on_line = [
        (function, paths)
        for query in queries
        for (place, function), paths in program.reads[query].operands.items()
        if f" at {place}." in failure and paths
    ]
    direct = [paths for function, paths in on_line if f" {function} failed" in failure]
    return set().union(*(direct or [paths for _, paths in on_line]))


def with_culprit(
    failure: str, program: Program, opa: Opa, queries: Sequence[str], sent: Json, whole: Json, subject: Subject
) -> str:
    """Add to a failure the resource and values that caused it, found by bisection.

    `sent` is the input that failed, and `whole` is that input before pruning.
    """
    from policysvc.redaction.documents import masked  # few checks get here

    def fails(document: Json) -> bool:
        try:
            program.evaluate(opa, document, queries)
        except BuiltinError as error:
            return str(error) == failure
        return False

    paths, addresses = operands(program, queries, failure), []
    for where in _LISTS:
        entries = follow(sent, where)
        if not entries or fails(_with(sent, where, [])):
            continue
        passing, failing = 0, len(entries)  # lengths of the list's start
        while failing - passing > 1:
            middle = (passing + failing) // 2
            passing, failing = (passing, middle) if fails(_with(sent, where, entries[:middle])) else (middle, failing)
        if fails(alone := _with(sent, where, [entries[passing]])):
            culprit = follow(whole, where)[passing]
            addresses.append(culprit["address"])
            sent, whole = alone, _with(whole, where, [culprit])
    read = {path[0] for path in paths if path}
    shown = masked({key: value for key, value in whole.items() if key in read}, subject.plan, subject.secrets)
    values = list(dict.fromkeys(text for path in sorted(paths, key=str) for text in _values(shown, path, "input")))
    if not addresses and not values:
        return failure
    listed = " and ".join(values[:MAX_VALUES]) + (", among others" if values[MAX_VALUES:] else "")
    parts = [f"on {' and '.join(addresses)}" if addresses else "", f"where {listed}" if values else ""]
    return f"{failure} It failed {', '.join(filter(None, parts))}."


def with_culprits(
    failures: Mapping[str, str], program: Program, opa: Opa, sent: Json, whole: Json, subject: Subject
) -> dict[str, str]:
    return {name: with_culprit(text, program, opa, [name], sent, whole, subject) for name, text in failures.items()}


def _with(document: Json, where: Sequence[str], entries: list[Any]) -> Json:
    return document | {where[0]: _with(document[where[0]], where[1:], entries) if where[1:] else entries}


def _values(value: Any, path: InputPath, name: str) -> Iterator[str]:
    if not path:
        text = json.dumps(value, ensure_ascii=False)
        yield f"{name} is {text if len(text) <= MAX_VALUE_LENGTH else text[:MAX_VALUE_LENGTH] + '...'}"
    elif isinstance(value, dict):
        for key in value if isinstance(path[0], Step) else value.keys() & {path[0]}:
            yield from _values(value[key], path[1:], f"{name}.{key}")
    elif isinstance(value, list) and isinstance(path[0], Step):
        is_resources = tuple(name.split(".")[1:]) in _LISTS
        for index, item in enumerate(value):
            yield from _values(item, path[1:], item["address"] if is_resources else f"{name}[{index}]")
