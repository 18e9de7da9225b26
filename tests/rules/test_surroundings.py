"""What a check takes from where it runs: the workspace, and the words of its advice."""

import shutil

import pytest

from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.terraform.source.tree import Source
from tests.support.cases import check_document, plan_document
from tests.support.paths import CASES

CASE = "required_certificate_workspace_region_v5"


def default_region(opa, source, run=None, document=None):
    inventory = check_document(opa, document or plan_document(CASE), source, run).subject.inventory
    return inventory.by_address["provider.aws"].region


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CASES / CASE / "src", tmp_path / "src")


def test_the_variable_overrides_the_selected_workspace(opa, folder):
    assert default_region(opa, Source.from_directory(folder, Limits())).value is None
    (folder / ".terraform").mkdir()
    (folder / ".terraform/environment").write_text("default\n")
    assert default_region(opa, Source.from_directory(folder, Limits())).value == "eu-central-1"
    assert default_region(opa, Source.from_directory(folder, Limits(), "prod")).value == "eu-west-1"


def test_only_a_run_task_gives_its_workspace(opa, folder):
    source = Source.from_directory(folder, Limits())
    task = Run(workspace="prod", stage="post_plan", task_result_id="taskrs-1")
    assert default_region(opa, source, Run(workspace="prod", stage="post_plan")).value is None
    assert default_region(opa, source, Run(workspace="prod")).value is None
    assert default_region(opa, source, task).value == "eu-west-1"


@pytest.mark.parametrize(("workspace", "region"), [("prod", "eu-west-1"), ("default", None)])
def test_the_plan_refutes_a_wrong_workspace(opa, workspace, region):
    source = Source.from_directory(CASES / "clean_workspace_in_names" / "src", Limits(), workspace)
    assert default_region(opa, source, document=plan_document("clean_workspace_in_names")).value == region


def test_only_the_command_line_is_told_of_its_option(opa):
    def reasons(run):
        return " ".join(entry.reason for entry in check_document(opa, plan_document(CASE), None, run).report.unchecked)

    assert "the source (--source)" in reasons(Run(on_command_line=True))
    assert "the source would" in reasons(Run())
