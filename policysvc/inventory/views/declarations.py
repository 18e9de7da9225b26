"""Module calls, providers, variables and outputs as policies read them, and as a policy's message names them."""

import re
from collections.abc import Iterator

from policysvc.inventory.steps import Steps
from policysvc.terraform.plan.address import without_keys
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.marks import unknown_paths
from policysvc.terraform.plan.model import Json

_KEY = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'
_MODULE = rf"module\.[\w-]+(?:{_KEY})?"
_NAMING = re.compile(
    rf"(?<![\w./-])(?:(?P<address>(?:{_MODULE}\.)*(?:(?:provider|required_providers)(?:\.[\w-]+)+|{_MODULE}))"
    r"|(?P<source>[\w.-]+/[\w-]+/[\w-]+)(?:\"\]\.(?P<alias>[\w-]+))?"
    r"|(?P<noun>[Mm]odule(?: call)?|[Pp]rovider):? [\"'`]?(?!module\.|provider\.|required_providers\.)"
    r"(?P<name>[\w-]++(?:[.:][\w-]+)*+)(?!/))"
)


def module_calls(inventory: Steps) -> list[Json]:
    documents = []
    for address, call in inventory.declarations.calls.items():
        source = inventory.declarations.source_of(call)
        documents.append(
            {
                "address": address,
                "name": call.name,
                "module": call.parent.path if call.parent else "",
                "source": source and source.text,
                "kind": source and source.kind,
                "package": source and source.package,
                "version_constraint": source and (call.call.get("version_constraint") or ""),
                "ref": source and source.ref,
            }
        )
    return documents


def provider_constraints(inventory: Steps) -> list[Json]:
    return [
        {
            "address": address,
            "name": each.name,
            "module": each.call.path,
            "source": each.source,
            "version_constraint": each.version,
            "declared": each.declared,
        }
        for address, each in inventory.declarations.constraints.items()
    ]


def variables(inventory: Steps) -> list[Json]:
    values, declared = inventory.plan.variables, inventory.plan.root_module.get("variables") or {}
    return [
        {
            "address": f"var.{name}",
            "name": name,
            "value": values.get(name),
            "known": name in values,
            "sensitive": bool(follow(declared, (name, "sensitive"))),
            "description": follow(declared, (name, "description")) or "",
        }
        for name in sorted(declared or values)
    ]


def outputs(inventory: Steps) -> list[Json]:
    declared = inventory.plan.root_module.get("outputs") or {}
    return [
        {
            "address": f"output.{name}",
            "name": name,
            "action": follow(change, ("actions", 0)),
            "value": change.get("after"),
            "before": change.get("before"),
            "unknown_paths": unknown_paths(change.get("after_unknown")),
            "sensitive": bool(follow(declared, (name, "sensitive"))) or change.get("after_sensitive") is True,
            "description": follow(declared, (name, "description")) or "",
        }
        for name, change in sorted((inventory.plan.document.get("output_changes") or {}).items())
    ]


def terraform_version(inventory: Steps) -> str | None:
    version = inventory.plan.document.get("terraform_version")
    return version if isinstance(version, str) else None


def declarations_in(text: str, inventory: Steps) -> Iterator[str]:
    """Yield what a text names by address, or as in `module "vpc"`, `provider aws.west` or a provider's full source."""
    for match in _NAMING.finditer(text):
        if match["address"]:
            yield from _at(match["address"], inventory)
        elif match["source"]:
            yield from _of_source(match["source"], match["alias"], inventory)
        elif match["noun"].lower() == "provider":
            yield from _at(f"provider.{match['name']}", inventory)
        else:
            yield from _calls_named(match["name"], inventory)


def _at(address: str, inventory: Steps) -> list[str]:
    """Return the thing at an address. A provider without a block in a module stands for that module's constraint."""
    as_constraint = re.sub(r"(^|\.)provider\.([\w-]+)$", r"\1required_providers.\2", without_keys(address))
    found = (
        each for each in (address, as_constraint) if each in inventory.by_address or inventory.declarations.find(each)
    )
    return list(found)[:1]


def _of_source(source: str, alias: str | None, inventory: Steps) -> list[str]:
    configured = [each.address for each in inventory.providers if (each.source, each.alias) == (source, alias)]
    if configured or not any(each.get("full_name") == source for each in inventory.plan.provider_configs.values()):
        return configured
    return [address for address, each in inventory.declarations.constraints.items() if each.source == source]


def _calls_named(name: str, inventory: Steps) -> list[str]:
    """Return every call of that name, so that a waiver for one cannot hide a message about another."""
    return [address for address, call in inventory.declarations.calls.items() if call.name == name]
