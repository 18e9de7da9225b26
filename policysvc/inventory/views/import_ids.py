"""The form of each type's import id, and the id that a planned object will have."""

import re
from collections.abc import Callable

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.providers.partitions import partition_of
from policysvc.terraform.plan.expressions import is_set, values_at
from policysvc.terraform.plan.marks import is_marked_at

PLACEHOLDER = re.compile(r"\{([\w.]+)\}")
_OPTIONAL = re.compile(r"\[([^]]*)]")

# Deeper than any chain of parents in a cloud; it ends a cycle in a damaged plan.
_MAX_PARENTS = 8


def form_of(resource_type: str | None) -> str | None:
    return load_facts().identity(resource_type or "").import_id


def fill(form: str, value_of: Callable[[str], str | None]) -> str | None:
    """Fill in a form, or return None if a part is unknown. What is in square brackets goes if its part is absent."""
    form = _OPTIONAL.sub(lambda match: (fill(match[1], value_of) and match[1]) or "", form)
    values = {name: value_of(name) for name in PLACEHOLDER.findall(form)}
    return PLACEHOLDER.sub(lambda match: values[match[1]] or "", form) if all(values.values()) else None


def fits(form: str, identifier: str) -> bool:
    """Return whether an id has this form. A leading part may be a whole path, the id of the parent."""
    pieces = PLACEHOLDER.split(form)
    pattern = "".join(
        re.escape(piece) if position % 2 == 0 else ".+" if position == 1 and not pieces[0] else "[^/]+"
        for position, piece in enumerate(pieces)
    )
    return re.fullmatch(pattern, identifier, re.IGNORECASE) is not None


def planned_import_id(inventory: Inventory, resource: Resource, account: str | None = None) -> str | None:
    """Return the id, or None if a part is unknown or sensitive. `account` counts only if the plan gives none."""
    found = _identifier(inventory, resource, account, _MAX_PARENTS)
    if found is None or inventory.secrets.declared.found_in(found):
        return None
    # From version 6, the AWS provider looks in its own region unless the id says otherwise.
    overrides_region = resource.cloud == "aws" and is_set(resource.block.expressions.get("region"))
    region = resource.region.value
    if not overrides_region or found.startswith("arn:") or (region and region == resource.provider.region.value):
        return found
    return f"{found}@{region}" if region else None


def _identifier(inventory: Inventory, resource: Resource, account: str | None, depth: int) -> str | None:
    def part(name: str) -> str | None:
        if is_marked_at(resource.change.get("after_sensitive"), name):
            return None
        found = values_at(resource.values, name)
        value = (str(found[0]) if type(found[0]) is int else found[0]) if len(found) == 1 else None
        if name == "account":
            return account_of(resource, inventory.facts).value or account
        if name in ("partition", "aws_domain"):
            partition = partition_of(resource.region.value or resource.provider.region.value or "")
            return None if partition is None else partition.name if name == "partition" else partition.domain
        if name == "cluster" and resource.cloud == "aws" and isinstance(value, str):
            return value.rpartition("/")[2]  # a name or an ARN
        if name == "url" and resource.cloud == "aws" and isinstance(value, str):
            return value.removeprefix("https://")  # as an identity provider's ARN has it
        if isinstance(value, str) and value:
            return (
                value
                if resource.cloud != "google" or "/" not in value or name == "key_ring"
                else _last_step(name, value)
            )
        if name in ("region", "zone"):
            return resource.region.value if name == "region" else resource.zone
        if (inherited := inventory.names.from_provider(resource, resource.values, name)) and not inherited.is_unknown:
            return inherited.text
        return parent_id(name) if resource.cloud == "azurerm" and name.endswith("_id") else None

    def parent_id(name: str) -> str | None:
        parent = inventory.references.only_target(resource, name) if depth and resource.is_unknown(name) else None
        return _identifier(inventory, parent, account, depth - 1) if parent and parent.managed else None

    form = inventory.facts.identity(resource.type).import_id
    return fill(form, part) if form else None


def _last_step(name: str, value: str) -> str | None:
    """Return the name in a self link, which Google takes wherever it takes a region, a zone or a parent."""
    return None if name == "name" else value.rpartition("/")[2]
