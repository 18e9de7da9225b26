import base64
import json
import re
from pathlib import Path

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.run import Run
from policysvc.policy.sets.loading import builtin_set
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.model import Plan
from policysvc.testing.fixtures import judge
from policysvc.tools import make_fixture as make
from policysvc.tools.make_fixture import make_fixture
from tests.support.cases import CASES, NAMES, check_document, labels, plan_document
from tests.support.paths import ROOT
from tests.support.sweeps import sample

CANARY = "Canary-7f3a9c"
STARTER = ROOT / "policysvc/tools/starter/plan.json"


def with_canaries(document):
    """Marked and unmarked secrets, in each place where a real plan has them."""
    for number, entry in enumerate(document.get("resource_changes", ())):
        change = entry["change"]
        for side in (side for side in ("before", "after") if change.get(side)):
            change[side] |= {"password": f"{CANARY}-{number}", "script": f"export TOKEN={CANARY}"}
            change[f"{side}_sensitive"] = (change.get(f"{side}_sensitive") or {}) | {"password": True}
    root = document["configuration"]["root_module"]
    root.setdefault("variables", {})["token"] = {"sensitive": True, "default": CANARY, "description": CANARY}
    document.setdefault("variables", {})["token"] = {"value": f"{CANARY}-set"}
    document.setdefault("output_changes", {})["token"] = {"actions": ["create"], "after": f"{CANARY}-out"}
    for provider in document["configuration"].get("provider_config", {}).values():
        if provider["name"] == "aws" and provider.get("expressions"):
            provider["expressions"]["secret_key"] = {"constant_value": f"{CANARY}-key"}
    return document


def fixture_of(opa, document):
    rules = {rule.name for rule in builtin_set().rules}
    made = make_fixture(
        Plan(document), lambda plan: judge(opa, [builtin_set()], rules, Subject(plan, None, Run(), load_facts()))
    )
    return made.subject.plan.document


def queue_with(write, **attributes):
    """The starter's plan, in which `secret` is a sensitive attribute of the first queue."""
    document = json.loads(STARTER.read_text())
    change = document["resource_changes"][0]["change"]
    change["after"] |= attributes
    change["after_sensitive"]["secret"] = True
    return write("plan.json", json.dumps(document))


def deny_if(write, condition):
    body = f"some r in input.resource_changes\n\tv := r.change.after\n\t{condition}"
    return write("own/main.rego", f"package main\n\ndeny contains r.address if {{\n\t{body}\n}}\n").parent


def written_values():
    document = json.loads(Path("own/fixtures/main.deny/plan.json").read_text())
    return document["resource_changes"][0]["change"]["after"]


def traits(case):
    """What shrinking must cope with: the rules that fire in each cloud, and the parts that the plan is made of."""
    document = plan_document(case)
    changes = document.get("resource_changes", ())
    clouds = {entry["type"].partition("_")[0] for entry in changes}
    yield from ((finding["rule"], cloud) for finding in labels(case)["findings"] for cloud in clouds)
    yield from document
    for entry in changes:
        yield from (*entry, *entry["change"], tuple(entry["change"]["actions"]))
    for module in Plan(document).configured_modules:
        blocks = (*module.config.get("resources", ()), *module.config.get("module_calls", {}).values())
        yield from ((bool(module.path), key) for part in (module.config, *blocks) for key in part)


def varied_cases():
    """Shrinking judges a plan up to a hundred times, so it gets one case with each trait, and those on secrets."""
    first = {trait: case for case in reversed(NAMES) for trait in traits(case)}
    return sorted({*first.values(), *(case for case in NAMES if re.search("secret|sensitive|credential|token", case))})


@pytest.mark.parametrize("case", sample(varied_cases(), 20))
def test_findings_survive_and_secrets_do_not(opa, remembering_opa, case):
    document = with_canaries(plan_document(case))
    small = fixture_of(remembering_opa, document)
    assert_same_but_for_secrets(opa, document, small)
    assert len(json.dumps(small)) < len(json.dumps(document))


@pytest.mark.parametrize("case", sample(NAMES, 50))
def test_findings_survive_and_secrets_do_not_even_if_nothing_can_be_left_out(remembering_opa, monkeypatch, case):
    monkeypatch.setattr(make, "shrink", lambda document, *_: document)
    document = with_canaries(plan_document(case))
    assert_same_but_for_secrets(remembering_opa, document, fixture_of(remembering_opa, document))


def assert_same_but_for_secrets(opa, document, small):
    before, after = check_document(opa, document), check_document(opa, small)
    assert [(f.rule, f.level, f.addresses) for f in after.report.findings] == [
        (f.rule, f.level, f.addresses) for f in before.report.findings
    ]
    assert CANARY.lower() not in json.dumps(small).lower()
    # A line of a secret manifest, such as `"metadata":`, may look like the JSON around the texts.
    text = "\0".join(texts_in(small))
    assert [secret for secret in before.subject.secrets.texts if secret in text] == []


def texts_in(value):
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from texts_in(item)
    else:
        yield str(value)


def test_a_clash_of_secret_names_becomes_a_passing_test(cli):
    plan = CASES / "collision_sensitive_names" / "plan.json"
    assert cli("fixture", plan).exit_code == 0
    files = {file: file.read_text() for file in Path("policies/fixtures/name_collision").iterdir()}
    assert "hunter2" in plan.read_text()
    assert "hunter2" not in "".join(files.values())
    assert cli("test").stdout == "1 passed\n"

    again = cli("fixture", plan)
    assert again.exit_code == 2
    assert "nothing is overwritten" in again.stderr
    assert {file: file.read_text() for file in files} == files


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        # The log group is what proves the topic wrong.
        ([], ["aws_cloudwatch_log_group.app_eu_west_1", "aws_sns_topic.alerts_eu_west_1"]),
        (
            ["--keep", "*.alerts_us_*"],
            [
                "aws_cloudwatch_log_group.app_eu_west_1",
                "aws_sns_topic.alerts_eu_west_1",
                "aws_sns_topic.alerts_us_east_1",
            ],
        ),
        (
            ["--rule", "name_collision"],
            [
                "aws_cloudwatch_log_group.app_eu_west_1",
                "aws_sns_topic.alerts_eu_west_1",
                "aws_sns_topic.alerts_us_east_1",
            ],
        ),
    ],
    ids=["offenders", "kept", "no findings"],
)
def test_which_resources_stay(cli, options, kept):
    cli("fixture", CASES / "mismatch_forgotten_provider_argument" / "plan.json", "--out", "fixtures/a", *options)
    document = json.loads(Path("fixtures/a/plan.json").read_text())
    assert [entry["address"] for entry in document["resource_changes"]] == kept
    blocks = {block["address"] for block in document["configuration"]["root_module"]["resources"]}
    assert blocks == set(kept)


def test_an_unmarked_value_that_need_only_exist_is_blanked(cli, write):
    plan = queue_with(write, user_data=base64.b64encode(CANARY.encode()).decode(), description=CANARY)
    cli("fixture", plan, "--policy", deny_if(write, "v.user_data"), "--no-builtin")
    assert written_values() == {"name": "jobs-backup", "user_data": "redacted"}


def test_a_needed_value_loses_the_secret_and_the_account_inside_it(cli, write):
    plan = queue_with(write, secret=CANARY, url=f"http://me:{CANARY}@db/987654321098")
    cli("fixture", plan, "--policy", deny_if(write, 'startswith(v.url, "http:")'), "--no-builtin")
    assert written_values()["url"] == "http://me:stand-in-001@db/000000000001"


@pytest.mark.parametrize(("secret", "condition"), [("hunter2", "count(v.secret) < 8"), (4821, "v.secret > 999")])
def test_a_stand_in_keeps_the_shape_that_a_rule_reads(cli, write, secret, condition):
    cli("fixture", queue_with(write, secret=secret), "--policy", deny_if(write, condition), "--no-builtin")
    stand_in = written_values()["secret"]
    assert (type(stand_in), len(str(stand_in))) == (type(secret), len(str(secret)))
    assert stand_in != secret
    assert cli("test", "own").stdout == "1 passed\n"


def test_a_finding_that_needs_the_secret_itself_is_refused(cli, write):
    done = cli("fixture", queue_with(write, secret=CANARY), "--policy", deny_if(write, f'v.secret == "{CANARY}"'))
    assert done.exit_code == 2
    assert "main.deny depends on the text of a sensitive value" in done.stderr
    assert not Path("own/fixtures").exists()


def test_a_folder_that_test_would_not_find_is_refused(cli):
    done = cli("fixture", STARTER, "--out", "policies/mine")
    assert done.exit_code == 2
    assert "--out policies/fixtures/mine" in done.stderr
