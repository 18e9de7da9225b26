"""Which account each provider configuration works in, and which existing objects it has left in another.

Some clouds call an account a subscription or a project.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import IDENTIFIER_ATTRIBUTES, cloud_named, parse_identifier, separate_partition
from policysvc.inventory.model import Computed, Fact, Provider, Resolved, Resource, with_step
from policysvc.inventory.targets.declared import settle_targets
from policysvc.inventory.targets.settings import comparable, label_of
from policysvc.inventory.values.resolver import Resolver
from policysvc.terraform.plan.expressions import follow, is_set
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.source.values import Unknown, ValueSet


class _Credentials(NamedTuple):
    """What chooses an account. Configurations that agree on it work in one account, even if that is not known."""

    cloud: str
    partition: str | None
    settings: Hashable | None  # None for the workspace's own credentials
    tag: str = ""  # which of those


def settle_accounts(
    providers: Sequence[Provider],
    resolver: Resolver,
    facts: CloudFacts,
    mapped: Mapping[str, str],
    environment: Mapping[str, str],
) -> None:
    """Set each provider's account. `mapped` is the operator's word, by cloud, for the workspace's own credentials."""
    others = [provider for provider in providers if not cloud_named(provider.cloud).account_arguments]
    settle_targets(others, resolver, facts, mapped, environment)
    groups: dict[_Credentials, list[Provider]] = {}
    unknown_accounts: dict[Provider, str] = {}  # why, for those that do name one
    may_be_set: set[Provider] = set()  # a plan shows `coalesce(var.x, "a")` as `var.x`, which may be null
    # Until its account is known, a provider reads with the caller's own credentials.
    waiting: dict[Provider, Provider | None] = {}
    for provider in providers:
        cloud = cloud_named(provider.cloud)
        if provider.candidates is None and cloud.account_arguments:
            paths = cloud.account_arguments + cloud.credential_arguments
            settings = {path: resolver.provider_argument(provider, path) for path in paths}
            if any(_waits_for_apply(settings[path].value) for path in cloud.account_arguments):
                waiting[provider] = _maker_of_role(provider, settings)
            observed = None if provider in waiting else _observed(provider, facts)
            provider.account = _named(provider, settings) or observed or provider.account
            if any(found.inferred_from and found.value is None for found in settings.values()):
                may_be_set.add(provider)
            if reason := _why_unread(provider, settings):
                unknown_accounts[provider] = reason
            groups.setdefault(_credentials(provider, settings, resolver.root_variables), []).append(provider)

    for credentials, members in groups.items():
        is_alone = sum(other.cloud == credentials.cloud for other in groups) == 1
        witnesses = members + [p for p in providers if p.candidates and set(p.candidates) <= set(members)]
        witnesses = [p for p in witnesses if p.account.value or waiting.keys().isdisjoint(p.candidates or (p,))]
        known = {fact.value: fact for p in witnesses if (fact := p.account if p.account.value else _observed(p, facts))}
        cloud = cloud_named(credentials.cloud)
        is_default = credentials.settings is None and not credentials.tag
        uses_environment = credentials.settings is None and may_be_set.isdisjoint(members)
        chosen = cloud.account_in_environment(environment, credentials.tag) if uses_environment else None
        if chosen and chosen.value and (not known or _outweighs_state(witnesses, facts)):
            shared = chosen
            for provider in members:
                provider.account = chosen
        elif len(known) == 1:
            [shared] = known.values()
        elif not known and credentials.cloud in mapped and (is_default or is_alone):
            shared = Fact(mapped[credentials.cloud], ("policysvc.hcl gives this workspace's account",))
        else:
            plainest = min(members, key=lambda provider: (len(provider.address), provider.address))
            cause = f"the credentials of {plainest.address} choose it"
            if chosen and chosen.value is None:
                cause = chosen.evidence[0]
            reason = unknown_accounts.get(plainest) or f"{cause}; {cloud.account_hint} would settle it"
            shared = Fact(None, (reason,), f"account of {label_of(plainest)}" if not known else None)
            if not known and (is_default or is_alone):
                plainest.mapping_key = credentials.cloud
        for provider in members:
            provider.account = provider.account if provider.account.value else shared

    for provider, maker in waiting.items():
        if maker and provider.account.value is None:
            provider.account = maker.account

    for provider in providers:
        if provider.candidates:
            accounts = {candidate.account.comparable(candidate.address) for candidate in provider.candidates}
            reason = "the provider configuration is not known; source that has every module would settle it"
            doubt = Fact(None, (reason,), f"account of {provider.key}")
            provider.account = provider.candidates[0].account if len(accounts) == 1 else doubt
            provider.nesting = provider.candidates[0].nesting if len(accounts) == 1 else None


def account_of(resource: Resource, facts: CloudFacts) -> Fact:
    """Return the account in which a resource lands."""
    return resource.parent_account or account_asked(resource, facts)


def account_asked(resource: Resource, facts: CloudFacts) -> Fact:
    """Return the account that a resource's own arguments or its provider name."""
    cloud = cloud_named(resource.cloud)
    if attribute := cloud.account_attribute:
        value = resource.values.get(attribute)
        if isinstance(value, str) and value:
            return Fact(cloud.account_in_attribute(value), (f"{attribute} is in the plan",))
        if is_set(resource.block.expressions.get(attribute)) and resource.is_unknown(attribute):
            return Fact(None, (f"{attribute} is not known until apply; one from known values would settle it",))
    account = resource.provider.account
    if resource.leaves_state or account.value is None:
        return _account_in_state(resource, facts) or account
    return account


def _credentials(provider: Provider, settings: dict[str, Resolved], variables: Json) -> _Credentials:
    partition = separate_partition(provider.region.value)
    given = {path: found.value for path, found in settings.items() if found.value is not None}
    if (tag := cloud_named(provider.cloud).credentials_tag(given, variables)) is not None:
        return _Credentials(provider.cloud, partition, None, tag)
    keys = tuple(comparable(found, path) for path, found in settings.items())
    # Settings that prove nothing leave the configuration in a group of its own.
    return _Credentials(provider.cloud, partition, provider if None in keys else keys)


def _named(provider: Provider, settings: dict[str, Resolved]) -> Fact | None:
    cloud = cloud_named(provider.cloud)
    for path in cloud.account_arguments:
        value = settings[path].value
        if isinstance(value, list | ValueSet) and len(value) == 1:
            [value] = value
        account = cloud.account_in_argument(str(value)) if isinstance(value, str | int) else None
        if account and (not cloud.part_of_account_looks_whole or comparable(settings[path], path) is not None):
            return Fact(account, settings[path].evidence)
    return None


def _waits_for_apply(value: object) -> bool:
    return isinstance(value, Unknown) and value.reason.endswith("is not known until apply")


def _maker_of_role(provider: Provider, settings: dict[str, Resolved]) -> Provider | None:
    """Return the provider that creates the role which this one assumes. The role is in that provider's account."""
    for path in cloud_named(provider.cloud).account_arguments:
        value = settings[path].value
        if isinstance(value, Computed) and value.resource and value.resource.type == "aws_iam_role":
            return value.resource.provider
    return None


def _why_unread(provider: Provider, settings: dict[str, Resolved]) -> str | None:
    """Return why an argument that names the account does not tell it. None if there is no such argument."""
    path = next((each for each in cloud_named(provider.cloud).account_arguments if settings[each].value), None)
    if path is None:
        return None
    value = settings[path].value
    if isinstance(value, Unknown):
        return with_step(f"{path} of {provider.address} is not known: {value.reason}", "a value that the plan shows")
    step = "one account written there" if provider.module.call.source else "the source"
    return f"{path} of {provider.address} does not show a single account; {step} would settle it"


def _outweighs_state(providers: Sequence[Provider], facts: CloudFacts) -> bool:
    """Return whether a variable says where these providers point now, whatever account their old objects are in."""
    # A plan leaves out dynamic blocks, so without source a nested block may name another account.
    may_be_hidden = any("." in path for path in cloud_named(providers[0].cloud).account_arguments)
    return not any(_reported(each, facts) or (may_be_hidden and not each.module.call.source) for each in providers)


def _reported(provider: Provider, facts: CloudFacts) -> Fact | None:
    for resource in provider.resources:
        attribute = facts.provider_account_attributes.get(resource.type)
        value = resource.values.get(attribute) if attribute else None
        if isinstance(value, str) and value:
            return Fact(value.lower(), (f"{resource.address} reads it",))
    return None


def _observed(provider: Provider, facts: CloudFacts) -> Fact | None:
    if reported := _reported(provider, facts):
        return reported
    seen = {fact.value: fact for fact in _accounts_of_resources(provider, facts)}
    return next(iter(seen.values())) if len(seen) == 1 else None


def _accounts_of_resources(provider: Provider, facts: CloudFacts) -> Iterator[Fact]:
    for resource in reversed(provider.resources):
        if resource.action != "create" and (fact := _account_in_state(resource, facts)):
            yield fact


def _account_in_state(resource: Resource, facts: CloudFacts) -> Fact | None:
    account = account_in_change(resource, resource.change, facts)
    return Fact(account, (f"the state of {resource.address} shows it",)) if account else None


def account_in_change(resource: Resource, change: Json, facts: CloudFacts) -> str | None:
    """Return the account in which the object lived before the change."""
    before = change.get("before")
    # Other types, such as accepters of shares, may hold another account's identifier.
    if before is None or not resource.managed or not facts.name_of(resource.type):
        return None
    if not resource.block.expressions.keys().isdisjoint(IDENTIFIER_ATTRIBUTES):
        return None
    identity_key = cloud_named(resource.cloud).account_in_identity
    account = follow(change, ("before_identity", identity_key)) if identity_key else None
    for attribute in IDENTIFIER_ATTRIBUTES:
        if not account and (identifier := parse_identifier(before.get(attribute))):
            account = identifier.account
    return account if isinstance(account, str) else None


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
    """Return whether its parent's id, and not its provider, puts a resource in this account."""
    parents = (parse_identifier(change["before"].get(name)) for name in resource.block.expressions)
    return any(parent and parent.gives_children_its_account and parent.account == account for parent in parents)
