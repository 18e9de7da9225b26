"""The key of the stored hashes outlives a change of secrets, or the service does not start."""

import json

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.model.errors import ConfigError
from policysvc.service.hashing import load_key
from policysvc.service.runs.intake import Intake, NewRun
from policysvc.service.settings import Settings
from tests.service.ledger.plans import plan, storage
from tests.support.service import Service


def environment(**given):
    return {f"POLICYSVC_{name.upper()}": value for name, value in given.items()}


def start(engine, **given):
    return load_key(engine, Settings.from_environment(environment(**given)))


def test_sensitive_name_is_still_taken_after_the_hmac_key_is_rotated(tmp_path, tfe, database_url):
    document = plan(storage("hushed"))
    document["resource_changes"][0]["change"]["after_sensitive"] = {"name": True}

    def rules(service, workspace):
        query = {"organization": "acme", "workspace": workspace, "run": workspace}
        report = service.post("/v1/check", params=query, data=json.dumps(document)).json()
        return [each["rule"] for each in report["findings"]]

    with Service(tmp_path, tfe, database_url=database_url, hmac_key="old") as service:
        assert rules(service, "holder") == []
        assert "hushed" not in service.get("/v1/ledger/names").text
    with Service(tmp_path, tfe, database_url=database_url, hmac_key="new", hmac_key_previous="old") as service:
        assert rules(service, "rival") == ["name_taken"]


OLD, BOTH, NEW = {"hmac_key": "a"}, {"hmac_key": "b", "hmac_key_previous": "a"}, {"hmac_key": "b"}


@pytest.mark.parametrize(
    "starts",
    [
        pytest.param([OLD, BOTH, OLD, BOTH, NEW], id="a replica restarts in the middle of a rotation"),
        pytest.param([OLD, BOTH | {"secret": "a"}, NEW | {"secret": "a"}], id="the secret is set to the old key"),
        pytest.param([{}, {"api_token": "t"}, OLD | {"api_token": "t"}, OLD | {"secret": "s"}], id="secrets are added"),
        pytest.param([{"secret": "s"}, {"secret": "z", "secret_previous": "s"}, {"secret": "z"}], id="a new secret"),
        pytest.param([OLD, NEW | {"secret_previous": "a"}, NEW], id="the step that the refusal names"),
    ],
)
def test_key_stays(engine, starts):
    assert len({start(engine, **each) for each in starts}) == 1


@pytest.mark.parametrize(
    "starts", [[OLD, NEW], [OLD, BOTH, NEW, OLD], [{}, OLD, {}], [OLD | {"secret": "s"}, OLD | {"secret": "z"}]]
)
def test_other_secret_is_refused_and_changes_nothing(engine, starts):
    keys = [start(engine, **each) for each in starts[:-1]]
    with pytest.raises(ConfigError, match="POLICYSVC_SECRET_PREVIOUS"):
        start(engine, **starts[-1])
    assert start(engine, **starts[-2]) == keys[0]


def test_no_plan_is_kept_under_a_key_that_anyone_can_derive(engine):
    Intake(engine, 1).add(NewRun("id", "org", "app", "run", None, "post_plan", b"from before the key was stored"))
    assert start(engine) == start(engine, secret="s")
    with pytest.raises(ConfigError, match="reset-key"):
        start(engine, secret="s", keep_plans_days="1")


def test_lost_secret_is_replaced_only_on_purpose(engine, database_url):
    lost, given = start(engine, **OLD), environment(database_url=database_url, **NEW)
    assert CliRunner().invoke(main, ["reset-key"], env=given, input="n\n").exit_code == 1
    assert start(engine, **OLD) == lost
    assert CliRunner().invoke(main, ["reset-key", "--yes"], env=given).exit_code == 0
    assert start(engine, **NEW) != lost
