"""What counts as the same change."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.limits import Limits
from policysvc.model.report import Finding, Level
from policysvc.model.run import Run
from policysvc.policy.subject import Subject
from policysvc.service.approvals.changes import PlannedChanges
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source
from tests.service.ledger.plans import plan, queue

MAIN = "aws_sqs_queue.main"


def digest(document, *addresses, secret=b"key"):
    return PlannedChanges(Subject(Plan(document), None, Run(), load_facts()), secret).digest(
        Finding("r", Level.SOFT_MANDATORY, addresses, "m")
    )


def update(delay, **kept):
    entry = queue("jobs", "update", delay_seconds=0, **kept)
    entry["change"]["after"] = entry["change"]["after"] | {"delay_seconds": delay}
    return plan(entry)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (plan(queue("jobs")), plan(queue("mail"))),
        (plan(queue("jobs")), plan(queue("jobs"), region="eu-west-1")),
        (plan(queue("jobs")), plan(queue("jobs"), account="2" * 12)),
        (plan(queue("jobs")), plan(queue("jobs", "replace"))),
        (plan(queue("jobs")), plan(queue("jobs", policy="?", unknown=["policy"]))),
        (plan(queue("jobs", "no-op")), plan(queue("jobs", "import"))),
        (plan(queue("jobs", "delete", id="1")), plan(queue("jobs", "delete", id="2"))),
        (update(1), update(2)),
    ],
    ids=["name", "region", "account", "action", "unknown", "import", "object", "update"],
)
@pytest.mark.parametrize("addresses", [[MAIN], ["provider.aws"], ["plan"], []], ids=str)
def test_another_change_is_told_apart(one, other, addresses):
    assert digest(one, *addresses) != digest(other, *addresses)


def test_what_a_refresh_changes_does_not_count():
    assert digest(update(1, last_backup="10:00"), MAIN) == digest(update(1, last_backup="10:05"), MAIN)


def test_another_resource_counts_only_for_a_finding_that_may_be_about_it():
    one, other = plan(queue("jobs")), plan(queue("jobs"), queue("mail", label="more"))
    assert digest(one, MAIN) == digest(other, MAIN)
    assert digest(one, "provider.aws") != digest(other, "provider.aws")
    assert digest(one) != digest(other)


def test_digest_is_keyed():
    assert digest(plan(queue("jobs")), MAIN) != digest(plan(queue("jobs")), MAIN, secret=b"another")


def written(text, folder, **configured):
    """A plan whose policy is unknown, with the source that says why."""
    document = plan(queue("jobs", policy="?", unknown=["policy"]))
    document["configuration"]["root_module"]["resources"][0] |= configured
    (folder / "main.tf").write_text(f'provider "aws" {{}}\nresource "aws_sqs_queue" "main" {{\n{text}\n}}\n')
    subject = Subject(Plan(document), Source.from_directory(folder, Limits()), Run(), load_facts())
    return PlannedChanges(subject, b"key").digest(Finding("r", Level.SOFT_MANDATORY, (MAIN,), "m"))


def test_what_a_plan_has_no_value_of_must_be_written_alike(tmp_path):
    policy = 'policy = jsonencode({ Action = "sqs:SendMessage", Resource = random_id.x.hex })'
    approved = written(policy, tmp_path)
    assert written("# Moved.\n" + policy.replace(" = ", "   = "), tmp_path) == approved
    others = [
        written(policy.replace("SendMessage", "*"), tmp_path),
        written(policy, tmp_path, expressions={"policy": {"references": ["random_id.y"]}}),
        written(policy + '\nprovisioner "local-exec" { command = "echo ${self.id}" }', tmp_path),
        written(policy, tmp_path, provisioners=[{"type": "local-exec"}]),
    ]
    assert approved not in others


def test_providers_own_arguments_count_for_a_finding_about_it():
    one, other = plan(queue("jobs")), plan(queue("jobs"))
    other["configuration"]["provider_config"]["aws"]["expressions"]["secret_key"] = {"constant_value": "another"}
    assert digest(one, "provider.aws") != digest(other, "provider.aws")
    assert digest(one, MAIN) == digest(other, MAIN)


def test_modules_source_and_version_count():
    def calling(*resources, **call):
        document = plan(*resources)
        document["configuration"]["root_module"]["module_calls"] = {"vpc": {"source": "a/b/aws", "module": {}} | call}
        return digest(document, "module.vpc")

    assert calling() == calling(queue("elsewhere"))
    assert len({calling(), calling(source="c/b/aws"), calling(version_constraint="2.0.0")}) == 3


def test_a_stored_approval_of_a_change_without_unknown_values_still_applies():
    assert digest(plan(queue("jobs")), MAIN) == "#sealed:e98952bb36b1e35478545f76a8416c60"
