"""The ways to write one name: in any letter case where that is ignored, and a DNS name with or without its zone."""

from collections.abc import Sequence
from functools import cached_property

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.model import Resource
from policysvc.inventory.values.references import References
from policysvc.providers.keys import Key
from policysvc.terraform.plan.expressions import values_at
from policysvc.terraform.plan.model import Json


class Spellings:
    def __init__(self, resources: Sequence[Resource], references: References, facts: CloudFacts) -> None:
        self._resources = resources
        self._references = references
        self._facts = facts

    def usual(self, resource: Resource, row: Key, values: Json) -> str:
        """The one spelling by which a plan's names are compared. It is empty if there is no name."""
        name = written_name(row, values)
        if name is None:
            return ""
        name, zone = folded(row, name), self._zone(resource, values)
        return name if not zone or name.endswith(zone) else f"{name}.{zone}".removeprefix(".")

    def every(self, resource: Resource, row: Key, values: Json) -> tuple[str, ...]:
        """Those under which another workspace may have it. The ledger stores the first, which needs no zone."""
        written, usual = written_name(row, values) or "", self.usual(resource, row, values)
        zone = self._zone(resource, values)
        short = usual.removesuffix(f".{zone}") if zone else usual
        return tuple(dict.fromkeys(filter(None, (folded(row, written), usual, short, written))))

    def _zone(self, resource: Resource, values: Json) -> str | None:
        attribute = self._facts.dns_zone_attributes.get(resource.type)
        if attribute is None:
            return None
        if isinstance(identifier := values.get(attribute), str):
            return self._zones.get(identifier)
        zone = self._references.only_target(resource, attribute)
        return self._domain(zone) if zone else None

    def _domain(self, zone: Resource) -> str | None:
        name = zone.values.get(self._facts.dns_domain_attributes.get(zone.type, ""))
        return name.lower().removesuffix(".") if isinstance(name, str) else None

    @cached_property
    def _zones(self) -> dict[str | None, str]:
        return {zone.values.get("id"): domain for zone in self._resources if (domain := self._domain(zone))}


def written_name(row: Key, values: Json) -> str | None:
    name = next(iter(values_at(values, row.attribute)), None)
    return str(name) if type(name) in (str, int, float) else None


def folded(row: Key, name: str) -> str:
    return name.lower().removesuffix(".") if row.case == "insensitive" else name
