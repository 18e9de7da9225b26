"""Keys other than names, and other spellings of names, between workspaces over real HTTP."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.service.database.ledger_tables import names
from policysvc.service.hashing import digest
from tests.service.ledger import test_service
from tests.service.ledger.plans import plan, resource
from tests.service.ledger.test_service import outcomes, status

client, service, tfe = test_service.client, test_service.service, test_service.tfe

LISTENER = "arn:aws:elasticloadbalancing:us-east-1:111111111111:listener/app/front/1111/2222"


def rule(priority, action="create", listener=LISTENER, **options):
    return resource("aws_lb_listener_rule", None, action, listener_arn=listener, priority=priority, **options)


def distribution(*aliases, **options):
    return resource("aws_cloudfront_distribution", None, aliases=list(aliases), **options)


def record(name, value="a.example.net", **options):
    return resource("aws_route53_record", name, zone_id="Z1", type="CNAME", records=[value], **options)


def variable(name):
    return resource("azurerm_automation_variable_string", name, resource_group_name="rg", automation_account_name="a")


ZONE = resource("aws_route53_zone", "example.org", "no-op", id="Z1")


def second_after(client, first, second):
    assert status(client.then(client.task("first", first), "post_apply")) == "passed"
    return client.task("second", second)


def test_second_workspace_is_refused_a_listener_priority(client):
    second = second_after(client, plan(rule(10)), plan(rule(10)))
    assert status(second) == "failed"
    assert "priority=10" in outcomes(second).replace("\\", "")
    assert "workspace first" in outcomes(second)
    assert status(client.task("third", plan(rule(11)))) == "passed"
    assert status(client.task("fourth", plan(rule(10, listener=LISTENER + "3")))) == "passed"


def test_priority_is_free_once_its_rule_is_destroyed(client):
    client.task("first", plan(rule(10, "no-op")))
    destroying = client.task("first", plan(rule(10, "delete")))
    assert status(client.task("second", plan(rule(10)))) == "failed"
    client.then(destroying, "post_apply")
    assert status(client.task("second", plan(rule(10)))) == "passed"


def test_only_the_taken_member_of_a_list_is_named(client):
    first, second = distribution("www.example.com"), distribution("beta.example.com", "WWW.example.com")
    text = outcomes(second_after(client, plan(first), plan(second)))
    assert "WWW" in text
    assert "beta" not in text


def test_sensitive_key_clashes_without_being_shown_or_stored(client):
    hidden = plan(distribution("launch.example.com", sensitive=["aliases"]))
    second = second_after(client, hidden, hidden)
    assert status(second) == "failed"
    assert "launch" not in outcomes(second)
    listed = client.service.get("/v1/ledger/names", params={"organization": client.organization})
    assert "aws_cloudfront_distribution" in listed.text
    assert "launch" not in listed.text


@pytest.mark.parametrize(("region", "expected"), [("us-east-1", "failed"), ("us-west-2", "passed")])
def test_a_region_has_one_detector(client, region, expected):
    detector = resource("aws_guardduty_detector", None)
    second = second_after(client, plan(detector), plan(detector, region=region))
    assert status(second) == expected
    assert "name_reused_across_regions" not in outcomes(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([record("www")], [record("www.example.org."), ZONE]),
        ([record("www.example.org")], [record("www"), ZONE]),
        ([record("www"), ZONE], [record("www")]),
        ([variable("Stage")], [variable("stage")]),
    ],
)
def test_another_spelling_is_the_same_name(client, first, second):
    assert status(second_after(client, plan(*first), plan(*second))) == "failed"


@pytest.mark.parametrize(
    ("value", "may_overwrite", "expected"),
    [("a.example.net", True, "passed"), ("b.example.net", True, "failed"), ("a.example.net", False, "failed")],
)
def test_workspaces_may_write_the_same_value_on_purpose(client, value, may_overwrite, expected):
    first, second = record("_proof", allow_overwrite=True), record("_proof", value, allow_overwrite=may_overwrite)
    assert status(second_after(client, plan(first), plan(second))) == expected


@pytest.mark.parametrize(("held", "stored_as"), [(variable("Stage"), "Stage"), (record("WWW"), "www")])
def test_slot_of_the_first_release_still_blocks(organization, held, stored_as):
    organization.plan("first", plan(held))
    namespace = load_facts().name_of(held["type"]).namespace
    own = names.c.slot == digest(organization.name, namespace, stored_as.lower())
    with organization.engine.begin() as connection:
        former = names.update().where(own).values(slot=digest(organization.name, namespace, stored_as))
        assert connection.execute(former).rowcount == 1
    assert [finding.rule for finding in organization.plan("second", plan(held, ZONE)).findings] == ["name_taken"]
