"""General facts that few resources have. A rule that needs one says so, and is spared all the other resources."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from policysvc.inventory.clouds.constraint_table import ACCOUNT
from policysvc.inventory.constraints.graph import may_be_broken
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Resource

# Sections of `input.estate`, each keyed by address.
Sections = Mapping[str, Mapping[str, Any]]


class Trait(NamedTuple):
    find: Callable[[Inventory, Sections], Iterable[Resource]]
    absence: str  # what to say of a resource that lacks it


def _with_namesake(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    return inventory.names.keys.with_namesake


def _sharing_a_key(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    return inventory.names.keys.with_shared_key


def _known_elsewhere(inventory: Inventory, estate: Sections) -> Iterable[Resource]:
    addresses = {address for section in estate.values() for address in section}
    return (resource for resource in inventory.resources if resource.address in addresses)


def _referring_across_regions(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    outward = (each for each in inventory.constraints.notable if each.part != ACCOUNT and each.attribute)
    return (each.owner for each in outward if each.required_region or may_be_broken(each))


def _disagreeing(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    return (each.owner for each in inventory.constraints.notable if may_be_broken(each))


def _needing_fixed_region(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    return (each.owner for each in inventory.constraints.notable if each.required_region)


def _naming_another(part: str) -> Callable[[Inventory, Sections], Iterable[Resource]]:
    return lambda inventory, _: filter(inventory.mentions[part].astray, inventory.resources)


def _left_behind(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    return (resource for resource in inventory.resources if resource.left_behind_in)


def _on_implied_provider(inventory: Inventory, _: Sections) -> Iterable[Resource]:
    aliased = {provider.name for provider in inventory.providers if provider.alias}
    declared = {provider.cloud for provider in inventory.providers if provider.declared}
    implied = (p for p in inventory.providers if not p.declared and (p.name in aliased or p.cloud in declared))
    return (resource for provider in implied for resource in provider.resources)


TRAITS = {
    "has_namesake": Trait(_with_namesake, "nothing else in the plan has its name"),
    "shares_key": Trait(_sharing_a_key, "nothing else in the plan has one of its other unique keys"),
    "known_elsewhere": Trait(_known_elsewhere, "nothing is known of it from other workspaces or earlier applies"),
    "refers_across_regions": Trait(_referring_across_regions, "it needs nothing that is in another region or zone"),
    "may_disagree": Trait(_disagreeing, "it needs nothing that may be in the wrong region or account"),
    "needs_fixed_region": Trait(_needing_fixed_region, "no fixed region is required of it or by it"),
    "names_another_region": Trait(_naming_another("region"), "no word in its name or address names another region"),
    "left_behind": Trait(_left_behind, "its provider is not shown to have left an existing object behind"),
    "on_implied_provider": Trait(_on_implied_provider, "it does not go through an undeclared provider beside aliases"),
    "names_another_account": Trait(_naming_another("account"), "no word in its address names another account"),
    "breaks_name_limit": Trait(
        lambda inventory, _: filter(inventory.name_limits.breaches, inventory.resources),
        "it has no new name that breaks a limit of the cloud",
    ),
    "made_by_platform": Trait(
        lambda inventory, _: inventory.made_by_platform, "it has no new name that a platform is known to use itself"
    ),
    "left_in_account": Trait(
        lambda inventory, _: inventory.accounts_left_behind, "its provider is not shown to have changed account"
    ),
}
