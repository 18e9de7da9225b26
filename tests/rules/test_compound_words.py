"""Which words of a label or a name are proof that a resource is in the wrong region."""

import json

import pytest

from tests.support.cases import check_document, plan_document


def blocks(opa, alias, label, name):
    """One queue in us-east-1, beside an unused alias that points to another region."""
    region = {"west": "us-west-2", "uk": "eu-west-2"}[alias]
    text = json.dumps(plan_document("clean_stated_region_and_lookup"))
    document = json.loads(text.replace("standby", alias).replace("eu-north-1", region))
    [change] = [each for each in document["resource_changes"] if each["type"] == "aws_ssm_resource_data_sync"]
    address = f"aws_sqs_queue.{label}"
    change.update(address=address, type="aws_sqs_queue", name=label)
    change["change"].update(after={"name": name, "region": "us-east-1"}, after_unknown={}, after_sensitive={})
    block = {"address": address, "mode": "managed", "type": "aws_sqs_queue", "name": label}
    document["resource_changes"] = [change]
    document["configuration"]["root_module"]["resources"] = [block | {"provider_config_key": "aws"}]
    document["configuration"]["provider_config"]["aws"]["expressions"]["region"] = {"constant_value": "us-east-1"}
    findings = check_document(opa, document).report.findings
    return any(finding.blocks for finding in findings if finding.rule == "resource_region_mismatch")


@pytest.mark.parametrize(
    ("alias", "label", "name", "is_proof"),
    [
        ("west", "jobs_west", "jobs", True),
        ("west", "west_queue", "jobs", True),
        ("west", "west_wing", "jobs", False),
        ("west", "us_west_2_wing", "jobs", True),
        ("uk", "jobs", "jobs-uk", True),
        ("uk", "jobs", "forms.service.gov.uk", False),
        ("uk", "service_gov_uk", "jobs", False),
    ],
)
def test_a_compound_or_a_domain_is_no_proof(opa, alias, label, name, is_proof):
    assert blocks(opa, alias, label, name) == is_proof
