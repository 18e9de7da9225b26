"""The ledger and `--against` compare alike."""

import json

import pytest
import sqlalchemy as sa

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.views.estate import OtherPlans
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.service.access.reach import Reach
from policysvc.service.database.ledger_tables import names, runs
from policysvc.service.ledger.operating import search
from policysvc.terraform.plan.model import Plan
from tests.service.ledger.plans import ACCOUNT, plan, queue, resource, storage, stored_state
from tests.service.ledger.runs import SECRET

JOBS = plan(queue("jobs"))


def network(group, **options):
    return plan(
        resource("azurerm_virtual_network", "core", resource_group_name=group, location="westeurope", **options)
    )


PAIRS = {
    "one region": (JOBS, JOBS, ["name_taken"], None),
    "two regions": (plan(queue("jobs"), region="eu-west-1"), JOBS, ["name_reused_across_regions"], None),
    "two accounts": (plan(queue("jobs"), account="222222222222"), JOBS, [], None),
    "case matters": (plan(queue("JOBS")), JOBS, [], None),
    "other type": (plan(resource("aws_sns_topic", "jobs")), JOBS, [], None),
    "moving region": (plan(queue("jobs", "delete"), region="eu-west-1"), JOBS, [], None),
    "their account unknown": (plan(queue("jobs"), account=None), JOBS, [], "same account"),
    "our account unknown": (JOBS, plan(queue("jobs"), account=None), [], "same account"),
    "both accounts unknown": (*[plan(queue("jobs"), account=None)] * 2, [], "same account"),
    "unknown in two regions": (plan(queue("jobs"), account=None, region="eu-west-1"), JOBS, [], "another region"),
    "one group": (network("RG"), network("rg"), ["name_taken"], None),
    "two groups": (network("one"), network("two"), [], None),
    "group unknown": (network("rg"), network("rg", unknown=["resource_group_name"]), [], "same parent"),
    "their group sensitive": (network("rg", sensitive=["resource_group_name"]), network("rg"), ["name_taken"], None),
    "other group sensitive": (network("one", sensitive=["resource_group_name"]), network("two"), [], None),
    "their name sensitive": (plan(queue("jobs", sensitive=["name"])), JOBS, ["name_taken"], None),
    "our name sensitive": (JOBS, plan(queue("jobs", sensitive=["name"])), ["name_taken"], None),
    "name unknown": (JOBS, plan(queue("jobs", unknown=["name"])), [], "not known until apply"),
    "odd text": (*[network("r\0g", label="n\0")] * 2, ["name_taken"], None),
    "odd name": (*[plan(resource("aws_appmesh_mesh", "jo\0bs"))] * 2, ["name_taken"], None),
}


def assert_verdict(report, rules, doubt):
    assert [finding.rule for finding in report.findings] == rules
    assert [doubt in entry.reason for entry in report.unchecked] == ([True] if doubt else [])


@pytest.mark.parametrize(("theirs", "ours", "rules", "doubt"), PAIRS.values(), ids=PAIRS)
def test_against_the_ledger(organization, theirs, ours, rules, doubt):
    organization.plan("other", theirs)
    assert_verdict(organization.plan("own", ours), rules, doubt)


@pytest.mark.parametrize(("theirs", "ours", "rules", "doubt"), PAIRS.values(), ids=PAIRS)
def test_against_another_plan(checker, theirs, ours, rules, doubt):
    estate = OtherPlans({"other.json": Inventory(Plan(theirs), None, load_facts())})
    assert_verdict(checker.check(Plan(ours), None, Run(), estate).report, rules, doubt)


def test_mapping_settles_the_account(organization, opa, tmp_path):
    (tmp_path / "policysvc.hcl").write_text(f'account_mapping {{\n workspaces = ["prod-*"]\n aws = "{ACCOUNT}"\n}}\n')
    mapped = Checker(opa, lambda: Rulebook.load(tmp_path / "policysvc.hcl"))
    document = plan(queue("jobs"), account=None)
    organization.run("prod-a", document).task("post_plan", mapped)
    assert_verdict(organization.run("prod-b", document).task("post_plan", mapped), ["name_taken"], None)
    assert_verdict(organization.run("dev", document).task("post_plan", mapped), [], "same account")


def with_mapping(opa, folder, account):
    (folder / "policysvc.hcl").write_text(f'account_mapping {{\n workspaces = ["old"]\n aws = "{account}"\n}}\n')
    return Checker(opa, lambda: Rulebook.load(folder / "policysvc.hcl"))


@pytest.mark.parametrize("is_from_state", [False, True])
@pytest.mark.parametrize(("account", "rules"), [(ACCOUNT, ["name_taken"]), ("222222222222", [])])
def test_new_mapping_applies_to_recorded_names(organization, opa, tmp_path, is_from_state, account, rules):
    held = queue("jobs", "no-op", region="us-east-1")
    if is_from_state:
        organization.sync("old", stored_state(held))
    else:
        organization.plan("old", plan(held, account=None))
    assert_verdict(organization.plan("new", JOBS, is_speculative=True), [], "same account")
    assert_verdict(organization.run("new", JOBS).task("post_plan", with_mapping(opa, tmp_path, account)), rules, None)


def test_new_mapping_leaves_the_account_that_a_plan_showed(organization, opa, tmp_path):
    organization.plan("old", JOBS)
    mapped = with_mapping(opa, tmp_path, "222222222222")
    assert_verdict(organization.run("new", JOBS).task("post_plan", mapped), ["name_taken"], None)


def test_new_mapping_says_nothing_of_a_provider_with_other_credentials(organization, opa, tmp_path):
    document = plan(queue("jobs"), queue("other", label="other"), account=None)
    providers = document["configuration"]["provider_config"]
    expressions = providers["aws"]["expressions"] | {"profile": {"constant_value": "audit"}}
    providers["aws.audit"] = providers["aws"] | {"alias": "audit", "expressions": expressions}
    document["configuration"]["root_module"]["resources"][0]["provider_config_key"] = "aws.audit"
    organization.plan("old", document)
    mapped = with_mapping(opa, tmp_path, "222222222222")
    assert_verdict(organization.run("new", JOBS).task("post_plan", mapped), [], "same account")


def test_earlier_workspace_of_the_same_name_is_told_apart(organization):
    organization.plan("app", JOBS, workspace_id="ws-1")
    organization.run("app", JOBS, workspace_id="ws-2").notify("discarded")
    assert "app [ws-1]" in organization.plan("app", JOBS, workspace_id="ws-2").findings[0].message


def test_crowd_of_namesakes_does_not_hide_the_one_that_clashes(checker):
    unsure = Inventory(Plan(plan(queue("jobs"), account=None)), None, load_facts())
    others = {f"a{number}": unsure for number in range(50)} | {"z": Inventory(Plan(JOBS), None, load_facts())}
    assert_verdict(checker.check(Plan(JOBS), None, Run(), OtherPlans(others)).report, ["name_taken"], None)


def test_sensitive_name_is_neither_stored_nor_shown(organization, engine):
    secret = "hush4merger"
    # Terraform does not mark an id, though it holds the name.
    parent = f"/subscriptions/{'0' * 36}/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/{secret}"
    document = plan(
        storage(secret, sensitive=["name"]), resource("azurerm_storage_container", "raw", storage_account_id=parent)
    )
    organization.run("east", document).play("post_plan", "pre_apply")
    reports = [organization.plan("west", document), organization.plan("east", document)]

    assert [{finding.rule for finding in report.findings} for report in reports] == [{"name_taken"}, {"name_orphaned"}]
    assert secret not in repr(reports)
    with engine.connect() as connection:
        assert secret not in repr([connection.execute(sa.select(table)).all() for table in (names, runs)])
    found = search(engine, SECRET, Reach(engine), 10, name=secret.upper(), organization=organization.name)
    assert [(entry["name"], entry["workspace"]) for entry in found] == [("(sensitive)", "east")]
    assert secret not in json.dumps(found)
    assert (
        search(engine, SECRET, Reach(engine), 10, name=secret[:-1])
        == search(engine, SECRET, Reach(engine), 10, name="sealed")
        == []
    )
