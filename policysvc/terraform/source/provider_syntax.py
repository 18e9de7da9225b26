"""Reads how source names providers: `provider` and `providers` arguments, and `required_providers`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from policysvc.model.location import Location
from policysvc.terraform.source.syntax import (
    Block,
    Expression,
    GetAttribute,
    Index,
    Literal,
    Name,
    ObjectOf,
    TupleOf,
    parsed,
)

# The provider's name, its alias, and the instance key that OpenTofu allows.
ProviderReference = tuple[str, str | None, Expression | None]


def provider_name(name: str, alias: str | None) -> str:
    """Return a configuration's name as source writes it: `aws` or `aws.replica`."""
    return f"{name}.{alias}" if alias else name


def chosen_provider(block: Block) -> ProviderReference | None:
    """Return what a resource's `provider` argument refers to, or None if it has none."""
    attribute = block.attributes.get("provider")
    return _provider_reference(attribute.expression) if attribute else None


def passed_providers(call: Block) -> dict[str, ProviderReference]:
    """Return a module call's `providers` map, by the names that the module uses."""
    written = parsed(call.attributes["providers"].expression) if "providers" in call.attributes else None
    found = {}
    for key, value in written.entries if isinstance(written, ObjectOf) else ():
        inner, outer = _provider_reference(key), _provider_reference(value)
        if inner and outer:
            found[provider_name(*inner[:2])] = outer
    return found


def _provider_reference(expression: Expression) -> ProviderReference | None:
    match parsed(expression):
        case Name(name):
            return name, None, None
        case GetAttribute(Name(name), alias):
            return name, alias, None
        case Index(GetAttribute(Name(name), alias), key):
            return name, alias, key
        case GetAttribute(GetAttribute(Name(name), alias), key_name):
            return name, alias, Literal(key_name)
        case Literal(str(quoted)):  # a bare key in a map, or the syntax of Terraform 0.11
            name, _, quoted_alias = quoted.partition(".")
            return name, quoted_alias or None, None
    return None


class Requirement(NamedTuple):
    """An entry of `required_providers`. An argument that is left out is "", and one that cannot be read is None."""

    source: str | None
    version: str | None
    location: Location


def requirements(settings: Iterable[Block]) -> dict[str, Requirement]:
    """Return the required providers by local name. `settings` are the `terraform` blocks, overrides last."""
    return {name: _requirement(written, place) for block in settings for name, written, place in _entries(block)}


def are_all_listed(settings: Iterable[Block]) -> bool:
    """Return False if the versions of a fetched module disagree on the block, which leaves a dynamic one."""
    return all(inner.kind != "dynamic" for block in settings for inner in block.blocks)


def _entries(settings: Block) -> Iterator[tuple[str, Expression, Location]]:
    for block in settings.blocks:
        if block.kind == "required_providers":
            yield from ((name, parsed(each.expression), each.location) for name, each in block.attributes.items())
    if in_json := settings.attributes.get("required_providers"):
        written = parsed(in_json.expression)
        for body in written.items if isinstance(written, TupleOf) else (written,):
            yield from ((name, each, in_json.location) for name, each in _members(body).items() if name != "//")


def _requirement(written: Expression, location: Location) -> Requirement:
    if not isinstance(written, ObjectOf):
        version = _text(written)
        return Requirement(None if version is None else "", version, location)
    members = _members(written)
    return Requirement(_text(members.get("source", Literal(""))), _text(members.get("version", Literal(""))), location)


def _members(written: Expression) -> dict[str, Expression]:
    entries = written.entries if isinstance(written, ObjectOf) else ()
    return {name: value for key, value in entries if (name := _text(key))}


def _text(written: Expression) -> str | None:
    written = parsed(written)
    return written.value if isinstance(written, Literal) and isinstance(written.value, str) else None
