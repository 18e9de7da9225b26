"""The facts that rules are given about one resource or provider, each with how it is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from policysvc.inventory.documents import RESOURCE_FIELDS, provider_document, resource_document
from policysvc.inventory.evidence import evidence
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, Provider, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.terraform.plan.model import Json

MAX_REFERENCES = 4
MAX_NAMESAKES = 2


@dataclass(frozen=True)
class Known:
    name: str
    value: str
    evidence: tuple[str, ...] = ()


def document_of(thing: Resource | Provider, inventory: Inventory) -> Json:
    if isinstance(thing, Provider):
        return provider_document(inventory, thing)
    return resource_document(inventory, thing, RESOURCE_FIELDS)


def facts_about(thing: Resource | Provider, inventory: Inventory) -> list[Known]:
    """The caller masks secrets."""
    document = document_of(thing, inventory)
    location = inventory.location(thing.address)
    facts = _provider(thing, document) if isinstance(thing, Provider) else _resource(thing, document, inventory)
    return [*([Known("source", str(location))] if location else []), *facts]


def _resource(resource: Resource, document: Json, inventory: Inventory) -> Iterator[Known]:
    yield Known("action", resource.action + (f", moved from {resource.moved_from}" if resource.moved_from else ""))
    yield Known("provider", evidence(inventory, resource, "provider")[0].removeprefix("goes through "))
    yield _settled("account", account_of(resource, inventory.facts))
    yield _settled("region", resource.region) if resource.regional else Known("region", "none: it is not regional")
    if resource.zone:
        yield Known("zone", resource.zone)
    if resource.left_behind_in:
        yield Known("exists in", resource.left_behind_in, tuple(evidence(inventory, resource, "provider_region")))
    if document["name_attribute"]:
        scope = inventory.facts.identity(resource.type).keys[0].scope.replace("_", " ")
        uniqueness = "unique worldwide" if scope == "global" else f"unique within its {scope}"
        because = (f"its {document['name_attribute']} is {uniqueness}", *evidence(inventory, resource, "parent"))
        yield Known("name", document["name"] or "not known", because)
    yield from islice(_namesakes(resource, inventory), MAX_NAMESAKES)
    for mention in document["mentions"]:
        yield Known("mentions", f"{mention['words']}, in its {mention['where']}")
    references = document["references"]
    for tie in references[:MAX_REFERENCES]:
        place = f", in {tie['region']}" if tie["region"] else ""
        yield Known("refers to", f"{tie['address'] or 'an ARN'} as its {tie['attribute']}{place}")
    if len(references) > MAX_REFERENCES:
        yield Known("refers to", f"{len(references) - MAX_REFERENCES} more")


def _namesakes(resource: Resource, inventory: Inventory) -> Iterator[Known]:
    if not inventory.names.has_namesake(resource):
        return
    own = resource_document(inventory, resource, ["claims"])["claims"][0]
    for other in filter(inventory.names.has_namesake, inventory.resources):
        for claim in resource_document(inventory, other, ["claims"])["claims"] if other is not resource else ():
            if (claim["namespace"], claim["key"]) == (own["namespace"], own["key"]):
                apart = [part for part in ("account", "region", "zone", "parent") if claim[part] != own[part]]
                where = f"another {' and '.join(apart)}" if apart else "the same scope"
                yield Known("namesake", f"{other.address} has its name, in {where} ({claim['state']})")


def _provider(provider: Provider, document: Json) -> Iterator[Known]:
    yield Known("provider", provider.source or provider.name)
    yield Known("declared", {True: "yes", False: "no: it is implied", None: "not known"}[provider.declared])
    yield _settled("account", provider.account)
    yield _settled("region", provider.region) if provider.has_regions else Known("region", "none")
    if document["mention"]:
        yield Known("mentions", f"{document['mention']['words']}, in its alias")
    addresses = [resource.address for resource in provider.resources]
    rest = f" and {len(addresses) - 2} more" if len(addresses) > 2 else ""
    yield Known("used by", ", ".join(addresses[:2]) + rest or "nothing that the plan shows")


def _settled(name: str, fact: Fact) -> Known:
    return Known(name, fact.value or "not known", tuple(dict.fromkeys(fact.evidence)))
