"""The page behind a run task's Details link."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flask import Response

from policysvc.model.report import Report
from policysvc.render.overview import STATES, state_of
from policysvc.render.summary import FindingGroup, by_cause, by_reason, gaps_of
from policysvc.service.web.pages.approval import Panel
from policysvc.service.web.pages.notes import split_notes
from policysvc.service.web.pages.picture import NARROW, WIDE, draw
from policysvc.service.web.pages.response import page, root

REFRESH_SECONDS = 3
_UNDELIVERED = {
    "refused": "It refused the callback.",
    "unreachable": "It could not be reached in time.",
    "undecryptable": "The key that guarded the run's token was removed.",
}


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
    gaps = gaps_of(report)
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
        routes=overview.get("routes") or _drawn_routes(overview) if overview else [],
        pictures=[draw(overview, layout) for layout in (WIDE, NARROW)] if overview and is_drawn else [],
        names=overview["names"] if overview else None,
    )


def report_context(report: Report, run: Mapping[str, Any]) -> dict[str, Any]:
    """What every template that shows findings needs."""
    here = f"{root()}reports/{run['report_key']}"
    labels = {state: state for state in (*STATES, "unchecked")}
    if run.get("advisory"):
        labels["blocking"] = "would block"
    return {"run": run, "report": report, "here": here, "labels": labels, "state_of": state_of, "docs_link": _docs_link}


def _drawn_routes(overview: Mapping[str, Any]) -> list[dict[str, Any]]:
    """An overview that an earlier release stored has only those."""
    return [
        {
            "provider": overview["providers"][link["provider"]]["label"],
            "account": overview["regions"][link["region"]]["account"],
            "region": overview["regions"][link["region"]]["label"],
            "count": link["count"],
            "deleted": link["actions"].get("delete", 0),
        }
        for link in overview["links"]
    ]


def _groups(report: Report, state: str) -> list[_Group]:
    titles = {rule.name: rule.title for rule in report.rules}
    by_rule = defaultdict(list)
    for entry in by_cause(finding for finding in report.findings if state_of(finding) == state):
        by_rule[entry.finding.rule].append(entry)
    return [_Group(rule, titles.get(rule, ""), state, entries) for rule, entries in by_rule.items()]


def _docs_link(docs: str | None) -> str | None:
    if docs and docs.startswith("docs/rules/"):
        return root() + docs
    return docs if docs and docs.lower().startswith(("http://", "https://")) else None
