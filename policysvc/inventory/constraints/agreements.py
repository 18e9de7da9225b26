"""Conditions of place that a tie cannot state: those on accounts, and those between the sides of a handshake."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts, Handshake, SameAccount, matches_any
from policysvc.inventory.clouds.identifiers import may_show_place, place_in
from policysvc.inventory.constraints.places import ACCOUNT, REGION, End, Places, differ, may_differ
from policysvc.inventory.constraints.sharing import Sharing
from policysvc.inventory.model import NO_FACT, Fact, Reference, Resource
from policysvc.inventory.modules import ResourceBlock
from policysvc.inventory.values.references import References, is_among, is_written
from policysvc.terraform.plan.expressions import values_at


class Side(NamedTuple):
    end: End
    place: Fact
    path: str  # the attributes that lead to it; empty for the referrer itself


class Agreement(NamedTuple):
    part: str
    one: Side  # a resource, unless both sides are text
    other: Side
    apart: bool = False  # they must differ, as who invites and who accepts do
    is_avoidable: bool = False  # sharing the target, or giving its whole identifier, would lift it

    @property
    def attribute(self) -> str:
        return (self.one.path or self.other.path).partition(">")[0]

    @property
    def is_broken(self) -> bool:
        return self.one.place == self.other.place != NO_FACT if self.apart else differ(self.one.place, self.other.place)


class Doubt(NamedTuple):
    resource: Resource
    part: str
    reason: str


class Agreements:
    def __init__(self, references: References, places: Places, facts: CloudFacts) -> None:
        self._references = references
        self._places = places
        self._facts = facts
        self._sharing = Sharing(references, places, facts)
        self._rows: dict[ResourceBlock, list[SameAccount]] = {}

    def of(self, resource: Resource) -> list[Agreement]:
        if resource.leaves_state:
            return []
        if not resource.managed:
            return list(self._lookups(resource))
        found = [each for row in self._account_rows(resource.block) for each in self._in_one_account(resource, row)]
        return list(dict.fromkeys([*found, *self._handshakes(resource)]))

    @cached_property
    def unmet(self) -> dict[Resource, list[Agreement]]:
        """Those that are broken, or may be."""
        found = {}
        for resource in self._at_risk:
            unmet = [
                each
                for each in self.of(resource)
                if each.is_broken or (not each.apart and may_differ(each.one.place, each.other.place))
            ]
            if unmet:
                found[resource] = unmet
        return found

    @cached_property
    def stated_places(self) -> set[str]:
        """The regions and accounts that agreements take from the text of an argument."""
        agreements = (each for resource in self._at_risk for each in self.of(resource))
        ends = (side.end for each in agreements for side in (each.one, each.other))
        return {end for end in ends if isinstance(end, str)}

    def doubts(self) -> Iterator[Doubt]:
        for resource, agreements in self.unmet.items():
            for each in agreements:
                unknown = next((side.end for side in (each.one, each.other) if not side.place.value), None)
                if not each.is_broken and isinstance(unknown, Resource):
                    reason = f"{each.attribute} needs one account on both sides, and that of {unknown.address} is not"
                    yield Doubt(resource, each.part, f"{reason} known: {self._places.why_unknown(unknown)}")
        for resource in self._at_risk:
            for row in self._account_rows(resource.block) if resource.managed else ():
                if self._may_lead_elsewhere(resource, row):
                    reason = f"{row.attribute} may refer to a resource in another account; {why_untraced(resource)}"
                    yield Doubt(resource, ACCOUNT, reason)
                elif namesake := self._only_namesake_elsewhere(resource, row):
                    reason = f"{row.attribute} is the name of {namesake.address}, which is in another account"
                    yield Doubt(resource, ACCOUNT, f"{reason}; refer to the one that is meant, or to a data source")

    @cached_property
    def _at_risk(self) -> list[Resource]:
        """In a plan with one account, only a handshake or an identifier from outside can break an agreement."""
        found: list[Resource] = []
        has_several = len(self._places.of_block(ACCOUNT, None)) > 1
        for block, instances in self._places.instances.items():
            heads = {row.attribute.partition(".")[0] for row in self._account_rows(block)}
            if not instances[0].managed:
                found += filter(is_deferred, instances)
            elif self._facts.handshakes(instances[0].type) or (heads and has_several):
                found += instances
            elif heads:
                found += [each for each in instances if may_show_place([each.values.get(head) for head in heads])]
        return found

    def _account_rows(self, block: ResourceBlock) -> list[SameAccount]:
        if block not in self._rows:
            rows = self._facts.same_account(block.id[1])
            sample = self._places.instances[block][0]
            self._rows[block] = [
                row
                for row in rows
                if (head := row.attribute.partition(".")[0]) in block.expressions
                or ("." in row.attribute and (head in sample.values or sample.is_unknown(head)))
            ]
        return self._rows[block]

    def _applies(self, resource: Resource, row: SameAccount) -> bool:
        return self._is_given(resource, row) and self._is_bare(resource, row)

    def _is_bare(self, resource: Resource, row: SameAccount) -> bool:
        return not row.by or self._references.is_bare(resource, row.attribute, row.by)

    def _is_given(self, resource: Resource, row: SameAccount) -> bool:
        head = row.attribute.partition(".")[0]
        is_given = resource.values.get(head) or (resource.is_unknown(head) and is_written(resource.block, head))
        if not is_given:
            return False
        return not _is_read_back(resource, row.attribute) and self._references.meets(resource, row.when)

    def _in_one_account(self, resource: Resource, row: SameAccount) -> Iterator[Agreement]:
        own = Side(resource, self._places.of_referrer(ACCOUNT, resource), "")
        applies = self._is_given(resource, row) and (self._is_bare(resource, row) or self._sharing.guests)
        for reference in self._references.ends(resource, row.attribute, row.targets) if applies else ():
            end = reference.target or reference.account
            is_tied = is_among(reference, row.targets) and not self._may_cross(resource, reference, row)
            if end and end is not resource and is_tied:
                other = Side(end, self._places.of(ACCOUNT, end), row.attribute)
                if other.place == own.place or not self._has_namesake(resource, own.place, reference):
                    yield Agreement(ACCOUNT, own, other, is_avoidable=bool(row.shared_by or row.by))

    def _may_cross(self, resource: Resource, reference: Reference, row: SameAccount) -> bool:
        if self._sharing.is_kept_by_guest(reference.target):
            return False
        if not self._is_bare(resource, row):
            return True
        return bool(row.shared_by) and self._sharing.may_be_shared(reference.target, row.shared_by)

    def _has_namesake(self, resource: Resource, account: Fact, reference: Reference) -> bool:
        """A name means the object of that name in the referrer's account, wherever it was copied from."""
        if reference.target is None or not (name := self._name(reference.target)):
            return False
        kind = reference.target.type
        is_by_name = name in values_at(resource.values, reference.attribute)
        namesakes = (each for each in self._by_name.get(name, ()) if each.type == kind)
        return is_by_name and any(self._places.of(ACCOUNT, each) == account for each in namesakes)

    def _only_namesake_elsewhere(self, resource: Resource, row: SameAccount) -> Resource | None:
        """A name given as text is no proof: the referrer's account may have such an object outside the plan."""
        name = resource.values.get(row.attribute)
        named = self._by_name.get(name, ()) if isinstance(name, str) and not row.shared_by else ()
        namesakes = [each for each in named if matches_any(each.type, row.targets)]
        own = self._places.of_referrer(ACCOUNT, resource)
        if not namesakes or not all(differ(own, self._places.of(ACCOUNT, each)) for each in namesakes):
            return None
        is_followed = self._references.follow(resource, row.attribute, row.targets).references
        return namesakes[0] if self._applies(resource, row) and not is_followed else None

    def _name(self, resource: Resource) -> str | None:
        row = self._facts.name_of(resource.type)
        name = resource.values.get(row.attribute if row else "name")
        return name if isinstance(name, str) else None

    @cached_property
    def _by_name(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for instances in self._places.instances.values():
            for each in instances:
                if name := self._name(each):
                    found.setdefault(name, []).append(each)
        return found

    def _may_lead_elsewhere(self, resource: Resource, row: SameAccount) -> bool:
        if row.shared_by or not self._applies(resource, row):
            return False
        possible = self._references.follow(resource, row.attribute).possible
        if possible is None:
            blocks = [block for block in self._places.instances if matches_any(block.id[1], row.targets)]
            places = {place for block in blocks for place in self._places.of_block(ACCOUNT, block)}
        else:
            places = {self._places.of(ACCOUNT, each) for each in possible if matches_any(each.type, row.targets)}
        return any(may_differ(self._places.of_referrer(ACCOUNT, resource), place) for place in places)

    def _lookups(self, source: Resource) -> Iterator[Agreement]:
        """The id that the cloud gives a new object means nothing in another region, unless the object spans both."""
        if not (is_deferred(source) and source.regional) or self._facts.speaks_of_other_regions(source.type):
            return
        for path in (path for path in source.block.expressions if path == "id" or path.endswith("_id")):
            target = self._references.only_target(source, path) if source.is_unknown(path) else None
            if target is None or (target.type, target.action) != (source.type, "create") or not target.regional:
                continue
            if self._references.is_bare(source, path, ("id", path)) and not self._places.copies_of(target):
                own = Side(source, self._places.of(REGION, source), "")
                yield Agreement(REGION, own, Side(target, self._places.of(REGION, target), path))

    def _handshakes(self, resource: Resource) -> Iterator[Agreement]:
        for row in self._facts.handshakes(resource.type):
            if self._references.meets(resource, row.when):
                yield from self._handshake(resource, row)

    def _handshake(self, resource: Resource, row: Handshake) -> Iterator[Agreement]:
        for one, other in self._pairs(resource, row):
            first, second = (other, one) if other.end is resource or isinstance(one.end, str) else (one, other)
            if isinstance(first.end, str) or first.end is not second.end:
                yield Agreement(row.part, first, second, row.apart)

    def _pairs(self, resource: Resource, row: Handshake) -> Iterator[tuple[Side, Side]]:
        """Values do not show which of them share a repeated block, so there each `one` needs only some `other`."""
        ones, others = (self._sides(resource, row.part, paths) for paths in (row.one, row.other))
        repeated = [path for path in row.other if _is_repeated(resource, path)]
        if not repeated:
            yield from product(ones, others)
        elif others and all(each.place.value for each in others) and self._are_all_seen(resource, repeated, others):
            for one in ones:
                yield one, next((other for other in others if other.place == one.place), others[0])

    def _are_all_seen(self, resource: Resource, paths: list[str], sides: list[Side]) -> bool:
        stated = sum(isinstance(side.end, str) for side in sides)
        return all(
            stated == _count_blocks(resource, path) or self._references.is_wholly_followed(resource, path)
            for path in paths
        )

    def _sides(self, resource: Resource, part: str, paths: tuple[str, ...]) -> list[Side]:
        """The first path that leads anywhere counts."""
        if not paths:
            return [Side(resource, self._places.of_referrer(part, resource), "")]
        for path in paths:
            ends: list[End] = [resource]
            *steps, last = path.split(">")
            for step in steps:
                holders = (end for end in ends if isinstance(end, Resource))
                ends = [
                    each.target
                    for end in holders
                    for each in self._references.follow(end, step).references
                    if each.target and each.target.managed  # a data source may show either side as the peer
                ]
            ends = [found for end in ends if isinstance(end, Resource) for found in self._named_by(end, part, last)]
            if ends:
                return [
                    Side(end, self._places.of(part, end), "" if end is resource else path.replace("?", ""))
                    for end in ends
                ]
        return []

    def _named_by(self, resource: Resource, part: str, step: str) -> list[End]:
        """What an attribute names: resources, or places as text. With `?`, its own resource if it is not set."""
        path = step.removesuffix("?")
        if path != step and _is_repeated(resource, path):
            return []  # the plan does not show which blocks leave it unset
        if self._references.is_unset(resource, path):
            if path == step or not resource.managed or path.partition(".")[0] not in _attributes(resource):
                return []
            own = resource if part != REGION or resource.regional else resource.provider.region.value
            return [own] if own else []
        stated = (place_in(value, part, resource.cloud, self._facts) for value in values_at(resource.values, path))
        if places := [place for place in stated if place]:
            return list(places)
        ends = (
            each.target or (each.account if part == ACCOUNT else each.region)
            for each in self._references.ends(resource, path)
        )
        return [end for end in ends if end]


def is_deferred(source: Resource) -> bool:
    """Whether a data source is read only during the apply."""
    return "after_unknown" in source.change


def _count_blocks(resource: Resource, path: str) -> int:
    """How many blocks may hold the attribute: the most that any step of its path has."""
    names = path.split(".")
    return max((len(values_at(resource.values, ".".join(names[:end]))) for end in range(1, len(names))), default=0)


def _is_repeated(resource: Resource, path: str) -> bool:
    return _count_blocks(resource, path) > 1


def _is_read_back(resource: Resource, path: str) -> bool:
    """State lists blocks that other resources added, as it does the VPCs that other accounts joined to a zone."""
    if "." not in path or resource.action not in ("no-op", "update"):
        return False
    known = values_at(resource.values, path)
    return bool(known) and known == values_at(resource.change.get("before"), path)


def _attributes(resource: Resource) -> set[str]:
    marks = resource.change.get("after_unknown")
    return {*resource.values, *(marks if isinstance(marks, dict) else ())}


def why_untraced(resource: Resource) -> str:
    return "its value is not known until apply" if resource.block.source else resource.block.call.why_no_source
