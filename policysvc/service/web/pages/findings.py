"""Every finding and unchecked entry of a report in full, a page at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any
from urllib.parse import urlencode

from flask import Response

from policysvc.model.errors import BadInput
from policysvc.model.report import Finding, Report
from policysvc.render.overview import state_of
from policysvc.render.summary import FindingGroup, UncheckedGroup, excuses, unchecked_groups
from policysvc.service.web.inputs import PAGE_SIZE
from policysvc.service.web.pages.report import report_context
from policysvc.service.web.pages.response import page

FINDING_STATES = ("blocking", "advisory", "approved", "waived", "unchecked")


def findings_page(report: Report, run: Mapping[str, Any], query: Mapping[str, str]) -> Response:
    words = query.get("q", "").casefold().split()
    found = [finding for finding in report.findings if _is_chosen(finding, query) and _has_all(_text(finding), words)]
    gaps = unchecked_groups(report)
    unchecked = [gap for gap in gaps if _is_chosen_gap(gap, query, words)]
    last = max(1, ceil((len(found) + len(unchecked)) / PAGE_SIZE))
    number = min(_page_number(query.get("page", "1")), last)
    start = (number - 1) * PAGE_SIZE

    def link(to: int) -> str | None:
        return "?" + urlencode({**query, "page": to}) if 1 <= to <= last else None

    return page(
        "finding_list.html",
        **report_context(report, run),
        query=query,
        states=FINDING_STATES,
        by_rule=Counter(
            [*(finding.rule for finding in report.findings), *(rule for gap in gaps for rule in gap.rules)]
        ),
        entries=[FindingGroup(finding) for finding in found[start : start + PAGE_SIZE]],
        gaps=unchecked[max(0, start - len(found)) : max(0, start + PAGE_SIZE - len(found))],
        start=start,
        total=len(found),
        unchecked_total=len(unchecked),
        previous_page=link(number - 1),
        next_page=link(number + 1),
    )


def _page_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise BadInput("page must be a whole number, from 1.")
    return int(text)


def _is_chosen(finding: Finding, query: Mapping[str, str]) -> bool:
    own = {"rule": finding.rule, "state": state_of(finding), "cause": finding.cause}
    return all(query[name] == value for name, value in own.items() if name in query)


def _is_chosen_gap(gap: UncheckedGroup, query: Mapping[str, str], words: Sequence[str]) -> bool:
    return (
        query.get("state", "unchecked") == "unchecked"
        and "cause" not in query
        and ("rule" not in query or query["rule"] in gap.rules)
        and _has_all("\n".join((*gap.addresses, gap.reason, *gap.rules)), words)
    )


def _has_all(text: str, words: Sequence[str]) -> bool:
    return all(map(text.casefold().__contains__, words))


def _text(finding: Finding) -> str:
    single = (finding.id, finding.rule, finding.message, finding.fix, finding.location, finding.fix_location)
    return "\n".join((*map(str, filter(None, single)), *finding.addresses, *finding.evidence, *excuses(finding)))
