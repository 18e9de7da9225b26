"""The report as JUnit XML: a case for each finding, each silent rule and each cause of something unchecked."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from policysvc.model.report import Report
from policysvc.render.summary import excuses, first_few, unchecked_groups
from policysvc.render.terminal import plain


def render(report: Report) -> str:
    suite = Element("testsuite", name="policysvc")
    for finding in report.findings:
        case = _case(suite, finding.rule, ", ".join(first_few(finding.addresses, 3)) or finding.message)
        details = xml_text("\n".join(filter(None, (finding.message, *finding.evidence, finding.fix))))
        if finding.location:
            case.attrib |= {"file": xml_text(finding.location.file), "line": str(finding.location.line)}
        if finding.blocks:
            SubElement(case, "failure", type=finding.level.value, message=xml_text(finding.message)).text = details
        elif finding.is_excused:
            SubElement(case, "skipped", message=xml_text(excuses(finding)[0])).text = details
        else:
            SubElement(case, "system-out").text = details
    fired = {finding.rule for finding in report.findings}
    for rule in report.rules:
        if rule.name not in fired:
            _case(suite, rule.name, rule.title or rule.name)
    for gap in unchecked_groups(report):
        SubElement(_case(suite, "unchecked", gap.subject), "skipped", message=xml_text(gap.reason))

    counts = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()} | {"errors": "0"}
    SubElement(suite, "system-out").text = xml_text(
        "\n".join((*report.warnings, f"Revision {report.revision_and_commit}"))
    )
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def xml_text(text: str) -> str:
    """Make a text fit for XML. XML cannot hold control characters or these two non-characters, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", plain(text))


def _case(suite: Element, rule: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=xml_text(rule), name=xml_text(name))
