"""A proposed row of name_scopes.tsv."""

from typing import NamedTuple


class Row(NamedTuple):
    type: str
    name_attribute: str
    scope: str
    scope_attributes: str
    case: str
    namespace: str
    on_duplicate: str
    source: str


def own_name(kind: str, keys: list[str]) -> str | None:
    """Which part of a key is the object's own name, as opposed to its parents': `name`, or `topic_id` for a topic."""
    if "name" in keys:
        return "name"
    stems = {key: key.removesuffix("_name").removesuffix("_identifier").removesuffix("_id") for key in keys}
    own = [key for key, stem in stems.items() if stem != key and kind.endswith(f"_{stem}")]
    return max(own, key=len, default="identifier" if "identifier" in keys else None)
