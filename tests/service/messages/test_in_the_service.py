"""Two replicas on PostgreSQL, with a receiver that works, one that fails and one that hangs."""

from collections import Counter
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import outbox
from tests.service.access.team import Team, clash, status
from tests.service.ledger.plans import plan
from tests.service.pages.browser import DESKTOP
from tests.service.pages.visits import new_name, serious_faults, sign_in_from
from tests.support.receivers import Webhook
from tests.support.service import Service, wait_until
from tests.support.tfe_api import TFE_TOKEN

SECRET = "secret-part-of-a-url"


@pytest.fixture(scope="module")
def hook():
    with Webhook() as server:
        server.faults.update({"hanging": ["hang"] * 99, SECRET: [500] * 9999})
        yield server


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, tfe, postgres, hook, clean_environment):
    config = tmp_path_factory.mktemp("config") / "policysvc.hcl"
    config.write_text("fail_on_unchecked = false\n")
    settings = {"database_url": postgres.new_database(), "config": config, "drain_seconds": 1}
    settings |= {"tfe_url": tfe.origins[0], "tfe_token": TFE_TOKEN}
    for name, path in (("team", "team"), ("hanging", "hanging"), ("failing", SECRET)):
        settings[f"notify_{name}_url"] = hook.url(path)
    with ExitStack() as stack:
        first = stack.enter_context(Service(tmp_path_factory.mktemp("first"), tfe, **settings))
        settings["public_url"] = first.url
        yield first, stack.enter_context(Service(tmp_path_factory.mktemp("second"), tfe, **settings))


@pytest.fixture
def team(tfe, replicas):
    return Team(tfe, replicas[0])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=DESKTOP) as context:
        yield context.new_page()


def all_sent(service):
    engine = open_database(service.settings["database_url"])
    pending = sa.select(outbox).where(outbox.c.receiver.is_(None) | (outbox.c.receiver == "POLICYSVC_NOTIFY_TEAM"))
    with engine.connect() as connection:
        wait_until(lambda: connection.execute(pending).first() is None, "the messages")
    engine.dispose()


def ask(page, reason):
    page.get_by_label("Why should this change go through?").fill(reason)
    page.get_by_role("button", name="Ask for approval").click()


def test_each_kind_arrives_once(team, replicas, hook, tfe, page):
    blocked = team.run(clash(), run_created_by="ann")
    assert status(team.run(plan(), "clean")) == "passed"
    for fields in ({"task_result_enforcement_level": "advisory"}, {"is_speculative": True}, {"stage": "post_apply"}):
        assert status(team.run(clash("other"), "unhindered", **fields)) == "failed"
    team.run({"not": "a plan"}, "broken")
    for each in replicas:
        team.service = each
        assert team.check(clash("piped"), workspace="piped", run="7").ok
    team.check(clash("unrecorded"), workspace="unrecorded")
    page.goto(url := blocked.result["attributes"]["url"])
    ask(page, "It is <b>urgent</b>")
    assert team.approve(blocked, reason="Agreed").ok
    team.sync()  # TFE has no such organization
    replicas[0].settings["config"].write_text("rule {")
    wait_until(lambda: all(each.metric("policysvc_rulebook_stale") for each in replicas), "the refusals")
    wait_until(lambda: hook.messages("team", "Reload failed"), "the message of the reload")
    all_sent(team.service)

    told = [each for each in hook.messages("team") if team.name.lower() in each["title"].lower()]
    told += hook.messages("team", "Reload failed")
    assert Counter(each["title"].replace(team.name, "org").replace(team.name.lower(), "org") for each in told) == {
        "Run blocked: org/app": 1,
        "Run blocked: org/piped": 1,
        "Run not judged: org/broken": 1,
        "Approval requested: org/app": 1,
        "Approval given: org/app": 1,
        "Sync failed: org": 1,
        "Reload failed": 1,
    }
    # Two replicas send side by side, so the order varies.
    about_app = {each["title"].partition(":")[0]: each["message"] for each in told if each["title"].endswith("/app")}
    failure, request, approval = (about_app[kind] for kind in ("Run blocked", "Approval requested", "Approval given"))
    assert "started by ann, is blocked" in failure
    assert "\nname_collision: " in failure
    assert "Asked by someone with the link: It is <b>urgent</b>" in request
    assert "Approved by POLICYSVC_API_TOKEN: Agreed" in approval
    assert all(text.endswith(url) for text in (failure, request, approval))
    logs = "".join(each.log for each in replicas)
    assert "POLICYSVC_NOTIFY_FAILING" in logs
    assert SECRET not in logs + replicas[0].get("/metrics").text
    assert sum(each.metric("policysvc_messages_total", result="failed") for each in replicas)


def test_a_request_is_shown_and_is_not_repeated(team, hook, page):
    url = team.run(clash()).result["attributes"]["url"]
    twin = page.context.new_page()
    for each in (page, twin):
        each.goto(url)
    assert serious_faults(page) == []
    forged = team.service.post(f"{url.removeprefix(team.service.url)}/request", data={"reason": "Forged"}, token=None)
    assert forged.status_code == 400
    ask(page, "  ")
    assert "Give a reason" in page.get_by_role("alert").inner_text()
    ask(page, "First <q>words</q>")
    ask(twin, "Second words")
    assert "Asked by someone with the link: First <q>words</q>" in twin.inner_text("#approval")
    assert twin.get_by_role("button", name="Ask for approval").count() == 0
    all_sent(team.service)
    assert len(hook.messages("team", f"Approval requested: {team.name}")) == 1

    sign_in_from(page, url, team.token("approver"))
    assert "First <q>words</q>" in page.inner_text("#approval")
    assert page.get_by_role("button", name="Approve").is_visible()


def test_an_approver_asks_in_their_own_name_for_their_own_run(team, page):
    name = new_name()
    url = team.run(clash(), run_created_by=name).result["attributes"]["url"]
    sign_in_from(page, url, team.token("approver", name=name))
    ask(page, "Mine")
    (event,) = team.listed("/v1/audit", "events", action="approval.requested")
    assert (event["actor"], event["details"]["reason"]) == (name, "Mine")


def test_nobody_is_asked_about_a_change_that_is_approved_meanwhile(team, page):
    run = team.run(clash())
    page.goto(run.result["attributes"]["url"])
    team.approve(run)
    ask(page, "Late")
    assert "Nobody was asked" in page.get_by_role("alert").inner_text()
    assert team.listed("/v1/audit", "events", action="approval.requested") == []


def test_where_reports_need_a_sign_in_so_does_asking(tfe, tmp_path, hook, page):
    with Service(tmp_path, tfe, require_sign_in="true", notify_url=hook.url("private")) as service:
        team = Team(tfe, service)
        path = team.run(clash()).result["attributes"]["url"]
        page.goto(f"{service.url}/sign-in")
        form = {"csrf_token": page.locator("[name=csrf_token]").first.input_value(), "reason": "Please"}
        tokens = {401: None, 403: team.token("viewer", workspaces=["other"]), 303: team.token("viewer", name="ann")}
        for expected, token in tokens.items():
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            assert page.request.post(f"{path}/request", form=form, headers=headers, max_redirects=0).status == expected
        assert [event["actor"] for event in team.listed("/v1/audit", "events", action="approval.requested")] == ["ann"]
