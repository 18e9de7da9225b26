"""A rule that reads an attribute which its type lacks is refused, and a correct one never is."""

from pathlib import Path

import pytest

from policysvc.model.errors import PolicyError
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from policysvc.providers.schema import provider_names, schema_of
from tests.policy.sets.support import subject_of

HEAD = "package rules.x\nimport data.lib.attribute\nimport data.lib.finding\nimport data.lib.inventory\n"
GROUP = 'r.type == "aws_security_group"'
VALUES = {"description": "ssh", "tags": {"team": "pay"}, "ingress": [{"cidr_blocks": ["0.0.0.0/0"], "to_port": 22}]}


def rule(body, helpers=""):
    return f'{HEAD}findings contains finding.fail(r, "no") if {{ some r in inventory.resources; {body} }}\n{helpers}'


def plan(kind="aws_security_group", **values):
    change = {"actions": ["create"], "after": VALUES | values, "after_unknown": {}}
    entry = {"address": f"{kind}.a", "mode": "managed", "type": kind, "name": "a", "change": change}
    return {"format_version": "1.2", "planned_values": {}, "resource_changes": [entry]}


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        Path(tmp_path, "x.rego").write_text(text)
        return load_policy_set(SetSource("own", tmp_path))

    return loaded


SLIPS = [
    (f"{GROUP}; r.values.NAME", "", "descripton", "description"),
    (f"not r.values.NAME == 1; {GROUP}", "", "descripton", "description"),
    ('r.type in {"aws_vpc", "aws_security_group"}; r.values["NAME"]', "", "descripton", "description"),
    ("r.type in kinds; v := r.values; v.NAME", 'kinds := {"aws_security_group"}', "descripton", "description"),
    (f"{GROUP}; r.values.ingress[0].NAME", "", "cidr_block", "cidr_blocks"),
    (f"{GROUP}; some each in r.values.ingress; each.NAME", "", "cidr_block", "cidr_blocks"),
    (f"{GROUP}; every each in r.values.ingress {{ each.NAME }}", "", "cidr_block", "cidr_blocks"),
    (f"{GROUP}; count([1 | r.values.ingress[_].NAME]) > 0", "", "cidr_block", "cidr_blocks"),
    (f'{GROUP}; attribute.read(r, "ingress[*].NAME").state == "known"', "", "cidr_block", "cidr_blocks"),
    (f"{GROUP}; is_bad(r)", "is_bad(it) if it.values.NAME", "descripton", "description"),
    (f'{GROUP}; object.get(r.values, "NAME", false)', "", "descripton", "description"),
]


@pytest.mark.parametrize(("body", "helpers", "written", "meant"), SLIPS)
def test_a_slip_is_refused_and_its_correct_twin_fires(opa, load, body, helpers, written, meant):
    text = rule(body, helpers)
    with pytest.raises(
        PolicyError, match=rf"{written} of .*aws_security_group.* \(x.rego:\d\).*Did you mean {meant}\?"
    ):
        load(text.replace("NAME", written)).judge(opa, subject_of(plan()))
    judged = load(text.replace("NAME", meant)).judge(opa, subject_of(plan()))
    assert (len(judged.findings), judged.warnings) == (1, [])


def test_swapped_letters_stop_the_set_from_loading(load):
    with pytest.raises(PolicyError, match=r"force_destory of aws_s3_bucket .* Did you mean force_destroy\?"):
        load(rule('r.type == "aws_s3_bucket"; r.values.force_destory'))


def test_no_type_has_two_attributes_that_differ_by_a_swap():
    for schema in map(schema_of, provider_names()):
        for names in (schema.resource(kind).members for kind in schema.resource_types):
            pairs = (
                (name, name[:at] + name[at + 1] + name[at] + name[at + 2 :])
                for name in names
                for at in range(len(name) - 1)
            )
            assert [pair for pair in pairs if pair[1] != pair[0] and pair[1] in names] == []


def test_another_types_attribute_is_refused(opa, load):
    with pytest.raises(PolicyError, match=r"force_destroy of aws_security_group.*use object\.get"):
        load(rule(f"{GROUP}; r.values.force_destroy")).judge(opa, subject_of(plan()))


def test_an_attribute_of_a_newer_provider_is_read(opa, load):
    judged = load(rule(f"{GROUP}; r.values.descriptions")).judge(opa, subject_of(plan(descriptions=["ssh"])))
    assert (len(judged.findings), judged.warnings) == (1, [])


def test_a_plan_without_the_type_only_warns(opa, load):
    [warning] = load(rule(f"{GROUP}; r.values.descripton")).judge(opa, subject_of(plan("aws_vpc"))).warnings
    assert warning.endswith("which is not known. Did you mean description?")


def test_the_plan_serves_for_a_provider_without_a_schema(opa, load):
    with pytest.raises(PolicyError, match="Did you mean description"):
        load(rule('r.type == "mgc_group"; r.values.descripton')).judge(opa, subject_of(plan("mgc_group")))


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        (f"{GROUP}; r.values.tags.anything", ""),
        (f"{GROUP}; r.values[_].anything", ""),
        (f"{GROUP}; some each in r.values; each.anything", ""),
        (f'{GROUP}; object.get(r.values, "brand_new", false)', ""),
        (f"not {GROUP}; r.values.force_destroy", ""),
        ('r.type != "aws_security_group"; r.values.force_destroy', ""),
        ('r.type in {"aws_security_group", "aws_s3_bucket"}; r.values.force_destroy', ""),
        ('r.type in {"aws_security_group", input.parameters.x.kind}; r.values.force_destroy', ""),
        ('r.type in {"aws_security_group", "aws_eip"}; r.values.vpc', ""),  # aws 5 has it
        (f"{GROUP}; some other in inventory.resources; other.values.force_destroy", ""),
        (f"{GROUP}; is_bad(r)", "is_bad(it) if it.values.vpc_ids\nis_bad(it) if it.values.encrypted"),
    ],
)
def test_correct_code_is_left_alone(opa, load, body, helpers):
    assert load(rule(body, helpers)).judge(opa, subject_of(plan())).warnings == []


def test_a_conftest_policy_keeps_its_verdict_and_gets_a_warning(opa, load):
    body = f"some r in input.resource_changes; {GROUP}; r.change.after.descirption"
    text = f'package main\ndeny contains "no" if {{ {body} }}'
    [warning] = load(text).judge(opa, subject_of(plan())).warnings
    assert warning.endswith("which does not exist. Did you mean description?")
