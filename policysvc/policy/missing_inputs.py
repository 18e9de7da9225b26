"""A run that lacked an input is not judged, if that input could have changed the verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from policysvc.inventory.model import ModuleCall, Resource
from policysvc.model.errors import CannotJudge
from policysvc.model.report import Level, Report, Unchecked
from policysvc.model.run import FactsMissing, SourceMissing
from policysvc.policy.configuration.config import UNCHECKED_RULE
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.run_input import MissingField
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.subject import Judgement, Subject

_UNNAMED = ("estate", "unnamed")


class MissingInput(NamedTuple):
    error: CannotJudge  # names the input, why it is missing, and the next step
    rules: frozenset[str] = frozenset()  # those whose findings may be wrong without it


def require_verdict(report: Report, missing: Sequence[MissingInput]) -> None:
    """Raise unless the run fails whatever the missing inputs hold."""
    unsure = {UNCHECKED_RULE}.union(*(each.rules for each in missing))
    if missing and not any(each.blocks and not each.unknown and each.rule not in unsure for each in report.findings):
        raise missing[0].error


def missing_inputs(
    rulebook: Rulebook, subject: Subject, judgements: Iterable[Judgement], report: Report
) -> Iterator[MissingInput]:
    if subject.run.stage != "post_apply":  # then nothing is left to stop, and the ledger must hear of the apply
        yield from _run_fields(judgements, report)
        yield from _source(rulebook, subject, report)


def _run_fields(judgements: Iterable[Judgement], report: Report) -> Iterator[MissingInput]:
    mandatory = {rule.name for rule in report.rules if rule.level is not Level.ADVISORY}
    unexcused = {rule for entry in _unjudged(report) if entry.address == "plan" for rule in entry.rules}
    for entry in (entry for judgement in judgements for entry in judgement.missing_inputs):
        if isinstance(entry, MissingField) and (rules := frozenset(mandatory & unexcused & set(entry.rules))):
            yield MissingInput(FactsMissing(f"{entry.reason}."), frozenset() if entry.fires_anyway else rules)


def _source(rulebook: Rulebook, subject: Subject, report: Report) -> Iterator[MissingInput]:
    """Yield the first thing that a blocking rule left unjudged, and that the missing source might have settled."""
    if not subject.run.missing_source:
        return
    # Only native rules are given what source shows.
    reading = {
        rule.name: dialect.program.reads[rule.name]
        for policies in rulebook.sets
        for rule in report.rules
        if rule.origin == policies.name and isinstance(dialect := policies.dialect_of(rule.name), NativeDialect)
        if rule.level is not Level.ADVISORY or rulebook.config.fail_on_unchecked
    }
    # No source tells the name that a rule wants to look up in other workspaces, if the plan does not.
    wanting_names = {name for name, reads in reading.items() if any(path[:2] == _UNNAMED for path in reads.paths)}
    for entry in _unjudged(report):
        answer = subject.run.preflight.get(entry.address)
        if answer and answer["reason"] and answer["reason"] in entry.reason:
            continue  # no source would have made the provider answer
        rules = reading.keys() & entry.rules
        if rules & wanting_names and entry.address in subject.estate_matches.get("unnamed", ()):
            rules -= wanting_names
        if rules and (cause := _cause(entry, subject, subject.run.missing_source)):
            address = "the plan" if entry.address == "plan" else entry.address
            yield MissingInput(SourceMissing(f"{min(rules)} needs source for {address}. {cause}"))
            return


def _unjudged(report: Report) -> Iterator[Unchecked]:
    yield from report.unchecked
    for finding in report.findings:
        if finding.unknown and finding.blocks:
            yield from (Unchecked(address, finding.message, (finding.rule,)) for address in finding.addresses)


def _cause(entry: Unchecked, subject: Subject, causes: Mapping[str, str]) -> str | None:
    """Return why a module has no source, if the entry may concern that module."""
    inventory = subject.inventory
    thing = inventory.by_address.get(entry.address)
    needed: set[ModuleCall] = set()
    if isinstance(thing, Resource):
        inputs = (*inventory.dependencies.of(thing), *inventory.dependencies.of(thing.provider))
        # Its own module always counts: a plan does not show that a dynamic block or a provider block is missing.
        needed = {thing.module.call, *(call for each in inputs for call in each.without_source)}
    for call in inventory.root.descendants():
        if call.path in causes and (
            call.why_no_source in entry.reason
            or not needed.isdisjoint(call.descendants())
            # A provider or a declaration may serve any module.
            or not (isinstance(thing, Resource) or entry.address == "plan")
        ):
            return causes[call.path]
    return None
