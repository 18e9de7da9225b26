"""The inventory for people and scripts. Unlike a policy's input, it holds no planned value and no secret."""

from collections.abc import Iterator
from typing import Any

from click import style

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Provider, Resource
from policysvc.inventory.views.documents import resource_document
from policysvc.inventory.views.evidence import evidence, parents_of
from policysvc.inventory.views.gaps import GAPS, gaps
from policysvc.render.summary import counted
from policysvc.render.terminal import one_line
from policysvc.render.text import field
from policysvc.terraform.plan.model import Json

_FIELDS = ("address", "type", "provider", "region", "regional", "zone", "account", "name", "action", "references")


def to_json(inventory: Inventory) -> Json:
    return {
        "resources": [_resource(inventory, resource) for resource in inventory.resources],
        "providers": [_provider(inventory, provider) for provider in inventory.providers],
        "unchecked": [
            {"address": address, "reason": inventory.secrets.in_own_words.mask(reason)}
            for address, reason, _ in gaps(inventory, GAPS)
        ],
    }


def to_text(inventory: Inventory) -> str:
    """Write the inventory for a terminal. Resources that land in one place for one reason are listed together."""
    groups: dict[tuple[str, str, tuple[str, ...]], list[Resource]] = {}
    for resource in inventory.resources:
        place = resource.zone or resource.region.value or ("unknown region" if resource.regional else "no region")
        reasons = (*evidence(inventory, resource, "region"), *evidence(inventory, resource, "account"))
        groups.setdefault((place, resource.provider.address, reasons), []).append(resource)
    paragraphs = ["\n".join(_group(inventory, *key, resources)) for key, resources in sorted(groups.items())]
    problems = [
        f"{problem.file}: {problem.reason}" for problem in (inventory.source.problems if inventory.source else ())
    ]
    paragraphs += [f"{style('UNCHECKED', fg='magenta', bold=True)} {one_line(text)}" for text in problems]
    regional = [resource.region.value for resource in inventory.resources if resource.regional]
    total = f"{counted(len(inventory.resources), 'resource')} in {counted(len(set(regional) - {None}), 'region')}"
    unknown = f"; the region of {regional.count(None):,} is not known" if None in regional else ""
    return "\n\n".join([*paragraphs, style(f"{total}{unknown}.", bold=True)]) + "\n"


def _group(
    inventory: Inventory, place: str, provider: str, reasons: tuple[str, ...], resources: list[Resource]
) -> Iterator[str]:
    mask = inventory.secrets.in_own_words.mask
    colour = "magenta" if place == "unknown region" else "cyan"
    yield f"{style(one_line(mask(place)), fg=colour, bold=True)}  {one_line(provider)}"
    yield from field("because", map(mask, reasons))
    for resource in resources:
        name = resource_document(inventory, resource, ("name",))["name"]
        yield from field(resource.action, [resource.address + (f'  "{mask(name)}"' if name else "")])


def _resource(inventory: Inventory, resource: Resource) -> Json:
    document = resource_document(inventory, resource, _FIELDS)
    document["references"] = [
        {key: each[key] for key in ("attribute", "address", "region")} for each in document["references"]
    ]
    document["parents"] = {attribute: parent.address for attribute, parent in parents_of(inventory, resource).items()}
    return _shown(inventory, resource, document, ("provider", "region", "account", "parent"))


def _provider(inventory: Inventory, provider: Provider) -> Json:
    document = {"address": provider.address, "region": provider.region.value, "account": provider.account.value}
    return _shown(inventory, provider, {**document, "used": provider.used}, ("region", "account"))


def _shown(inventory: Inventory, thing: Resource | Provider, document: dict[str, Any], facts: tuple[str, ...]) -> Json:
    mask = inventory.secrets.in_own_words.mask
    for each in (document, *document.get("references", ())):
        for key in ("region", "zone", "account"):
            if each.get(key) and mask(each[key]) != each[key]:
                each[key] = None
    if document.get("name"):
        document["name"] = mask(document["name"])
    return {**document, "evidence": {fact: list(map(mask, evidence(inventory, thing, fact))) for fact in facts}}
