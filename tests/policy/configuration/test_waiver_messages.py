"""Where one rule name stands for many checks, a waiver covers only the message that it names."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from policysvc.model.run import Run
from tests.support.cases import check_document
from tests.support.paths import ROOT

CASE = ROOT / "tests/policy/unknowns/cases/conftest_waiver"
EXPIRES = datetime.now(UTC).date() + timedelta(2)
UNDESCRIBED, OPEN = "aws_security_group.ssh has no description", "aws_security_group.ssh is open to the world"


def waiver(extra=""):
    return (
        'waiver {\nrule = "main.deny"\naddress = "aws_security_group.ssh"\nreason = "It would be $${replaced}"\n'
        f'owner = "net"\nexpires = "{EXPIRES}"\n{extra}\n}}\n'
    )


@pytest.fixture
def judge(opa, tmp_path):
    shutil.copytree(CASE / "policy", tmp_path / "policy")

    def report(waivers, run=None):
        (tmp_path / "policysvc.hcl").write_text('policy_set "legacy" { path = "policy" }\n' + waivers)
        document = json.loads((CASE / "plan.json").read_bytes())
        return check_document(opa, document, run=run, config=tmp_path / "policysvc.hcl").report

    return report


def blocking(report):
    return [finding.message for finding in report.findings if finding.blocks]


@pytest.mark.parametrize("extra", ["", 'message = "*"'])
def test_without_a_message_it_waives_nothing(judge, extra):
    report = judge(waiver(extra))
    assert blocking(report) == [UNDESCRIBED, OPEN]
    assert any("needs a message" in warning for warning in report.warnings)


def test_with_one_it_waives_that_check_alone(judge):
    assert blocking(judge(waiver('message = "* has no description"'))) == [OPEN]


def test_the_block_that_the_report_prints_waives_its_own_finding(judge):
    vague, run = waiver('workspaces = ["net-*", "payroll"]'), Run("acme", "net-a")
    block = judge(vague, run).findings[0].fix.partition("\n\n")[2]
    report = judge(f"{vague}{block}\n", run)
    assert blocking(report) == [OPEN]
    assert report.findings[-1].waivers[0].reason == "It would be ${replaced}"
    assert "payroll" not in block
    assert blocking(judge(f"{block}\n", Run("acme", "other"))) == [UNDESCRIBED, OPEN]


def test_a_rule_with_one_check_needs_none(judge, tmp_path):
    (tmp_path / "policy/ssh.rego").unlink()
    assert blocking(judge(waiver())) == []


def test_checks_that_a_helper_collects_count_too(judge, tmp_path):
    for file in (tmp_path / "policy").iterdir():
        file.write_text(file.read_text().replace("deny", "problems"))
    (tmp_path / "policy/main.rego").write_text("package main\ndeny contains message if some message in problems\n")
    assert blocking(judge(waiver())) == [UNDESCRIBED, OPEN]
