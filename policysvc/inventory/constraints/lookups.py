"""Data sources that look in one region or account for what belongs to a resource in another."""

from collections.abc import Iterator

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.constraints.agreements import Doubt, is_deferred
from policysvc.inventory.constraints.places import Places, differ
from policysvc.inventory.model import Resource
from policysvc.inventory.values.references import References, is_among

# Elsewhere `values` is free text. In a data source's filter it is what to look for.
_FILTER = "filter.values"


def lookups_elsewhere(part: str, references: References, places: Places, facts: CloudFacts) -> Iterator[Doubt]:
    """This is no proof: a lookup may find what is shared, or the near side of a peering."""
    for block, instances in places.instances.items():
        for source in filter(_may_find_nothing, instances) if not instances[0].managed else ():
            home = places.searched_by(part, source)
            for path in block.arguments if home.value else ():
                allowed = facts.may_cross(source.type, path, part) if path != _FILTER else ()
                for reference in references.follow(source, path).references:
                    target = reference.target
                    is_comparable = target and target.cloud == source.cloud and not is_among(reference, allowed)
                    if target and is_comparable and differ(home, places.of(part, target)):
                        reason = f"{path} refers to {target.address} in another {part}, so it may find nothing"
                        yield Doubt(source, part, f"{reason}; read it in the {part} of {target.address}")


def _may_find_nothing(source: Resource) -> bool:
    """One that the plan has read would have failed, unless it gives a list. A policy document asks no cloud."""
    is_open = is_deferred(source) or source.values.get("ids") == []
    return is_open and not source.type.endswith(("_document", "_iam_policy"))
