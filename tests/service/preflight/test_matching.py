"""The operator's file, and which probes may go through which of its blocks."""

from dataclasses import replace

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.model.errors import ConfigError
from policysvc.model.preflight import notes_on_unasked
from policysvc.model.run import Run
from policysvc.policy.configuration.config import Scope
from policysvc.preflight.terraform import Connection
from policysvc.service.preflight.config import AccountGrant, read_preflight_config
from policysvc.service.preflight.matching import Route, inquiry_of, stays_within
from policysvc.terraform.plan.model import Plan
from tests.service.ledger.plans import ACCOUNT, SUBSCRIPTION, plan, queue, resource

SCOPE = 'scope {\n account = "db.example.com:5432"\n organizations = ["acme"]\n}\n'
RUN = Run("acme", "app")
AWS = AccountGrant("registry.opentofu.org/hashicorp/aws", ACCOUNT, Scope(organizations=("acme",)), Connection({}, {}))
AZURE = replace(AWS, source="registry.terraform.io/hashicorp/azurerm", account=SUBSCRIPTION)


def block(body, name="postgresql"):
    return f'provider "{name}" {{\n{body}}}\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no provider block"),
        ("provider {", r"preflight.tf:1"),
        (block(SCOPE) + 'data "external" "x" {}\n', "holds only terraform"),
        (block(""), "needs a scope block"),
        (block('scope {\n account = "a"\n}\n'), "needs a scope block"),
        (block(SCOPE.replace('"db.example.com:5432"', "111122223333")), "in quotes"),
        (block(SCOPE.replace("organizations", "organisations")), "unknown key 'organisations'"),
        (block(SCOPE, "aws"), "hashicorp/aws is not installed. Run `terraform init`"),
        (block(SCOPE + "password = var.unset\n"), "Set TF_VAR_unset"),
        (block(SCOPE + "host = local.host\n"), "constants, functions and var.NAME only"),
        (block(SCOPE + 'dynamic "clientcert" {}\n'), "takes no label"),
    ],
)
def test_a_bad_file_says_what_is_wrong(operator_file, text, cause):
    operator_file.write_text(text)
    with pytest.raises(ConfigError, match=cause):
        read_preflight_config(operator_file)


def test_a_missing_program_is_named(operator_file, monkeypatch):
    operator_file.write_text(block(SCOPE))
    monkeypatch.setenv("PATH", str(operator_file.parent))
    with pytest.raises(ConfigError, match="needs `terraform` on PATH"):
        read_preflight_config(operator_file)


def test_the_operators_passwords_are_masked(operator_file):
    operator_file.write_text(block(SCOPE + 'password = "hunter2-hunter2"\n'))
    config = read_preflight_config(operator_file)
    assert "hunter2" not in config.credentials.mask("refused hunter2-hunter2") + repr(config)


def inquiry(document, grant=AWS, run=RUN, accounts=None):
    return inquiry_of(Inventory(Plan(document), None, load_facts(), accounts or {}, run), [grant])


def test_the_region_comes_from_the_plan_and_the_source_from_the_operator():
    found = inquiry(plan(queue("jobs"), region="eu-west-1"))
    assert (list(found.routes.values()), found.refusals) == ([Route(0, "eu-west-1")], {})
    assert found.probes[0].source == AWS.source


def test_an_unknown_account_matches_only_by_the_operators_word():
    document = plan(resource("aws_iam_role", "app"), account=None)
    assert "an account_mapping" in notes_on_unasked(inquiry(document).refusals)[0]
    assert inquiry(document, accounts={"aws": ACCOUNT}).routes


@pytest.mark.parametrize(
    ("document", "run", "cause"),
    [
        (plan(queue("jobs")), Run("other", "app"), "no credentials for hashicorp/aws"),
        (plan(queue("jobs"), account="222222222222"), RUN, "no credentials for 222222222222"),
        (plan(resource("aws_iam_role", "app"), region="example.com/"), RUN, "is not one of AWS's"),
        (plan(resource("aws_iam_role", "arn:aws:iam::222222222222:role/a")), RUN, "may lead outside"),
    ],
)
def test_no_match_is_not_asked_and_is_noted(document, run, cause):
    found = inquiry(document, run=run)
    assert not found.routes
    assert cause in notes_on_unasked(found.refusals)[0]


def test_a_scope_whose_facts_are_unknown_is_not_granted():
    grant = replace(AWS, scope=Scope(organizations=("acme",), projects=("Payments",)))
    found = inquiry(plan(queue("jobs")), grant)
    assert (found.routes, found.refusals["aws_sqs_queue.main"]["asked"]) == ({}, True)
    assert inquiry(plan(queue("jobs")), grant, replace(RUN, project="Payments")).routes
    assert not inquiry(plan(queue("jobs")), grant, replace(RUN, project="Other")).routes


def test_a_name_cannot_climb_out_of_its_subscription():
    def group(name):
        return inquiry(plan(resource("azurerm_resource_group", name, location="westeurope")), AZURE)

    assert group("app").routes
    assert not group("../../other/resourceGroups/app").routes


@pytest.mark.parametrize(
    ("cloud", "account", "inside", "outside"),
    [
        ("azurerm", "a", "/subscriptions/A/resourceGroups/g", "/subscriptions/ab/resourceGroups/g"),
        ("azurerm", "a", "/subscriptions/a/x|/subscriptions/a/y", "/subscriptions/a/x|/subscriptions/b/y"),
        ("azurerm", "a", "/subscriptions/a/topics/t/subscriptions/s", "/subscriptions/a/%2e%2e/b"),
        ("azurerm", "a", "/subscriptions/a", "https://vault.example.com/secrets/s"),
        ("google", "a", "projects/a/topics/t", "projects/b/topics/t"),
        ("google", "a", "a/bucket", "projects/a/topics/projects/b/topics/t"),
        ("google", "a", "a", "organizations/1/roles/r"),
        ("aws", ACCOUNT, f"arn:aws:iam::{ACCOUNT}:policy/p", "arn:aws:iam::222222222222:policy/p"),
        ("aws", ACCOUNT, f"{ACCOUNT}:catalog", "222222222222:catalog"),
        ("aws", ACCOUNT, "logs-222222222222@eu-west-1", "logs@xx-nowhere-1"),
        ("aws", ACCOUNT, f"https://sqs.eu-west-1.amazonaws.com/{ACCOUNT}/q", f"https://example.com/{ACCOUNT}/q"),
        ("vault", "v", "secret/a..b", "secret/../sys"),
        ("postgresql", "p", "a${b}", "a{the caller's account}"),
        ("postgresql", "p", "a b", "a\nb"),
    ],
)
def test_an_id_stays_within_its_account(cloud, account, inside, outside):
    assert [stays_within(each, cloud, account, ["eu-west-1"]) for each in (inside, outside)] == [True, False]
