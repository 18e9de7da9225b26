"""The run task route and its callbacks, against a running service."""

import json
import uuid

import pytest

from policysvc.service.tfe.simulation import pack
from policysvc.service.tfe.task import RUN_TASK_HEADER, sign
from tests.support.service import HMAC_KEY, wait_until
from tests.support.tfe import CASES, Tfe, callbacks, case_files, outcomes

FAILING, FAILING_SOURCE = case_files("lambda_all_regions")
PASSING, _ = case_files("clean_credentials_from_variables")
NEEDS_SOURCE = "alias_mismatch_locals_merge_format_try"


@pytest.fixture
def run_task(tfe, service):
    return lambda *files, **options: tfe.run(service, *files, organization_name=uuid.uuid4().hex, **options)


def post_signed(service, body):
    return service.post("/v1/run-task", data=body, token=None, headers={RUN_TASK_HEADER: sign(body, HMAC_KEY)})


def test_signature_matches_the_known_vector():
    signature = sign(b'{"payload_version":1}', "demo-key")
    assert (signature[:16], signature[-12:], len(signature)) == ("04af37ea29f826eb", "15aeab459f1b", 128)


@pytest.mark.parametrize("stage", ["post_plan", "pre_apply", "post_apply"])
def test_verdict_is_that_of_a_check(service, run_task, stage):
    run = run_task(FAILING, FAILING_SOURCE, stage=stage, some_future_field=[1])
    report = service.post("/v1/check", files={"plan": FAILING, "source": FAILING_SOURCE}).json()
    assert run.result["attributes"]["status"] == report["status"] == "failed"
    found = [outcome["description"] for outcome in outcomes(run) if "Rule" in outcome["tags"]]
    causes = [next(each["cause"] for each in report["findings"] if text.startswith(each["message"])) for text in found]
    assert sorted(causes) == sorted({finding["cause"] for finding in report["findings"]})
    assert report["findings"][0]["message"][:80] in run.result["attributes"]["message"]


def test_links_open_without_a_token(service, run_task):
    run = run_task(FAILING, FAILING_SOURCE)
    page = service.get(run.result["attributes"]["url"].removeprefix(service.url), token=None)
    assert "helloworld" in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert service.get(outcomes(run)[0]["url"].removeprefix(service.url), token=None).status_code == 200
    assert service.get(f"/reports/{run.payload['task_result_id']}").status_code == 404


def test_pre_plan_passes_and_says_which_stage_to_attach(run_task):
    run = run_task(FAILING, FAILING_SOURCE, stage="pre_plan")
    assert run.result["attributes"]["status"] == "passed"
    assert "Nothing was checked" in run.result["attributes"]["message"]
    assert "post-plan" in run.result["attributes"]["message"]
    assert [call.step for call in run.calls] == ["api/callback"]


def test_verification_gets_200_and_no_call(tfe, service):
    run = tfe.start(service, PASSING, access_token="test-token", stage="test", task_result_callback_url="unused")
    assert run.payload["task_result_id"] not in service.get("/v1/runs").text
    assert run.calls == []


@pytest.mark.parametrize("signature", [None, "", "0" * 128, "é"])
def test_bad_signature_is_refused(service, signature):
    response = service.post("/v1/run-task", json={"access_token": "test-token"}, headers={RUN_TASK_HEADER: signature})
    assert (response.status_code, response.json()["error"]["code"]) == (401, "bad_signature")


def test_previous_key_is_accepted(tfe, service):
    run = tfe.new_run(PASSING, is_speculative=True)
    assert tfe.send(service, run, "older-key").status_code == 200
    assert run.ended.wait(60)


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b"[" * 100_000])
def test_signed_nonsense_is_a_400(service, body):
    assert post_signed(service, body).json()["error"]["code"] == "bad_input"


@pytest.mark.parametrize(
    "change",
    [{"payload_version": 2}, {"access_token": "hush\n"}, {"access_token": ["hush"]}, {"workspace_name": "a\0b"}],
)
def test_wrong_field_is_named_and_not_quoted(tfe, service, change):
    response = tfe.send(service, tfe.new_run(PASSING, **change))
    assert response.status_code == 400
    assert next(iter(change)) in response.text
    assert "hush" not in response.text


def test_redelivery_after_the_end_does_nothing(tfe, service, run_task):
    run = run_task(PASSING)
    assert tfe.send(service, run).status_code == 200
    wait_until(lambda: service.metric("policysvc_queue_length") == 0, "the queue to empty")
    assert len(callbacks(run)) == 1


def test_token_does_not_follow_a_redirect_to_storage(run_task):
    run = run_task(FAILING, FAILING_SOURCE)
    bearer = f"Bearer {run.payload['access_token']}"
    assert [(call.step, call.authorization) for call in run.calls] == [
        ("api/source", bearer),
        ("storage/source", None),
        ("api/plan", bearer),
        ("storage/plan", None),
        ("api/callback", bearer),
    ]


def test_other_origins_are_never_called(tfe, service, run_task):
    with Tfe() as other:
        bait = other.new_run(PASSING)
        link = bait.payload["plan_json_api_url"]
        assert other.send(service, bait).json()["error"]["code"] == "origin_not_allowed"
        for run in (
            run_task(PASSING, plan_json_api_url=link),
            run_task(PASSING, faults={"storage/plan": [(302, {"Location": link})]}),
        ):
            assert run.result["attributes"]["status"] == "failed"
            assert f"{other.origins[0]} is not in POLICYSVC_TFE_ORIGINS" in run.result["attributes"]["message"]
    assert bait.calls == []


@pytest.mark.parametrize(
    "faults",
    [
        {"api/plan": [204, 429]},
        {"api/plan": ["reset", 502]},
        {"storage/plan": ["cut", 403]},
        {"api/callback": [503, "lost"]},
    ],
)
def test_passing_trouble_is_retried(run_task, faults):
    run = run_task(PASSING, faults=faults)
    assert run.result["attributes"]["status"] == "passed"
    assert not any(run.faults.values())
    assert len({json.dumps(body) for body in callbacks(run)}) == 1


def test_log_names_the_hop_that_reset(tfe, service, run_task):
    run = run_task(PASSING, faults={"storage/plan": ["reset"]})
    messages = [event["message"] for event in service.events() if event.get("run_id") == run.payload["run_id"]]
    assert f"Could not download the plan: the connection to {tfe.origins[1]} was reset." in messages


@pytest.mark.parametrize(("status", "delivery"), [(401, "refused"), (404, "refused"), (409, "delivered")])
def test_final_refusal_of_a_callback_is_not_retried(tfe, service, status, delivery):
    workspace = uuid.uuid4().hex
    run = tfe.start(service, FAILING, faults={"api/callback": [status]}, workspace_name=workspace)
    listed = lambda: service.get("/v1/runs", params={"workspace": workspace}).json()["runs"][0]  # noqa: E731
    assert wait_until(lambda: listed()["delivery"], "the run to end") == delivery
    assert len(callbacks(run)) == 1


def test_422_resends_the_verdict_without_outcomes(run_task):
    first, second = callbacks(run_task(FAILING, faults={"api/callback": [422]}))
    assert first.pop("relationships")
    assert first == second


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"capabilities": None}, False), ({"capabilities": {"outcomes": False}}, False), ({}, True)],
)
def test_outcomes_go_only_to_a_tfe_that_takes_them(run_task, fields, expected):
    assert ("relationships" in run_task(FAILING, **fields).result) is expected


@pytest.mark.parametrize(
    ("plan", "options", "reason"),
    [
        (b"{}", {}, "not a Terraform plan"),
        (PASSING[:-40], {}, "cut short"),
        (b" " * 9 * 2**20, {}, "larger than 8 MiB"),
        (PASSING, {"faults": {"api/plan": [404]}}, "HTTP 404"),
        (PASSING, {"plan_json_api_url": None}, "no plan_json_api_url"),
        (PASSING, {"stage": "mid_apply"}, "mid_apply is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_run_that_cannot_be_judged_fails_and_says_why(service, run_task, plan, options, reason):
    attributes = run_task(plan, **options).result["attributes"]
    assert attributes["status"] == "failed"
    assert reason in attributes["message"]
    assert reason in service.get(attributes["url"].removeprefix(service.url)).text


def test_working_directory_finds_the_root_module(run_task):
    plan, _ = case_files(NEEDS_SOURCE)
    run = run_task(plan, pack(CASES / NEEDS_SOURCE), workspace_working_directory="/src")
    assert run.result["attributes"]["status"] == "failed"
    assert ".tf:" in outcomes(run)[0]["body"]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (FAILING_SOURCE, {"faults": {"api/source": [404] * 50}}),
        (FAILING_SOURCE, {"workspace_working_directory": "../.."}),
        (b"not an archive", {}),
        (bytes(3 * 2**20), {}),
    ],
    ids=["missing", "escaping", "damaged", "oversized"],
)
def test_a_plan_that_needs_no_source_passes_without_it(run_task, source, options):
    attributes = run_task(PASSING, source, **options).result["attributes"]
    assert attributes["status"] == "passed"
    assert "Judged without the source" in attributes["message"]


def test_runs_are_listed_by_workspace_rule_and_status(service, run_task):
    workspace = uuid.uuid4().hex
    failed, passed = (run_task(plan, workspace_name=workspace).payload["run_id"] for plan in (FAILING, PASSING))

    def listed(**filters):
        runs = service.get("/v1/runs", params={"workspace": workspace, **filters}).json()["runs"]
        return [run["run_id"] for run in runs]

    assert listed(status="", rule="") == [passed, failed]
    assert listed(status="passed") == [passed]
    assert listed(rule="name_reused_across_regions") == [failed]
    assert workspace in service.get("/runs", params={"name": "helloworld"}).text
