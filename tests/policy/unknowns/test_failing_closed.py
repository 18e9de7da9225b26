"""What a rule cannot judge does not pass, from policysvc.hcl to the verdict."""

import copy
import json
import random
from pathlib import Path

import pytest

from policysvc.model.limits import Limits
from policysvc.model.run import FactsMissing, Run
from policysvc.terraform.source.tree import Source
from tests.policy.sets.support import change, plan_of, write
from tests.support.cases import check_document, plan_document
from tests.support.paths import CASES as LABELLED

CASES = Path(__file__).with_name("cases")
SILENT = CASES / "unknown_silent"
HEADER = "package rules.ours\nimport data.lib.attribute\nimport data.lib.finding\nimport data.lib.inventory\n"


def document_of(case):
    return json.loads((CASES / case / "plan.json").read_bytes())


@pytest.fixture
def judge(opa, tmp_path):
    def report(document, settings, source=None, run=None, files=None):
        write(tmp_path, {"policysvc.hcl": settings, **(files or {})})
        tree = source and Source.from_directory(source, Limits())
        return check_document(opa, document, tree, run, tmp_path / "policysvc.hcl").report

    return report


@pytest.fixture
def by_rule(judge):
    def report(document, test, settings=""):
        rule = f'findings contains finding.fail(r, "Bad.") if {{\nsome r in inventory.resources\n{test}\n}}\n'
        return judge(document, f'policy_set "p" {{\npath = "p"\n{settings}\n}}', files={"p/ours.rego": HEADER + rule})

    return report


def blocking(report, rules=None):
    found = [each for each in report.findings if each.blocks and (rules is None or each.rule in rules)]
    return sorted((each.rule, *each.addresses, each.unknown) for each in found)


def eu_only(*lines, level="hard-mandatory"):
    return (
        f'rule "allowed_regions" {{\nenforcement_level = "{level}"\nparameters = {{ regions = ["eu-*"] }}\n'
        + "\n".join(lines)
        + "\n}\n"
    )


def test_a_region_from_the_environment_fails_a_mandatory_guardrail(judge):
    report = judge(document_of("env_region"), eu_only())
    assert blocking(report) == [("allowed_regions", "aws_sqs_queue.jobs", True)]
    assert report.findings[0].level == "hard-mandatory"
    assert "setting region would settle it" in report.findings[0].message
    assert not any("allowed_regions" in entry.rules for entry in report.unchecked)


@pytest.mark.parametrize(("region", "expected"), [("eu-west-1", []), ("ap-south-1", [False])])
def test_and_the_step_that_it_names_settles_it(judge, region, expected):
    report = judge(document_of("env_region"), eu_only(), run=Run(environment={"AWS_REGION": region}))
    assert [finding.unknown for finding in report.findings] == expected


def test_warn_only_lists_it(judge):
    report = judge(document_of("env_region"), eu_only('on_unknown = "warn"'))
    assert (report.findings, "allowed_regions" in report.unchecked[0].rules) == ((), True)


def test_an_advisory_rule_only_warns(judge):
    report = judge(document_of("env_region"), eu_only(level="advisory"))
    assert (report.passed, [finding.unknown for finding in report.findings]) == (True, [True])


def test_a_built_in_rule_about_names_or_aliases_fails_only_if_told_to(judge):
    report = judge(document_of("env_region"), "")
    [name, *_] = report.unchecked[0].rules
    assert report.passed
    settings = f'rule "{name}" {{\nenforcement_level = "soft-mandatory"\non_unknown = "fail"\n}}'
    assert blocking(judge(document_of("env_region"), settings)) == [(name, "aws_sqs_queue.jobs", True)]


def test_a_block_that_might_make_it_fail_is_not_left_out(judge):
    stricter = 'rule "allowed_regions" {\non_unknown = "fail"\nprojects = ["Pay"]\n}'
    with pytest.raises(FactsMissing):
        judge(document_of("env_region"), eu_only('on_unknown = "warn"') + stricter)


def test_a_targeted_plan_hides_nothing_from_a_guardrail(judge):
    report = judge(
        document_of("env_region") | {"complete": False}, eu_only(), run=Run(environment={"AWS_REGION": "eu-west-1"})
    )
    assert (report.passed, [entry.address for entry in report.unchecked]) == (True, ["plan"])


def test_tags_in_a_module_that_was_not_fetched_fail(judge):
    case = CASES / "git_module"
    report = judge(document_of("git_module"), (case / "policysvc.hcl").read_text(), case / "vcs")
    assert blocking(report) == [("required_tags", f"module.{name}.aws_sqs_queue.this", True) for name in ("q", "vpc")]
    assert all("is not installed" in finding.message for finding in report.findings)


def silent(judge, folder, source=None, settings=""):
    text = f'policy_set "p" {{\npath = "{SILENT / folder}"\n{settings}\n}}'
    return judge(document_of("unknown_silent"), text, source)


def test_a_rule_that_reads_an_unknown_value_fails_on_that_resource_alone(judge):
    assert blocking(silent(judge, "policies")) == [
        ("no_admin", "aws_iam_policy.admin_inline", True),
        ("no_admin", "aws_iam_policy.deferred", True),
        ("no_world", "aws_security_group_rule.ssh2", True),
    ]


def test_with_source_the_known_parts_decide(judge):
    report = silent(judge, "policies", SILENT / "src")
    assert blocking(report) == [
        ("no_admin", "aws_iam_policy.admin_inline", False),
        ("no_world", "aws_security_group_rule.ssh2", False),
    ]


@pytest.mark.parametrize("source", [None, SILENT / "src"])
def test_a_conftest_set_lists_it_and_keeps_its_verdict(judge, source):
    report = silent(judge, "conftest", source)
    listed = [entry.address for entry in report.unchecked if "main.deny" in entry.rules]
    assert (report.passed, listed) == (True, ["aws_iam_policy.admin_inline", "aws_iam_policy.deferred"])
    assert len(blocking(silent(judge, "conftest", source, 'on_unknown = "fail"'))) == 2


@pytest.mark.parametrize(
    "read", ["input.plan.resource_changes[_].change.after", "input.plan.planned_values.root_module.resources[_].values"]
)
def test_so_does_an_hcp_set(judge, read):
    files = {
        "hcp/policies.hcl": 'policy "open" {\nquery = "data.t.deny"\nenforcement_level = "mandatory"\n}',
        "hcp/t.rego": f'package t\ndeny contains "open" if "0.0.0.0/0" in {read}.cidr_blocks',
    }
    report = judge(document_of("unknown_silent"), 'policy_set "h" { path = "hcp" }', files=files)
    listed = [entry.address for entry in report.unchecked if "open" in entry.rules]
    assert (report.passed, listed) == (True, ["aws_security_group_rule.ssh2"])


@pytest.mark.parametrize(
    "test",
    [
        'r.type == "aws_s3_bucket"; r.values.arn == "x"',  # only the provider computes it
        'r.type == "aws_s3_bucket"; r.values.policy == "x"',  # or may, and the configuration does not set it
        'r.type == "aws_security_group_rule"; r.values.type == "egress"; "0.0.0.0/0" in r.values.cidr_blocks',
        'r.type == "aws_security_group_rule"; "0.0.0.0/0" in r.values.cidr_blocks; r.values.to_port == 80',
        'r.type == "aws_subnet"; not r.values.vpc_id; not "vpc_id" in r.unknown',
        'r.type == "aws_subnet"; attribute.read(r, "vpc_id").state == "absent"',
        'r.type == "aws_security_group"; 80 in attribute.read(r, "ingress[*].to_port").values',
    ],
)
def test_a_rule_is_not_stopped_by_what_cannot_change_its_answer(by_rule, test):
    report = by_rule(document_of("unknown_silent"), test)
    assert (blocking(report), [entry for entry in report.unchecked if "ours" in entry.rules]) == ([], [])


@pytest.mark.parametrize(
    "test",
    [
        "not r.values.cidr_blocks",
        '"0.0.0.0/0" in attribute.read(r, "cidr_blocks[*]").values',
        'object.get(r.values, "cidr_blocks", []) == []',
        'walk(r.values, [_, "0.0.0.0/0"])',
        '"0.0.0.0/0" in r.values.cidr_blocks with input.run as {}',
    ],
)
def test_however_it_reaches_for_the_value(by_rule, test):
    report = by_rule(document_of("unknown_silent"), f'r.type == "aws_security_group_rule"\n{test}')
    assert {found[1:] for found in blocking(report)} == {("aws_security_group_rule.ssh2", True)}


@pytest.mark.parametrize("test", ['r.region == "ap-south-1"', 'r.account == "1"', 'startswith(r.region, "ap-")'])
def test_a_place_that_is_not_known_is_unknown_too(by_rule, test):
    assert blocking(by_rule(document_of("env_region"), test)) == [("ours", "aws_sqs_queue.jobs", True)]
    assert by_rule(document_of("env_region"), test, 'on_unknown = "warn"').passed


@pytest.mark.parametrize(
    ("case", "test"), [("env_region", "r.region == null"), ("unknown_silent", '"vpc_id" in r.unknown')]
)
def test_a_rule_may_itself_refuse_what_is_unknown(by_rule, case, test):
    report = by_rule(document_of(case), test, 'on_unknown = "warn"')
    assert {found[-1] for found in blocking(report)} == {False}


@pytest.mark.parametrize(
    ("prefix", "expected"), [("/vpc/", [False, False]), ("tmp-", []), ("/vpc/vpc-1", [True, True])]
)
def test_the_known_start_of_a_name_decides(judge, prefix, expected):
    case = "clean_unknown_names_from_one_template"
    test = f'some r in inventory.resources; r.name != null; startswith(r.name, "{prefix}")'
    files = {"p/ours.rego": HEADER + f'findings contains finding.fail(r, "Bad.") if {{ {test} }}'}
    report = judge(plan_document(case), 'policy_set "p" { path = "p" }', LABELLED / case / "src", files=files)
    assert [found[-1] for found in blocking(report)] == expected


RULES = {
    "open": 'some rule in r.values.ingress; "0.0.0.0/0" in rule.cidr_blocks; rule.to_port == 22',
    "admin": 'some s in json.unmarshal(r.values.policy).Statement; s.Effect == "Allow"; s.Action == "*"',
    "plain": 'r.type == "aws_ebs_volume"; not r.values.encrypted',
    "large": 'not object.get(r.values, "instance_type", "t3.micro") in {"t3.micro", "t3.small"}',
    "alone": "count(r.values.subnet_ids) < 2",
    "unowned": 'count({"owner"} - {key | r.tags.values[key] != ""}) > 0; r.type == "aws_sqs_queue"',
    "staging": 'startswith(lower(r.values.bucket), "tmp-")',
    "misnamed": 'r.type == "aws_sns_topic"; not regex.match("^acme-", r.name)',
    "mixed": "count({o.values.engine | some o in inventory.resources}) > 1; r.values.engine",
}
FAULTY = {
    "open": [("aws_security_group.a", {"ingress": [{"to_port": 22, "cidr_blocks": ["10.0.0.0/8", "0.0.0.0/0"]}]})],
    "admin": [("aws_iam_policy.a", {"policy": '{"Statement": [{"Effect": "Allow", "Action": "*"}]}'})],
    "plain": [("aws_ebs_volume.a", {"encrypted": False, "size": 1})],
    "large": [("aws_instance.a", {"instance_type": "m5.24xlarge"})],
    "alone": [("aws_db_subnet_group.a", {"subnet_ids": ["subnet-1"]})],
    "unowned": [("aws_sqs_queue.a", {"tags": {"owner": "", "env": "x"}, "tags_all": {"owner": "", "env": "x"}})],
    "staging": [("aws_s3_bucket.a", {"bucket": "TMP-data"})],
    "misnamed": [("aws_sns_topic.a", {"name": "events"})],
    "mixed": [("aws_db_instance.a", {"engine": "mysql"}), ("aws_db_instance.b", {"engine": "postgres"})],
    "required_tags": [("aws_sqs_queue.a", {"tags": {"env": "x"}, "tags_all": {"env": "x"}})],
    "naming_convention": [("aws_sns_topic.a", {"name": "events"})],
    "allowed_regions": [("aws_sqs_queue.a", {"name": "jobs", "region": "ap-south-1"})],
    "allowed_accounts": [("google_pubsub_topic.a", {"name": "jobs", "project": "other"})],
}
GUARDRAILS = {
    "required_tags": '{ tags = { env = ["prod"] } }',
    "naming_convention": '{ patterns = { aws_sns_topic = "acme-.*" } }',
    "allowed_regions": '{ regions = ["eu-*"] }',
    "allowed_accounts": '{ accounts = ["acme-*"] }',
}


def paths_in(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, item in members for found in ((*path, key), *paths_in(item, (*path, key)))]


def marks_for(value, path):
    if not path:
        return True
    inner = marks_for(value[path[0]], path[1:])
    return {path[0]: inner} if isinstance(value, dict) else [at == path[0] and inner for at in range(len(value))]


def planned(resources, hidden=()):
    """A plan as Terraform writes it, in which each hidden (position, path) comes from something not yet made."""
    changes = [change(address, copy.deepcopy(values)) for address, values in resources]
    blocks = [
        {key: entry[key] for key in ("address", "mode", "type", "name")}
        | {"expressions": {name: {"constant_value": value} for name, value in values.items() if name != "tags_all"}}
        for entry, (_, values) in zip(changes, resources, strict=True)
    ]
    for position, (first, *rest) in hidden:
        body = changes[position]["change"]
        blocks[position]["expressions"][first] = {"references": ["terraform_data.later.output", "terraform_data.later"]}
        for path in [(name, *rest) for name in (("tags", "tags_all") if first == "tags" else (first,))]:
            body["after_unknown"] |= marks_for(body["after"], path)
            holder = body["after"]
            for key in path[:-1]:
                holder = holder[key]
            holder.pop(path[-1]) if isinstance(holder, dict) else holder.__setitem__(path[-1], None)
    return plan_of(*changes) | {"configuration": {"root_module": {"resources": blocks}}}


@pytest.mark.parametrize("name", FAULTY)
def test_a_plan_that_fails_never_passes_when_a_value_becomes_unknown(judge, name):
    files = {
        f"p/{rule}.rego": HEADER.replace("ours", rule)
        + f'findings contains finding.fail(r, "Bad.") if {{ some r in inventory.resources; {test} }}'
        for rule, test in RULES.items()
    }
    settings = 'policy_set "p" { path = "p" }\n'
    if name in GUARDRAILS:
        settings += f'rule "{name}" {{\nenforcement_level = "hard-mandatory"\nparameters = {GUARDRAILS[name]}\n}}'
    resources = FAULTY[name]
    places = [
        (at, path) for at, (_, values) in enumerate(resources) for path in paths_in(values) if path[0] != "tags_all"
    ]
    pairs = [random.Random(seed).sample(places, 2) for seed in range(4)] if len(places) > 1 else []
    apart = [pair for pair in pairs if (pair[0][0], pair[0][1][0]) != (pair[1][0], pair[1][1][0])]
    assert {found[-1] for found in blocking(judge(planned(resources), settings, files=files), {name})} == {False}
    for hidden in [*([place] for place in places), *apart]:
        assert blocking(judge(planned(resources, hidden), settings, files=files), {name}), hidden
