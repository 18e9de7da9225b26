"""The report as GitHub Actions' workflow commands, which become annotations. Users' text stays text."""

import posixpath

from policysvc.model.report import Report
from policysvc.render.summary import FindingGroup, by_cause, by_reason, excuses, first_few, summary_line
from policysvc.render.terminal import one_line, plain

_LIST_LINES = 5
_IN_MESSAGES = {ord(character): f"%{ord(character):02X}" for character in "%\n"}
_IN_PROPERTIES = _IN_MESSAGES | {ord(character): f"%{ord(character):02X}" for character in ":,"}


def render(report: Report, source_folder: str = "") -> str:
    """Write the commands.

    `source_folder` starts at the repository's top. The runner finds commands in any other line of users' text.
    """
    lines = [_annotation(entry, source_folder) for entry in by_cause(report.findings)]
    lines += [
        _command("notice", f"{', '.join(first_few(addresses, 3))}: {reason}", title="policysvc: unchecked")
        for reason, addresses in by_reason(report).items()
    ]
    lines += [_command("warning", warning, title="policysvc") for warning in report.warnings]
    if report.how_to_ask:
        lines.append(_command("notice", report.how_to_ask, title="policysvc: approval"))
    lines.append(summary_line(report))
    if report.url:
        lines.append(f"Report: {one_line(report.url)}")
    return "\n".join(lines) + "\n"


def _annotation(entry: FindingGroup, source_folder: str) -> str:
    finding = entry.finding
    properties = {"title": f"policysvc: {finding.rule}"}
    if finding.location:
        file = posixpath.normpath(posixpath.join(source_folder, finding.location.file))
        properties |= {"file": file, "line": str(finding.location.line)}
    paragraphs = (
        entry.headline,
        "\n".join(first_few(finding.evidence, _LIST_LINES)),
        finding.fix,
        *excuses(finding),
    )
    kind = "error" if finding.blocks else "notice" if finding.is_excused else "warning"
    return _command(kind, "\n\n".join(filter(None, paragraphs)), **properties)


def _command(kind: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={plain(value).translate(_IN_PROPERTIES)}" for name, value in properties.items())
    return f"::{kind} {listed}::{plain(message).translate(_IN_MESSAGES)}"
