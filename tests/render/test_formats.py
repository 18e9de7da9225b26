import json
from dataclasses import replace
from xml.etree import ElementTree

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from policysvc.model.location import Location
from policysvc.model.report import Finding, Level, Report, Rule, Unchecked, WaiverNote
from policysvc.render import markdown, sarif
from policysvc.render.formats import FORMATS
from policysvc.render.report_json import from_json

HOSTILE = "<script>x</script> [a](http://x.test) ![b](c) `d` ``` \x1b[2J\x00\ufffe\n# @team\rPassed: **e** &amp;"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def report_of(text):
    finding = Finding(
        rule=text,
        level=Level.SOFT_MANDATORY,
        addresses=(text,),
        message=text,
        fix=f"{text}\n\n{text}",
        evidence=(text,),
        location=Location(text, 3),
        source_line=text,
    )
    findings = (
        finding,
        replace(finding, level=Level.ADVISORY),
        replace(finding, waivers=(WaiverNote(text, text, text),)),
    )
    rules = (Rule(text, text, Level.SOFT_MANDATORY, text), Rule("silent", "Is silent", Level.ADVISORY, "built-in"))
    return Report(findings, (Unchecked(text, text),), (text,), rules, 2, "abc")


def rendered(name, text=HOSTILE):
    return FORMATS[name].render(report_of(text))


def test_json_reads_back_whole():
    document = json.loads(rendered("json"))
    assert from_json(document) == report_of(HOSTILE)
    assert document["summary"] == "Failed: 1 blocking, 1 advisory, 1 waived, 1 unchecked in 2 resources."


def test_users_text_cannot_steer_a_terminal():
    text = click.unstyle(rendered("text"))
    assert not {"\x1b", "\x00", "\r"} & set(text)
    assert "\x1b[2J" not in rendered("text")
    assert not any(line.startswith(("#", "Passed")) for line in text.splitlines())


def test_users_text_adds_no_markup_to_markdown():
    def tags(text):
        tokens = MARKDOWN.parse(rendered("markdown", text))
        inline = {child.type for token in tokens for child in token.children or ()}
        return [token.type for token in tokens], inline

    assert tags(HOSTILE) == tags("harmless")


@given(st.text("ab1 `*_[]()<>!#&;|~\\-+=.:/@$", min_size=1).map(str.strip).filter(bool))
def test_escaped_text_shows_as_it_was_written(text):
    opening, inline, _ = MARKDOWN.parse(markdown.escape(text))
    assert opening.type == "paragraph_open"
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    assert "".join(child.content for child in inline.children) == text


def test_markdown_fits_a_pull_request_comment():
    report = report_of("a" * 100)
    text = markdown.render(replace(report, findings=report.findings * 1000))
    assert len(text) < 65_536
    assert "more findings are in the JSON report" in text


def test_junit_is_well_formed_and_fails_only_what_blocks():
    suite = ElementTree.fromstring(rendered("junit").encode()).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["5", "1", "2"]
    assert suite.find("*/failure").get("message").startswith("<script>x</script>")


@pytest.mark.parametrize(
    ("location", "uri", "line"), [(Location("../m/a b.tf", 7), "m/a%20b.tf", 7), (None, "p.json", 1)]
)
def test_sarif_points_at_the_source_or_else_the_plan(location, uri, line):
    report = report_of("rule")
    report = replace(report, findings=tuple(replace(finding, location=location) for finding in report.findings))
    [run] = json.loads(sarif.render(report, "live", "p.json"))["runs"]
    assert [(r["ruleId"], r["level"], len(r["suppressions"])) for r in run["results"]] == [
        ("rule", "error", 0),
        ("rule", "warning", 0),
        ("rule", "note", 1),
    ]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    assert place == {"artifactLocation": {"uri": uri}, "region": region}


def test_sarif_has_what_github_requires():
    document = json.loads(sarif.render(report_of("rule")))
    [run] = document["runs"]
    assert document["$schema"].endswith("sarif-2.1.0.json")
    rules = run["tool"]["driver"]["rules"]
    assert rules
    assert all(rule[part]["text"] for rule in rules for part in ("shortDescription", "fullDescription", "help"))
    assert all(list(result["partialFingerprints"]) == ["primaryLocationLineHash"] for result in run["results"])
    waived = run["results"][2]
    assert waived["suppressions"][0]["justification"] in waived["message"]["text"]


def test_markdown_escapes_a_very_long_word():
    word = "a" * 300_000
    assert markdown.escape(f"{word} www.{word}") == f"{word} `www.{word}`"
