"""Pruning the input never changes a result, and does leave out what is not read."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policysvc.model.errors import PolicyError
from policysvc.policy.rego.reads import Pruner
from policysvc.policy.sets.dialect import CHANGE_IDENTITY
from tests.policy.sets.rego_samples import BODIES, entries, program_of
from tests.policy.sets.support import change, plan_of
from tests.support.paths import CASES


@cache
def compiled():
    program = program_of(BODIES)
    return program, {body: Pruner([program.reads[body]], {("resource_changes",): CHANGE_IDENTITY}) for body in BODIES}


def outcome(opa, body, document):
    try:
        return compiled()[0].evaluate(opa, document, [body], strict=False)
    except PolicyError as error:
        return str(error)


def assert_unchanged(opa, plan):
    for body, pruner in compiled()[1].items():
        if (pruned := pruner.prune(plan)) != plan:
            assert outcome(opa, body, pruned) == outcome(opa, body, plan), body


@settings(max_examples=20)
@given(st.lists(entries, min_size=1, max_size=4))
def test_pruning_changes_no_result(opa, changes):
    assert_unchanged(opa, plan_of(*changes))


@pytest.mark.parametrize("path", sorted(CASES.glob("*/plan.json"))[::40], ids=lambda path: path.parent.name)
def test_nor_on_real_plans(opa, path):
    assert_unchanged(opa, json.loads(path.read_bytes()))


def test_every_body_gives_something_on_some_plan(opa):
    afters = [
        {"a": {"a": 1, "b": 1}, "b": {"a": 1, "b": 1}},
        {"a": [{"a": 1, "b": 1}, 1], "b": [[{"a": 1, "b": 1}, 1]]},
        {"a": {}, "b": "a"},
        {"a": []},
        {"a": {"a": 1}},
    ]
    plans = [plan_of(change("x_a.one", after)) for after in afters]
    silent = [body for body in BODIES if all(outcome(opa, body, plan) == {body: [[]]} for plan in plans)]
    assert silent == ["x = changes[_].change.after; x = x.a; v := 1"]
    for plan in plans:
        assert_unchanged(opa, plan)


def test_only_what_is_read_is_sent_with_the_top_level_scalars():
    plan = plan_of(change("x_a.one", {"a": {"b": 1, "c": 2}, "password": "x"})) | {"configuration": {"a": 1}}
    assert compiled()[1]["v := after(changes[_]).a.b"].prune(plan)["resource_changes"] == [
        {"change": {"after": {"a": {"b": 1, "c": 2}, "password": "x"}}}
    ]
    assert compiled()[1]["as_set[r]; v := r.change.after.b"].prune(plan) == {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "resource_changes": [{"address": "x_a.one", "change": {"after": {}}}],
    }
