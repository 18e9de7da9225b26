"""New names with the region in them, each within its type's limits and unlike any other in the plan."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from policysvc.inventory.clouds.facts import CloudFacts, NameLimit
from policysvc.inventory.keys.limits import allows, fits
from policysvc.inventory.model import Resource
from policysvc.inventory.steps import Steps
from policysvc.redaction.secrets import PlanSecrets

ENDING = ".fifo"  # it has a meaning, so it stays last
MAX_NUMBER = 20
_INITIAL_ONLY = re.compile("(north|south|east|west|central|gov)")


class RegionalNames:
    def __init__(self, inventory: Steps, secrets: PlanSecrets) -> None:
        self._secrets = secrets
        self._inventory = inventory
        self._in_namespace = cache(self._choose)

    def of(self, resource: Resource) -> str | None:
        """None for an object that exists, and where the name or the region is unknown or secret."""
        row = self._inventory.facts.name_of(resource.type)
        return self._in_namespace(row.namespace).get(resource) if row else None

    @cached_property
    def _by_namespace(self) -> dict[str, dict[Resource, str]]:
        found: dict[str, dict[Resource, str]] = defaultdict(dict)
        for resource in self._inventory.resources:
            row = self._inventory.facts.name_of(resource.type)
            if row and "." not in row.attribute and (name := self._inventory.names.name(resource)):
                found[row.namespace][resource] = name
        return found

    def _choose(self, namespace: str) -> dict[Resource, str]:
        inventory, names = self._inventory, self._by_namespace[namespace]
        is_public = cache(lambda text: not self._secrets.declared.found_in(text))
        in_plan = {name.lower() for name in names.values()}
        given: set[tuple[str, str | None]] = set()
        chosen = {}
        for resource, name in names.items():
            row, region = inventory.facts.identity(resource.type).keys[0], resource.region.value
            is_new = (resource.change.get("before") or {}).get(row.attribute) != name
            # A shortened secret would no longer be masked.
            if not (region and is_new and is_public(name) and is_public(region)):
                continue
            account = None if row.scope == "global" else resource.provider.account.value
            limits = inventory.name_limits.on(resource, row.attribute)
            code = short_code(inventory.facts, resource.cloud, region)
            for candidate in _candidates(name, region, code, _separator(resource, name, limits), limits):
                folded = candidate.lower()
                if folded not in in_plan and (folded, account) not in given and fits(limits, candidate):
                    given.add((folded, account))
                    chosen[resource] = candidate
                    break
        return chosen


def short_code(facts: CloudFacts, cloud: str, region: str) -> str:
    """The usual code or, for a region that has none, the first letters of its words."""
    known = facts.regions.get(cloud, {}).get(region)
    if known and known.codes:
        return known.codes[0]
    words = re.findall(r"[a-z]+|\d+", _INITIAL_ONLY.sub(r"-\1-", region))
    return "".join(word[0] if _INITIAL_ONLY.fullmatch(word) else word if len(word) < 5 else word[:3] for word in words)


def _separator(resource: Resource, name: str, limits: Sequence[NameLimit]) -> str:
    if limits:
        return next((each for each in "-_" if allows(limits, each)), "")
    # Without limits, only the name shows what its type allows.
    return "-" if "-" in name else "_" if "_" in name else "" if resource.cloud == "azurerm" else "-"


def _candidates(name: str, region: str, code: str, separator: str, limits: Sequence[NameLimit]) -> Iterator[str]:
    """The whole region, then its code after as much of the name as fits, then the same with a number."""
    stem = name.removesuffix(ENDING)
    ending = name[len(stem) :]
    yield f"{stem}{separator}{region.replace('-', separator)}{ending}"
    longest = min((int(row.max_length) for row in limits if row.max_length), default=None)
    for number in ("", *map(str, range(2, MAX_NUMBER + 1))):
        suffix = f"{number}{separator}{code}{ending}"
        if kept := stem[: None if longest is None else max(longest - len(suffix), 0)].rstrip("-_."):
            yield kept + suffix
