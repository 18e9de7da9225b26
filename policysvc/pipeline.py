"""The one pipeline behind every entry point: plan, inventory, OPA, findings, verdict."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from policysvc.model.errors import PolicyError
from policysvc.model.report import BUILTIN, Report, in_order
from policysvc.model.run import Run
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.policy.configuration.undecided import blocking_settings, require_decided, with_supposed_names
from policysvc.policy.decision import decide
from policysvc.policy.missing_inputs import MissingInput, missing_inputs, require_verdict
from policysvc.policy.opa.api import overlapped
from policysvc.policy.opa.client import Opa
from policysvc.policy.repository_paths import from_repository_root
from policysvc.policy.sets.policy_set import PolicySet
from policysvc.policy.subject import Estate, Subject
from policysvc.redaction.report import redacted
from policysvc.terraform.plan.model import Plan

if TYPE_CHECKING:
    from policysvc.terraform.source.tree import Source


@dataclass(frozen=True)
class Checked:
    report: Report
    subject: Subject
    missing: tuple[MissingInput, ...] = ()  # these would matter if the findings that block were excused


def _utc_now() -> datetime:
    return datetime.now(UTC)


class Checker:
    """Judges plans, and is safe to share between threads. Each check uses one rulebook, whatever changes meanwhile."""

    def __init__(
        self, opa: Opa, rulebook: Callable[[], Rulebook] = Rulebook.load, clock: Callable[[], datetime] = _utc_now
    ) -> None:
        self._opa = opa
        self._rulebook = rulebook
        self._clock = clock

    def check(self, plan: Plan, source: "Source | None", run: Run, estate: Estate | None = None) -> Checked:
        rulebook = self._rulebook()
        require_decided(rulebook, run)
        active = rulebook.active_rules(run)
        if not active:
            raise PolicyError("No rule applies, so nothing was judged. Add a policy set, or turn a rule on.")
        checked = self._judge(rulebook, subject_of(rulebook, plan, source, run, estate), active)
        require_verdict(checked.report, checked.missing)
        if checked.report.passed and not (run.organization and run.workspace):
            self._require_pass_under_any_name(rulebook, checked.subject)
        return checked

    def accounts_of(self, run: Run) -> dict[str, str]:
        return self._rulebook().config.accounts(run)

    def _judge(self, rulebook: Rulebook, subject: Subject, active: Mapping[PolicySet, Collection[str]]) -> Checked:
        """Judge a plan.

        What would block without a caller's preflight answers still blocks, whichever rule reads them.
        """
        checked = self._judge_once(rulebook, subject, active)
        if not subject.run.preflight_is_callers:
            return checked
        bare = replace(subject, run=replace(subject.run, preflight={}))
        bare.inventory = subject.inventory
        bare.estate_matches = {name: each for name, each in subject.estate_matches.items() if name != "preflight"}
        without = self._judge_once(rulebook, bare, active)
        blocking = {finding.id for finding in checked.report.findings if finding.blocks}
        lost = {each.id: each for each in without.report.findings if each.blocks and each.id not in blocking}
        findings = in_order([*(each for each in checked.report.findings if each.id not in lost), *lost.values()])
        return Checked(replace(checked.report, findings=findings), subject, (*checked.missing, *without.missing))

    def _judge_once(self, rulebook: Rulebook, subject: Subject, active: Mapping[PolicySet, Collection[str]]) -> Checked:
        # The built-in rules go last: they need the most of Python, and OPA judges other sets meanwhile.
        in_turn = sorted(active, key=lambda policies: policies.name == BUILTIN)
        results = overlapped(policies.begin(self._opa, subject, active[policies]) for policies in in_turn)
        by_set = dict(zip(in_turn, results(), strict=True))
        judgements = {policies: by_set[policies] for policies in active}
        report = decide(self._opa, rulebook, subject, judgements, self._clock().date())
        missing = tuple(missing_inputs(rulebook, subject, judgements.values(), report))
        if report.findings or report.unchecked or report.warnings:  # the secrets are costly to find
            report = redacted(report, subject.secrets.in_own_words, subject.inventory.public_source)
            report = from_repository_root(report, subject.source) if subject.source else report
        return Checked(report, subject, missing)

    def _require_pass_under_any_name(self, rulebook: Rulebook, subject: Subject) -> None:
        """Judge the plan again by each rule that a name would set differently, and raise if one would block it."""
        run = subject.run
        passed = list(blocking_settings(rulebook, run).values())
        for supposed, error in with_supposed_names(rulebook, run):
            require_decided(supposed, run)
            untried = {name: setup for name, setup in blocking_settings(supposed, run).items() if setup not in passed}
            active = {policies: names & untried.keys() for policies, names in supposed.active_rules(run).items()}
            if not untried:
                continue
            other = subject_of(supposed, subject.plan, subject.source, run, subject.estate)
            if other.accounts == subject.accounts:
                other.inventory = subject.inventory
            checked = self._judge(supposed, other, {policies: names for policies, names in active.items() if names})
            if checked.missing or not checked.report.passed:
                raise error
            passed += untried.values()

    def require_ready(self) -> None:
        """Raise unless OPA answers with our policies loaded."""
        for policies in self._rulebook().sets:
            policies.load(self._opa)


def subject_of(
    rulebook: Rulebook, plan: Plan, source: "Source | None", run: Run, estate: Estate | None = None
) -> Subject:
    settings = rulebook.config.rule_settings(run)
    parameters = {rule: setting.parameters for rule, setting in settings.items() if setting.parameters}
    accounts = rulebook.config.accounts(run)
    return Subject(plan, source, run, rulebook.facts, parameters, accounts, estate, rulebook.config.full_input)
