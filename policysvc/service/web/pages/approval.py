"""The part of a report's page on which an approval is asked for, given and followed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from policysvc.model.errors import BadInput
from policysvc.model.report import Finding
from policysvc.render.summary import FindingGroup, by_cause
from policysvc.service.approvals.giving import DEFAULT_EXPIRY
from policysvc.service.approvals.requests import MAX_REASON
from policysvc.terraform.plan.model import Json

EXPIRIES = {"1h": "1 hour", "4h": "4 hours", "24h": "24 hours", "3d": "3 days", "7d": "7 days", "30d": "30 days"}


@dataclass(frozen=True)
class Form:
    reason: str = ""
    expires: str = DEFAULT_EXPIRY
    rules_left_out: Sequence[str] = ()
    causes_left_out: Sequence[str] = ()

    def chosen(self, findings: Sequence[Finding]) -> list[str]:
        """The ids to approve. A choice that matches nothing is refused, since it would approve more than was meant."""
        rules, causes = set(self.rules_left_out), set(self.causes_left_out)
        if rules - {each.rule for each in findings} or causes - set(map(cause_of, findings)):
            raise BadInput("Something that you left out is not among this run's findings. Choose again.")
        ids = [each.id for each in findings if each.rule not in rules and cause_of(each) not in causes]
        if not ids:
            raise BadInput("You left out every finding, so there is nothing to approve.")
        return ids


@dataclass(frozen=True)
class Panel:
    max_request: ClassVar[int] = MAX_REASON

    given: Sequence[Json] = ()  # this check's approvals, and other checks' open ones of the same change
    waiting: Sequence[Finding] = ()  # what blocks, and no open approval names
    obstacle: str | None = None  # why the reader cannot approve those
    approver: str | None = None  # the reader, if they have that role in this workspace
    is_signed_in: bool = False
    request: Any = None  # the audit event, if someone has asked for an approval
    can_ask: bool = False  # an approval would help, and a receiver would hear of the request
    form: Form = field(default_factory=Form)
    problem: str | None = None  # why the last form was refused

    @property
    def expiries(self) -> dict[str, str]:
        return EXPIRIES | {self.form.expires: EXPIRIES.get(self.form.expires, self.form.expires)}

    @property
    def choices(self) -> dict[str, dict[str, FindingGroup]]:
        """By rule and cause, what can be left out."""
        choices: dict[str, dict[str, FindingGroup]] = {finding.rule: {} for finding in self.waiting}
        for entry in by_cause(self.waiting):
            choices[entry.finding.rule][cause_of(entry.finding)] = entry
        return choices


def cause_of(finding: Finding) -> str:
    return finding.cause or finding.id
