import json

import pytest

from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.tools.explain import as_text, explain
from policysvc.tools.rule_outcomes import RuleStatus
from tests.support.cases import CASES, NAMES, check_document, plan_document, source_of
from tests.support.paths import ROOT
from tests.support.sweeps import sample

EXAMPLES = ROOT / "examples" / "policies"
PLAN = EXAMPLES / "allowed_regions" / "fixtures" / "two_queues" / "plan.json"
SCREEN_LINES = 40
CONFTEST = """package main

deny_name[msg] {
	r := input.resource_changes[_]
	r.type == "aws_sqs_queue"
	count(r.change.after.name) > 20
	msg := r.address
}

deny_bucket[msg] {
	r := buckets[_]
	msg := r.address
}

buckets[r] {
	r := input.resource_changes[_]
	r.type == "aws_s3_bucket"
}

deny_alone[msg] {
	count(input.resource_changes) == 1
	msg := "alone"
}

deny_unnamed["a backup"] {
	endswith(input.resource_changes[_].change.after.name, "backup")
}
"""
HCP = """package queues

rule := [msg |
	some r in input.plan.resource_changes
	r.change.after.fifo_queue
	msg := r.address
]
"""
CONFIG = """
rule "name_replace_conflict" {
  enforcement_level = "off"
}

waiver {
  rule    = "name_collision"
  address = "*"
  reason  = "Being merged"
  owner   = "platform"
  expires = "2999-01-01"
}
"""


def outcomes(cli, *arguments):
    rules = json.loads(cli("explain", *arguments, "--format", "json").stdout)["rules"]
    return {each["rule"]: (each["result"], each["why"], *each["details"]) for each in rules}


@pytest.mark.parametrize("case", sample(NAMES, 4))
def test_every_address_agrees_with_the_report_on_one_screen(opa, case):
    checked, rulebook = check_document(opa, plan_document(case), source_of(case)), Rulebook.load()
    for address in list(checked.subject.inventory.by_address)[-4:]:
        found = explain(address, checked, rulebook)
        results = [(rule, outcome.result) for rule, outcome in found.outcomes]
        assert {rule for rule, result in results if result is not RuleStatus.OFF} == {
            rule.name for rule in checked.report.rules
        }
        assert {rule for rule, result in results if result in (RuleStatus.FAILED, RuleStatus.ADVISORY)} == {
            finding.rule for finding in checked.report.findings if address in finding.addresses
        }
        is_unchecked = any(entry.address == address for entry in checked.report.unchecked)
        assert any(result is RuleStatus.UNCHECKED for _, result in results) == is_unchecked
        text = as_text(found, everything=False)
        assert len(text.splitlines()) <= SCREEN_LINES
        assert "None" not in text
        assert [secret for secret in checked.subject.secrets.texts if secret in text] == []


def test_facts_come_with_their_lines(cli):
    done = cli("explain", PLAN, "aws_sqs_queue.backup", "--source", PLAN.parent / "src", "--format", "json")
    facts = {fact["name"]: fact for fact in json.loads(done.stdout)["facts"]}
    assert [facts[name]["value"] for name in ("source", "provider", "region")] == [
        "main.tf:28",
        "provider.aws.backup",
        "us-west-2",
    ]
    assert "main.tf:20" in facts["region"]["evidence"][0]


def test_a_namesake_that_does_not_clash_is_named(cli):
    case = "clean_same_names_two_accounts"
    address = plan_document(case)["resource_changes"][0]["address"]
    document = json.loads(cli("explain", CASES / case / "plan.json", address, "--format", "json").stdout)
    assert [each["result"] for each in document["rules"] if each["rule"] == "name_collision"] == ["passed"]
    assert "has its name, in another account" in {fact["name"]: fact["value"] for fact in document["facts"]}["namesake"]


def test_conftest_rules_show_the_line_where_they_stopped(cli, write):
    arguments = ("--policy", write("own/main.rego", CONFTEST).parent, "--no-builtin")
    assert outcomes(cli, PLAN, "aws_sqs_queue.backup", *arguments) == {
        "main.deny_name": (
            "passed",
            "stops at main.rego:6",
            "count(r.change.after.name) > 20",
            "because 11 > 20 is false",
        ),
        "main.deny_bucket": ("not-applicable", 'stops at main.rego:17: r.type == "aws_s3_bucket"'),
        "main.deny_alone": ("passed", "it would fire on this one alone, but not with the rest of the plan"),
        "main.deny_unnamed": ("failed", "it fails the plan without naming a resource, and fails on this one alone"),
    }
    assert outcomes(cli, PLAN, "aws_sqs_queue.jobs", *arguments)["main.deny_unnamed"][0] == "unchecked"


def test_an_hcp_policy_is_traced_into_its_comprehension(cli, write):
    write("own/queues.rego", HCP)
    write("own/policies.hcl", 'policy "no-fifo" {\n  query = "data.queues.rule"\n}\n')
    assert outcomes(cli, PLAN, "aws_sqs_queue.jobs", "--policy", "own", "--no-builtin") == {
        "no-fifo": ("passed", "stops at queues.rego:5", "r.change.after.fifo_queue", "because the value is false")
    }


def test_a_native_rule_does_not_apply_to_what_it_never_reads(cli):
    case = "collision_iam_role_case_and_path"
    address = plan_document(case)["resource_changes"][0]["address"]
    assert outcomes(cli, CASES / case / "plan.json", address, "--policy", EXAMPLES)["allowed_regions"] == (
        "not-applicable",
        "stops at allowed_regions/allowed_regions.rego:11: some resource in inventory.regional",
    )


@pytest.mark.parametrize("condition", ['upper(name) == "A"', "count(name) < 3", 'name == "a"'])
def test_nothing_worked_out_from_a_secret_is_shown(cli, write, condition):
    body = f"some r in input.resource_changes\n\tname := r.change.after.name\n\t{condition}"
    write("own/main.rego", f"package main\n\ndeny contains r.address if {{\n\t{body}\n}}\n")
    plan = CASES / "collision_sensitive_names" / "plan.json"
    found = outcomes(cli, plan, "aws_secretsmanager_secret.api", "--policy", "own")
    assert found["main.deny"] == ("passed", "stops at main.rego:6", condition)


def test_waivers_and_levels_show(cli, write):
    plan = CASES / "collision_sensitive_names" / "plan.json"
    found = outcomes(cli, plan, "aws_secretsmanager_secret.api", "--config", write("policysvc.hcl", CONFIG))
    assert (found["name_collision"][0], found["name_replace_conflict"][0]) == ("waived", "off")
    assert "waived until 2999-01-01 by platform: Being merged" in found["name_collision"]


def test_a_near_address_is_suggested(cli):
    done = cli("explain", PLAN, "aws_sqs_queue.bakup")
    assert done.exit_code == 2
    assert "Did you mean:\n  aws_sqs_queue.backup\n" in done.stderr


def test_an_address_may_lack_its_quotes_but_not_its_key(cli):
    case = "reused_table_region_argument_for_each"
    plan = CASES / case / "plan.json"
    address = next(each["address"] for each in plan_document(case)["resource_changes"] if each.get("index"))
    assert cli("explain", plan, address.replace('"', "")).stdout.startswith(f"{address}\n")
    assert f"  {address}\n" in cli("explain", plan, address.partition("[")[0]).stderr
