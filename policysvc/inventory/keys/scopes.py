"""The scope in which a key must be unique: an account, a region, a zone and a parent."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import (
    cloud_named,
    normal_region,
    parse_identifier,
    region_of_zone,
    separate_partition,
)
from policysvc.inventory.keys.model import NOT_IN_SCOPE, NOT_PARENTS, KeyScope, PartKind, ScopePart
from policysvc.inventory.keys.unknown_names import Argument, Origins, is_template
from policysvc.inventory.keys.uses import KeyUse, UniqueKeys, is_unknown_in, is_withheld
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.accounts import account_asked
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.keys import LOCATING, KeyDefinition
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.source.values import Unknown

_TAKES_ANY_ID = frozenset({"scope", "scope_id", "parent_id", "resource_id", "target_resource_id"})
_IDENTIFIER_SUFFIXES = ("_id", "_arn")


class Scopes:
    """Works out the scope of each use of a key."""

    def __init__(
        self,
        resources: Sequence[Resource],
        keys: UniqueKeys,
        resolver: Resolver,
        origins: Origins,
        references: References,
        facts: CloudFacts,
    ) -> None:
        self._resources = resources
        self._keys = keys
        self._attributes = keys.attributes
        self._resolver = resolver
        self._origins = origins
        self._references = references
        self._facts = facts

    def of(self, use: KeyUse) -> KeyScope:
        not_parents = LOCATING if use.resource.provider.target else NOT_PARENTS
        parents = {
            attribute: self._parent(use, _where_given(use, attribute))
            for attribute in use.row.within
            if attribute not in not_parents and use.row.scope != "global"
        }
        account = self._account(use)
        provider = use.resource.provider
        if provider.target and provider.nesting and use.row.scope != "global":
            account, above = (ScopePart.of(fact, provider.address) for fact in provider.nesting)
            attribute = next(part.continued_by for part in provider.target.parts if part.continued_by)
            parents[attribute] = _continued(above, parents.get(attribute, NOT_IN_SCOPE))
        region, zone = self._region_and_zone(use)
        if not parents:
            return KeyScope(account, region, zone, NOT_IN_SCOPE)
        if "bucket" in parents and not provider.target:
            account, region = _partition(use.resource), NOT_IN_SCOPE  # a bucket's name is global
        return KeyScope(_account_given_by(parents.values()) or account, region, zone, _joined(parents))

    def _account(self, use: KeyUse) -> ScopePart:
        resource = use.resource
        if use.row.scope == "global":
            return _partition(resource)
        attribute = cloud_named(resource.cloud).account_attribute
        former = use.values.get(attribute) if use.is_ending and attribute else None
        account = (
            ScopePart(str(former)) if former else ScopePart.of(account_asked(resource, self._facts), resource.address)
        )
        if attribute and account.kind is PartKind.KNOWN and account.text.isdigit():
            return self._by_number.get(account.text) or ScopePart(account.text, PartKind.NUMBER)
        return account

    @cached_property
    def _by_number(self) -> dict[str, ScopePart]:
        """The ids of the Google projects whose numbers the plan shows."""
        projects = (each.values for each in self._resources if each.type == "google_project")
        return {
            str(each["number"]): ScopePart(each["project_id"])
            for each in projects
            if each.get("number") and each.get("project_id")
        }

    def _region_and_zone(self, use: KeyUse) -> tuple[ScopePart, ScopePart]:
        resource, scope, cloud = use.resource, use.row.scope, cloud_named(use.resource.cloud)
        locating = LOCATING.intersection(use.row.within)
        in_region = scope in ("region", "zone") or (scope == "parent" and (cloud.parents_are_regional or locating))
        if in_region and not resource.regional and resource.provider.target:
            return ScopePart("region of the environment", PartKind.UNKNOWN), NOT_IN_SCOPE
        if not in_region or not resource.regional:
            return NOT_IN_SCOPE, NOT_IN_SCOPE
        region, zone = ScopePart.of(resource.region, resource.address), resource.zone
        if use.is_ending:
            given = (use.values.get(attribute) for attribute in sorted(locating))
            location = next((normal_region(value) for value in given if isinstance(value, str)), None)
            zone = location if region_of_zone(location) else None
            former = cloud.region_in_state(resource, use.change, self._facts) or region_of_zone(location) or location
            region = ScopePart(former) if former else region
        if scope == "zone":
            return region, ScopePart(zone) if zone else ScopePart(
                f"zone of {resource.provider.address}", PartKind.UNKNOWN
            )
        return region, ScopePart(zone) if zone and locating - {"region"} else NOT_IN_SCOPE

    def _parent(self, use: KeyUse, attribute: str) -> ScopePart:
        resource, row = use.resource, use.row
        has_name_twin = _has_twin(row, attribute, "_id", "_name")
        takes_identifier = attribute.endswith(_IDENTIFIER_SUFFIXES)
        is_known = use.is_ending or not is_unknown_in(use.change, attribute)
        if inherited := self._attributes.from_provider(resource, use.values, attribute):
            return inherited
        if is_known and not use.is_ending and is_withheld(resource, attribute):
            return ScopePart(str(Argument(resource, attribute)), PartKind.UNKNOWN)
        if is_known:
            value = (
                next(iter(values_at(use.values, attribute)), None) if "." in attribute else use.values.get(attribute)
            )
            text = "" if value is None else str(value)
            identifier = None if takes_identifier else parse_identifier(text)
            if has_name_twin or (identifier and identifier.stands_for_name):
                text = text.replace(":", "/").rpartition("/")[2]
            return _known_parent(resource, text)
        given = self._origins.first_given(Argument(resource, attribute), needs_source=False)
        if self._attributes.written_as(resource, attribute) != attribute:
            return ScopePart(str(given), PartKind.UNKNOWN)
        value = self._resolver.resource_argument(*given).value
        if value is None and given.resource.block.configured:
            is_given_by_twin = has_name_twin or _has_twin(row, attribute, "_name", "_id")
            return NOT_IN_SCOPE if is_given_by_twin else ScopePart(attribute, PartKind.DEFAULT)

        if not takes_identifier and (resource.cloud, given_name := self._origins.of(given)) in self._keys.new_names:
            return ScopePart(given_name, PartKind.NEW)  # if two such parents may be one, that is said of them
        parent = self._references.only_target(*given)
        if parent and self._may_lead_below(given, parent):
            return self._below(given, value, parent)
        if parent is None or is_template(value):
            origin = value.origin if isinstance(value, Unknown) else None
            return ScopePart(origin or self._origins.of(given), PartKind.UNKNOWN)
        name = self._keys.name(parent) if has_name_twin or not takes_identifier else None
        if name and self._facts.name_of(parent.type) and not self._keys.shares_name(parent):
            return _known_parent(resource, self._attributes.usual_text(resource, attribute, name))
        is_new = (
            parent.managed
            and parent.action in ("create", "replace")
            and parent.cloud == resource.cloud
            and not self._facts.adopts_existing(parent.type)
        )
        return ScopePart(parent.address, PartKind.NEW if is_new else PartKind.UNKNOWN)

    def _may_lead_below(self, given: Argument, parent: Resource) -> bool:
        """Return whether an id may lead below its parent. A plan shows `"${x.id}/blobServices/default"` as `x.id`."""
        if given.path not in _TAKES_ANY_ID or not self._facts.has_paths_below(parent.type):
            return False
        return not given.resource.block.source or is_template(self._resolver.resource_argument(*given).value)

    def _below(self, given: Argument, value: object, parent: Resource) -> ScopePart:
        """Return the part for a path below a parent. A default service below a new object is a new place."""
        parts = value.parts if isinstance(value, Unknown) else ()
        is_service = len(parts) == 2 and isinstance(parts[1], str) and parts[1].endswith("Services/default")
        is_new = is_service and parent.action == "create"
        return ScopePart(self._origins.of(given), PartKind.NEW if is_new else PartKind.UNKNOWN)


def _where_given(use: KeyUse, attribute: str) -> str:
    """Return the path at which a parent is written, which may be in a nested block: `dns_config.namespace_id`."""
    written = use.resource.block.arguments
    if use.is_ending or attribute in written or not is_unknown_in(use.change, attribute):
        return attribute
    return next((path for path in written if path.endswith(f".{attribute}")), attribute)


def _partition(resource: Resource) -> ScopePart:
    """Return the partition, such as AWS's for China, within which a worldwide key is unique."""
    return ScopePart(separate_partition(resource.region.value or resource.provider.region.value) or "")


def _continued(above: ScopePart, below: ScopePart) -> ScopePart:
    """Return one path, from the part that the provider gives and the part that the resource does."""
    if NOT_IN_SCOPE in (above, below):
        return below if above == NOT_IN_SCOPE else above
    kind = below.kind if above.kind is PartKind.KNOWN else PartKind.UNKNOWN
    return ScopePart(f"{above.text}/{below.text}", kind)


def _has_twin(row: KeyDefinition, attribute: str, suffix: str, twin_suffix: str) -> bool:
    """Return whether a parent can be given by both `x_id` and `x_name`."""
    return attribute.endswith(suffix) and attribute.removesuffix(suffix) + twin_suffix in row.within


def _known_parent(child: Resource, text: str) -> ScopePart:
    return ScopePart(text.lower() if cloud_named(child.cloud).parents_ignore_case else text)


def _account_given_by(parents: Iterable[ScopePart]) -> ScopePart | None:
    for parent in parents:
        identifier = parse_identifier(parent.text) if parent.kind is PartKind.KNOWN else None
        if identifier and identifier.account and identifier.gives_children_its_account:
            return ScopePart(identifier.account)
    return None


def _joined(parents: dict[str, ScopePart]) -> ScopePart:
    """Return one part for the whole parent, of the kind of its first piece. Twins give one piece."""
    by_stem: dict[str, ScopePart] = {}
    for attribute, part in parents.items():
        stem = attribute.removesuffix("_id").removesuffix("_name")
        if by_stem.get(stem, NOT_IN_SCOPE) == NOT_IN_SCOPE:
            by_stem[stem] = part
    first, *others = pieces = tuple(by_stem.values())
    is_in_doubt = not first.is_unknown and any(part.is_unknown for part in parents.values())
    if is_in_doubt:
        return ScopePart("", PartKind.UNKNOWN, pieces)
    if not others or all(piece == NOT_IN_SCOPE for piece in pieces):
        return first
    return ScopePart("", first.kind, pieces)
