"""Named tokens and their scopes."""

import json
from datetime import UTC, datetime

import pytest

from policysvc.model.errors import BadInput
from policysvc.service.access.times import read_expiry
from policysvc.service.database.tables import metadata, tokens
from tests.service.access.team import clash
from tests.service.ledger.plans import plan, state_with, storage
from tests.support.tfe_api import StateVersion


def test_token_is_shown_once_and_stored_hashed(team, database):
    made = team.command("token", "create", team.name, "--role", "viewer", "--workspace", "app-*", "--expires", "30d")
    token = made.stdout.strip()
    assert team.service.get("/v1/runs", token=token).ok
    listing = team.command("token", "list").stdout
    assert f"{team.name}" in listing and "workspaces app-*" in listing
    with database.connect() as connection:
        stored = repr([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert token not in listing + stored + team.service.log + made.stderr

    assert "is active" in team.command("token", "create", team.name.upper(), "--role", "admin").stderr
    assert team.command("token", "revoke", team.name).exit_code == 0
    assert "wrong, revoked or expired" in team.command("audit", token=token).stderr
    assert team.command("token", "create", team.name, "--role", "viewer").exit_code == 0


def test_token_expires(team, database):
    made = team.new_token("viewer", expires="1h")
    with database.begin() as connection:
        connection.execute(tokens.update().filter_by(id=made["id"]).values(expires_at=tokens.c.expires_at - 3601))
    assert team.service.get("/v1/runs", token=made["token"]).status_code == 401


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"role": "owner"}, "publisher or admin"),
        ({"workspaces": []}, "one or more"),
        ({"workspaces": [" "]}, "empty"),
        ({"workspaces": "app"}, "a list"),
        ({"workspace": ["app"]}, "unknown"),
        ({"name": "policysvc_api_token"}, "uses for itself"),
        ({"name": "a\nb"}, "one line"),
        ({"expires": "2020-01-01"}, "in the past"),
    ],
    ids=str,
)
def test_slip_makes_no_token(team, fields, words):
    response = team.service.post("/v1/tokens", json={"name": team.name, "role": "admin"} | fields)
    assert (response.status_code, words in response.json()["error"]["message"]) == (400, True)


def test_scope_matches_patterns_in_any_case_and_nothing_else(team):
    names = ["app_1", "APP_2", "appx1", "my-app_1"]
    token = team.token("admin", organizations=[team.name.upper()], workspaces=["App_*"])
    assert [team.check(clash(), token, name, run="1").status_code for name in names] == [200, 200, 403, 403]
    for name in names:
        team.check(clash(), workspace=name, run="2")
    assert {each["workspace"] for each in team.listed("/v1/runs", "runs", token)} == {"app_1", "APP_2"}
    for query in ({"organization": team.name}, {"workspace": "app_1"}):
        assert team.service.post("/v1/check", params=query, json=clash(), token=token).status_code == 403
    assert team.service.post("/v1/check", json=clash(), token=token).ok


@pytest.mark.parametrize("scope", [{"projects": ["shop"]}, {"tags": ["team=shop"]}], ids=str)
def test_projects_and_tags_are_tfes_word_not_the_callers(team, scope):
    api, facts = team.tfe.api, {"project": "Shop", "tags": {"team": "shop"}}
    api.add_workspace(team.name, "synced", state=StateVersion(state_with("logs")), **facts)
    api.add_workspace(team.name, "other", state=StateVersion(state_with("data")))
    team.command("tfe", "sync", "--organization", team.name)
    new = api.add_workspace(team.name, "new", **facts)
    team.run(plan(storage("fresh")), "new", workspace_id=new.id)
    token = team.token("admin", **scope)
    assert {each["name"] for each in team.listed("/v1/ledger/names", "names", token)} == {"logs", "fresh"}
    claims = {"project": "shop", "tag": "team=shop", "run": "1"}
    codes = [team.check(clash(), token, name, **claims).status_code for name in ("Synced", "other", "unknown")]
    assert codes == [200, 403, 403]

    new.project, new.tags = "Elsewhere", {}
    team.run(plan(storage("fresh")), "new", workspace_id=new.id)
    assert {each["workspace"] for each in team.listed("/v1/runs", "runs", token)} == {"Synced"}


def test_workspaces_id_does_not_get_round_a_scope(team):
    team.run(plan(storage("logs", "no-op")), "secret")
    response = team.check(plan(), team.token("checker", workspaces=["ws-*"]), f"ws-secret{team.name}", run="1")
    assert response.status_code == 400
    assert [each["state"] for each in team.listed("/v1/ledger/names", "names")] == ["held"]


@pytest.mark.parametrize(
    ("scope", "status"),
    [
        ({"workspaces": ["app-eu-*", "APP-1"]}, 201),
        ({"workspaces": ["app-1"], "tags": ["x"]}, 201),
        ({"workspaces": ["app*"]}, 403),
        ({"workspaces": ["app-1", "db"]}, 403),
        ({"tags": ["x"]}, 403),
        ({}, 403),
    ],
    ids=str,
)
def test_admin_makes_no_token_wider_than_their_own(team, scope, status):
    admin = team.token("admin", workspaces=["app-*"])
    body = {"name": team.name, "role": "admin"} | scope
    assert team.service.post("/v1/tokens", json=body, token=admin).status_code == status


def test_release_is_under_the_tokens_own_name_and_within_its_scope(team):
    for workspace in ("mine", "theirs"):
        team.check(plan(storage("logs", "no-op")), workspace=workspace, run="1")
    admin = team.new_token("admin", workspaces=["mine"])
    arguments = ["--organization", team.name, "--reason", "gone", "--by", "someone-else", "--format", "json"]
    [record] = json.loads(team.command("ledger", "release", "logs", *arguments, token=admin["token"]).stdout)[
        "releases"
    ]
    assert (record["workspace"], record["released_by"]) == ("mine", admin["name"])
    assert [each["workspace"] for each in team.listed("/v1/ledger/names", "names")] == ["theirs"]


NOW = datetime(2030, 1, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "hours"), [("90m", 1.5), (" 2 d ", 48), ("2030-01-01", 24), ("2030-01-01T05:00+02:00", 3)]
)
def test_expiry_is_read(text, hours):
    assert read_expiry(text, NOW) == pytest.approx(NOW + hours * 3600, abs=1)


@pytest.mark.parametrize("text", ["", "30", "6M", "01/02/2030", "2030-01-02T05:00", "-1d", "0h"])
def test_ambiguous_or_past_expiry_is_refused(text):
    with pytest.raises(BadInput, match="`expires`"):
        read_expiry(text, NOW)
