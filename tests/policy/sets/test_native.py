"""Users' own rules over the inventory, and the schema of their input."""

import json

import pytest
from jsonschema import Draft202012Validator

from policysvc.inventory.views.documents import RESOURCE_FIELDS
from policysvc.model.errors import PolicyError
from policysvc.model.limits import Limits
from policysvc.model.report import Level, Rule
from policysvc.policy.input import policy_input
from policysvc.policy.sets.lint import input_schema
from policysvc.terraform.source.tree import Source
from tests.policy.sets.support import change, load, messages, plan_of, subject_of
from tests.support.paths import CASES

HEAD = "package rules.mine\nimport data.lib.finding\nimport data.lib.inventory\n"
REGIONS = """
    # METADATA
    # title: Resources stay in allowed regions
    # custom:
    #   level: hard-mandatory
    package rules.regions.allowed

    import data.lib.finding
    import data.lib.inventory

    findings contains finding.fail(resource, sprintf("lands in %s", [resource.region])) if {
        some resource in inventory.regional
        resource.region != null
        not resource.region in inventory.parameter("regions.allowed", "regions", [])
    }

    findings contains finding.unknown(resource, "the region is not known") if {
        some resource in inventory.regional
        resource.region == null
    }
"""


def real_subjects(step):
    for path in sorted(CASES.glob("*/plan.json"))[::step]:
        source = Source.from_directory(path.with_name("src"), Limits()) if path.with_name("src").is_dir() else None
        yield subject_of(json.loads(path.read_bytes()), source=source)


def test_allowed_regions(opa, tmp_path):
    policies = load(tmp_path, {"regions.rego": REGIONS})
    title = "Resources stay in allowed regions"
    assert policies.rules == [Rule("regions.allowed", title, Level.HARD_MANDATORY, "platform", on_unknown="fail")]
    regions = {"near": {"region": "eu-west-1"}, "far": {"region": "us-west-2"}, "lost": {}}
    plan = plan_of(*(change(f"aws_sqs_queue.{label}", after) for label, after in regions.items()))
    judgement = policies.judge(opa, subject_of(plan, parameters={"regions.allowed": {"regions": ["eu-west-1"]}}))
    assert [(each.addresses, each.message) for each in judgement.findings] == [
        (("aws_sqs_queue.far",), "lands in us-west-2")
    ]
    assert [entry.address for entry in judgement.unchecked] == ["aws_sqs_queue.lost"]


def test_a_secret_value_is_masked(opa, tmp_path):
    rule = "findings contains finding.fail(r, r.values.password) if some r in input.resources"
    plan = plan_of(change("x_a.one", {"password": "hunter22"}, after_sensitive={"password": True}))
    assert messages(load(tmp_path, {"a.rego": HEAD + rule}).judge(opa, subject_of(plan))) == [("mine", "(sensitive)")]


def test_beside_conftest_policies_each_has_its_own_input(opa, tmp_path):
    files = {
        "a.rego": HEAD + "findings contains finding.fail(r, r.action) if some r in input.resources",
        "b.rego": "package main\ndeny contains r.mode if some r in input.resource_changes",
    }
    judgement = load(tmp_path, files).judge(opa, subject_of(plan_of(change("x_a.one", {}))))
    assert messages(judgement) == [("main.deny", "managed"), ("mine", "create")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r.regoin", "a.rego:6: input.resources[_] has no field 'regoin'. Did you mean region?"),
        ("r.agreements[_].broken", "has no field 'agreements'. Read `ties`"),
        ('data.lib.agreements.failures(r, "region", "region")', "agreements.failures. Call ties.failures"),
        ("input.resource_changes", "input has no field 'resource_changes'"),
        ("r.region.value", "input.resources[_].region has no field 'value'. It is not an object."),
        ("r.references[_].adress", "Did you mean address?"),
        ("inventory.providers[r.provider].allias", "Did you mean alias?"),
        ("_is_big(r)\n}\n_is_big(x) if {\nx.valeus.size > 1", "a.rego:9: input.resources[_] has no field 'valeus'"),
        ('object.get(r, "regoin", null)', "Did you mean region?"),
        ("input.estate.holders[_][_].workspaec", "Did you mean workspace?"),
    ],
)
def test_a_misspelt_field_fails_at_load(tmp_path, body, expected):
    rule = f'findings contains finding.fail(r, "no") if {{\nsome r in inventory.resources\n{body}\n}}'
    with pytest.raises(PolicyError) as caught:
        load(tmp_path, {"a.rego": HEAD + rule})
    assert expected in str(caught.value)


def test_free_form_and_mixed_values_are_not_misspellings(tmp_path):
    rule = """findings contains finding.fail(r, "no") if {
        some r in array.concat(input.resources, input.providers)
        r.alias; r.values.any.thing[0]; input.parameters.mine.size
        object.union(r, {"extra": 1}).extra
    }"""
    assert len(load(tmp_path, {"a.rego": HEAD + rule}).rules) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("package rules.other\nfinding contains 1", "b.rego:1: nothing in rules.other would ever run"),
        ("package rule.other\nfindings contains 1", "b.rego:1: nothing in rule.other would ever run"),
        ("# METADATA\n# custom:\n#   level: fatal\npackage rules.b\nfindings := set()", "b.rego:4: custom.level"),
    ],
)
def test_a_rule_that_would_not_run_as_meant_fails_at_load(tmp_path, text, expected):
    with pytest.raises(PolicyError) as caught:
        load(tmp_path, {"a.rego": HEAD + "findings := set()", "b.rego": text})
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("findings := set() if input.run.stage == 1", "`findings` must be a set"),
        ('findings contains "text"', "gave a result that is not a finding"),
        ("findings contains upper(input.run.stage)", "The Rego function upper failed at a.rego:4"),
    ],
)
def test_a_rule_that_goes_wrong_is_an_error(opa, tmp_path, rule, expected):
    with pytest.raises(PolicyError) as caught:
        load(tmp_path, {"a.rego": HEAD + rule}).judge(opa, subject_of(plan_of()))
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("key", "meant"),
    [("levle", "level"), ("Level", "level"), ("relies-on", "relies_on"), ("label", None), ("severity", None)],
)
def test_a_misspelt_metadata_key_is_named(opa, tmp_path, key, meant):
    rule = f"# METADATA\n# custom:\n#   {key}: advisory\npackage rules.a\nfindings := set()"
    warnings = load(tmp_path, {"a.rego": rule}).judge(opa, subject_of(plan_of())).warnings
    assert warnings == ([f"a.rego:4: custom.{key} in METADATA has no effect. Did you mean {meant}?"] if meant else [])


def test_the_schema_describes_real_inputs():
    Draft202012Validator.check_schema(input_schema())
    assert list(input_schema()["$defs"]["resource"]["properties"]) == list(RESOURCE_FIELDS)
    for subject in real_subjects(step=1):
        Draft202012Validator(input_schema()).validate(json.loads(json.dumps(policy_input(subject))))


def test_the_manual_names_every_field_and_its_rule_loads(tmp_path):
    page = (CASES.parents[1] / "docs" / "policy-input.md").read_text()
    schema = input_schema()
    fields = [
        *schema["properties"],
        *(key for kind in ("resource", "provider") for key in schema["$defs"][kind]["properties"]),
    ]
    assert [field for field in fields if f"`{field}`" not in page] == []
    example = page.partition("```rego\n")[2].partition("```")[0]
    assert [rule.name for rule in load(tmp_path, {"a.rego": example}).rules] == ["allowed_regions"]


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ("findings contains r if some r in inventory.resource", r"Did you mean data\.lib\.inventory\.resources\?"),
        ("findings contains r if some r in data.lib.inventroy.regional", r"data\.lib\.inventory\.regional\?"),
        ("deny contains r.address if some r in inventory.resources", "serves only native rules"),
        ('findings contains r if { some r in input.resources; r.action == "created" }', "never 'created'"),
        ('findings contains r if { some r in inventory.resources; r.action in {"create", "x"} }', "never 'x'"),
    ],
)
def test_a_slip_that_would_pass_every_plan_is_refused(tmp_path, rule, error):
    with pytest.raises(PolicyError, match=rf"mine\.rego:4: .*{error}"):
        load(tmp_path, {"mine.rego": HEAD + rule})


@pytest.mark.parametrize(
    ("value", "accepted"),
    [
        ('inventory.parameter("mine", "regions", [])', {"mine": {"regions"}}),
        ("[]", {"mine": set()}),
        ("input.parameters.mine.regions", {}),
        ('inventory.parameter("mine", lower("A"), [])', {}),
    ],
)
def test_parameters_are_known_where_the_code_spells_them_out(tmp_path, value, accepted):
    rule = f'findings contains finding.fail("a", m) if some m in {value}'
    parameters = load(tmp_path, {"mine.rego": HEAD + rule}).parameters
    assert {name: read.names for name, read in parameters.items()} == accepted
