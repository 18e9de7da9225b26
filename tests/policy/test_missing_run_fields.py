"""A mandatory policy that reads a field of the run which we lack, in each dialect."""

import pytest

from policysvc.model.run import FactsMissing, Run
from tests.policy.configuration.test_governance import rule
from tests.policy.sets.support import write
from tests.service.ledger.plans import plan, queue, storage
from tests.support.cases import check_document

SET = 'policy_set "own" {\npath = "own"\n}\n'
MANIFEST = 'policy "p" {\nquery = "data.terraform.p.deny"\nenforcement_level = "mandatory"\n}\n'
CHANGES = 'some each in input.%sresource_changes; each.type == "aws_sqs_queue"'
QUEUE, NO_QUEUE = plan(queue("jobs")), plan(storage("acmelogs"))
IN_PAY = 'input.run.project.name == "Pay"'
PAY, LAB = Run(project="Pay"), Run(project="Lab")


def hcp(condition):
    text = f'package terraform.p\ndeny contains "no" if {{ {condition}; {CHANGES % "plan."} }}'
    return "p", {"own/policies.hcl": MANIFEST, "own/p.rego": text}


def hcp_array(condition):
    text = f'package terraform.p\ndeny := ["no" | {condition}; {CHANGES % "plan."}]'
    return "p", {"own/policies.hcl": MANIFEST, "own/p.rego": text}


def conftest(condition):
    return "main.deny", {"own/p.rego": f'package main\ndeny contains "no" if {{ {condition}; {CHANGES % ""} }}'}


def native(condition):
    body = f'some each in input.resources; each.type == "aws_sqs_queue"; {condition}'
    head = "package rules.mine\nimport data.lib.finding\n"
    return "mine", {"own/p.rego": f'{head}findings contains finding.fail(each, "no") if {{ {body} }}'}


@pytest.fixture
def judge(opa, tmp_path):
    def judge(policy, document, run=None, *settings):
        name, files = policy
        write(tmp_path, files | {"policysvc.hcl": SET + rule(name, *settings)})
        try:
            return check_document(opa, document, run=run, config=tmp_path / "policysvc.hcl").report.status
        except FactsMissing as error:
            return str(error)

    return judge


every_dialect = pytest.mark.parametrize("dialect", [hcp, hcp_array, conftest, native])


@every_dialect
@pytest.mark.parametrize(("condition", "blocked"), [(IN_PAY, PAY), (f"not {IN_PAY}", LAB)], ids=["is", "is not"])
def test_a_run_is_not_judged_without_a_field_that_decides(judge, dialect, condition, blocked):
    policy = dialect(condition)
    assert "reads input.run.project.name, which is not known; give it with --project" in judge(policy, QUEUE)
    assert judge(policy, QUEUE, blocked) == "failed"
    assert judge(policy, QUEUE, LAB if blocked is PAY else PAY) == "passed"


@every_dialect
def test_a_field_that_cannot_change_the_verdict_is_not_needed(judge, dialect):
    assert judge(dialect(IN_PAY), NO_QUEUE) == "passed"
    assert judge(dialect(f"{IN_PAY}; input.run.is_destroy"), QUEUE, Run(is_destroy=False)) == "passed"
    assert judge(dialect(IN_PAY), QUEUE, None, 'enforcement_level = "advisory"') == "passed"
    assert judge(dialect(IN_PAY), plan(queue("jobs", label="a"), queue("jobs", label="b"))) == "failed"


@every_dialect
def test_on_unknown_does_not_excuse_it(judge, dialect):
    assert "--project" in judge(dialect(IN_PAY), QUEUE, None, 'on_unknown = "warn"')


def test_a_policy_that_fires_whatever_the_field_holds_fails(judge):
    name, files = hcp(IN_PAY)
    files["own/p.rego"] += '\ndeny contains "never" if input.plan.complete'
    assert judge((name, files), QUEUE) == "failed"


def test_a_field_that_only_the_message_quotes_is_needed(judge):
    name, files = hcp("true")
    files["own/p.rego"] = files["own/p.rego"].replace('"no"', 'sprintf("not in %s", [input.run.project.name])')
    assert "--project" in judge((name, files), QUEUE)


@pytest.mark.parametrize("condition", [IN_PAY, f"not {IN_PAY}"])
def test_a_field_that_an_exception_reads_is_needed_once_its_rule_fires(judge, condition):
    _, files = conftest("true")
    text = files["own/p.rego"].replace("deny", "deny_queues") + f'\nexception contains ["queues"] if {condition}'
    policy = "main.deny_queues", {"own/p.rego": text}
    assert ("--project" in judge(policy, QUEUE), judge(policy, NO_QUEUE)) == (True, "passed")


def test_an_unknown_value_does_not_hide_the_need(judge):
    policy = native(f'{IN_PAY}; each.values.policy == "*"')
    assert "--project" in judge(policy, plan(queue("jobs", policy="?", unknown=["policy"])))
    assert judge(policy, plan(queue("jobs", policy="narrow"))) == "passed"


def test_a_field_that_the_run_is_known_not_to_have_is_not_missing(judge):
    policy = hcp('input.run.commit_sha == "abc"')
    assert "only a run task supplies" in judge(policy, QUEUE)
    assert judge(policy, QUEUE, Run(task_result_id="taskrs-1")) == "passed"
