"""The report as SARIF 2.1.0."""

import hashlib
import json
import posixpath
from typing import Any
from urllib.parse import quote

from policysvc import __version__
from policysvc.model.report import Finding, Level, Report, Rule
from policysvc.render.summary import approval_line, unchecked_groups, waiver_line

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def render(report: Report, source_folder: str = "", plan_file: str = "plan.json") -> str:
    """Write the SARIF log. Code scanning wants a file for every result, so one without source points at the plan."""
    rules = {finding.rule: Rule(finding.rule, "", finding.level, "") for finding in report.findings}
    rules |= {rule.name: rule for rule in report.rules}
    notes = [*(f"{gap.subject} is unchecked: {gap.reason}" for gap in unchecked_groups(report)), *report.warnings]
    run = {
        "tool": {"driver": {"name": "policysvc", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "results": [_result(finding, source_folder, plan_file) for finding in report.findings],
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [{"level": "note", "message": _text(note)} for note in notes],
            }
        ],
        "properties": {"status": report.status, "revision": report.revision, "commit": report.commit},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    link = {"helpUri": rule.docs} if rule.docs and rule.docs.startswith(("https://", "http://")) else {}
    title = rule.title or rule.name
    return {
        "id": rule.name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": title},
        "help": _text(f"{title}. See {rule.docs}" if rule.docs else title),
        "defaultConfiguration": {"level": _level(rule.level)},
        **link,
    }


def _result(finding: Finding, source_folder: str, plan_file: str) -> dict[str, Any]:
    file = _path(source_folder, finding.location.file) if finding.location else plan_file
    line = finding.location.line if finding.location else 1
    location = {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(file, errors="replace")},
            "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
        },
        "logicalLocations": [{"fullyQualifiedName": address} for address in dict.fromkeys(finding.addresses)],
    }
    lines = [approval_line(finding.approval)] if finding.approval else map(waiver_line, finding.waivers)
    excuses = list(dict.fromkeys(lines))
    identity = json.dumps([finding.rule, finding.key, finding.name, finding.addresses or finding.message])
    return {
        "ruleId": finding.rule,
        # GitHub ignores suppressions, so the level and the message also say that a finding is excused.
        "level": "note" if excuses else _level(finding.level),
        "message": _text("\n\n".join(filter(None, [finding.message, *excuses, finding.fix]))),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": hashlib.sha256(identity.encode()).hexdigest()},
        "suppressions": [{"kind": "external", "justification": excuse} for excuse in excuses],
        **({"fixes": [_fix(finding, source_folder)]} if finding.changes else {}),
    }


def _fix(finding: Finding, source_folder: str) -> dict[str, Any]:
    by_file: dict[str, list[dict[str, Any]]] = {}
    for change in sorted(finding.changes):
        region = {"startLine": change.line, "startColumn": 1, "endLine": change.end, "endColumn": 1}
        replacement = {"deletedRegion": region, "insertedContent": {"text": "".join(change.added)}}
        by_file.setdefault(change.file, []).append(replacement)
    return {
        "description": _text(finding.fix.partition("\n\n")[0]),
        "artifactChanges": [
            {"artifactLocation": {"uri": quote(_path(source_folder, file), errors="replace")}, "replacements": each}
            for file, each in by_file.items()
        ],
    }


def _path(source_folder: str, file: str) -> str:
    return posixpath.normpath(posixpath.join(source_folder, file))


def _level(level: Level) -> str:
    return "warning" if level is Level.ADVISORY else "error"


def _text(text: str) -> dict[str, str]:
    """Make a SARIF message. SARIF reads `[text](target)` as a link even in plain text."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]") if "](" in text else text}
