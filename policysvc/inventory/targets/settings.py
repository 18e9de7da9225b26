"""A provider configuration's settings: compares them without showing them, and finds its credentials."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import cloud_named, is_whole_value
from policysvc.inventory.model import Module, Provider, Resolved
from policysvc.inventory.values.from_plan import IsSecret, PlanReader, Site
from policysvc.inventory.values.resolver import Resolver, provider_block
from policysvc.redaction.in_plan import VariableValues, credential_arguments
from policysvc.redaction.secrets import WHOLE_WORD_BELOW, texts_in
from policysvc.terraform.plan.expressions import arguments, constant, is_constant, provider_cloud, traversals
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.syntax import Attribute, Block, Call, Expression, Literal, ObjectOf, TupleOf, parsed
from policysvc.terraform.source.values import LazyObject, Unknown, ValueSet, sensitive_parts, unmarked

_NOT_SETTINGS = ("alias", "version", "for_each", "iterator")


class ProviderSettings(NamedTuple):
    key: Hashable  # stands for all of a configuration's settings
    is_proved: bool  # equal keys prove equal settings


def comparable(found: Resolved, path: str) -> Hashable | None:
    """Return a key that is equal for provably equal values, or None if nothing is proved.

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
    """Return a label that tells the instances of a configuration apart without their keys."""
    if not provider.has_for_each or not provider.resources:
        return provider.address
    return f"the provider of {provider.resources[0].address}"


def account_arguments(provider: Provider) -> tuple[str, ...]:
    """Return the arguments that name a provider's account. Without any, nothing is said of its account."""
    return provider.target.paths if provider.target else cloud_named(provider.cloud).account_arguments


def effective_settings(provider: Provider, resolver: Resolver) -> ProviderSettings:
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
    return ProviderSettings(settings, all(None not in values for values in keys.values()))


def written_arguments(block: Block) -> Iterator[tuple[str, Attribute]]:
    """Yield the arguments of a provider block and of its nested and dynamic blocks, each under its dotted path."""
    yield from ((name, attribute) for name, attribute in block.attributes.items() if name not in _NOT_SETTINGS)
    for nested in block.blocks:
        prefix = {"content": "", "dynamic": "".join(nested.labels) + "."}.get(nested.kind, nested.kind + ".")
        yield from ((prefix + path, attribute) for path, attribute in written_arguments(nested))


def literal_secrets(provider: Provider, facts: CloudFacts) -> list[str]:
    """Return the paths of the secret arguments that are written out in the block."""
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
    """Return an expression's value, with None for each part that is not written out."""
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


def credential_texts(plan: Plan, root: Module, facts: CloudFacts) -> set[str]:
    """Return the texts that go into providers' credentials, which are secret whether or not their variables say so.

    Those that a variable declares sensitive are left out, since they carry a mark already.
    """
    inputs = VariableValues(plan, only_if_alone=True)
    found: set[str] = set()
    for config, _, expression in credential_arguments(plan, facts.secret_names):
        if traversals(expression):
            module = root.find(config.get("module_address") or "")
            found.update(texts_in(list(inputs.of_expression(module.call.path, expression))))
    for module, block, path in credentials_in_source(plan, root, facts):
        found.update(_in_source(partial(_evaluated, plan, module, block, path)))
    declared = set(texts_in(list(VariableValues(plan).of_sensitive_variables()))) if found else set()
    return {text for text in found - declared if len(text) >= WHOLE_WORD_BELOW}


def provider_blocks(plan: Plan, root: Module) -> Iterator[tuple[Json, Module, Block]]:
    """Yield the plan's provider configurations whose source is there."""
    for config in plan.provider_configs.values() if root.call.source else ():
        module = root.find(config.get("module_address") or "")
        if module.call.source and (block := module.call.source.provider(config["name"], config.get("alias"))):
            yield config, module, block


def credentials_in_source(plan: Plan, root: Module, facts: CloudFacts) -> Iterator[tuple[Module, Block, str]]:
    """Yield the secret paths of provider blocks whose values a plan drops: expressions, objects, dynamic blocks."""
    for config, module, block in provider_blocks(plan, root):
        names = facts.secret_names(provider_cloud(config))
        constants = {path for path, expression in arguments(config.get("expressions")) if is_constant(expression)}
        for path in {path for path, _ in written_arguments(block)} - constants:
            value = None if names.has(path) else unmarked(_evaluated(plan, module, block, path, lambda _: False))
            yield from ((module, block, at) for at in dict(names.members(path, value)))


def _evaluated(plan: Plan, module: Module, block: Block, path: str, is_secret: IsSecret) -> Any:
    # A check without source never loads the evaluator.
    from policysvc.inventory.values.from_source import SourceReader

    reader = SourceReader(plan, PlanReader(plan, is_secret), is_secret)
    return reader.values_with_marks(module, block, None, path).value


def _in_source(evaluate: Callable[[IsSecret], Any]) -> Iterator[str]:
    """Yield a credential, and the variables' texts that it is made of. A plan does not show those behind a local."""
    read: set[str] = set()

    def note(text: str) -> bool:
        read.add(text)
        return False

    def reaching(texts: list[str]) -> list[str]:
        """Return the texts whose mark arrives at the credential, found by bisection."""
        if not texts or not sensitive_parts(evaluate(set(texts).__contains__)):
            return []
        middle = len(texts) // 2
        return reaching(texts[:middle]) + reaching(texts[middle:]) if middle else texts

    values = evaluate(note)
    for credential in filter(None, texts_in(unmarked(values))):
        # A text that is neither part of the credential nor long enough to hold it only chose it, like a stage's name.
        candidates = sorted(text for text in read if text in credential or len(text) >= len(credential))
        if sensitive_parts(values):
            yield from (text for text in candidates if text in credential or credential in text)
        else:
            yield credential
            yield from reaching(candidates)
