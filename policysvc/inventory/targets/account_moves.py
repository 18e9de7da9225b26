"""Existing objects whose provider has since been pointed at another account."""

from collections.abc import Iterable

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.identifiers import parse_identifier
from policysvc.inventory.clouds.registry import cloud_named
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.accounts import account_in_change
from policysvc.terraform.plan.expressions import follow, is_set
from policysvc.terraform.plan.model import Json, Plan


def accounts_left_behind(plan: Plan, resources: Iterable[Resource], facts: CloudFacts) -> dict[Resource, str]:
    # A refresh in the new account loses the object, or finds a namesake. Only the drift has what the state held.
    drift = {entry["address"]: entry["change"] for entry in plan.drift}
    found = {}
    for resource in resources:
        points_to, change = resource.provider.account.value, drift.get(resource.address, resource.change)
        if points_to and change.get("before") and resource.block.configured and not resource.leaves_state:
            lives_in = _lives_in(resource, change, facts)
            if lives_in and lives_in != points_to and not _is_inside_parent(resource, change, lives_in):
                found[resource] = lives_in
    return found


def _lives_in(resource: Resource, change: Json, facts: CloudFacts) -> str | None:
    cloud = cloud_named(resource.cloud)
    attribute = cloud.account_attribute
    if attribute is None:
        return account_in_change(resource, change, facts)
    value = follow(change, ("before", attribute))
    if not isinstance(value, str) or is_set(resource.block.expressions.get(attribute)):
        return None
    account = cloud.account_in_attribute(value)
    # A project's number cannot be compared with its id, and a child may take its project from its parent's path.
    is_inherited = any(f"/{account}/" in str(change["before"].get(name)) for name in resource.block.expressions)
    return None if account.isdigit() or (is_inherited and resource.action == "no-op") else account


def _is_inside_parent(resource: Resource, change: Json, account: str) -> bool:
    """Its parent's id, and not its provider, puts it there."""
    parents = (parse_identifier(change["before"].get(name)) for name in resource.block.expressions)
    return any(parent and parent.gives_children_its_account and parent.account == account for parent in parents)
