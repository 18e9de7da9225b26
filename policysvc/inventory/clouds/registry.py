"""The clouds that have a module, and what is asked of them all, since one provider's resource may hold another's id."""

from collections.abc import Mapping
from typing import Any

from policysvc.inventory.clouds.aws import Aws
from policysvc.inventory.clouds.azure import Azure
from policysvc.inventory.clouds.base import Cloud, Identifier
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.google import Google
from policysvc.model.run import HIDDEN
from policysvc.providers.declaration import target_variables, without_credentials

CLOUDS: tuple[Cloud, ...] = (Aws(), Azure(), Google())

_BY_NAME = {cloud.name: cloud for cloud in CLOUDS}
_DEFAULT = Cloud()

IDENTIFIER_ATTRIBUTES = tuple(cloud.identifier_attribute for cloud in CLOUDS if cloud.identifier_attribute)
IDENTIFIER_PREFIXES = tuple(prefix for cloud in CLOUDS for prefix in cloud.identifier_prefixes)
_MARKS_OF_PLACE = [mark for cloud in CLOUDS for mark in cloud.marks_of_place]

_TELLING = frozenset(
    name for cloud in CLOUDS for name in (*cloud.region_variables, *cloud.zone_variables, *cloud.account_variables)
)
_TAGGED = tuple(f"{name}_" for cloud in CLOUDS for name in cloud.tagged_variables)
_CREDENTIALS = frozenset(name for cloud in CLOUDS for name in cloud.credential_variables)


def cloud_named(provider_type: str) -> Cloud:
    return _BY_NAME.get(provider_type, _DEFAULT)


def parse_identifier(value: Any) -> Identifier | None:
    for cloud in CLOUDS if isinstance(value, str) else ():
        if identifier := cloud.parse_identifier(value):
            return identifier
    return None


def parse_reference(value: Any) -> Identifier | None:
    for cloud in CLOUDS if isinstance(value, str) else ():
        if identifier := cloud.parse_reference(value):
            return identifier
    return None


def may_show_place(value: Any) -> bool:
    """Return whether a text that `parse_reference` reads may be in a value. This is quicker than looking for one."""
    return bool(value) and any(map(str(value).__contains__, _MARKS_OF_PLACE))


def place_in(value: Any, part: str, cloud: str, facts: CloudFacts) -> str | None:
    """Return the region or account, if the value is just that."""
    if not isinstance(value, str) or parse_reference(value):
        return None
    if part == "account":
        return cloud_named(cloud).account_in_argument(value)
    return normal_region(value) if normal_region(value) in facts.regions.get(cloud, ()) else None


def is_whole_value(text: str) -> bool:
    return any(cloud.is_whole_value(text) for cloud in CLOUDS)


def region_of_zone(value: Any) -> str | None:
    for cloud in CLOUDS if isinstance(value, str) else ():
        if region := cloud.region_of_zone(value):
            return region
    return None


def separate_partition(region: str | None) -> str | None:
    """Return the partition that holds a region, or None if it is in the main part of its cloud."""
    for cloud in CLOUDS:
        if partition := cloud.separate_partition(region or ""):
            return partition
    return None


def normal_region(text: str) -> str:
    """Return a region's usual spelling. Providers take `West Europe` for `westeurope`, and `EU` for `eu`."""
    return text.lower().replace(" ", "")


def is_known_variable(name: str) -> bool:
    return name in _TELLING or name in _CREDENTIALS or name.startswith(_TAGGED) or name in target_variables()


def worth_keeping(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that choose a place, with credentials hidden. To a provider, an empty one is not set."""
    return {
        name: _kept(name, value.strip())
        for name, value in environment.items()
        if is_known_variable(name) and value.strip()
    }


def _kept(name: str, value: str) -> str:
    if name in _CREDENTIALS or value == HIDDEN:
        return HIDDEN
    return without_credentials(value) if name in target_variables() else value
