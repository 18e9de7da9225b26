"""Makes a fixture from a real plan: shrinks it, redacts it, judges it again and compares."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from policysvc.inventory.model import Resource
from policysvc.inventory.views.documents import resource_document
from policysvc.model.errors import BadInput, PolicyError
from policysvc.model.report import Finding
from policysvc.redaction.documents import StandIns
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.plan.shape import check_shape
from policysvc.testing.fixtures import FixtureResult
from policysvc.tools.addresses import matching
from policysvc.tools.shrink import shrink

# A plan without findings has no offenders to keep, and an empty plan would test nothing.
SAMPLE_OF_CLEAN_PLAN = 25
_FACTS = ("type", "action", "provider", "account", "regional", "region", "zone", "name", "claims", "required", "ties")

Judge = Callable[[Plan], FixtureResult]


def make_fixture(plan: Plan, judge: Judge, keep: Sequence[str] = ()) -> FixtureResult:
    original = judge(plan)
    kept = _kept(original, keep)
    wanted = _essence(original, kept)
    unchecked = {entry.address for entry in original.unchecked}

    def is_same(document: Json) -> bool:
        judged = _try(judge, document)
        return (
            judged is not None
            and _essence(judged, kept) == wanted
            and all(entry.address in unchecked for entry in judged.unchecked)
        )

    small = shrink(plan.document, kept, _names_and_regions(original, kept), is_same)
    differing: set[str] = set()
    for keep_shape, hide_accounts in product((False, True), (True, False)):
        stand_ins = StandIns(original.subject.secrets.texts, keep_shape=keep_shape, hide_accounts=hide_accounts)
        if redacted := _try(judge, stand_ins.in_plan(small)):
            before = {_words(finding, stand_ins.in_text, stand_ins) for finding in original.findings}
            after = {_words(finding, str, stand_ins) for finding in redacted.findings}
            if before == after:
                return redacted
            differing = {words[0] for words in before ^ after}
    raise BadInput(
        f"No fixture was written: the result of {', '.join(sorted(differing)) or 'a rule'} depends on the text of a "
        "sensitive value, which a fixture must not hold. Plan again with a made-up value that is not marked sensitive."
    )


def _kept(original: FixtureResult, patterns: Sequence[str]) -> set[str]:
    inventory = original.subject.inventory
    kept = {address for finding in original.findings for address in finding.addresses}
    kept |= {address for pattern in patterns for address in matching(pattern, inventory)}
    if patterns or original.findings:
        return kept
    one_of_each_type = {resource.type: resource for resource in reversed(inventory.resources)}
    sample = dict.fromkeys(resource.address for resource in (*one_of_each_type.values(), *inventory.resources))
    return set(list(sample)[:SAMPLE_OF_CLEAN_PLAN])


def _essence(judged: FixtureResult, kept: set[str]) -> tuple[Any, ...]:
    """Return what must stay the same while a plan shrinks.

    The facts count too, so that a fixture gives its findings for the same reasons as the plan.
    """
    inventory = judged.subject.inventory
    facts = {
        address: resource_document(inventory, thing, _FACTS) if isinstance(thing, Resource) else thing.region.value
        for address in kept
        if (thing := inventory.by_address.get(address))
    }
    return judged.findings, facts, {entry for entry in judged.unchecked if entry.address in kept}


def _names_and_regions(judged: FixtureResult, kept: set[str]) -> set[str]:
    """Return the names and regions of the kept resources.

    These are among the facts, so there is no use in trying without each.
    """
    inventory = judged.subject.inventory
    resources = [resource for resource in inventory.resources if resource.address in kept]
    return {text for each in resources for text in (each.region.value, inventory.names.name(each)) if text}


def _try(judge: Judge, document: Json) -> FixtureResult | None:
    """Judge a smaller plan, or return None if a rule cannot cope without the part that was taken out."""
    try:
        check_shape(document)
        return judge(Plan(document))
    except (BadInput, PolicyError):
        return None


def _words(finding: Finding, redact: Callable[[str], str], stand_ins: StandIns) -> tuple[str, ...]:
    texts = (finding.message, finding.fix, *finding.addresses, *finding.evidence)
    return (finding.rule, finding.level, *sorted(stand_ins.masked(redact(text)) for text in texts))
