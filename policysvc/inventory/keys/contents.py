"""What a resource writes under its key. Two that overwrite each other with the same values do no harm."""

import json
from typing import Any

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.keys.model import Content
from policysvc.inventory.keys.uses import KeyUse
from policysvc.inventory.values.origins import Argument, Origins
from policysvc.redaction.marks import marked_values
from policysvc.terraform.plan.expressions import values_at

_NOT_CONTENT = frozenset({"timeouts", "region", "project"}) | {
    # These say what a destroy does, and are written nowhere.
    "deletion_policy",
    "disable_on_destroy",
    "disable_dependent_services",
    "check_if_service_has_usage_on_destroy",
}


def content_of(use: KeyUse, key_attributes: set[str], origins: Origins, facts: CloudFacts) -> Content | None:
    """None if the resource cannot share its key, or if what it writes cannot be compared."""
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
        elif marked_values(marks, marks):
            return None
        else:
            content[path] = [value for value in values_at(use.values, path) if value]
    return Content(json.dumps(_without_blanks(content), sort_keys=True), not any(map(resource.is_unknown, content)))


def _is_block(value: Any) -> bool:
    return type(value) is list and any(type(item) is dict for item in value)


def _without_blanks(value: Any) -> Any:
    """State has "", false or [] where a plan to create has null."""
    if type(value) is dict:
        return {name: kept for name, item in value.items() if (kept := _without_blanks(item))}
    return [_without_blanks(item) for item in value] if type(value) is list else value


def pieces_of(content_text: str) -> list[str]:
    """One for each path that has values, so that a part of one content can be found in another."""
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
