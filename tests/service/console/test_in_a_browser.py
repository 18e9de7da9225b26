import json

import pytest
from axe_playwright_python.sync_playwright import Axe

from policysvc.service.database.ledger_tables import workspaces
from tests.service.console.sites import CLASH, sign_in
from tests.support.service import wait_until

pytestmark = pytest.mark.parametrize("console", ["sqlite"], indirect=True)


def approve(site, workspace, reason="Agreed with the platform team"):
    body = {"run_id": site.task(workspace, CLASH), "reason": reason}
    assert site.service.post("/v1/approvals", json=body).ok


def assert_well_made(page, path):
    for scheme, width in (("light", 1280), ("dark", 390)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path)
        violations = Axe().run(page).response["violations"]
        assert [each for each in violations if each["impact"] in ("serious", "critical")] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") == width, path
        assert page.locator("q").count() == 0, path


def test_the_first_steps_are_accessible(page, site):
    sign_in(page, site.viewer)
    assert_well_made(page, "/")
    assert page.locator("#first-steps").is_visible()


def test_signing_in_returns_to_the_page_and_signing_out_ends_it(page, site):
    sign_in(page, site.viewer, "/runs?status=failed")
    assert page.url == f"{site.service.url}/runs?status=failed"
    assert page.inner_text("[aria-current]") == "Runs"
    assert page.inner_text(".who span").startswith("viewer-")
    page.get_by_role("button", name="Sign out").click()
    assert page.goto("/runs").status == 401


def test_a_report_link_alone_shows_no_navigation(page, site):
    site.task("app", CLASH)
    page.goto(site.runs()[0]["report_url"])
    assert page.locator("header.bar a").all_inner_texts() == ["Manual", "Sign in"]


def test_back_shows_the_form_that_belongs_to_the_results(page, site):
    site.store("run-1", "one")
    sign_in(page, site.viewer, "/runs?q=one")
    page.get_by_role("textbox", name="Search").fill("two")
    page.get_by_label("Status").select_option("failed")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("matches these filters").wait_for()
    page.go_back()
    assert page.get_by_role("textbox", name="Search").input_value() == "one"
    assert page.get_by_label("Status").input_value() == ""
    page.get_by_role("link", name=f"{site.organization} / one").click()
    assert page.get_by_label("Organization").input_value() == site.organization


def test_an_admin_releases_one_name(page, site):
    site.hold("app", "logs", "logs-archive")
    assert "Release" not in site.page("/names", site.token("approver"))
    sign_in(page, site.token("admin"), "/names?name=logs")
    page.locator("#holders").get_by_role("link", name="Release").click()
    page.get_by_label("Reason").fill("Deleted by hand")
    page.locator("[name=name]").evaluate("field => field.value = ''")
    page.get_by_role("button", name="Release").click()
    assert "A release needs" in page.inner_text("main")
    assert len(site.names()) == 2

    page.goto("/names?name=logs")
    page.locator("#holders").get_by_role("link", name="Release").click()
    page.get_by_label("Reason").fill("Deleted by hand")
    page.get_by_role("button", name="Release").click()
    assert page.get_by_role("status").inner_text() == "Released 1 claim of app."
    assert site.names() == [("logs-archive", "app", "held")]

    page.goto("/audit?action=name.released")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    [event] = map(json.loads, download.value.path().read_text().splitlines())
    assert (event["actor"], event["details"]["reason"]) == (page.inner_text(".who span"), "Deleted by hand")


def test_an_approver_withdraws(page, site):
    approve(site, "app")
    assert "Withdraw<" not in site.page("/approvals")
    sign_in(page, site.token("approver"))
    page.get_by_role("button", name="Withdraw").click()
    assert page.get_by_role("status").inner_text() == "The approval for app is withdrawn."
    assert [each["state"] for each in site.listed("/v1/approvals", "approvals")] == ["withdrawn"]


def test_an_admin_starts_a_sync_and_sees_why_it_failed(page, site):
    site.hold("app", "logs")
    assert "Sync now" not in site.page("/workspaces")
    sign_in(page, site.token("admin"), "/workspaces")
    page.get_by_role("button", name="Sync now").click()
    assert "is queued" in page.get_by_role("status").inner_text()
    wait_until(lambda: "sync failed" in site.page("/workspaces"), "the sync")
    page.goto("/")
    assert "POLICYSVC_TFE_TOKEN" in page.inner_text("#gaps")


def test_every_page_is_accessible_fits_a_phone_and_keeps_text_as_text(page, site):
    text = "\"'></title><q>x</q>&amp;"
    site.hold("billing-production", "invoices", "invoices-archive")
    site.hold("network", "flow-logs")
    approve(site, "shop-production", text)
    site.task("search-staging", b"not a plan")
    site.task("network", faults={"api/callback": [404] * 3})
    site.task("shop-staging", CLASH, is_speculative=True)
    site.task("shop-staging", stage="pre_plan")
    site.store(text, text, "failed", {text: True, "alias_unused": False})
    with site.engine.begin() as connection:
        own = workspaces.update().filter_by(organization=site.organization.lower())
        connection.execute(own.filter_by(name="network").values(sync_problem=f"TFE refused its state. {text}"))
        connection.execute(own.filter_by(name="billing-production").values(synced_at=1772444460, project="Finance"))
    site.load("one", "twice")
    site.load("two", "twice")
    site.token("checker", name=text + site.organization, workspaces=[text])
    sign_in(page, site.token("admin"), "/names")
    release = page.get_by_role("link", name="Release").first.get_attribute("href")
    paths = ["/", "/runs", "/runs?workspace=a", "/names?name=invoices", release, "/workspaces", "/approvals", "/audit"]
    paths += [
        "/?since=2020-01-01",
        "/names/shared",
        "/tokens",
        f"/names/release?organization={site.organization}&workspace=network",
    ]
    for path in [*paths, "/gone"]:
        assert_well_made(page, path)
