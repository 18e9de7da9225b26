"""The module calls and providers that a policy's message names."""

import re
from collections.abc import Iterator

from policysvc.inventory.steps import Steps
from policysvc.terraform.plan.address import without_keys

_KEY = r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]'
_MODULE = rf"module\.[\w-]+(?:{_KEY})?"
_NAMING = re.compile(
    rf"(?<![\w./-])(?:(?P<address>(?:{_MODULE}\.)*(?:(?:provider|required_providers)(?:\.[\w-]+)+|{_MODULE}))"
    r"|(?P<source>[\w.-]+/[\w-]+/[\w-]+)(?:\"\]\.(?P<alias>[\w-]+))?"
    r"|(?P<noun>[Mm]odule(?: call)?|[Pp]rovider):? [\"'`]?(?!module\.|provider\.|required_providers\.)"
    r"(?P<name>[\w-]++(?:[.:][\w-]+)*+)(?!/))"
)


def declarations_in(text: str, inventory: Steps) -> Iterator[str]:
    """By address, or as in `module "vpc"`, `provider aws.west` and a provider's full source."""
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
    """A provider without a configuration of its own in a module is that module's constraint."""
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
    """All of that name, so that a waiver for one cannot hide a message about another."""
    return [address for address, call in inventory.declarations.calls.items() if call.name == name]
