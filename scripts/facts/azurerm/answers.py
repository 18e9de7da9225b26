"""Asks azurerm for the ARM id of each type, and for the kind of id that each argument takes."""

import json
import re
from typing import NamedTuple

from policysvc.providers.generator.keys import MARK, import_errors
from policysvc.providers.generator.provider import InstalledProvider
from policysvc.terraform.plan.model import Json
from scripts.cloud_stand_ins import SUBSCRIPTION

VARIABLE = "{}"
SCOPE = "{scope}"  # the id of any other object
_GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{MARK}/providers/Microsoft.Unknown"
_MAX_DEPTH = 6
_TYPES_IN_A_FILE = 100  # Terraform reads the whole file again for each error that it prints

_KIND = re.compile(r"Expected an? (.+?) ID that matched|as an? (\w+) ID")
_SEGMENT = re.compile(r"\* Segment \d+ - this should be (.*)")
_CONSTANT = re.compile(r'the literal value "([^"]*)"|Resource Provider \[for example \'([^\']*)')
_EXAMPLE = re.compile(r"ID that matched:\s+> (\S+)")
_EXAMPLE_NAME = re.compile(r"(?<=/)(?:\w+(?:Name|Value|Id)|example-resource-group|12345678-[\d-]+)(?=/|$)")
_SCOPED = re.compile(r'with the regex "\^\(\(\.\)\{1,\}\)(.*?)"')
_MISSING = re.compile(r"ID was missing the [`'](\w+)[`'] element")
_ASKED = re.compile(r"asked for (?:<|\\u003c)(/.*?)(?:>|\\u003e)")


class IdForm(NamedTuple):
    kind: str  # the provider's word for it, such as `Namespace`. Several services may use one word
    path: str  # with VARIABLE for each name, or blank if it is not known


def type_forms(provider: InstalledProvider) -> dict[str, IdForm]:
    errors = import_errors(provider, dict.fromkeys(provider.types, MARK))
    forms = {type_name: _stated(errors.get(type_name, "")) for type_name in provider.types}
    for type_name, path in _paths_by_trial(provider, [kind for kind in forms if not forms[kind].path]).items():
        forms[type_name] = forms[type_name]._replace(path=path)
    return forms


def argument_forms(provider: InstalledProvider) -> dict[tuple[str, str], IdForm]:
    """By type and argument, for the types that are not simply named in a resource group."""
    types = [kind for kind in provider.types if not provider.arguments(kind).get("resource_group_name")]
    forms = {}
    for start in range(0, len(types), _TYPES_IN_A_FILE):
        lines = [
            line for type_name in types[start : start + _TYPES_IN_A_FILE] for line in _resource(provider, type_name)
        ]
        printed = provider.terraform("\n".join(["locals { u = jsondecode(uuid()) }", *lines]), ["validate", "-json"])
        for error in json.loads(printed.output)["diagnostics"]:
            argument = re.match(r'(\w+) = "/', error.get("snippet", {}).get("code", ""))
            if argument and any(form := _stated(f"{error['summary']}\n{error['detail']}")):
                forms[error["address"].partition(".")[0], argument[1]] = form
    return forms


def _resource(provider: InstalledProvider, type_name: str) -> list[str]:
    given = {name: f'"/{name}"' for name in provider.arguments(type_name) if name.endswith("_id")}
    block = provider.schema["resource_schemas"][type_name]["block"]
    return _filled(f'resource "{type_name}" "probe"', block, given) if given else []


def _filled(header: str, block: Json, given: dict[str, str]) -> list[str]:
    """A block is validated only once it has all that is required. An unknown value fits any type."""
    required = {name: "local.u" for name, each in block.get("attributes", {}).items() if each.get("required")}
    lines = [f"{name} = {value}" for name, value in (required | given).items()]
    for name, nested in block.get("block_types", {}).items():
        lines += _filled(name, nested["block"], {}) * nested.get("min_items", 0)
    return [f"{header} {{", *lines, "}"]


def _stated(error: str) -> IdForm:
    constants = (_CONSTANT.search(segment) for segment in _SEGMENT.findall(error))
    path = "".join(f"/{found[1] or found[2]}" if found else f"/{VARIABLE}" for found in constants)
    if scoped := _SCOPED.search(error):
        path = SCOPE + scoped[1].replace("(.){1,}", VARIABLE)
    elif example := _EXAMPLE.search(error):
        path = _EXAMPLE_NAME.sub(VARIABLE, example[1])
    kind = _KIND.search(error)
    return IdForm((kind[1] or kind[2]) if kind else "", path)


def _paths_by_trial(provider: InstalledProvider, types: list[str]) -> dict[str, str]:
    """Older parsers name one missing segment at a time. Once they have all, the stand-in tells what was read."""
    ids, paths = dict.fromkeys(types, _GROUP), {}
    for _ in range(_MAX_DEPTH):
        asked, ids = ids, {}
        for type_name, error in import_errors(provider, asked).items():
            read = _ASKED.search(error)
            if missing := _MISSING.search(error):
                ids[type_name] = f"{asked[type_name]}/{missing[1]}/{MARK}"
            elif found := read[1] if read else _stated(error).path:
                paths[type_name] = _joined(asked[type_name], found)
    return paths


def _joined(parsed: str, read: str) -> str:
    """What was read has the real namespace and the fixed names, but it may be a parent or a part of the object."""
    ours, theirs = (re.sub(f"{SUBSCRIPTION}|{MARK}", VARIABLE, text).split("/") for text in (parsed, read))
    if len(ours) < 9 or len(theirs) < 9 or ours[7].lower() != theirs[7].lower():
        return ""
    if "providers" in theirs[7:] and ours[-2].lower() == theirs[-2].lower():  # an extension of another service's object
        return "/".join(theirs)
    for number in range(6, min(len(ours), len(theirs)), 2):
        if ours[number - 1].lower() == theirs[number - 1].lower():
            ours[number] = theirs[number]
    return "/".join(ours)
