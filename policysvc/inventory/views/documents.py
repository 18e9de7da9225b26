"""Resources and providers as JSON: what policies read. `policy/input.schema.json` describes it."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

from policysvc.inventory.clouds.constraint_table import ACCOUNT, ASSUMED, REGION, Relation
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.constraints.model import Constraint, End
from policysvc.inventory.hints.accounts import OtherName
from policysvc.inventory.hints.mentions import Mention, Sign, is_unused
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import Claim, PartKind, encode_key, encode_part
from policysvc.inventory.keys.uses import is_unknown_or_withheld
from policysvc.inventory.model import Provider, Reference, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.targets.settings import literal_secrets
from policysvc.inventory.values.from_plan import marks_of
from policysvc.providers.keys import NAME
from policysvc.redaction.secrets import MASK
from policysvc.terraform.plan.expressions import follow, traversals
from policysvc.terraform.plan.marks import marks_at, unknown_paths
from policysvc.terraform.plan.model import Json


def required(inventory: Inventory, resource: Resource) -> Json | None:
    found = inventory.constraints.fixed_region(resource)
    return {"region": found.required_region, "reason": found.row.reason} if found else None


def ties(inventory: Inventory, resource: Resource) -> list[Json]:
    return [_tie(constraint) for constraint in inventory.constraints.of(resource)]


def references(inventory: Inventory, resource: Resource) -> list[Json]:
    found = references_of(inventory, resource).items()
    return [_reference(reference, constraint) for reference, constraint in found]


def references_of(inventory: Inventory, resource: Resource) -> dict[Reference, Constraint | None]:
    """Return every reference that can be followed, with what the cloud asks of its region or zone."""
    found: dict[Reference, Constraint | None] = dict(held_references(inventory.constraints.of(resource)))
    held = {(each.attribute, each.target) for each in found}
    for path, expressions in resource.block.arguments.items() if not resource.leaves_state else ():
        for each in inventory.references.follow(resource, path).references if any(map(traversals, expressions)) else ():
            if each.target not in (None, resource) and (path, each.target) not in held:
                found[each] = None
    return found


def held_references(constraints: Iterable[Constraint]) -> dict[Reference, Constraint]:
    """Return the constraint on each reference's region or zone. A zone's comes after its region's, and so wins."""
    return {each.reference: each for each in constraints if each.reference and each.part != ACCOUNT}


def _tie(constraint: Constraint) -> Json:
    row, far = constraint.row, constraint.one if constraint.one.path else constraint.other
    target = far.thing if isinstance(far.thing, Resource) else None
    stated = far.place.value if far.path and constraint.part != ACCOUNT else None
    reference = Reference(constraint.attribute, target, target.region.value if target else stated, "")
    return _reference(reference, constraint) | {
        "part": constraint.part,
        "one": _end(constraint.one),
        "other": _end(constraint.other),
        "apart": constraint.apart,
        "avoidable": bool(row.by or row.shared_by),
        "unset": constraint.one.unset or None,
        "proved": row.evidence != ASSUMED,
    }


def _reference(reference: Reference, constraint: Constraint | None) -> Json:
    target = reference.target
    same = constraint.part if constraint and _is_with_owner(constraint) else None
    return {
        "attribute": reference.attribute,
        "address": target.address if target else None,
        "type": target.type if target else None,
        "module": target.module.address if target else None,
        "provider": target.provider.known_address if target else None,
        "region": constraint.other.place.value if constraint and same == REGION else reference.region,
        "zone": target.zone if target else None,
        "same": same,
        "required_region": constraint.required_region if constraint else None,
        "reason": (constraint.row.reason or None) if constraint else None,
    }


def _is_with_owner(constraint: Constraint) -> bool:
    """Return whether a constraint holds its owner itself to the region or zone of what it refers to."""
    return constraint.row.need is Relation.SAME and constraint.part != ACCOUNT and not constraint.one.path


def _end(end: End) -> Json:
    address = end.thing.address if isinstance(end.thing, Resource) else None
    return {"address": address, "path": end.path, "place": end.place.value, "key": end.place.value or end.place.origin}


def resource_document(inventory: Inventory, resource: Resource, fields: Collection[str]) -> Json:
    return {field: RESOURCE_FIELDS[field](inventory, resource) for field in fields}


def provider_document(inventory: Inventory, provider: Provider) -> Json:
    mention = inventory.region_words.of_provider(provider)
    other_name = inventory.account_names.other_name(provider)
    settings, is_proved = inventory.settings_groups.get(provider, (None, False))
    return {
        "address": provider.address,
        "name": provider.name,
        "source": provider.source,
        "cloud": provider.cloud,
        "alias": provider.alias,
        "module": provider.module.address,
        "region": provider.region.value,
        "account": provider.account.value,
        "account_key": provider.account.value or provider.account.origin or provider.address,
        "account_word": provider.target.word if provider.target else None,
        "declared": provider.declared,
        "has_settings": bool(provider.expressions),
        "used": provider.used,
        "has_for_each": provider.has_for_each,
        "mention": _region_mention(mention, []) if mention else None,
        "settings": settings,
        "settings_proved": is_proved,
        "literal_secrets": literal_secrets(provider, inventory.facts),
        "account_named_otherwise": _other_name(other_name) if other_name else None,
        "other_blocks": [block._asdict() for block in provider.other_blocks],
    }


def _takes_defaults(resource: Resource) -> bool:
    attribute = cloud_named(resource.cloud).account_attribute
    return attribute is None or (attribute not in resource.block.expressions and resource.has(attribute))


def _name(inventory: Inventory, resource: Resource) -> str | None:
    name = inventory.names.name(resource)
    return MASK if name and inventory.names.is_sensitive(resource) else name


def _name_attribute(inventory: Inventory, resource: Resource) -> str | None:
    row = inventory.facts.name_of(resource.type)
    return row.attribute if row else None


def claim_document(claim: Claim) -> Json:
    scope = claim.scope
    return {
        "namespace": claim.key.namespace,
        "what": claim.what,
        "key": encode_key(claim.key) if claim.is_name else f"#{claim.number}",
        "number": claim.number,
        "shown": MASK if claim.sensitive else claim.shown,
        "account": encode_part(scope.account),
        "region": encode_part(scope.region),
        "zone": encode_part(scope.zone),
        "parent": encode_part(scope.parent),
        "unknown": [name for name, part in zip(scope._fields, scope, strict=True) if part.is_unknown],
        "parent_is_new": scope.parent.kind is PartKind.NEW,
        "parent_is_default": scope.parent.kind is PartKind.DEFAULT,
        "name": MASK if claim.sensitive and claim.is_name else claim.name,
        "scope": claim.scope_kind,
        "state": claim.state,
        "existed": claim.existed,
        "id": claim.id,
        "on_duplicate": claim.on_duplicate,
        "shared_by_design": claim.shared_by_design,
        "lingers_days": claim.lingers_days if math.isfinite(claim.lingers_days) else None,
        "recovers": claim.recovers,
    }


def _content(inventory: Inventory, claim: Claim) -> Json:
    return {"content": claim.content and inventory.names.number(claim.content)}


def _claims(inventory: Inventory, resource: Resource) -> list[Json]:
    return [claim_document(claim) | _content(inventory, claim) for claim in inventory.names.claims(resource)]


def _systems(inventory: Inventory, resource: Resource) -> list[Json]:
    return [{"reason": each.reason, "regions": sorted(each.regions)} for each in inventory.systems.of(resource)]


def _name_breaches(inventory: Inventory, resource: Resource) -> list[Json]:
    documents = []
    for breach in inventory.name_limits.breaches(resource):
        name = resource.values[breach.attribute]
        is_secret = marks_at(marks_of(resource), breach.attribute) is True or inventory.secrets.declared.found_in(name)
        documents.append(breach._asdict() | ({"name": None, "found": None} if is_secret else {"name": name}))
    return documents


def _mention(mention: Mention, signs: Iterable[Sign]) -> Json:
    return {
        "where": mention.where,
        "words": mention.words,
        "confidence": mention.confidence.name.lower(),
        "is_compound": mention.is_compound,
        "signs": [sign._asdict() for sign in signs],
    }


def _region_mention(mention: Mention, signs: Iterable[Sign]) -> Json:
    return _mention(mention, signs) | {"regions": sorted(mention.places)}


def _mentions(inventory: Inventory, resource: Resource) -> list[Json]:
    mentions = inventory.mentions["region"].of(resource)
    return [_region_mention(mention, inventory.signs["region"].of(resource, mention)) for mention in mentions]


def _account_mention(inventory: Inventory, resource: Resource) -> Json | None:
    """Return the surest word that names another account or, of equals, the outermost."""
    astray = inventory.mentions["account"].astray(resource)
    mention = max(reversed(astray), key=lambda each: each.confidence, default=None)
    if mention is None:
        return None
    signs = inventory.signs["account"].of(resource, mention)
    kinds = {sign.kind for sign in signs}
    alias = min(mention.aliases, key=lambda each: (each.region.value != resource.provider.region.value, each.address))
    return _mention(mention, signs) | {
        "where": "module" if mention.module else mention.where,
        "alias": alias.address,
        "module": mention.module.address if mention.module else None,
        "is_whole": mention.is_whole,
        "is_stage": inventory.account_words.is_stage(mention),
        "other_stage": inventory.account_words.is_other_stage(resource, mention),
        "swapped": "swap" in kinds,
        "unlike_siblings": "sibling" in kinds,
        "alias_is_idle": is_unused(mention),
        "explained": not kinds.isdisjoint({"handles", "hub"}),
    }


def _other_name(other_name: OtherName) -> Json:
    return other_name._asdict() | {"signs": [sign._asdict() for sign in other_name.signs]}


def _tags(inventory: Inventory, resource: Resource) -> Json | None:
    found = inventory.tags.of(resource)
    if found is None:
        return None
    attribute, tags = found
    doubt = None if tags.is_known else inventory.tags.why_unknown(resource)
    return {"attribute": attribute, "values": dict(tags.values), "complete": tags.complete, "doubt": doubt}


def _provisioners(resource: Resource) -> list[Json] | None:
    if not resource.block.configured:
        return None
    return [{"type": follow(each, ("type",))} for each in resource.block.config.get("provisioners") or ()]


RESOURCE_FIELDS: dict[str, Callable[[Inventory, Resource], Any]] = {
    "address": lambda _, resource: resource.address,
    "type": lambda _, resource: resource.type,
    "label": lambda _, resource: resource.label,
    "module": lambda _, resource: resource.module.address,
    "cloud": lambda _, resource: resource.cloud,
    "action": lambda _, resource: resource.action,
    "moved_from": lambda _, resource: resource.moved_from,
    "provider": lambda _, resource: resource.provider.known_address,
    "account": lambda inventory, resource: account_of(resource, inventory.facts).value,
    "regional": lambda _, resource: resource.regional,
    "region": lambda _, resource: resource.region.value,
    "zone": lambda _, resource: resource.zone,
    "provider_region": lambda _, resource: resource.provider.region.value,
    "left_behind_in": lambda _, resource: resource.left_behind_in,
    "provider_account": lambda _, resource: resource.provider.account.value,
    "same_action_in_block": lambda inventory, resource: inventory.has_one_action(resource),
    "takes_provider_account": lambda _, resource: _takes_defaults(resource),
    "left_in_account": lambda inventory, resource: inventory.accounts_left_behind.get(resource),
    "account_mention": _account_mention,
    "required": required,
    "name": _name,
    "name_attribute": _name_attribute,
    "name_unknown": lambda inventory, resource: is_unknown_or_withheld(
        resource, _name_attribute(inventory, resource) or "name"
    ),
    "claims": _claims,
    "unique_keys": lambda inventory, resource: [each for each in _claims(inventory, resource) if each["what"] != NAME],
    "systems": _systems,
    "name_breaches": _name_breaches,
    "made_by_platform": lambda inventory, resource: inventory.made_by_platform.get(resource),
    "regional_rename": lambda inventory, resource: inventory.renames.line(resource),
    "mentions": _mentions,
    "references": references,
    "ties": ties,
    "values": lambda _, resource: resource.values,
    "unknown": lambda _, resource: sorted(filter(resource.is_unknown, resource.unknown_marks)),
    "unknown_paths": lambda _, resource: unknown_paths(resource.unknown_marks),
    "before": lambda _, resource: resource.change.get("before"),
    "tags": _tags,
    "provisioners": lambda _, resource: _provisioners(resource),
}
