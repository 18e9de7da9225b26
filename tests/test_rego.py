"""The built-in rules' own unit tests, and their pages."""

import re
import subprocess

import pytest

from policysvc.policy.sets.loading import builtin_set
from tests.support.paths import ROOT
from tests.support.programs import program

RULES = builtin_set().rules
PAGES = ROOT / "docs" / "rules"


def test_the_unit_tests_pass():
    command = [program("opa"), "test", "--fail-on-empty", "policies"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_there_is_a_page_for_each_rule_and_no_other():
    assert {path.stem for path in PAGES.iterdir()} == {rule.name for rule in RULES}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_has_unit_tests_and_a_page_that_agrees_with_it(rule):
    assert any(ROOT.glob(f"policies/rules/**/{rule.name}/{rule.name}_test.rego"))
    page = (ROOT / rule.docs).read_text(encoding="utf-8")
    assert page.startswith(f"# {rule.name}\n")
    assert f"`{rule.level}`" in page
    listed = re.findall(r"(?m)^\| `(\w+)` \|", page) if rule.level == "off" else re.findall(r"\bignore_\w+", page)
    assert set(listed) == builtin_set().parameters[rule.name].names
    for linked in re.findall(r"\]\((\w+\.md)\)", page):
        assert (PAGES / linked).is_file()
