"""How each fact about a resource or provider is known, in words."""

from collections.abc import Iterable

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, Provider, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.views.documents import held_references

FACTS = ("provider", "provider_region", "region", "account", "parent", "references")


def evidence(inventory: Inventory, thing: Resource | Provider, fact: str) -> list[str]:
    """Return sentences about `thing`, without its address. The caller masks secrets."""
    if fact == "account":
        provider = thing if isinstance(thing, Provider) else thing.provider
        account = thing.account if isinstance(thing, Provider) else account_of(thing, inventory.facts)
        return _chain(provider.target.word if provider.target else "account", account)
    if fact == "region":
        is_regional = thing.has_regions if isinstance(thing, Provider) else thing.regional
        return _chain("region", thing.region) if is_regional else []
    if isinstance(thing, Provider):
        return []
    if fact == "provider":
        return [_provider(thing.provider)]
    if fact == "provider_region":
        return _chain("provider region", thing.provider.region)
    if fact == "parent":
        return [f"{attribute} is {parent.address}" for attribute, parent in parents_of(inventory, thing).items()]
    if fact == "references":
        references = dict.fromkeys(held_references(inventory.constraints.of(thing)))
        return [
            f"{each.attribute} is {each.target.address if each.target else 'outside the plan'}: {each.evidence}"
            for each in references
            if each.region != thing.region.value
        ]
    return []


def _chain(noun: str, fact: Fact) -> list[str]:
    if fact.value is None:
        return [f"{noun} unknown: {_joined(fact.evidence)}"] if fact.evidence else []
    return [f"{noun} {fact.value}: {_joined(fact.evidence)}"]


def _provider(provider: Provider) -> str:
    if provider.candidates:
        return f"goes through one of {', '.join(candidate.address for candidate in provider.candidates)}"
    instance = f'["{provider.key}"]' if provider.key is not None else ""
    undeclared = ", which no provider block declares" if provider.declared is False else ""
    return f"goes through {provider.address}{instance}{undeclared}"


def parents_of(inventory: Inventory, resource: Resource) -> dict[str, Resource]:
    row = inventory.facts.name_of(resource.type)
    attributes = row.within if row and row.scope in ("parent", "resource_group") else ()
    parents = ((attribute, inventory.references.only_target(resource, attribute)) for attribute in attributes)
    return {attribute: parent for attribute, parent in parents if parent}


def _joined(steps: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(steps))
