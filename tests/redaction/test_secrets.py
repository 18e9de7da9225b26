import base64
import json
from io import BytesIO
from urllib.parse import quote

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.model.limits import Limits
from policysvc.model.report import Finding, Level, Report, Unchecked
from policysvc.redaction.documents import StandIns, masked
from policysvc.redaction.report import redacted
from policysvc.redaction.secrets import Secrets
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.read import read_plan

ODD = "key>>>???~~~x"  # its base64 has "+", "/" and padding


def inventory_of(kind, values, sensitive):
    change = {"actions": ["create"], "after": values, "after_sensitive": dict.fromkeys(sensitive, True)}
    entry = {"address": f"{kind}.a", "mode": "managed", "type": kind, "name": "a", "change": change}
    document = {"format_version": "1.2", "planned_values": {}, "resource_changes": [entry]}
    return Inventory(read_plan(BytesIO(json.dumps(document).encode()), Limits()), None, load_facts(()))


def encoded(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("secret", "form"),
    [
        *(("Hunter2-X", form) for form in ("Hunter2-X", "hunter2-x", "HUNTER2-X")),
        *(('{"keys": [{"value": "Inner-Secret"}]}', form) for form in ("Inner-Secret", "inner-secret")),
        ("-----BEGIN KEY-----\r\n  second-line\r\n-----END KEY-----", "second-line"),
        (ODD, encoded(ODD)),
        (ODD, encoded(ODD).rstrip("=")),
        (ODD, encoded(ODD, base64.urlsafe_b64encode)),
        (ODD, encoded(ODD, base64.urlsafe_b64encode).rstrip("=")),
        (encoded(ODD), ODD),
        (encoded(ODD, base64.urlsafe_b64encode).rstrip("="), ODD),
        (encoded("#!/bin/sh\nexport KEY=abc123\n"), "export KEY=abc123"),
        ("postgres://app:p%40ss%2Fword@db/app", "p%40ss%2Fword"),
        ("postgres://app:p%40ss%2Fword@db/app", "p@ss/word"),
        ("redis://:abc@cache", "abc"),
        ("p@ss word", quote("p@ss word")),
        ("p@ss word", "p%40ss+word"),
    ],
)
def test_a_secret_is_masked_in_the_forms_that_policies_give_it(secret, form):
    secrets = inventory_of("aws_ssm_parameter", {"name": "shown", "value": secret}, ["value"]).secrets
    assert secrets.mask(f"shown has {form}.") == "shown has (sensitive)."


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("at https://bob:hunter2@host/a@b", "at https://bob:(sensitive)@host/a@b"),
        ("mysql://bob:p@ss@host", "mysql://bob:(sensitive)@host"),
        ("amqp://bob:a/b+c=@host", "amqp://bob:(sensitive)@host"),
        ("https://host:8443/users/bob@example.com", None),
        ("ssh://git@host:22/repository", None),
        ('["http://host:80","bob@example.com"]', None),
    ],
)
def test_the_password_in_any_url_is_masked(text, wanted):
    assert Secrets([]).mask(text) == (wanted or text)


def test_secrets_that_overlap_or_begin_alike_are_masked_whole():
    long = "x" * 40
    secrets = Secrets(["abcdefgh", "efghijkl", long + "1", long + "22", "ab"])
    assert secrets.mask(f"abcdefghijkl {long}22 {long}3 ab_ abc") == f"(sensitive) (sensitive) {long}3 (sensitive)_ abc"


@pytest.mark.parametrize(
    ("kind", "values", "attribute", "given_away"),
    [
        ("aws_iam_role", {"name": "Osprey-Role"}, "name", "osprey-role"),
        ("aws_security_group", {"name": "a", "vpc_id": "vpc-0osprey"}, "vpc_id", "vpc-0osprey"),
        ("aws_sqs_queue", {"name": "a", "id": "https://queue/Osprey"}, "id", "https://queue/osprey"),
        ("google_compute_disk", {"name": "a", "project": "projects/osprey-1"}, "project", "osprey-1"),
        ("google_compute_disk", {"name": "a", "zone": "europe-west1-b"}, "zone", "europe-west1"),
        ("azurerm_resource_group", {"name": "a", "location": "West Europe"}, "location", "westeurope"),
        (
            "aws_lambda_function",
            {"kms_key_arn": "arn:aws:kms:eu-west-3:123456789012:key/a"},
            "kms_key_arn",
            "eu-west-3",
        ),
    ],
)
def test_a_fact_is_masked_only_if_its_own_attribute_is_sensitive(kind, values, attribute, given_away):
    sensitive = inventory_of(kind, values, [attribute])
    assert sensitive.secrets.declared.mask(given_away) == "(sensitive)"
    assert inventory_of(kind, values | {"value": given_away}, ["value"]).secrets.declared.mask(given_away) == given_away


def test_a_mask_is_not_masked_again():
    assert Secrets(["sensitive"]).mask("(sensitive) is sensitive") == "(sensitive) is (sensitive)"


def test_own_words_keep_a_name_of_which_a_marked_value_is_a_copy():
    values = {"name": "production-jobs", "value": "production", "other": "Hunter2-X"}
    secrets = inventory_of("aws_ssm_parameter", values, ["value", "other"]).secrets
    assert secrets.in_own_words.mask("production-jobs Hunter2-X") == "production-jobs (sensitive)"
    assert secrets.mask("production") == "(sensitive)"


def test_a_plan_keeps_its_labels_and_attribute_names_and_no_other_copy_of_a_secret():
    def plan_with(text):
        expressions = {"mode": {"constant_value": "a"}, "name": {"constant_value": text}}
        block = {"address": "a_b.postgres", "mode": "managed", "type": "a_b", "name": "postgres"}
        return {
            "resource_changes": [block | {"change": {"actions": ["create"], "after": {"postgres": {text: text}}}}],
            "output_changes": {"a": {"actions": ["create"], "after": {text: 1}}},
            "configuration": {"root_module": {"resources": [block | {"expressions": expressions}]}},
        }

    document = plan_with("postgres")
    assert masked(document, Plan(document), Secrets(["postgres"])) == plan_with("(sensitive)")
    assert StandIns(["postgres"], keep_shape=False, hide_accounts=False).in_plan(document) == plan_with("stand-in-001")


def test_the_last_step_masks_every_text_of_a_report_but_its_addresses():
    address, text = "a_b.hunter2", "a_b.hunter2 has hunter2"
    finding = Finding(
        "r", Level.ADVISORY, (address,), text, text, (text,), name=text, key=text, source_line='a = "b c"'
    )
    report = Report((finding,), (Unchecked(address, text),), (text,), (), 1, "")
    shown = repr(redacted(report, Secrets(["hunter2"]), inventory_of("a_b", {}, []).public_source))
    assert (shown.count("a_b.hunter2 has (sensitive)"), "has hunter2" in shown, "b c" in shown) == (7, False, False)
