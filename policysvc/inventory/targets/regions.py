"""The region that each provider configuration points to."""

import re
from collections import Counter
from collections.abc import Sequence

from policysvc.inventory.clouds.base import from_variables
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import cloud_named, normal_region, region_of_zone
from policysvc.inventory.model import NO_FACT, Fact, Provider, Resolved, Resource
from policysvc.inventory.values.resolver import Resolver
from policysvc.model.run import Run
from policysvc.providers.keys import LOCATING
from policysvc.terraform.plan.expressions import is_constant, is_set
from policysvc.terraform.source.values import Unknown

# With one of these, a data source no longer reports its provider's region.
_ASKS_ABOUT_ANOTHER_REGION = frozenset({"name", "region", "endpoint"})
_REGION = re.compile(r"[a-z]+(?:-[a-z]+)+-?\d{1,2}")


def settle_regions(providers: Sequence[Provider], resolver: Resolver, facts: CloudFacts, run: Run) -> None:
    with_regions = {
        provider.cloud
        for provider in providers
        if cloud_named(provider.cloud).always_has_region or is_set(provider.expressions.get("region"))
    }
    written = {p: resolver.provider_argument(p, "region") for p in providers if p.candidates is None}
    uses = Counter((p.module, p.name, found.inferred_from) for p, found in written.items())

    for provider, found in written.items():
        provider.has_regions = provider.cloud in with_regions
        if not provider.has_regions:
            continue
        if cloud_named(provider.cloud).has_default_zone:
            zone = resolver.provider_argument(provider, "zone")
            provider.zone = Fact(str(zone.value), zone.evidence) if region_of_zone(zone.value) else NO_FACT
            if zone.value in (None, "") and not zone.inferred_from:
                provider.zone = _from_environment(provider, "zone", run) or NO_FACT
        is_unset = found.value in (None, "")
        region = _default_region(provider, found, run) if is_unset else _written_region(provider, found, facts)
        if not is_constant(provider.expressions.get("region")):
            # `var.r == "a" ? "b" : "a"` reads as `var.r`, so where two configurations read alike, state knows better.
            in_doubt = (
                is_unset
                or region.value is None
                or (
                    provider.alias
                    and found.inferred_from
                    and uses[provider.module, provider.name, found.inferred_from] > 1
                )
            )
            region = _planned(provider, facts) or (_refreshed(provider, facts) if in_doubt else None) or region
        provider.region = region

    for provider in providers:
        if provider.candidates:
            provider.has_regions = provider.cloud in with_regions
            provider.region = _common_region(provider, provider.candidates)


def _origin(provider: Provider) -> str | None:
    return None if provider.has_for_each and provider.key is None else f"region of {provider.address}[{provider.key}]"


def _default_region(provider: Provider, found: Resolved, run: Run) -> Fact:
    """Return the region of a configuration that sets none. A variable beats a profile, and a default zone."""
    region = _from_environment(provider, "region", run)
    if region and found.inferred_from:
        # It may be `coalesce(var.region, "eu-west-1")`.
        why = f"a plan shows only that it depends on {found.inferred_from}; {provider.module.call.why_no_source}"
        return Fact(None, (f"the region of {provider.address} is not known: {why}",), _origin(provider))
    if region is None and provider.zone.evidence:
        region = provider.zone._replace(value=region_of_zone(provider.zone.value))
    if region and region.value:
        return region
    reason = f"{provider.address} takes its region from the environment; setting region would settle it"
    variables = cloud_named(provider.cloud).region_variables
    if region:
        reason = f"{region.evidence[0]}; setting region would settle it"
    elif variables and run.on_command_line:
        reason += f", and so would --env {variables[0]}=REGION"
    elif variables and "variables" in run.unread:
        reason += f". The workspace may have {variables[0]}, but {run.unread['variables']}"
    chooses = any(name in provider.expressions for name in ("profile", "shared_config_files", "zone"))
    return Fact(None, (reason,), _origin(provider) if chooses else f"region of the {provider.cloud} environment")


def _from_environment(provider: Provider, argument: str, run: Run) -> Fact | None:
    cloud = cloud_named(provider.cloud)
    if argument == "zone":
        fact = from_variables(run.environment, cloud.zone_variables, lambda text: region_of_zone(text) and text)
    else:
        fact = from_variables(run.environment, cloud.region_variables, _as_region)
    return fact and Fact(fact.value, (f"{provider.address} sets no {argument}, and {fact.evidence[0]}",))


def _as_region(text: str) -> str | None:
    return normal_region(text) if _REGION.fullmatch(normal_region(text)) else None


def _written_region(provider: Provider, found: Resolved, facts: CloudFacts) -> Fact:
    origin = _origin(provider)
    if isinstance(found.value, Unknown):
        reason = f"the region of {provider.address} is not known: {found.value.reason}"
        return Fact(None, (reason,), found.value.origin or origin)
    region = normal_region(str(found.value))
    if not isinstance(found.value, str) or (found.inferred_from and not _is_whole(region, provider, found, facts)):
        why = f"a plan shows only that it depends on {found.inferred_from}; {provider.module.call.why_no_source}"
        return Fact(None, (f"the region of {provider.address} is not known: {why}",), origin)
    return Fact(region, found.evidence)


def _is_whole(region: str, provider: Provider, found: Resolved, facts: CloudFacts) -> bool:
    """Return whether a variable's value can be the region itself, and not a key or a part of one."""
    if any(region in regions for regions in facts.regions.values()):
        return region in facts.regions.get(provider.cloud, (region,))
    looks_like_one = provider.cloud not in facts.regions or (region[-1:].isdigit() and "-" in region)
    return looks_like_one and "region" in (found.inferred_from or "")


def _planned(provider: Provider, facts: CloudFacts) -> Fact | None:
    """Return the region that the provider itself reported while planning."""
    for resource in provider.resources:
        if resource.action == "create":
            region = resource.values.get("region")
            if region and resource.block.configured and not _may_set_region(resource, facts):
                return _text(region, f"the plan puts {resource.address} there, through {provider.address}")
        elif attribute := facts.provider_region_attributes.get(resource.type):
            if _ASKS_ABOUT_ANOTHER_REGION.intersection(resource.block.expressions):
                continue
            region = resource.values.get(attribute) or resource.values.get("region")
            if region and resource.block.configured:
                return _text(region, f"{resource.address} reads it through {provider.address}")
    return None


def _may_set_region(resource: Resource, facts: CloudFacts) -> bool:
    return (
        any(is_set(resource.block.expressions.get(name)) for name in LOCATING)
        or not cloud_named(resource.cloud).always_has_region
        or facts.region_argument_means_other(resource.type)
        or facts.is_regionless(resource.type)
    )


def _refreshed(provider: Provider, facts: CloudFacts) -> Fact | None:
    """Return the region in which a refresh found resources that have none of their own, which is their provider's."""
    found = {
        region: resource
        for resource in reversed(provider.resources)
        if resource.managed
        and "region" not in (before := resource.change.get("before") or {})
        and (region := cloud_named(resource.cloud).region_in_state(resource, {"before": before}, facts))
    }
    if len(found) != 1:
        return None
    [(region, resource)] = found.items()
    return Fact(region, (f"{provider.address} found {resource.address} there",))


def _common_region(provider: Provider, candidates: Sequence[Provider]) -> Fact:
    if len({candidate.region.comparable(candidate.address) for candidate in candidates}) == 1:
        return candidates[0].region
    names = ", ".join(candidate.address for candidate in candidates[:4]) + (", ..." if len(candidates) > 4 else "")
    reason = (
        f"the plan does not say which of {names} is used, as happens before Terraform 1.2 or with an empty "
        f"provider block in a module; {provider.module.call.why_no_source}"
    )
    return Fact(None, (reason,), f"region of {provider.key}")


def _text(region: object, evidence: str) -> Fact | None:
    return Fact(normal_region(region), (evidence,)) if isinstance(region, str) else None
