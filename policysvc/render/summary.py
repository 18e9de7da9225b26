"""The words that every format shares."""

from collections.abc import Iterable
from typing import NamedTuple

from policysvc.model.report import ApprovalNote, Finding, Report, Unchecked, WaiverNote, not_judged

_GAP_ADDRESSES = 3
_TYPES_NOT_COVERED = 6


class FindingGroup(NamedTuple):
    """The findings of one cause. The first stands for all."""

    finding: Finding
    others: tuple[Finding, ...] = ()

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(address for each in (self.finding, *self.others) for address in each.addresses))

    @property
    def headline(self) -> str:
        more = f" {counted(len(self.others), 'more finding')} with the same cause." if self.others else ""
        return self.finding.message + more

    @property
    def also(self) -> list[str]:
        """The first sentence of each other finding."""
        return [
            ("" if other.rule == self.finding.rule else f"{other.rule}: ") + other.message.partition(". ")[0]
            for other in self.others
        ]


def by_cause(findings: Iterable[Finding]) -> list[FindingGroup]:
    """Group findings by cause, in the order of each cause's first finding.

    Waived and approved findings stand apart from the rest.
    """
    groups: dict[object, list[Finding]] = {}
    for position, finding in enumerate(findings):
        groups.setdefault((finding.cause or position, finding.waivers, finding.approval), []).append(finding)
    return [FindingGroup(first, tuple(others)) for first, *others in groups.values()]


def summary_line(report: Report, *, is_enforced: bool = True) -> str:
    """Return the verdict in a line, such as `Failed: 2 blocking, 1 advisory, 3 unchecked in 40 resources.`"""
    counts = {
        "blocking" if is_enforced else "would block": sum(finding.blocks for finding in report.findings),
        "advisory": sum(not finding.blocks and not finding.is_excused for finding in report.findings),
        "approved": sum(finding.approval is not None for finding in report.findings),
        "waived": sum(finding.waived for finding in report.findings),
    }
    parts = [f"{count} {kind}" for kind, count in counts.items() if count] or ["no findings"]
    gaps = {"unchecked": len(unchecked_groups(report)), "not covered": sum(entry.count for entry in report.not_covered)}
    parts += [f"{count} {kind}" for kind, count in gaps.items() if count]
    asked = f" The preflight asked about {counted(report.preflight.asked, 'new object')}." if report.preflight else ""
    return f"{report.status.capitalize()}: {', '.join(parts)} in {counted(report.resource_count, 'resource')}.{asked}"


def not_covered_line(report: Report) -> str:
    types = first_few((f"{entry.type} ({entry.count:,})" for entry in report.not_covered), _TYPES_NOT_COVERED)
    return f"policysvc does not know what must be unique in these types, so it would miss a clash: {', '.join(types)}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def badge(finding: Finding) -> str:
    if finding.approval:
        return "APPROVED"
    return "WAIVED" if finding.waived else "FAIL" if finding.blocks else "WARN"


def waiver_line(note: WaiverNote) -> str:
    return f"{note.reason} ({note.owner}, until {note.expires})"


def approval_line(note: ApprovalNote) -> str:
    return f"Approved by {note.approved_by}: {note.reason}"


def excuses(finding: Finding) -> list[str]:
    """Return why a finding does not block, each reason as a sentence that stands alone."""
    waived = [f"Waived: {waiver_line(note)}" for note in finding.waivers]
    return [approval_line(finding.approval)] if finding.approval else waived


class UncheckedGroup(NamedTuple):
    """What one cause left unchecked."""

    addresses: tuple[str, ...]
    reason: str
    rules: tuple[str, ...]

    @property
    def subject(self) -> str:
        return ", ".join(first_few(self.addresses, _GAP_ADDRESSES))


def unchecked_groups(report: Report) -> list[UncheckedGroup]:
    """Group what is unchecked by cause, less what a blocking finding already says."""
    told = {finding.message for finding in report.findings if finding.unknown and finding.blocks}
    groups: dict[tuple[str, str], list[Unchecked]] = {}
    for entry in report.unchecked:
        if not_judged(entry.address, entry.reason) not in told:
            groups.setdefault((entry.reason, entry.cause or entry.address), []).append(entry)
    return [
        UncheckedGroup(
            tuple(each.address for each in entries), reason, tuple(sorted({r for each in entries for r in each.rules}))
        )
        for (reason, _), entries in groups.items()
    ]


def by_reason(report: Report) -> dict[str, list[str]]:
    addresses: dict[str, list[str]] = {}
    for gap in unchecked_groups(report):
        addresses.setdefault(gap.reason, []).extend(gap.addresses)
    return addresses


def first_few(items: Iterable[str], limit: int) -> list[str]:
    """Return at most `limit` lines. The last counts whatever does not fit."""
    items = list(items)
    return items if len(items) <= limit else [*items[: limit - 1], f"and {len(items) - limit + 1:,} more"]
