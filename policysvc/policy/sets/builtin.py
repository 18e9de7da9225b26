"""The rules in `policies/rules`, which load as any folder of native rules does."""

from dataclasses import replace
from functools import cache

from policysvc.bundled import bundled_path
from policysvc.model.report import BUILTIN
from policysvc.policy.opa.binary import is_at_hand
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.opa.client import sidecar_url
from policysvc.policy.sets.loading import SetSource, load_policy_set
from policysvc.policy.sets.policy_set import PolicySet


@cache
def builtin_set() -> PolicySet:
    # With only a sidecar and the built-in rules, a machine needs no `opa` program and no download.
    parser_url = None if is_at_hand() else sidecar_url()
    policies = load_policy_set(SetSource(BUILTIN, bundled_path("policies") / "rules", parser_url=parser_url))
    pages = {page.stem: f"docs/rules/{page.name}" for page in bundled_path("docs").glob("rules/*.md")}
    return replace(policies, rules=[replace(rule, docs=pages.get(rule.name, rule.docs)) for rule in policies.rules])


def builtin_bundles() -> list[Bundle]:
    return builtin_set().bundles
