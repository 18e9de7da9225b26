"""A real apply that lost the response to a create, as Terraform planned and logged it."""

import json
from pathlib import Path

import pytest

from policysvc.service.ledger.orphans import ApplyLogs
from policysvc.service.tfe.api import TfeApi
from policysvc.service.tfe.client import TfeClient
from tests.service.ledger.orphan import AFTER, BEFORE, IMPORT_BLOCK, RULE, log_text
from tests.service.ledger.plans import plan, queue, resource, storage
from tests.service.ledger.runs import findings
from tests.service.ledger.runs_api import TOKEN, serve_applies
from tests.support.tfe import Tfe

ORPHANED = [("name_orphaned", "advisory", RULE)]


def orphans(report):
    return [finding.addresses[0] for finding in report.findings if finding.rule == "name_orphaned"]


@pytest.mark.parametrize("events", ["pre_apply", "pre_apply errored", "applying canceled", "errored applying"])
def test_create_that_is_planned_again_after_an_unfinished_apply(organization, events):
    first = organization.run("web", BEFORE)
    assert findings(first.task("post_plan")) == []
    first.play(*events.split())
    report = organization.plan("web", AFTER)
    assert findings(report) == ORPHANED
    assert report.passed
    assert "run-1" in report.findings[0].message
    assert report.findings[0].fix.endswith(IMPORT_BLOCK)


@pytest.mark.parametrize("events", ["", "errored", "pre_apply discarded", "pre_apply post_apply", "applied pre_apply"])
def test_apply_that_finished_or_never_began_leaves_no_orphan(organization, events):
    organization.run("web", BEFORE).play("post_plan", *events.split())
    assert findings(organization.plan("web", AFTER)) == []


def test_run_is_not_its_own_predecessor(organization):
    run = organization.run("web", BEFORE).play("post_plan", "pre_apply")
    assert findings(run.task("pre_apply")) == []


@pytest.mark.parametrize(("level", "expected"), [("mandatory", []), ("advisory", ["aws_sqs_queue.main"])])
def test_run_that_fails_pre_apply_goes_on_only_if_the_task_is_advisory(organization, level, expected):
    organization.plan("other", plan(storage("logs", "no-op")))
    organization.run("web", plan(storage("logs"), queue("jobs")), task_result_enforcement_level=level).play("pre_apply")
    assert orphans(organization.plan("web", plan(queue("jobs")))) == expected


def test_advice_lasts_until_the_object_is_in_state(organization):
    organization.run("web", BEFORE).play("post_plan", "pre_apply")
    imported = json.loads(Path(__file__).with_name("plan_import.json").read_bytes())
    assert findings(organization.plan("web", imported)) == []
    assert findings(organization.plan("web", AFTER, is_speculative=True)) == ORPHANED
    organization.run("web", imported).play("post_plan", "post_apply")
    assert findings(organization.plan("web", AFTER)) == []


def test_create_that_waited_for_another_never_started(organization):
    organization.run("web", BEFORE).play("post_plan", "pre_apply")
    assert orphans(organization.plan("web", BEFORE)) == ["azurerm_resource_group.web"]


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        (queue("jobs", label="renamed"), ["aws_sqs_queue.renamed"]),
        (queue("tasks"), []),
        (resource("random_pet", "jobs"), []),
    ],
)
def test_object_is_known_by_its_name(organization, again, expected):
    organization.run("web", plan(queue("jobs"), resource("random_pet", "jobs"))).play("pre_apply")
    assert orphans(organization.plan("web", plan(again))) == expected


UNSURE = {RULE: "may already exist", "aws_sqs_queue.main": "may already exist"}
APPLIES = {
    "plain log": ("errored", log_text("apply.log"), {RULE: "response to its create was lost"}),
    "json log": ("errored", log_text("apply.jsonl"), {RULE: "response to its create was lost"}),
    "retry": ("errored", log_text("apply_retry_color.log"), {RULE: "already exists outside"}),
    "another error": ("errored", f"Error: quota exceeded\n\n  with {RULE},\n", {}),
    "finished": ("finished", "", {}),
    "never ran": ("unreachable", "", {}),
    "canceled": ("canceled", "", UNSURE),
    "agent died": ("errored", f"{RULE}: Creating...\n", UNSURE),
    "state not saved": ("errored", "Error: Failed to save state\n", UNSURE),
    "token refused": (None, "", UNSURE),
}


@pytest.mark.parametrize(("status", "text", "expected"), APPLIES.values(), ids=APPLIES)
def test_apply_log_narrows_the_advice(organization, status, text, expected):
    before, after = (
        each | {"resource_changes": [*each["resource_changes"], queue("jobs")]} for each in (BEFORE, AFTER)
    )
    organization.run("web", before).play("post_plan", "pre_apply")
    with Tfe() as tfe:
        authorizations = serve_applies(tfe, {"run-1": (status, text)} if status else {})
        logs = ApplyLogs(TfeApi(TfeClient(tfe.origins), tfe.origins[0], TOKEN))
        report = organization.run("web", after).task("post_plan", apply_failures=logs)
    assert sorted(orphans(report)) == sorted(expected)
    assert all(expected[finding.addresses[0]] in finding.message for finding in report.findings)
    assert authorizations == ([None] if status == "errored" else [])
