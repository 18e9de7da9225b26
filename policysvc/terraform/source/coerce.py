"""Terraform's type conversions: the automatic ones, and those to a variable's declared type.

An automatic conversion raises `Undecided` when it meets an unknown value.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from policysvc.terraform.source.syntax import Call, Expression, Literal, Name, ObjectOf, TupleOf
from policysvc.terraform.source.values import (
    EvaluationError,
    LazyObject,
    Marks,
    Number,
    Sensitive,
    Undecided,
    Unknown,
    Unsupported,
    ValueSet,
    bare,
    first_unknown,
    identity,
    leaves,
    marked,
    number_text,
    parse_number,
)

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
    """Convert a list or a set to a list. An unknown member leaves a set's order and size open."""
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
    """Return the value, if all of it is known. Objects of the plan are not opened, since they can be without end."""
    if any(isinstance(leaf, Unknown | LazyObject) for leaf in leaves(value)):
        raise Undecided
    return value


def unified(values: list[Any]) -> list[Any]:
    """Return the values, converted to one type as the members of a list are. Each keeps its mark."""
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
    """Make numbers and bools unknown, since beside a value of unknown type they may or may not become strings."""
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
    """Make a set. A sensitive member makes all of it sensitive, since it bears on the set's order and size."""
    marks = Marks()
    return marks.on(ValueSet(tuple(sorted(without_repeats(marks.all_off(list(items))), key=_set_order))))


def _set_order(value: Any) -> tuple[int, Any]:
    if isinstance(value, str):
        return 0, value
    if isinstance(value, int | float):
        return 1, value
    return (3 if value is None else 2), _spelled(value)


def _spelled(value: Any) -> str:
    """Return a text that sorts collections as Terraform sorts them in a set."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | ValueSet):
        return "<" + "".join(f"{_spelled(item)};" for item in value) + ">"
    if isinstance(value, str | int | float):
        return json.dumps(value, ensure_ascii=False)
    return "~" if value is None else "?"


Constant = Callable[[Expression], Any]
_PRIMITIVES: dict[str, Callable[[Any], Any]] = {"string": text, "number": number, "bool": boolean}
_ANY = Name("any")


def converted(value: Any, kind: Expression, constant: Constant) -> Any:
    """Convert a value to a declared type. `constant` evaluates the default of an optional attribute."""
    if isinstance(value, Sensitive):
        return marked(converted(value.value, kind, constant))
    if isinstance(value, Unknown):
        return _unknown_as(value, kind)
    if value is None:
        return value
    match kind:
        case Name("any"):
            return value
        case Name(name) | Literal(str(name)) if name in _PRIMITIVES:
            return _PRIMITIVES[name](value)
        case Name("list" | "map" as name) | Literal("list" | "map" as name):
            return converted(value, Call(name, (_ANY,)), constant)
        case Call("list", (member,)):
            return _members(sequence(value), member, constant)
        case Call("set", (member,)):
            items = list(value) if isinstance(value, ValueSet) else ordered(value)
            return set_of(_members(items, member, constant))
        case Call("map", (member,)):
            entries = mapping(value)
            return dict(zip(entries, _members(list(entries.values()), member, constant), strict=True))
        case Call("tuple", (TupleOf(members),)):
            if len(sequence(value)) != len(members):
                raise EvaluationError("a tuple has the wrong length")
            return [converted(item, member, constant) for item, member in zip(value, members, strict=True)]
        case Call("object", (ObjectOf(fields),)):
            return {
                key.value: _field(value, key.value, field, constant)
                for key, field in fields
                if isinstance(key, Literal)
            }
    raise Unsupported("a variable's type is not understood")


def _unknown_as(value: Unknown, kind: Expression) -> Unknown:
    match kind:
        case Name("any"):
            return value
        case Name("string") | Literal("string"):
            return replace(value, is_text=True)
    return replace(value, is_text=False, parts=())


def _members(items: list[Any], kind: Expression, constant: Constant) -> list[Any]:
    found = [converted(item, kind, constant) for item in items]
    has_several_types = len({type(leaf) for leaf in leaves(found)}) > 1
    return unified(found) if kind == _ANY and has_several_types else found


def _field(value: Any, name: str, kind: Expression, constant: Constant) -> Any:
    present = name in (value.keys() if isinstance(value, LazyObject) else mapping(value))
    found = value.get(name) if present else None
    if isinstance(found, Sensitive):
        return marked(_field({name: found.value}, name, kind, constant))
    match kind:
        case Call("optional", (inner,)):
            return converted(found, inner, constant)
        case Call("optional", (inner, default)):
            if type(found) is Unknown and not found.is_filled:
                return Unknown(found.reason)  # it may be null, and then the default applies
            return converted(constant(default) if found is None else found, inner, constant)
    if not present:
        raise EvaluationError("an object lacks a required attribute")
    return converted(found, kind, constant)
