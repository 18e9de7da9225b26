"""Facts that are easy to get wrong, and would block a correct apply if they were."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.hints.regions import Certainty, Vocabulary

FACTS = load_facts()


@pytest.mark.parametrize(
    "kind",
    [
        "aws_acm_certificate",
        "aws_api_gateway_rest_api",
        "aws_apigatewayv2_api",
        "aws_batch_job_definition",
        "aws_cognito_user_pool",
        "aws_ecs_task_definition",
        "aws_emr_cluster",
        "aws_lambda_layer_version",
        "aws_route53_zone",
        "azurerm_api_management_api",
        "azurerm_cosmosdb_sql_role_definition",
        "google_compute_disk_resource_policy_attachment",
        "google_compute_instance_group_named_port",
    ],
)
def test_names_that_may_repeat_have_no_scope(kind):
    assert FACTS.name_of(kind) is None


@pytest.mark.parametrize(
    ("kind", "attribute", "is_tied"),
    [
        ("aws_subnet", "vpc_id", True),
        ("aws_route53_zone_association", "vpc_id", False),
        ("aws_ebs_volume", "kms_key_id", True),
        ("aws_cloudtrail", "kms_key_id", False),  # the key belongs with the bucket
        ("aws_guardduty_publishing_destination", "kms_key_arn", False),
        ("aws_service_discovery_instance", "instance_id", False),
        ("aws_volume_attachment", "instance_id", True),
    ],
)
def test_exceptions_beat_the_wildcard_rows(kind, attribute, is_tied):
    assert (attribute in {row.attribute for row in FACTS.constraints.binding(kind) if row.part == "region"}) is is_tied


@pytest.mark.parametrize(
    ("kind", "attribute", "column", "value"),
    [
        ("aws_s3_bucket_website_configuration", "bucket", "evidence", "assumed"),
        ("aws_s3_bucket_policy", "bucket", "evidence", "stated"),
        ("aws_lambda_alias", "function_name", "by", ("id", "function_name")),
        ("aws_lambda_permission", "function_name", "by", ()),
        ("aws_dynamodb_table_item", "table_name", "by", ("id", "name")),
        ("azurerm_iothub_endpoint_eventhub", "resource_group_name", "when", "!subscription_id"),
        ("azurerm_iothub", "resource_group_name", "when", ""),
    ],
)
def test_what_can_cross_an_account_has_a_narrower_row(kind, attribute, column, value):
    [row] = [row for row in FACTS.constraints.binding(kind) if (row.part, row.attribute) == ("account", attribute)]
    assert getattr(row, column) == value


@pytest.mark.parametrize(
    ("cloud", "text"), [("aws", "web-ec2"), ("aws", "partner-as2"), ("aws", "logs-es1"), ("google", "backup-nas1")]
)
def test_a_product_is_not_a_place(cloud, text):
    assert Vocabulary(FACTS.regions[cloud], FACTS.place_words).places_in(text) == ()


def test_a_code_with_another_common_meaning_is_only_a_nickname():
    [place] = Vocabulary(FACTS.regions["aws"], FACTS.place_words).places_in("node-ec1")
    assert place.certainty is Certainty.NICKNAME


def test_a_code_means_every_region_that_a_convention_gives_it():
    [place] = Vocabulary(FACTS.regions["aws"], FACTS.place_words).places_in("aps1")
    assert place.regions == {"ap-south-1", "ap-southeast-1"}


@pytest.mark.parametrize("cloud", FACTS.regions)
def test_every_region_is_found_by_its_own_name(cloud):
    vocabulary = Vocabulary(FACTS.regions[cloud], FACTS.place_words)
    found = {region: vocabulary.places_in(f"app-{region}") for region in FACTS.regions[cloud]}
    assert {region: places for region, places in found.items() if [region in p.regions for p in places] != [True]} == {}
