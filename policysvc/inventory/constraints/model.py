"""A placement constraint: its two ends, and the region or account of each."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from policysvc.inventory.clouds.constraint_table import ACCOUNT, ZONE, ConstraintRow, Relation
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.patterns import matches_any
from policysvc.inventory.clouds.registry import IDENTIFIER_ATTRIBUTES, cloud_named, parse_identifier
from policysvc.inventory.model import NO_FACT, Fact, Reference, Resource, ResourceBlock, grouped
from policysvc.inventory.placement import account_parent
from policysvc.inventory.targets.accounts import account_asked, account_of
from policysvc.inventory.targets.settings import account_arguments
from policysvc.inventory.values.references import References


class End(NamedTuple):
    thing: Resource | str  # a text is a region or an account
    place: Fact
    path: str = ""  # the attributes that lead to it from the owner
    holder: Resource | None = None  # the resource that has the last of them
    unset: str = ""  # the argument that would state its place, if the owner stands in because that is not set


class Constraint(NamedTuple):
    """Two ends, of which a row says that their region, zone or account must agree or differ."""

    owner: Resource  # whose type or argument makes it
    row: ConstraintRow
    one: End  # a resource, unless both ends are text
    other: End
    reference: Reference | None = None  # to the end that the row's `targets` limit

    @property
    def part(self) -> str:
        return self.row.part

    @property
    def apart(self) -> bool:
        """Whether the ends must differ, as who invites and who accepts do."""
        return self.row.need is Relation.APART

    @property
    def attribute(self) -> str:
        """The owner's argument that makes it. Empty if its type does."""
        return (self.one.path or self.other.path).partition(">")[0]

    @property
    def things(self) -> tuple[Resource | str, Resource | str]:
        return self.one.thing, self.other.thing

    @property
    def required_region(self) -> str | None:
        """The one region in which the cloud takes `one`."""
        return self.other.place.value if self.row.need is Relation.IN else None


class UncheckedConstraint(NamedTuple):
    """Something that may break a constraint, and is not known to."""

    resource: Resource
    reason: str


class Places:
    """Finds the region, zone or account of either end of a constraint."""

    def __init__(self, resources: Sequence[Resource], references: References, facts: CloudFacts) -> None:
        self.resources = [resource for resource in resources if not resource.leaves_state]
        self._references = references
        self._facts = facts
        self._accounts: dict[Resource, Fact] = {}
        self._by_block: dict[tuple[str, ResourceBlock | None], frozenset[Fact]] = {}
        self.of_types = cache(self._of_types)
        self._known = cache(Fact)

    def of(self, part: str, end: Resource | str) -> Fact:
        """Return an end's place, without evidence so that equal places are equal. NO_FACT if it has none to compare."""
        if isinstance(end, str):
            return self._known(end)
        if part != ACCOUNT:
            return self._known(end.zone if part == ZONE else end.region.value)
        if end not in self._accounts:
            self._accounts[end] = NO_FACT  # a parent may lead back to its child
            self._accounts[end] = self._owner(end)
        return self._accounts[end]

    def searched_by(self, part: str, source: Resource) -> Fact:
        """Return where a data source looks, which need not be where the object that it finds belongs."""
        if part == ACCOUNT and cloud_named(source.cloud).has_own_account(source):
            return self._worked_in(source)
        return self.of(part, source)

    def of_referrer(self, part: str, resource: Resource) -> Fact:
        """Return where a resource's requests go, for a row that says that they do not follow the parent."""
        if part == ACCOUNT and not cloud_named(resource.cloud).has_own_account(resource):
            return self._worked_in(resource)
        return self.of(part, resource)

    def of_block(self, part: str, block: ResourceBlock | None) -> frozenset[Fact]:
        """Return where a block's instances are or, for None, where anything in the plan is."""
        if (part, block) not in self._by_block:
            if block is None:
                found = frozenset().union(*(self.of_block(part, each) for each in self.instances))
            else:
                found = frozenset(self.of(part, each) for each in self.instances.get(block, ()))
            self._by_block[part, block] = found - {NO_FACT}
        return self._by_block[part, block]

    @cached_property
    def instances(self) -> dict[ResourceBlock, list[Resource]]:
        return grouped((resource.block, resource) for resource in self.resources)

    @cached_property
    def has_global(self) -> bool:
        return any(resource.is_global for resource in self.resources)

    def why_unknown(self, resource: Resource) -> str:
        return "; ".join(account_of(resource, self._facts).evidence) or "the plan does not show it"

    def _of_types(self, part: str, patterns: tuple[str, ...]) -> frozenset[Fact]:
        kinds = [kind for kind in self._blocks_by_type if matches_any(kind, patterns)]
        return frozenset().union(
            *(self.of_block(part, block) for kind in kinds for block in self._blocks_by_type[kind])
        )

    @cached_property
    def _blocks_by_type(self) -> dict[str, list[ResourceBlock]]:
        return grouped((instances[0].type, block) for block, instances in self.instances.items())

    def _owner(self, resource: Resource) -> Fact:
        cloud = cloud_named(resource.cloud)
        if not account_arguments(resource.provider):
            return NO_FACT
        has_own = cloud.has_own_account(resource)
        # A data source may read what another account shares.
        for attribute in IDENTIFIER_ATTRIBUTES if not (resource.managed and has_own) else ():
            if (identifier := parse_identifier(resource.values.get(attribute))) and identifier.account:
                return Fact(identifier.account)
        if not has_own:
            parent = account_parent(resource, self._references, self._facts)
            return self.of(ACCOUNT, parent) if parent else NO_FACT
        if resource.parent_account:
            return resource.parent_account.comparable(resource.address)
        if not resource.managed and self._facts.is_shareable(resource.type):
            return NO_FACT
        return self._worked_in(resource)

    def _worked_in(self, resource: Resource) -> Fact:
        account = account_asked(resource, self._facts)
        if account.value or account.origin:
            return self._known(account.value) if account.value else account.comparable(resource.address)
        attribute = cloud_named(resource.cloud).account_attribute
        if attribute and attribute in resource.block.expressions:
            return Fact(None, origin=self._references.origin(resource, attribute))
        return account.comparable(resource.provider.address)


def differ(one: Fact, other: Fact) -> bool:
    """Return whether two places are proved to differ."""
    return bool(one.value and other.value and one.value != other.value)


def may_differ(one: Fact, other: Fact) -> bool:
    return one != other and NO_FACT not in (one, other)
