"""Finds the two ends of each constraint that a resource makes, and leaves out what is shared or has a local copy."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

from policysvc.inventory.clouds.constraint_table import ACCOUNT, REGION, ZONE, ConstraintRow, Relation
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import matches_any
from policysvc.inventory.clouds.registry import cloud_named, place_in, separate_partition
from policysvc.inventory.constraints.model import Constraint, End, Places, differ
from policysvc.inventory.model import Fact, Reference, Resource, grouped
from policysvc.inventory.values.references import References, is_among, is_written
from policysvc.terraform.plan.expressions import values_at

_IDS_OF_COPIES = ("id", "key_id")
_MULTI_REGION_KEY = "mrk-"


class _Sharing:
    """Finds which objects a plan opens to other accounts, and which it shows to be closed."""

    def __init__(self, references: References, places: Places, facts: CloudFacts) -> None:
        self._references = references
        self._places = places
        self._facts = facts

    def may_be_shared(self, target: Resource | None, shared_by: Collection[str]) -> bool:
        """Return whether a target may be shared. One that exists may be; a new one can only be shared by this plan."""
        if target is None or target.action != "create":
            return True
        if not any(matches_any(kind, shared_by) for kind in self._facts.shares_attributes):
            return any(matches_any(kind, shared_by) for kind in self._types)
        shared, open_ended = self._shares
        owner = self._places.of(ACCOUNT, target)
        return target in shared or any(not differ(owner, self._places.of(ACCOUNT, each)) for each in open_ended)

    def is_kept_by_guest(self, target: Resource | None) -> bool:
        """Return whether a network's account uses a host's networks, and so cannot be a host and lend it."""
        if target is None or not self._facts.is_lent_by_host(target.type):
            return False
        return self._places.of(ACCOUNT, target).value in self.guests

    @cached_property
    def _types(self) -> set[str]:
        return {block.id[1] for block in self._places.instances}

    @cached_property
    def guests(self) -> set[str]:
        """The accounts that the plan attaches to a host."""
        values = (each.values.get(path) for each, path in self._in_role(self._facts.guest_account_attributes))
        return {value for value in values if isinstance(value, str)}

    @cached_property
    def _shares(self) -> tuple[set[Resource], set[Resource]]:
        """What is shared, with what holds it, as a VPC holds a subnet. Then the resources that may share anything."""
        shared: set[Resource] = set()
        open_ended: set[Resource] = set()
        pending = list(self._in_role(self._facts.shares_attributes))
        while pending:
            resource, path = pending.pop()
            followed = self._references.follow(resource, path)
            targets = {each.target for each in followed.references if each.target} | set(followed.possible or ())
            if followed.possible is None or not all(target.managed for target in targets):
                open_ended.add(resource)
            for target in targets - shared:
                rows = (row for row in self._facts.constraints.binding(target.type) if row.part == ACCOUNT)
                pending += [(target, row.attribute) for row in rows if row.attribute in target.block.arguments]
            shared |= targets
        return shared, open_ended

    def _in_role(self, attributes: dict[str, str]) -> Iterable[tuple[Resource, str]]:
        for block, instances in self._places.instances.items():
            if path := attributes.get(block.id[1]):
                yield from ((each, path) for each in instances if each.managed)


class Namesakes:
    """Finds the objects in different places that one name or id can mean."""

    def __init__(self, references: References, places: Places, facts: CloudFacts) -> None:
        self._references = references
        self._places = places
        self._facts = facts

    def has_local(self, resource: Resource, part: str, reference: Reference) -> bool:
        """Return whether a reference, by name or by an id that replicas share, means an object in its own place."""
        if part == REGION and _is_looked_up_shared_id(resource, reference):
            return True
        home = self._places.of_referrer(part, resource)
        return any(self._places.of(part, each) == home for each in self._also_meant(resource, part, reference))

    def named(self, name: str) -> Sequence[Resource]:
        return self._by_name.get(name, ())

    def copies_of(self, resource: Resource) -> Sequence[Resource]:
        """Return the other resources that are one object with this one: an original and its replicas."""
        return [each for each in self._families.get(resource, ()) if each is not resource]

    def _also_meant(self, resource: Resource, part: str, reference: Reference) -> Sequence[Resource]:
        target = reference.target
        if target is None:
            return ()
        key, name = self._facts.name_of(target.type), self._name(target)
        is_local_name = part == ACCOUNT or (key is not None and key.scope in (REGION, ZONE))
        if name and is_local_name and name in values_at(resource.values, reference.attribute):
            return [each for each in self.named(name) if each.type == target.type]
        copies = self.copies_of(target)
        return copies if copies and self._references.is_bare(resource, reference.attribute, _IDS_OF_COPIES) else ()

    def _name(self, resource: Resource) -> str | None:
        key = self._facts.name_of(resource.type)
        name = resource.values.get(key.attribute if key else "name")
        return name if isinstance(name, str) else None

    @cached_property
    def _by_name(self) -> dict[str, list[Resource]]:
        return grouped((name, each) for each in self._places.resources if (name := self._name(each)))

    @cached_property
    def _families(self) -> dict[Resource, list[Resource]]:
        families: dict[Resource, list[Resource]] = {}
        for replica in self._places.resources:
            path = self._facts.copy_of_attributes.get(replica.type)
            if path and (original := self._references.only_target(replica, path)):
                families[replica] = families.setdefault(original, [original])
                families[replica].append(replica)
        return families


def _is_looked_up_shared_id(resource: Resource, reference: Reference) -> bool:
    """Return whether it is a multi-Region key that is managed elsewhere, whose replicas this plan does not show."""
    ids = values_at(resource.values, reference.attribute) if reference.target and not reference.target.managed else ()
    return bool(ids) and all(str(each).startswith(_MULTI_REGION_KEY) for each in ids)


class Ends:
    """Finds the two ends that a row of `constraints.tsv` speaks of, for one resource."""

    def __init__(self, references: References, places: Places, facts: CloudFacts) -> None:
        self._references = references
        self._places = places
        self._facts = facts
        self._sharing = _Sharing(references, places, facts)
        self.namesakes = Namesakes(references, places, facts)

    def constraints(self, resource: Resource, row: ConstraintRow) -> Iterator[Constraint]:
        """Yield what the row asks of the resource, if its condition is met."""
        if row.need is Relation.IN:
            yield from self._in_fixed_region(resource, row)
        elif row.targets:
            own = self._own(resource, row.part)
            for reference, other in self._referred(resource, row):
                if other.place == own.place or not self.namesakes.has_local(resource, row.part, reference):
                    yield Constraint(resource, row, own, _as_spelled_by(own, other, resource.cloud), reference)
        else:
            for one, other in self._sides(resource, row):
                if other.thing is resource or isinstance(one.thing, str):
                    one, other = other, one
                if isinstance(one.thing, str) or one.thing is not other.thing:
                    yield Constraint(resource, row, one, _as_spelled_by(one, other, resource.cloud))

    def is_bare(self, resource: Resource, row: ConstraintRow) -> bool:
        """Return whether the argument leaves out its target's account, where the row lets a whole identifier cross."""
        return not row.by or self._references.is_bare(resource, row.attribute, row.by)

    def _own(self, resource: Resource, part: str) -> End:
        return End(resource, self._places.of_referrer(part, resource))

    def _in_fixed_region(self, resource: Resource, row: ConstraintRow) -> Iterator[Constraint]:
        [region] = row.other
        for reference, one in self._referred(resource, row) if row.targets else [(None, self._own(resource, REGION))]:
            if separate_partition(one.place.value) == separate_partition(region):
                yield Constraint(resource, row, one, End(region, Fact(region)), reference)

    def _referred(self, resource: Resource, row: ConstraintRow) -> Iterator[tuple[Reference, End]]:
        if not is_given(resource, row) or not (self.is_bare(resource, row) or self._sharing.guests):
            return
        for reference in self._references.ends(resource, row.attribute, row.targets):
            target, thing = reference.target, thing_of(reference, row.part)
            has_place = target is None or row.part == ACCOUNT or (target.regional and not target.leaves_state)
            is_limited = has_place and is_among(reference, row.targets) and not self._is_shared(resource, target, row)
            if thing and thing is not resource and is_limited:
                yield reference, End(thing, self._places.of(row.part, thing), row.attribute, resource)

    def _is_shared(self, resource: Resource, target: Resource | None, row: ConstraintRow) -> bool:
        if not (row.by or row.shared_by) or self._sharing.is_kept_by_guest(target):
            return False
        is_whole = not self.is_bare(resource, row)
        return is_whole or (bool(row.shared_by) and self._sharing.may_be_shared(target, row.shared_by))

    def _sides(self, resource: Resource, row: ConstraintRow) -> Iterator[tuple[End, End]]:
        """Yield the pairs of ends. Values do not show which share a repeated block, so there any `other` will do."""
        ones, others = (self._side(resource, row.part, paths) for paths in (row.one, row.other))
        repeated = [path for path in row.other if _is_repeated(resource, path)]
        if not repeated:
            yield from product(ones, others)
        elif others and all(each.place.value for each in others) and self._are_all_seen(resource, repeated, others):
            for one in ones:
                yield one, next((other for other in others if other.place == one.place), others[0])

    def _are_all_seen(self, resource: Resource, paths: list[str], ends: list[End]) -> bool:
        stated = sum(isinstance(end.thing, str) for end in ends)
        return all(
            stated == _count_blocks(resource, path) or self._references.is_wholly_followed(resource, path)
            for path in paths
        )

    def _side(self, resource: Resource, part: str, paths: tuple[str, ...]) -> list[End]:
        """Return the ends of the first path that leads anywhere."""
        if not paths:
            return [self._own(resource, part)]
        for path in paths:
            holders = [resource]
            *steps, last = path.split(">")
            for step in steps:
                holders = [
                    each.target
                    for holder in holders
                    for each in self._references.follow(holder, step).references
                    if each.target and each.target.managed  # a data source may show either side as the peer
                ]
            named = [(holder, thing) for holder in holders for thing in self._named_by(holder, part, last)]
            shown, place = path.replace("?", ""), self._places.of
            if named:
                return [
                    End(thing, place(part, thing), unset=shown)
                    if thing is resource
                    else End(thing, place(part, thing), shown, holder)
                    for holder, thing in named
                ]
        return []

    def _named_by(self, resource: Resource, part: str, step: str) -> list[Resource | str]:
        """Return what an attribute names: resources, or places as text. With `?`, its own resource if it is not set."""
        path = step.removesuffix("?")
        if path != step and _is_repeated(resource, path):
            return []  # the plan does not show which blocks leave it unset
        if self._references.is_unset(resource, path):
            if path == step or not resource.managed or path.partition(".")[0] not in resource.attribute_names():
                return []
            own = resource if part != REGION or resource.regional else resource.provider.region.value
            return [own] if own else []
        stated = (place_in(value, part, resource.cloud, self._facts) for value in values_at(resource.values, path))
        if places := [place for place in stated if place]:
            return list(places)
        return [thing for each in self._references.ends(resource, path) if (thing := thing_of(each, part))]


def thing_of(reference: Reference, part: str) -> Resource | str | None:
    """Return a reference's target or, outside the plan, the place that its identifier shows."""
    return reference.target or {ACCOUNT: reference.account, REGION: reference.region}.get(part)


def is_given(resource: Resource, row: ConstraintRow) -> bool:
    """Return whether the configuration sets the row's argument, as opposed to the provider."""
    head = row.attribute.partition(".")[0]
    has_value = resource.values.get(head) or (resource.is_unknown(head) and is_written(resource.block, head))
    return bool(has_value) and not (row.part == ACCOUNT and _is_read_back(resource, row.attribute))


def _as_spelled_by(one: End, other: End, cloud: str) -> End:
    """Return `other` with its place spelled as in `one`, where two services call one place differently."""
    is_respelled = one.place.value and cloud_named(cloud).is_one_place(one.place.value, other.place.value)
    return other._replace(place=one.place) if is_respelled else other


def _count_blocks(resource: Resource, path: str) -> int:
    """Return how many blocks may hold the attribute: the most that any step of its path has."""
    names = path.split(".")
    return max((len(values_at(resource.values, ".".join(names[:end]))) for end in range(1, len(names))), default=0)


def _is_repeated(resource: Resource, path: str) -> bool:
    return _count_blocks(resource, path) > 1


def _is_read_back(resource: Resource, path: str) -> bool:
    """Return whether the blocks come from state, which lists what others added, such as VPCs joined to a zone."""
    if "." not in path or resource.action not in ("no-op", "update"):
        return False
    known = values_at(resource.values, path)
    return bool(known) and known == values_at(resource.change.get("before"), path)


def lookups_by_id(
    source: Resource, references: References, places: Places, namesakes: Namesakes, facts: CloudFacts
) -> Iterator[Constraint]:
    """Yield a constraint for each new object that a data source looks up by its id or ARN.

    The id or ARN that the cloud gives a new object means nothing in another region, unless the object spans both.
    """
    if not (is_deferred(source) and source.regional) or facts.speaks_of_other_regions(source.type):
        return
    for path in (path for path in source.block.expressions if path in ("id", "arn") or path.endswith("_id")):
        target = references.only_target(source, path) if source.is_unknown(path) else None
        if target is None or (target.type, target.action) != (source.type, "create") or not target.regional:
            continue
        if references.is_bare(source, path, ("id", path)) and not namesakes.copies_of(target):
            row = ConstraintRow(REGION, Relation.SAME, (), (path,), evidence="lookup")
            own, other = End(source, places.of(REGION, source)), End(target, places.of(REGION, target), path)
            yield Constraint(source, row, own, other)


def is_deferred(source: Resource) -> bool:
    """Return whether a data source is read only during the apply."""
    return "after_unknown" in source.change
