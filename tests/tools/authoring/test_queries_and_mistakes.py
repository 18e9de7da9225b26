import base64
import json
import subprocess
from pathlib import Path

import pytest

from policysvc.policy.sets.lint import meant_type
from policysvc.policy.sets.loading import builtin_set, load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from policysvc.tools import scaffold
from tests.support.programs import program

ROOT = Path(__file__).parents[3]
STARTER_PLAN = Path(scaffold.__file__).with_name("starter") / "plan.json"
HEAD = "package rules.x\nimport data.lib.finding\nimport data.lib.inventory\n"
SECRET = "canary-7Hq2-zzTop"


def doubts(done):
    """What the rules could not judge, whether that fails the run or is only listed."""
    report = json.loads(done.stdout)
    failing = [finding["message"] for finding in report["findings"] if finding["unknown"]]
    return failing + [entry["reason"] for entry in report["unchecked"]]


@pytest.fixture
def plan(write):
    """The starter's plan, in which the first queue has a sensitive text and a sensitive boolean."""
    document = json.loads(STARTER_PLAN.read_text())
    change = document["resource_changes"][0]["change"]
    change["after"] |= {"policy": SECRET, "fifo_queue": True}
    change["after_sensitive"] |= {"policy": True, "fifo_queue": True}
    return write("plan.json", json.dumps(document))


@pytest.fixture
def check(cli, write, plan):
    def run(text, *options):
        write("own/x.rego", text)
        return cli("check", plan, "--no-builtin", "--policy", "own", "--format", "json", *options)

    return run


def test_input_masks_what_is_sensitive(cli, write, plan):
    write("own/x.rego", 'package main\ndeny contains "no" if input.errored')
    native = cli("input", plan).stdout
    bare = cli("input", plan, "--policy", "own", "--rule", "main.deny").stdout
    for values in (
        json.loads(native)["resources"][0]["values"],
        json.loads(bare)["resource_changes"][0]["change"]["after"],
    ):
        assert (values["policy"], values["fifo_queue"], values["visibility_timeout_seconds"]) == (
            "(sensitive)",
            "(sensitive)",
            30,
        )
    assert SECRET not in native + bare


def test_eval_works_nothing_out_from_a_secret(cli, plan):
    done = cli("eval", plan, "base64.encode(inventory.resources[0].values.policy)")
    assert base64.b64decode(json.loads(done.stdout)) == b"(sensitive)"


def test_eval_gives_each_kind_of_rule_its_input(cli, write, plan):
    write("own/x.rego", HEAD + 'findings contains finding.fail(r, "no") if some r in inventory.resources')
    write("other/y.rego", "package main\ndeny contains c.address if some c in input.resource_changes")
    for query in ("count(data.rules.x.findings)", "count(data.main.deny)", "count(data.lib.inventory.resources)"):
        assert cli("eval", plan, query, "--policy", "own", "--policy", "other").stdout == "2\n"


@pytest.mark.parametrize(
    ("query", "code", "words"), [("input.nope", 1, "undefined"), ("1 +", 2, "In the query"), (" ", 2, "empty")]
)
def test_eval_says_why_there_is_no_result(cli, plan, query, code, words):
    done = cli("eval", plan, query)
    assert (done.exit_code, done.stdout) == (code, "")
    assert words in done.stderr


def test_print_is_shown_on_request_without_secrets(check):
    rule = (
        HEAD + 'findings contains finding.fail(r, "no") if { some r in input.resources; '
        'print(upper(r.values.policy)); r.label == "none" }'
    )
    assert check(rule).stderr == ""
    printed = check(rule, "--print").stderr
    assert "x: (SENSITIVE)\n" in printed
    assert SECRET.upper() not in printed


@pytest.mark.parametrize(("attribute", "shown"), [("visibility_timeout_seconds", "30"), ("policy", '"(sensitive)"')])
def test_an_error_names_the_resource_and_the_value(check, attribute, shown):
    function = "to_number" if attribute == "policy" else "lower"
    done = check(
        HEAD + f'findings contains finding.fail(r, "no") if {{ some r in input.resources; '
        f"{function}(r.values.{attribute}) }}"
    )
    assert done.exit_code == 2
    assert f"on aws_sqs_queue.backup, where aws_sqs_queue.backup.values.{attribute} is {shown}." in done.stderr
    assert SECRET not in done.output


def test_a_conftest_failure_names_the_resource_and_the_value(check):
    done = check(
        'package main\ndeny contains "no" if { some c in input.resource_changes; to_number(c.change.after.policy) }'
    )
    [entry] = json.loads(done.stdout)["unchecked"]
    assert 'aws_sqs_queue.backup.change.after.policy is "(sensitive)"' in entry["reason"]


def test_an_error_on_a_missing_workspace_suggests_the_flag(check):
    assert (
        "--workspace"
        in check(
            HEAD + 'findings contains finding.fail("plan", "no") if startswith(input.run.workspace, "prod")'
        ).stderr
    )


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        (
            'findings contains finding.fail(r, "gone") if { some r in inventory.resources; r.action == "delete" }',
            "in input.resources`",
        ),
        (
            'findings contains finding.fail(r, "gone") if { some r in inventory.regional; '
            'gone(r) }\ngone(r) if r.action in {"delete", "replace"}',
            "in input.resources`",
        ),
        ('deny contains r.address if { some r in input.resources; r.action == "delete" }', "`findings contains"),
        (
            'findings contains finding.fail("it is gone", r.address) if some r in input.resources',
            "finding.fail(resource, message)",
        ),
        (
            "findings contains finding.unknown(why, r) if { some r in input.resources; "
            'r.action == "delete"; why := "gone" }',
            "finding.unknown(resource, message)",
        ),
    ],
)
def test_a_mistake_is_reported_and_fails_the_tests(cli, check, rule, advice):
    [reason] = doubts(check(HEAD + rule))
    assert advice in reason
    done = cli("test", "own")
    assert done.exit_code == 1
    assert advice in done.stdout


@pytest.mark.parametrize(
    "rule",
    [
        'findings contains finding.fail(r, r.address) if { some r in input.resources; r.action == "delete" }',
        'findings contains finding.fail(r, "no") if { some r in inventory.resources; r.action != "delete" }',
        'findings contains finding.fail(r, "no") if { some r in inventory.resources; '
        'not gone(r) }\ngone(r) if r.action == "delete"',
        'findings contains finding.fail(sprintf("module.%s", [r.label]), r.address) if some r in input.resources',
        'deny contains c.address if { some c in input.resource_changes; "delete" in c.change.actions }',
    ],
)
def test_correct_code_is_no_mistake(write, rule):
    assert load_policy_set(SetSource("own", write("own/x.rego", HEAD + rule).parent)).diagnostics == []


def test_our_own_rules_pass_the_linter():
    for policies in (builtin_set(), load_policy_set(SetSource("examples", ROOT / "examples" / "policies"))):
        assert policies.diagnostics == []


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("aws_s3_buckett", "aws_s3_bucket"),
        ("aws_sqs_qeueu", None),
        ("azurerm_key_valut", "azurerm_key_vault"),
        ("aws-sqs-queue", "aws_sqs_queue"),
        *((real, None) for real in ("aws_subnets", "aws_elb", "aws_eip", "aws_wafv3_web_acl", "github_repository")),
    ],
)
def test_which_types_are_slips(written, meant):
    assert meant_type(written) == meant


def test_a_slip_in_a_type_is_a_warning(check):
    done = check(
        HEAD + 'findings contains finding.fail(r, "no") if { some r in input.resources; r.type == "aws_sqs_queu" }'
    )
    assert done.exit_code == 0
    assert "Did you mean aws_sqs_queue?" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ('{"reason": "too big", "size": [3]}', "too big"),
        ('{"kind": "disk", "gb": 2, "size": [3]}', "gb: 2, kind: disk"),
    ],
)
def test_an_object_without_msg_reads_as_words(check, result, message):
    [finding] = json.loads(check(f"package main\ndeny contains {result}").stdout)["findings"]
    assert (finding["message"], finding["evidence"]) == (message, ["size: [3]"])


def test_explain_does_not_blame_a_resource_for_the_configuration(cli, write, plan):
    write("own/x.rego", 'package main\ndeny contains "unpinned" if input.configuration.provider_config')
    done = cli("explain", plan, "aws_sqs_queue.jobs", "--no-builtin", "--policy", "own")
    assert "n/a        main.deny" in done.stdout


def test_a_library_alone_is_tested(cli, write):
    write("lib/h.rego", 'package helpers\ndatabases := {"aws_db_instance"}\n')
    write("lib/h_test.rego", "package helpers_test\ntest_one if count(data.helpers.databases) == 1\n")
    assert cli("test", "lib").stdout == "coverage 100%\n1 passed\n"


def test_a_new_folder_is_clean_for_opa_and_regal(cli):
    cli("new", "owner")
    assert subprocess.run([program("opa"), "check", "--strict", "policies"]).returncode == 0
    assert subprocess.run([program("regal"), "lint", "policies"]).returncode == 0
    assert json.loads(Path("policies/input.json").read_text())["resources"][0]["region"] == "us-west-2"


def test_rule_about_modules_cannot_judge_without_the_configuration(check, plan):
    rule = HEAD + 'findings contains finding.fail(call, "no") if some call in input.module_calls'
    assert doubts(check(rule)) == []
    document = json.loads(Path(plan).read_text())
    del document["configuration"]
    Path(plan).write_text(json.dumps(document))
    assert ["x reads input.module_calls" in reason for reason in doubts(check(rule))] == [True]


def test_misspelt_type_in_a_parameter_gets_a_warning(cli, write, plan):
    types = '["aws_db_instanse", "aws_s3_*", "aws_rds_cluster"]'
    write(
        "policysvc.hcl",
        f'rule "prevent_destroy" {{\n enforcement_level = "advisory"\n parameters = {{ types = {types} }}\n}}',
    )
    [warning] = json.loads(cli("check", plan, "--config", "policysvc.hcl", "--format", "json").stdout)["warnings"]
    assert warning.endswith("(its parameter types), which is not known. Did you mean aws_db_instance?")
