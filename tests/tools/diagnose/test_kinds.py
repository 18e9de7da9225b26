import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from policysvc.apply_log.failures import failures_in, lost_creates
from policysvc.apply_log.kinds import kinds
from policysvc.apply_log.transcript import Transcript
from policysvc.cli import main

HERE = Path(__file__).parent
REFUSED = {
    "azure_key_vault_replaced_same_name": "name_replace_conflict",
    "azure_peering_wrong_subscription": "cross_account_reference",
    "bucket_name_illegal": "name_invalid",
    "cloudfront_alias_twice": "name_collision",
    "config_recorder_twice": "name_collision",
    "google_sql_moved_into_module": "name_replace_conflict",
    "guardduty_detector": "name_collision",
    "listener_rule_priority_twice": "name_collision",
    "secret_replaced_same_name": "name_replace_conflict",
    "subnet_zone_from_default_region": "resource_region_mismatch",
    "truncated_role_names": "name_collision",
    "vpc_endpoint_service_of_other_region": "cross_region_reference",
}
ROLE_EXISTS = "creating IAM Role (ci): EntityAlreadyExists: Role with name ci already exists."
GROUP = "/subscriptions/1/resourceGroups/rg"
NETWORK = "projects/p/global/networks/n"


def failures(text):
    return failures_in(Transcript(text))


def log_of(address, message, step="Creating"):
    return f"{address}: {step}...\n\nError: {message}\n\n  with {address},\n"


def run(log, *arguments):
    return CliRunner().invoke(main, ["diagnose", "-", *arguments], input=log).output


def labelled():
    with (HERE / "errors.tsv").open(encoding="utf-8") as file:
        return [tuple(row.values()) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


@pytest.mark.parametrize(("name", "rule"), REFUSED.items())
def test_a_refused_create_gets_its_rule_and_no_import(name, rule):
    log = (HERE / "refused" / f"{name}.log").read_text("utf-8")
    document = json.loads(run(log, "--format", "json"))
    [failure] = document["failures"]
    assert (failure["rules"][0], failure["import_block"], document["other_errors"]) == (rule, None, [])
    assert rule in run(log)
    assert "--plan" not in run(log)
    assert bool(lost_creates(Transcript(log))) == (name == "guardduty_detector")


@pytest.mark.parametrize(("kind", "resource_type", "message"), labelled())
def test_each_error_has_its_kind_and_an_unrelated_one_has_none(kind, resource_type, message):
    found = failures(log_of(f"{resource_type}.x", message))
    assert [failure.kind.name for failure in found] == ([] if kind == "-" else [kind])


def test_every_rule_that_is_named_exists():
    rules = {folder.name for folder in (HERE.parents[2] / "policies" / "rules").glob("*/*")}
    assert {rule for kind in kinds().values() for rule in kind.rules} <= rules


@pytest.mark.parametrize(
    ("resource_type", "message", "same", "different"),
    [
        ("aws_iam_role", ROLE_EXISTS, "ci", "ci-2"),
        (
            "aws_iam_policy",
            "creating IAM Policy (ci): EntityAlreadyExists",
            "arn:aws:iam::1:policy/ci",
            "arn:aws:iam::1:policy/a-ci",
        ),
        (
            "azurerm_resource_group",
            f'A resource with the ID "{GROUP}" already exists',
            GROUP.upper(),
            GROUP.replace("1", "2"),
        ),
        (
            "google_compute_network",
            f"googleapi: Error 409: The resource '{NETWORK}' already exists",
            NETWORK,
            NETWORK.replace("/p/", "/q/"),
        ),
    ],
)
@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ("Creation complete after 1s", "created_twice"),
        ("Refreshing state...", "created_twice"),
        ("Destroying...", "name_not_freed"),
    ],
)
def test_no_import_of_what_another_address_has(resource_type, message, same, different, step, kind):
    def failure(identifier, other=f"{resource_type}.other"):
        [found] = failures(f"{other}: {step} [id={identifier}]\n" + log_of(f"{resource_type}.x", message))
        return found

    assert (failure(same).kind.name, failure(same).import_id) == (kind, None)
    assert failure(same).held_by == f"{resource_type}.other"
    assert failure(different).kind.name == failure(same, "aws_iam_user.other").kind.name == "already_exists"


def test_a_replacement_that_was_lost_is_still_imported():
    destroyed = "aws_iam_role.x: Destroying... [id=ci]\naws_iam_role.x: Destruction complete after 1s\n"
    lost = log_of("aws_iam_role.x", 'creating IAM Role (ci): operation error IAM: CreateRole, Post "https://iam/": EOF')
    exists = log_of("aws_iam_role.x", ROLE_EXISTS)
    assert [failure.import_id for failure in failures(destroyed + lost + exists)] == ["ci", "ci"]
    assert [failure.import_id for failure in failures(destroyed + exists)] == [None]


def test_the_plan_is_offered_only_for_a_type_whose_id_it_can_give():
    assert "--plan" in run(log_of("aws_iam_policy.x", "creating IAM Policy (ci): EntityAlreadyExists"))
    assert "--plan" not in run(log_of("aws_security_group.x", "creating Security Group (a): InvalidGroup.Duplicate"))


def test_an_update_can_be_refused_a_key_and_a_delete_cannot():
    message = "updating ELBv2 Listener Rule: PriorityInUse: Priority '10' is currently in use"
    assert [each.kind.name for each in failures(log_of("aws_lb_listener_rule.x", message, "Modifying"))] == [
        "key_taken"
    ]
    assert failures(log_of("aws_lb_listener_rule.x", message, "Destroying")) == []


def test_the_backends_region_is_not_a_resources():
    assert failures("Error: Failed to save state: operation error S3: PutObject, PermanentRedirect\n") == []
