"""What we say of a plan's unknown values, against what real Terraform then applies."""

import json
import re
import shutil
from pathlib import Path

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.values.known_parts import Hole, PartialText, has_holes
from policysvc.model.limits import Limits
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source
from scripts.cloud_stand_ins import clouds
from scripts.plan_cases import open_workspace
from tests.policy.sets.support import write
from tests.support.cases import check_document
from tests.support.kept_plans import kept

CASE = Path(__file__).with_name("known_parts")
OFFICE = Hole("aws_eip.office.public_ip is not known until apply", "aws_eip.office.public_ip")
HOLE = "\ue000"


def plan_and_apply(tmp_path_factory):
    with clouds(tmp_path_factory.mktemp("home")) as stand_ins:
        workspace = open_workspace(CASE, tmp_path_factory.mktemp("workspace"), stand_ins)
        plan = json.loads(workspace.plan(CASE / "src", []))
        workspace.run("apply", "-state=../terraform.tfstate", "../tfplan")
        state = json.loads(workspace.run("show", "-json", "../terraform.tfstate"))
    return json.dumps([plan, state]).encode()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    plan, state = json.loads(kept("known_parts", CASE, lambda: plan_and_apply(tmp_path_factory)))
    return plan, {each["address"]: each["values"] for each in Plan({"prior_state": state}).prior_resources}


def trees(document, folder=None):
    inventory = Inventory(Plan(document), folder and Source.from_directory(folder, Limits()), load_facts())
    return {
        f"{resource.address}.{name}": tree
        for resource in inventory.resources + inventory.data_sources
        for name, tree in inventory.known_parts.of(resource).items()
    }


@pytest.fixture(scope="module")
def with_source(run):
    return trees(run[0], CASE / "src")


@pytest.fixture(scope="module")
def plan_only(run):
    return trees(run[0])


def written(tree):
    parts = tree.parts if isinstance(tree, PartialText) else [tree]
    return "".join(HOLE if isinstance(part, Hole) else part for part in parts)


def decoded(text):
    """JSON in which a hole outside quotes becomes a string."""
    return json.loads(re.sub(rf'"(?:[^"\\]|\\.)*"|{HOLE}', lambda it: f'"{HOLE}"' if it[0] == HOLE else it[0], text))


def can_become(tree, applied):
    """Providers reorder sets and JSON, and store an empty value for one that is not set."""
    if isinstance(tree, Hole | PartialText | str):
        text = written(tree)
        if text.startswith("{"):
            return can_become(decoded(text), json.loads(applied))
        pattern = ".*".join(map(re.escape, text.split(HOLE)))
        return text == HOLE or (isinstance(applied, str) and bool(re.fullmatch(pattern, applied)))
    if isinstance(tree, list):
        is_same_size = isinstance(applied, list) and len(tree) == len(applied)
        return is_same_size and all(any(can_become(ours, theirs) for theirs in applied) for ours in tree)
    if isinstance(tree, dict):
        return tree.keys() == applied.keys() and all(can_become(tree[key], applied[key]) for key in tree)
    return tree == applied or (tree is None and applied in ("", [], "Allow"))


@pytest.mark.parametrize("found", ["with_source", "plan_only"])
def test_every_known_part_is_what_the_apply_gives(run, found, request):
    applied = {f"{address}.{name}": value for address, values in run[1].items() for name, value in values.items()}
    ours = request.getfixturevalue(found)
    assert len(ours) > 30
    assert {name: (tree, applied[name]) for name, tree in ours.items() if not can_become(tree, applied[name])} == {}


def test_with_source_only_what_is_set_is_listed(with_source):
    assert {name for name in with_source if not name.startswith("data.")} == {
        *(f"aws_iam_policy.{label}.policy" for label in ("encoded", "from_file", "merged")),
        "aws_s3_bucket.dynamic_count.versioning",
        "aws_s3_bucket.dynamic_if_set.cors_rule",
        *(f"aws_security_group.{label}.ingress" for label in ("dynamic_content", "dynamic_count", "written")),
        "aws_security_group_rule.ssh.cidr_blocks",
        "aws_security_group_rule.ssh.security_group_id",
        *(f"aws_sns_topic.{label}.{name}" for label in ("alerts", "open_keys") for name in ("tags", "tags_all")),
        "aws_sns_topic.secret.display_name",
        "aws_ssm_parameter.nested.insecure_value",
        "module.apart.aws_security_group.dependent.description",
        "module.hidden.aws_s3_bucket.this.versioning",
        *(f'module.log["a"].aws_cloudwatch_log_group.this.{name}' for name in ("tags", "tags_all")),
    }


def test_the_plan_alone_misses_nothing_that_is_set(with_source, plan_only):
    assert with_source.keys() - plan_only.keys() == set()
    assert [name for name, tree in with_source.items() if has_holes(tree) and not has_holes(plan_only[name])] == []


@pytest.mark.parametrize(
    "name",
    [
        "aws_s3_bucket.logs.arn",
        "aws_s3_bucket.logs.id",
        "aws_s3_bucket.logs.acl",
        "aws_s3_bucket.logs.tags_all",
        "aws_s3_bucket.logs.bucket_prefix",  # it is set to a variable that is null
        "module.apart.aws_security_group.this.ingress",  # all that is unknown in its module depends on it
    ],
)
def test_the_plan_alone_leaves_to_the_provider_what_cannot_have_been_set(plan_only, name):
    assert name not in plan_only


def test_a_plan_without_its_configuration_leaves_only_what_cannot_be_set(run):
    found = trees({key: value for key, value in run[0].items() if key != "configuration"})
    assert isinstance(found["aws_iam_policy.encoded.policy"], Hole)
    assert not found.keys() & {"aws_iam_policy.encoded.arn", "aws_iam_policy.encoded.id"}


def test_lists_maps_and_blocks_keep_their_known_members(with_source):
    office = PartialText((OFFICE, "/32"))
    assert with_source["aws_security_group_rule.ssh.cidr_blocks"] == ["0.0.0.0/0", office]
    tags = {"team": "pay", "size": "3", "office": PartialText(("at ", OFFICE))}
    assert with_source["aws_sns_topic.alerts.tags"] == with_source["aws_sns_topic.alerts.tags_all"] == tags
    for label, to_ssh in (("written", ["0.0.0.0/0", office]), ("dynamic_content", ["0.0.0.0/0"])):
        rules = with_source[f"aws_security_group.{label}.ingress"]
        assert {rule["to_port"]: rule["cidr_blocks"] for rule in rules} == {22: to_ssh, 443: [office]}


@pytest.mark.parametrize("found", ["with_source", "plan_only"])
def test_an_unknown_length_or_key_hides_the_whole_value(found, request):
    names = "aws_sns_topic.open_keys.tags", "aws_security_group.dynamic_count.ingress"
    names += ("aws_s3_bucket.dynamic_count.versioning", "data.aws_iam_policy_document.dynamic_count.json")
    assert {type(request.getfixturevalue(found)[name]) for name in names} == {Hole}


def test_a_policy_keeps_its_statements(with_source):
    def resources(label):
        statements = decoded(written(with_source[f"aws_iam_policy.{label}.policy"]))["Statement"]
        return [statement.get("Resource") for statement in statements]

    assert resources("encoded") == ["*", "arn:aws:s3:::acme-logs/*", [f"arn:aws:sns:{HOLE}"]]
    assert resources("from_file") == [[f"arn:aws:sns:{HOLE}"], f"arn:aws:logs:{HOLE}"]
    assert resources("merged") == [None, f"arn:aws:sns:{HOLE}", f"arn:aws:logs:{HOLE}"]
    assert not has_holes(with_source["data.aws_iam_policy_document.principals.json"])


def test_only_source_shows_that_a_hole_is_the_whole_of_a_reference(with_source, plan_only):
    name, origin = "aws_security_group_rule.ssh.security_group_id", "aws_security_group.no_rules.id"
    assert (with_source[name].origin, with_source[name].is_reference) == (origin, True)
    assert (plan_only[name].origin, plan_only[name].is_reference) == (f"a value made from {origin}", False)


@pytest.mark.parametrize("found", ["with_source", "plan_only"])
def test_a_secret_is_only_where_the_plan_marks_it(found, request):
    holding = [name for name, tree in request.getfixturevalue(found).items() if "canary" in repr(tree)]
    assert holding == ["data.aws_iam_policy_document.secret.statement"]


@pytest.mark.parametrize("edited", ["", 'cidr_blocks = ["10.0.0.0/8"]'])
def test_source_that_differs_from_the_plan_is_not_believed(run, tmp_path, edited):
    folder = shutil.copytree(CASE / "src", tmp_path / "src")
    text, count = re.subn(r"cidr_blocks += flatten.*", edited, (folder / "main.tf").read_text())
    (folder / "main.tf").write_text(text)
    assert count == 1
    assert isinstance(trees(run[0], folder)["aws_security_group_rule.ssh.cidr_blocks"], Hole)


def test_only_the_attributes_that_are_asked_for_are_given(run):
    inventory = Inventory(Plan(run[0]), None, load_facts())
    rule = inventory.by_address["aws_security_group_rule.ssh"]
    assert list(inventory.known_parts.of(rule, ["cidr_blocks", "to_port", "id"])) == ["cidr_blocks"]


def judged(opa, tmp_path, document, policy):
    write(tmp_path, {"policysvc.hcl": 'policy_set "p" { path = "p" }', "p/ours.rego": policy})
    source = Source.from_directory(CASE / "src", Limits())
    return check_document(opa, document, source, config=tmp_path / "policysvc.hcl").report


STATEMENTS = 'r.type == "aws_iam_policy"; some s in iam.statements(r.values.policy)'


@pytest.mark.parametrize(
    ("body", "failing", "unjudged"),
    [
        (f'{STATEMENTS}; "*" in s.actions; "*" in s.resources', {"encoded"}, set()),
        (f'{STATEMENTS}; iam.allows(s, "iam:DeleteRole")', {"encoded"}, set()),
        (f'{STATEMENTS}; s.effect == "Allow"; iam.applies_to(s, "*")', {"encoded"}, set()),
        (f"{STATEMENTS}; iam.allows_anyone(s)", set(), set()),
        # It reads only a known member of a map that the plan hides.
        ('r.label == "alerts"; r.values.tags.team == "pay"', {"alerts"}, set()),
        ('r.label == "alerts"; not r.values.tags.team', set(), set()),
        ('r.type == "aws_s3_bucket"; "*" in r.values.cors_rule[_].allowed_origins', {"dynamic_if_set"}, set()),
        (
            'some rule in r.values.ingress; rule.to_port == 22; "0.0.0.0/0" in rule.cidr_blocks',
            {"written", "dynamic_content"},
            {"dynamic_count"},
        ),
    ],
)
def test_a_rule_judges_by_the_known_parts(opa, tmp_path, run, body, failing, unjudged):
    head = "package rules.ours\nimport data.lib.finding\nimport data.lib.iam\n"
    policy = f'{head}findings contains finding.fail(r, "Bad.") if {{ some r in input.resources; {body} }}'
    findings = [each for each in judged(opa, tmp_path, run[0], policy).findings if each.rule == "ours"]
    found = {(each.addresses[0].rpartition(".")[2], each.unknown) for each in findings}
    assert found == {(label, False) for label in failing} | {(label, True) for label in unjudged}


@pytest.mark.parametrize(
    ("read", "labels"),
    [
        ("cors_rule[_].allowed_origins", {"dynamic_if_set"}),
        ("ingress[_].cidr_blocks", {"written", "dynamic_content", "dynamic_count"}),
    ],
)
def test_a_conftest_policy_sees_only_the_plan_and_lists_the_rest(opa, tmp_path, run, read, labels):
    body = f'some r in input.resource_changes; "*" in r.change.after.{read}'
    report = judged(opa, tmp_path, run[0], f"package main\ndeny contains r.address if {{ {body} }}")
    assert {each.address.rpartition(".")[2] for each in report.unchecked if "main.deny" in each.rules} == labels
    assert "main.deny" not in {each.rule for each in report.findings}
