"""`policysvc explain`: the facts about one resource or provider and each rule's result for it, as text or JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

import click

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, Provider, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.inventory.views.documents import RESOURCE_FIELDS, provider_document, resource_document
from policysvc.inventory.views.evidence import evidence
from policysvc.model.report import Finding
from policysvc.pipeline import Checked
from policysvc.policy.configuration.config import UNCHECKED_RULE
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.render.summary import first_few
from policysvc.render.terminal import one_line
from policysvc.testing.staging import staged
from policysvc.tools.addresses import find
from policysvc.tools.rule_outcomes import RuleOutcome, RuleStatus, RuleTracer, unseen

MAX_REFERENCES = 4
MAX_NAMESAKES = 2

MAX_IDLE_LINES = 12
MAX_PER_RULE = 3
_LABELS = {
    RuleStatus.FAILED: ("FAIL", "red"),
    RuleStatus.ADVISORY: ("WARN", "yellow"),
    RuleStatus.WAIVED: ("waived", "cyan"),
    RuleStatus.UNCHECKED: ("unknown", "yellow"),
    RuleStatus.PASSED: ("pass", "green"),
    RuleStatus.NOT_APPLICABLE: ("n/a", "bright_black"),
    RuleStatus.OFF: ("off", "bright_black"),
}
_IDLE = (RuleStatus.NOT_APPLICABLE, RuleStatus.OFF)
_INDENT = " " * 13


@dataclass(frozen=True)
class ExplainedFact:
    name: str
    value: str
    evidence: tuple[str, ...] = ()


def facts_about(thing: Resource | Provider, inventory: Inventory) -> list[ExplainedFact]:
    """List what rules are told about a resource or provider. The caller masks secrets."""
    location = inventory.location(thing.address)
    facts = _provider(thing, inventory) if isinstance(thing, Provider) else _resource(thing, inventory)
    return [*([ExplainedFact("source", str(location))] if location else []), *facts]


def _resource(resource: Resource, inventory: Inventory) -> Iterator[ExplainedFact]:
    document = resource_document(inventory, resource, RESOURCE_FIELDS)
    moved = f", moved from {resource.moved_from}" if resource.moved_from else ""
    yield ExplainedFact("action", resource.action + moved)
    yield ExplainedFact("provider", evidence(inventory, resource, "provider")[0].removeprefix("goes through "))
    yield _settled("account", account_of(resource, inventory.facts))
    if resource.regional:
        yield _settled("region", resource.region)
    else:
        yield ExplainedFact("region", "none: it is not regional")
    if resource.zone:
        yield ExplainedFact("zone", resource.zone)
    if resource.left_behind_in:
        yield ExplainedFact(
            "exists in", resource.left_behind_in, tuple(evidence(inventory, resource, "provider_region"))
        )
    if document["name_attribute"]:
        scope = inventory.facts.identity(resource.type).keys[0].scope.replace("_", " ")
        uniqueness = "unique worldwide" if scope == "global" else f"unique within its {scope}"
        because = (f"its {document['name_attribute']} is {uniqueness}", *evidence(inventory, resource, "parent"))
        yield ExplainedFact("name", document["name"] or "not known", because)
    yield from islice(_namesakes(resource, inventory), MAX_NAMESAKES)
    for mention in document["mentions"]:
        yield ExplainedFact("mentions", f"{mention['words']}, in its {mention['where']}")
    references = document["references"]
    for tie in references[:MAX_REFERENCES]:
        place = f", in {tie['region']}" if tie["region"] else ""
        yield ExplainedFact("refers to", f"{tie['address'] or 'an ARN'} as its {tie['attribute']}{place}")
    if len(references) > MAX_REFERENCES:
        yield ExplainedFact("refers to", f"{len(references) - MAX_REFERENCES} more")


def _namesakes(resource: Resource, inventory: Inventory) -> Iterator[ExplainedFact]:
    if not inventory.names.has_namesake(resource):
        return
    own = resource_document(inventory, resource, ["claims"])["claims"][0]
    for other in filter(inventory.names.has_namesake, inventory.resources):
        for claim in resource_document(inventory, other, ["claims"])["claims"] if other is not resource else ():
            if (claim["namespace"], claim["key"]) == (own["namespace"], own["key"]):
                apart = [part for part in ("account", "region", "zone", "parent") if claim[part] != own[part]]
                where = f"another {' and '.join(apart)}" if apart else "the same scope"
                yield ExplainedFact("namesake", f"{other.address} has its name, in {where} ({claim['state']})")


def _provider(provider: Provider, inventory: Inventory) -> Iterator[ExplainedFact]:
    yield ExplainedFact("provider", provider.source or provider.name)
    yield ExplainedFact("declared", {True: "yes", False: "no: it is implied", None: "not known"}[provider.declared])
    yield _settled("account", provider.account)
    yield _settled("region", provider.region) if provider.has_regions else ExplainedFact("region", "none")
    if mention := provider_document(inventory, provider)["mention"]:
        yield ExplainedFact("mentions", f"{mention['words']}, in its alias")
    users = first_few((resource.address for resource in provider.resources), 3)
    yield ExplainedFact("used by", ", ".join(users) or "nothing that the plan shows")


def _settled(name: str, fact: Fact) -> ExplainedFact:
    return ExplainedFact(name, fact.value or "not known", tuple(dict.fromkeys(fact.evidence)))


@dataclass(frozen=True)
class Explanation:
    """All that `explain` shows. It holds no secret."""

    address: str
    facts: list[ExplainedFact]
    outcomes: list[tuple[str, RuleOutcome]]  # by rule; a rule that failed twice is there twice
    caveats: list[str]  # what could not be checked of the plan as a whole


def explain(address: str, checked: Checked, rulebook: Rulebook) -> Explanation:
    subject = checked.subject
    thing, mask = find(address, subject.inventory), subject.secrets.mask
    facts = [
        ExplainedFact(fact.name, mask(fact.value), tuple(map(mask, fact.evidence)))
        for fact in facts_about(thing, subject.inventory)
    ]
    outcomes = [
        (finding.rule, _reported(finding, thing.address))
        for finding in checked.report.findings
        if thing.address in finding.addresses
    ]
    reported = {rule for rule, _ in outcomes} - {UNCHECKED_RULE}
    for policies in rulebook.sets:
        outcomes += _silent(policies, reported, thing, checked, rulebook)
    masked = [
        (rule, RuleOutcome(each.result, mask(each.why), tuple(map(mask, each.details)))) for rule, each in outcomes
    ]
    masked.sort(key=lambda each: list(RuleStatus).index(each[1].result))
    caveats = [entry.reason for entry in checked.report.unchecked if entry.address == "plan"]
    return Explanation(thing.address, facts, masked, caveats)


def _reported(finding: Finding, address: str) -> RuleOutcome:
    details = [f"with {other}" for other in finding.addresses if other != address and other not in finding.message][:3]
    details += [f"waived until {note.expires} by {note.owner}: {note.reason}" for note in finding.waivers]
    details += [f"fix: {finding.fix.partition(chr(10))[0].removesuffix(', such as:')}"] if finding.fix else []
    result = RuleStatus.WAIVED if finding.waived else RuleStatus.FAILED if finding.blocks else RuleStatus.ADVISORY
    return RuleOutcome(result, finding.message, tuple(details))


def _silent(
    policies: PolicySet, reported: set[str], thing: Resource | Provider, checked: Checked, rulebook: Rulebook
) -> Iterator[tuple[str, RuleOutcome]]:
    """Explain the rules that have no finding about the thing."""
    report, subject = checked.report, checked.subject
    active = rulebook.active_rules(subject.run).get(policies, set())
    running = {rule.name for rule in report.rules}
    doubts = {rule: e.reason for e in report.unchecked if e.address == thing.address for rule in e.rules}
    unnamed = {finding.rule for finding in report.findings if not finding.addresses}
    to_trace = []
    for name in (rule.name for rule in policies.rules):
        if name not in active:
            if name not in running:  # as where a user's rule has its name
                yield name, RuleOutcome(RuleStatus.OFF, "it is off for this workspace")
        elif name in doubts:
            yield name, RuleOutcome(RuleStatus.UNCHECKED, doubts[name])
        elif name in reported:
            continue
        elif name not in unnamed and (outcome := unseen(policies, name, thing, subject)):
            yield name, outcome
        else:
            to_trace.append(name)
    if to_trace:
        with staged(policies, policies.texts, policies.v0_files, policies.data) as stage:
            tracer = RuleTracer(policies, stage, thing, subject)
            yield from ((name, tracer.reason(name, fails_unnamed=name in unnamed)) for name in to_trace)


def as_json(explanation: Explanation) -> str:
    rules = [{"rule": rule, **asdict(outcome)} for rule, outcome in explanation.outcomes]
    facts = [asdict(fact) for fact in explanation.facts]
    document = {"address": explanation.address, "facts": facts, "rules": rules, "caveats": explanation.caveats}
    return json.dumps(document, indent=2)


def as_text(explanation: Explanation, *, everything: bool) -> str:
    lines = [click.style(one_line(explanation.address), bold=True)]
    for fact in explanation.facts:
        lines.append(f"  {fact.name:11}{one_line(fact.value)}")
        lines += [click.style(f"{_INDENT}  {one_line(text)}", dim=True) for text in fact.evidence]
    lines.append("")

    groups: dict[RuleOutcome, list[str]] = {}
    counts: Counter[str] = Counter()
    for rule, outcome in explanation.outcomes:
        counts[rule] += 1
        if everything or counts[rule] <= MAX_PER_RULE:
            groups.setdefault(outcome, []).append(rule)
    idle = [outcome for outcome in groups if outcome.result in _IDLE]
    hidden = [] if everything else idle[MAX_IDLE_LINES:]
    for outcome in (outcome for outcome in groups if outcome not in hidden):
        label, colour = _LABELS[outcome.result]
        names = one_line(", ".join(groups[outcome]))
        is_long = len(groups[outcome]) > 2 or (outcome.result not in _IDLE and len(names + outcome.why) > 100)
        why = f"\n{_INDENT}  " if is_long else " "
        lines.append(f"  {click.style(label.ljust(11), fg=colour, bold=True)}{names}:{why}{one_line(outcome.why)}")
        lines += [click.style(f"{_INDENT}  {one_line(text)}", dim=True) for text in outcome.details]
    for rule, count in counts.items():
        if count > MAX_PER_RULE and not everything:
            lines.append(f"  {rule} has {count - MAX_PER_RULE:,} more results. --all shows them.")
    if hidden:
        lines.append(f"  {sum(len(groups[each]) for each in hidden)} more rules do not apply. --all shows why.")
    return "\n".join([*lines, *(f"  {'note':11}{one_line(caveat)}" for caveat in explanation.caveats)])
