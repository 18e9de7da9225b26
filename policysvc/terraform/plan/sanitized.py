"""Reads a plan from which the sensitive values were taken out, as for workspaces that hold their own key."""

from typing import Any

from policysvc.terraform.plan.model import PLACEHOLDER, Json


def with_placeholders_unknown(change: Json) -> Json:
    """A copy of the change in which each placeholder is null and, after the apply, unknown."""
    before, _ = _taken_out(change.get("before"), None)
    after, unknown = _taken_out(change.get("after"), change.get("after_unknown"))
    return change | {"before": before, "after": after, "after_unknown": unknown}


def _taken_out(value: Any, unknown: Any) -> tuple[Any, Any]:
    if value == PLACEHOLDER:
        return None, True
    if isinstance(value, dict):
        marks = unknown if isinstance(unknown, dict) else {}
        pairs = {key: _taken_out(item, marks.get(key)) for key, item in value.items()}
        found = {key: mark for key, (_, mark) in pairs.items() if mark}
        return {key: item for key, (item, _) in pairs.items()}, marks | found
    if isinstance(value, list):
        by_index = dict(enumerate(unknown)) if isinstance(unknown, list) else {}
        items = [_taken_out(item, by_index.get(index, False)) for index, item in enumerate(value)]
        return [item for item, _ in items], [mark for _, mark in items]
    return value, unknown
