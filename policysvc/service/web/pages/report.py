"""The page behind a run task's Details link, with its panel for approvals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from flask import Response

from policysvc.inventory.model import grouped
from policysvc.model.errors import BadInput
from policysvc.model.report import Finding, Report
from policysvc.policy.waivers import UNUSED
from policysvc.render.overview import STATES, state_of
from policysvc.render.summary import FindingGroup, by_cause, by_reason, unchecked_groups
from policysvc.service.approvals.asking import MAX_REASON
from policysvc.service.approvals.giving import DEFAULT_EXPIRY
from policysvc.service.web.pages.picture import NARROW, WIDE, draw
from policysvc.service.web.pages.response import page, root
from policysvc.terraform.plan.model import Json

EXPIRIES = {"1h": "1 hour", "4h": "4 hours", "24h": "24 hours", "3d": "3 days", "7d": "7 days", "30d": "30 days"}

REFRESH_SECONDS = 3
_UNDELIVERED = {
    "refused": "It refused the callback.",
    "unreachable": "It could not be reached in time.",
    "undecryptable": "The key that guarded the run's token was removed.",
}

_FOLDERS = re.compile(r"((?:waiver of \S+|block) at )[^:]*/(?=[^/:]+:\d+ )")


@dataclass(frozen=True)
class Form:
    reason: str = ""
    expires: str = DEFAULT_EXPIRY
    rules_left_out: Sequence[str] = ()
    causes_left_out: Sequence[str] = ()

    def chosen(self, findings: Sequence[Finding]) -> list[str]:
        """Return the ids to approve. A choice that matches nothing would approve more than was meant, so it raises."""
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


@dataclass(frozen=True)
class _Group:
    """The causes whose first finding is one rule's, among the findings of one state."""

    rule: str
    title: str
    state: str
    entries: list[FindingGroup]

    @property
    def finding_count(self) -> int:
        return sum(1 + len(entry.others) for entry in self.entries)


def report_page(
    report: Report | None, overview: Mapping[str, Any] | None, run: Mapping[str, Any], panel: Panel | None = None
) -> Response:
    undelivered = _UNDELIVERED.get(run.get("delivery") or "")
    if report is None:
        is_pending = run["status"] in ("queued", "running")
        response = page("no_report.html", run=run, is_pending=is_pending, undelivered=undelivered)
        if is_pending:
            response.headers["Refresh"] = str(REFRESH_SECONDS)
        return response

    notes, idle_waivers = split_notes(report.warnings)
    gaps = unchecked_groups(report)
    is_drawn = overview is not None and bool(overview["providers"])
    return page(
        "report.html",
        **report_context(report, run),
        panel=panel or Panel(),
        undelivered=undelivered,
        tally=Counter(map(state_of, report.findings)),
        by_rule=Counter(finding.rule for finding in report.findings),
        groups={state: _groups(report, state) for state in STATES},
        notes=notes,
        idle_waivers=idle_waivers,
        unchecked=by_reason(report),
        unchecked_count=len(gaps),
        unchecked_addresses=len({address for gap in gaps for address in gap.addresses}),
        unchecked_by_rule=Counter(rule for gap in gaps for rule in gap.rules),
        overview=overview,
        routes=overview["routes"] if overview else [],
        pictures=[draw(overview, layout) for layout in (WIDE, NARROW)] if overview and is_drawn else [],
        names=overview["names"] if overview else None,
    )


def report_context(report: Report, run: Mapping[str, Any]) -> dict[str, Any]:
    """Return what every template that shows findings needs."""
    here = f"{root()}reports/{run['report_key']}"
    labels = {state: state for state in (*STATES, "unchecked")}
    if run.get("advisory"):
        labels["blocking"] = "would block"
    return {"run": run, "report": report, "here": here, "labels": labels, "state_of": state_of, "docs_link": _docs_link}


def _groups(report: Report, state: str) -> list[_Group]:
    titles = {rule.name: rule.title for rule in report.rules}
    causes = by_cause(finding for finding in report.findings if state_of(finding) == state)
    by_rule = grouped((entry.finding.rule, entry) for entry in causes)
    return [_Group(rule, titles.get(rule, ""), state, entries) for rule, entries in by_rule.items()]


def _docs_link(docs: str | None) -> str | None:
    if docs and docs.startswith("docs/rules/"):
        return root() + docs
    return docs if docs and docs.lower().startswith(("http://", "https://")) else None


def without_folders(note: str) -> str:
    """Take the server's folders out of a note, since they are no business of the reader's."""
    return _FOLDERS.sub(r"\1", note)


def split_notes(notes: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split notes into those about this plan, and those about waivers that have nothing to do with it."""
    ending = f"{UNUSED}."
    return [note for note in notes if not note.endswith(ending)], [note for note in notes if note.endswith(ending)]
