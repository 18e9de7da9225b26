"""References that the cloud ties to a region: the referrer's own, or a fixed one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, type_matches
from policysvc.inventory.clouds.identifiers import may_show_place, separate_partition
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.constraints.agreements import Agreements, Doubt
from policysvc.inventory.constraints.fixed import FixedRegions
from policysvc.inventory.constraints.lookups import lookups_elsewhere
from policysvc.inventory.constraints.places import REGION, ZONE, Places
from policysvc.inventory.constraints.unlisted import Unlisted
from policysvc.inventory.model import Reference, Resource
from policysvc.inventory.modules import ResourceBlock
from policysvc.inventory.values.references import References, is_among, is_written

_IDS_OF_COPIES = ("id", "key_id")


class Bond(NamedTuple):
    """Two things that must agree in one part of their place, whether or not they do."""

    part: str  # region, zone or account
    one: Resource
    other: Resource | str  # a text is a region or an account
    attribute: str  # the argument that makes the bond; empty if the resource's type does


class Tie(NamedTuple):
    reference: Reference
    same: str | None = None  # "region" or "zone"
    required_region: str | None = None
    reason: str | None = None


class FollowedTies(NamedTuple):
    ties: list[Tie]
    untraced: list[str]  # attributes that may hide a tie to another region


class _Need(NamedTuple):
    attribute: str
    patterns: tuple[str, ...]
    types: frozenset[str]  # those in this plan that the patterns match
    regions: frozenset[str | None]  # where they land
    same: str | None = None
    required_region: str | None = None
    reason: str | None = None
    when: str = ""


class Ties:
    def __init__(self, resources: Sequence[Resource], references: References, facts: CloudFacts) -> None:
        self._references = references
        self._facts = facts
        self._resources = resources
        self._regions: dict[str, set[str | None]] = {}
        for kind, region in {(r.type, r.region.value) for r in resources if r.regional and not r.leaves_state}:
            self._regions.setdefault(kind, set()).add(region)
        self._by_type: dict[str, list[_Need]] = {}
        self._by_block: dict[ResourceBlock, list[_Need]] = {}
        self.places = Places(resources, references, facts)
        self.fixed = FixedRegions(references, facts)
        self.agreements = Agreements(references, self.places, facts)

    def bonds(self, resource: Resource) -> Iterator[Bond]:
        """Every condition of place that the resource's arguments create."""
        if not resource.leaves_state and (fixed := self.fixed.required(resource)):
            yield Bond(REGION, resource, fixed.region, "")
        for tie in self.of(resource):
            attribute, target = tie.reference.attribute, tie.reference.target
            if tie.required_region and target:
                yield Bond(REGION, target, tie.required_region, attribute)
            elif tie.same and (other := target or tie.reference.region):
                yield Bond(REGION, resource, other, attribute)
                if tie.same == ZONE and target:
                    yield Bond(ZONE, resource, target, attribute)
        for each in self.agreements.of(resource):
            if not each.apart and isinstance(each.one.end, Resource):
                yield Bond(each.part, each.one.end, each.other.end, each.attribute)

    def bonds_on(self, resource: Resource) -> Sequence[tuple[Resource, Bond]]:
        """Those that it takes part in, each with the resource whose argument makes it."""
        return self._bonds_by_end.get(resource, ())

    @cached_property
    def in_fixed_region(self) -> list[Resource]:
        """Those that are in the one region in which the cloud takes them."""
        own = (each for each in self._resources if each.regional and self.fixed.required(each))
        fixed = [(each, bond.other) for each in own for bond in self.bonds(each) if not bond.attribute]
        ties = (tie for followed in self.reaching_out.values() for tie in followed.ties)
        fixed += [
            (tie.reference.target, tie.required_region) for tie in ties if tie.reference.target and tie.required_region
        ]
        return [resource for resource, region in fixed if resource.region.value == region]

    @cached_property
    def _bonds_by_end(self) -> dict[Resource, list[tuple[Resource, Bond]]]:
        index: dict[Resource, list[tuple[Resource, Bond]]] = {}
        for owner in self._resources:
            for bond in self.bonds(owner):
                for end in dict.fromkeys((owner, bond.one, bond.other)):
                    if isinstance(end, Resource):
                        index.setdefault(end, []).append((owner, bond))
        return index

    def doubts(self, part: str) -> Iterator[Doubt]:
        """References that may cross a region or an account, and are not known to be either wrong or fine."""
        yield from (doubt for doubt in self.agreements.doubts() if doubt.part == part)
        yield from Unlisted(self._references, self.places, self._facts).doubts(part)
        yield from (
            doubt
            for doubt in lookups_elsewhere(part, self._references, self.places, self._facts)
            if doubt.resource not in self.agreements.unmet
        )

    def of(self, resource: Resource) -> list[Tie]:
        return self._follow(resource, only_if_apart=False).ties

    @cached_property
    def reaching_out(self) -> dict[Resource, FollowedTies]:
        """Ties that leave their resource's region or zone or need a fixed region, and attributes that may hide one."""
        found = {}
        for resource in self._resources:
            if resource.managed and self._by_block.get(resource.block) != []:
                ties, untraced = self._follow(resource, only_if_apart=True)
                ties = [tie for tie in ties if tie.same != "region" or tie.reference.region != resource.region.value]
                if ties or untraced:
                    found[resource] = FollowedTies(ties, untraced)
        return found

    def _follow(self, resource: Resource, *, only_if_apart: bool) -> FollowedTies:
        ties: list[Tie] = []
        untraced: list[str] = []
        for need in self._needs_in_block(resource) if not resource.leaves_state else ():
            head = need.attribute.partition(".")[0]
            value = resource.values.get(head)
            if not value and not (resource.is_unknown(head) and is_written(resource.block, head)):
                continue
            home = need.required_region or resource.region.value
            stays_home = need.same == "region" and need.regions <= {home, None} and not may_show_place(value)
            if (only_if_apart and stays_home) or not self._references.meets(resource, need.when):
                continue
            followed = self._references.follow(resource, need.attribute, need.types)
            meant = (self._references.meant_by(each, need.patterns) for each in followed.references)
            ties += [
                Tie(_as_spelled_by(resource, reference), need.same, need.required_region, need.reason)
                for reference in meant
                if self._is_tied(resource, reference, need)
            ]
            possible = (
                need.regions
                if followed.possible is None
                else {r.region.value for r in followed.possible if r.type in need.types}
            )
            is_one_place = cloud_named(resource.cloud).is_one_place
            if home and any(region and not is_one_place(home, region) for region in possible):
                untraced.append(need.attribute)
        return FollowedTies(ties, untraced)

    def _needs_in_block(self, resource: Resource) -> list[_Need]:
        """Most rows of the table are for every type of a cloud, and a type has few of their attributes."""
        block = resource.block
        if block not in self._by_block:
            if resource.type not in self._by_type:
                self._by_type[resource.type] = list(self._needs_of(resource.type))
            self._by_block[block] = [
                need
                for need in self._by_type[resource.type]
                if (head := need.attribute.partition(".")[0]) in block.expressions
                or head in resource.values
                or resource.is_unknown(head)
            ]
        return self._by_block[block]

    def _needs_of(self, kind: str) -> Iterator[_Need]:
        for same in self._facts.same_region(kind):
            yield self._need(same.attribute, same.targets)._replace(same=same.same, when=same.when)
        for fixed in self._facts.fixed_regions:
            if fixed.referrer and type_matches(kind, fixed.referrer):
                need = self._need(fixed.attribute, (fixed.type,))
                yield need._replace(required_region=fixed.region, reason=fixed.reason, when=fixed.when)

    def _need(self, attribute: str, patterns: tuple[str, ...]) -> _Need:
        types = frozenset(
            kind
            for pattern in patterns
            for kind in (self._regions if "*" in pattern else (pattern,))
            if kind in self._regions and type_matches(kind, pattern)
        )
        return _Need(attribute, patterns, types, frozenset().union(*(self._regions[kind] for kind in types)))

    def _is_tied(self, resource: Resource, reference: Reference, need: _Need) -> bool:
        target = reference.target
        if need.required_region and separate_partition(need.required_region) != separate_partition(reference.region):
            return False
        if target is None:
            return is_among(reference, need.patterns)
        if target.type not in need.types:
            return False
        if target.region.value == resource.region.value:
            return True
        return not (self._has_local_namesake(resource, target, need) or self._has_local_copy(resource, target, need))

    def _has_local_copy(self, resource: Resource, target: Resource, need: _Need) -> bool:
        """A multi-Region key and its replicas have one id, which means the one in the referrer's region."""
        copies = self.places.copies_of(target)
        is_here = any(each.region.value == resource.region.value for each in copies)
        return is_here and self._references.is_bare(resource, need.attribute, _IDS_OF_COPIES)

    def _has_local_namesake(self, resource: Resource, target: Resource, need: _Need) -> bool:
        """A regional name means the object of that name in the referrer's region, wherever it was copied from."""
        row = self._facts.name_of(target.type)
        name = target.values.get(row.attribute) if row and row.scope == "region" else None
        if not isinstance(name, str) or name != resource.values.get(need.attribute):
            return False
        return (target.type, resource.region.value, name) in self._names

    @cached_property
    def _names(self) -> set[tuple[str, str | None, str]]:
        return {
            (each.type, each.region.value, str(each.values.get(row.attribute)))
            for each in self._resources
            if (row := self._facts.name_of(each.type)) and not each.leaves_state
        }


def _as_spelled_by(resource: Resource, reference: Reference) -> Reference:
    """So that one place has one name, where the target's service calls it otherwise than the referrer's."""
    is_one_place = cloud_named(resource.cloud).is_one_place(resource.region.value, reference.region)
    return reference._replace(region=resource.region.value) if is_one_place else reference
