"""Google name scopes. An identity schema lists the parts of an object's path, which is unique."""

from collections.abc import Iterator

from scripts.facts.rows import Row, own_name
from scripts.facts.schemas import arguments, identity, provider_schema

_PLACING = ("project", "location", "region", "zone")


def propose() -> Iterator[Row]:
    for kind in provider_schema("google")["resource_identity_schemas"]:
        keys = identity(kind)
        name = own_name(kind, keys)
        # Without a project or a parent in the key, `name` is a whole path or the name of something else.
        if name is None or len(keys) == 1 or not arguments(kind).keys() >= set(keys):
            continue
        placing = [key for key in _PLACING if key in keys]
        parents = [key for key in keys if key != name and key not in _PLACING]
        scope = "parent" if parents else "zone" if "zone" in keys else "account" if placing == ["project"] else "region"
        yield Row(kind, name, scope, ",".join(placing + parents), "unknown", "", "unknown", "provider identity schema")
