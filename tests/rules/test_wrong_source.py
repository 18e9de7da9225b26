"""Source that the plan was not made from settles nothing."""

import json
import shutil

import pytest

from policysvc.model.limits import Limits
from policysvc.terraform.source.tree import Source
from tests.support.cases import CASES, check_document, plan_document

CASE = "alias_mismatch_lookup_fallback"
OTHER_PROVIDER = 'provider "aws" {\n  alias  = "eu"\n  region = lower("eu-west-1")\n}\n'


def judged(opa, folder):
    checked = check_document(opa, plan_document(CASE), Source.from_directory(folder, Limits()))
    region = checked.subject.inventory.by_address["provider.aws.eu"].region.value
    return region, {entry.address: entry.reason for entry in checked.report.unchecked}


def test_another_configuration_is_set_aside(opa, tmp_path):
    (tmp_path / "main.tf").write_text(OTHER_PROVIDER)
    region, unchecked = judged(opa, tmp_path)
    assert region is None
    assert "the plan was made from" in unchecked["source of the root module"]
    assert "provider.aws.eu" in unchecked


def test_an_argument_with_other_references_is_not_believed(opa, tmp_path):
    folder = shutil.copytree(CASES / CASE / "src", tmp_path / "src")
    assert judged(opa, folder)[0] not in (None, "eu-west-1")
    (folder / "override.tf").write_text(OTHER_PROVIDER)
    region, unchecked = judged(opa, folder)
    assert region is None
    assert "provider.aws.eu" in unchecked


@pytest.mark.parametrize(("registry", "is_read"), [("registry.terraform.io", False), ("registry.opentofu.org", True)])
def test_a_tofu_file_counts_only_if_opentofu_made_the_plan(opa, tmp_path, registry, is_read):
    folder = shutil.copytree(CASES / CASE / "src", tmp_path / "src")
    (folder / "override.tofu").write_text(OTHER_PROVIDER)
    document = json.loads(json.dumps(plan_document(CASE)).replace("registry.terraform.io", registry))
    checked = check_document(opa, document, Source.from_directory(folder, Limits()))
    assert (checked.subject.inventory.by_address["provider.aws.eu"].region.value is None) == is_read
