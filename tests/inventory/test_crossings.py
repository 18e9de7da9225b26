"""A reference that crosses a region or an account is wrong, fine or unchecked."""

import json

import pytest

from policysvc.inventory.clouds.patterns import holds
from policysvc.inventory.clouds.registry import parse_reference
from policysvc.inventory.views.documents import resource_document
from policysvc.model.report import Level
from tests.support.cases import check_document, pairs, plan_document

TWO_ACCOUNTS = "clean_account_aws_handshakes"
REPLICA_KEYS = "cross_region_replica_keys_and_copy_vault"


def with_value(case, address, attribute, value, sensitive=False):
    """The plan as if the attribute were written as a constant."""
    document = plan_document(case)
    [change] = [each["change"] for each in document["resource_changes"] if each["address"] == address]
    change["after"][attribute] = value
    change["after_unknown"].pop(attribute, None)
    change["after_sensitive"][attribute] = sensitive
    [block] = [each for each in document["configuration"]["root_module"]["resources"] if each["address"] == address]
    block["expressions"][attribute] = {"constant_value": value}
    return document


def test_constraints_are_listed_though_they_hold(opa):
    inventory = check_document(opa, plan_document(TWO_ACCOUNTS)).subject.inventory

    def made_by(address):
        found = inventory.constraints.of(inventory.by_address[address])
        return {(each.part, *(getattr(thing, "address", thing) for thing in each.things)) for each in found}

    accepter, gateway = "aws_ec2_transit_gateway_peering_attachment_accepter.link", "aws_ec2_transit_gateway.far"
    assert made_by(accepter) == {("region", accepter, gateway), ("account", accepter, gateway)}
    assert ("region", gateway, "eu-central-1") in made_by("aws_ec2_transit_gateway_peering_attachment.link")
    assert {part for part, _, end in made_by("aws_network_interface.web") if end == "aws_subnet.core"} == {"region"}


@pytest.mark.parametrize(
    ("arn", "part"),
    [
        ("arn:aws:sns:us-west-2:111111111111:alerts", "region"),
        ("arn:aws:sns:eu-west-1:333333333333:alerts", "account"),
    ],
)
def test_a_crossing_that_no_table_knows_is_unchecked(opa, arn, part):
    report = check_document(opa, with_value(TWO_ACCOUNTS, "aws_vpc.app", "future_topic", arn)).report
    [entry] = report.unchecked
    assert (entry.address, list(report.findings)) == ("aws_vpc.app", [])
    assert f"future_topic refers to something outside the plan in another {part}" in entry.reason


def test_text_may_name_any_place(opa):
    arn = "arn:aws:sns:us-west-2:333333333333:alerts"
    report = check_document(opa, with_value(TWO_ACCOUNTS, "aws_kms_key.data", "description", arn)).report
    assert [*report.findings, *report.unchecked] == []


@pytest.mark.parametrize("sensitive", [False, True])
def test_a_literal_of_another_account_fails_and_is_shown_unless_sensitive(opa, sensitive):
    address, arn = "aws_acm_certificate_validation.site", "arn:aws:acm:eu-west-1:333333333333:certificate/a"
    report = check_document(opa, with_value(TWO_ACCOUNTS, address, "certificate_arn", arn, sensitive)).report
    assert pairs(report.findings) == {("cross_account_reference", address)}
    assert ("333333333333" in repr(report)) is not sensitive


def test_a_name_that_only_another_subscription_is_known_to_have_is_unchecked(opa):
    address = "azurerm_network_security_group.app"
    document = with_value("clean_account_azure_hub_and_spoke", address, "resource_group_name", "rg-core")
    report = check_document(opa, document).report
    assert (list(report.findings), [entry.address for entry in report.unchecked]) == ([], [address])


@pytest.mark.parametrize(("action", "fails"), [("create", True), ("no-op", False)])
def test_a_zone_lists_the_vpcs_of_other_accounts_only_once_they_have_joined(opa, action, fails):
    document = plan_document(TWO_ACCOUNTS)
    changes = {each["address"]: each["change"] for each in document["resource_changes"]}
    vpc, zone = changes["aws_vpc.app"], changes["aws_route53_zone.private"]
    vpc["after"]["id"] = "vpc-0123456789abcdef0"
    zone["after"]["vpc"] = [{"vpc_id": vpc["after"]["id"], "vpc_region": "eu-west-1"}]
    zone.update(actions=[action], after_unknown={}, before=None if fails else zone["after"])
    found = pairs(check_document(opa, document).report.findings)
    assert (("cross_account_reference", "aws_route53_zone.private") in found) is fails


def test_accounts_that_are_not_known_to_be_equal_are_unchecked(opa):
    document = plan_document("account_peering_accepter_forgot_provider")
    del document["configuration"]["provider_config"]["aws"]["expressions"]["assume_role"]
    assert "444444444444" not in json.dumps(document)
    report = check_document(opa, document).report
    assert list(report.findings) == []
    assert [entry.address for entry in report.unchecked] == ["aws_vpc_peering_connection_accepter.shared"]


@pytest.mark.parametrize(
    ("text", "account", "region"),
    [
        ("com.amazonaws.vpce.eu-west-1.vpce-svc-0123", None, "eu-west-1"),
        ("111111111111.dkr.ecr.us-gov-west-1.amazonaws.com/app:1", "111111111111", "us-gov-west-1"),
        ("https://sqs.us-east-2.amazonaws.com/111111111111/jobs", "111111111111", "us-east-2"),
        ("https://www.googleapis.com/compute/v1/projects/acme/zones/us-east1-b/disks/a", "acme", "us-east1"),
        ("projects/123456/locations/global/keyRings/a", None, None),
    ],
)
def test_texts_that_say_where_their_object_is(text, account, region):
    found = parse_reference(text)
    assert (found.account, found.region) == (account, region)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("a!=y", True), ("a!=x*", False), ("!a", False), ("!b", True), ("a&!b", True), ("a&b", False), ("!later", False)],
)
def test_conditions(condition, expected):
    assert holds(condition, {"a": "xx"}, lambda path: path == "later") is expected


@pytest.mark.parametrize(
    ("case", "address", "rule"),
    [
        ("cross_region_lookups_and_fixed_neighbours", "data.aws_route_tables.standby", "cross_region_reference"),
        ("account_security_members_and_endpoint_service", "data.aws_lb.api", "cross_account_reference"),
    ],
)
def test_a_data_source_that_looks_in_another_place_is_unchecked(opa, case, address, rule):
    faulty, twin = (check_document(opa, plan_document(name)).report for name in (case, f"clean_{case}"))
    assert [(entry.address, entry.rules) for entry in faulty.unchecked] == [(address, (rule,))]
    assert list(twin.unchecked) == []


def until_apply(document, address, attribute):
    """The plan as if the attribute came from a resource that is yet to be made."""
    [change] = [each["change"] for each in document["resource_changes"] if each["address"] == address]
    del change["after"][attribute]
    change["after_unknown"][attribute] = True
    [block] = [each for each in document["configuration"]["root_module"]["resources"] if each["address"] == address]
    block["expressions"][attribute] = {"references": ["aws_kms_key.main.id", "aws_kms_key.main"]}
    return document


@pytest.mark.parametrize(("prefix", "is_elsewhere"), [("", True), ("clean_", False)])
def test_a_fixed_region_that_only_the_apply_decides_is_unchecked(opa, prefix, is_elsewhere):
    address, document = "aws_cloudwatch_metric_alarm.spend", plan_document(f"{prefix}{REPLICA_KEYS}")
    report = check_document(opa, until_apply(document, address, "namespace")).report
    reasons = [entry.reason for entry in report.unchecked if entry.address == address]
    assert ("region_required", address) not in pairs(report.findings)
    assert any("if namespace=AWS/Billing, it must be in us-east-1" in reason for reason in reasons) is is_elsewhere


@pytest.mark.parametrize(("key_region", "fails"), [("us-west-2", False), ("eu-west-1", False), ("us-east-2", True)])
def test_a_key_in_a_repeated_block_must_be_in_the_region_of_some_replica(opa, key_region, fails):
    key = f"arn:aws:kms:{key_region}:123456789012:key/a"
    replicas = [{"region": "us-west-2", "kms_key_id": key}, {"region": "eu-west-1"}]
    document = with_value(f"clean_{REPLICA_KEYS}", "aws_secretsmanager_secret.db", "replica", replicas)
    found = pairs(check_document(opa, document).report.findings)
    assert found == ({("cross_region_reference", "aws_secretsmanager_secret.db")} if fails else set())


def test_a_provider_that_assumes_a_role_is_not_told_to_assume_one(opa):
    inventory = check_document(opa, plan_document("account_modules_swapped_providers")).subject.inventory
    reasons = [each.account.evidence[0] for each in inventory.providers if each.alias and not each.account.value]
    assert reasons
    assert all(reason.startswith("assume_role.role_arn of provider.aws.") for reason in reasons)
    assert all(reason.endswith("the source would settle it") for reason in reasons)


def test_a_child_that_is_given_its_parents_id_is_in_its_parents_account(opa):
    inventory = check_document(opa, plan_document("clean_child_given_parents_id")).subject.inventory
    accounts = {
        each.address: resource_document(inventory, each, ["account"])["account"] for each in inventory.resources
    }
    assert accounts["google_container_node_pool.workers"] == "acme-batch"
    assert accounts["google_container_node_pool.borrowed"] == "acme-legacy"
    assert accounts["google_kms_crypto_key.assets"] == "acme-keys"


def test_the_place_in_a_sensitive_parent_id_is_masked(opa):
    link = "projects/acme-hidden/locations/asia-south2/clusters/legacy"
    document = with_value("clean_child_given_parents_id", "google_container_node_pool.borrowed", "cluster", link, True)
    secrets = check_document(opa, document).subject.secrets
    assert not any(place in secrets.mask(f"it is in {place}") for place in ("acme-hidden", "asia-south2"))


def test_a_global_target_cannot_be_compared_and_is_unchecked(opa):
    cases = ("child_given_parents_name_and_global_key", "clean_child_given_parents_id")
    faulty, twin = (check_document(opa, plan_document(case)).report for case in cases)
    assert [entry.address for entry in faulty.unchecked] == ["google_storage_bucket.assets"]
    assert list(twin.unchecked) == []


def with_rows(folder, *rows):
    (folder / "facts").mkdir()
    header = "type\tneed\tparts\tother\ttargets\twhen\tevidence"
    (folder / "facts" / "constraints.tsv").write_text("\n".join([header, *rows]))
    (folder / "policysvc.hcl").write_text('cloud_facts = ["facts"]')
    return folder / "policysvc.hcl"


TOPIC_ELSEWHERE = ("aws_vpc.app", "future_topic", "arn:aws:sns:us-west-2:111111111111:alerts")


@pytest.mark.parametrize(
    ("evidence", "level"), [("stated", Level.SOFT_MANDATORY), ("", Level.SOFT_MANDATORY), ("assumed", Level.ADVISORY)]
)
def test_a_row_blocks_unless_it_is_only_assumed(opa, tmp_path, evidence, level):
    config = with_rows(tmp_path, f"aws_vpc\tsame\tregion\tfuture_topic\taws_sns_topic\t\t{evidence}")
    report = check_document(opa, with_value(TWO_ACCOUNTS, *TOPIC_ELSEWHERE), config=config).report
    assert [(each.rule, each.level) for each in report.findings] == [("cross_region_reference", level)]


@pytest.mark.parametrize("condition", ["cidr_block=none", "instance_tenancy=dedicated"])
def test_a_row_that_is_switched_off_or_open_gives_unchecked(opa, tmp_path, condition):
    rows = (f"aws_vpc\tsame\tregion\tfuture_topic\taws_sns_topic\t{condition}", "aws_*\tany\tregion\t*topic")
    document = until_apply(with_value(TWO_ACCOUNTS, *TOPIC_ELSEWHERE), "aws_vpc.app", "instance_tenancy")
    report = check_document(opa, document, config=with_rows(tmp_path, *rows)).report
    assert list(report.findings) == []
    assert len([entry for entry in report.unchecked if "future_topic" in entry.reason]) == 1


def test_one_unknown_account_is_one_entry_however_many_references_need_it(opa):
    document = plan_document("account_aws_handshakes")
    del document["configuration"]["provider_config"]["aws"]["expressions"]["assume_role"]
    [entry] = [each for each in check_document(opa, document).report.unchecked if "on both sides" in each.reason]
    assert "more like it" in entry.reason


def test_a_secret_that_merely_contains_a_stated_region_does_not_hide_that_region(opa):
    document = with_value(TWO_ACCOUNTS, "aws_kms_key.data", "description", "a key for eu-central-1", sensitive=True)
    assert check_document(opa, document).subject.secrets.mask("in eu-central-1") == "in eu-central-1"
