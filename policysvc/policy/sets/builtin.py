"""The rules in `policies/rules`, which load as any folder of native rules does."""

from dataclasses import replace
from functools import lru_cache

from policysvc.bundled import bundled_path
from policysvc.model.report import BUILTIN
from policysvc.policy.opa.binary import is_at_hand
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.opa.client import sidecar_url
from policysvc.policy.sets.loading import SetSource, load_policy_set
from policysvc.policy.sets.policy_set import PolicySet


def builtin_set(region_codes: str | None = None) -> PolicySet:
    return _loaded(region_codes)


@lru_cache(4)
def _loaded(region_codes: str | None) -> PolicySet:
    # With only a sidecar and the built-in rules, a machine needs no `opa` program and no download.
    parser_url = None if is_at_hand() else sidecar_url()
    folder = bundled_path("policies") / "rules"
    policies = load_policy_set(SetSource(BUILTIN, folder, parser_url=parser_url, region_codes=region_codes))
    pages = {page.stem: f"docs/rules/{page.name}" for page in bundled_path("docs").glob("rules/*.md")}
    return replace(policies, rules=[replace(rule, docs=pages.get(rule.name, rule.docs)) for rule in policies.rules])


def builtin_bundles() -> list[Bundle]:
    """Those of the rules that are on by default."""
    return builtin_set().bundles[:1]
