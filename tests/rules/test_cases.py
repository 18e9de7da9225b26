"""Every labelled plan gives its findings and regions, and nothing else."""

from dataclasses import replace

import pytest

from policysvc.model.run import Run
from policysvc.policy.sets.builtin import builtin_set
from tests.support.cases import NAMES, check_document, labels, pairs, plan_document, source_of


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


def test_narrowing_and_pruning_change_nothing(opa, checked):
    subject = checked.subject
    assert builtin_set().judge(opa, subject) == builtin_set().judge(opa, replace(subject, full_input=True))


def test_a_local_module_is_found_when_its_source_has_a_variable(opa):
    case = "label_in_module_for_one_region"
    checked = check_document(opa, plan_document(case), source_of(case))
    [finding] = checked.report.findings
    assert finding.location.file == "modules/site/main.tf"
