"""The reports of plans that were checked together, as one."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from click import style

from policysvc.model.location import Location
from policysvc.model.report import Finding, NotCovered, Report, Unchecked, in_order
from policysvc.render import text
from policysvc.render.report_json import to_json
from policysvc.render.summary import unchecked_groups
from policysvc.render.terminal import one_line


class JudgedPlan(NamedTuple):
    """One plan and its report. Both paths start from the current folder."""

    file: str
    source_folder: str
    report: Report


def as_text(plans: Sequence[JudgedPlan]) -> str:
    sections = [f"{style(f'== {one_line(each.file)}', bold=True)}\n\n{text.render(each.report)}" for each in plans]
    return "\n".join([*sections, style(one_line(_summary(plans)), bold=True)]) + "\n"


def as_json(plans: Sequence[JudgedPlan]) -> str:
    status = "passed" if all(each.report.passed for each in plans) else "failed"
    reports = [{"plan": each.file} | to_json(each.report) for each in plans]
    return json.dumps({"status": status, "summary": _summary(plans), "plans": reports}, indent=2) + "\n"


def merged(plans: Sequence[JudgedPlan]) -> Report:
    """Merge the reports, for the other formats.

    Each entry names its plan, and every path starts from the current folder.
    """
    not_covered: Counter[str] = Counter()
    for each in plans:
        not_covered.update({entry.type: entry.count for entry in each.report.not_covered})
    return Report(
        findings=in_order(finding for each in plans for finding in _findings(each)),
        unchecked=tuple(
            Unchecked(address, f"{each.file}: {gap.reason}", gap.rules, cause=gap.addresses[0])
            for each in plans
            for gap in unchecked_groups(each.report)
            for address in gap.addresses
        ),
        warnings=tuple(f"{each.file}: {warning}" for each in plans for warning in each.report.warnings),
        rules=plans[0].report.rules,
        resource_count=sum(each.report.resource_count for each in plans),
        revision=plans[0].report.revision,
        not_covered=tuple(NotCovered(*entry) for entry in not_covered.most_common()),
    )


def _findings(plan: JudgedPlan) -> Iterator[Finding]:
    def path(file: str) -> str:
        return posixpath.normpath(posixpath.join(plan.source_folder, file))

    def place(location: Location | None) -> Location | None:
        return location and Location(path(location.file), location.line)

    for finding in plan.report.findings:
        yield replace(
            finding,
            message=f"{plan.file}: {finding.message}",
            key=f"{plan.file}: {finding.key}",
            cause=finding.cause and f"{plan.file}: {finding.cause}",
            location=place(finding.location) or Location(plan.file, 1),
            fix_location=place(finding.fix_location),
            changes=tuple(change._replace(file=path(change.file)) for change in finding.changes),
        )


def _summary(plans: Sequence[JudgedPlan]) -> str:
    failed = [each.file for each in plans if not each.report.passed]
    if not failed:
        return f"All {len(plans):,} plans passed."
    return f"{len(failed):,} of {len(plans):,} plans failed: {', '.join(failed)}."
