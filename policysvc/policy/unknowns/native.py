"""Corrects a native rule's findings for the values that it reads and the plan does not know."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from policysvc.inventory.model import Resource
from policysvc.policy.opa.client import Opa
from policysvc.policy.rego.reads import Reads
from policysvc.policy.sets.program import Program
from policysvc.policy.subject import Subject
from policysvc.policy.unknowns.evaluation import ask_twin, within_reach
from policysvc.policy.unknowns.in_inventory import MarkedInput
from policysvc.policy.unknowns.markers import Place, is_marked, with_placeholders
from policysvc.terraform.plan.model import Json


def with_unknowns(
    opa: Opa,
    program: Program,
    rule: str,
    subject: Subject,
    resources: Sequence[Resource],
    document: Callable[[], Json],
    plain: list[Json] | None,
) -> list[Json] | None:
    """`plain` is what the rule found with every unknown value left out, or None if it failed on that input.

    The result is in the same form, and has an "unknown" item for each resource that the rule could not judge.
    """
    reads = program.reads[rule]
    marked = MarkedInput(subject, reads, resources)
    if not (reached := within_reach(reads, marked.markers)):
        return plain
    answer = ask_twin(opa, program, rule, marked.over(document()), marked.markers, strict=True)
    if not answer.is_exact:
        return None if plain is None else [*plain, *_unjudged(answer.doubts, plain)]

    items = answer.value if isinstance(answer.value, list) else [answer.value]
    certain = [item for item in items if _is_certain(item)]
    doubts = answer.doubts + marked.markers.within([item for item in items if not _is_certain(item)])
    found = [item for item in certain if not is_marked(item)]
    # A rule that saw an unknown value as missing may have been wrong about its resource.
    misread = set() if _looks_for_unknowns(reads) else {each.address for each in reached if each.path[2] == "values"}
    seen = set(map(_text, found))
    found += [item for item in plain or () if _text(item) not in seen and misread.isdisjoint(_addresses(item))]
    named = {tuple(_addresses(item)) for item in found}
    found += [with_placeholders(item) for item in certain if is_marked(item) and tuple(_addresses(item)) not in named]
    return [*found, *_unjudged(doubts, found)]


def _is_certain(item: Any) -> bool:
    """Whether the rule gives this item whatever the unknown values are. Its message may still quote one."""
    if isinstance(item, dict):
        return not is_marked([item.get(key) for key in ("status", "addresses", "advisory", "new")])
    return not is_marked(item)


def _looks_for_unknowns(reads: Reads) -> bool:
    fields = {path[2] for path in reads.paths if len(path) > 2}
    return "unknown" in fields or ("unknown_paths" in fields and ("lib", "attribute", "read") not in reads.rules)


def _unjudged(doubts: Sequence[Place], found: Sequence[Json]) -> list[Json]:
    """An item for each doubt, unless the rule has itself said that it cannot judge that resource."""
    told = {address for item in found for address in _addresses(item) if item.get("status") == "unknown"}
    reasons = dict.fromkeys((place.address, place.reason) for place in doubts if place.address not in told)
    return [{"status": "unknown", "addresses": [address], "message": reason} for address, reason in reasons]


def _addresses(item: Any) -> list[str]:
    """An item of the wrong form is refused later, with advice."""
    addresses = item.get("addresses") if isinstance(item, dict) else None
    return [each for each in addresses if isinstance(each, str)] if isinstance(addresses, list) else []


def _text(item: Any) -> str:
    return json.dumps(item, sort_keys=True)
