from dataclasses import replace

import pytest

from benchmarks.plans import grown_plan
from policysvc.model.location import Location
from policysvc.model.report import Unchecked, WaiverNote
from policysvc.render.overview import overview
from tests.service.pages.browser import DESKTOP, PHONE, served
from tests.service.pages.samples import RUN, finding, judged_case, report_of
from tests.service.pages.visits import new_name, run_case, serious_faults
from tests.support.cases import check_document


@pytest.fixture(scope="module")
def lambdas(opa):
    with served(*judged_case(opa, "lambda_all_regions")) as base:
        yield base


def test_the_report_is_one_request_and_opens_on_the_verdict_and_a_fix(page, lambdas):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{lambdas}/reports/1")
    assert requested == [f"{lambdas}/reports/1"]
    assert page.inner_text("h1") == "Failed"
    assert "13 findings block this run." in page.inner_text(".hero")
    first = page.locator(".finding").first
    assert 'resource "aws_lambda_function" "helloworld"' in first.locator(".source").inner_text()
    assert first.locator(".fix").is_visible()
    assert page.locator(".picture:visible .crossing.blocking").count() == 12


def test_folded_findings_open_without_script(page):
    findings = [finding(message=f"fault {number}", cause=f"cause {number}") for number in range(12)]
    with served(report_of(*findings), None) as base:
        page.goto(f"{base}/reports/1")
    assert page.locator(".finding:visible").count() == 3
    page.get_by_text("9 more findings").click()
    assert page.locator(".finding:visible").count() == 12


def test_the_colours_follow_the_readers_scheme(page, lambdas):
    page.goto(f"{lambdas}/reports/1")
    for scheme, colour in (("light", "rgb(246, 247, 250)"), ("dark", "rgb(14, 17, 23)")):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == colour


def test_links_lead_from_a_report_to_a_rule_under_a_path_prefix(page, lambdas):
    page.goto(f"{lambdas}/reports/1")
    page.locator(".group", has_text="cross_region_reference").get_by_text("About this rule").click()
    page.wait_for_url(f"{lambdas}/docs/rules/cross_region_reference.md")
    assert page.inner_text("h1") == "cross_region_reference"
    assert "ignore_types" in page.inner_text("table")


@pytest.mark.parametrize("path", ["reports/1", "docs/rules/name_collision.md"])
def test_nothing_is_wider_than_a_phone(page, lambdas, path):
    page.set_viewport_size(PHONE)
    page.goto(f"{lambdas}/{path}")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_labels_stay_inside_their_boxes(page, lambdas, viewport):
    page.set_viewport_size(viewport)
    page.goto(f"{lambdas}/reports/1")
    spare = page.locator(".picture:visible .box").evaluate_all(
        """boxes => boxes.map(box => {
            const [label, detail] = [box.querySelector('.label'), box.querySelector('.detail')];
            const [note, width] = [box.querySelector('.note'), box.querySelector('rect').getBBox().width];
            const end = text => text.getBBox().x + text.getBBox().width;
            return Math.min(width - end(label), (note ? note.getBBox().x : width) - end(detail));
        })"""
    )
    assert min(spare) > 0


def test_ten_thousand_resources_and_findings_take_a_few_screens(page, opa):
    checked = check_document(opa, grown_plan(10_000, same_name=True))
    inventory = checked.subject.inventory
    each = [finding(addresses=(resource.address,), name=resource.address) for resource in inventory.resources]
    report = replace(checked.report, findings=(*checked.report.findings, *each))
    with served(report, overview(report, inventory)) as base:
        page.goto(f"{base}/reports/1")
        assert "10,001 findings block this run." in page.inner_text(".hero")
        assert page.evaluate("document.documentElement.scrollHeight") < 4 * DESKTOP["height"]
        assert page.evaluate("document.querySelectorAll('*').length") < 5_000


def test_users_text_stays_text_everywhere(page):
    text = "\"'></title></pre><q>x</q>&amp;"
    one = finding(rule=text, addresses=(text,) * 9, message=text, fix=f"{text}\n\n{text}", evidence=(text,) * 9)
    one = replace(one, location=Location(text, 1), source_line=text, docs=f"https://example.com/{text}")
    waived = replace(one, waivers=(WaiverNote(text, text, text),))
    report = report_of(*[one] * 201, waived, unchecked=(Unchecked(text, text),), warnings=(text,), revision=text)
    node = {"label": text, "account": "", "actions": {}, "count": 1, "state": "blocking", "rules": [text]}
    row = {"name": text, "type": text, "rule": text, "state": "blocking", "counts": [1]}
    summary = {
        "providers": [node],
        "regions": [node | {"flagged": 1, "types": [text], "type_count": 1}],
        "links": [node | {"provider": 0, "region": 0}],
        "routes": [dict.fromkeys(("provider", "account", "region"), text) | {"count": 1, "deleted": 0}],
        "omitted_routes": 0,
        "crossings": [],
        "names": {"regions": [text], "rows": [row], "omitted": 0},
    }
    run = RUN | dict.fromkeys(("organization", "workspace", "run_id", "run_url", "stage", "error"), text)
    with served(report, summary, run | {"rules": [text]}) as base:
        page.goto(f"{base}/reports/1")
        assert page.locator("q").count() == 0
        assert page.inner_text("#notes").endswith(text)


@pytest.mark.parametrize(
    "case", ["lambda_all_regions", "account_modules_swapped_providers", "azure_long_names_collide"]
)
def test_on_a_phone_the_first_fix_is_on_the_first_screen(page, tfe, service, case):
    page.set_viewport_size(PHONE)
    page.goto(run_case(tfe, service, case, new_name())[1])
    assert page.locator(".fix").first.bounding_box()["y"] < PHONE["height"] - 60
    assert serious_faults(page) == []
