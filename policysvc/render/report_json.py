"""The report as JSON. Users' scripts read this and the service stores it, so fields are only ever added.

A new field needs a migration that adds it to the stored reports.
"""

from typing import Any

from policysvc.model.location import Location
from policysvc.model.patch import Change
from policysvc.model.preflight import Preflight
from policysvc.model.report import (
    ApprovalNote,
    Finding,
    Level,
    NotCovered,
    OnUnknown,
    Report,
    Rule,
    Unchecked,
    WaiverNote,
)
from policysvc.render.summary import UncheckedGroup, summary_line, unchecked_groups


def to_json(report: Report, *, with_changes: bool = False) -> dict[str, Any]:
    """Convert a report. `with_changes` adds what is needed to make every other format from the result."""
    return {
        "status": report.status,
        "summary": summary_line(report),
        "findings": [
            _finding_to_json(finding)
            | ({"changes": [each._asdict() for each in finding.changes]} if with_changes else {})
            for finding in report.findings
        ],
        "unchecked": [_gap_to_json(gap) for gap in unchecked_groups(report)],
        "not_covered": [dict(vars(entry)) for entry in report.not_covered],
        "preflight": dict(vars(report.preflight)) if report.preflight else None,
        "warnings": list(report.warnings),
        "rules": [_rule_to_json(rule) for rule in report.rules],
        "resource_count": report.resource_count,
        "revision": report.revision,
        "commit": report.commit,
        "report_url": report.url,
        "how_to_ask": report.how_to_ask,
    }


def from_json(document: dict[str, Any]) -> Report:
    return Report(
        findings=tuple(map(_finding_from_json, document["findings"])),
        unchecked=tuple(
            Unchecked(address, entry["reason"], tuple(entry["rules"]), cause=entry["address"])
            for entry in document["unchecked"]
            for address in entry["addresses"]
        ),
        warnings=tuple(document["warnings"]),
        rules=tuple(map(_rule_from_json, document["rules"])),
        resource_count=document["resource_count"],
        revision=document["revision"],
        commit=document["commit"],
        not_covered=tuple(NotCovered(**entry) for entry in document["not_covered"]),
        preflight=Preflight(**document["preflight"]) if document["preflight"] else None,
        url=document["report_url"],
        how_to_ask=document["how_to_ask"],
    )


def _rule_to_json(rule: Rule) -> dict[str, Any]:
    return {
        "name": rule.name,
        "title": rule.title,
        "level": rule.level.value,
        "origin": rule.origin,
        "docs": rule.docs,
        "on_unknown": rule.on_unknown.value,
    }


def _rule_from_json(item: dict[str, Any]) -> Rule:
    on_unknown = OnUnknown(item["on_unknown"])
    return Rule(item["name"], item["title"], Level(item["level"]), item["origin"], item["docs"], on_unknown=on_unknown)


def _change_from_json(item: dict[str, Any]) -> Change:
    return Change(
        item["file"], item["line"], tuple(item["removed"]), tuple(item["added"]), item["before"], item["after"]
    )


def _gap_to_json(gap: UncheckedGroup) -> dict[str, Any]:
    return {
        "address": gap.addresses[0],
        "addresses": list(gap.addresses),
        "reason": gap.reason,
        "rule": gap.rules[0] if gap.rules else None,
        "rules": list(gap.rules),
    }


def _finding_to_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "rule": finding.rule,
        "level": finding.level.value,
        "waived": finding.waived,
        "addresses": list(finding.addresses),
        "message": finding.message,
        "fix": finding.fix,
        "cause": finding.cause,
        "patch": finding.patch,
        "fix_location": _location_to_json(finding.fix_location),
        "location": _location_to_json(finding.location),
        "source_line": finding.source_line,
        "evidence": list(finding.evidence),
        "docs": finding.docs,
        "name": finding.name,
        "new": finding.new,
        "unknown": finding.unknown,
        "waivers": [dict(vars(note)) for note in finding.waivers],
        "approval": finding.approval and dict(vars(finding.approval)),
    }


def _location_to_json(location: Location | None) -> dict[str, Any] | None:
    return {"file": location.file, "line": location.line} if location else None


def _finding_from_json(item: dict[str, Any]) -> Finding:
    return Finding(
        id=item["id"],
        cause=item["cause"],
        patch=item["patch"],
        changes=tuple(map(_change_from_json, item.get("changes", ()))),
        fix_location=Location(**item["fix_location"]) if item["fix_location"] else None,
        rule=item["rule"],
        level=Level(item["level"]),
        addresses=tuple(item["addresses"]),
        message=item["message"],
        fix=item["fix"],
        evidence=tuple(item["evidence"]),
        location=Location(**item["location"]) if item["location"] else None,
        source_line=item["source_line"],
        docs=item["docs"],
        name=item["name"],
        new=item["new"],
        unknown=item["unknown"],
        waivers=tuple(WaiverNote(**note) for note in item["waivers"]),
        approval=ApprovalNote(**item["approval"]) if item["approval"] else None,
    )
