"""What we tell TFE, inside every limit that it documents."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

from policysvc.model.report import Finding, Report
from policysvc.render.markdown import entry_body, escape
from policysvc.render.summary import FindingGroup, approval_line, by_cause, summary_line, unchecked_groups
from policysvc.render.terminal import plain
from policysvc.service.outbound import origin_of

NOT_JUDGED = "Could not judge."
MAX_LINE = 1000
MAX_URL = 500
MAX_OUTCOMES = 250
MAX_ID = 64
MAX_BODY = 10_000
MAX_LABEL = 32
_HEADLINES = 5
_HEADLINE_BYTES = 400

Outcome = dict[str, Any]


def notice(status: str, message: str, url: str | None = None) -> str:
    """Return a callback without a report."""
    return json.dumps({"data": _result(status, _line(message), url)})


def verdict(
    report: Report,
    url: str | None,
    link: Callable[[str], str | None],
    *,
    with_outcomes: bool,
    is_advisory: bool = False,
) -> str:
    """Return the final callback for a report. `link` turns a path of this service into a URL."""
    entries = by_cause(sorted(report.findings, key=lambda finding: (not finding.blocks, finding.is_excused)))
    result = _result(report.status, _message(report, entries, is_advisory), url)
    if with_outcomes and (outcomes := _outcomes(report, entries, url, link)):
        result["relationships"] = {"outcomes": {"data": outcomes}}
    return json.dumps({"data": result})


def without_outcomes(callback: str) -> str:
    result = json.loads(callback)["data"]
    result.pop("relationships", None)
    return json.dumps({"data": result})


def _result(status: str, message: str, url: str | None) -> dict[str, Any]:
    return {"type": "task-results", "attributes": {"status": status, "message": message, **_url(url)}}


def _message(report: Report, entries: list[FindingGroup], is_advisory: bool) -> str:
    """Return the summary and the top findings, since the Terraform CLI prints this and no outcome."""
    approvals = dict.fromkeys(approval_line(finding.approval) for finding in report.findings if finding.approval)
    found = [each for each in _taking_turns(entries) if not each.finding.is_excused]
    blocking = [f"{each.finding.rule}: {each.headline}" for each in found if each.finding.blocks]
    advisory = [f"{each.finding.rule}: {each.headline}" for each in found if not each.finding.blocks]
    headlines = [*blocking, *approvals, *advisory, *(f"warning: {warning}" for warning in report.warnings)]
    lines = [_line(summary_line(report, is_enforced=not is_advisory), _HEADLINE_BYTES)]
    last = [_line(report.how_to_ask, _HEADLINE_BYTES)] if report.how_to_ask else []
    if is_advisory and not report.passed:
        last.append("The task is advisory, so it does not stop this run.")
    for headline in headlines[:_HEADLINES]:
        line = _line(headline, _HEADLINE_BYTES)
        if len("\n".join([*lines, line, "and 1,000,000 more", *last]).encode()) > MAX_LINE:
            break
        lines.append(line)
    if left_out := len(headlines) + 1 - len(lines):
        lines.append(f"and {left_out:,} more")
    return "\n".join([*lines, *last])


def _taking_turns(entries: list[FindingGroup]) -> list[FindingGroup]:
    """Order the entries so that each blocking rule gets a line before any gets a second."""
    turns: defaultdict[tuple[str, bool], count[int]] = defaultdict(count)
    return sorted(entries, key=lambda it: (not it.finding.blocks, next(turns[it.finding.rule, it.finding.blocks])))


def _outcomes(
    report: Report, entries: list[FindingGroup], url: str | None, link: Callable[[str], str | None]
) -> list[Outcome]:
    notes = []
    if gaps := unchecked_groups(report):
        lines = [f"{gap.subject}: {gap.reason}" for gap in gaps]
        notes.append(_listing("unchecked", f"{len(lines):,} could not be checked", lines, url, "Unchecked", "info"))
    if report.warnings:
        notes.append(_listing("warnings", report.warnings[0], list(report.warnings), url, "Warning", "warning"))
    room = MAX_OUTCOMES - len(notes)
    if len(entries) > room:
        rest = [finding for entry in entries[room - 1 :] for finding in (entry.finding, *entry.others)]
        entries = entries[: room - 1]
        counts = [f"{rule}: {total:,}" for rule, total in Counter(finding.rule for finding in rest).most_common()]
        notes.insert(0, _listing("more-findings", f"{len(rest):,} more findings", counts, url, *_status(rest[0])))
    return [_entry(number, entry, url, link) for number, entry in enumerate(entries, 1)] + notes


def _entry(number: int, entry: FindingGroup, url: str | None, link: Callable[[str], str | None]) -> Outcome:
    finding = entry.finding
    label, level = _status(finding)
    tags = {
        "Status": [{"label": label, "level": level}],
        "Severity": [{"label": finding.level.value, "level": level}],
        "Rule": [{"label": _line(finding.rule, MAX_LABEL)}],
    }
    docs = finding.docs and (link(finding.docs) if finding.docs.startswith("docs/rules/") else finding.docs)
    identifier = f"{_line(finding.rule, MAX_ID - len(f'-{MAX_OUTCOMES}'))}-{number}"
    return _outcome(identifier, entry.headline.strip() or finding.rule, entry_body(entry), docs or url, tags)


def _status(finding: Finding) -> tuple[str, str]:
    if finding.is_excused:
        return "Waived" if finding.waived else "Approved", "info"
    return ("Failed", "error") if finding.blocks else ("Advisory", "warning")


def _listing(identifier: str, title: str, entries: list[str], url: str | None, label: str, level: str) -> Outcome:
    body = "\n".join(f"- {escape(entry)}" for entry in entries[: MAX_BODY // len("- x\n") + 1])
    return _outcome(identifier, title, body, url, {"Status": [{"label": label, "level": level}]})


def _outcome(identifier: str, description: str, body: str, url: str | None, tags: dict[str, Any]) -> Outcome:
    attributes = {"outcome-id": identifier, "description": _line(description) or identifier, "tags": tags, **_url(url)}
    if body := _shortened(body):
        attributes["body"] = body
    return {"type": "task-result-outcomes", "attributes": attributes}


def _shortened(markdown: str) -> str:
    """Cut between lines, since half a code span would let its text act as Markdown."""
    encoded = markdown.encode(errors="replace")
    if len(encoded) <= MAX_BODY:
        return encoded.decode()
    note = "Shortened. The full report has the rest.\n\n"  # first, where no open code block can swallow it
    return note + encoded[: MAX_BODY - len(note)].rpartition(b"\n")[0].decode()


def _line(text: str, limit: int = MAX_LINE) -> str:
    """Return the text as one line of at most `limit` bytes, which satisfies a limit in any other unit too."""
    encoded = plain(" ".join(text.split())).encode()
    return encoded.decode() if len(encoded) <= limit else encoded[: limit - 3].decode(errors="ignore") + "..."


def _url(url: str | None) -> dict[str, str]:
    return {"url": url} if url and origin_of(url) and len(url.encode()) <= MAX_URL else {}
