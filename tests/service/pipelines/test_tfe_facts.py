"""A pipeline's check is judged with what TFE says about its workspace, whatever the caller says."""

import json

import pytest

from tests.cli.test_run_facts import IN_EUROPE
from tests.policy.sets.support import write
from tests.service.ledger.plans import plan, queue
from tests.service.pipelines.estate import Estate, command
from tests.support.service import Service
from tests.support.tfe_api import TFE_TOKEN
from tests.support.tfe_facts_api import set_attributes, variable

CONFIG = """
rule "in_europe" {
  enforcement_level = "advisory"
}
rule "in_europe" {
  enforcement_level = "hard-mandatory"
  tags = ["env=prod"]
}
rule "in_europe" {
  enforcement_level = "hard-mandatory"
  projects = ["Payments"]
}
policy_set "own" {
  path = "own"
}
"""
LOOSE = ("--project", "Sandbox", "--tag", "env=dev")
IN_VIRGINIA = ("--env", "AWS_REGION=us-east-1")
plain_and_recorded = pytest.mark.parametrize("run", [(), ("--run", "7")], ids=["plain", "recorded"])


@pytest.fixture(scope="module")
def service_with_token(tmp_path_factory, tfe, clean_environment):
    folder = write(tmp_path_factory.mktemp("facts"), {"policysvc.hcl": CONFIG, "own/p.rego": IN_EUROPE})
    with Service(folder, tfe, config=folder / "policysvc.hcl", tfe_token=TFE_TOKEN, tfe_url=tfe.api.origin) as service:
        yield service


@pytest.fixture
def estate(service_with_token):
    return Estate(service_with_token)


def check(estate, *flags, workspace="app"):
    place = ("--url", estate.service.url, "--organization", estate.organization, "--workspace", workspace)
    return command("check", "-", *place, *flags, input=json.dumps(plan(queue("jobs"), region=None)))


@plain_and_recorded
@pytest.mark.parametrize("fields", [{"tags": {"env": "prod"}}, {"project": "Payments"}], ids=["tag", "project"])
def test_flags_do_not_loosen_what_tfe_knows(estate, tfe, run, fields):
    tfe.api.add_workspace(estate.organization, "app", **fields)
    for flags in (LOOSE, ("--no-tags",), ()):
        result = check(estate, *run, *IN_VIRGINIA, *flags)
        assert (result.exit_code, "lands in us-east-1" in result.stdout) == (1, True), result.output
    assert estate.names() == []


def test_tfe_gives_the_facts_that_flags_leave_out(estate, tfe):
    tfe.api.add_workspace(estate.organization, "app", tags={"env": "dev"})
    assert check(estate, "--run", "7", *IN_VIRGINIA).exit_code == 0
    assert estate.names() == [("jobs", "app", "reserved")]


@pytest.mark.parametrize(("mode", "code"), [("remote", 1), ("local", 0)])
def test_variables_of_tfe_count_unless_plans_are_made_elsewhere(estate, tfe, mode, code):
    fields = {"tags": {"env": "prod"}, "variables": [variable("AWS_REGION", "us-east-1")]}
    set_attributes(tfe.api.add_workspace(estate.organization, "app", **fields), execution_mode=mode)
    assert check(estate, "--env", "AWS_REGION=eu-west-1").exit_code == code


@plain_and_recorded
@pytest.mark.parametrize("workspace", ["only-in-ci", "acme/infra/./default"])
def test_workspace_that_tfe_lacks_is_judged_by_its_flags(estate, tfe, run, workspace):
    tfe.api.add_workspace(estate.organization, "app", tags={"env": "prod"})
    silent, strict, loose = (
        check(estate, *run, *IN_VIRGINIA, *flags, workspace=workspace)
        for flags in ((), ("--project", "Sandbox", "--tag", "env=prod"), LOOSE)
    )
    assert (silent.exit_code, strict.exit_code, loose.exit_code) == (2, 1, 0)
    assert "--project" in silent.stderr
    assert estate.names() == ([("jobs", workspace, "reserved")] if run else [])


@pytest.mark.parametrize(
    ("fault", "advice"), [(401, "Replace POLICYSVC_TFE_TOKEN"), (403, "Read role"), (503, "again")]
)
def test_flags_do_not_stand_in_for_a_tfe_that_fails(estate, tfe, fault, advice):
    tfe.api.add_workspace(estate.organization, "app", tags={"env": "prod"})
    tfe.api.faults[f"{estate.organization}/workspaces/app"] = [fault] * 50
    result = check(estate, "--run", "7", *IN_VIRGINIA, *LOOSE)
    assert (result.exit_code, advice in result.stderr) == (2, True), result.output
    assert ([run["status"] for run in estate.runs()], estate.names()) == (["failed"], [])


@plain_and_recorded
def test_flags_do_not_stand_in_for_a_workspace_that_tfe_has_stopped_showing(estate, tfe, run):
    tfe.api.add_workspace(estate.organization, "app", project="Payments")
    assert check(estate, "--run", "6", "--speculative", "--env", "AWS_REGION=eu-west-1").exit_code == 0
    tfe.api.faults[f"{estate.organization}/workspaces/APP"] = [404] * 50
    result = check(estate, *run, *IN_VIRGINIA, *LOOSE, workspace="APP")
    assert (result.exit_code, "HTTP 404. Give the team" in result.stderr) == (2, True), result.output
    assert check(estate, *IN_VIRGINIA, *LOOSE, workspace="never-seen").exit_code == 0

    place = ("--url", estate.service.url, "--organization", estate.organization, "--workspace", "app")
    released = command("ledger", "release", *place, "--reason", "It has left TFE")
    assert released.exit_code == 0, released.output
    assert check(estate, *run, *IN_VIRGINIA, *LOOSE, workspace="APP").exit_code == 0


def test_a_service_that_cannot_ask_tfe_goes_by_what_tfe_last_said(estate, tfe, tmp_path):
    for name, project in (("app", "Payments"), ("lab", "Sandbox")):
        tfe.api.add_workspace(estate.organization, name, project=project)
        check(estate, "--run", "6", workspace=name)
    shared = {name: estate.service.settings[name] for name in ("config", "database_url")}
    with Service(tmp_path, tfe, **shared) as estate.service:
        codes = [check(estate, *IN_VIRGINIA, *LOOSE, workspace=name).exit_code for name in ("app", "lab")]
    assert codes == [1, 0]
