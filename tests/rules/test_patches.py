"""Every patch that our cases yield is applied, and the plan that Terraform makes of the result is judged."""

import shutil
import subprocess
from functools import cache

import pytest

from tests.support.cases import NAMES, check_folder, labels, pairs
from tests.support.kept_plans import keep_plan, plan_inputs
from tests.support.paths import CASES

PATCHES = [(case, number) for case in NAMES for number in range(labels(case).get("patches", 0))]


def patches_by_cause(report):
    return {finding.cause: finding.patch for finding in report.findings if finding.patch}


def gaps(report):
    return {(entry.address, rule) for entry in report.unchecked for rule in entry.rules or [None]}


@pytest.fixture(scope="module")
def report_of(opa):
    return cache(lambda case: check_folder(opa, CASES / case).report)


@pytest.fixture(scope="module")
def plans_of_cases():
    return {plan_inputs(CASES / case): CASES / case / "plan.json" for case in NAMES}


@pytest.fixture
def write_plan(request, plans_of_cases):
    """Terraform runs unless it has planned the very same files before, as a case's correct twin or as this patch."""

    def write(folder, patch_name):
        if twin := plans_of_cases.get(plan_inputs(folder)):
            shutil.copy(twin, folder / "plan.json")
        else:
            keep_plan(patch_name, folder, request)

    return write


def test_each_case_yields_as_many_patches_as_labelled(report_of):
    yielded = {case: len(patches_by_cause(report_of(case))) for case in NAMES}
    assert yielded == {case: labels(case).get("patches", 0) for case in NAMES}


@pytest.mark.parametrize(("case", "number"), PATCHES)
def test_a_patch_removes_its_cause_and_brings_nothing_new(opa, report_of, write_plan, tmp_path, case, number):
    before = report_of(case)
    cause, patch = list(patches_by_cause(before).items())[number]
    patched = shutil.copytree(CASES / case, tmp_path / case)
    subprocess.run(["git", "apply"], cwd=patched / "src", input=patch.encode(), check=True)
    assert plan_inputs(patched) != plan_inputs(CASES / case)

    write_plan(patched, f"{case}-{number}")

    after = check_folder(opa, patched).report
    assert pairs(after.findings) - pairs(f for f in before.findings if f.cause != cause) == set()
    assert gaps(after) - gaps(before) == set()
