"""What the ledger makes of plans from Terraform and OpenTofu themselves."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.claims import PlanClaims
from policysvc.terraform.plan.model import Plan
from tests.service.ledger.runs import SECRET
from tests.support.cases import CASES, NAMES, plan_document
from tests.support.programs import program


def reading(document):
    return PlanClaims(Inventory(Plan(document), None, load_facts()), "acme", KeyedHash(SECRET))


@pytest.mark.parametrize("name", ["terraform", "tofu"])
def test_targeted_and_refresh_only_plans_are_partial(name, tmp_path):
    def run(*arguments):
        environment = {"CHECKPOINT_DISABLE": "1", "HOME": str(tmp_path)}
        command = [program(name), *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True).stdout

    def is_partial(*options):
        run("plan", "-out=plan", *options)
        return reading(json.loads(run("show", "-json", "plan"))).is_partial

    (tmp_path / "main.tf").write_text('resource "terraform_data" "a" {}\nresource "terraform_data" "b" { count = 2 }\n')
    run("apply", "-auto-approve")
    kinds = ([], ["-destroy"], ["-target=terraform_data.a"], ["-refresh-only"])
    assert [is_partial(*options) for options in kinds] == [False, False, True, True]


def test_no_labelled_plan_is_taken_for_partial():
    assert [case for case in NAMES if reading(plan_document(case)).is_partial] == []


@pytest.mark.parametrize(
    "case", ["clean_s3_replication", "azure_hub_and_spoke_for_each", "clean_sensitive_names_differ"]
)
def test_applied_plan_does_not_clash_with_its_own_workspace(organization, case):
    organization.run("east", plan_document(case)).play("post_plan", "pre_apply", "post_apply")
    assert {state for _, _, state in organization.ledger()} == {"held"}
    assert organization.plan("east", plan_document(case)).findings == ()


def test_check_against_another_plan_needs_no_service():
    path = str(CASES / "azure_storage_account_name_per_region" / "plan.json")
    result = CliRunner().invoke(main, ["check", path, "--against", path, "--format", "json"])
    assert result.exit_code == 1
    assert {finding["rule"] for finding in json.loads(result.stdout)["findings"]} == {"name_taken"}
