"""The results of a test run, and their text for a terminal and for CI."""

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from xml.etree import ElementTree

import click

from policysvc.render.terminal import one_line

LEGEND = "(- expected, + got)"


class CaseStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class CaseResult:
    group: str  # a Rego package, or "fixtures"
    name: str
    place: str
    status: CaseStatus
    seconds: float = 0
    details: tuple[str, ...] = ()  # lines that start with "- " or "+ " are a diff


@dataclass(frozen=True)
class FileCoverage:
    file: str
    covered: frozenset[int]
    missed: frozenset[int]


@dataclass
class Results:
    cases: list[CaseResult] = field(default_factory=list)
    coverage: list[FileCoverage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def count(self, status: CaseStatus) -> int:
        return sum(case.status is status for case in self.cases)


def percent(files: list[FileCoverage]) -> int:
    """Return the share of lines that ran, rounded down so that 100 means every line."""
    covered, missed = sum(len(file.covered) for file in files), sum(len(file.missed) for file in files)
    return 100 * covered // (covered + missed) if covered + missed else 0


_LABELS = {
    CaseStatus.PASSED: ("ok  ", "green"),
    CaseStatus.FAILED: ("FAIL", "red"),
    CaseStatus.SKIPPED: ("skip", "yellow"),
}
_DIFF_COLOURS = {"- ": "red", "+ ": "green"}


def as_text(results: Results, *, verbose: bool) -> str:
    blocks = [
        _case_text(case) for case in results.cases if verbose or case.details or case.status is not CaseStatus.PASSED
    ]
    blocks += [f"{click.style('warning:', fg='yellow')} {one_line(warning)}" for warning in results.warnings]
    if results.coverage:
        blocks.append(f"coverage {percent(results.coverage)}%")
        blocks += [
            one_line(f"  {file.file}: not run: {_ranges(file.missed)}") for file in results.coverage if file.missed
        ]
    tally = ", ".join(f"{results.count(status)} {status}" for status in CaseStatus if results.count(status))
    blocks.append(click.style(tally, fg="red" if results.count(CaseStatus.FAILED) else "green", bold=True))
    return "\n".join(blocks)


def as_junit(results: Results) -> str:
    root = ElementTree.Element("testsuites", _tally("policysvc test", results))
    for group, members in groupby(results.cases, lambda case: case.group):
        cases = list(members)
        suite = ElementTree.SubElement(root, "testsuite", _tally(group, Results(cases)))
        for case in cases:
            names = {"classname": _xml(group), "name": _xml(case.name), "file": _xml(case.place)}
            element = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
            if case.status is CaseStatus.FAILED:
                failure = ElementTree.SubElement(element, "failure", message=_xml(f"failed at {case.place}"))
                failure.text = "\n".join(map(_xml, case.details))
            elif case.status is CaseStatus.SKIPPED:
                ElementTree.SubElement(element, "skipped")
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True)


def _case_text(case: CaseResult) -> str:
    label, colour = _LABELS[case.status]
    place = click.style(one_line(case.place), dim=True)
    lines = [f"{click.style(label, fg=colour, bold=True)} {one_line(case.name)}  {place}"]
    lines += [click.style(f"     {one_line(line)}", fg=_DIFF_COLOURS.get(line[:2])) for line in case.details]
    return "\n".join(lines) + ("\n" if case.details else "")


def _ranges(lines: frozenset[int]) -> str:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]))
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def _tally(name: str, results: Results) -> dict[str, str]:
    return {
        "name": _xml(name),
        "tests": str(len(results.cases)),
        "failures": str(results.count(CaseStatus.FAILED)),
        "skipped": str(results.count(CaseStatus.SKIPPED)),
    }


def _xml(text: str) -> str:
    return one_line(text).translate({0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"})
