import html
import json
import re
from urllib.parse import urljoin, urlsplit

import pytest

from tests.service.pages.browser import PHONE
from tests.service.pages.samples import queues_everywhere
from tests.service.pages.visits import new_token, serious_faults
from tests.support.service import Service

NAMES = 2_000
WAIVERS = """
waiver {
  rule    = "name_reused_across_regions"
  address = "*[1999]"
  reason  = "Merging"
  owner   = "payments"
  expires = "2999-01-01"
}
waiver {
  rule    = "name_collision"
  address = "module.elsewhere.*"
  reason  = "Old"
  owner   = "another-team"
  expires = "2020-01-01"
}
"""


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def large(request, tmp_path_factory, tfe):
    """A service, and the path of a report with thousands of findings."""
    folder, config = tmp_path_factory.mktemp("large"), tmp_path_factory.mktemp("rules") / "policysvc.hcl"
    config.write_text(WAIVERS)
    settings = {"config": config}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    with Service(folder, tfe, **settings) as service:
        run = tfe.run(service, json.dumps(queues_everywhere(regions=2, names=NAMES)).encode())
        yield service, urlsplit(run.result["attributes"]["url"]).path


def text_of(service, path, **query):
    response = service.get(path, token=None, params=query)
    assert response.ok, response.text
    return html.unescape(response.text)


def ids_in(text):
    return re.findall(r"id <code>(\w+)</code>", text)


def test_the_pages_hold_each_finding_once_with_its_addresses_fix_and_waiver(large):
    service, report = large
    findings = {each["id"]: each for each in service.get(f"{report}/report.json", token=None).json()["findings"]}
    assert len(findings) == NAMES
    path = f"{report}/findings"
    while path:
        text = text_of(service, path)
        for finding in map(findings.pop, ids_in(text)):
            reasons = [waiver["reason"] for waiver in finding["waivers"]]
            wanted = [*finding["addresses"], *finding["fix"].split("\n\n")[:1], *reasons]
            assert [each for each in wanted if each not in text] == []
        link = re.search(r'href="([^"]+)" rel="next"', text)
        path = link and urljoin(path, link[1])
    assert findings == {}


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"q": " AWS_SQS_QUEUE.site1[1234] "}, 1),
        ({"q": "merging payments"}, 1),
        ({"state": "waived", "rule": ""}, 1),
        ({"q": "site0[1999]", "state": "blocking"}, 0),
        ({"q": "%"}, 0),
        ({"rule": "other"}, 0),
        ({"page": "999"}, 50),
    ],
)
def test_a_search_finds_what_it_names(large, query, count):
    service, report = large
    assert len(ids_in(text_of(service, f"{report}/findings", **query))) == count


@pytest.mark.parametrize("query", ["page=0", "page=x", "page=²", "state=red", "serach=a"])
def test_a_bad_query_is_refused(large, query):
    service, report = large
    assert service.get(f"{report}/findings?{query}").status_code == 400


def test_another_teams_waiver_comes_last_and_names_no_folder(large):
    service, report = large
    text = text_of(service, report)
    note = "The waiver of name_collision at policysvc.hcl:9 expired on 2020-01-01"
    assert text.index('id="findings"') < text.index('id="idle-waivers"') < text.index(note)
    assert "/policysvc.hcl" not in text + text_of(service, f"{report}/report.json")


def test_a_reader_goes_from_the_report_to_one_finding_and_the_download(page, large):
    service, report = large
    page.set_viewport_size(PHONE)
    page.goto(service.url + report)
    page.get_by_role("link", name="List and search all 2,000 findings").click()
    page.get_by_role("searchbox").fill("site0[1500]")
    page.get_by_role("button", name="Search").click()
    assert page.locator(".fix").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert serious_faults(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_bytes())["status"] == "failed"


def test_where_sign_in_is_required_the_list_and_the_download_need_it_too(tmp_path, tfe):
    with Service(tmp_path, tfe, require_sign_in="true") as service:
        run = tfe.run(service, json.dumps(queues_everywhere(regions=2, names=1)).encode())
        report = urlsplit(run.result["attributes"]["url"]).path
        tokens = [None, new_token(service, "viewer", organizations=["other"]), new_token(service, "viewer")]
        for path in (f"{report}/findings", f"{report}/report.json"):
            assert [service.get(path, token=token).status_code for token in tokens] == [401, 403, 200]
