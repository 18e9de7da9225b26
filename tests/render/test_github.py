from policysvc.model.location import Location
from policysvc.model.report import Finding, Level, Report, Unchecked, WaiverNote
from policysvc.render import github


def test_findings_become_annotations_and_users_text_stays_text():
    text = "100%0A\r\n::stop-commands::x"
    findings = (
        Finding("taken", Level.SOFT_MANDATORY, (), text, "Rename it.", location=Location("../a,b::c\n.tf", 3)),
        Finding("odd", Level.ADVISORY, (), "Odd.", evidence=("Because.",)),
        Finding("old", Level.SOFT_MANDATORY, (), "Old.", waivers=(WaiverNote("known", "ops", "2030-01-01"),)),
    )
    report = Report(
        findings, (Unchecked("a.b", text),), (text,), (), 1, "r", url="https://policy.example.com/reports/k"
    )
    escaped = "100%250A\\r%0A::stop-commands::x"
    assert github.render(report, "live/prod").splitlines() == [
        f"::error title=policysvc%3A taken,file=live/a%2Cb%3A%3Ac%0A.tf,line=3::{escaped}%0A%0ARename it.",
        "::warning title=policysvc%3A odd::Odd.%0A%0ABecause.",
        "::notice title=policysvc%3A old::Old.%0A%0AWaived: known (ops, until 2030-01-01)",
        f"::notice title=policysvc%3A unchecked::a.b: {escaped}",
        f"::warning title=policysvc::{escaped}",
        "Failed: 1 blocking, 1 advisory, 1 waived, 1 unchecked in 1 resource.",
        "Report: https://policy.example.com/reports/k",
    ]
