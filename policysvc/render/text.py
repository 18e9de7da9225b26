"""The report for a terminal: coloured, grouped by rule, and short. JSON has whatever is left out."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from click import style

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

_COLOURS = {"FAIL": "red", "WARN": "yellow", "WAIVED": "cyan", "APPROVED": "cyan"}
_ALL_IN_FULL_UP_TO = 3  # causes of one rule; of more, only the first and those with a patch are in full
_PATCHED_IN_FULL = 10
_SHORT_FINDINGS_A_RULE = 6
_LINES_A_FIELD = 5
_UNCHECKED_REASONS = 6


def render(report: Report) -> str:
    paragraphs = []
    for (mark, rule), group in groupby(by_cause(report.findings), key=lambda it: (badge(it.finding), it.finding.rule)):
        entries = list(group)
        patched = [entry for entry in entries[1:] if entry.finding.patch][:_PATCHED_IN_FULL]
        in_full = entries if len(entries) <= _ALL_IN_FULL_UP_TO else [entries[0], *patched]
        for position, entry in enumerate(in_full):
            paragraphs.append("\n".join(_entry(entry, with_docs=position == 0)))
        if rest := [entry for entry in entries if entry not in in_full]:
            sentences = (entry.finding.message.partition(". ")[0] for entry in rest)
            heading = _heading(mark, rule, f"{len(rest):,} more; --format json has them in full")
            paragraphs.append("\n".join([heading, *field("", first_few(sentences, _SHORT_FINDINGS_A_RULE))]))
    if reasons := by_reason(report):
        paragraphs.append("\n".join(_unchecked(reasons)))
    if report.not_covered:
        paragraphs.append(f"{style('NOT COVERED', fg='magenta', bold=True)} {one_line(not_covered_line(report))}")
    if report.warnings:
        paragraphs.append("\n".join(f"{style('NOTE', fg='yellow')} {one_line(text)}" for text in report.warnings))
    if report.how_to_ask:
        paragraphs.append(one_line(report.how_to_ask))
    if report.url:
        paragraphs.append(f"Report: {one_line(report.url)}")
    verdict = style(summary_line(report), fg="green" if report.passed else "red", bold=True)
    paragraphs.append(f"{verdict} {style(f'Revision {report.revision_and_commit}.', dim=True)}")
    return "\n\n".join(paragraphs) + "\n"


def field(label: str, lines: Iterable[str]) -> Iterator[str]:
    """Yield lines in a column, with the label beside the first."""
    for position, line in enumerate(lines):
        yield f"  {style((label if position == 0 else '').ljust(8), dim=True)} {one_line(line)}".rstrip()


def _heading(mark: str, rule: str, text: str) -> str:
    return f"{style(mark, fg=_COLOURS[mark], bold=True)} {style(one_line(rule), bold=True)}  {one_line(text)}"


def _entry(entry: FindingGroup, *, with_docs: bool) -> Iterator[str]:
    finding = entry.finding
    yield _heading(badge(finding), finding.rule, entry.headline)
    if finding.location:
        yield from field("at", [f"{finding.location}  {finding.source_line or ''}"])
    told = (finding.message, *finding.evidence[: _LINES_A_FIELD - 1])
    if not all(any(address in line for line in told) for address in finding.addresses):
        yield from field("in", first_few(finding.addresses, _LINES_A_FIELD))
    yield from field("because", first_few(finding.evidence, _LINES_A_FIELD))
    yield from field("also", first_few(entry.also, _LINES_A_FIELD))
    if finding.fix_location:
        yield from field("edit", [f"{finding.fix_location}{'  (--format patch has it)' if finding.patch else ''}"])
    yield from field("fix", filter(None, plain(finding.fix).split("\n")))
    yield from field("waived", map(waiver_line, finding.waivers))
    if note := finding.approval:
        yield from field("approved", [f"by {note.approved_by}: {note.reason}"])
    if finding.docs and with_docs:
        is_ours = finding.docs.startswith("docs/")
        yield from field("docs", [f"policysvc rules {finding.rule}" if is_ours else finding.docs])


def _unchecked(reasons: dict[str, list[str]]) -> Iterator[str]:
    for reason, addresses in list(reasons.items())[:_UNCHECKED_REASONS]:
        yield f"{style('UNCHECKED', fg='magenta', bold=True)} {one_line(', '.join(first_few(addresses, 3)))}"
        yield from field("because", [reason])
    if len(reasons) > _UNCHECKED_REASONS:
        yield f"  and {len(reasons) - _UNCHECKED_REASONS:,} more reasons; --format json lists all"
