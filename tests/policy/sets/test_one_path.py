"""Built-in rules and users' native rules load, see their input and are explained in one way."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from policysvc.model.errors import PolicyError
from policysvc.policy.sets.loading import builtin_set
from tests.policy.sets.support import change, load, plan_of, subject_of
from tests.support.paths import ROOT

PLAIN = Path(__file__).with_name("policies") / "plain"
EXAMPLE = ROOT / "examples/lambda-in-13-regions-fixed"
PLAN = plan_of(
    change("aws_sqs_queue.one", {"name": "jobs"}),
    change("aws_sqs_queue.twin", {"name": "jobs"}),
    change("aws_sqs_queue.other", {"name": "mail"}),
    change("aws_s3_bucket.logs", {"bucket": "logs"}),
)


def policysvc(home, *arguments):
    command = [sys.executable, "-P", "-c", "from policysvc.cli import main; main()", *arguments, "--format=json"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(home)}, capture_output=True, text=True)
    assert done.stderr == ""
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def with_plain_rules(tmp_path_factory):
    """A checkout whose only change is two more folders in policies/rules."""
    home = tmp_path_factory.mktemp("checkout")
    for name in ("policysvc", "policies", "docs/rules"):
        shutil.copytree(ROOT / name, home / name)
    shutil.copytree(PLAIN, home / "policies/rules", dirs_exist_ok=True)
    return home


def test_a_rule_finds_the_same_built_in_as_given(with_plain_rules):
    arguments = ("check", EXAMPLE / "plan.json", "--source", EXAMPLE / "src")
    built_in = policysvc(with_plain_rules, *arguments)["findings"]
    assert Counter(finding["rule"] for finding in built_in) == {"allowed_region": 36, "reads_values": 13}
    assert built_in == policysvc(ROOT, *arguments, "--policy", PLAIN)["findings"]


def test_a_rule_is_explained_the_same_built_in_as_given(with_plain_rules):
    arguments = ("explain", EXAMPLE / "plan.json", "aws_iam_role.lambda-role")
    built_in, given = (
        {each["rule"]: (each["result"], each["why"]) for each in explanation["rules"]}
        for explanation in (policysvc(with_plain_rules, *arguments), policysvc(ROOT, *arguments, "--policy", PLAIN))
    )
    assert built_in == given
    assert built_in["reads_values"][1].startswith("stops at reads_values/reads_values.rego:12")


def test_python_names_no_rule():
    # terraform_version is a key of every plan too.
    rules = {rule.name for rule in builtin_set().rules} - {"terraform_version"}
    names = re.compile(rf"\b({'|'.join(rules)})\b")
    files = (ROOT / "policysvc").rglob("*.py")
    assert [file.name for file in files if names.search(file.read_text())] == []


def listing(name, custom):
    """A rule that reports whatever it sees."""
    return f"""
        # METADATA
        # custom: {custom}
        package rules.{name}
        import data.lib.finding
        findings contains finding.fail(resource, "seen") if some resource in input.resources
    """


def seen(judgement, rule):
    return sorted(f.addresses[0].partition(".")[2] for f in judgement.findings if f.rule == rule)


def test_each_rule_sees_what_its_own_metadata_asks_for(opa, tmp_path):
    rules = {
        "all": ("{level: advisory}", ["logs", "one", "other", "twin"]),
        "typed": ('{narrow_to: {types: ["aws_s3_*"]}}', ["logs"]),
        "twins": ("{narrow_to: {traits: [has_namesake, left_behind]}}", ["one", "twin"]),
        "both": ("{narrow_to: {types: [aws_s3_bucket], traits: [has_namesake]}}", []),
    }
    policies = load(tmp_path, {f"{name}.rego": listing(name, custom) for name, (custom, _) in rules.items()})
    narrowed, full = (policies.judge(opa, subject_of(PLAN, full_input=is_full)) for is_full in (False, True))
    assert {name: seen(narrowed, name) for name in rules} == {name: labels for name, (_, labels) in rules.items()}
    assert [seen(full, name) for name in rules] == [rules["all"][1]] * len(rules)


def test_a_rule_reports_the_gaps_in_the_facts_that_it_relies_on(opa, tmp_path):
    files = {"a.rego": listing("careful", "{relies_on: [regions]}"), "b.rego": listing("careless", "{}")}
    plan = plan_of(change("aws_sqs_queue.one", {"name": "jobs"}))
    unchecked = load(tmp_path, files).judge(opa, subject_of(plan)).unchecked
    assert {(entry.address, entry.rules) for entry in unchecked} == {
        ("aws_sqs_queue.one", ("careful",)),
        ("plan", ("careful",)),
    }


@pytest.mark.parametrize(
    ("custom", "error"),
    [
        ("{narrow_to: {traits: [has_namesakes]}}", "Did you mean has_namesake?"),
        ("{narrow_to: {type: [aws_s3_bucket]}}", "Did you mean types?"),
        ("{narrow_to: {types: []}}", "narrow_to.types must be a list of one or more"),
        ("{narrow_to: {types: aws_s3_bucket}}", "narrow_to.types must be a list of one or more"),
        ("{narrow_to: [has_namesake]}", "must hold types, traits or both"),
        ("{relies_on: [region]}", "Did you mean regions?"),
    ],
)
def test_a_slip_in_metadata_is_refused(tmp_path, custom, error):
    with pytest.raises(PolicyError, match=rf"a\.rego:3: .*{re.escape(error)}"):
        load(tmp_path, {"a.rego": listing("mine", custom)})


def test_a_rule_that_is_not_asked_is_not_run(opa, tmp_path):
    broken = "package rules.broken\nfindings contains to_number(input.resources[_].type)"
    policies = load(tmp_path, {"a.rego": listing("mine", "{}"), "b.rego": broken})
    assert len(policies.judge(opa, subject_of(PLAN), {"mine"}).findings) == 4
