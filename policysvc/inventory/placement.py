"""Where each resource lands. Each cloud's module decides, with the help that is here."""

from collections.abc import Sequence

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import normal_region
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Fact, Resource
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import is_set
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.values import Unknown

_MAX_NESTING = 4


class Placer:
    def __init__(self, plan: Plan, resolver: Resolver, references: References, facts: CloudFacts) -> None:
        self._resolver = resolver
        self._references = references
        self.facts = facts
        self._vanished: dict[str, Json] = {
            entry["address"]: entry["change"] for entry in plan.drift if "delete" in entry["change"]["actions"]
        }
        self._planned: dict[tuple[str, str], Fact] = {}

    def place(self, resources: Sequence[Resource]) -> None:
        for resource in resources:
            cloud_named(resource.cloud).place(resource, self)
        children = [resource for resource in resources if not resource.regional]
        for _ in range(_MAX_NESTING):
            children, before = [child for child in children if not self._follow_parent(child)], children
            if len(children) == len(before):
                break

    def vanished(self, resource: Resource) -> Json | None:
        """The change that says so, if a refresh no longer found the object."""
        return self._vanished.get(resource.address)

    def own_location(self, resource: Resource, attribute: str) -> Fact | None:
        """The region or zone that the plan or the resource's block gives, or None if it is left to the provider."""
        value = resource.values.get(attribute)
        if isinstance(value, str) and value:
            location = normal_region(value).rpartition("/")[2]
            inherited = resource.provider.region
            if location == inherited.value and attribute not in resource.block.expressions:
                return inherited
            if (attribute, location) not in self._planned:
                self._planned[attribute, location] = Fact(location, (f'its {attribute} is "{location}" in the plan',))
            return self._planned[attribute, location]
        if not resource.is_unknown(attribute):
            return None
        found = self._resolver.resource_argument(resource, attribute)
        if found.value is None:
            return None
        if isinstance(found.value, str) and not found.inferred_from:
            return Fact(normal_region(found.value), found.evidence)
        origin = found.value.origin if isinstance(found.value, Unknown) and not found.inferred_from else None
        reason = f"its {attribute} is not known until apply; a value that is known before the apply would settle it"
        return Fact(None, (reason,), origin)

    def note_if_left_behind(self, resource: Resource, lives_in: str | None) -> None:
        points_to = resource.provider.region.value
        if not lives_in or points_to in (None, lives_in) or resource.leaves_state or not resource.managed:
            return
        is_pinned = is_set(resource.block.expressions.get("region")) and (
            self._resolver.resource_argument(resource, "region").value is not None
        )
        if resource.block.configured and not is_pinned:
            resource.left_behind_in = lives_in

    def _follow_parent(self, resource: Resource) -> bool:
        row = self.facts.name_of(resource.type)
        for attribute in cloud_named(resource.cloud).enclosing_attributes(resource, row) if row else ():
            parent = self._references.only_target(resource, attribute)
            if parent and parent.regional and not self.facts.holds_any_region(parent.type):
                resource.regional = resource.follows_parent = True
                resource.region = parent.region._replace(evidence=(f"it is inside {parent.address}",))
                return True
        return False
