"""Names that stay taken after their object is deleted."""

import math
from typing import Any

from policysvc.inventory.clouds.conditions import holds
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import normal_region
from policysvc.inventory.model import Resource
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.model import Json


class Lingering:
    def __init__(self, resolver: Resolver, facts: CloudFacts) -> None:
        self._resolver = resolver
        self._rows = facts.lingering_names

    def days(self, resource: Resource, before: Json) -> float:
        """How long the name outlives the object. The window is that of the old object, not the new."""
        row = self._rows.get(resource.type)
        if row is None or not holds(row.when, before):
            return 0
        is_protected = row.protected_when and holds(row.protected_when, before)
        if not is_protected and self._is_on(resource, row.purged_by):
            return 0
        own: Any = before.get(row.days_attribute)
        return own if type(own) is int else math.inf if row.days == "forever" else int(row.days)

    def recovers(self, resource: Resource) -> bool:
        """Whether the provider, asked to create the resource, brings back a deleted object of its name."""
        row = self._rows.get(resource.type)
        return row is not None and self._is_on(resource, row.recovered_by)

    def comes_back(self, resource: Resource) -> bool:
        """For a replacement: an object is recovered only where it was."""
        places = {normal_region(str((resource.change.get(side) or {}).get("location"))) for side in ("before", "after")}
        return self.recovers(resource) and len(places) == 1

    def _is_on(self, resource: Resource, setting: str) -> bool:
        """`setting` is "always", or a provider's argument with its default, as `features.x.y=true`."""
        path, _, default = setting.partition("=")
        if not default:
            return path == "always"
        providers = resource.provider.candidates or (resource.provider,)
        values = [self._resolver.provider_argument(provider, path).value for provider in providers]
        return any(
            str(value).lower() == "true" if isinstance(value, bool | str) else default == "true" for value in values
        )
