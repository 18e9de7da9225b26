"""What the name rules say where a key is made up by the cloud, may be another's, or is not known to us."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.errors import ConfigError
from policysvc.render.report_json import from_json, to_json
from policysvc.render.summary import summary_line
from tests.policy.sets.support import change, plan_of
from tests.support.cases import check_document, plan_document, source_of


def unchecked(report):
    return [entry.address for entry in report.unchecked if "name_collision" in entry.rules and entry.address != "plan"]


@pytest.mark.parametrize("with_source", [False, True])
def test_names_that_the_cloud_makes_up_are_not_unchecked(opa, with_source):
    case = "clean_certificate_validation_records"
    report = check_document(opa, plan_document(case), source_of(case) if with_source else None).report
    assert (report.findings, unchecked(report)) == ((), [])


@pytest.mark.parametrize("case", ["certificate_validation_records_twice", "unknown_names_from_one_template"])
def test_a_clash_that_only_source_proves_is_unchecked_without_it(opa, case):
    report = check_document(opa, plan_document(case)).report
    assert report.findings == ()
    assert unchecked(report) != []


def topics(*projects, more=()):
    made = [change(f"google_pubsub_topic.t{n}", {"name": "jobs", "project": each}) for n, each in enumerate(projects)]
    return plan_of(*made, *more)


def test_a_projects_number_and_an_id_may_be_one_project(opa):
    assert unchecked(check_document(opa, topics("123456789012", "acme-prod")).report) != []
    assert unchecked(check_document(opa, topics("acme-test", "acme-prod")).report) == []
    assert not check_document(opa, topics("123456789012", "123456789012")).report.passed


@pytest.mark.parametrize(("number", "passes"), [("123456789012", False), ("999999999999", True)])
def test_the_plan_may_show_which_project_has_the_number(opa, number, passes):
    project = change("google_project.main", {"project_id": "acme-prod", "number": number}, ["no-op"])
    assert check_document(opa, topics("123456789012", "acme-prod", more=[project])).report.passed is passes


def test_types_whose_keys_are_not_known_are_counted(opa):
    names = ["acme_widget.a", "acme_widget.b", "acme_gear.a", "random_id.a", "aws_sqs_queue.a"]
    gone = change("acme_cog.a", None, ["delete"], before={})
    report = check_document(opa, plan_of(*(change(name, {"name": name}) for name in names), gone)).report
    assert to_json(report)["not_covered"] == [{"type": "acme_widget", "count": 2}, {"type": "acme_gear", "count": 1}]
    assert ", 3 not covered in 6 resources" in summary_line(report)
    assert from_json(to_json(report)).not_covered == report.not_covered


@pytest.mark.parametrize(("actions", "conflicts"), [(["delete"], True), (["update"], False)])
def test_a_key_that_is_destroyed_and_made_again_is_a_conflict(opa, actions, conflicts):
    rule = {"listener_arn": "arn:aws:elasticloadbalancing:eu-west-1:111111111111:listener/app/a/1/2", "priority": 10}
    after = None if actions == ["delete"] else rule | {"priority": 20}
    plan = plan_of(
        change("aws_lb_listener_rule.old", after, actions, before=rule), change("aws_lb_listener_rule.new", rule)
    )
    assert [finding.rule for finding in check_document(opa, plan).report.findings] == [
        "name_replace_conflict"
    ] * conflicts


@pytest.mark.parametrize(("attribute", "unchecked"), [("name_prefix", 0), ("name_perfix", 2)])
def test_a_users_key_with_an_attribute_that_the_type_lacks_is_unchecked(opa, tmp_path, attribute, unchecked):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/keys.tsv").write_text(f"type\twhat\tkey\tscope\naws_sqs_queue\tprefix\t{attribute}\tregion\n")
    (tmp_path / "policysvc.hcl").write_text('cloud_facts = ["./facts"]\n')
    document = plan_document("clean_region_keys_set_regions")
    report = check_document(opa, document, config=tmp_path / "policysvc.hcl").report
    assert sum(f"has the attribute {attribute}" in entry.reason for entry in report.unchecked) == unchecked


@pytest.mark.parametrize("what", ["Name", "NAME"])
def test_a_name_in_another_letter_case_is_not_taken_for_a_second_key(tmp_path, what):
    (tmp_path / "keys.tsv").write_text(f"type\twhat\tkey\tscope\nacme_queue\t{what}\ttitle\tregion\n")
    with pytest.raises(ConfigError, match=r"keys\.tsv:2: what: 'name' was expected"):
        load_facts([tmp_path])


@pytest.mark.parametrize(
    ("kind", "values", "clashes"),
    [
        ("aws_ami", {"name": "base"}, True),
        ("aws_ami_copy", {"name": "base"}, False),
        ("aws_workspaces_directory", {"directory_id": "d-1234567890"}, False),
        ("google_service_account", {"account_id": "deployer", "project": "acme-data"}, True),
        ("google_service_account", {"account_id": "deployer", "create_ignore_already_exists": True}, False),
    ],
)
def test_what_the_providers_own_tests_declare_twice_is_no_clash(opa, kind, values, clashes):
    document = plan_of(*(change(f"{kind}.{label}", values | {"region": "eu-west-1"}) for label in ("one", "two")))
    assert any(each.rule == "name_collision" for each in check_document(opa, document).report.findings) == clashes
