"""Our messages against those of the real conftest and `opa eval`, with our own OPA and with a sidecar."""

import json
from pathlib import Path

import pytest

from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from tests.policy.sets.support import change, from_conftest, from_opa_eval, load, messages, plan_of, subject_of
from tests.support.paths import ROOT
from tests.support.sidecar import RealSidecar

POLICIES = Path(__file__).with_name("policies")
BENCHMARKS = ROOT / "benchmarks"
PLAN = plan_of(
    change("aws_sqs_queue.a", {"tags": {"owner": "ann"}}),
    change("aws_sqs_queue.b", {}),
    change("aws_s3_bucket.c", None, ["delete"]),
)


@pytest.fixture(scope="module", params=[None, [], ["--v0-compatible"]], ids=["own", "sidecar", "v0 sidecar"])
def any_opa(request, opa):
    if request.param is None:
        yield opa
        return
    with RealSidecar(*request.param) as sidecar:
        yield sidecar.client()


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [("language", ["--data", POLICIES / "language"], 20), ("legacy", ["--rego-version=v0"], 5)],
)
def test_the_language_means_the_same(any_opa, name, options, count):
    judgement = load_policy_set(SetSource(name, POLICIES / name)).judge(any_opa, subject_of(PLAN))
    assert messages(judgement) == from_conftest(POLICIES / name, PLAN, *options)
    assert (len(judgement.findings), judgement.unchecked) == (count, [])


def test_the_benchmark_policy_on_a_real_plan(any_opa):
    plan = json.loads((BENCHMARKS / "base_plan.json").read_bytes())
    for entry in plan["resource_changes"]:
        entry["change"]["actions"] = ["delete", "create"]
        entry["change"]["after"] |= {
            "runtime": "python2.7",
            "tags_all": {},
            "ingress": [{"cidr_blocks": ["0.0.0.0/0"]}],
        }
    found = messages(load_policy_set(SetSource("bench", BENCHMARKS / "policy")).judge(any_opa, subject_of(plan)))
    assert found == from_conftest(BENCHMARKS / "policy", plan)
    assert len(found) > len(plan["resource_changes"])


def test_an_hcp_set_gives_what_opa_eval_gives(any_opa, tmp_path):
    files = {
        "policies.hcl": 'policy "types" {\n  query = "data.tf.types.deny"\n}\n',
        "limits/data.json": {"refused": ["aws_sqs_queue"]},
        "policies/types.rego": """
            package tf.types
            import input.plan as tfplan
            deny[msg] {
              r := tfplan.resource_changes[_]
              r.type == data.limits.refused[_]
              msg := sprintf("%s is refused", [r.address])
            }
        """,
    }
    found = messages(load(tmp_path, files).judge(any_opa, subject_of(PLAN)))
    expected = from_opa_eval(tmp_path, {"plan": PLAN}, "data.tf.types.deny", "--v0-compatible")
    assert found == [("types", text) for text in expected]
    assert len(found) == 2


def test_a_failed_function_keeps_the_messages_and_is_listed_as_unchecked(any_opa, tmp_path):
    policy = """
        package main
        deny_size contains r.address if {
          some r in input.resource_changes
          to_number(r.change.after.size) > 1
        }
        deny_sound contains "sound"
        deny_name contains r.address if {
          some r in input.resource_changes
          startswith(r.change.after.name, "x")
        }
    """
    plan = plan_of(change("a_b.one", {"size": "5", "name": None}), change("a_b.two", {"size": "large", "name": "x"}))
    judgement = load(tmp_path, {"main.rego": policy}).judge(any_opa, subject_of(plan))
    assert messages(judgement) == from_conftest(tmp_path, plan)
    assert len(judgement.findings) == 3
    advice = "may have missed something. The Rego function"
    size = 'Guard its arguments. It failed on a_b.two, where a_b.two.change.after.size is "large".'
    name = "Guard its arguments. It failed on a_b.one, where a_b.one.change.after.name is null."
    assert [(*entry.rules, entry.reason) for entry in judgement.unchecked] == [
        ("main.deny_size", f"main.deny_size {advice} to_number failed at main.rego:4. {size}"),
        ("main.deny_name", f"main.deny_name {advice} startswith failed at main.rego:9. {name}"),
    ]


def test_sets_with_one_package_name_do_not_meet(any_opa, tmp_path):
    old = 'package main\nsecret = "old"\ndeny[m] { m := sprintf("%v", [data.main.secret]) }\n'
    new = """
        package main
        secret := "new"
        deny contains sprintf("%v", [data[key].secret]) if some key in ["main", "policysvc"]
        deny contains "saw another set" if data.policysvc
        deny contains "saw the system" if data.system
    """
    sets = [load(tmp_path / "old", {"main.rego": old}), load(tmp_path / "new", {"main.rego": new})]
    for each in sets:
        each.load(any_opa)
    found = [messages(each.judge(any_opa, subject_of(PLAN))) for each in sets]
    assert found == [[("main.deny", "old")], [("main.deny", "new")]]


def test_syntax_that_only_recent_opa_has(opa, tmp_path):
    policy = """
        package main
        import future.keywords.not
        deny contains "none" if { not { some r in input.resource_changes; r.type == "absent" } }
        deny contains "some" if { not { some r in input.resource_changes; r.type == "aws_sqs_queue" } }
        deny contains "undefined argument" if not startswith(input.absent, "a")
        deny contains $"{input.resource_changes[0].address} has {input.absent} \\{ {1 + 1}"
    """
    found = messages(load(tmp_path, {"main.rego": policy}).judge(opa, subject_of(PLAN)))
    assert [text for _, text in found] == from_opa_eval(tmp_path, PLAN, "data.main.deny")
    assert len(found) == 3


def test_yaml_values_are_those_that_conftest_reads(opa, tmp_path):
    values = [
        "22:22",
        "1:30.5",
        "1e3",
        "1.0",
        "-.5",
        "1_000",
        "_1",
        "0x1F",
        "0o17",
        "017",
        "089",
        "012345678901",
        "12e345678901",
        "0b11",
        "y",
        "N",
        "Off",
        "'y'",
        "~",
        "=",
        "2027-06-30",
        "1.2.3",
        "!Ref name",
        "!Ref 12",
        "!Join [a, 1]",
        "!Map {a: !Sub b}",
        "{<<: {a: 1}, b: 2}",
        "{80: web}",
    ]
    files = {
        "data.yaml": "values:\n" + "".join(f"- {value}\n" for value in values),
        "a.rego": "package main\ndeny contains json.marshal([at, value]) if some at, value in data.values",
    }
    found = messages(load(tmp_path, files).judge(opa, subject_of(PLAN)))
    assert found == from_conftest(tmp_path, PLAN, "--data", tmp_path)
    assert len(found) == len(values)
