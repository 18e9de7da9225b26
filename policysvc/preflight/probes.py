"""Chooses the objects to ask about: those that the plan creates, and that nothing in the plan makes room for."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import Claim
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.accounts import account_asked
from policysvc.inventory.views.import_ids import planned_import_id
from policysvc.providers.keys import KeyDefinition
from policysvc.terraform.plan.expressions import is_set, values_at

# In an id, the AWS account that only the credentials can tell.
CALLERS_ACCOUNT = "{the caller's account}"
_CHANGED_LETTERS = 8
_PLAN_OF_APP = ("service_plan_id", "app_service_plan_id")


class Probe(NamedTuple):
    """A question about one new object. It holds no secret, and nothing of the workspace's code."""

    address: str
    type: str
    import_id: str | None  # None if it is not known, or is sensitive
    parents: tuple[str, ...]  # the addresses of the new objects without which it cannot exist
    provider: str  # the configuration's address, with its instance key
    source: str  # the provider's, such as registry.terraform.io/hashicorp/aws
    account: str | None  # where its provider points
    region: str | None
    name: str | None = None
    is_worldwide: bool = False  # another tenant's object can have its name
    control_id: str | None = None  # like `import_id`, with a name that nothing has
    location: str | None = None  # the object's own region


def probes_of(inventory: Inventory) -> list[Probe]:
    new = [each for each in inventory.resources if each.action in ("create", "replace") or _is_renamed(inventory, each)]
    if not new:
        return []
    names = inventory.names
    # The name rules speak of an object that the plan keeps, imports, destroys or forgets.
    held = {(c.key, c.scope) for each in names.claimants for c in names.claims(each) if c.state != "created"}
    probes = []
    for resource in new:
        claims = [each for each in names.claims(resource) if each.state == "created"]
        is_known = any(each.existed or (each.key, each.scope) in held for each in claims)
        can_tell = inventory.facts.import_can_tell(resource.type)
        if claims and can_tell and not is_known and not _is_meant_to_adopt(inventory, resource):
            probes.append(_probe(inventory, resource, claims[0]))
    return probes


def _is_renamed(inventory: Inventory, resource: Resource) -> bool:
    """Return whether an update changes the name. If only another key changes, the id is still of its own object."""
    claims = inventory.names.claims(resource) if resource.action == "update" else ()
    return len({claim.key for claim in claims if claim.is_name}) > 1


def provider_label(resource: Resource) -> str:
    provider = resource.provider
    return provider.address if provider.key is None else f'{provider.address}["{provider.key}"]'


def _is_meant_to_adopt(inventory: Inventory, resource: Resource) -> bool:
    facts = inventory.facts
    switches = (
        facts.overwrite_switch_attributes.get(resource.type),
        facts.adoption_switch_attributes.get(resource.type),
    )
    # Some switches are on by default, and so say nothing of what the author meant.
    written = (each for each in switches if each and is_set(resource.block.expressions.get(each)))
    if facts.adopts_existing(resource.type) or any(map(resource.values.get, written)):
        return True
    return all(map(_is_setting, facts.identity(resource.type).keys))


def _is_setting(key: KeyDefinition) -> bool:
    """Return whether a key is simply set, whatever was there, as a bucket's versioning, a grant or a service is."""
    return key.on_duplicate == "overwrites" or not (key.is_name or key.on_duplicate == "error")


def _probe(inventory: Inventory, resource: Resource, claim: Claim) -> Probe:
    import_id = planned_import_id(inventory, resource, CALLERS_ACCOUNT if resource.cloud == "aws" else None)
    name = None if claim.sensitive else claim.name
    return Probe(
        resource.address,
        resource.type,
        import_id,
        tuple(dict.fromkeys(parent.address for parent in _new_parents(inventory, resource))),
        provider_label(resource),
        resource.provider.source,
        resource.provider.account.value or account_asked(resource, inventory.facts).value,
        resource.provider.region.value,
        name,
        is_worldwide=claim.scope_kind == "global" and not _is_in_own_environment(inventory, resource),
        control_id=_control_id(inventory, resource, import_id, name) if import_id else None,
        location=resource.region.value,
    )


def _is_in_own_environment(inventory: Inventory, resource: Resource) -> bool:
    """Return whether an app is in an App Service Environment, where it has a domain of its own."""
    plans = (
        inventory.references.only_target(resource, path) for path in _PLAN_OF_APP if path in resource.block.expressions
    )
    return any(plan and is_set(plan.block.expressions.get("app_service_environment_id")) for plan in plans)


def _new_parents(inventory: Inventory, resource: Resource) -> Iterator[Resource]:
    """Yield a resource's new parents. A worldwide name can be taken in anyone's parent, so it has none."""
    for key in inventory.facts.identity(resource.type).keys[:1]:
        for path in (*key.within, *(part.path for part in key.parts if part.target)) if key.scope != "global" else ():
            parent = inventory.references.only_target(resource, path)
            if (
                parent
                and parent is not resource
                and parent.cloud == resource.cloud
                and _is_new_object(inventory, parent)
            ):
                yield parent


def _is_new_object(inventory: Inventory, resource: Resource) -> bool:
    """Return whether an object is new unless a probe finds it. Of a type that we do not cover, that is not known."""
    identity = inventory.facts.identity(resource.type)
    if not (resource.managed and resource.action in ("create", "replace") and identity.is_covered):
        return False
    return not (
        inventory.facts.adopts_existing(resource.type)
        or not inventory.facts.import_can_tell(resource.type)
        or (identity.keys and _is_meant_to_adopt(inventory, resource))
    )


def _control_id(inventory: Inventory, resource: Resource, import_id: str, name: str | None) -> str | None:
    """Return a like id that nothing has. A key that is not a name has one own part changed, and keeps its parents."""
    parts = (part for key in inventory.facts.identity(resource.type).keys[:1] for part in key.parts if not part.target)
    texts = [value for part in parts for value in values_at(resource.values, part.path) if isinstance(value, str)]
    return next(filter(None, (_with_other_name(import_id, each) for each in (name, *reversed(texts)) if each)), None)


def _with_other_name(import_id: str, name: str) -> str | None:
    """Return the id with a random name of the same length and kinds of character, so that the provider takes it."""
    before, found, after = import_id.rpartition(name)
    letters = [position for position, each in enumerate(name) if each.isalpha()][-_CHANGED_LETTERS:]
    other = "".join(secrets.choice("bcdfghjklmnpqrstvwxz") if at in letters else each for at, each in enumerate(name))
    return before + other + after if found and other != name else None
