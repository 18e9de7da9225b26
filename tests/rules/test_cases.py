"""Every labelled plan gives its findings and regions, and nothing else."""

import math
from dataclasses import replace

import pytest

from policysvc.model.run import Run
from policysvc.policy import distinct
from policysvc.policy.sets.loading import builtin_set
from policysvc.terraform.source import memo
from tests.support.cases import NAMES, check_document, labels, pairs, plan_document, source_of
from tests.support.sweeps import sample


@pytest.fixture(scope="module", params=NAMES)
def case(request):
    return request.param


@pytest.fixture(scope="module", params=[False, True], ids=["plan", "source"])
def with_source(request):
    return request.param


@pytest.fixture(scope="module")
def checked(opa, case, with_source):
    source = source_of(case) if with_source else None
    return check_document(opa, plan_document(case), source, Run(on_command_line=with_source))


def test_findings_and_regions_are_as_labelled(checked, case, with_source):
    expected = labels(case)
    # The option is of no use to one who gave it, or who is not on the command line.
    assert "--source" not in repr((checked.report.unchecked, checked.report.findings))

    misread = [] if with_source else expected.get("misread_without_source", [])
    found = pairs(f for f in checked.report.findings if f.rule not in expected["tolerated"] + misread)
    true = {(f["rule"], address): f["needs_source"] for f in expected["findings"] for address in f["addresses"]}
    assert found - true.keys() == set()
    assert {pair for pair, needs_source in true.items() if with_source or not needs_source} - found == set()

    if with_source and "blocks" in expected:
        assert checked.report.passed is not expected["blocks"]

    regions = {resource.address: resource.region.value for resource in checked.subject.inventory.resources}
    for address, truth in expected["regions"].items() if not misread else ():
        assert regions[address] in ({truth} if with_source else {truth, None}), address


# So strict that most plans have resources that pass, fail and cannot be judged.
GUARDRAILS = {
    "allowed_regions": {"regions": ["us-east-*", "westeurope", "europe-*"]},
    "allowed_accounts": {"accounts": ["111111111111"]},
    "required_tags": {"tags": ["Name"]},
    "naming_convention": {"patterns": {" AWS_s*": "[a-z-]+", "*_group": ".*{region}.*", "google_*_*": "[a-m].*"}},
    "prevent_destroy": {"types": ["aws_*"]},
    "prohibited_types": {"resources": ["*_role"], "data_sources": ["aws_*"], "provisioners": ["*"]},
    "allowed_providers": {"sources": ["hashicorp/aws"]},
    "allowed_modules": {"sources": ["acme/*"]},
}


@pytest.mark.parametrize(
    ("name", "source"), [*((name, "source") for name in NAMES), *((name, None) for name in sample(NAMES, 40))]
)
def test_narrowing_pruning_and_judging_distinct_inputs_change_nothing(opa, name, source, monkeypatch):
    checked = check_document(opa, plan_document(name), source and source_of(name), Run(on_command_line=bool(source)))
    monkeypatch.setattr(distinct, "MIN_RESOURCES", 0)
    subject, whole = (replace(checked.subject, parameters=GUARDRAILS, full_input=each) for each in (False, True))
    subject.inventory = whole.inventory = checked.subject.inventory
    assert builtin_set().judge(opa, subject) == builtin_set().judge(opa, whole)


@pytest.mark.parametrize("name", NAMES)
def test_remembering_collections_changes_nothing(remembering_opa, name, monkeypatch):
    def report(large):
        monkeypatch.setattr(memo, "LARGE", large)
        return check_document(remembering_opa, plan_document(name), source_of(name)).report

    assert report(large=1) == report(large=math.inf)


def test_a_local_module_is_found_when_its_source_has_a_variable(opa):
    case = "label_in_module_for_one_region"
    checked = check_document(opa, plan_document(case), source_of(case))
    [finding] = checked.report.findings
    assert finding.location.file == "modules/site/main.tf"
