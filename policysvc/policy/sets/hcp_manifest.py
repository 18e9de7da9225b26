"""Reads `policies.hcl` or `policies.json`, which lists the policies of an HCP Terraform OPA set."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from policysvc.model.errors import CannotJudge, PolicyError
from policysvc.model.location import Location
from policysvc.model.report import Level
from policysvc.policy.sets.files import read_text

MANIFESTS = ("policies.hcl", "policies.json")
_LEVELS = {"advisory": Level.ADVISORY, "mandatory": Level.SOFT_MANDATORY}
_KEYS = ("query", "enforcement_level", "description")

_Entry = tuple[str, Any, Location]


class ListedPolicy(NamedTuple):
    name: str
    query: str
    level: Level
    description: str
    place: Location

    def bad_query(self, cause: str, advice: str) -> PolicyError:
        return PolicyError(f"{self.place}: the query of {self.name}, {self.query}, {cause}. {advice}.")


def read_manifest(folder: Path, file: str) -> list[ListedPolicy]:
    policies: dict[str, ListedPolicy] = {}
    for name, settings, place in _from_hcl(folder, file) if file.endswith(".hcl") else _from_json(folder, file):
        if name in policies:
            raise PolicyError(f"{place}: two policies are named {name!r}. Rename one.")
        policies[name] = _policy(name, settings, place)
    if not policies:
        raise PolicyError(f'{file} lists no policy. Add a block such as policy "name" {{ query = "data.x.deny" }}.')
    return list(policies.values())


def _policy(name: str, settings: Any, place: Location) -> ListedPolicy:
    where = f"{place}: policy {name!r}"
    if not isinstance(settings, dict) or not isinstance(settings.get("query"), str) or not settings["query"].strip():
        raise PolicyError(f'{where} has no query. Add one, such as query = "data.example.deny".')
    for key, value in settings.items():
        if key not in _KEYS:
            raise PolicyError(f"{where} has an unknown setting {key!r}. It may have {', '.join(_KEYS)}.")
        if not isinstance(value, str):
            raise PolicyError(f"{where}: {key} must be a string.")
    if (level := settings.get("enforcement_level", "advisory")) not in _LEVELS:
        raise PolicyError(f'{where} has the enforcement_level {level!r}. Use "advisory" or "mandatory".')
    return ListedPolicy(name, settings["query"], _LEVELS[level], settings.get("description", ""), place)


def _from_hcl(folder: Path, file: str) -> Iterator[_Entry]:
    from policysvc.terraform.source.settings_file import constant_value, read_blocks

    try:
        body = read_blocks(folder / file)
        for attribute in body.attributes.values():
            raise PolicyError(f"{file}:{attribute.location.line}: a setting belongs inside a policy block.")
        for block in body.blocks:
            place = Location(file, block.location.line)
            if block.kind != "policy" or len(block.labels) != 1 or block.blocks:
                raise PolicyError(f'{place}: only blocks of the form policy "name" {{ query = "..." }} belong here.')
            yield block.labels[0], {key: constant_value(each) for key, each in block.attributes.items()}, place
    except CannotJudge as error:
        raise PolicyError(str(error)) from None


def _from_json(folder: Path, file: str) -> Iterator[_Entry]:
    """Read HCL's JSON syntax, in which any level may be an object or a list of objects."""
    text = read_text(folder, file)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise PolicyError(f"{file}:{error.lineno}: not valid JSON ({error.msg}). Fix it.") from None
    for group in _listed(document.get("policy", []) if isinstance(document, dict) else None):
        if not isinstance(group, dict):
            raise PolicyError(f'{file}:1: write it as {{"policy": {{"name": {{"query": "data.example.deny"}}}}}}.')
        for name, bodies in group.items():
            line = text.count("\n", 0, max(0, text.find(json.dumps(name)))) + 1
            yield from ((name, body, Location(file, line)) for body in _listed(bodies))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
