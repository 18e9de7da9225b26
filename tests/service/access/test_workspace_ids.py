"""Access, history and approvals follow a workspace through a rename, and never pass to another of its name."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest

from tests.service.access.team import clash, status
from tests.service.ledger.plans import plan, state_with, storage
from tests.support.tfe_api import StateVersion

LISTS = {"runs": "/v1/runs", "names": "/v1/ledger/names", "approvals": "/v1/approvals", "events": "/v1/audit"}
HOLDS = storage("logs", "no-op")


@pytest.fixture
def a():
    return f"ws-{uuid.uuid4().hex}"


@pytest.fixture
def b():
    return f"ws-{uuid.uuid4().hex}"


def run(team, id, name, document=None, minutes_ago=0):
    created_at = (datetime.now(UTC) - timedelta(minutes=minutes_ago)).isoformat()
    return team.run(document or plan(), name, workspace_id=id, run_created_at=created_at)


def seen_by(team, *patterns):
    token = team.token("viewer", workspaces=list(patterns))
    return {key: len(team.listed(path, key, token)) for key, path in LISTS.items()}


def counts(runs=0, names=0, approvals=0, events=0):
    return {"runs": runs, "names": names, "approvals": approvals, "events": events}


def test_renamed_workspace_keeps_its_history_and_approvals(team, a):
    assert team.approve(run(team, a, "app", clash("jobs", HOLDS), 5)).ok
    assert status(run(team, a, "shop", clash("jobs", HOLDS))) == "passed"
    assert seen_by(team, "shop") == counts(runs=2, names=3, approvals=1, events=2)
    assert seen_by(team, "app") == counts()
    assert len(team.listed("/v1/runs", "runs", workspace="shop")) == 2
    assert len(team.listed("/v1/approvals", "approvals", workspace="shop")) == 1


def test_new_workspace_inherits_nothing_from_an_earlier_one_of_its_name(team, a, b):
    old = run(team, a, "app", clash("jobs", HOLDS), 5)
    assert team.approve(old).ok
    assert status(run(team, b, "app", clash())) == "failed"
    assert seen_by(team, "app") == counts(runs=1)
    admin = team.token("admin", workspaces=["app"])
    assert team.approve(old, admin).status_code == 404
    release = {"organization": team.name, "name": "logs", "reason": "not mine"}
    assert team.service.post("/v1/ledger/releases", json=release, token=admin).status_code == 404
    assert [len(team.listed("/v1/runs", "runs", workspace=each)) for each in ("app", a)] == [1, 1]
    assert team.check(clash(), run="7").json()["status"] == "failed"


@pytest.mark.parametrize("is_taken", [False, True])
def test_late_event_does_not_rename_a_workspace_back(team, a, b, is_taken):
    run(team, a, "app", minutes_ago=9)
    run(team, a, "shop", minutes_ago=5)
    if is_taken:
        run(team, b, "app", minutes_ago=3)
    run(team, a, "app", minutes_ago=7)
    assert (seen_by(team, "shop"), seen_by(team, "app")) == (counts(runs=3), counts(runs=int(is_taken)))


def test_newer_run_renames_it_back_even_after_one_from_the_future(team, a):
    run(team, a, "app", minutes_ago=9)
    run(team, a, "shop", minutes_ago=-1440)
    run(team, a, "app")
    assert (seen_by(team, "app"), seen_by(team, "shop")) == (counts(runs=3), counts())


def test_late_event_does_not_undo_a_sync(team, tfe):
    workspace = tfe.api.add_workspace(team.name, "app")
    run(team, workspace.id, "app", minutes_ago=9)
    workspace.name = "shop"
    team.sync()
    run(team, workspace.id, "app", minutes_ago=5)
    assert (seen_by(team, "shop"), seen_by(team, "app")) == (counts(runs=2), counts())


def test_late_run_of_a_deleted_workspace_does_not_take_its_successors_name(team, tfe):
    old = tfe.api.add_workspace(team.name, "app")
    team.sync()
    del tfe.api.workspaces[old.id]
    tfe.api.add_workspace(team.name, "app")
    assert team.check(plan(), run="1").ok
    run(team, old.id, "app")
    assert [each["run_id"] for each in team.listed("/v1/runs", "runs", team.token("viewer", workspaces=["app"]))] == [
        "1"
    ]


@pytest.mark.parametrize("is_synced", [False, True])
def test_pipeline_gets_the_workspace_that_has_the_name_in_tfe_now(team, tfe, is_synced):
    old = tfe.api.add_workspace(team.name, "app")
    assert team.check(plan(HOLDS), run="1").ok
    old.name = "shop"
    tfe.api.add_workspace(team.name, "app")
    if is_synced:
        team.sync()
    create = plan(storage("logs"))
    for recorded in ({}, {"run": "2"}):
        verdicts = [team.check(create, workspace=name, **recorded).json()["status"] for name in ("shop", "app")]
        assert verdicts == ["passed", "failed"]
    assert [seen_by(team, name)["runs"] for name in ("shop", "app")] == [2, 1]


def test_pipeline_finishes_its_own_run_after_a_rename(team, a, b):
    run(team, a, "app", minutes_ago=9)
    assert team.check(plan(storage("logs")), run="7").ok
    run(team, b, "app")
    body = {"organization": team.name, "workspace": "app", "run_id": "7", "status": "applied"}
    newcomer = team.token("checker", workspaces=["app"])
    assert team.service.post("/v1/run-results", json=body, token=newcomer).status_code == 404
    assert team.service.post("/v1/run-results", json=body).ok
    assert [(each["workspace_id"], each["state"]) for each in team.listed(LISTS["names"], "names")] == [(a, "held")]


def test_pipeline_that_used_the_new_name_first_is_the_same_workspace(team, a):
    run(team, a, "app", minutes_ago=9)
    assert team.check(clash("jobs", HOLDS), workspace="shop", run="7").ok
    assert team.approve("7", team.token("approver")).ok
    assert status(run(team, a, "shop", plan(storage("logs", "replace")))) == "passed"
    assert seen_by(team, "shop") | {"names": 0} == counts(runs=3, approvals=1, events=2)
    assert {each["workspace_id"] for each in team.listed(LISTS["names"], "names")} == {a}


def test_released_workspace_is_not_shown_to_the_next_of_its_name(team, tfe):
    old = tfe.api.add_workspace(team.name, "app", state=StateVersion(state_with("logs")))
    team.sync()
    run(team, old.id, "app", plan(HOLDS))
    del tfe.api.workspaces[old.id]
    release = {"organization": team.name, "workspace": "app", "reason": "deleted"}
    assert team.service.post("/v1/ledger/releases", json=release).ok
    assert seen_by(team, "app") == counts()
    assert team.check(plan(), run="1").ok
    assert seen_by(team, "app") == counts(runs=1, events=1)


def test_token_of_a_project_does_not_reach_a_namesake_in_another(team, tfe):
    old = tfe.api.add_workspace(team.name, "app", project="shop")
    team.sync()
    token = team.token("admin", projects=["shop"])
    assert team.check(plan(), token, run="1").ok
    old.name = "store"
    tfe.api.add_workspace(team.name, "app", project="bank")
    whose = {"organization": team.name, "workspace": "app"}
    imported = team.service.post("/v1/ledger/states", params=whose, data=state_with("logs"), token=token)
    answers = [team.check(plan(), token), team.check(plan(), token, run="2"), imported]
    assert [each.status_code for each in answers] == [403] * 3
    assert team.check(plan(), run="3").ok
    assert [each["run_id"] for each in team.listed("/v1/runs", "runs", token)] == ["1"]
