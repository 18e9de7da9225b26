import pytest

from tests.service.pages.visits import new_name, new_token, run_case, serious_faults, sign_in_from
from tests.support.service import Service
from tests.support.tfe import case_files
from tests.support.tfe_api import TFE_TOKEN
from tests.support.tfe_facts_api import describe_run, offer_requeue

CASE = "lambda_all_regions"


@pytest.fixture
def organization():
    return new_name()


def approve(page, reason="Agreed with the platform team"):
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name="Approve").click()


def approvals(service, organization):
    return service.get("/v1/approvals", params={"organization": organization}).json()["approvals"]


def test_the_next_run_passes_and_says_who_approved(page, tfe, service, organization):
    _, url = run_case(tfe, service, CASE, organization)
    name = new_name()
    sign_in_from(page, url, new_token(service, "approver", name))
    page.get_by_text("Leave some findings out").click()
    assert serious_faults(page) == []
    page.get_by_label("Expires in").select_option("4 hours")
    approve(page, "Agreed <q>today</q>")
    assert f"open Approved by {name}: Agreed <q>today</q>" in page.inner_text("#approval")
    assert "The change is approved for the next run." in page.inner_text(".hero")
    assert page.get_by_role("button", name="Queue the new run").count() == page.get_by_label("Reason").count() == 0
    assert serious_faults(page) == []

    status, next_url = run_case(tfe, service, CASE, organization)
    assert status == "passed"
    page.reload()
    assert page.inner_text("#approval .badge") == "spent"
    page.goto(next_url)
    assert f"Approved by {name} on 20" in page.inner_text("#approved")
    assert "UTC: Agreed <q>today</q>" in page.inner_text("#approved")
    assert page.locator(".finding.waived, .box.waived, #waived").count() == 0


def test_a_refused_form_keeps_what_was_typed_and_a_rule_can_be_left_out(page, tfe, service, organization):
    _, url = run_case(tfe, service, CASE, organization)
    sign_in_from(page, url, new_token(service, "approver"))
    page.get_by_text("Leave some findings out").click()
    for box in page.get_by_label("All of").all():
        box.check()
    page.get_by_label("Expires in").select_option("3 days")
    approve(page, 'For "now"')
    assert "You left out every finding" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("Reason").input_value() == 'For "now"'
    assert page.get_by_label("Expires in").input_value() == "3d"

    page.get_by_label("All of cross_region_reference").uncheck()
    approve(page, "  ")
    assert "Give a reason" in page.get_by_role("alert").inner_text()
    approve(page)
    (approval,) = approvals(service, organization)
    assert {finding["rule"] for finding in approval["findings"]} == {"cross_region_reference"}
    assert run_case(tfe, service, CASE, organization)[0] == "failed"


def test_a_withdrawn_approval_lets_nothing_through(page, tfe, service, organization):
    _, url = run_case(tfe, service, CASE, organization)
    sign_in_from(page, url, new_token(service, "approver"))
    approve(page)
    page.get_by_role("button", name="Withdraw").click()
    assert page.inner_text("#approval .badge") == "withdrawn"
    assert run_case(tfe, service, CASE, organization)[0] == "failed"


@pytest.mark.parametrize(
    ("role", "scope", "is_own", "words"),
    [
        ("approver", {}, True, "This run is your own."),
        ("viewer", {}, False, "You do not have the approver role"),
        ("approver", {"workspaces": ["other-*"]}, False, "You do not have the approver role"),
    ],
)
def test_whoever_cannot_approve_is_told_why(page, tfe, service, organization, role, scope, is_own, words):
    name = new_name()
    _, url = run_case(tfe, service, CASE, organization, run_created_by=name if is_own else "someone")
    sign_in_from(page, url, new_token(service, role, name, **scope))
    assert words in page.inner_text("#approval")
    assert page.locator("#approval form").count() == 0


def test_a_hard_mandatory_finding_is_not_offered(page, tfe, tmp_path, organization):
    config = tmp_path / "rules" / "policysvc.hcl"
    config.parent.mkdir()
    config.write_text('rule "cross_region_reference" {\nenforcement_level = "hard-mandatory"\n}')
    with Service(tmp_path, tfe, config=config) as service:
        page.goto(run_case(tfe, service, CASE, organization)[1])
    assert "cannot be approved. Mend cross_region_reference first." in page.inner_text("#approval")
    assert page.get_by_text("Sign in to approve").count() == 0


def test_a_cause_that_is_left_out_stays_on_offer(page, tfe, service, organization):
    _, url = run_case(tfe, service, "replace_global_names_move_region", organization)
    sign_in_from(page, url, new_token(service, "approver"))
    page.get_by_text("Leave some findings out").click()
    page.get_by_label("aws_s3_bucket").check()
    approve(page)
    ((finding,),) = (approval["findings"] for approval in approvals(service, organization))
    assert "aws_iam_user" in finding["addresses"][0]
    assert "The change is approved" not in page.inner_text(".hero")
    approve(page)
    assert run_case(tfe, service, "replace_global_names_move_region", organization)[0] == "passed"


def test_the_new_run_is_queued_unless_the_workspace_has_a_newer_one(page, tfe, tmp_path, organization):
    workspace = tfe.api.add_workspace(organization, "app")
    with Service(tmp_path, tfe, tfe_url=tfe.api.origin, tfe_token=TFE_TOKEN) as service:
        place = {"organization_name": organization, "workspace_name": "app", "workspace_id": workspace.id}
        run = tfe.run(service, *case_files(CASE), **place)
        run_id = run.payload["run_id"]
        describe_run(tfe.api, run_id)
        sign_in_from(page, run.result["attributes"]["url"], new_token(service, "approver"))
        approve(page)
        queued = offer_requeue(tfe.api, workspace, run_id, current_run="run-newer")
        page.get_by_role("button", name="Queue the new run").click()
        assert "The workspace has a newer run" in page.get_by_role("alert").inner_text()
        assert queued == []
        queued = offer_requeue(tfe.api, workspace, run_id, current_run=run_id)
        page.get_by_role("button", name="Queue the new run").click()
        assert page.get_by_role("status").inner_text() == "run-again is queued in TFE."
        page.reload()
        assert "The new run, run-again, was queued in TFE." in page.inner_text("#approval")
        assert page.get_by_role("button", name="Queue the new run").count() == 0
        (approval,) = approvals(service, organization)
        again = service.post(f"/v1/approvals/{approval['id']}/run")
        assert "run-again was queued for it already" in again.json()["error"]["message"]
        assert len(queued) == 1
