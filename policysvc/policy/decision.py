"""Turns what the policy sets found into a report: configured levels first, then waivers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from policysvc.model.preflight import Preflight, notes_on_unasked
from policysvc.model.report import (
    Finding,
    Level,
    NotCovered,
    OnUnknown,
    Report,
    Rule,
    Unchecked,
    in_order,
    not_judged,
    short_hash,
    with_ids,
)
from policysvc.model.run import Run
from policysvc.policy.causes import unchecked_with_causes, with_causes
from policysvc.policy.configuration.config import UNCHECKED_RULE, Config, RuleSetting
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.configuration.undecided import left_out
from policysvc.policy.findings import is_new
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Judgement, Subject
from policysvc.policy.waivers import waive

_UNKNOWN_FIX = (
    "Settle it as the message says, and plan again. Where that cannot be done, the owner of the rule can make an "
    'exception, or set on_unknown = "warn" for it in policysvc.hcl.'
)


def decide(
    opa: Opa, rulebook: Rulebook, subject: Subject, judgements: Mapping[PolicySet, Judgement], today: date
) -> Report:
    config, run = rulebook.config, subject.run
    settings = config.rule_settings(run)
    rules = [rule for rule in rulebook.rules_for(run) if rule.level is not Level.OFF]
    active = {rule.name for rule in rules}

    findings: list[Finding] = []
    listed: list[Unchecked] = []
    for policies, judgement in judgements.items():
        failing = [rule for rule in rules if rule.origin == policies.name and rule.on_unknown is OnUnknown.FAIL]
        unknown, rest = fail_closed([*judgement.unchecked, *judgement.missing_inputs], failing, subject)
        defaults = {rule.name: rule.level for rule in policies.rules}
        findings += [_leveled(each, defaults, settings.get(each.rule)) for each in (*judgement.findings, *unknown)]
        listed += rest
    unchecked = _merged(listed)
    if config.fail_on_unchecked:
        findings += map(_as_failure, unchecked)

    waivable = active | {UNCHECKED_RULE}
    waivers = [waiver for waiver in config.waivers if waiver.rule in waivable]
    covering = [waiver for waiver in waivers if waiver.scope.covers(run)]
    findings, warnings = waive(with_causes(opa, with_ids(findings), subject), covering, rules, run, today)
    scopes = [block.scope for block in config.rules if block.rule in active] + [waiver.scope for waiver in waivers]
    warnings += left_out(scopes, run) + notes_on_unasked(run.preflight)
    warnings += [warning for judgement in judgements.values() for warning in judgement.warnings]
    return Report(
        findings=in_order(findings),
        unchecked=tuple(unchecked_with_causes(unchecked, subject)),
        warnings=(*dict.fromkeys(warnings), *rulebook.notes(run), *_names_not_given(config, run)),
        rules=tuple(rules),
        resource_count=len({entry["address"] for entry in subject.plan.changes if entry["mode"] == "managed"}),
        revision=rulebook.revision,
        commit=rulebook.commit,
        preflight=Preflight.of(run.preflight),
        not_covered=_not_covered(subject) if any("names" in each.relies_on for each in judgements.values()) else (),
    )


def _not_covered(subject: Subject) -> tuple[NotCovered, ...]:
    return tuple(NotCovered(*entry) for entry in subject.inventory.names.not_covered().most_common())


def _merged(entries: Iterable[Unchecked]) -> list[Unchecked]:
    """Return one entry for each address and reason, however many rules it stopped."""
    rules: dict[tuple[str, str], set[str]] = {}
    for entry in entries:
        rules.setdefault((entry.address, entry.reason), set()).update(entry.rules)
    return sorted(Unchecked(address, reason, tuple(sorted(names))) for (address, reason), names in rules.items())


def _leveled(finding: Finding, defaults: Mapping[str, Level], setting: RuleSetting | None) -> Finding:
    if setting is None:
        return finding
    level = setting.level or finding.level
    # A rule may lower one of its own findings, as for names that all exist already.
    is_lowered = finding.level is Level.ADVISORY and defaults.get(finding.rule) is not Level.ADVISORY
    if is_lowered or (setting.only_new and not finding.new):
        level = Level.ADVISORY
    return finding if level is finding.level else replace(finding, level=level)


def _as_failure(entry: Unchecked) -> Finding:
    return Finding(
        UNCHECKED_RULE,
        Level.SOFT_MANDATORY,
        (entry.address,),
        f"{entry.address} could not be checked: {entry.reason}.",
        fix=f'fail_on_unchecked is set. Settle it, or waive the rule "{UNCHECKED_RULE}" for this address.',
        key=" ".join(entry.rules),
        unknown=True,
    )


def _names_not_given(config: Config, run: Run) -> list[str]:
    scopes = [block.scope for blocks in (config.rules, config.policy_sets, config.waivers) for block in blocks]
    return [
        f"Some of policysvc.hcl is scoped by {noun} and was left out, since no {noun} was given (--{noun} or ?{noun}=)."
        for noun in sorted({noun for scope in scopes for noun in scope.lacks(run)})
    ]


def fail_closed(
    entries: Iterable[Unchecked], failing: Sequence[Rule], subject: Subject
) -> tuple[list[Finding], list[Unchecked]]:
    """Turn what the `failing` rules could not judge into findings.

    Return those, and the entries that stay unchecked.
    """
    by_name = {rule.name: rule for rule in failing}
    unjudged: dict[tuple[Rule, str, str], None] = {}
    rest = []
    for entry in entries:
        names = [name for name in entry.rules if name in by_name and entry.may_hide_fault]
        unjudged |= dict.fromkeys((by_name[name], entry.address, entry.reason) for name in names)
        if others := tuple(name for name in entry.rules if name not in names):
            rest.append(replace(entry, rules=others))
    return [_unknown_finding(rule, address, reason, subject) for rule, address, reason in unjudged], rest


def _unknown_finding(rule: Rule, address: str, reason: str, subject: Subject) -> Finding:
    return Finding(
        rule.name,
        rule.level,
        (address,),
        not_judged(address, reason),
        fix=_UNKNOWN_FIX,
        location=subject.inventory.location(address),
        docs=rule.docs,
        new=is_new([address], subject.inventory),
        unknown=True,
        # An approval of one doubt covers neither another doubt nor a fault.
        key=f"unknown {short_hash(reason)}",
        cause=f"{rule.name} could not judge: {reason}",
    )
