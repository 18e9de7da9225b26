"""Each role of place_words.tsv, with one of our words and with a user's."""

import json
from io import BytesIO

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.hints.regions import Vocabulary
from policysvc.inventory.inventory import Inventory
from policysvc.model.limits import Limits
from policysvc.terraform.plan.read import read_plan


def queue(label, name, alias="", module=""):
    config = {"mode": "managed", "type": "aws_sqs_queue", "name": label}
    address = f"aws_sqs_queue.{label}"
    change = config | {
        "address": f"{module}.{address}".lstrip("."),
        "module_address": module,
        "change": {"actions": ["create"], "before": None, "after": {"name": name}},
    }
    return change, config | {"address": address, "provider_config_key": f"aws.{alias}".rstrip(".")}


def places_named(facts, name="jobs", module="app", has_sibling=False):
    """What the words say of a queue in eu-west-1. Its sibling in the module is in us-east-1, through an alias."""
    queues = [queue("this", name, module=f"module.{module}")]
    queues += [queue("sibling", "other", "second", f"module.{module}")] * has_sibling
    providers = {"aws": {"name": "aws", "expressions": {"region": {"constant_value": "eu-west-1"}}}}
    providers["aws.second"] = {
        "name": "aws",
        "alias": "second",
        "expressions": {"region": {"constant_value": "us-east-1"}},
    }
    calls = {module: {"module": {"resources": [config for _, config in queues]}}}
    document = {
        "format_version": "1.2",
        "terraform_version": "1.9.0",
        "planned_values": {"root_module": {}},
        "resource_changes": [change for change, _ in queues],
        "configuration": {"provider_config": providers, "root_module": {"module_calls": calls}},
    }
    inventory = Inventory(read_plan(BytesIO(json.dumps(document).encode()), Limits()), None, facts)
    resource = inventory.by_address[f"module.{module}.aws_sqs_queue.this"]
    return [mention.words for mention in inventory.mentions["region"].of(resource)]


def extended(folder, row):
    (folder / "place_words.tsv").write_text(f"role\tword\tremove\n{row}\n")
    return load_facts([folder])


@pytest.mark.parametrize(
    ("row", "plan", "words"),
    [
        ("points_away\tmirror", {"name": "mirror-us-east-1"}, "us-east-1"),
        ("joins_places\tinto", {"name": "us-east-1-into-archive"}, "us-east-1"),
        ("not_a_place\tohio", {"module": "ohio"}, "ohio"),
        ("direction\tohio", {"module": "ohio"}, "ohio"),
        ("away_from_module\tspare", {"module": "use1", "name": "spare-jobs", "has_sibling": True}, "use1"),
        ("away_from_module\tspare*", {"module": "use1", "name": "spares", "has_sibling": True}, "use1"),
        ("ignored_prefix\t/edge/us-east-1/", {"name": "/edge/us-east-1/jobs"}, "us-east-1"),
    ],
)
def test_a_users_word_stops_a_text_from_naming_a_place(tmp_path, row, plan, words):
    assert places_named(load_facts(), **plan) == [words]
    assert places_named(extended(tmp_path, row), **plan) == []


@pytest.mark.parametrize(
    ("row", "plan", "words"),
    [
        ("points_away\tof", {"name": "copy-of-us-east-1"}, "us-east-1"),
        ("joins_places\tto", {"name": "us-east-1-to-archive"}, "us-east-1"),
        ("not_a_place\tcentral", {"module": "central"}, "central"),
        ("direction\tsoutheast", {"module": "southeast"}, "southeast"),
        ("away_from_module\tdr", {"module": "use1", "name": "dr-jobs", "has_sibling": True}, "use1"),
        ("away_from_module\t*replica*", {"module": "use1", "name": "myreplicas", "has_sibling": True}, "use1"),
        ("ignored_prefix\t/aws/lambda/us-east-1.", {"name": "/aws/lambda/us-east-1.auth"}, "us-east-1"),
    ],
)
def test_one_of_our_words_can_be_removed(tmp_path, row, plan, words):
    assert places_named(load_facts(), **plan) == []
    assert places_named(extended(tmp_path, f"{row}\tyes"), **plan) == [words]


def test_a_word_without_a_star_is_not_found_inside_another():
    assert places_named(load_facts(), module="use1", name="drafts", has_sibling=True) == ["use1"]


@pytest.mark.parametrize(
    ("row", "text", "words"), [("before_pronoun\tvisit", "visit-us", "us"), ("pronoun\tohio", "contact-ohio", "ohio")]
)
def test_a_pronoun_after_its_opener_is_no_place(tmp_path, row, text, words):
    def found(facts):
        return [place.words for place in Vocabulary(facts.regions["aws"], facts.place_words).places_in(text)]

    assert (found(load_facts()), found(extended(tmp_path, row))) == ([words], [])
