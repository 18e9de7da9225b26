"""Which names break a limit, and the short codes of regions."""

import copy
import json
from collections import Counter

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.clouds.patterns import holds
from policysvc.inventory.keys.limits import is_within_limits
from policysvc.inventory.renames import short_code
from policysvc.model.errors import ConfigError
from policysvc.providers.keys import generated_limits
from tests.support.cases import check_document, plan_document

FACTS = load_facts()
ILLEGAL = "acme_logs_eu_west_1"


def bucket_plan(**change):
    document = plan_document("bucket_name_illegal")
    document["resource_changes"][0]["change"] |= change
    return document


def invalid(opa, document, config=None):
    findings = check_document(opa, document, config=config).report.findings
    return [finding for finding in findings if finding.rule == "name_invalid"]


@pytest.mark.parametrize(
    ("kind", "accepted", "refused"),
    [
        (
            "aws_s3_bucket",
            ["abc", "a.b-c", "a" * 63],
            ["ab", "a" * 64, "Logs", "-ab", "ab.", "a..b", "bücher", "abc\n"],
        ),
        ("aws_lambda_function", ["a" * 64, f"123456789012:function:{'a' * 64}"], ["a" * 65, "a.b"]),
        ("aws_sqs_queue", ["Jobs_1", "jobs.fifo"], ["jobs.dead", "a" * 76 + ".fifo"]),
        ("azurerm_storage_container", ["$web", "logs"], ["a--b", "Logs"]),
        ("azurerm_subnet", ["GatewaySubnet", "a.b_"], ["_a", "a-", "a b"]),
        ("google_storage_bucket", [f"{'a' * 60}.example.com", "a_b"], ["a" * 64, "google-logs"]),
        ("google_pubsub_topic", ["a.b~c+d%e", "projects/acme/topics/orders"], ["ab", "3ds"]),
    ],
)
def test_names_on_each_side_of_a_limit(kind, accepted, refused):
    def is_accepted(name):
        return is_within_limits(
            [row for row in FACTS.name_limits(kind) if holds(row.when, {row.name_attribute: name})], name
        )

    assert list(filter(is_accepted, accepted + refused)) == accepted


@pytest.mark.parametrize(
    ("actions", "before", "count"),
    [
        (["no-op"], ILLEGAL, 0),
        (["update"], ILLEGAL, 0),
        (["delete", "create"], ILLEGAL, 0),
        (["delete", "create"], "acme-logs", 1),
        (["update"], "acme-logs", 1),
    ],
)
def test_only_a_new_name_is_judged(opa, actions, before, count):
    assert len(invalid(opa, bucket_plan(actions=actions, before={"bucket": before}))) == count


def test_a_name_that_changes_address_is_not_new(opa):
    document = bucket_plan()
    old = copy.deepcopy(document["resource_changes"][0]) | {"address": "aws_s3_bucket.old", "name": "old"}
    old["change"] |= {"actions": ["delete"], "before": {"bucket": ILLEGAL}, "after": None}
    document["resource_changes"].append(old)
    assert invalid(opa, document) == []


def test_a_computer_name_that_the_apply_will_settle_is_set(opa):
    document = plan_document("clean_azure_names_illegal")
    [change] = (each["change"] for each in document["resource_changes"] if "virtual_machine" in each["type"])
    del change["after"]["computer_name"]
    change["after_unknown"]["computer_name"] = True
    assert invalid(opa, document) == []


def test_a_sensitive_name_is_blocked_and_not_described(opa):
    [finding] = invalid(opa, bucket_plan(after={"bucket": "ZZ_" * 30}, after_sensitive={"bucket": True}))
    assert finding.blocks
    assert finding.message == (
        "The bucket of aws_s3_bucket.logs, which is sensitive, is too long and has a character that is not allowed. "
        "The apply will fail."
    )


def test_a_users_row_replaces_ours(opa, tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/name_limits.tsv").write_text("type\tname_attribute\tmax_length\naws_s3_bucket\tbucket\t10\n")
    (tmp_path / "policysvc.hcl").write_text('cloud_facts = ["./facts"]\n')
    [finding] = invalid(opa, bucket_plan(), tmp_path / "policysvc.hcl")
    assert finding.fix == "Choose a name that has at most 10 characters."


@pytest.mark.parametrize("characters", ["[a-z]", "\\w", "a-f", "^_"])
def test_a_regular_expression_is_refused_as_characters(tmp_path, characters):
    (tmp_path / "name_limits.tsv").write_text(f"type\tname_attribute\tcharacters\nacme_widget\tname\t{characters}\n")
    with pytest.raises(ConfigError, match=r"name_limits\.tsv:2: characters"):
        load_facts([tmp_path])


@pytest.mark.parametrize("cloud", ["aws", "azurerm", "google"])
def test_each_region_has_its_own_short_code(cloud):
    codes = Counter(short_code(FACTS, cloud, region) for region in FACTS.regions[cloud])
    assert [code for code, count in codes.items() if count > 1 or len(code) > 10 or not code.isalnum()] == []


def test_a_generated_limit_judges_a_plan(opa):
    def findings(name):
        document = json.loads(
            json.dumps(bucket_plan(after={"name": name})).replace("aws_s3_bucket", "aws_ssm_patch_baseline")
        )
        return len(invalid(opa, document))

    assert [findings(name) for name in ("web.1", "x" * 128, "x" * 129, "db", "web servers")] == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("kind", "row", "accepted"),
    [
        ("aws_ssm_patch_baseline", "200\t", [True, False]),
        ("aws_ssm_patch_baseline", "\tyes", [True, True]),
        ("aws_iam_role", "\tyes", [True, True]),
    ],
)
def test_a_users_row_replaces_or_removes_a_generated_limit(tmp_path, kind, row, accepted):
    assert generated_limits(kind)
    (tmp_path / "name_limits.tsv").write_text(f"type\tname_attribute\tmax_length\tremove\n{kind}\tname\t{row}\n")
    assert [
        is_within_limits(load_facts([tmp_path]).name_limits(kind), "x" * length) for length in (200, 201)
    ] == accepted
