"""Completes what a log says about a failure from the plan that was applied."""

import re
from dataclasses import replace
from typing import NamedTuple

from policysvc.apply_log.failures import Failure, no_form
from policysvc.apply_log.kinds import kinds
from policysvc.apply_log.stated_ids import put_path, stated_name
from policysvc.inventory.clouds.azure import subscription_in
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.keys.model import Claim
from policysvc.inventory.model import Resource
from policysvc.inventory.views.import_ids import form_of, planned_import_id

_SUBSCRIPTION = re.compile(r"/subscriptions/[^/]+", re.IGNORECASE)


class _Holder(NamedTuple):
    address: str
    claim_ends: bool  # the plan destroys it


def completed(failures: list[Failure], inventory: Inventory) -> list[Failure]:
    creates = {each.address: each for each in inventory.resources if each.action in ("create", "replace")}
    failed = {failure.address for failure in failures}
    return [_completed(failure, creates, inventory, failed) for failure in failures]


def _completed(
    failure: Failure, creates: dict[str, Resource], inventory: Inventory, failed: set[str | None]
) -> Failure:
    path = failure.import_id or put_path(failure.message)
    account = subscription_in(path)
    if failure.address:
        resource = creates.get(failure.address)
    else:
        typed = (each for each in creates.values() if failure.type in (None, each.type))
        suspects = [each for each in typed if _is_meant(failure, each, inventory, account)]
        resource = suspects[0] if len(suspects) == 1 else None
    if resource is None:
        return _without_id(failure, "the plan has no single create that matches the error")

    failure = replace(failure, address=resource.address, type=resource.type)
    if failure.kind.no_id:
        return failure
    if failure.cause == "already_exists" and (held := _holder_in_plan(resource, inventory, failed)):
        kind = kinds()["name_not_freed" if held.claim_ends else "created_twice"]
        return replace(failure, kind=kind, import_id=None, why_no_id=kind.no_id, held_by=held.address)
    if inventory.names.is_sensitive(resource):
        return replace(failure, import_id=None, why_no_id="the plan marks the name as sensitive")
    planned = planned_import_id(inventory, resource, account)
    if form_of(resource.type) is None:
        return _without_id(failure, no_form(resource.type))
    if planned is None:
        return _without_id(failure, "part of it is sensitive, or not known before the apply")
    if failure.import_id:
        # Only the plan shows that a resource overrides its provider's region.
        return replace(failure, import_id=planned) if planned.startswith(f"{failure.import_id}@") else failure
    if (stated_name(failure.message) or "") not in planned or (path and not _is_at_or_below(planned, path)):
        return _without_id(failure, "the plan and the error name different objects; give the plan that was applied")
    return replace(failure, import_id=planned, why_no_id=None) if failure.awaits_plan else failure


def _holder_in_plan(resource: Resource, inventory: Inventory, failed: set[str | None]) -> _Holder | None:
    """Find an object of this plan that has one of the new object's keys. A log never mentions one that is yet to go."""
    names = inventory.names
    wanted = [claim for claim in names.claims(resource) if claim.state == "created"]
    for other in filter(lambda each: names.has_namesake(each) or names.shares_key(each), names.claimants):
        for theirs in names.claims(other):
            # Of two creates, the other may have failed too, and then the object is someone else's.
            is_made = (
                theirs.state == "created"
                and other is not resource
                and None not in failed
                and other.address not in failed
            )
            if is_made and any((ours.key, ours.scope) == (theirs.key, theirs.scope) for ours in wanted):
                return _Holder(other.address, claim_ends=False)
            if theirs.state in ("kept", "destroyed") and any(_may_clash(ours, theirs) for ours in wanted):
                return _Holder(other.address, theirs.state == "destroyed")
    # Where the keys are not known, a replacement that is made first has most likely met its predecessor.
    is_made_first = resource.change["actions"] == ["create", "delete"]
    is_told_apart = any(claim.key.is_known for claim in wanted)
    return _Holder(resource.address, claim_ends=True) if is_made_first and not is_told_apart else None


def _may_clash(ours: Claim, theirs: Claim) -> bool:
    parts = zip(ours.scope, theirs.scope, strict=True)
    return ours.key == theirs.key and all(one == other or one.is_unknown or other.is_unknown for one, other in parts)


def _without_id(failure: Failure, reason: str) -> Failure:
    return replace(failure, why_no_id=reason) if failure.awaits_plan else failure


def _is_meant(failure: Failure, resource: Resource, inventory: Inventory, account: str | None) -> bool:
    path = failure.import_id or put_path(failure.message)
    if path and _SUBSCRIPTION.match(path):
        # CI systems mask the subscription, and then any will do.
        planned = planned_import_id(inventory, resource, account or "masked") or ""
        return _is_at_or_below(planned, path) and (not failure.import_id or _is_at_or_below(path, planned))
    name = inventory.names.name(resource)
    if not name or (failure.type is None and name != stated_name(failure.message)):
        return False
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", failure.message) is not None


def _is_at_or_below(identifier: str, path: str) -> bool:
    subscriptions = {subscription_in(identifier), subscription_in(path)} - {None}
    inner, outer = (_SUBSCRIPTION.sub("", each, count=1).lower() + "/" for each in (identifier, path))
    return len(subscriptions) < 2 and inner.startswith(outer)
