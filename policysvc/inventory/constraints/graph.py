"""A plan's placement constraints: by owner, by end, and those that a rule needs to look at."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from policysvc.inventory.clouds.constraint_table import ConstraintRow, Relation
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import may_show_place
from policysvc.inventory.constraints.ends import Ends, lookups_by_id
from policysvc.inventory.constraints.model import Constraint, Places, may_differ
from policysvc.inventory.model import NO_FACT, Fact, Resource, ResourceBlock, grouped
from policysvc.inventory.values.references import References, is_written


class Constraints:
    """The placement constraints of one plan."""

    def __init__(self, places: Places, references: References, facts: CloudFacts) -> None:
        self._places = places
        self._references = references
        self._facts = facts
        self.ends = Ends(references, places, facts)
        self._rows: dict[ResourceBlock, list[ConstraintRow]] = {}
        self._may_leave = cache(self._find_may_leave)
        self._attributes = cache(lambda kind: [(row, row.attribute) for row in facts.constraints.binding(kind)])

    def of(self, resource: Resource) -> list[Constraint]:
        """Return the constraints that a resource's type and arguments make, whether or not they hold."""
        return self._made_by(resource, self._rows_of(resource.block)) if not resource.leaves_state else []

    def on(self, resource: Resource) -> Sequence[Constraint]:
        """Return the constraints that a resource makes, or is an end of."""
        return self._by_resource.get(resource, ())

    def fixed_region(self, resource: Resource) -> Constraint | None:
        """Return the constraint that holds a resource to a region, whoever refers to it."""
        rows = self._rows_of(resource.block) if not resource.leaves_state else ()
        own = [row for row in rows if row.need is Relation.IN and not row.one]
        return next(iter(self._made_by(resource, own)), None) if own else None

    @cached_property
    def in_fixed_region(self) -> list[Resource]:
        """The resources that are in the one region in which the cloud takes them."""
        fixed = (each for each in self.notable if each.required_region and each.one.place == each.other.place)
        return [each.one.thing for each in fixed if isinstance(each.one.thing, Resource)]

    @cached_property
    def stated_places(self) -> dict[Resource | None, list[tuple[str, str]]]:
        """By resource, each argument from whose text a constraint takes a region or an account, with that place."""
        ends = (end for each in self.notable for end in (each.one, each.other) if end.path)
        return grouped(
            (end.holder, (end.path.rpartition(">")[2], end.thing)) for end in ends if isinstance(end.thing, str)
        )

    @cached_property
    def notable(self) -> list[Constraint]:
        """The constraints that name a fixed region or a place as text, or that may be broken. The rest plainly hold."""
        made = (each for resource, rows in self.at_risk.items() for each in self._made_by(resource, rows))
        return [each for each in made if may_be_broken(each) or str in map(type, each.things)]

    @cached_property
    def at_risk(self) -> dict[Resource, list[ConstraintRow]]:
        """The rows that each resource could break. Making a constraint is costly, and most cannot leave home."""
        found: dict[Resource, list[ConstraintRow]] = {}
        for block, instances in self._places.instances.items():
            rows = self._rows_of(block)
            for resource in instances if rows or not instances[0].managed else ():
                risky = [row for row in rows if self._may_break(resource, row)]
                if risky or not resource.managed:
                    found[resource] = risky
        return found

    def _may_break(self, resource: Resource, row: ConstraintRow) -> bool:
        if row.need is not Relation.SAME or not row.targets:
            return True
        if may_show_place(resource.values.get(row.attribute.partition(".")[0])):
            return True
        if len(self._places.of_block(row.part, None)) < 2 and not self._places.has_global:
            return False
        home = self._places.of_referrer(row.part, resource)
        return (self._places.has_global or self._may_leave(home, row)) and not self._stays_in(home, resource, row)

    def _stays_in(self, home: Fact, resource: Resource, row: ConstraintRow) -> bool:
        """Return whether the row's argument is followed to its end, and leads only to objects that are at home."""
        references, possible = self._references.follow(resource, row.attribute, row.targets)
        if possible != () or not references:
            return False
        targets = (self._references.meant_by(each, row.targets).target for each in references)
        return all(each and not each.is_global and self._places.of(row.part, each) == home for each in targets)

    def _find_may_leave(self, home: Fact, row: ConstraintRow) -> bool:
        return any(may_differ(home, each) for each in self._places.of_types(row.part, row.targets))

    def _made_by(self, resource: Resource, rows: Sequence[ConstraintRow]) -> list[Constraint]:
        if not resource.managed:
            return list(lookups_by_id(resource, self._references, self._places, self.ends.namesakes, self._facts))
        met = (row for row in rows if self._references.meets(resource, row.when))
        return list(dict.fromkeys(each for row in met for each in self.ends.constraints(resource, row)))

    def _rows_of(self, block: ResourceBlock) -> list[ConstraintRow]:
        """Return the rows whose attributes a block may set. Most rows are for a whole cloud, and few apply."""
        if block not in self._rows:
            instances = self._places.instances[block]
            sample = instances[0]
            rows = self._attributes(sample.type) if sample.managed else ()
            possible = (row for row, attribute in rows if not attribute or _may_set(sample, attribute))
            self._rows[block] = [row for row in possible if _has_both_ends(instances, row)]
        return self._rows[block]

    @cached_property
    def _by_resource(self) -> dict[Resource, list[Constraint]]:
        return grouped(self._with_resources())

    def _with_resources(self) -> Iterator[tuple[Resource, Constraint]]:
        for owner in self._places.resources:
            for constraint in self.of(owner):
                things = dict.fromkeys((owner, *constraint.things))
                yield from ((thing, constraint) for thing in things if isinstance(thing, Resource))


def may_be_broken(constraint: Constraint) -> bool:
    """Return whether a rule needs to see a constraint. The rule decides whether it is broken."""
    one, other = constraint.one.place, constraint.other.place
    return one == other != NO_FACT if constraint.apart else may_differ(one, other)


def _may_set(resource: Resource, path: str) -> bool:
    """Return whether a block may set a path. A plan lists no expression of a dynamic or a removed block."""
    head, block = path.partition(".")[0], resource.block
    return head in block.expressions or ((head != path or not block.configured) and resource.has(head))


def _has_both_ends(instances: Sequence[Resource], row: ConstraintRow) -> bool:
    """Return False if none of a block's instances gives an argument from which one of a row's ends could come."""
    sides = (row.one,) if row.need is Relation.IN else (row.one, row.other)
    return all(any(_may_lead_anywhere(instances, path) for path in paths) for paths in sides if paths)


def _may_lead_anywhere(instances: Sequence[Resource], path: str) -> bool:
    step = path.partition(">")[0]
    head, block = step.partition(".")[0], instances[0].block
    if step.endswith("?") or head in block.expressions or any(each.values.get(head) for each in instances):
        return True
    return any(each.unknown_marks.get(head) for each in instances) and is_written(block, head)
