"""Azure name scopes. Given a malformed import id, the provider prints the form of the real one, which is unique."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts.cloud_stand_ins import clouds
from scripts.facts.rows import Row
from scripts.facts.schemas import arguments, provider_schema, terraform

_EXPECTED = re.compile(r"Expected a .*?> (?P<form>\S+).*?> /(?P<type>azurerm_\w+)", re.DOTALL)
_CHOICE = re.compile(r"Segment (\d+) - this should be a Constant")
_VARIES = "<kind>"
_IN_GROUP = re.compile(r"/subscriptions/[^/]+/resourceGroups/[^/]+/providers/(?P<service>[^/]+)/(?P<path>.+)")


def propose() -> Iterator[Row]:
    paths = {kind: path for kind, form in _id_forms().items() if (path := _path(form))}
    kinds_at = defaultdict(list)
    for kind, path in paths.items():
        kinds_at[path].append(kind)
    for kind, path in paths.items():
        scope_attributes = _scope_attributes(kind, path, kinds_at)
        if scope_attributes:
            scope, case = ("resource_group", "insensitive") if len(path) == 2 else ("parent", "unknown")
            namespace = min(kinds_at[path], key=len) if len(kinds_at[path]) > 1 and _VARIES not in path else ""
            source = f"provider import id ({'/'.join(path)})"
            yield Row(kind, "name", scope, ",".join(scope_attributes), case, namespace, "error", source)


def _id_forms() -> dict[str, str]:
    named = [kind for kind in provider_schema("azurerm")["resource_schemas"] if arguments(kind).get("name")]
    imports = "".join(f'import {{\nto = {kind}.probe\nid = "/{kind}"\n}}\n' for kind in named)
    command = ["plan", "-json", "-generate-config-out=generated.tf"]
    with tempfile.TemporaryDirectory() as home, clouds(Path(home)) as stand_ins:
        printed = terraform("azurerm", 'provider "azurerm" {\nfeatures {}\n}\n' + imports, command, stand_ins)
    matches = (_EXPECTED.search(json.loads(line)["@message"]) for line in printed.splitlines())
    return {match["type"]: _with_choices_marked(match["form"], match.string) for match in matches if match}


def _with_choices_marked(form: str, message: str) -> str:
    """All DNS records print the form of an A record, and say further down that this segment is a choice."""
    segments = form.split("/")
    for position in _CHOICE.findall(message):
        segments[int(position) + 1] = _VARIES
    return "/".join(segments)


def _path(form: str) -> tuple[str, ...] | None:
    """("Microsoft.Network", "virtualNetworks", "subnets") for a subnet."""
    match = _IN_GROUP.fullmatch(form)
    return (match["service"], *match["path"].split("/")[::2]) if match else None


def _scope_attributes(kind: str, path: tuple[str, ...], kinds_at: dict[tuple[str, ...], list[str]]) -> list[str]:
    required = [name for name, is_required in arguments(kind).items() if is_required]
    ancestors = len(path) - 2
    if "resource_group_name" in required:
        names = [
            name
            for name in required
            if name.endswith("_name") and name not in ("resource_group_name", "sku_name", "display_name")
        ]
        if not ancestors:
            return ["resource_group_name"]
        return ["resource_group_name", *names] if len(names) == ancestors else []
    ids = [name for name in required if name.endswith("_id")]
    if len(ids) > 1:
        ids = [
            name
            for name in ids
            if any(parent.endswith(name.removesuffix("_id")) for parent in kinds_at.get(path[:-1], ()))
        ]
    return ids if ancestors and len(ids) == 1 else []
