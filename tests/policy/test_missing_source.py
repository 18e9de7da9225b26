"""A run whose source did not come is judged only if the source could not have changed the verdict."""

import pytest

from policysvc.model.run import Run, SourceMissing
from tests.policy.configuration.test_governance import rule
from tests.policy.sets.support import write
from tests.service.ledger.plans import plan, queue
from tests.support.cases import NAMES, check_document, plan_document, source_of
from tests.support.sweeps import sample

LOST = Run(missing_source={"": "TFE answered 404."})
NEEDS_SOURCE = "alias_mismatch_lookup_fallback"
UNKNOWN_REGION = plan(queue("jobs"), region=None)
EUROPE = 'parameters = { regions = ["eu-west-1"] }'


def status(opa, document, source=None, run=LOST, config=None):
    try:
        return check_document(opa, document, source, run, config).report.status
    except SourceMissing:
        return "not judged"


@pytest.mark.parametrize("case", sample(NAMES, 40))
def test_a_plan_that_fails_with_its_source_does_not_pass_without_it(opa, case):
    if (without := status(opa, plan_document(case))) == "passed":
        assert status(opa, plan_document(case), source_of(case), Run()) == without


def test_the_error_gives_the_cause_and_what_it_stopped(opa):
    with pytest.raises(SourceMissing, match=r"^\w+ needs source for aws_\S+ TFE answered 404\.$"):
        check_document(opa, plan_document(NEEDS_SOURCE), run=LOST)


@pytest.mark.parametrize(
    ("document", "run", "expected"),
    [
        (UNKNOWN_REGION, LOST, "not judged"),
        (plan(queue("jobs")), LOST, "passed"),
        (plan(queue("jobs"), complete=False), LOST, "passed"),
        (plan(queue("jobs", label="a"), queue("jobs", label="b"), region=None), LOST, "failed"),
        (UNKNOWN_REGION, Run(), "passed"),
        (UNKNOWN_REGION, Run(stage="post_apply", missing_source=LOST.missing_source), "passed"),
    ],
    ids=["needed", "not needed", "unchecked for another reason", "fails anyway", "not expected", "applied already"],
)
def test_it_counts_only_where_it_could_change_the_verdict(opa, document, run, expected):
    assert status(opa, document, run=run) == expected


@pytest.mark.parametrize(
    ("level", "on_unknown", "fail_on_unchecked", "expected"),
    [
        ("hard-mandatory", "fail", "false", "not judged"),
        ("soft-mandatory", "warn", "false", "not judged"),
        ("advisory", "fail", "false", "passed"),
        ("advisory", "warn", "false", "passed"),
        ("advisory", "warn", "true", "not judged"),
    ],
)
def test_only_a_rule_that_can_block_counts(opa, tmp_path, level, on_unknown, fail_on_unchecked, expected):
    unchecked = check_document(opa, UNKNOWN_REGION).report.unchecked
    others = "".join(rule(name, 'enforcement_level = "off"') for entry in unchecked for name in entry.rules)
    own = rule("allowed_regions", f'enforcement_level = "{level}"', f'on_unknown = "{on_unknown}"', EUROPE)
    write(tmp_path, {"policysvc.hcl": f"fail_on_unchecked = {fail_on_unchecked}\n{others}{own}"})
    assert status(opa, UNKNOWN_REGION, config=tmp_path / "policysvc.hcl") == expected


def test_a_missing_module_counts_only_for_what_concerns_it(opa):
    document = plan(queue("jobs"), region=None)
    document["configuration"]["root_module"]["module_calls"] = {"vpc": {"source": "x.test/a/b/aws", "module": {}}}
    causes = {"module.vpc": "It answered 503."}
    assert check_document(opa, document).report.unchecked
    assert status(opa, document, run=Run(missing_source=causes)) == "passed"
