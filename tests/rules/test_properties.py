"""What must hold for every plan, tried on the labelled ones."""

import json
import random

import pytest

from policysvc.model.errors import BadInput
from policysvc.render.formats import FORMATS
from policysvc.render.inventory import to_json, to_text
from tests.support.cases import NAMES, check_document, pairs, plan_document
from tests.support.sweeps import sample

ORDERLESS = {"resource_changes", "resource_drift", "resources", "child_modules"}


@pytest.fixture(scope="module", params=sample(NAMES, 80))
def case(request):
    return request.param


@pytest.fixture(scope="module")
def original(opa, case):
    return check_document(opa, plan_document(case))


def shuffled(value, chance, is_orderless=False):
    if isinstance(value, dict):
        keys = chance.sample(list(value), len(value))
        return {key: shuffled(value[key], chance, key in ORDERLESS) for key in keys}
    if isinstance(value, list):
        return [shuffled(item, chance) for item in (chance.sample(value, len(value)) if is_orderless else value)]
    return value


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def test_reordering_changes_no_finding(opa, case, original):
    document = plan_document(case)
    assert check_document(opa, shuffled(document, random.Random(case))).report == original.report


def test_an_unrelated_resource_removes_no_finding(opa, case, original):
    document, chance = plan_document(case), random.Random(case)
    before = pairs(original.report.findings)

    kind, after = chance.choice(
        [
            ("aws_sqs_queue", {"name": "unrelated", "region": "af-south-1"}),
            ("aws_iam_role", {"name": "unrelated"}),
            ("azurerm_resource_group", {"name": "unrelated", "location": "qatarcentral"}),
            ("google_storage_bucket", {"name": "unrelated", "location": "ASIA"}),
        ]
    )
    cloud = kind.partition("_")[0]
    named = {"address": f"{kind}.unrelated", "mode": "managed", "type": kind, "name": "unrelated"}
    expressions = {name: {"constant_value": value} for name, value in after.items()}
    document.setdefault("resource_changes", []).append({**named, "change": {"actions": ["create"], "after": after}})
    blocks = document["configuration"]["root_module"].setdefault("resources", [])
    blocks.append({**named, "provider_config_key": cloud, "expressions": expressions})
    assert before <= pairs(check_document(opa, document).report.findings)


def test_a_damaged_plan_is_refused_or_judged_and_never_crashes(opa, case):
    chance = random.Random(case)
    for _ in range(3):
        document = plan_document(case)
        for holder, key in chance.sample(list(places(document)), 4):
            holder[key] = chance.choice([None, True, 7, "text", [], {}, [None], {"a": []}, ["a"]])
        try:
            checked = check_document(opa, document)
        except BadInput as error:
            assert "terraform show -json" in str(error) or "Upgrade" in str(error) or "plan again" in str(error)
        else:
            assert len(to_json(checked.subject.inventory)["resources"]) == checked.report.resource_count


def test_names_marked_sensitive_appear_in_no_output(opa, case, original):
    document = plan_document(case)
    for entry in document.get("resource_changes", ()):
        for side in ("before", "after"):
            attribute = getattr(original.subject.facts.name_of(entry["type"]), "attribute", None)
            if isinstance((entry["change"].get(side) or {}).get(attribute), str):
                entry["change"][side][attribute] += "xyzzy"
                entry["change"][f"{side}_sensitive"] = {attribute: True}
    checked = check_document(opa, document)
    inventory = checked.subject.inventory
    outputs = [each.render(checked.report) for each in FORMATS.values()]
    assert "xyzzy" not in "".join([*outputs, json.dumps(to_json(inventory)), to_text(inventory)])
