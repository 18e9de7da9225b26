"""Gathers a plan's one set of secrets, with those that only the inventory can find, and lists its public texts."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from policysvc.inventory.clouds.registry import (
    cloud_named,
    normal_region,
    parse_identifier,
    parse_reference,
    region_of_zone,
)
from policysvc.inventory.model import ModuleCall, Provider, Resource, ResourceBlock
from policysvc.inventory.steps import Steps
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.values.from_plan import marks_of
from policysvc.inventory.values.resolver import Resolver
from policysvc.providers.declaration import usual_form
from policysvc.redaction.in_plan import configured_secrets, marked_secrets, named_secrets
from policysvc.redaction.secrets import WHOLE_WORD_BELOW, PlanSecrets, texts_in, with_encodings, with_parts
from policysvc.terraform.plan.expressions import traversals, values_at
from policysvc.terraform.plan.marks import has_mark, is_marked_at, marked_values, unmarked_texts
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.values import Unknown

_PLACES = ("region", "location", "zone", "availability_zone", "availability_zones")

# Scripts, documents and sentences are left out: nothing marks a password inside one.
_ONE_WORD = re.compile(r"[\w.:/*@-]{1,200}")


def find_secrets(inventory: Steps, root: ModuleCall) -> PlanSecrets:
    plan, resolver = inventory.plan, inventory.resolver
    derived = _sensitive_facts(inventory, resolver, [*inventory.resources, *inventory.data_sources])
    credentials = [*resolver.credentials, *inventory.declarations.credentials()]
    declared = set(texts_in([*configured_secrets(plan, inventory.facts.secret_names), *credentials, *derived]))

    def others() -> set[str]:
        marked = texts_in([*marked_secrets(plan), *_ephemeral_values(inventory, root)])
        # An ARN under such a name only says where the secret is kept.
        named = (text for text in named_secrets(plan, inventory.facts.secret_names) if not parse_identifier(text))
        return with_encodings([*with_parts([*declared, *marked]), *named]) | computed_forms(resolver.computed_secrets)

    return PlanSecrets(with_encodings(declared), others, partial(_public_facts, inventory))


def computed_forms(values: Iterable[Any]) -> set[str]:
    """Return the texts that give away the sensitive values which evaluating source gave."""
    return with_encodings(with_parts(text for text in texts_in(list(values)) if len(text) >= WHOLE_WORD_BELOW))


def _ephemeral_values(inventory: Steps, root: ModuleCall) -> Iterator[Any]:
    """Yield the values of ephemeral variables. A plan holds their defaults, and only source says what they are."""
    for call in root.descendants() if inventory.source else ():
        for name, declaration in (call.config.get("variables") or {}).items():
            block = call.source.block("variable", name) if call.source else None
            if block and "ephemeral" in block.attributes and block.attributes["ephemeral"].text != "false":
                yield from (declaration.get("default"), None if call.parent else inventory.plan.variables.get(name))


def _sensitive_facts(inventory: Steps, resolver: Resolver, resources: list[Resource]) -> Iterator[Any]:
    if resolver.credentials:
        yield from _names_from_credentials(inventory, resolver)
    for (owner, path), value in resolver.sensitive_arguments.items():
        if isinstance(owner, Provider):
            yield from _of_provider(owner, path, value)
        elif path in _PLACES:
            yield from _places(value)
    for resource in resources:
        for values, marks in _sides(resource):
            if marks is True or (type(marks) is dict and has_mark(marks)):
                yield from _of_attributes(inventory, resource, values, marks)
    # A targeted plan leaves some of these out of its changes.
    for each in inventory.plan.prior_resources:
        if each["address"] not in inventory.by_address:
            yield from _names(inventory, each["type"], each.get("values"), each.get("sensitive_values"))


def _names(inventory: Steps, kind: str, values: Json | None, marks: Any) -> Iterator[str]:
    row = inventory.facts.name_of(kind)
    for text in _marked_texts(values, marks, (row.attribute, "id") if row else ("name",)):
        yield from (text, text.lower().removesuffix("."))


def _marked_texts(values: Json | None, marks: Any, paths: Iterable[str]) -> Iterator[str]:
    return texts_in([values_at(values, path) for path in paths if is_marked_at(marks, path)])


def _of_provider(provider: Provider, path: str, value: Any) -> Iterator[Any]:
    """Yield the place or account that a secret argument decides, even if it was learned in another way."""
    if path == "region":
        yield from _places(provider.region.value)
    elif path == "zone":
        yield from _places(provider.zone.value)
    elif path in cloud_named(provider.cloud).account_arguments:
        account = provider.account.value
        if account and (isinstance(value, Unknown) or account in str(value).lower()):
            yield account


def _sides(resource: Resource) -> Iterator[tuple[Json, Any]]:
    yield resource.values, marks_of(resource)
    for change in (resource.change, *resource.deposed):
        if before := change.get("before"):
            yield before, change.get("before_sensitive")


def _of_attributes(inventory: Steps, resource: Resource, values: Json, marks: Any) -> Iterator[Any]:
    def sensitive(*attributes: str) -> Iterator[str]:
        return texts_in(marked_values(values, {name: marks is True or marks.get(name) for name in attributes}))

    if resource.regional:
        yield from (form for text in sensitive(*_PLACES) for form in _places(text))
    cloud = cloud_named(resource.cloud)
    if cloud.account_attribute:
        yield from map(cloud.account_in_attribute, sensitive(cloud.account_attribute))
    yield from _names(inventory, resource.type, values, marks)
    yield from _in_usual_forms(inventory, resource, values, marks)
    own = {None, resource.provider.region.value, resource.provider.account.value}
    if row := inventory.facts.name_of(resource.type):
        for text in _marked_texts(values, marks, row.within):
            yield from (text, text.lower())
            if identifier := parse_identifier(text):
                last_part = text.replace(":", "/").rpartition("/")[2]
                yield from (last_part, last_part.lower())
                if identifier.gives_children_its_account and identifier.account != resource.provider.account.value:
                    yield identifier.account
        # A child takes its place from a link to its parent.
        links = filter(None, map(parse_reference, _marked_texts(values, marks, row.within)))
        for place in {place for link in links for place in (link.region, link.account)} - own:
            yield from _places(place)
    # A constraint shows the place in an identifier or an argument, whichever resource makes it.
    for path, place in inventory.constraints.stated_places.get(resource, ()):
        is_own = place in (resource.region.value, resource.provider.account.value)
        if not is_own and is_marked_at(marks, path):
            yield from _places(place)


def _in_usual_forms(inventory: Steps, resource: Resource, values: Json, marks: Any) -> Iterator[str]:
    """Yield each sensitive attribute as a key holds it, which may be only a part of its text."""
    for path, rule in inventory.facts.declarations.attribute_rules(resource.type).items():
        paths = filter(None, (path, rule.overridden_by, rule.default_attribute))
        yield from filter(None, (usual_form(rule, text) for text in _marked_texts(values, marks, paths)))


def _names_from_credentials(inventory: Steps, resolver: Resolver) -> Iterator[str]:
    """Yield the names made from credentials, which Terraform does not mark. One instance speaks for its block."""
    is_sensitive: dict[ResourceBlock, bool] = {}
    for resource in inventory.resources:
        row = inventory.facts.name_of(resource.type)
        path = row.attribute if row else "name"
        if traversals(resource.block.expressions.get(path)) and (name := inventory.names.name(resource)):
            if resource.block not in is_sensitive:
                resolver.resource_argument(resource, path)
                is_sensitive[resource.block] = (resource, path) in resolver.sensitive_arguments
            if is_sensitive[resource.block]:
                yield name


def _places(value: Any) -> Iterator[str]:
    """Yield a place as facts spell it, and as advice joins it to a name."""
    if isinstance(value, str):
        place = normal_region(value).rpartition("/")[2]
        yield value
        for each in filter(None, (place, region_of_zone(place))):
            yield from (each.replace("-", separator) for separator in ("-", "_", ""))


def public_places(inventory: Steps) -> Iterator[str]:
    """Yield every region that the clouds have, and the plan's other places and accounts."""
    for cloud in {provider.cloud for provider in inventory.providers}:
        yield from inventory.facts.regions.get(cloud, ())
    yield from inventory.accounts_left_behind.values()
    for thing in inventory.by_address.values():
        if isinstance(thing, Provider):
            yield from filter(None, (thing.region.value, thing.zone.value, thing.account.value))
        else:
            yield from filter(None, (thing.region.value, thing.zone, account_of(thing, inventory.facts).value))


def _public_facts(inventory: Steps) -> Iterator[str]:
    """Yield what reports are written from: addresses, places and names."""
    yield from inventory.by_address
    yield from set(public_places(inventory))
    for resource in inventory.resources:
        if (name := inventory.names.name(resource)) and not inventory.names.is_sensitive(resource):
            yield name


def public_texts(inventory: Steps) -> Iterator[str]:
    """Yield the facts, the one-word values that Terraform prints unmarked, and where modules and providers are."""
    yield from _public_facts(inventory)
    yield from filter(None, (each["import_id"] for each in inventory.run.preflight.values()))
    yield from (place.replace("-", "_") for place in set(public_places(inventory)))  # as an alias spells it
    for resource in (*inventory.resources, *inventory.data_sources):
        yield from filter(_ONE_WORD.fullmatch, set(unmarked_texts(resource.values, marks_of(resource))))
    for call in inventory.declarations.calls.values():
        source = inventory.declarations.source_of(call)
        yield from texts_in([source and source.text, call.call.get("version_constraint")])
    for provider in inventory.providers:
        cloud, names = cloud_named(provider.cloud), inventory.facts.secret_names(provider.cloud)
        for path in (*cloud.account_arguments, *cloud.credential_arguments):
            if not names.has(path):
                value = inventory.resolver.marked_argument(provider, path).value
                yield from texts_in(value)  # which skips what is marked
