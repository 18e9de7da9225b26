"""With several plans, each is compared with all that is known of the others."""

import json

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from tests.policy.sets.support import change, plan_of, write

ACCOUNT = "123456789012"
MAIN = """
    variable "place" {{}}
    locals {{ region = {local} }}
    provider "aws" {{
      allowed_account_ids = ["{account}"]
      {region}
    }}
    resource "aws_sqs_queue" "jobs" {{ name = "jobs" }}
"""


def stack(folder, place, *, is_secret=False, from_environment=False):
    """A queue whose region only the source shows, or only the environment."""
    expressions = {"allowed_account_ids": {"constant_value": [ACCOUNT]}}
    expressions |= {} if from_environment else {"region": {"references": ["local.region"]}}
    queue = change("aws_sqs_queue.jobs", {"name": "jobs"}) | {"provider_name": "registry.terraform.io/hashicorp/aws"}
    block = {key: queue[key] for key in ("address", "mode", "type", "name")}
    block |= {"provider_config_key": "aws", "expressions": {"name": {"constant_value": "jobs"}}}
    configuration = {
        "provider_config": {"aws": {"name": "aws", "full_name": queue["provider_name"], "expressions": expressions}},
        "root_module": {"resources": [block], "variables": {"place": {"sensitive": is_secret}}},
    }
    plan = plan_of(queue) | {"configuration": configuration, "variables": {"place": {"value": place}}}
    region = "" if from_environment else "region = local.region"
    text = MAIN.format(local='"${var.place}-1"', account=ACCOUNT, region=region)
    write(folder, {"plan.json": plan, "main.tf": text})
    return [str(folder / "plan.json"), "--source", str(folder)]


def check(*arguments):
    result = CliRunner().invoke(main, ["check", *arguments, "--format", "json"])
    reports = json.loads(result.stdout)["plans"]
    return [([finding["rule"] for finding in each["findings"]], each["unchecked"]) for each in reports], result.stdout


@pytest.mark.parametrize(("place", "rule"), [("eu-west", "name_taken"), ("us-east", "name_reused_across_regions")])
def test_a_region_that_only_source_shows_is_compared(tmp_path, place, rule):
    assert check(*stack(tmp_path / "a", "eu-west"), *stack(tmp_path / "b", place))[0] == [([rule], [])] * 2


def test_a_region_from_the_environment_is_compared(tmp_path):
    stacks = [word for name in "ab" for word in stack(tmp_path / name, "", from_environment=True)]
    assert check(*stacks, "--env", "AWS_REGION=eu-west-1")[0] == [(["name_taken"], [])] * 2


def test_a_region_that_another_plan_computes_from_a_secret_is_masked(tmp_path):
    reports, output = check(*stack(tmp_path / "a", "eu-west"), *stack(tmp_path / "b", "ap-south", is_secret=True))
    assert (reports[0][0], "ap-south" in output) == (["name_reused_across_regions"], False)
