from datetime import datetime

import pytest
from werkzeug.exceptions import NotFound

from policysvc.model.report import Level, Unchecked
from policysvc.service.web.manual import rule_page
from policysvc.service.web.pages.report import report_page, without_folders
from tests.service.pages.samples import RUN, finding, report_of

pytestmark = pytest.mark.usefixtures("in_request")


@pytest.mark.parametrize(
    "render",
    [
        lambda: report_page(report_of(), None, RUN),
        lambda: rule_page("alias_unused"),
    ],
)
def test_a_page_allows_no_script_and_keeps_its_url_to_itself(render):
    headers = render().headers
    assert headers["Content-Type"] == "text/html; charset=utf-8"
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")


@pytest.mark.parametrize("status", ["queued", "running"])
def test_a_run_without_a_verdict_reloads(status):
    response = report_page(None, None, RUN | {"status": status})
    assert response.headers["Refresh"] == "3"
    assert f"<h1>{status.capitalize()}</h1>" in response.get_data(as_text=True)


def test_a_run_that_could_not_be_judged_says_why_and_stays_still():
    response = report_page(None, None, RUN | {"error": "OPA did not answer."})
    assert "<h1>Could not be judged</h1>" in response.get_data(as_text=True)
    assert "OPA did not answer." in response.get_data(as_text=True)
    assert "Refresh" not in response.headers


def test_an_address_is_set_apart_only_where_it_stands_whole():
    text = report_page(
        report_of(finding(message="a.b, not a.bc or module.m.a.b or a.b[0], is a.b.")), None, RUN
    ).get_data(as_text=True)
    assert "<code>a.b</code>, not a.bc or module.m.a.b or a.b[0], is <code>a.b</code>." in text


def test_characters_that_reorder_text_or_cannot_be_encoded_are_spelt_out():
    text = report_page(report_of(finding(message="a\u202eb\ud800")), None, RUN).get_data(as_text=True)
    assert r"a\u202eb\ud800" in text


@pytest.mark.parametrize("url", ["javascript:void(0)", " JavaScript:void(0)", "java\nscript:void(0)", "data:,void"])
def test_only_web_links_become_links(url):
    run = RUN | {"run_url": url, "report_url": url}
    assert "void" not in report_page(report_of(finding(docs=url)), None, run).get_data(as_text=True)


@pytest.mark.parametrize("moment", ["2026-03-02T09:41", "2026-03-02T11:41+02:00"])
def test_times_are_shown_in_utc(moment):
    run = RUN | {"created_at": datetime.fromisoformat(moment)}
    assert "2026-03-02 09:41 UTC" in report_page(report_of(), None, run).get_data(as_text=True)


@pytest.mark.parametrize("name", ["no_such_rule", "../../README", "", "alias_unused\0"])
def test_an_unknown_rule_has_no_page(name):
    with pytest.raises(NotFound):
        rule_page(name)


def test_an_advisory_finding_is_not_under_a_blocking_badge():
    report = report_of(finding(message="stops", cause="c"), finding(message="warns", cause="c", level=Level.ADVISORY))
    groups = report_page(report, None, RUN).get_data(as_text=True).split('<article class="card group ')[1:]
    assert [(group.partition('"')[0], "warns" in group) for group in groups] == [
        ("blocking", False),
        ("advisory", True),
    ]


def test_what_could_not_be_judged_is_not_counted_as_judged():
    unchecked = (Unchecked("a.b", "one"), Unchecked("a.b", "two"), Unchecked("a.c", "one"))
    text = report_page(report_of(unchecked=unchecked, resource_count=8), None, RUN).get_data(as_text=True)
    assert "1 rule ran on 8 resources, and could not fully judge 2 addresses." in text


@pytest.mark.parametrize(
    "note",
    [
        "The waiver of r at {}policysvc.hcl:3 (owner a/b) covers no finding in this plan.",
        "The rule block at {}policysvc.hcl:12 (and 2 more) was left out.",
    ],
)
@pytest.mark.parametrize("folder", ["/etc/our rules/", "conf/", ""])
def test_a_stored_note_loses_its_folder(note, folder):
    assert without_folders(note.format(folder)) == note.format("")
