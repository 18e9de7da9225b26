"""Which resources the cloud takes in one region only, and for which the plan leaves that open."""

from collections.abc import Iterator
from functools import cache

from policysvc.inventory.clouds.conditions import paths_in
from policysvc.inventory.clouds.facts import CloudFacts, FixedRegion, type_matches
from policysvc.inventory.clouds.identifiers import separate_partition
from policysvc.inventory.model import Resource
from policysvc.inventory.values.references import References, is_among


class FixedRegions:
    def __init__(self, references: References, facts: CloudFacts) -> None:
        self._references = references
        self._facts = facts
        self._rows_about = cache(self._find_rows)

    def required(self, resource: Resource) -> FixedRegion | None:
        """The region that a resource must be in whoever refers to it, and why."""
        return next((row for row in self._own_rows(resource) if self._references.meets(resource, row.when)), None)

    def doubts(self, resource: Resource) -> Iterator[str]:
        """Why something may be outside its fixed region: the row's condition waits for the apply."""
        for row in self._rows_about(resource.type) if not resource.leaves_state else ():
            if not self._is_open(resource, row):
                continue
            pending = f"{' or '.join(paths_in(row.when))} is not known until apply"
            for subject, region in self._subjects(resource, row):
                if region not in (None, row.region) and separate_partition(region) == separate_partition(row.region):
                    yield f"{pending}; if {row.when}, {subject} must be in {row.region}"

    def _find_rows(self, kind: str) -> list[FixedRegion]:
        return [row for row in self._facts.fixed_regions if type_matches(kind, row.referrer or row.type)]

    def _own_rows(self, resource: Resource) -> Iterator[FixedRegion]:
        for row in self._rows_about(resource.type):
            if not row.referrer and separate_partition(row.region) == separate_partition(resource.region.value):
                yield row

    def _is_open(self, resource: Resource, row: FixedRegion) -> bool:
        return not self._references.meets(resource, row.when) and self._references.may_meet(resource, row.when)

    def _subjects(self, resource: Resource, row: FixedRegion) -> list[tuple[str, str | None]]:
        if not row.referrer:
            return [("it", resource.region.value)]
        ends = self._references.ends(resource, row.attribute, (row.type,))
        return [(f"its {row.attribute}", each.region) for each in ends if is_among(each, (row.type,))]
