import json
from io import BytesIO

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.views.import_ids import planned_import_id
from policysvc.model.limits import Limits
from policysvc.terraform.plan.read import read_plan
from policysvc.tools.diagnosis import diagnose
from tests.policy.sets.support import change, plan_of
from tests.support.cases import plan_document

TOPICS = "clean_aliases_that_only_look_like_regions"


def inventory_of(document):
    return Inventory(read_plan(BytesIO(json.dumps(document).encode()), Limits()), None, load_facts())


def id_in(document, address):
    inventory = inventory_of(document)
    return planned_import_id(inventory, inventory.by_address[address])


@pytest.mark.parametrize(
    ("case", "address", "expected"),
    [
        (TOPICS, "aws_sns_topic.d", "arn:aws:sns:eu-west-2:222222222222:refunds"),
        ("clean_same_name_other_types_or_case", "aws_iam_user.orders", "orders"),
        ("reused_table_region_argument_for_each", 'aws_dynamodb_table.carts["eu-west-1"]', "carts@eu-west-1"),
        ("reused_table_region_argument_for_each", 'aws_dynamodb_table.carts["us-east-1"]', "carts"),
        (
            "azure_alias_duplicate_and_unused",
            "azurerm_resource_group.production",
            "/subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/rg-app-production",
        ),
        (
            "google_disk_names_within_zones",
            "google_compute_disk.cache",
            "projects/acme-shop/zones/us-west1-a/disks/cache",
        ),
    ],
)
def test_ids_of_planned_creates(case, address, expected):
    assert id_in(plan_document(case), address) == expected


@pytest.mark.parametrize("marks", ["after_sensitive", "after_unknown"])
def test_no_id_from_a_sensitive_or_unknown_name(marks):
    document = plan_document(TOPICS)
    for entry in document["resource_changes"]:
        entry["change"][marks]["name"] = True
        if marks == "after_unknown":
            entry["change"]["after"].pop("name", None)
    assert id_in(document, "aws_sns_topic.d") is None


def test_the_plan_completes_an_aws_error_that_has_no_address():
    log = 'Error: creating SNS Topic (refunds): operation error SNS: CreateTopic, Post "https://sns/": EOF\n'
    [failure] = diagnose(log, inventory_of(plan_document(TOPICS))).failures
    assert (failure.address, failure.import_id) == ("aws_sns_topic.d", "arn:aws:sns:eu-west-2:222222222222:refunds")


def test_the_plan_adds_the_region_that_a_resource_overrides():
    address = 'aws_dynamodb_table.carts["eu-west-1"]'
    log = f"Error: creating AWS DynamoDB Table (carts): Table already exists: carts\n  with {address},\n"
    [failure] = diagnose(log, inventory_of(plan_document("reused_table_region_argument_for_each"))).failures
    assert failure.import_id == "carts@eu-west-1"


def test_the_plan_gives_no_id_for_a_bucket_that_may_be_a_strangers():
    log = "Error: creating S3 Bucket (acme-vault): BucketAlreadyExists\n  with module.vault.aws_s3_bucket.this,\n"
    [failure] = diagnose(log, inventory_of(plan_document("alias_unused_leftover"))).failures
    assert failure.import_id is None


@pytest.mark.parametrize(("old_name", "import_id"), [("orders", None), ("sales", "orders")])
def test_the_plan_shows_that_a_replacement_met_its_own_predecessor(old_name, import_id):
    document = plan_document("clean_same_name_other_types_or_case")
    [change] = (each["change"] for each in document["resource_changes"] if each["address"] == "aws_iam_user.orders")
    change.update(actions=["create", "delete"], before={"id": old_name, "name": old_name})
    log = "Error: creating IAM User (orders): EntityAlreadyExists\n  with aws_iam_user.orders,\n"
    [failure] = diagnose(log, inventory_of(document)).failures
    assert failure.import_id == import_id


@pytest.mark.parametrize(
    ("address", "values", "old_id"),
    [
        ("aws_sqs_queue.a", {"name": "jobs"}, "an id that the error does not give"),
        ("google_pubsub_topic.a", {"name": "jobs", "project": "acme"}, "projects/acme/topics/jobs"),
        ("acme_widget.a", {"name": "jobs"}, "1"),
    ],
)
def test_nor_where_the_error_names_nothing(address, values, old_id):
    document = plan_of(change(address, values, ["create", "delete"], before=values | {"id": old_id}))
    log = f"{address}: Creating...\nError: the object already exists\n  with {address},\n"
    [failure] = diagnose(log, inventory_of(document)).failures
    assert (failure.kind.name, failure.import_id, failure.held_by) == ("name_not_freed", None, address)


@pytest.mark.parametrize(("actions", "kind"), [(["delete"], "name_not_freed"), (["no-op"], "created_twice")])
def test_the_plan_shows_another_address_that_has_the_name(actions, kind):
    old = change("aws_iam_user.old", None if "delete" in actions else {"name": "ci"}, actions, before={"name": "ci"})
    log = "Error: creating IAM User (ci): EntityAlreadyExists\n  with aws_iam_user.new,\n"
    [failure] = diagnose(log, inventory_of(plan_of(old, change("aws_iam_user.new", {"name": "ci"})))).failures
    assert (failure.kind.name, failure.import_id, failure.held_by) == (kind, None, "aws_iam_user.old")


@pytest.mark.parametrize(
    ("region", "partition"),
    [
        ("cn-north-1", "aws-cn"),
        ("eusc-de-east-1", "aws-eusc"),
        ("us-isob-east-1", "aws-iso-b"),
        ("mx-central-1", "aws"),
    ],
)
def test_an_arn_has_the_partition_of_its_region(region, partition):
    document = json.loads(json.dumps(plan_document(TOPICS)).replace("eu-west-2", region))
    assert id_in(document, "aws_sns_topic.d") == f"arn:{partition}:sns:{region}:222222222222:refunds"
