"""Regions that the plan itself joins into one system, and the resources that belong to it."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.model import Module, Resource, grouped
from policysvc.inventory.values.references import References
from policysvc.terraform.plan.expressions import traversals, values_at

_REASONS = {
    "global": "{} joins them in one global cluster",
    "replica": "{} replicates between them",
    "front": "one global load balancer fronts them, through {}",
    "per_region": "each has the security services that a region has one of, such as {}",
}


class System(NamedTuple):
    reason: str
    regions: frozenset[str]


class Systems:
    """Finds the systems that each resource belongs to."""

    def __init__(self, resources: Sequence[Resource], references: References, facts: CloudFacts) -> None:
        self._resources = [resource for resource in resources if not resource.leaves_state]
        self._references = references
        self._facts = facts
        self._passed_to = cache(references.passed_to)

    def of(self, resource: Resource) -> list[System]:
        return self._by_resource.get(resource, [])

    @cached_property
    def _by_resource(self) -> dict[Resource, list[System]]:
        found: dict[Resource, list[System]] = {}
        for members, witness, role in self._groups():
            regions = frozenset(member.region.value for member in members if member.region.value)
            if len(regions) > 1:
                system = System(_REASONS[role].format(witness.address), regions)
                for resource in self._with_support(members):
                    found.setdefault(resource, []).append(system)
        return found

    def _groups(self) -> Iterator[tuple[set[Resource], Resource, str]]:
        """Yield each set of resources that the table's attributes connect, with one that shows it and how."""
        # Between resources, and the values that several of them share.
        links: dict[object, set[object]] = {}
        roles: dict[Resource, str] = {}
        for resource in self._resources:
            for row in self._facts.joined_regions.get(resource.type, ()):
                for end in self._ends(resource, row.attribute, row.role):
                    roles.setdefault(resource, row.role)
                    links.setdefault(resource, set()).add(end)
                    links.setdefault(end, set()).add(resource)
        seen: set[object] = set()
        for witness, role in roles.items():
            if witness not in seen:
                group: list[object] = [witness]
                seen.add(witness)
                for node in group:
                    group += links[node] - seen
                    seen |= links[node]
                yield {node for node in group if isinstance(node, Resource)}, witness, role

    def _ends(self, resource: Resource, path: str, role: str) -> Sequence[object]:
        if role == "per_region":
            return [role]
        # A global cluster that another workspace made is known only by its id.
        shared = [(path, value) for value in values_at(resource.values, path) if value and isinstance(value, str)]
        return self._reached(resource, path) or shared

    def _with_support(self, members: set[Resource]) -> set[Resource]:
        """Add to the members what is made alongside one in each region, what refers to one, and all that these need."""
        users = {user for member in members for user in self._users.get(member, ())}
        found = members | users | {each for member in members if member.regional for each in self._alongside(member)}
        pending = list(found)
        for resource in pending:
            needed = [each for each in self._needs(resource) if each not in found]
            found.update(needed)
            pending += needed
        return found

    def _alongside(self, member: Resource) -> Sequence[Resource]:
        """Return the rest of a member's module or, as the root holds everything, the same instance of one loop."""
        if member.module.parent:
            return self._in_module.get(member.module, ())
        return self._in_loop.get(_loop_of(member), ()) if isinstance(member.key, str) else ()

    def _needs(self, resource: Resource) -> Iterator[Resource]:
        for path, expressions in resource.block.arguments.items():
            if any(map(traversals, expressions)):
                yield from self._reached(resource, path)

    def _reached(self, resource: Resource, path: str) -> Sequence[Resource]:
        """Return what a path leads to. Behind a local or a dynamic block, that is anything passed to the module."""
        followed = self._references.follow(resource, path)
        if exact := [each.target for each in followed.references if each.target]:
            return exact
        found = list(self._references.mentioned(resource, path))
        if followed.possible is None:
            found += (each for module in resource.module.lineage() for each in self._passed_to(module))
        return found

    @cached_property
    def _users(self) -> dict[Resource, list[Resource]]:
        return grouped((needed, resource) for resource in self._resources for needed in self._needs(resource))

    @cached_property
    def _in_module(self) -> dict[Module, list[Resource]]:
        return grouped((module, resource) for resource in self._resources for module in resource.module.lineage())

    @cached_property
    def _in_loop(self) -> dict[object, list[Resource]]:
        return grouped(
            (_loop_of(resource), resource)
            for resource in self._resources
            if resource.module.parent is None and self._facts.serves_others(resource.type)
        )


def _loop_of(resource: Resource) -> object:
    return traversals(resource.block.config.get("for_each_expression")), resource.key
