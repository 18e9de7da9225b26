"""Where each resource lands. Each cloud's module decides, with the help that is here."""

from collections.abc import Sequence

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import cloud_named, may_show_place, normal_region, parse_reference
from policysvc.inventory.model import Fact, Resource
from policysvc.inventory.targets.accounts import account_asked, account_of
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import is_set
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.values import Unknown

_MAX_NESTING = 4


class Placer:
    """Sets each resource's region, zone and parent's account."""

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
        for resource in resources:
            self._follow_link(resource)
        children = [resource for resource in resources if not (resource.regional or resource.is_global)]
        for _ in range(_MAX_NESTING):
            children, before = [child for child in children if not self._follow_parent(child)], children
            if len(children) == len(before):
                break
        self._follow_accounts(resources)

    def vanished(self, resource: Resource) -> Json | None:
        """Return the change that says that a refresh no longer found the object, if there is one."""
        return self._vanished.get(resource.address)

    def own_location(self, resource: Resource, attribute: str) -> Fact | None:
        """Return the region or zone that the plan or the block gives, or None if it is left to the provider."""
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
            if parent and parent.is_global:
                resource.is_global = True
                return True
        return False

    def _follow_link(self, resource: Resource) -> None:
        """Place a child that is given its parent's whole id, as a node pool is, unless it chooses a place itself."""
        cloud, written = cloud_named(resource.cloud), resource.block.expressions
        row = self.facts.name_of(resource.type) if cloud.link_attributes and resource.managed else None
        for attribute in cloud.enclosing_attributes(resource, row) if row and not resource.leaves_state else ():
            link = parse_reference(resource.values.get(attribute))
            if not (link or self._is_new_link(resource, attribute)) or self._is_asked_at_home(resource, attribute):
                continue
            parent = self._references.only_target(resource, attribute)
            inside = (f"it is inside {parent.address}" if parent else f"its {attribute} says so",)
            region = (
                parent.region if parent and parent.regional else Fact(link.region) if link and link.region else None
            )
            if region and resource.regional and written.keys().isdisjoint(cloud.locating_attributes):
                resource.follows_parent, resource.left_behind_in = True, None
                resource.region, resource.zone = region._replace(evidence=inside), parent.zone if parent else None
            account = (
                account_of(parent, self.facts) if parent else Fact(link.account) if link and link.account else None
            )
            if account and cloud.has_own_account(resource) and cloud.account_attribute not in written:
                resource.parent_account = account._replace(evidence=(*inside, *account.evidence))

    def _is_new_link(self, resource: Resource, attribute: str) -> bool:
        links = cloud_named(resource.cloud).link_attributes
        return resource.is_unknown(attribute) and self._references.is_bare(resource, attribute, links)

    def _is_asked_at_home(self, resource: Resource, attribute: str) -> bool:
        """Return whether a constraint says that the provider keeps only the name in this link."""
        rows = self.facts.constraints.binding(resource.type)
        return any(row.attribute == attribute and not (row.when or row.by) for row in rows)

    def _follow_accounts(self, resources: Sequence[Resource]) -> None:
        """Place the children that have no account of their own, where that could differ from their provider's."""
        children = [each for each in resources if each.managed and not cloud_named(each.cloud).has_own_account(each)]
        clouds = {child.cloud for child in children}
        asked = {(each.cloud, account_asked(each, self.facts).value) for each in resources if each.cloud in clouds}
        for child in children:
            row = self.facts.name_of(child.type)
            if row and (len(asked) > len(clouds) or may_show_place([child.values.get(name) for name in row.within])):
                child.parent_account = self._parents_account(child, _MAX_NESTING)

    def _parents_account(self, child: Resource, depth: int) -> Fact | None:
        parent = account_parent(child, self._references, self.facts) if depth else None
        if isinstance(parent, str):
            return Fact(parent, ("its parent's id says so",))
        if parent is None or (not parent.managed and self.facts.is_shareable(parent.type)):
            return None
        if cloud_named(parent.cloud).has_own_account(parent):
            account: Fact | None = account_of(parent, self.facts)
        else:
            account = self._parents_account(parent, depth - 1)
        return account and account._replace(evidence=(f"it is inside {parent.address}", *account.evidence))


def account_parent(child: Resource, references: References, facts: CloudFacts) -> Resource | str | None:
    """Return the parent that gives a child its account, or else the account in that parent's identifier."""
    row = facts.name_of(child.type)
    for path in row.within if row else ():
        if parent := references.only_target(child, path):
            return parent
        if (identifier := parse_reference(child.values.get(path))) and identifier.account:
            return identifier.account
    return None
