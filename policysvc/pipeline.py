"""The one pipeline behind every entry point: plan, inventory, OPA, findings, verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from policysvc.clouds.facts import load_facts
from policysvc.opa.client import Opa
from policysvc.plan.model import Plan
from policysvc.policy.builtin import builtin_set
from policysvc.policy.sets import Subject
from policysvc.run import Run
from policysvc.verdict.report import Report

if TYPE_CHECKING:
    from policysvc.source.tree import Source


@dataclass(frozen=True)
class Checked:
    report: Report
    subject: Subject


class Checker:
    """Safe to share between threads."""

    def __init__(self, opa: Opa) -> None:
        self._opa = opa

    def check(self, plan: Plan, source: "Source | None", run: Run) -> Checked:
        subject = Subject(plan, source, run, load_facts())
        policies = builtin_set()
        judgement = policies.judge(self._opa, subject)
        report = Report(
            findings=tuple(judgement.findings),
            unchecked=tuple(sorted({entry for _, entry in judgement.unchecked})),
            warnings=tuple(judgement.warnings),
            rules=tuple(policies.rules),
            resource_count=len(subject.inventory.resources),
            revision=policies.revision,
        )
        return Checked(report, subject)

    def require_ready(self) -> None:
        """Raise unless OPA answers with our policies loaded."""
        builtin_set().load(self._opa)
