"""Azure. A provider has no region: a resource lands in its `location` or, without one, where its parent is."""

import re

from policysvc.inventory.clouds.base import Cloud, Identifier, PlacementContext, Tagging
from policysvc.inventory.model import Resource
from policysvc.providers.keys import KeyDefinition

_SUBSCRIPTION = re.compile(r"[0-9a-fA-F-]{36}")
_RESOURCE_ID = re.compile(r"/subscriptions/([0-9a-f-]{36})", re.IGNORECASE)
# Their `tags` is a list of words for the service's own use.
_TAGS_ARE_WORDS = (
    "azurerm_api_management_named_value",
    "azurerm_api_management_workspace_named_value",
    "azurerm_sentinel_threat_intelligence_indicator",
)


class Azure(Cloud):
    """The `azurerm` provider's subscriptions, resource ids, tags and placement."""

    name = "azurerm"
    provider_chooses_region = False
    account_arguments = ("subscription_id",)
    account_hint = "subscription_id"
    account_variables = ("ARM_SUBSCRIPTION_ID",)
    parents_ignore_case = True
    identifier_attribute = "id"
    identifier_prefixes = ("/subscriptions/",)
    marks_of_place = identifier_prefixes

    def parse_identifier(self, text: str) -> Identifier | None:
        subscription = subscription_in(text)
        return Identifier("a resource id", subscription, gives_children_its_account=True) if subscription else None

    def parse_reference(self, text: str) -> Identifier | None:
        identifier = self.parse_identifier(text)
        return identifier._replace(type_prefix="azurerm_") if identifier else None

    def has_own_account(self, resource: Resource) -> bool:
        return resource.type == "azurerm_resource_group" or "resource_group_name" in resource.block.expressions

    def tagging(self, resource: Resource) -> Tagging | None:
        is_list = resource.type in _TAGS_ARE_WORDS or isinstance(resource.values.get("tags"), list)
        return Tagging("tags") if resource.has("tags") and not is_list else None

    def is_whole_value(self, text: str) -> bool:
        return bool(_SUBSCRIPTION.fullmatch(text))

    def account_in_argument(self, text: str) -> str | None:
        return text.lower() if _SUBSCRIPTION.fullmatch(text) else None

    def place(self, resource: Resource, context: PlacementContext) -> None:
        location = context.own_location(resource, "location")
        resource.is_global = bool(location and location.value == "global")
        if location and not resource.is_global:
            resource.regional, resource.region = True, location

    def enclosing_attributes(self, resource: Resource, row: KeyDefinition) -> list[str]:
        if row.scope != "parent" or "location" in resource.values:
            return []
        return [attribute for attribute in row.within if attribute != "resource_group_name"]


def subscription_in(resource_id: str | None) -> str | None:
    match = _RESOURCE_ID.match(resource_id or "")
    return match[1].lower() if match else None
