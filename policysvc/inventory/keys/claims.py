"""The claims that resources have on names and other unique keys, and what decides whether two of them clash."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape
from typing import Any

from policysvc.inventory.clouds.facts import CloudFacts, PlatformName
from policysvc.inventory.clouds.patterns import holds
from policysvc.inventory.clouds.registry import normal_region
from policysvc.inventory.keys.model import Claim, Content, UniqueKey
from policysvc.inventory.keys.scopes import Scopes
from policysvc.inventory.keys.unknown_names import Argument, Origins
from policysvc.inventory.keys.uses import KeyUse, NameSpellings, UniqueKeys
from policysvc.inventory.model import Resource, grouped
from policysvc.inventory.values.references import References
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.marks import has_mark
from policysvc.terraform.plan.model import Json

_NOT_CONTENT = frozenset({"timeouts", "region", "project"}) | {
    # These say what a destroy does, and are written nowhere.
    "deletion_policy",
    "disable_on_destroy",
    "disable_dependent_services",
    "check_if_service_has_usage_on_destroy",
}


class Names:
    """The claims of a plan's resources on names and other unique keys."""

    def __init__(
        self, resources: Sequence[Resource], resolver: Resolver, references: References, facts: CloudFacts
    ) -> None:
        self._resources = resources
        self._facts = facts
        self._origins = Origins(resolver)
        self._spellings = NameSpellings(resources, references, facts)
        self.keys = UniqueKeys(resources, resolver, self._origins, references, self._spellings, facts)
        self._numbers: dict[UniqueKey | Content, int] = {}
        self._scopes = Scopes(resources, self.keys, resolver, self._origins, references, facts)
        self._lingering = _LingeringNames(resolver, facts)
        self.name = self.keys.name
        self.from_provider = self.keys.attributes.from_provider
        self.is_sensitive = self.keys.is_sensitive

    @property
    def claimants(self) -> Iterable[Resource]:
        return list(self.keys.uses)

    def has_namesake(self, resource: Resource) -> bool:
        return resource in self.keys.with_namesake

    def shares_key(self, resource: Resource) -> bool:
        return resource in self.keys.with_shared_key

    def not_covered(self) -> Counter[str]:
        """Count by type the resources that stay and whose keys we do not know."""
        counts = Counter(resource.type for resource in self._resources if not resource.leaves_state)
        return Counter({kind: count for kind, count in counts.items() if not self._facts.identity(kind).is_covered})

    def number(self, secret: UniqueKey | Content) -> int:
        """Return a number that equal keys or contents of this plan share, and that tells nothing else about them."""
        return self._numbers.setdefault(secret, len(self._numbers))

    def claims(self, resource: Resource) -> list[Claim]:
        """Return a resource's claims, those on its name first."""
        claims = [self._claim(use) for use in self.keys.uses.get(resource, ())]
        for new in [claim for claim in claims if claim.state == "created"] if resource.action == "replace" else ():
            old = next((claim for claim in claims if claim.state == "destroyed" and claim.key == new.key), None)
            if old is None:
                continue
            claims[claims.index(new)] = new._replace(existed=old.scope == new.scope)
            stays_taken = old.lingers_days and not self._lingering.comes_back(resource)
            if resource.change["actions"][0] == "delete" and not stays_taken:
                claims.remove(old)
        return claims

    def _claim(self, use: KeyUse) -> Claim:
        resource, row, identifier = use.resource, use.row, use.values.get("id")
        attributes = {path.partition(".")[0] for path in (*(part.path for part in row.parts), *row.within)}
        claim = Claim(
            key=use.key,
            scope=self._scopes.of(use),
            scope_kind=row.scope,
            what=row.what,
            number=None if row.is_name else self.number(use.key),
            shown=use.shown,
            sensitive=use.is_sensitive,
            state=use.state,
            existed=use.state != "created",
            id=identifier.lower() if isinstance(identifier, str) and use.state != "created" else None,
            on_duplicate=row.on_duplicate,
            content=_content_of(use, attributes, self._origins, self._facts),
        )
        if not row.is_name:
            return claim
        is_deleted = use.state == "destroyed" and "delete" in use.change["actions"]
        return claim._replace(
            sensitive=self.is_sensitive(resource),
            spellings=self._spellings.every(resource, row, use.values),
            shared_by_design=self._is_shared_by_design(resource, use.shown),
            lingers_days=self._lingering.days(resource, use.values) if is_deleted else 0,
            recovers=use.state == "created" and self._lingering.recovers(resource),
        )

    def _is_shared_by_design(self, resource: Resource, name: str) -> bool:
        return any(
            fnmatchcase(name, row.name)
            and (not row.when or holds(row.when, resource.values))
            and (not row.witness or not self._witnesses.isdisjoint({(row.witness, name), (row.witness, None)}))
            for row in self._facts.shared_names(resource.type)
        )

    @cached_property
    def _witnesses(self) -> set[tuple[str, str | None]]:
        return {(resource.type, self.name(resource)) for resource in self._resources if not resource.leaves_state}


def _content_of(use: KeyUse, key_attributes: set[str], origins: Origins, facts: CloudFacts) -> Content | None:
    """Return what a resource writes under its key, or None if it cannot share the key or be compared.

    Two resources that overwrite each other with the same values do no harm.
    """
    resource = use.resource
    switch = facts.overwrite_switch_attributes.get(resource.type)
    overwrites = use.row.on_duplicate == "overwrites" or facts.is_overwritten_on_create(resource.type)
    if use.is_ending or not (overwrites or (switch and (use.state != "created" or use.values.get(switch)))):
        return None
    unknown = resource.change.get("after_unknown") or {}
    written = resource.block.arguments.keys() if resource.block.configured else use.values.keys()
    # The plan does not list a dynamic block among the arguments.
    dynamic = {name for name, value in use.values.items() if _is_block(value)} - resource.block.expressions.keys()
    ignored = key_attributes | _NOT_CONTENT | {switch}
    content: dict[str, Any] = {}
    for path in (path for path in written | dynamic if path.partition(".")[0] not in ignored):
        marks = values_at(unknown, path)
        if resource.is_unknown(path):
            content[path] = {"origin": origins.of(Argument(resource, path))}
        elif has_mark(marks):
            return None
        else:
            content[path] = [value for value in values_at(use.values, path) if value]
    return Content(json.dumps(_without_blanks(content), sort_keys=True), not any(map(resource.is_unknown, content)))


def _is_block(value: Any) -> bool:
    return type(value) is list and any(type(item) is dict for item in value)


def _without_blanks(value: Any) -> Any:
    """Drop empty members, since state has "", false or [] where a plan to create has null."""
    if type(value) is dict:
        return {name: kept for name, item in value.items() if (kept := _without_blanks(item))}
    return [_without_blanks(item) for item in value] if type(value) is list else value


def pieces_of(content_text: str) -> list[str]:
    """Split a content into one text for each path, so that a part of one content can be found in another."""
    by_path: dict[str, list[str]] = {}
    waiting = list(json.loads(content_text).items())
    for path, value in waiting:
        if type(value) is dict:
            waiting += [(f"{path}.{name}", item) for name, item in value.items()]
        elif type(value) is list:
            waiting += [(path, item) for item in value]
        else:
            by_path.setdefault(path, []).append(json.dumps(value))
    return [json.dumps([path, *sorted(values)]) for path, values in by_path.items()]


class _LingeringNames:
    """Finds the names that stay taken after their object is deleted."""

    def __init__(self, resolver: Resolver, facts: CloudFacts) -> None:
        self._resolver = resolver
        self._rows = facts.lingering_names

    def days(self, resource: Resource, before: Json) -> float:
        """Return how long the name outlives the object. The window is that of the old object, not the new."""
        row = self._rows.get(resource.type)
        if row is None or not holds(row.when, before):
            return 0
        is_protected = row.protected_when and holds(row.protected_when, before)
        if not is_protected and self._is_on(resource, row.purged_by):
            return 0
        own: Any = before.get(row.days_attribute)
        return own if type(own) is int else math.inf if row.days == "forever" else int(row.days)

    def recovers(self, resource: Resource) -> bool:
        """Return whether the provider, asked to create the resource, brings back a deleted object of its name."""
        row = self._rows.get(resource.type)
        return row is not None and self._is_on(resource, row.recovered_by)

    def comes_back(self, resource: Resource) -> bool:
        """Return whether a replacement recovers the old object, which it can only where that was."""
        places = {normal_region(str((resource.change.get(side) or {}).get("location"))) for side in ("before", "after")}
        return self.recovers(resource) and len(places) == 1

    def _is_on(self, resource: Resource, setting: str) -> bool:
        """Return whether a setting is on: "always", or a provider's argument with its default, as `features.x=true`."""
        path, _, default = setting.partition("=")
        if not default:
            return path == "always"
        providers = resource.provider.candidates or (resource.provider,)
        values = [self._resolver.provider_argument(provider, path).value for provider in providers]
        return any(
            str(value).lower() == "true" if isinstance(value, bool | str) else default == "true" for value in values
        )


def made_by_platform(resources: Sequence[Resource], names: Names, facts: CloudFacts) -> dict[Resource, str]:
    """Return a sentence for each new object whose name a platform uses itself. `resources` has data sources too."""
    new = [each for each in resources if each.action == "create" and facts.platform_names(each.type)]
    existing = grouped((each.type, each) for each in resources if new and each.action in ("no-op", "update", "read"))

    def is_made(resource: Resource, name: str, row: PlatformName) -> bool:
        if not row.witness:
            return fnmatchcase(name, row.name)
        key = facts.name_of(row.witness)
        beside = (each for each in existing.get(row.witness, ()) if _place(each) == _place(resource))
        theirs = (each.values.get(key.attribute) for each in beside) if key else ()
        return any(
            fnmatchcase(name, row.name.replace("{name}", escape(each))) for each in theirs if isinstance(each, str)
        )

    return {
        resource: row.reason
        for resource in new
        for row in facts.platform_names(resource.type)
        if not row.witness or row.witness in existing
        if (name := names.name(resource)) and is_made(resource, name, row) and holds(row.when, resource.values)
    }


def _place(resource: Resource) -> tuple[str | None, str | None]:
    return resource.region.value, resource.provider.account.value or resource.provider.account.origin
