"""Matches a plan's probes to the operator's provider blocks. Of the plan, only types, ids and real regions go on."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.model.preflight import Answer, Answers, Outcome, answer
from policysvc.preflight.probes import CALLERS_ACCOUNT, Probe, probes_of
from policysvc.service.preflight.config import AccountGrant, usual_source

_MAX_QUOTED = 120

_MAX_LENGTH = 2048
_LEAVES_PATH = re.compile(r"(^|/)\.\.?(/|$)|\\")
_ENDS_PATH = re.compile(r"[%?#]")  # or hides a part of it
_QUEUE_URL = re.compile(r"^https://sqs\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?/")
_ARN_REGION = re.compile(r"arn:[\w-]+:[\w-]+:([^:]+):")
_REGION_SUFFIX = re.compile(r"@([a-z]+(?:-[a-z]+)+-\d+)$")


class Route(NamedTuple):
    grant: int  # its position in the file
    region: str | None  # to set in the provider block


@dataclass(frozen=True)
class Inquiry:
    probes: tuple[Probe, ...]
    routes: Mapping[str, Route]  # by a probe's `provider`
    refusals: Answers  # by address, for the probes that have no route


def inquiry_of(inventory: Inventory, grants: Sequence[AccountGrant]) -> Inquiry:
    resources = {each.address: each for each in inventory.resources}
    probes, routes, refusals = [], {}, {}
    for probe in probes_of(inventory):
        found = _route(inventory, grants, probe, resources[probe.address])
        if isinstance(found, Route):
            label, grant = f"{found.grant} {found.region}", grants[found.grant]
            routes[label] = found
            probes.append(probe._replace(provider=label, source=grant.source, account=grant.account))
        else:
            refusals[probe.address] = found
            probes.append(probe._replace(provider=probe.address))
    return Inquiry(tuple(probes), routes, refusals)


def _route(inventory: Inventory, grants: Sequence[AccountGrant], probe: Probe, resource: Resource) -> Route | Answer:
    source, facts = usual_source(probe.source), inventory.facts
    cloud, shown = source.rpartition("/")[2], source[:_MAX_QUOTED]
    # An AWS provider works in one account. Elsewhere a resource can choose its own.
    account = probe.account if cloud == "aws" else account_of(resource, facts).value
    serving = {at: grant for at, grant in enumerate(grants) if usual_source(grant.source) == source}
    serving = {
        at: each for at, each in serving.items() if each.scope.covers(inventory.run) or each.scope.awaits(inventory.run)
    }
    if not serving:
        return _not_asked(f"the service has no credentials for {shown} that this workspace may use")
    if account is None:
        return _not_asked(f"where {shown} points is not known; an account_mapping in policysvc.hcl would settle it")
    serving = {at: grant for at, grant in serving.items() if grant.account == account.lower()}
    if not serving:
        return _not_asked(f"the service has no credentials for {account[:_MAX_QUOTED]} that this workspace may use")
    position = next((at for at, grant in serving.items() if grant.scope.covers(inventory.run)), None)
    if position is None:  # it was meant to be asked, so `on_unknown` has a say
        facts_wanted = " and ".join(next(iter(serving.values())).scope.awaits(inventory.run))
        reason = f"the service's credentials depend on the workspace's {facts_wanted}, which TFE's API did not give"
        return answer(Outcome.UNANSWERED, asked=probe.import_id is not None, reason=reason)
    regions = facts.regions.get(cloud, {})
    ids = filter(None, (probe.import_id, probe.control_id))
    if not all(stays_within(each, cloud, account.lower(), regions) for each in ids):
        return _not_asked("the id may lead outside the account that the service's credentials are for")
    if cloud != "aws" or (probe.region is None and facts.is_regionless(probe.type)):
        return Route(position, None)
    if probe.region not in regions:
        return _not_asked("the provider's region is not known, or is not one of AWS's")
    return Route(position, probe.region)


def _not_asked(reason: str) -> Answer:
    return answer(Outcome.UNANSWERED, asked=False, reason=reason)


def stays_within(import_id: str, cloud: str, account: str, regions: Collection[str]) -> bool:
    """Whether an id that a plan chose keeps the operator's credentials within `account`, which is in lower case."""
    text = import_id.lower()
    if len(text) > _MAX_LENGTH or not text.isprintable() or CALLERS_ACCOUNT in text or _LEAVES_PATH.search(text):
        return False
    if cloud == "aws":
        return _within_aws(text, account, regions)
    if "://" in text or _ENDS_PATH.search(text):  # a provider would send its token to that host
        return False
    if cloud == "azurerm":
        first, *others = re.split("[|;,]", text)
        paths = (first, *(each for each in others if "/" in each))
        return all(f"{path}/".startswith(f"/subscriptions/{account}/") for path in paths)
    if cloud in ("google", "google-beta"):
        starts = (f"projects/{account}/", f"apps/{account}/", f"{account}/")
        return f"{text}/".startswith(starts) and set(re.findall(r"(?<![\w-])projects/([^/ ]*)", text)) <= {account}
    return True


def _within_aws(text: str, account: str, regions: Collection[str]) -> bool:
    named = (region for pattern in (_QUEUE_URL, _ARN_REGION, _REGION_SUFFIX) for region in pattern.findall(text))
    accounts = {part for part in re.split("[:/,|+@]", text) if re.fullmatch(r"\d{12}", part)}
    return "://" not in _QUEUE_URL.sub("", text) and accounts <= {account} and all(each in regions for each in named)
