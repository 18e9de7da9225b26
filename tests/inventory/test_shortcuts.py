"""The inventory skips work that cannot matter. With each such shortcut off, every case has the same facts."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.constraints import graph, unchecked
from policysvc.inventory.hints.mentions import Mentions
from policysvc.inventory.views.gaps import GAPS
from policysvc.inventory.views.traits import TRAITS
from policysvc.model.run import Run
from policysvc.policy.subject import Subject
from policysvc.redaction import in_plan
from policysvc.terraform.plan.model import Plan
from tests.support.cases import NAMES, plan_document, source_of


def facts_of(plan, source):
    subject = Subject(plan, source, Run(), load_facts())
    return (
        {trait: {each.address for each in subject.resources_with(trait)} for trait in TRAITS},
        {fact: set(find(subject.inventory)) for fact, find in GAPS.items()},
        subject.secrets.texts,
    )


@pytest.mark.parametrize("case", NAMES)
def test_shortcuts_change_no_fact(case, monkeypatch):
    plan, sources = Plan(plan_document(case)), (None, source_of(case))
    with_shortcuts = [facts_of(plan, source) for source in sources]

    monkeypatch.setattr(graph, "_has_both_ends", lambda *_: True)
    monkeypatch.setattr(graph.Constraints, "_stays_in", lambda *_: False)
    monkeypatch.setattr(unchecked, "_showing_place", lambda instances, _: instances)
    monkeypatch.setattr(Mentions, "_may_stray", lambda *_: True)
    monkeypatch.setattr(in_plan, "_NO_MARKS", {})
    monkeypatch.setattr(in_plan, "_repeats_a_change", lambda *_: False)
    assert [facts_of(plan, source) for source in sources] == with_shortcuts


@pytest.mark.parametrize("planned", [{"password": "hunter2-planned"}, {"url": "https://app:hunter2-planned@db/"}])
def test_a_secret_that_only_the_planned_values_have_is_found(planned):
    address, after = "aws_db_instance.main", {"password": "hunter2-changed"}
    document = {
        "resource_changes": [{"address": address, "change": {"after": after}}],
        "planned_values": {
            "root_module": {"resources": [{"address": address, "values": planned, "sensitive_values": {}}]}
        },
    }
    assert in_plan.named_secrets(Plan(document), load_facts().secret_names) == {"hunter2-changed", "hunter2-planned"}
