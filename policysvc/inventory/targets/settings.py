"""Compares provider configurations' settings, without showing them."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import is_whole_value
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Provider, Resolved
from policysvc.inventory.values.from_plan import Site
from policysvc.inventory.values.resolver import Resolver, provider_block
from policysvc.terraform.plan.expressions import arguments, constant
from policysvc.terraform.source.syntax import Call, Expression, Literal, ObjectOf, TupleOf, parsed
from policysvc.terraform.source.values import LazyObject, Unknown, ValueSet

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Attribute, Block

_NOT_SETTINGS = ("alias", "version", "for_each", "iterator")


class Settings(NamedTuple):
    key: Hashable  # stands for all of a configuration's settings
    is_proved: bool  # equal keys prove equal settings


def comparable(found: Resolved, path: str) -> Hashable | None:
    """A key that is equal for provably equal values, or None if nothing is proved.

    A value inferred from the plan may be only part of a template. It is believed if it is whole by its form,
    or comes from a variable that is named after the argument.
    """
    if found.inferred_from:
        argument = path.rpartition(".")[2].removesuffix("s").removesuffix("_id")
        if argument not in found.inferred_from and not is_whole_value(str(found.value)):
            return None
    return frozen(found.value)


def frozen(value: Any) -> Hashable | None:
    if isinstance(value, LazyObject):
        return None
    if isinstance(value, Unknown):
        return value.origin and ("unknown", value.origin)
    if isinstance(value, dict):
        value = [[key, value[key]] for key in sorted(value)]
    if isinstance(value, list | ValueSet):
        items = tuple(frozen(item) for item in value)
        return None if None in items else items
    return str(value)


def label_of(provider: Provider) -> str:
    """Tells the instances of a configuration apart without their keys."""
    if not provider.has_for_each or not provider.resources:
        return provider.address
    return f"the provider of {provider.resources[0].address}"


def account_arguments(provider: Provider) -> tuple[str, ...]:
    """Those that name its account. Without any, nothing is said of its account."""
    return provider.target.paths if provider.target else cloud_named(provider.cloud).account_arguments


def effective_settings(provider: Provider, resolver: Resolver) -> Settings:
    keys: dict[str, list[Hashable | None]] = {}
    if block := provider_block(provider):
        for path in dict(written_arguments(block)):
            values = resolver.from_source.values(provider.module, block, None, path).value
            keys[path] = [frozen(value) for value in values if value is not None]
    else:
        for path, expression in arguments(provider.expressions):
            found = resolver.from_plan.value(Site(provider.module), expression)
            if found.value is not None:
                keys.setdefault(path, []).append(comparable(found, path))
    if provider.region.value:
        keys["region"] = [provider.region.value]
    settings = tuple(sorted((path, tuple(values)) for path, values in keys.items() if values))
    return Settings(settings, all(None not in values for values in keys.values()))


def written_arguments(block: "Block") -> Iterator[tuple[str, "Attribute"]]:
    """Those of a provider block and of its nested and dynamic blocks, each under its dotted path."""
    yield from ((name, attribute) for name, attribute in block.attributes.items() if name not in _NOT_SETTINGS)
    for nested in block.blocks:
        prefix = {"content": "", "dynamic": "".join(nested.labels) + "."}.get(nested.kind, nested.kind + ".")
        yield from ((prefix + path, attribute) for path, attribute in written_arguments(nested))


def literal_secrets(provider: Provider, facts: CloudFacts) -> list[str]:
    """The paths of the secret arguments that are written out in the block."""
    names, block = facts.secret_names(provider.cloud), provider_block(provider)
    written = [(path, constant(expression)) for path, expression in arguments(provider.expressions)]
    # A plan drops a dynamic block, and the literals of an object that also holds a reference.
    written += ((path, _literals(each.expression)) for path, each in (written_arguments(block) if block else ()))
    return sorted(
        {
            path
            for argument in written
            for path, value in names.members(*argument)
            if isinstance(value, str)
            and value
            # `credentials` is either a key or the path of one.
            and (not path.endswith("credentials") or value.lstrip().startswith("{"))
        }
    )


def _literals(expression: Expression) -> Any:
    """An expression's value, with None for each part that is not written out."""
    match parsed(expression):
        case Literal(value):
            return value
        case TupleOf(items):
            return list(map(_literals, items))
        case ObjectOf(entries):
            return {str(_literals(key)): _literals(item) for key, item in entries}
        case Call("sensitive" | "merge" | "tomap", given):
            return _literals(given[0]) if len(given) == 1 else list(map(_literals, given))
    return None
