"""Every patch of a report as one unified diff, for `git apply` or `patch -p1` in the repository's root."""

from policysvc.model.patch import Change, unified_diff
from policysvc.model.report import Report


def render(report: Report) -> str:
    """Join the patches, but for those of waived or approved findings. Of two edits of one line, the first wins."""
    taken: dict[str, list[Change]] = {}
    for changes in dict.fromkeys(finding.changes for finding in report.findings if not finding.is_excused):
        if not any(change.overlaps(other) for change in changes for other in taken.get(change.file, ())):
            for change in changes:
                taken.setdefault(change.file, []).append(change)
    return unified_diff(change for changes in taken.values() for change in changes)
