import json

import pytest

from policysvc.redaction.secrets import MASK
from policysvc.render.overview import MAX_NAME_REGIONS, MAX_NAMES, MAX_NODES
from policysvc.service.web.pages.report import report_page
from tests.service.pages.samples import RUN, judged, judged_case, queues_everywhere
from tests.support.cases import NAMES, plan_document
from tests.support.sweeps import sample

pytestmark = pytest.mark.usefixtures("in_request")


def links(summary):
    return {
        (summary["providers"][link["provider"]]["label"], summary["regions"][link["region"]]["label"]): link["state"]
        for link in summary["links"]
    }


@pytest.mark.parametrize("case", sample(NAMES, 60))
def test_every_case_is_drawn_and_each_column_counts_the_same_resources(opa, case):
    document = plan_document(case)
    report, summary = judged(opa, document)
    managed = {change["address"] for change in document.get("resource_changes", ()) if change["mode"] == "managed"}
    for part in ("providers", "regions", "links"):
        assert sum(item["count"] for item in summary[part]) == len(managed)
    assert "Where resources land" in report_page(report, summary, RUN).get_data(as_text=True)


def test_only_the_link_of_the_misnamed_alias_is_faulty(opa):
    report, summary = judged_case(opa, "alias_mismatch_nicknames")
    misnamed = {finding.addresses[0] for finding in report.findings if finding.rule == "alias_region_mismatch"}
    assert misnamed
    assert {provider for (provider, _), state in links(summary).items() if state == "blocking"} == misnamed


def test_a_name_clash_faults_the_resources_and_not_the_way_to_their_region(opa):
    _, summary = judged_case(opa, "collision_s3_bucket_two_regions")
    assert set(links(summary).values()) == {"clear"}
    assert [region["state"] for region in summary["regions"]] == ["blocking", "blocking"]


def test_references_that_cross_lead_to_the_targets_region(opa):
    _, summary = judged_case(opa, "lambda_all_regions")
    assert len(summary["crossings"]) == 12
    assert {summary["regions"][crossing["to"]]["label"] for crossing in summary["crossings"]} == {"us-east-1"}


def test_a_global_name_stands_under_its_providers_regions(opa):
    _, summary = judged_case(opa, "collision_iam_role_module_per_region")
    (row,) = summary["names"]["rows"]
    assert (row["type"], row["rule"], set(row["counts"])) == ("aws_iam_role", "name_collision", {1})
    assert len(summary["names"]["regions"]) > 1


def test_a_waived_finding_is_drawn_as_waived(opa, tmp_path):
    config = tmp_path / "policysvc.hcl"
    config.write_text(
        'waiver {\nrule = "name_collision"\naddress = "*"\nreason = "Merge"\nowner = "data"\nexpires = "2999-01-01"\n}'
    )
    report, summary = judged_case(opa, "collision_s3_bucket_two_regions", config)
    assert {item["state"] for item in (*summary["regions"], *summary["names"]["rows"])} == {"waived"}
    assert "Waived by data until 2999-01-01: Merge" in report_page(report, summary, RUN).get_data(as_text=True)


def test_a_sensitive_name_is_masked(opa):
    report, summary = judged_case(opa, "collision_sensitive_names")
    assert [row["name"] for row in summary["names"]["rows"]] == [MASK]
    assert "osprey" not in json.dumps(summary) + report_page(report, summary, RUN).get_data(as_text=True)


def test_a_region_from_a_sensitive_variable_is_masked(opa):
    document = queues_everywhere(regions=2, names=1)
    document["variables"] = {"region": {"value": "xx-hidden-1"}}
    document["configuration"]["root_module"]["variables"] = {"region": {"sensitive": True}}
    document["configuration"]["provider_config"]["aws.site0"]["expressions"]["region"] = {"references": ["var.region"]}
    _, summary = judged(opa, document)
    assert [region["label"] for region in summary["regions"]] == [MASK, "xx-test-2"]
    assert "hidden" not in json.dumps(summary)


def test_past_the_limits_the_rest_is_counted_and_nothing_is_lost(opa):
    _, summary = judged(opa, queues_everywhere(regions=MAX_NODES + 6, names=60))
    assert [len(summary[part]) for part in ("providers", "regions")] == [MAX_NODES, MAX_NODES]
    assert (summary["regions"][-1]["label"], summary["regions"][-1]["count"]) == ("7 more regions", 7 * 60)
    names = summary["names"]
    assert (len(names["rows"]), names["omitted"]) == (MAX_NAMES, 60 - MAX_NAMES)
    assert names["regions"][MAX_NAME_REGIONS:] == ["elsewhere"]
    assert {sum(row["counts"]) for row in names["rows"]} == {MAX_NODES + 6}


def test_a_faulty_provider_is_never_among_the_counted_rest(opa):
    document = queues_everywhere(regions=MAX_NODES + 6, names=0)
    document["configuration"]["provider_config"]["aws.site9"]["expressions"]["token"] = {"constant_value": "canary"}
    _, summary = judged(opa, document)
    assert [provider["label"] for provider in summary["providers"] if provider["rules"]] == ["provider.aws.site9"]
