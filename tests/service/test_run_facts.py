"""A run task is judged with what TFE's API says about it, and never more loosely for want of that."""

import json
import secrets

import pytest

from policysvc.service.database.engine import open_database
from policysvc.service.runs.history import History
from tests.cli.test_run_facts import IN_EUROPE
from tests.policy.sets.support import write
from tests.service.ledger.plans import plan, queue
from tests.support.service import Service
from tests.support.tfe import outcomes
from tests.support.tfe_api import TFE_TOKEN
from tests.support.tfe_facts_api import describe_run, set_attributes, variable

PLAN = json.dumps(plan(queue("jobs"), region=None)).encode()
FILES = {
    "policysvc.hcl": """
        rule "in_europe" {
          enforcement_level = "advisory"
        }
        rule "in_europe" {
          enforcement_level = "hard-mandatory"
          tags = ["env=prod"]
          exclude_workspaces = ["free-*"]
        }
        policy_set "own" {
          path = "own"
        }
        policy_set "echo" {
          path = "echo"
          workspaces = ["free-echo-*"]
        }
    """,
    "own/p.rego": IN_EUROPE,
    "echo/policies.hcl": 'policy "echo" {\n  query = "data.p.deny"\n}\n',
    "echo/p.rego": """
        package p
        deny contains json.marshal(input.run)
        deny contains "targeted" if input.run.target_addrs
        deny contains "has a repository" if input.run.workspace.vcs_repo.identifier
        deny contains "has a token" if input.run.variables.TOKEN
    """,
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def service(request, tmp_path_factory, tfe, clean_environment):
    folder = write(tmp_path_factory.mktemp("facts"), FILES)
    database = {} if request.param == "sqlite" else {"database_url": request.getfixturevalue("postgres").new_database()}
    with Service(
        folder, tfe, tfe_withholds_source=True, config=folder / "policysvc.hcl", tfe_token=TFE_TOKEN, **database
    ) as running:
        yield running


@pytest.fixture
def add(tfe):
    def workspace(prefix="app", **fields):
        variables = [variable("AWS_REGION", "us-east-1"), variable("DB_PASSWORD", "hunter2")]
        return tfe.api.add_workspace(f"org-{secrets.token_hex(4)}", f"{prefix}-1", variables=variables, **fields)

    return workspace


def result(tfe, service, workspace, **fields):
    run = tfe.run(service, PLAN, **workspace.run_fields, **fields)
    return run.result["attributes"] | {"outcomes": outcomes(run)}


def report(service, ending):
    engine = open_database(service.settings["database_url"])
    history = History(engine, 1)
    stored, _ = history.report(history.run(ending["url"].rpartition("/")[2])["id"])
    engine.dispose()
    return stored


def test_a_tag_changes_a_rules_level(tfe, service, add):
    workspace = add(tags={"env": "dev"})
    endings = [result(tfe, service, workspace)]
    workspace.tags["env"] = "prod"
    endings.append(result(tfe, service, workspace))
    assert [ending["status"] for ending in endings] == ["passed", "failed"]
    [before], [after] = (report(service, ending)["findings"] for ending in endings)
    assert (before["level"], after["level"]) == ("advisory", "hard-mandatory")
    assert "lands in us-east-1" in after["message"]
    assert "hunter2" not in json.dumps(endings) + service.log


@pytest.mark.parametrize(
    ("fault", "advice"),
    [(404, "the Read role"), (403, "the Read role"), (401, "Replace POLICYSVC_TFE_TOKEN"), (200, "POLICYSVC_TFE_URL")],
)
def test_unreadable_tags_never_pass_a_run(tfe, service, add, fault, advice):
    workspace = add(tags={"env": "dev"})
    tfe.api.faults[workspace.id] = [fault] * 10
    ending = result(tfe, service, workspace)
    assert ending["status"] == "failed"
    assert "depends on the run's tags" in ending["message"]
    assert advice in ending["message"]


def test_a_run_that_needs_its_tags_outwaits_an_outage(tfe, service, add):
    workspace = add(tags={"env": "dev"})
    tfe.api.faults[workspace.id] = [(503, {"Retry-After": "6"}), "reset", 429]
    ending = result(tfe, service, workspace)
    assert (ending["status"], len(report(service, ending)["findings"])) == ("passed", 1)


def test_a_run_that_needs_no_tags_goes_on_without_the_api(tfe, service, add):
    workspace = add("free")
    tfe.api.faults[workspace.id] = [(503, {"Retry-After": "30"})] * 2
    ending = result(tfe, service, workspace)
    assert (ending["status"], len(tfe.api.faults[workspace.id])) == ("passed", 1)
    assert "HTTP 503" in report(service, ending)["unchecked"][0]["reason"]


def test_an_hcp_set_gets_the_whole_run(tfe, service, add):
    workspace = add("free-echo", project="Payments", tags={"env": "prod"}, tag_names=("pci",))
    settings = {"auto_apply": True, "description": None, "execution_mode": "agent", "vcs_repo": None}
    set_attributes(workspace, **settings)
    describe_run(tfe.api, "run-echo", is_destroy=True, replace_addrs=["a.b"], variables=[{"key": "n", "value": "1"}])
    judged = report(service, result(tfe, service, workspace, run_id="run-echo", run_created_at="then"))
    [echo] = [finding["message"] for finding in judged["findings"] if finding["rule"] == "echo"]
    assert judged["unchecked"] == []
    assert json.loads(echo) == {
        "id": "run-echo",
        "created_at": "then",
        "created_by": "policysvc",
        "message": "Simulated by policysvc",
        "speculative": False,
        "is_destroy": True,
        "refresh": True,
        "refresh_only": False,
        "replace_addrs": ["a.b"],
        "organization": {"name": workspace.organization},
        "project": {"id": workspace.project_id, "name": "Payments"},
        "variables": {
            "n": {"category": "input", "sensitive": False},
            "AWS_REGION": {"category": "environment", "sensitive": False},
            "DB_PASSWORD": {"category": "environment", "sensitive": False},
        },
        "workspace": settings
        | {
            "id": workspace.id,
            "name": workspace.name,
            "tags": ["pci", "env"],
            "tag_bindings": [
                {"key": "pci", "value": None, "inherited": False},
                {"key": "env", "value": "prod", "inherited": False},
            ],
        },
    }


def test_without_a_token_the_message_names_the_setting(tfe, tmp_path, add):
    with Service(write(tmp_path, FILES), tfe, config=tmp_path / "policysvc.hcl", tfe_withholds_source=True) as service:
        scoped, free = (result(tfe, service, add(prefix)) for prefix in ("app", "free"))
    assert (scoped["status"], free["status"]) == ("failed", "passed")
    assert "Set POLICYSVC_TFE_TOKEN" in scoped["message"]
