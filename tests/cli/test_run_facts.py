"""The flags that say what TFE would know about a run, in each command and each kind of policy."""

import json

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from tests.cli.test_policies import hcp, native
from tests.policy.sets.support import write
from tests.service.ledger.plans import plan, queue

FACTS = ("--project", "Payments", "--tag", "pci, env=prod", "--destroy")
AS_IN_HCP = 'input.run.project.name == "Payments"; "pci" in input.run.workspace.tags; input.run.is_destroy'
AS_NATIVE = AS_IN_HCP.replace("workspace.tags", "tags") + '; input.run.tag_values.env == "prod"'
IN_EUROPE = """
# METADATA
# title: Resources stay in Europe
# custom:
#   relies_on: [regions]
package rules.in_europe
import data.lib.finding
findings contains finding.fail(r.address, sprintf("lands in %s", [r.region])) if {
    some r in input.resources
    is_string(r.region)
    not startswith(r.region, "eu-")
}
"""
REGIONS = """
policy_set "own" {
  path = "own"
}
rule "in_europe" {
  enforcement_level = "off"
}
rule "in_europe" {
  enforcement_level = "hard-mandatory"
  tags = ["pci"]
}
"""
CHECK = ("check", "plan.json", "--format=json")
OWN = (*CHECK, "--policy=pol", "--no-builtin")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"plan.json": plan(queue("jobs"), region=None), "regions.hcl": REGIONS, "own/p.rego": IN_EUROPE})

    def invoke(*arguments, files=None):
        write(tmp_path, files or {})
        return CliRunner().invoke(main, arguments)

    return invoke


def messages(done):
    return [finding["message"] for finding in json.loads(done.stdout)["findings"]]


@pytest.mark.parametrize(
    "files",
    [
        hcp(f"{{ {AS_IN_HCP} }}"),
        {"pol/p.rego": f'package main\ndeny contains "no" if {{ {AS_IN_HCP} }}'},
        {"pol/p.rego": native("mine", f"{{ {AS_NATIVE} }}")},
    ],
    ids=["hcp", "conftest", "native"],
)
def test_every_kind_of_policy_gets_the_facts(run, files):
    fired, spared = run(*OWN, *FACTS, files=files), run(*OWN, "--project=Lab", "--no-tags", "--no-destroy")
    assert (fired.exit_code, spared.exit_code) == (1, 0)
    assert json.loads(fired.stdout)["unchecked"] == json.loads(spared.stdout)["unchecked"] == []


@pytest.mark.parametrize("full_input", ["true", "false"])
def test_a_conftest_rule_that_walks_the_input_meets_only_the_plan(run, full_input):
    rules = """
        package main
        deny_walk contains "walked into the run" if { walk(input, [_, "Payments"]) }
        deny_keys contains "has a run" if { some key, _ in input; key == "run" }
        deny_named contains input.run.project.name
    """
    done = run(*OWN, *FACTS, "--config=c.hcl", files={"pol/p.rego": rules, "c.hcl": f"full_input = {full_input}"})
    assert messages(done) == ["Payments"]


def test_a_conftest_exception_may_read_the_run(run):
    rules = 'package main\ndeny_all contains "no"\nexception contains ["all"] if input.run.is_destroy'
    assert run(*OWN, "--destroy", files={"pol/p.rego": rules}).exit_code == 0
    assert run(*OWN, "--no-destroy").exit_code == 1
    unknown = run(*OWN)
    assert (unknown.exit_code, "--destroy" in unknown.stderr) == (2, True)


def test_comparing_the_project_with_a_name_is_refused(run):
    done = run(*OWN, files={"pol/p.rego": native("mine", 'input.run.project == "Payments"')})
    assert (done.exit_code, "Compare its name" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", [CHECK, ("simulate", "plan.json")], ids=lambda command: command[0])
def test_a_tag_turns_a_rule_on_and_a_variable_gives_the_region(run, monkeypatch, command):
    monkeypatch.setenv("POLICYSVC_CONFIG", "regions.hcl")
    outside = run(*command, "--tag=pci", "--env", "AWS_REGION=us-east-1")
    assert (outside.exit_code, "us-east-1" in outside.stdout) == (1, True)
    unset = run(*command, "--tag=")
    assert (unset.exit_code, "--no-tags" in unset.output) == (2, True)


def test_the_evidence_names_the_variable_and_no_other_is_kept(run):
    done = run("inventory", "plan.json", "--format=json", "--env=AWS_REGION=eu-west-1", "--env=DB_PASSWORD=hunter2")
    [resource] = json.loads(done.stdout)["resources"]
    assert (resource["region"], "sets AWS_REGION" in str(resource["evidence"])) == ("eu-west-1", True)
    assert "'DB_PASSWORD' is ignored" in done.stderr
    assert "hunter2" not in done.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--env=hunter2"], "NAME=VALUE"),
        (["--tag==x"], "no key"),
        (["--tag=env=a", "--tag=ENV=b"], "given twice"),
        (["--tag=a", "--no-tags"], "does not go with"),
    ],
)
def test_a_bad_flag_is_named(run, flags, message):
    done = run("rules", *flags)
    assert (done.exit_code, message in done.stderr, "hunter2" in done.output) == (2, True, False)


def test_rules_says_which_levels_depend_on_a_flag(run):
    def level(*flags):
        return run("rules", "in_europe", "--config=regions.hcl", *flags).stdout.splitlines()[1].split(None, 1)[1]

    assert [level(), level("--no-tags"), level("--tag=pci")] == [
        "off (depends on --tag)",
        "off (configured)",
        "hard-mandatory (configured)",
    ]


def test_explain_takes_the_facts(run):
    command = ("explain", "plan.json", "aws_sqs_queue.main", "--config=regions.hcl")
    assert run(*command).exit_code == 2
    assert "the workspace sets AWS_REGION" in run(*command, "--tag=pci", "--env=AWS_REGION=us-east-1").stdout


def test_a_fixture_keeps_the_facts(run, tmp_path):
    rule = native("mine", f'{{ {AS_NATIVE}; input.resources[_].region == "us-east-1" }}')
    flags = ("--policy=pol", "--no-builtin", "--env=AWS_REGION=us-east-1", *FACTS)
    assert run("fixture", "plan.json", "--keep=*", *flags, files={"pol/p.rego": rule}).exit_code == 0
    expected = json.loads((tmp_path / "pol/fixtures/mine/expected.json").read_text())
    assert (expected["tags"], len(expected["findings"])) == ({"pci": "", "env": "prod"}, 1)
    assert run("test", "pol").exit_code == 0
