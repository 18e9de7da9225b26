"""Terraform's automatic conversions. Each raises `Undecided` when it meets an unknown value."""

import json
from collections.abc import Iterable
from typing import Any

from policysvc.terraform.source.marks import Marks, bare, marked
from policysvc.terraform.source.numbers import Number, number_text, parse_number
from policysvc.terraform.source.unknowns import first_unknown, identity, leaves
from policysvc.terraform.source.values import EvaluationError, LazyObject, Sensitive, Undecided, Unknown, ValueSet

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def _refusal(value: Any, wanted: str) -> Exception:
    return Undecided() if isinstance(value, Unknown | Sensitive) else EvaluationError(f"{wanted} is required")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if is_number(value):
        return number_text(value)
    raise _refusal(value, "a string")


def number(value: Any) -> Number:
    if isinstance(value, str):
        return parse_number(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    raise _refusal(value, "a number")


def whole(value: Any) -> int:
    found = number(value)
    if found != int(found):
        raise EvaluationError("a whole number is required")
    return int(found)


def boolean(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value in _BOOLEANS:
        return _BOOLEANS[value]
    raise _refusal(value, "a bool")


def ordered(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    raise _refusal(value, "a list")


def sequence(value: Any) -> list[Any]:
    """A list or a set. An unknown member leaves a set's order and size open."""
    if not isinstance(value, ValueSet):
        return ordered(value)
    if len(value) > 1 and first_unknown(value):
        raise Undecided
    return list(value)


def may_be_sequence(value: Any) -> bool:
    return isinstance(value, list | ValueSet) or (isinstance(value, Unknown) and not value.is_text)


def mapping(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, LazyObject):
        return {key: value.get(key) for key in value.keys()}  # noqa: SIM118
    raise _refusal(value, "a map")


def known(value: Any) -> Any:
    """The value, if all of it is known. Objects of the plan are not opened, since they can be without end."""
    if any(isinstance(leaf, Unknown | LazyObject) for leaf in leaves(value)):
        raise Undecided
    return value


def unified(values: list[Any]) -> list[Any]:
    """The values, converted to one type as the members of a list are. Each keeps its mark."""
    if any(isinstance(value, Sensitive) for value in values):
        pairs = zip(values, unified(list(map(bare, values))), strict=True)
        return [marked(converted, isinstance(value, Sensitive)) for value, converted in pairs]
    present = [value for value in values if value is not None and not isinstance(value, Unknown)]
    unknown = next((value for value in values if isinstance(value, Unknown)), None)
    if unknown and not any(isinstance(value, str) for value in present):
        return [_strings_only(value, Unknown(unknown.reason)) for value in values]
    if all(isinstance(value, str | int | float) for value in present):
        if any(isinstance(value, str) for value in present):
            return [text(value) if isinstance(value, int | float) else value for value in values]
        if len({isinstance(value, bool) for value in present}) > 1:
            raise EvaluationError("the values have no type in common")
        return values
    if all(isinstance(value, list | ValueSet) for value in present):
        converted = iter(_unified_sequences(present))
    elif all(isinstance(value, dict) for value in present):
        converted = iter(_unified_mappings(present))
    elif all(isinstance(value, dict | LazyObject) for value in present):
        return values
    else:
        raise EvaluationError("the values have no type in common")
    return [value if value is None or isinstance(value, Unknown) else next(converted) for value in values]


def _strings_only(value: Any, unknown: Unknown) -> Any:
    """Beside a value of unknown type, a number or a bool may or may not become a string."""
    if isinstance(value, Sensitive):
        return marked(_strings_only(value.value, unknown))
    if isinstance(value, dict):
        return {key: _strings_only(item, unknown) for key, item in value.items()}
    if isinstance(value, list | ValueSet):
        items = [_strings_only(item, unknown) for item in value]
        return items if isinstance(value, list) else ValueSet(tuple(items))
    return unknown if isinstance(value, int | float) else value


def _unified_sequences(sequences: list[Any]) -> list[Any]:
    has_set = any(isinstance(items, ValueSet) for items in sequences)
    if not has_set and len({len(items) for items in sequences}) == 1:
        columns = [unified(list(column)) for column in zip(*sequences, strict=True)]
        return [[column[row] for column in columns] for row in range(len(sequences))]
    members = iter(unified([item for items in sequences for item in items]))
    rows = [[next(members) for _ in items] for items in sequences]
    return [set_of(row) if isinstance(items, ValueSet) else row for items, row in zip(sequences, rows, strict=True)]


def _unified_mappings(mappings: list[dict[str, Any]]) -> list[Any]:
    if all(entries.keys() == mappings[0].keys() for entries in mappings):
        columns = {key: unified([entries[key] for entries in mappings]) for key in mappings[0]}
        return [{key: column[row] for key, column in columns.items()} for row in range(len(mappings))]
    members = iter(unified([item for entries in mappings for item in entries.values()]))
    return [{key: next(members) for key in entries} for entries in mappings]


def without_repeats(items: Iterable[Any]) -> list[Any]:
    first: dict[Any, Any] = {}
    for item in items:
        first.setdefault(identity(item), item)
    return list(first.values())


def set_of(items: Iterable[Any]) -> Any:
    """A sensitive member makes the whole set sensitive, since it bears on the set's order and size."""
    marks = Marks()
    return marks.on(ValueSet(tuple(sorted(without_repeats(marks.all_off(list(items))), key=_set_order))))


def _set_order(value: Any) -> tuple[int, Any]:
    if isinstance(value, str):
        return 0, value
    if isinstance(value, int | float):
        return 1, value
    return (3 if value is None else 2), _spelled(value)


def _spelled(value: Any) -> str:
    """Terraform orders a set of collections by a spelling like this one."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | ValueSet):
        return "<" + "".join(f"{_spelled(item)};" for item in value) + ">"
    if isinstance(value, str | int | float):
        return json.dumps(value, ensure_ascii=False)
    return "~" if value is None else "?"
