"""A policysvc.hcl in the current folder is read unless another is named."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from policysvc.cli import main
from tests.service.ledger.plans import plan, queue
from tests.support.service import free_port

SAID = "Using policysvc.hcl from the current folder.\n"
ONLY_IN = """
rule "allowed_regions" {
  enforcement_level = "hard-mandatory"
  parameters        = { regions = ["%s"] }
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.json").write_text(json.dumps(plan(queue("jobs"), region="us-east-1")))


def check(*flags, **environment):
    return CliRunner().invoke(main, ["check", "plan.json", "--format", "json", *flags], env=environment)


@pytest.mark.parametrize(("region", "status"), [("eu-west-1", "failed"), ("us-east-1", "passed")])
def test_it_is_read_and_named(region, status):
    Path("policysvc.hcl").write_text(ONLY_IN % region)
    result = check()
    assert (json.loads(result.stdout)["status"], result.stderr) == (status, SAID)


def test_without_one_nothing_is_said():
    result = check()
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_named_file_is_read_in_its_place():
    Path("policysvc.hcl").write_text(ONLY_IN % "eu-west-1")
    Path("other.hcl").write_text("")
    results = check("--config", "other.hcl"), check(POLICYSVC_CONFIG="other.hcl")
    assert [(each.exit_code, each.stderr) for each in results] == [(0, "")] * 2


@pytest.mark.parametrize(
    "make", [lambda path: path.write_text("rule {"), lambda path: path.symlink_to("gone"), Path.mkdir]
)
def test_one_that_cannot_be_read_is_an_error(make):
    make(Path("policysvc.hcl"))
    result = check()
    assert (result.exit_code, "policysvc.hcl" in result.stderr.removeprefix(SAID)) == (2, True)


def test_it_is_not_read_when_a_service_judges():
    Path("policysvc.hcl").write_text("rule {")
    assert "policysvc.hcl" not in check("--url", f"http://127.0.0.1:{free_port()}", no_proxy="127.0.0.1").stderr
