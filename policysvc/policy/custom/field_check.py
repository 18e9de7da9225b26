"""Refuses a native rule that reads a field which the input never has: it would pass every plan."""

import json
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any

from policysvc.errors import PolicyError
from policysvc.location import Location
from policysvc.plan.model import Json
from policysvc.rego.reads import Key, Path, Reads, Step

LIBRARY_PREFIX = "policysvc:"  # of the library's file names, which no file of a user's can have


@cache
def input_schema() -> Json:
    return dict(json.loads(files("policysvc.policy").joinpath("input.schema.json").read_bytes()))


def check_fields(reads: Iterable[Reads]) -> None:
    """One line of a function may see values of several kinds. It is wrong only if none of them has the field."""
    lookups: dict[tuple[Location, str], set[Path | None]] = defaultdict(set)
    for each in reads:
        for site, owners in each.lookups.items():
            lookups[site] |= owners
    for (place, key), owners in lookups.items():
        if None in owners or place.file.startswith(LIBRARY_PREFIX):
            continue
        schemas = {path: _schemas_at(path) for path in owners if path is not None}
        existing = sorted((path for path in schemas if schemas[path]), key=_display)
        if existing and not any(_children(schemas[path], key) for path in existing):
            known = sorted({name for schema in schemas[existing[0]] for name in schema.get("properties", ())})
            raise PolicyError(f"{place}: {_display(existing[0])} has no field {key!r}. {_hint(key, known)}")


def _schemas_at(path: Path) -> list[Json]:
    schemas = [input_schema()]
    for key in path:
        schemas = _children(schemas, key)
    return schemas


def _children(schemas: list[Json], key: Key) -> list[Json]:
    found: list[Any] = []
    for schema in schemas:
        properties = schema.get("properties", {})
        if "type" not in schema and "enum" not in schema:
            found.append({})
        elif key in properties:
            found.append(properties[key])
        else:
            if key is Step.ANY:
                found += [*properties.values(), schema.get("items", False)]
            if "object" in schema.get("type", ()):
                found.append(schema.get("additionalProperties", {}))
    return [_resolved(schema) for schema in found if schema is not False]


def _resolved(schema: Json | bool) -> Json:
    if not isinstance(schema, dict):
        return {}
    return _resolved(input_schema()["$defs"][schema["$ref"].rpartition("/")[2]]) if "$ref" in schema else schema


def _display(path: Path) -> str:
    return "input" + "".join(f".{key}" if isinstance(key, str) else "[_]" for key in path)


def _hint(key: str, known: list[str]) -> str:
    if close := get_close_matches(key, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"It has {', '.join(known)}." if known else "It is not an object."
