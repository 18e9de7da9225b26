"""Constraints and references of which the plan does not show whether they are in the right place."""

from collections.abc import Iterator

from policysvc.inventory.clouds.constraint_table import ACCOUNT, REGION, ConstraintRow, Relation
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import matches_any, paths_in
from policysvc.inventory.clouds.registry import cloud_named, may_show_place
from policysvc.inventory.constraints.ends import is_deferred, is_given, thing_of
from policysvc.inventory.constraints.graph import Constraints, may_be_broken
from policysvc.inventory.constraints.model import Constraint, Places, UncheckedConstraint, differ, may_differ
from policysvc.inventory.model import Fact, Reference, Resource, ResourceBlock, grouped
from policysvc.inventory.values.references import References, is_among, is_written
from policysvc.terraform.plan.expressions import values_at

# Elsewhere `values` is free text. In a data source's filter it is what to look for.
_FILTER = "filter.values"


class UncheckedConstraints:
    """Finds what may break a constraint and is not known to, with the reason for each."""

    def __init__(self, constraints: Constraints, references: References, places: Places, facts: CloudFacts) -> None:
        self._constraints = constraints
        self._ends = constraints.ends
        self._references = references
        self._places = places
        self._table = facts.constraints
        self._unlisted = _UnlistedCrossings(references, places, facts)

    def crossings(self, part: str) -> Iterator[UncheckedConstraint]:
        """Yield references that may leave a region or an account, and are not known to be either wrong or fine."""
        yield from self._unknown_ends(part)
        for resource, row in self._rows(part):
            is_unlisted = row.targets and not self._table.listed_targets(resource.type, row.attribute, part)
            if row.need is not Relation.IN and not is_unlisted:
                yield from self._open_condition(resource, row)
            if row.need is Relation.SAME and row.targets and self._applies(resource, row):
                yield from self._namesake_elsewhere(resource, row) if part == ACCOUNT else self._global(resource, row)
        judged = {each.owner for each in self._constraints.notable if not each.owner.managed}
        yield from (each for each in self._unlisted.find(part) if each.resource not in judged)

    def fixed_regions(self) -> Iterator[UncheckedConstraint]:
        for resource, row in self._rows(REGION):
            yield from self._open_condition(resource, row) if row.need is Relation.IN else ()

    def untraced(self, part: str) -> Iterator[UncheckedConstraint]:
        """Yield arguments that cannot be followed, and could lead to a target that is in the wrong place."""
        for resource, row in self._rows(part):
            if row.targets and not row.shared_by and self._applies(resource, row) and self._may_stray(resource, row):
                block = resource.block
                why = "its value is not known until apply" if block.source else block.call.why_no_source
                yield UncheckedConstraint(resource, f"{row.attribute} may refer to a resource in another {part}; {why}")

    def _rows(self, part: str) -> Iterator[tuple[Resource, ConstraintRow]]:
        at_risk = self._constraints.at_risk.items()
        return ((resource, row) for resource, rows in at_risk for row in rows if row.part == part)

    def _applies(self, resource: Resource, row: ConstraintRow) -> bool:
        is_met = is_given(resource, row) and self._references.meets(resource, row.when)
        return is_met and self._ends.is_bare(resource, row)

    def _unknown_ends(self, part: str) -> Iterator[UncheckedConstraint]:
        """Yield one entry for each place that is not known, however many constraints need it."""
        unsure = (each for each in self._constraints.notable if each.part == part and self._is_unsure(each))
        ends = ((end, each) for each in unsure for end in (each.one, each.other) if not end.place.value)
        reported: set[Constraint] = set()
        for found in grouped((end.place, (end.thing, each)) for end, each in ends).values():
            (unknown, first), *others = found
            if isinstance(unknown, Resource) and not reported.issuperset(each for _, each in found):
                reported.update(each for _, each in found)
                more = f" ({len(others):,} more like it)" if others else ""
                reason = f"{first.attribute} needs one {part} on both sides, and that of {unknown.address} is not known"
                yield UncheckedConstraint(first.owner, f"{reason}{more}: {self._places.why_unknown(unknown)}")

    def _is_unsure(self, constraint: Constraint) -> bool:
        """Return whether a constraint may be broken, for all that the plan shows.

        What a data source finds with the same credentials is in their account, though only its ARN names that.
        """
        if constraint.apart or not may_be_broken(constraint):
            return False
        one, other = constraint.things
        if isinstance(one, str) or isinstance(other, str) or (one.managed and other.managed):
            return True
        return self._places.searched_by(constraint.part, one) != self._places.searched_by(constraint.part, other)

    def _open_condition(self, resource: Resource, row: ConstraintRow) -> Iterator[UncheckedConstraint]:
        if self._references.meets(resource, row.when) or not self._references.may_meet(resource, row.when):
            return
        pending = f"{' or '.join(paths_in(row.when))} is not known until apply"
        for each in filter(may_be_broken, self._ends.constraints(resource, row)):
            subject = f"its {each.one.path}" if each.one.path else "it"
            relation = "another" if each.apart else "the same"
            place = each.required_region or f"{relation} {row.part} as its {each.other.path}"
            yield UncheckedConstraint(resource, f"{pending}; if {row.when}, {subject} must be in {place}")

    def _may_stray(self, resource: Resource, row: ConstraintRow) -> bool:
        possible = self._references.follow(resource, row.attribute, row.targets).possible
        if possible is None:
            places = self._places.of_types(row.part, row.targets)
        else:
            places = frozenset(
                self._places.of(row.part, each) for each in possible if matches_any(each.type, row.targets)
            )
        home = Fact(row.other[0]) if row.need is Relation.IN else self._places.of_referrer(row.part, resource)
        is_one_place = cloud_named(resource.cloud).is_one_place
        return any(
            may_differ(home, each) and not (home.value and is_one_place(home.value, each.value)) for each in places
        )

    def _global(self, resource: Resource, row: ConstraintRow) -> Iterator[UncheckedConstraint]:
        """Yield an entry for each target whose location is `global`, and so has no region to compare."""
        for each in self._references.ends(resource, row.attribute, row.targets) if resource.regional else ():
            if each.target and each.target.is_global and is_among(each, row.targets):
                reason = f"{row.attribute} should be in its own region, and {each.target.address} is global"
                yield UncheckedConstraint(
                    resource, f"{reason}; refer to one in its own region, unless the service takes a global one"
                )

    def _namesake_elsewhere(self, resource: Resource, row: ConstraintRow) -> Iterator[UncheckedConstraint]:
        """Yield an entry for a name, given as text, that the plan has only in another account.

        That is no proof: the referrer's account may have such an object outside the plan.
        """
        name = resource.values.get(row.attribute)
        named = self._ends.namesakes.named(name) if isinstance(name, str) and not row.shared_by else ()
        namesakes = [each for each in named if matches_any(each.type, row.targets)]
        home = self._places.of_referrer(row.part, resource)
        if not namesakes or not all(differ(home, self._places.of(row.part, each)) for each in namesakes):
            return
        if not self._references.follow(resource, row.attribute, row.targets).references:
            reason = f"{row.attribute} is the name of {namesakes[0].address}, which is in another {row.part}"
            yield UncheckedConstraint(resource, f"{reason}; refer to the one that is meant, or to a data source")


class _UnlistedCrossings:
    """Finds the references that cross a region or an account, and of which no table says whether they may."""

    def __init__(self, references: References, places: Places, facts: CloudFacts) -> None:
        self._references = references
        self._places = places
        self._facts = facts

    def find(self, part: str) -> Iterator[UncheckedConstraint]:
        for block, instances in self._places.instances.items():
            first = instances[0]
            if not first.managed:
                for source in filter(_may_find_nothing, instances):
                    yield from self._lookups(source, part)
                continue
            homes = {place for place in self._places.of_block(part, block) if place.value}
            if not homes or (part == ACCOUNT and not cloud_named(first.cloud).has_own_account(first)):
                continue
            for path in _written_paths(block, instances):
                listed = self._facts.constraints.listed_targets(first.type, path, part)
                if "*" in listed or f"{first.cloud}_*" in listed:
                    continue
                may_leave = self._may_leave(part, block, path, homes, listed)
                head = path.partition(".")[0]
                for resource in instances if may_leave else _showing_place(instances, head):
                    yield from self._crossings(resource, part, path, listed)

    def _lookups(self, source: Resource, part: str) -> Iterator[UncheckedConstraint]:
        """Yield an entry for each argument of a data source that refers to another place.

        This is no proof: a lookup may find what is shared, or the near side of a peering.
        """
        home = self._places.searched_by(part, source)
        for path in source.block.arguments if home.value else ():
            allowed = self._facts.constraints.allowed_targets(source.type, path, part) if path != _FILTER else ()
            for reference in self._references.follow(source, path).references:
                target = reference.target
                is_comparable = target and target.cloud == source.cloud and not is_among(reference, allowed)
                if target and is_comparable and differ(home, self._places.of(part, target)):
                    reason = f"{path} refers to {target.address} in another {part}, so it may find nothing"
                    yield UncheckedConstraint(source, f"{reason}; read it in the {part} of {target.address}")

    def _may_leave(self, part: str, block: ResourceBlock, path: str, homes: set[Fact], listed: tuple[str, ...]) -> bool:
        return any(
            differ(home, place)
            for reached in self._references.blocks(block, path)
            if reached is None or not matches_any(reached.id[1], listed)
            for place in self._places.of_block(part, reached)
            for home in homes
        )

    def _crossings(
        self, resource: Resource, part: str, path: str, listed: tuple[str, ...]
    ) -> Iterator[UncheckedConstraint]:
        home = self._places.of(part, resource)
        for row in self._facts.constraints.binding(resource.type):
            if row.when and (row.part, row.attribute) == (part, path) and self._references.meets(resource, row.when):
                listed += row.targets
        for reference in self._references.ends(resource, path, listed):
            target = reference.target
            end = thing_of(reference, part)
            cloud = target.cloud if target else (reference.type_prefix or "").partition("_")[0]
            is_comparable = cloud == resource.cloud and not is_among(reference, listed)
            if end and is_comparable and differ(home, self._places.of(part, end)):
                yield UncheckedConstraint(resource, _reason(resource, part, reference))


def _showing_place(instances: list[Resource], attribute: str) -> list[Resource]:
    """Return the instances whose attribute may hold an identifier. Most blocks have none, which one search shows."""
    if not may_show_place([each.values.get(attribute) for each in instances]):
        return []
    return [each for each in instances if may_show_place(each.values.get(attribute))]


def _may_find_nothing(source: Resource) -> bool:
    """Return whether a data source could yet find nothing.

    One that the plan has read would have failed, unless it gives a list. A policy document asks no cloud.
    """
    is_open = is_deferred(source) or source.values.get("ids") == []
    return is_open and not source.type.endswith(("_document", "_iam_policy"))


def _reason(resource: Resource, part: str, reference: Reference) -> str:
    target = reference.target.address if reference.target else "something outside the plan"
    return (
        f"{reference.attribute} refers to {target} in another {part}, and policysvc does not know whether it may; "
        f"if the documentation of {resource.type} allows that, nothing is wrong"
    )


def _written_paths(block: ResourceBlock, instances: list[Resource]) -> list[str]:
    """Return the paths that a block sets. A plan drops dynamic blocks, so their paths come from the values."""
    paths = dict.fromkeys(block.arguments)
    heads = [
        head for head, value in instances[0].values.items() if type(value) is list and head not in block.expressions
    ]
    for resource in instances if heads else ():
        for head in heads:
            if resource.values.get(head) and is_written(block, head):
                for side in (resource.values, resource.change.get("after_unknown")):
                    paths.update(dict.fromkeys(_paths_under(side, head)))
    return list(paths)


def _paths_under(values: object, path: str) -> Iterator[str]:
    found = values_at(values, path)
    if any(value is True or isinstance(value, str) for value in found):
        yield path
    for name in {name for value in found if isinstance(value, dict) for name in value if "." not in name}:
        yield from _paths_under(values, f"{path}.{name}")
