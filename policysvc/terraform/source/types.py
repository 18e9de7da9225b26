"""Converts a value to a variable's declared type."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from policysvc.terraform.source import coerce
from policysvc.terraform.source.marks import marked
from policysvc.terraform.source.syntax import Call, Expression, Literal, Name, ObjectOf, TupleOf
from policysvc.terraform.source.unknowns import leaves
from policysvc.terraform.source.values import EvaluationError, LazyObject, Sensitive, Unknown, Unsupported, ValueSet

Constant = Callable[[Expression], Any]
_PRIMITIVES: dict[str, Callable[[Any], Any]] = {"string": coerce.text, "number": coerce.number, "bool": coerce.boolean}
_ANY = Name("any")


def converted(value: Any, kind: Expression, constant: Constant) -> Any:
    """`constant` evaluates the default of an optional attribute."""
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
            return _members(coerce.sequence(value), member, constant)
        case Call("set", (member,)):
            items = list(value) if isinstance(value, ValueSet) else coerce.ordered(value)
            return coerce.set_of(_members(items, member, constant))
        case Call("map", (member,)):
            entries = coerce.mapping(value)
            return dict(zip(entries, _members(list(entries.values()), member, constant), strict=True))
        case Call("tuple", (TupleOf(members),)):
            if len(coerce.sequence(value)) != len(members):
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
    return coerce.unified(found) if kind == _ANY and has_several_types else found


def _field(value: Any, name: str, kind: Expression, constant: Constant) -> Any:
    present = name in (value.keys() if isinstance(value, LazyObject) else coerce.mapping(value))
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
