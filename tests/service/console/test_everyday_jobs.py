"""What a platform team asks of the console, in Chromium."""

import re
import time
from datetime import UTC, datetime

import pytest
import requests

from policysvc.service.access.times import DAY
from policysvc.service.database.ledger_tables import syncs
from tests.service.console.sites import CLASH, CLEAN, HTML, sign_in
from tests.service.ledger.plans import storage, stored_state
from tests.support.service import API_TOKEN, wait_until
from tests.support.tfe_api import StateVersion


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def state(*names, sensitive=()):
    marks = {name: ["name"] if name in sensitive else [] for name in names}
    return StateVersion(stored_state(*(storage(name, "no-op", label=name, sensitive=marks[name]) for name in names)))


def test_which_rule_blocked_most_in_a_period(page, site):
    for days, rule, count in ((0, "today", 1), (3, "this_week", 3), (20, "long_ago", 4)):
        for number in range(count):
            site.store(f"{rule}-{number}", "app", "failed", {rule: True}, created_at=time.time() - days * DAY)
    site.store("pull-request", "app", "failed", {"today": True}, speculative=True)
    site.store("mended", rules={"today": False})
    sign_in(page, site.viewer)
    assert page.inner_text("h1") == "No workspace in your scope is blocked"
    assert texts(page, "#rules li") == ["this_week 3 blocked", "today 1 blocked"]
    page.get_by_role("link", name="30 days").click()
    assert texts(page, "#rules li")[0] == "long_ago 4 blocked"
    assert texts(page, "#period h2, #period .counts a")[:2] == ["Runs in the last 30 days", "8 blocked"]

    page.get_by_text("Other dates").click()
    day = datetime.fromtimestamp(time.time() - 2 * DAY, UTC).date().isoformat()
    page.get_by_label("To (UTC)").fill(day)
    page.get_by_role("button", name="Show").click()
    page.get_by_role("heading", name=f"Runs until {day}").wait_for()
    assert texts(page, "#rules li") == ["long_ago 4 blocked", "this_week 3 blocked"]
    page.get_by_role("link", name="this_week").click()
    assert page.locator("#runs tbody tr").count() == 3


def test_an_advisory_task_blocks_nothing(page, site):
    for level in ("advisory", "mandatory"):
        site.task(f"{level}-app", CLASH, task_result_enforcement_level=level)
    sign_in(page, site.viewer)
    assert page.inner_text("h1") == "1 workspace in your scope is blocked"
    assert "advisory-app" not in page.inner_text("#blocked")
    assert texts(page, "#rules li") == ["name_collision 1 blocked, 1 advisory"]
    page.get_by_role("link", name="failed, but advisory").click()
    [row] = texts(page, "#runs tbody tr")
    assert "Advisory, so not blocked" in row and "advisory-app" in row


def test_a_sync_that_broke_off_leaves_the_rest_unread(page, site):
    def tiles():
        page.goto("/workspaces")
        synced, _, unread, *_ = map(int, texts(page, ".counts strong"))
        assert page.locator("#workspaces .badge.passed").count() == synced
        return synced, unread

    api = site.tfe.api
    for number in range(3):
        api.add_workspace(site.organization, f"old{number}", state=state(f"old{number}"))
    assert not site.sync()["error"]
    for workspace in [api.add_workspace(site.organization, f"new{n}", state=state(f"new{n}")) for n in range(4)]:
        api.faults[f"{workspace.id}/current-state-version"] = [401]
    assert site.sync()["error"]
    sign_in(page, site.viewer)
    assert tiles() == (3, 4)

    api.faults.clear()
    api.faults[f"{site.organization.lower()}/workspaces"] = [401]
    assert site.sync()["error"]
    assert tiles() == (0, 7)
    assert not site.sync()["error"]
    assert tiles() == (7, 0)


def test_names_that_two_workspaces_manage(page, site):
    for name in ("east", "west"):
        site.tfe.api.add_workspace(site.organization, name, project=name, state=state("both", f"only{name}"))
    site.sync()
    sign_in(page, site.viewer)
    page.get_by_role("link", name="1 name managed twice").click()
    [row] = texts(page, "tbody tr")
    assert row.startswith("both") and "/ east" in row and "/ west" in row
    narrow = site.page("/names/shared", site.token("viewer", projects=["east"]))
    assert "1 workspace outside your scope" in narrow and "/ west" not in narrow
    assert "No name in your scope" in site.page("/names/shared", site.token("viewer", projects=["north"]))


def test_a_mistyped_organization_is_no_gap(page, site):
    site.tfe.api.add_workspace(site.organization, "app")
    site.store("run-1", workspace_id="ws-app")
    site.store("job-1", organization=f"{site.organization}-of-a-pipeline")
    typo = f"{site.organization}x".lower()
    assert site.sync(typo)["error"]
    sign_in(page, site.token("viewer", organizations=[f"{site.organization}*"]))
    assert texts(page, "#gaps strong") == [site.organization.lower()]
    page.goto("/workspaces")
    assert "Check the organization's name" in page.inner_text("#syncs")
    with site.engine.begin() as connection:
        connection.execute(syncs.update().filter_by(organization=typo).values(ended_at=time.time() - DAY - 1))
    page.reload()
    assert typo not in page.inner_text("#syncs")


@pytest.fixture
def deleted(site):
    """A blocked workspace that was deleted, and whose name a new one has."""
    api = site.tfe.api
    old = api.add_workspace(site.organization, "app", state=state("logs", "data", "hush", sensitive=["hush"]))
    site.sync()
    site.task("app", CLASH, workspace_id=old.id)
    assert len(site.run_ids(status="blocked")) == 1
    del api.workspaces[old.id]
    new = api.add_workspace(site.organization, "app", state=state("fresh"))
    site.sync()
    site.task("app", workspace_id=new.id)
    return old


def test_a_deleted_workspace_is_not_blocked_nor_taken_for_its_namesake(page, site, deleted):
    sign_in(page, site.viewer)
    assert page.inner_text("h1") == "No workspace in your scope is blocked"
    for path, rows in (("/names", 3), ("/workspaces", 1), ("/runs", 1)):
        page.goto(path)
        assert sum("deleted" in row and deleted.id in row for row in texts(page, "tbody tr")) == rows, path
    page.locator("tr", has_text=deleted.id).get_by_role("link", name="/ app").click()
    [row] = texts(page, "#runs tbody tr")
    assert row.startswith("failed")


def test_a_renamed_workspaces_runs_lead_to_it_and_not_to_its_namesake(page, site):
    site.store("run-old", "app", workspace_id="ws-1")
    site.store("run-renamed", "shop", workspace_id="ws-1")
    site.store("run-namesake", "app", workspace_id="ws-2")
    sign_in(page, site.viewer, "/runs")
    page.locator("tr", has_text="now called shop").get_by_role("link", name="/ app").click()
    assert re.findall(r"run-\w+", page.inner_text("#runs")) == ["run-renamed", "run-old"]


def click_twice(page, name):
    """As when the first click's request arrives, and the browser drops its answer."""
    form = page.locator("main form[method=post]")
    action, fields = form.evaluate("form => [form.action, Object.fromEntries(new FormData(form))]")
    with requests.Session() as first:
        first.trust_env = False
        cookies = {each["name"]: each["value"] for each in page.context.cookies()}
        assert first.post(action, data=fields, cookies=cookies, allow_redirects=False).status_code == 303
    page.get_by_role("button", name=name).click()


def test_a_deleted_workspaces_names_go_at_once(page, site, deleted):
    sign_in(page, site.token("admin"), "/workspaces")
    page.get_by_role("link", name="deleted, and still holding names").click()
    page.get_by_role("link", name="Release").click()
    assert page.locator("tbody tr").count() == 3
    page.get_by_label("Reason").fill("Deleted")
    click_twice(page, "Release")
    assert page.get_by_role("status").inner_text() == "Released 3 claims of app."
    assert site.names() == [("fresh", "app", "held")]
    assert deleted.id not in page.inner_text("main")
    assert len(site.listed("/v1/audit", "events", action="name.released")) == 1


def test_a_sensitive_name_is_released_without_knowing_it(page, site, deleted):
    sign_in(page, site.token("admin"), "/names")
    page.locator("tr", has_text="sensitive").get_by_role("link", name="Release…").click()
    page.get_by_label("Reason").fill("Deleted")
    click_twice(page, "Release")
    assert page.get_by_role("status").inner_text() == "Released 1 claim of app."
    assert [name for name, *_ in site.names()] == ["data", "fresh", "logs"]


def test_an_admin_finds_a_tokens_last_use_and_deeds_and_revokes_it(page, site):
    admin, name = site.token("admin", workspaces=["app*"]), f"ci-{site.organization}"
    body = {"name": name, "role": "checker", "organizations": [site.organization], "workspaces": ["app"]}
    token = site.service.post("/v1/tokens", json=body, token=admin).json()["token"]
    sign_in(page, admin)
    page.get_by_role("link", name="Tokens").click()
    row = page.locator("tr", has_text=name)
    assert "no use recorded" in row.inner_text()
    assert "viewer-" not in page.inner_text("main")

    place = {"organization": site.organization, "workspace": "app", "run": "job-1"}
    assert site.service.post("/v1/check", params=place, json=CLEAN, token=token).ok
    wait_until(lambda: page.reload() and "no use" not in row.inner_text(), "the last use")
    row.get_by_role("link", name="Revoke").click()
    click_twice(page, "Revoke")
    assert page.get_by_role("status").inner_text() == f"The token {name} is revoked."
    row.get_by_role("link", name="Audit").click()
    assert texts(page, "tbody code") == ["token.revoked", "run.recorded", "token.created"]
    page.get_by_label("To (UTC)").fill("2020-01-01")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("matches these filters").wait_for()

    assert "viewer-" not in site.page("/audit", admin)
    assert site.listed("/v1/audit", "events", action="token.*") == []
    assert ">Tokens<" not in site.page("/")
    assert site.service.get("/tokens", token=site.viewer, headers=HTML).status_code == 403


def test_the_audit_has_the_scope_of_a_sign_in(page, site):
    sign_in(page, site.token("approver", name=site.organization, projects=["Shop"]))
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, API_TOKEN, f"/audit?action=signed_in&token={site.organization}")
    assert texts(page, "tbody dd") == [f"approver of organizations {site.organization}; projects Shop"]
