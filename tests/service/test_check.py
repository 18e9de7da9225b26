"""`POST /v1/check`, the API token, and the metrics."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.service import API_TOKEN, Service
from tests.support.tfe import case_files

FAILING, SOURCE = case_files("collision_s3_bucket_two_regions")
PASSING, _ = case_files("clean_credentials_from_variables")


@pytest.mark.parametrize(
    "options",
    [
        {"data": FAILING, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": FAILING, "headers": {"Content-Type": "multipart/form-data"}},
        {"data": gzip.compress(FAILING), "headers": {"Content-Encoding": "gzip"}},
        {"data": gzip.compress(FAILING)},
        {"data": FAILING.decode().encode("utf-16")},
        {"data": iter([FAILING[:999], FAILING[999:]])},
        {"files": {"plan": gzip.compress(FAILING)}},
        {"files": {"plan": (None, FAILING)}},
    ],
    ids=["curl", "no boundary", "gzip", "bare gzip", "utf-16", "chunked", "part", "field"],
)
def test_every_way_of_sending_a_plan_gives_one_report(service, options):
    response = service.post("/v1/check", **options)
    assert (response.status_code, response.json()["status"]) == (200, "failed")
    assert response.json() == service.post("/v1/check", data=FAILING).json()


def test_source_gives_locations(service):
    report = service.post("/v1/check", files={"plan": FAILING, "source": SOURCE}).json()
    assert all(finding["location"]["file"].endswith(".tf") for finding in report["findings"])


def test_fail_makes_only_a_failed_report_422(service):
    assert [service.post("/v1/check?fail=true", data=plan).status_code for plan in (FAILING, PASSING)] == [422, 200]


@pytest.mark.parametrize(
    ("name", "media_type"),
    [
        ("text", "text/plain"),
        ("markdown", "text/markdown"),
        ("sarif", "application/sarif"),
        ("junit", "application/xml"),
    ],
)
def test_formats(service, name, media_type):
    response = service.post(f"/v1/check?format={name}", data=FAILING)
    assert response.headers["Content-Type"].startswith(media_type)
    assert "name_collision" in response.text
    assert "\x1b" not in response.text


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        ("", {"data": b""}, "empty"),
        ("", {"data": b"[" * 100_000}, "nested"),
        ("?fail=yes", {"data": FAILING}, "true, false"),
        ("?fail", {"data": FAILING}, "true, false"),
        ("?fial=true", {"data": FAILING}, "no parameter 'fial'"),
        ("?format=yaml", {"data": FAILING}, "sarif"),
        ("", {"files": {"plan": FAILING, "sources": SOURCE}}, "-F source=@"),
        ("", {"files": {"plan": FAILING, "source": b"text"}}, "tar.gz"),
    ],
)
def test_bad_input_is_a_400_with_the_cause(service, query, options, cause):
    response = service.post(f"/v1/check{query}", **options)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_organization_consults_the_ledger(tfe, service):
    plan, _ = case_files("lambda_all_regions_fixed")
    tfe.run(service, plan, organization_name="consulted", workspace_name="holder")

    def rules(query):
        return {finding["rule"] for finding in service.post(f"/v1/check?{query}", data=plan).json()["findings"]}

    assert "name_taken" in rules("organization=consulted&workspace=other")
    assert "name_taken" not in rules("organization=consulted&workspace=holder") | rules("workspace=other")


@pytest.mark.parametrize("route", ["POST /v1/check", "GET /v1/runs", "GET /runs", "GET /metrics"])
@pytest.mark.parametrize("token", [None, "wrong", "é"])
def test_routes_need_the_token(service, route, token):
    response = service.request(*route.split(), token=token)
    assert (response.status_code, response.json()["error"]["code"]) == (401, "bad_token")


def test_basic_password_reads_and_does_nothing_else(service):
    assert service.get("/runs", token=None, auth=("anyone", API_TOKEN)).status_code == 200
    assert service.post("/v1/check", token=None, auth=("anyone", API_TOKEN), data=PASSING).status_code == 401


def test_without_secrets_only_local_checks_are_served(tmp_path, tfe):
    with Service(tmp_path, tfe, hmac_key=None, api_token=None) as service:
        assert service.post("/v1/check", token=None, data=PASSING).status_code == 200
        for headers in ({"Host": "policy.example"}, {"X-Forwarded-For": "192.0.2.1"}, {"Origin": "http://a.example"}):
            assert service.post("/v1/check", token=None, data=PASSING, headers=headers).status_code == 401
        assert tfe.send(service, tfe.new_run(PASSING), key="").json()["error"]["code"] == "no_hmac_key"


def test_metrics_add_up_across_processes(service):
    def counts():
        return [
            service.metric("policysvc_judge_seconds_count"),
            service.metric("policysvc_verdicts_total", entry="check", status="failed"),
            service.metric("policysvc_findings_total", rule="name_collision"),
        ]

    before = counts()
    with ThreadPoolExecutor(4) as clients:
        list(clients.map(lambda _: service.post("/v1/check", data=FAILING), range(8)))
    assert counts() == [count + 8 for count in before]


def test_unknown_route_and_method_have_the_error_shape(service):
    assert service.get("/nowhere").json()["error"]["code"] == "not_found"
    assert service.get("/v1/check").json()["error"]["code"] == "method_not_allowed"
