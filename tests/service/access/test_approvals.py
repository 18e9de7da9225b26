"""An approval lets the same change through once."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from policysvc.render.formats import FORMATS
from policysvc.service.database.tables import approvals, reports
from policysvc.service.openapi import api_document
from tests.service.access.team import clash, message, status
from tests.service.ledger.plans import plan, queue, storage
from tests.support.tfe import outcomes
from tests.support.tfe_facts_api import describe_run, offer_requeue

CLASH = clash()
TWO = clash("jobs", queue("mail", label="c"), queue("mail", label="d"))


def states(team):
    return [each["state"] for each in team.listed("/v1/approvals", "approvals")]


def expire(database, id):
    with database.begin() as connection:
        connection.execute(approvals.update().filter_by(id=id).values(expires_at=approvals.c.expires_at - 86_401))


def test_next_run_passes_and_the_one_after_fails(team):
    failed, approver = team.run(CLASH), team.new_token("approver")
    command = shlex.split(message(failed).partition("to run: ")[2])
    assert command[:5] == ["policysvc", "approve", failed.payload["run_id"], "--reason", "TEXT"]
    result = team.command(*command[1:4], "known *risk*", token=approver["token"])
    assert "Approved 1 finding for one run" in result.stdout

    passed = team.run(CLASH)
    assert (status(passed), message(passed).split("\n")[1]) == (
        "passed",
        f"Approved by {approver['name']}: known *risk*",
    )
    assert outcomes(passed)[0]["tags"]["Status"][0]["label"] == "Approved"
    assert r"known \*risk\*" in outcomes(passed)[0]["body"]
    assert [each["state"] for each in team.listed("/v1/ledger/names", "names")] == ["reserved"] * 2
    after = team.run(CLASH)
    assert (status(after), f"was spent by run {passed.payload['run_id']}" in message(after)) == ("failed", True)
    [approval] = team.listed("/v1/approvals", "approvals")
    jsonschema.validate(approval, api_document()["components"]["schemas"]["Approval"])
    assert (approval["state"], approval["spent_by"]) == ("spent", passed.payload["run_id"])


def test_racing_runs_give_one_pass(team):
    team.approve(team.run(CLASH))

    def race(number):
        return status(team.run(CLASH)) if number % 2 else team.check(CLASH, run=number).json()["status"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(race, range(8))) == ["failed"] * 7 + ["passed"]


def test_racing_approvers_give_one_approval(team):
    failed = team.run(CLASH)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: team.approve(failed).status_code, range(4))) == [201, 409, 409, 409]


def test_run_keeps_it_through_later_stages_even_past_its_expiry(team, database):
    id = team.approve(team.run(CLASH)).json()["id"]
    passed = team.run(CLASH)
    expire(database, id)
    assert [status(team.next_stage(passed, stage)) for stage in ("pre_apply", "post_apply")] == ["passed"] * 2


@pytest.mark.parametrize("is_spent", [False, True])
def test_withdrawn_approval_lets_nothing_through(team, is_spent):
    id = team.approve(team.run(CLASH)).json()["id"]
    passed = team.run(CLASH) if is_spent else None
    assert team.command("approvals", "withdraw", id).exit_code == 0
    stopped = team.next_stage(passed, "pre_apply") if is_spent else team.run(CLASH)
    assert (status(stopped), "was withdrawn by" in message(stopped)) == ("failed", True)
    assert "withdrawn" in team.command("approvals", "list", "--organization", team.name).stdout


def test_it_expires_after_a_day(team, database):
    expire(database, team.approve(team.run(CLASH)).json()["id"])
    assert (status(team.run(CLASH)), states(team)) == ("failed", ["expired"])


def test_runs_that_do_not_spend_it(team):
    team.approve(team.run(CLASH))
    assert status(team.run(CLASH, is_speculative=True)) == "passed"
    assert team.check(CLASH, run="1", speculative="true").json()["status"] == "passed"
    assert team.check(CLASH).json()["status"] == "failed"  # nothing would spend it
    assert status(team.run(CLASH, stage="post_apply")) == "failed"
    assert status(team.run(TWO)) == "failed"
    assert status(team.run(plan(queue("jobs")))) == "passed"
    assert states(team) == ["open"]


def test_it_covers_one_workspace(team):
    team.approve(team.run(CLASH))
    assert status(team.run(CLASH, "other")) == "failed"
    assert status(team.run(CLASH, workspace_id="ws-made-again")) == "failed"
    assert status(team.run(CLASH, organization_name=f"other-{team.name}")) == "failed"
    assert status(team.run(CLASH, "renamed", workspace_id=f"ws-app{team.name}")) == "passed"


def test_it_covers_one_change(team):
    team.approve(team.run(clash(delay_seconds=1)))
    changed = team.run(clash(delay_seconds=2))
    assert status(changed) == "failed"
    assert "not the one that was approved" in message(changed)
    assert status(team.run(clash("jobs", queue("unrelated", label="c"), delay_seconds=1))) == "passed"


def test_findings_may_be_approved_one_by_one(team):
    first, second = (each["id"] for each in team.check(TWO, run="1").json()["findings"])
    approver = team.token("approver")
    team.approve("1", approver, findings=[first])
    report = team.check(TWO, run="2").json()
    assert [(each["id"], bool(each["approval"])) for each in report["findings"]] == [(second, False), (first, True)]
    assert [each["id"] for each in team.approve("2", approver).json()["findings"]] == [second]
    assert (team.check(TWO, run="3").json()["status"], states(team)) == ("passed", ["spent"] * 2)


def test_retried_pipeline_job_spends_it_and_every_format_says_who_approved(team):
    how_to_ask = team.check(CLASH, run="7").json()["how_to_ask"]
    team.check(clash(delay_seconds=1), run="7")  # a later try is not what the approver was asked about
    approver = team.new_token("approver")
    team.approve(how_to_ask.partition("policysvc approve ")[2].split()[0], approver["token"])
    for name in FORMATS.keys() - {"patch"}:
        response = team.check(CLASH, run="7", format=name, fail="true")
        assert (response.status_code, approver["name"] in response.text) == (200, True), name
    assert team.check(CLASH | {"timestamp": "a new plan"}, run="7").json()["status"] == "failed"
    assert team.approve("7", approver["token"]).status_code == 201


def test_what_cannot_be_approved(team, database):
    def refusal(run, **fields):
        response = team.approve(run, **fields)
        return response.status_code, response.json()["error"]["message"]

    hard = team.run(clash("jobs", storage("x")))
    assert "approve" not in message(hard)
    old = team.run(CLASH, "old")
    with database.begin() as connection:
        connection.execute(reports.update().filter_by(id=old.payload["task_result_id"]).values(changes=None))
    soft = team.run(CLASH)
    for (code, text), expected_code, words in [
        (refusal(hard), 409, "hard-mandatory"),
        (refusal(team.run(CLASH, "strict")), 409, "hard-mandatory"),
        (refusal(team.run({})), 409, "could not be judged"),
        (refusal(team.run(plan(queue("fine")))), 409, "passed"),
        (refusal(old), 409, "Start it again"),
        (refusal("run-none"), 404, "no run"),
        (refusal(soft, reason=" "), 400, "`reason`"),
        (refusal(soft, findings=["nothing"]), 400, "No finding"),
        (refusal(soft, findings=[]), 400, "`findings`"),
        (refusal(soft, expires="90d"), 400, "30 days"),
    ]:
        assert (code, words in text) == (expected_code, True), text
    assert states(team) == []


def test_finding_that_became_hard_mandatory_is_not_let_through(team):
    team.approve(team.run(CLASH))
    assert status(team.run(CLASH, "strict", workspace_id=f"ws-app{team.name}")) == "failed"


def test_nobody_approves_their_own_run(team):
    admin = team.new_token("admin")
    team.check(CLASH, admin["token"], run="sent")
    team.check(CLASH, run="started", created_by=admin["name"])
    for run in ("sent", "started", team.run(CLASH, run_created_by=admin["name"].upper())):
        assert "your own" in team.approve(run, admin["token"]).json()["error"]["message"]
    assert team.approve("started").status_code == 403  # the shared token sent that one
    assert team.approve("sent").status_code == 201


def test_one_id_in_two_workspaces_needs_the_workspace(team):
    for workspace in ("one", "two"):
        team.check(CLASH, workspace=workspace, run="7")
    assert "Several workspaces" in team.approve("7", team.token("approver")).json()["error"]["message"]
    assert team.approve("7", team.token("approver", workspaces=["two"])).json()["workspace"] == "two"


def test_nothing_computed_from_a_secret_is_shown(team, database):
    team.approve(team.run(clash(policy="ZZSECRET", sensitive=["policy"])))
    with database.connect() as connection:
        [finding] = connection.execute(approvals.select().filter_by(organization=team.name.lower())).one().findings
    shown = json.dumps([team.listed("/v1/approvals", "approvals"), team.listed("/v1/audit", "events")])
    assert finding["changes"] not in shown + team.service.log
    assert "ZZSECRET" not in shown + json.dumps(finding)
    assert status(team.run(clash(policy="ZZOTHER", sensitive=["policy"]))) == "failed"


@pytest.mark.parametrize("is_newest", [True, False])
def test_run_is_queued_again_unless_there_is_a_newer_one(team, is_newest):
    api, workspace = team.tfe.api, team.tfe.api.add_workspace(team.name, "app")
    run_id = team.run(CLASH, workspace_id=workspace.id).payload["run_id"]
    describe_run(api, run_id, target_addrs=["aws_sqs_queue.a"], auto_apply=True)
    queued = offer_requeue(api, workspace, run_id, current_run=run_id if is_newest else "run-newer")
    result = team.command("approve", run_id, "--reason", "accepted", "--queue-run")
    assert states(team) == ["open"]
    if not is_newest:
        assert (result.exit_code, queued, "The approval stands" in result.stderr) == (2, [], True)
        return
    assert "Queued run-again" in result.stdout
    [request] = queued
    assert request["relationships"]["configuration-version"]["data"]["id"] == f"cv-{run_id}"
    assert request["attributes"]["target-addrs"] == ["aws_sqs_queue.a"]
    assert request["attributes"]["auto-apply"] is True


def test_speculative_run_is_not_queued_again(team):
    approval = team.approve(team.run(CLASH, is_speculative=True)).json()
    assert not approval["can_queue_run"]
    assert "speculative" in team.service.post(f"/v1/approvals/{approval['id']}/run").json()["error"]["message"]


def test_list_has_pages(team):
    ids = [team.approve(team.run(CLASH, name)).json()["id"] for name in ("one", "two", "three")]
    first = team.service.get("/v1/approvals", params={"organization": team.name, "limit": 2}).json()
    second = team.service.get("/v1/approvals" + first["next"]).json()
    assert ([each["id"] for each in first["approvals"] + second["approvals"]], second["next"]) == (ids[::-1], None)


def test_approval_of_a_taken_name_covers_that_holder(team):
    wanted = plan(storage("acmelogs"))
    team.check(wanted, workspace="abandoned", run="1")
    team.approve(team.run(wanted))
    assert status(team.run(wanted, is_speculative=True)) == "passed"

    def finish(run, workspace, status):
        body = {"run_id": run, "status": status, "organization": team.name, "workspace": workspace}
        assert team.service.post("/v1/run-results", json=body).ok

    def refusal():
        run = team.run(wanted)
        return status(run), "not the one that was approved" in message(run)

    team.check(wanted, workspace="abandoned", run="2")
    assert refusal() == ("failed", True)  # another run's reservation
    finish("2", "abandoned", "discarded")
    team.check(wanted, workspace="live", run="3")
    finish("3", "live", "applied")
    assert (refusal(), states(team)) == (("failed", True), ["open"])


def test_approval_of_a_held_name_outlasts_the_holders_next_plan(team):
    held, wanted = plan(storage("acmelogs", "no-op")), plan(storage("acmelogs"))
    team.run(held, "live")
    team.approve(team.run(wanted))
    team.run(held, "live")
    assert status(team.run(wanted)) == "passed"
