"""The record of who did what."""

import json

import jsonschema
import pytest
from sqlalchemy.exc import DBAPIError

from policysvc.service.database.tables import audit
from policysvc.service.openapi import api_document
from policysvc.service.runs.history import History
from tests.service.access.team import clash
from tests.service.ledger.plans import state_with
from tests.support.service import wait_until


def export(team, *filters):
    return list(map(json.loads, team.command("audit", "--format", "jsonl", *filters).stdout.splitlines()))


def test_deeds_are_recorded_under_the_real_name_and_outlive_their_runs(team, database):
    admin = team.new_token("admin")
    token, whose = admin["token"], {"organization": team.name, "workspace": "app"}
    approval = team.approve(team.run(clash()), token).json()
    team.run(clash())
    team.service.request("DELETE", f"/v1/approvals/{approval['id']}", token=token)
    team.service.post("/v1/ledger/states", params=whose, data=state_with("logs"), token=token)
    team.service.post("/v1/ledger/releases", json=whose | {"reason": "gone", "released_by": "someone-else"})
    team.tfe.api.add_workspace(team.name, "other")
    team.command("tfe", "sync", "--organization", team.name, token=token)
    team.command("token", "revoke", admin["id"])
    History(database, 0).purge()
    assert team.listed("/v1/runs", "runs") == []

    events = export(team, "--organization", team.name)
    assert [(each["action"], each["actor"]) for each in events] == [
        ("approval.given", admin["name"]),
        ("approval.spent", "policysvc"),
        ("approval.withdrawn", admin["name"]),
        ("state.imported", admin["name"]),
        ("name.released", "POLICYSVC_API_TOKEN"),
        ("sync.requested", admin["name"]),
        ("sync.ended", "policysvc"),
    ]
    assert events[0]["details"]["findings"][0]["rule"] == "name_collision"
    assert events[4]["details"]["claims_to_be"] == "someone-else"
    of_token = [each for each in export(team, "--action", "TOKEN.*") if each["details"]["id"] == admin["id"]]
    assert [each["action"] for each in of_token] == ["token.created", "token.revoked"]
    for event in events + of_token:
        jsonschema.validate(event, api_document()["components"]["schemas"]["Event"])


def test_pages_and_export_hold_the_same_events(team):
    for _ in range(5):
        team.new_token("viewer")
    paged, query = [], "?limit=2&action=token.created"
    while query:
        page = team.service.get(f"/v1/audit{query}").json()
        paged, query = paged + page["events"], page["next"]
    assert paged[::-1] == export(team, "--action", "token.created")
    assert "There are more" in team.command("audit", "--limit", "2").stdout


@pytest.mark.parametrize("statement", [audit.delete(), audit.update().values(actor="nobody")], ids=["delete", "update"])
def test_database_refuses_to_change_it(team, database, statement):
    team.new_token("viewer")
    with pytest.raises(DBAPIError, match="only grows"), database.begin() as connection:
        connection.execute(statement)


def test_each_change_of_policy_is_recorded_once_by_two_judges(team):
    def events(count):
        wait_until(lambda: len(export(team, "--action", "policy.*")) >= count, "the event")
        return export(team, "--action", "policy.*")

    config = team.service.settings["config"]
    before = config.read_text()
    config.write_text(before + "rule {\n")
    wait_until(lambda: team.service.metric("policysvc_rulebook_reloads_total", result="failed") == 2, "both judges")
    events(2)
    config.write_text(before + 'rule "alias_duplicate" {\n  enforcement_level = "off"\n}\n')
    wait_until(lambda: team.service.metric("policysvc_rulebook_reloads_total", result="succeeded") == 2, "both judges")
    first, refused, loaded = events(3)
    assert [each["action"] for each in (first, refused, loaded)] == ["policy.loaded", "policy.refused", "policy.loaded"]
    assert first["details"]["revision"] == refused["details"]["revision"] != loaded["details"]["revision"]
    assert loaded["details"]["rules_turned_off"] == ["alias_duplicate"]
