"""The report as Markdown, for pull requests and run task outcomes. Users' text stays text."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from policysvc.model.report import Report
from policysvc.render.summary import (
    FindingGroup,
    badge,
    by_cause,
    by_reason,
    first_few,
    not_covered_line,
    summary_line,
    waiver_line,
)
from policysvc.render.terminal import one_line, plain

# GitHub refuses a comment of more than 65,536 characters.
MAX_CHARACTERS = 60_000
_LIST_LINES = 20
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#!$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )")
# Forges turn these into links and mentions even when they are escaped, but not inside a code span.
_LINKED = re.compile(r"(?<!\S)(\S*(?:://|www\.|@|#\d)\S*)")


def escape(text: str) -> str:
    """Return one line of Markdown that shows the text as it is."""
    parts = _LINKED.split(one_line(text).strip())
    return "".join(code(part) if odd % 2 else _MARKUP.sub(r"\\\g<0>", part) for odd, part in enumerate(parts))


def code(text: str) -> str:
    text = one_line(text)
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def entry_body(entry: FindingGroup) -> str:
    """Write everything about a cause but its rule and level."""
    return "\n\n".join(_paragraphs(entry))


def render(report: Report) -> str:
    sections = [f"## policysvc: {summary_line(report)}"]
    if report.url:
        sections.append(f"[Full report]({quote(report.url, safe=':/%[]')})")
    if report.how_to_ask:
        sentence, _, command = report.how_to_ask.partition(": ")
        sections.append(f"{escape(sentence)}: {code(command)}")
    size, left = 0, len(report.findings)
    for entry in by_cause(report.findings):
        finding = entry.finding
        section = f"### {badge(finding)} {code(finding.rule)} ({finding.level})\n\n{entry_body(entry)}"
        size += len(section)
        if size > MAX_CHARACTERS * 0.8:
            sections.append(f"{left:,} more findings are in the JSON report.")
            break
        sections.append(section)
        left -= 1 + len(entry.others)
    if reasons := by_reason(report):
        lines = (
            f"{', '.join(map(code, first_few(addresses, 3)))}: {escape(reason)}"
            for reason, addresses in reasons.items()
        )
        sections.append(f"### Unchecked\n\n{_bullets(lines)}")
    if report.not_covered:
        sections.append(f"### Not covered\n\n{escape(not_covered_line(report))}")
    if report.warnings:
        sections.append(f"### Notes\n\n{_bullets(map(escape, report.warnings))}")
    return "\n\n".join([*sections, f"Revision {code(report.revision_and_commit)}"]) + "\n"


def _paragraphs(entry: FindingGroup) -> Iterator[str]:
    finding = entry.finding
    yield escape(entry.headline)
    if finding.location:
        yield f"**At** {code(str(finding.location))}" + (
            f": {code(finding.source_line)}" if finding.source_line else ""
        )
    if finding.fix:
        advice, _, hcl = finding.fix.partition("\n\n")
        yield f"**Fix{f' at {code(str(finding.fix_location))}' if finding.fix_location else ''}:** {escape(advice)}"
        if hcl:
            fence = "`" * max(3, _longest_ticks(hcl) + 1)
            yield f"{fence}hcl\n{plain(hcl)}\n{fence}"
    for note in finding.waivers:
        yield f"**Waived:** {escape(waiver_line(note))}"
    if approval := finding.approval:
        yield f"**Approved** by {escape(approval.approved_by)}: {escape(approval.reason)}"
    if entry.addresses:
        yield f"**In**\n\n{_bullets(map(code, entry.addresses))}"
    if entry.others:
        yield f"**The same cause**\n\n{_bullets(map(escape, entry.also))}"
    if finding.evidence:
        yield f"**How we know**\n\n{_bullets(map(escape, finding.evidence))}"


def _bullets(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in first_few(lines, _LIST_LINES))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
