import re
import time
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from policysvc.service.openapi import api_document
from tests.service.console.sites import CLASH, section, words


def test_pages_hold_every_run_once_though_their_times_are_equal(site):
    now, ids = time.time(), [f"run-{number:03}" for number in range(101)]
    for id in ids:
        site.store(id, created_at=now)
    site.store("run-elsewhere", "other")
    pages = site.pages("/runs", workspace="app")
    assert sorted(re.findall(r"run-\w+", " ".join(section(page, "runs") for page in pages))) == ids
    assert "50 runs on this page. There are more." in words(pages[0])
    assert "1 run on this page, which is the last." in words(pages[2])
    assert sorted(site.run_ids(workspace="app", limit=40)) == ids
    assert "past the end of the list" in site.page("/runs", after="purged")


def test_filters_take_any_case_spaces_and_stars(site):
    site.store("run-A", "ws01", "failed", {"name_collision": True})
    site.store("run-B", "WS02", rules={"alias_unused": False}, speculative=True)
    site.store("run-C", "ws_1", "failed", error="No plan.")
    expected = [
        ({"workspace": "ws0*"}, "BA"),
        ({"workspace": " Ws02 "}, "B"),
        ({"workspace": "ws_1"}, "C"),
        ({"workspace": "ws"}, ""),
        ({"workspace": "%"}, ""),
        ({"organization": site.organization.upper()}, "CBA"),
        ({"run_id": "RUN-a"}, "A"),
        ({"rule": "Name_*"}, "A"),
        ({"status": "Failed"}, "CA"),
        ({"status": "unjudged"}, "C"),
        ({"speculative": "true"}, "B"),
        ({"speculative": "false"}, "CA"),
        ({"q": "COLLISION"}, "A"),
        ({"q": f"{site.organization} / ws0"}, "BA"),
    ]
    assert [(query, "".join(id[-1] for id in site.run_ids(**query))) for query, _ in expected] == expected


def test_a_day_counts_whole_and_a_time_keeps_its_zone(site):
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=3)
    for id, seconds in (("before", -1), ("first", 0), ("last", 86_399), ("after", 86_400)):
        site.store(id, created_at=midnight.timestamp() + seconds)
    day = midnight.date().isoformat()
    assert site.run_ids(since=day, until=day) == ["last", "first"]
    assert site.run_ids(until=f"{day}T02:00+02:00") == ["before"]
    assert site.run_ids(since=f"{day} 23:59 UTC") == ["after", "last"]
    assert (site.run_ids(since="1d"), len(site.run_ids(since="5d", until="24h"))) == ([], 4)


@pytest.mark.parametrize(
    "query", ["since=yesterday", "since=1d&until=2d", "delivery=lost", "q=a%00", "workspaec=a", "limit=0"]
)
def test_a_bad_filter_is_named(site, query):
    response = site.service.get(f"/v1/runs?{query}")
    assert response.status_code == 400
    assert query.partition("=")[0] in response.json()["error"]["message"]


def test_an_empty_list_says_why(site):
    assert "No run in your scope in the last" in words(site.page("/runs"))
    site.store("run-1", "shop-production")
    for query in ({"organization": "other"}, {"delivery": "refused"}, {"until": "2020-01-01"}):
        assert "No run in your scope matches these filters." in words(site.page("/runs", **query))
    assert '<a href="?workspace=%2Ashop%2A">Look for parts too</a>' in site.page("/runs", workspace="shop")


def test_a_verdict_that_tfe_never_received_stands_out(site):
    delivered = site.task("app", CLASH)
    refused = site.task("app", faults={"api/callback": [404] * 3})
    site.store("run-lost", delivery="unreachable")
    site.store("run-sending", delivery=None)
    site.verdict("app", "job-1", CLASH)
    assert site.run_ids(delivery="delivered") == [delivered]
    assert site.run_ids(delivery="undelivered") == ["run-lost", refused]
    assert site.run_ids(delivery="pending") == ["run-sending"]
    marks = {
        id: re.findall("TFE never received it|Not delivered yet", section(site.page("/runs", run_id=id), "runs"))
        for id in site.run_ids()
    }
    never = ["TFE never received it"]
    assert marks == {
        delivered: [],
        "job-1": [],
        refused: never,
        "run-lost": never,
        "run-sending": ["Not delivered yet"],
    }
    assert refused in section(site.page("/"), "undelivered")
    [run] = site.listed("/v1/runs", "runs", run_id=delivered)
    jsonschema.validate(run, api_document()["components"]["schemas"]["Run"])
    assert run["blocking_rules"] == ["name_collision"]


def test_pre_plan_and_speculative_runs_are_marked(site):
    early = section(site.page("/runs", run_id=site.task("app", stage="pre_plan")), "runs")
    assert "nothing checked" in early
    assert "passed" not in early
    assert "speculative" in section(site.page("/runs", run_id=site.task("app", is_speculative=True)), "runs")
    assert "speculative" not in section(site.page("/runs", run_id=site.task("app")), "runs")


def test_only_web_links_become_links(site):
    site.store("run-1", run_url="javascript:void(0)")
    assert "void" not in site.page("/runs")
