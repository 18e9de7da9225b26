"""Environment variables as evidence of region and account."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.clouds.registry import worth_keeping
from policysvc.inventory.inventory import Inventory
from policysvc.model.limits import Limits
from policysvc.model.run import HIDDEN, Run
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source
from tests.support.cases import plan_document
from tests.support.paths import CASES

OURS, OTHER = "111111111111", "222222222222"
SUBSCRIPTION, OLD_SUBSCRIPTION = (f"00000000-0000-0000-0000-00000000000{n}" for n in "a1")
EMPTY_VARIABLE = {"references": ["var.region"]}
TYPES = {"aws": "aws_sqs_queue", "azurerm": "azurerm_resource_group", "google": "google_compute_subnetwork"}


def role(account):
    return f"arn:aws:iam::{account}:role/terraform"


DYNAMIC = {"TFC_AWS_PROVIDER_AUTH": "true", "TFC_AWS_RUN_ROLE_ARN": role(OURS)}


def provider(cloud, environment, *, before=None, after=None, source=None, mapped=None, **arguments):
    header = {"address": f"{TYPES[cloud]}.a", "mode": "managed", "type": TYPES[cloud], "name": "a"}
    change = {"actions": ["no-op" if before else "create"], "before": before, "after": before or after or {}}
    expressions = {
        name: value if value is EMPTY_VARIABLE else {"constant_value": value} for name, value in arguments.items()
    }
    document = {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "variables": {"region": {"value": None}},
        "resource_changes": [header | {"change": change}],
        "configuration": {
            "provider_config": {cloud: {"name": cloud, "expressions": expressions}},
            "root_module": {"resources": [header | {"provider_config_key": cloud, "expressions": {}}]},
        },
    }
    return Inventory(Plan(document), source, load_facts(), mapped, Run(environment=environment)).providers[0]


@pytest.mark.parametrize(
    ("cloud", "environment", "arguments", "region", "evidence"),
    [
        ("aws", {"AWS_DEFAULT_REGION": "us-east-1"}, {}, "us-east-1", "sets AWS_DEFAULT_REGION"),
        ("aws", {"AWS_DEFAULT_REGION": "us-east-1", "AWS_REGION": "eu-west-1"}, {}, "eu-west-1", "sets AWS_REGION"),
        ("aws", {"AWS_DEFAULT_REGION": "us-east-1", "AWS_REGION": HIDDEN}, {}, None, "AWS_REGION is sensitive"),
        ("aws", {"AWS_DEFAULT_REGION": HIDDEN, "AWS_REGION": "eu-west-1"}, {}, "eu-west-1", "sets AWS_REGION"),
        ("aws", {"AWS_REGION": "eu-west-1"}, {"profile": "p"}, "eu-west-1", "sets AWS_REGION"),
        ("aws", {"AWS_REGION": "eu-west-1"}, {"region": "us-west-2"}, "us-west-2", "sets region"),
        ("aws", {"AWS_REGION": "hunter2/secret"}, {}, None, "unknown form"),
        ("aws", {"AWS_REGION": "eu-west-1"}, {"region": EMPTY_VARIABLE}, None, "depends on var.region"),
        ("aws", {"GOOGLE_REGION": "us-east1"}, {}, None, "from the environment"),
        ("aws", {"AWS_REGION": "eu-west-1"}, {"after": {"region": "us-west-2"}}, "us-west-2", "the plan puts"),
        ("google", {"GOOGLE_REGION": "us-east1", "GCLOUD_REGION": "us-west1"}, {}, "us-east1", "sets GOOGLE_REGION"),
        ("google", {"GOOGLE_REGION": "us-east1"}, {"zone": "us-west1-a"}, "us-east1", "sets GOOGLE_REGION"),
        ("google", {"GOOGLE_REGION": HIDDEN}, {"zone": "us-west1-a"}, None, "GOOGLE_REGION is sensitive"),
        ("google", {"GOOGLE_ZONE": "europe-west4-a"}, {}, "europe-west4", "sets GOOGLE_ZONE"),
        ("google", {"GOOGLE_ZONE": "europe-west4-a"}, {"zone": "us-west1-a"}, "us-west1", "sets zone"),
    ],
)
def test_region(cloud, environment, arguments, region, evidence):
    found = provider(cloud, environment, **arguments).region
    assert found.value == region
    assert evidence in found.evidence[0]
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("cloud", "environment", "arguments", "account", "evidence"),
    [
        ("aws", DYNAMIC, {}, OURS, "sets TFC_AWS_RUN_ROLE_ARN"),
        ("aws", DYNAMIC, {"mapped": {"aws": OTHER}}, OURS, "sets TFC_AWS_RUN_ROLE_ARN"),
        ("aws", DYNAMIC | {"TFC_DEFAULT_AWS_RUN_ROLE_ARN": role(OTHER)}, {}, OURS, "sets TFC_AWS_RUN_ROLE_ARN"),
        ("aws", DYNAMIC | {"TFC_AWS_APPLY_ROLE_ARN": role(OTHER)}, {}, None, "plans in another account"),
        ("aws", DYNAMIC | {"TFC_AWS_APPLY_ROLE_ARN": HIDDEN}, {}, None, "sensitive"),
        ("aws", DYNAMIC | {"AWS_ACCESS_KEY_ID": HIDDEN}, {}, None, "AWS_ACCESS_KEY_ID gives other credentials"),
        ("aws", DYNAMIC | {"TFC_AWS_PROVIDER_AUTH": "false"}, {}, None, "TFC_AWS_PROVIDER_AUTH"),
        ("aws", DYNAMIC, {"profile": "other"}, None, "credentials"),
        ("aws", DYNAMIC, {"allowed_account_ids": [OTHER]}, OTHER, "allowed_account_ids"),
        ("azurerm", {"ARM_SUBSCRIPTION_ID": SUBSCRIPTION.upper()}, {}, SUBSCRIPTION, "sets ARM_SUBSCRIPTION_ID"),
        ("azurerm", {"ARM_SUBSCRIPTION_ID": HIDDEN}, {}, None, "sensitive"),
        (
            "azurerm",
            {"ARM_SUBSCRIPTION_ID": SUBSCRIPTION},
            {"before": {"id": f"/subscriptions/{OLD_SUBSCRIPTION}/resourceGroups/a"}},
            SUBSCRIPTION,
            "sets ARM_SUBSCRIPTION_ID",
        ),
        ("google", {"GOOGLE_PROJECT": "one", "GCLOUD_PROJECT": "two"}, {}, "one", "sets GOOGLE_PROJECT"),
        ("google", {"GOOGLE_PROJECT": HIDDEN, "GCLOUD_PROJECT": "two"}, {}, None, "sensitive"),
        ("google", {"GOOGLE_PROJECT": HIDDEN}, {"mapped": {"google": "two"}}, "two", "policysvc.hcl"),
        ("google", {"GOOGLE_PROJECT": "one"}, {"project": EMPTY_VARIABLE}, None, "credentials"),
        ("google", {"GOOGLE_PROJECT": "one"}, {"project": "two"}, "two", "sets project"),
    ],
)
def test_account(cloud, environment, arguments, account, evidence):
    found = provider(cloud, environment, **arguments).account
    assert found.value == account
    assert evidence in found.evidence[0]


def test_a_role_outweighs_state_only_where_source_rules_out_a_dynamic_assume_role(tmp_path):
    def account(text):
        (tmp_path / "main.tf").write_text(f'provider "aws" {{\n{text}\n}}\nresource "aws_sqs_queue" "a" {{}}')
        source = None if text is None else Source.from_directory(tmp_path, Limits())
        return provider("aws", DYNAMIC, before={"arn": f"arn:aws:sqs:us-east-1:{OTHER}:a"}, source=source).account.value

    assuming = f'dynamic "assume_role" {{\nfor_each = [1]\ncontent {{\nrole_arn = "{role(OTHER)}"\n}}\n}}'
    assert [account(text) for text in ("", assuming, None)] == [OURS, OTHER, OTHER]


def test_only_what_a_cloud_knows_is_kept():
    given = {"AWS_REGION": " eu-west-1\n", "AWS_ACCESS_KEY_ID": "AKIA1", "DB_PASSWORD": "x", "GOOGLE_PROJECT": ""}
    assert worth_keeping(given) == {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": HIDDEN}


TAGGED = DYNAMIC | {"TFC_AWS_PROVIDER_AUTH_AUDIT": "true"}


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize(
    ("environment", "accounts"),
    [
        (TAGGED | {"TFC_AWS_RUN_ROLE_ARN_AUDIT": role(OURS)}, [OURS, OURS]),
        (TAGGED | {"TFC_AWS_RUN_ROLE_ARN_AUDIT": role(OTHER)}, [OURS, OTHER]),
        (TAGGED | {"TFC_DEFAULT_AWS_RUN_ROLE_ARN": role(OTHER)}, [OURS, OTHER]),
        (TAGGED | {"TFC_AWS_RUN_ROLE_ARN_AUDIT": HIDDEN}, [OURS, None]),
        (TAGGED | {"TFC_AWS_RUN_ROLE_ARN_BILLING": role(OTHER)}, [OURS, None]),
        (DYNAMIC | {"TFC_AWS_RUN_ROLE_ARN_AUDIT": role(OTHER)}, [OURS, None]),
    ],
)
def test_each_tag_of_dynamic_credentials_has_its_own_role(environment, accounts, has_source):
    case = "clean_tagged_dynamic_credentials"
    source = Source.from_directory(CASES / case / "src", Limits()) if has_source else None
    run = Run(environment=worth_keeping(environment))
    providers = Inventory(Plan(plan_document(case)), source, load_facts(), None, run).providers
    assert [each.account.value for each in sorted(providers, key=lambda each: each.address)] == accounts
