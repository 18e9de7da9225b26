"""Google Cloud. A resource lands in its `zone`, `location` or `region`, and the provider gives the defaults."""

import re

from policysvc.inventory.clouds.base import Cloud, Identifier, PlacementContext, Tagging
from policysvc.inventory.model import Fact, Resource
from policysvc.providers.keys import KeyDefinition
from policysvc.providers.schema import schema_of

_PROJECT = re.compile(r"[a-z][a-z0-9.:-]+")
_ZONE = re.compile(r"([a-z]+-[a-z]+\d+)-[a-z]")
_LINK = re.compile(
    r"(?:https://[a-z]+\.googleapis\.com/(?:\w+/){1,2})?projects/(?P<project>[^/]+)/"
    r"(?:(?:regions|zones|locations)/(?P<region>[a-z]+-[a-z]+\d+))?"
)
_EUROPE = {"eu", "europe"}  # one multi-region, as BigQuery and Cloud Storage call it, and as Cloud KMS does
_LOCATING_ATTRIBUTES = ("zone", "location", "region")  # the most exact first
# Beside one of the first two, `labels` means something else, such as a notification channel's settings.
_LABEL_ATTRIBUTES = ("resource_labels", "user_labels", "labels")
_IN_METADATA = Tagging("metadata[0].labels", "metadata[0].effective_labels", "default_labels")
_NESTED_LABELS = {
    "google_cloud_run_domain_mapping": _IN_METADATA,
    "google_cloud_run_service": _IN_METADATA,
    "google_sql_database_instance": Tagging("settings[0].user_labels"),
    "google_cloud_identity_group": None,  # its labels choose the kind of group
}


class Google(Cloud):
    """The `google` provider's projects, links, labels and placement."""

    name = "google"
    always_has_region = True
    has_default_zone = True
    account_arguments = ("project",)
    account_hint = "project"
    part_of_account_looks_whole = True
    region_variables = ("GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION")
    zone_variables = ("GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE")
    account_variables = ("GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT")
    account_attribute = "project"
    locating_attributes = _LOCATING_ATTRIBUTES
    link_attributes = ("id", "self_link")
    identifier_prefixes = ("projects/",)
    marks_of_place = identifier_prefixes

    def parse_reference(self, text: str) -> Identifier | None:
        link = _LINK.match(text)
        if link is None:
            return None
        # A project's number cannot be compared with its id.
        return Identifier("a link", self.account_in_argument(link["project"]), link["region"], "google_")

    def has_own_account(self, resource: Resource) -> bool:
        return resource.has("project")

    def tagging(self, resource: Resource) -> Tagging | None:
        """Return where its labels are. Google's `tags` are network tags or Resource Manager's bindings."""
        if resource.type in _NESTED_LABELS:
            return _NESTED_LABELS[resource.type]
        own = next(filter(resource.has, _LABEL_ATTRIBUTES), None)
        if own is None or isinstance(resource.values.get(own), list):
            return None
        return Tagging(own, "effective_labels", "default_labels") if resource.has("effective_labels") else Tagging(own)

    def account_in_argument(self, text: str) -> str | None:
        return text if _PROJECT.fullmatch(text) else None

    def account_in_attribute(self, text: str) -> str:
        return text.removeprefix("projects/")

    def region_of_zone(self, text: str) -> str | None:
        match = _ZONE.fullmatch(text)
        return match[1] if match else None

    def is_one_place(self, region: str | None, other: str | None) -> bool:
        return region == other or {region, other} == _EUROPE

    def place(self, resource: Resource, context: PlacementContext) -> None:
        attributes = [name for name in _LOCATING_ATTRIBUTES if resource.has(name)]
        if not attributes or context.facts.region_argument_means_other(resource.type):
            return
        own = [fact for name in attributes if (fact := context.own_location(resource, name))]
        location = next((fact for fact in own if fact.value), own[0] if own else None)
        if location is None:
            if attributes == ["location"] and not resource.is_unknown("location"):
                return  # the service's own default, often a multi-region
            if not any(_can_set(resource, attribute) for attribute in attributes):
                return  # the cloud only reports where its parent is
            location = _default_location(resource, attributes, context)
        if location.value == "global":
            resource.is_global = True
            return
        resource.regional = True
        resource.region = location
        if region := self.region_of_zone(location.value or ""):
            resource.zone, resource.region = location.value, location._replace(value=region)
        if attributes == ["region"]:
            before = resource.change.get("before") or (context.vanished(resource) or {}).get("before") or {}
            link = before.get("region")
            context.note_if_left_behind(resource, link.rpartition("/")[2] if isinstance(link, str) else None)

    def enclosing_attributes(self, resource: Resource, row: KeyDefinition) -> list[str]:
        """Return the attributes that name its parent, as a key's name its key ring and a table's its dataset."""
        return [name for name in row.within if row.scope == "parent" and name not in (*_LOCATING_ATTRIBUTES, "project")]


def _can_set(resource: Resource, attribute: str) -> bool:
    block = schema_of("google").resource(resource.type) if resource.managed else None
    found = block and block.find(attribute)
    return found is None or found.is_settable


def _default_location(resource: Resource, attributes: list[str], context: PlacementContext) -> Fact:
    provider = resource.provider
    is_zonal = attributes[0] == "zone" or context.facts.is_zonal_by_default(resource.type)
    location = provider.zone if is_zonal and (provider.zone.value or attributes == ["zone"]) else provider.region
    reason = f"{provider.address} sets no zone that is known; a zone there, or on the resource, would settle it"
    return location if location.evidence else Fact(None, (reason,))
