"""Reads Terraform state, as it is stored or as `terraform show -json` prints it, as plans that change nothing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from policysvc.model.errors import BadInput
from policysvc.terraform.plan.address import with_key, within
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.plan.shape import check_shape

_HOW_TO_GET_IT = "Get it with `terraform state pull > state.json`."
_DAMAGED = f"The state is damaged or was edited. {_HOW_TO_GET_IT}"
_PROVIDER = re.compile(r'provider\["([^"]+)"\]|provider\.([\w-]+)')  # the second is Terraform 0.12's


class StateFile(NamedTuple):
    plans: list[Plan]  # one for each provider configuration, whose resources tell of one another's account and region
    lineage: str | None = None  # only raw state has these two
    serial: int | None = None


def read_state(data: bytes) -> StateFile:
    document = _parse(data)
    by_provider = defaultdict(list)
    try:
        for provider, change in _stored(document) if "version" in document else _shown(document):
            by_provider[provider].append(change)
        plans = [{"format_version": "1.2", "resource_changes": changes} for changes in by_provider.values()]
        for plan in plans:
            check_shape(plan)
    except (BadInput, LookupError, TypeError, AttributeError):
        raise BadInput(_DAMAGED) from None
    lineage, serial = document.get("lineage"), document.get("serial")
    has_version = isinstance(lineage, str) and lineage and type(serial) is int and 0 <= serial < 2**63
    return StateFile(list(map(Plan, plans)), *((lineage, serial) if has_version else ()))


def unplanned_part(plan: Plan) -> Plan | None:
    """Return what the plan's prior state holds and its changes leave out, as with `-target` and `-refresh-only`."""
    planned = {entry.get(key) for entry in plan.changes for key in ("address", "previous_address")}
    changes = [change for _, change in _changes_of(plan.prior_resources) if change["address"] not in planned]
    return Plan(plan.document | {"resource_changes": changes, "resource_drift": []}) if changes else None


def _parse(data: bytes) -> Json:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        place = f", at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        cause = f"is not JSON, or is cut short{place}" if data.strip() else "is empty"
        raise BadInput(f"The state {cause}. {_HOW_TO_GET_IT}") from None
    if not isinstance(document, dict):
        raise BadInput(f"This JSON is not Terraform state. {_HOW_TO_GET_IT}")
    if document.keys() & {"planned_values", "resource_changes"}:
        raise BadInput(f"This is a plan, not state. {_HOW_TO_GET_IT}")
    if "encrypted_data" in document:
        raise BadInput("The state is encrypted. Give the output of `tofu show -json` instead.")
    if "backend" in document:
        raise BadInput(f"This file only says where the state is kept. {_HOW_TO_GET_IT}")
    if "version" in document and "lineage" in document:
        if type(document["version"]) is not int:
            raise BadInput(_DAMAGED)
        if document["version"] != 4:
            raise BadInput("The state is not in the format of Terraform 0.12 and later. Apply once with one of those.")
    elif "version" in document or "format_version" not in document or not _is_shown_state(document):
        raise BadInput(f"This JSON is not Terraform state. {_HOW_TO_GET_IT}")
    return document


def _is_shown_state(document: Json) -> bool:
    """Return whether this is state. Other output of Terraform lacks `values` too, and must not empty a workspace."""
    return "values" in document or document.keys() <= {"format_version", "terraform_version", "checks"}


def _stored(document: Json) -> Iterator[tuple[str, Json]]:
    for block in document["resources"] or ():
        if not _is_managed(block):
            continue
        for instance in block["instances"]:
            provider = instance.get("provider") or block["provider"]  # OpenTofu's may differ by instance
            match = _PROVIDER.search(provider)
            resource = {
                **{key: block[key] for key in ("mode", "type", "name")},
                "module_address": block.get("module", ""),
                "index": instance.get("index_key"),
                "deposed_key": instance.get("deposed"),
                "provider_name": match and (match[1] or match[2]),
                "values": instance.get("attributes") or instance["attributes_flat"],
                # A mark inside an attribute hides all of it.
                "sensitive_values": {path[0]["value"]: True for path in instance.get("sensitive_attributes") or ()},
            }
            yield provider, _unchanged(resource)


def _shown(document: Json) -> Iterator[tuple[str, Json]]:
    prior = {"prior_state": document}
    check_shape(prior)
    return _changes_of(Plan(prior).prior_resources)


def _changes_of(resources: list[Json]) -> Iterator[tuple[str, Json]]:
    return ((each.get("provider_name") or "", _unchanged(each)) for each in resources if _is_managed(each))


def _is_managed(resource: Json) -> bool:
    if resource["mode"] not in ("managed", "data", "ephemeral"):
        raise BadInput(_DAMAGED)
    return bool(resource["mode"] == "managed")


def _unchanged(resource: Json) -> Json:
    values: Any = resource.get("values") or {}
    marks = follow(resource, ("sensitive_values",))
    block = within(resource["module_address"], f"{resource['type']}.{resource['name']}")
    return {
        **{key: resource.get(key) for key in ("mode", "type", "name", "index", "module_address", "provider_name")},
        "address": with_key(block, resource.get("index")),
        "deposed": resource.get("deposed_key"),
        "change": {
            "actions": ["delete" if resource.get("deposed_key") else "no-op"],
            "before": values,
            "after": None if resource.get("deposed_key") else values,
            "before_sensitive": marks,
            "after_sensitive": marks,
        },
    }
