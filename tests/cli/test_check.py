"""The installed command, as people run it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cases import CASES
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples"


def policysvc(*arguments, stdin=b"", **environment):
    command = [Path(sys.executable).with_name("policysvc"), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def example(name):
    return [EXAMPLES / name / "plan.json", "--source", EXAMPLES / name / "src"]


@pytest.mark.parametrize(
    ("name", "status", "rule"),
    [
        ("lambda-in-13-regions", 1, "FAIL name_reused_across_regions"),
        ("lambda-in-13-regions-fixed", 0, "Passed"),
        ("cluster-aliases", 0, "WARN provider_credentials"),
        ("cluster-aliases-swapped", 1, "FAIL resource_region_mismatch"),
    ],
)
def test_each_example_gets_its_verdict_in_two_screens(name, status, rule):
    code, output, errors = policysvc("check", *example(name))
    assert (code, errors) == (status, "")
    assert rule in output
    assert len(output.splitlines()) <= 60


@pytest.mark.parametrize("command", ["check", "inventory"])
@pytest.mark.parametrize("format_name", ["text", "json"])
def test_provider_keys_are_never_printed(command, format_name):
    source = "".join(file.read_text() for file in (EXAMPLES / "cluster-aliases" / "src").glob("*.tf"))
    keys = re.findall(r'(?:api_key|key_pair_secret) *= "([^"]+)"', source)
    _, output, _ = policysvc(command, *example("cluster-aliases"), "--format", format_name)
    assert keys
    assert "provider.mgc" in output
    assert not [key for key in keys if key in output]


def test_source_gives_each_finding_its_line():
    _, output, _ = policysvc("check", *example("lambda-in-13-regions"), "--format", "json")
    for finding in json.loads(output)["findings"]:
        lines = (EXAMPLES / "lambda-in-13-regions" / "src" / finding["location"]["file"]).read_text().splitlines()
        assert lines[finding["location"]["line"] - 1].startswith(("resource ", "provider "))


def test_a_plan_without_changes_passes_from_standard_input():
    plan = b'{"format_version": "1.2", "planned_values": {"root_module": {}}, "configuration": {"root_module": {}}}'
    code, output, _ = policysvc("check", "-", stdin=plan)
    assert code == 0
    assert output.startswith("Passed: no findings in 0 resources.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-"], "is empty"),
        (["nowhere.json"], "does not exist"),
        ([*example("cluster-aliases"), "--no-builtin"], "No rule"),
    ],
)
def test_what_cannot_be_judged_exits_with_2(arguments, cause):
    code, output, errors = policysvc("check", *arguments)
    assert (code, output) == (2, "")
    assert cause in errors
    assert "Traceback" not in errors


def test_an_opa_that_does_not_start_is_no_pass(tmp_path):
    (tmp_path / "opa").write_text("#!/bin/sh\necho 'unknown flag' >&2\nexit 1\n")
    (tmp_path / "opa").chmod(0o755)
    code, _, errors = policysvc("check", *example("cluster-aliases"), PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert code == 2
    assert "(unknown flag). policysvc needs OPA 1.x" in errors


def test_a_debugged_provider_with_several_configurations_fails():
    plan = CASES / "mgc_aliases" / "plan.json"
    code, output, _ = policysvc("check", plan, TF_REATTACH_PROVIDERS='{"registry.terraform.io/magalucloud/mgc": {}}')
    assert (code, "FAIL provider_debug_shared" in output) == (1, True)
    assert policysvc("check", plan, TF_REATTACH_PROVIDERS='{"hashicorp/aws": {}}')[0] == 0


def test_the_inventory_shows_how_a_region_is_known():
    _, output, _ = policysvc("inventory", *example("lambda-in-13-regions"), "--format", "json")
    resources = {resource["address"]: resource for resource in json.loads(output)["resources"]}
    function = resources["module.eu-west-1.aws_lambda_function.helloworld"]
    assert (function["provider"], function["region"]) == ("module.eu-west-1.provider.aws", "eu-west-1")
    assert 'module.eu-west-1.var.region = "eu-west-1"' in function["evidence"]["region"][0]
    assert {resource["region"] for resource in resources.values() if resource["type"] == "aws_iam_role"} == {None}


def test_an_empty_workspace_counts_as_none_given():
    arguments = ("check", *example("cluster-aliases"), "--config", EXAMPLES / "policysvc.hcl")
    status, _, error = policysvc(*arguments, "--workspace", "")
    assert (status, "give it with --workspace" in error) == (2, True)


def test_a_bad_plan_of_another_workspace_is_named(tmp_path):
    (tmp_path / "other.json").write_text("{")
    code, _, errors = policysvc("check", *example("cluster-aliases"), "--against", tmp_path / "other.json")
    assert code == 2
    assert "other.json: The plan is cut short" in errors


def test_output_that_cannot_be_written_is_no_verdict():
    with (EXAMPLES / "policysvc.hcl").open("rb") as read_only:
        command = [Path(sys.executable).with_name("policysvc"), "check", *example("cluster-aliases")]
        done = subprocess.run(command, stdout=read_only, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("error: Reading or writing failed")
