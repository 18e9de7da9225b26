"""A kept run gives its findings again, and holds no secret."""

import base64
import re
from io import BytesIO

import pytest

from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.pipeline import Checker
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.service.replay import keeping
from policysvc.service.replay.keeping import KeptRun, NotingSource, blocking_rules
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.read import read_plan
from tests.support.cases import NAMES
from tests.support.sweeps import sample
from tests.support.tfe import case_files

# Its finding rests on a region that is itself secret. A replay lists it as unsure.
SECRET_PLACES = {"name_reused_in_regions_from_secrets"}


@pytest.fixture(scope="module")
def checker(remembering_opa):
    rulebook = Rulebook.load()
    return Checker(remembering_opa, lambda: rulebook)


def judged_twice(checker, plan, archive, run=None):
    source = NotingSource.from_archive(BytesIO(archive), "", Limits())
    first = checker.check(read_plan(BytesIO(plan), Limits()), source, run or Run())
    kept = KeptRun.unsealed(KeptRun.of(first).sealed(b"key"), b"key")
    return first.report, kept, checker.check(Plan(kept.plan), kept.source.open(), kept.run, kept).report


def essence(report):
    findings = {(each.rule, each.level, each.addresses, each.location) for each in report.findings}
    return findings, {each.address for each in report.unchecked}


@pytest.mark.parametrize("case", sample(NAMES, 80))
def test_kept_case_gives_the_same_findings(checker, case):
    first, _, again = judged_twice(checker, *case_files(case))
    assert (essence(again) == essence(first)) == (case not in SECRET_PLACES)


def test_no_secret_is_kept_and_the_rest_still_works(checker, with_secrets):
    first, kept, again = judged_twice(checker, *with_secrets, Run(message="Rotate ZZfromtfvars"))
    assert len(set(re.findall(rb"ZZ\w+", with_secrets[0]))) > 12
    assert re.findall(r"(?i)zz[a-z]{3,}", repr(kept)) == []
    assert base64.b64encode(b"ZZfromtfvars").decode() not in repr(kept)
    assert blocking_rules(again) == blocking_rules(first) != []
    assert essence(again) == essence(first)
    assert [problem.file for problem in kept.source.open().problems] == []
    assert "region: eu-west-1" in kept.source.texts["/settings.yaml"]


def test_another_key_opens_nothing_and_a_large_run_is_not_kept(checker, monkeypatch):
    _, kept, _ = judged_twice(checker, *case_files("lambda_all_regions"))
    assert KeptRun.unsealed(kept.sealed(b"key"), b"another") is None
    monkeypatch.setattr(keeping, "MAX_RUN_MIB", 0.01)
    assert kept.sealed(b"key") is None
