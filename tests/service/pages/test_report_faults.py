"""What a report must say about its task, its link, its approvals, its regions and what it could not judge."""

import pytest

from policysvc.redaction.secrets import MASK
from tests.service.access.team import Team, clash, message
from tests.service.ledger.plans import plan, queue
from tests.service.pages.browser import served
from tests.service.pages.samples import in_accounts, judged, queues_everywhere
from tests.service.pages.visits import serious_faults, sign_in_from


@pytest.fixture
def team(tfe, service):
    return Team(tfe, service)


def url_of(run):
    return run.result["attributes"]["url"]


@pytest.mark.parametrize("level", ["advisory", "mandatory"])
def test_only_a_mandatory_task_says_that_it_blocks(page, team, level):
    run = team.run(clash(), task_result_enforcement_level=level)
    page.goto(url_of(run))
    is_mandatory = level == "mandatory"
    assert page.inner_text("h1") == ("Failed" if is_mandatory else "Failed, but not enforced")
    assert page.locator("#approval").count() == is_mandatory
    texts = [message(run), page.text_content("main")]
    assert all(("does not stop this run" in text) is not is_mandatory for text in texts)
    assert serious_faults(page) == []
    page.get_by_role("link", name="Search", exact=True).click()
    assert all(("blocking" in text) is is_mandatory for text in (*texts, page.text_content("main")))


def test_an_advisory_task_that_cannot_judge_says_that_the_run_goes_on(page, team):
    page.goto(url_of(team.run({"not": "a plan"}, task_result_enforcement_level="advisory")))
    assert "does not stop this run" in page.inner_text(".hero")


def test_a_damaged_link_is_not_called_expired(page, team):
    url = url_of(team.run(clash()))
    for link, is_whole in ((url[:-5], False), (f"{url}).", False), (f"{url[:-5]}AAAAA", True)):
        assert page.goto(link).status == 404
        text = page.inner_text("main")
        assert ("cut off" in text, "30 days" in text) == (not is_whole, is_whole)


def test_a_change_that_was_approved_in_another_run_is_shown_as_approved(page, team):
    first, same = team.run(clash()), team.run(clash())
    others = team.run(clash(delay_seconds=5)), team.run(clash(), "other")
    sign_in_from(page, url_of(same), team.token("approver"))
    team.approve(first, reason="Agreed")
    page.reload()
    assert f"1 finding of the same change in {first.payload['run_id']}" in page.inner_text("#approval")
    assert "The change is approved" in page.inner_text(".hero")
    assert page.get_by_label("Reason").count() == 0
    for run in others:
        page.goto(url_of(run))
        assert "Agreed" not in page.inner_text("main")
        assert page.get_by_label("Reason").count() == 1


def test_no_request_is_offered_that_nobody_would_hear(page, team):
    page.goto(url_of(team.run(clash())))
    assert "send this page" in page.inner_text("#approval")
    assert page.locator("#approval form").count() == 0


@pytest.mark.parametrize(("regions", "accounts", "boxes"), [(13, 3, 39), (13, 5, 13)])
def test_every_region_is_drawn_and_the_table_has_every_account(page, opa, regions, accounts, boxes):
    with served(*judged(opa, in_accounts(regions, accounts))) as base:
        page.goto(f"{base}/reports/1")
    labels = page.locator(".picture.wide .label").all_text_contents()
    drawn = [label for label in labels if label.startswith("xx-test-")]
    assert (len(drawn), len(set(drawn))) == (boxes, regions)
    assert "more regions" not in page.text_content("#picture")
    rows = [row.locator("td").all_text_contents() for row in page.locator("#routes tbody tr").all()]
    assert len({(account, region) for _, account, region, *_ in rows}) == regions * accounts


@pytest.mark.parametrize(("second", "labels"), [("sa-east-1", [f"{MASK} 1", f"{MASK} 2"]), ("eu-west-3", [MASK])])
def test_secret_regions_are_drawn_apart_unless_they_are_one(page, opa, second, labels):
    document = queues_everywhere(regions=2, names=1)
    configuration = document["configuration"]
    document["variables"] = {"site0": {"value": "eu-west-3"}, "site1": {"value": second}}
    configuration["root_module"]["variables"] = {name: {"sensitive": True} for name in document["variables"]}
    for name in document["variables"]:
        configuration["provider_config"][f"aws.{name}"]["expressions"]["region"] = {"references": [f"var.{name}"]}
    with served(*judged(opa, document)) as base:
        page.goto(f"{base}/reports/1")
    assert [text for text in page.locator(".picture.wide .label").all_text_contents() if MASK in text] == labels
    assert page.locator(".grid thead span").all_text_contents() == labels
    assert not any(region in page.content() for region in ("eu-west-3", second))


def test_the_grid_has_the_other_workspaces_that_a_finding_is_about(page, team):
    team.run(plan(queue("jobs"), region="eu-west-1"), "europe")
    team.run(plan(queue("jobs"), region="us-west-2", account="999999999999"), "unrelated")
    team.run(plan(queue("mail")), "mailer")
    page.goto(url_of(team.run(plan(queue("jobs"), queue("mail", label="mail")))))
    assert page.locator(".grid thead span").all_text_contents() == ["eu-west-1", "us-east-1"]
    for name, workspace, cells in (("jobs", "europe", ["+1", "1"]), ("mail", "mailer", ["", "1+1"])):
        row = page.locator(".grid tbody tr", has=page.get_by_text(name, exact=True))
        assert row.locator("td").all_text_contents() == cells
        assert row.locator("small").last.inner_text() == f"Other workspaces: {workspace}"
    assert serious_faults(page) == []


def test_unchecked_entries_can_be_searched(page, team):
    team.run(plan(queue("jobs")), "neighbour")
    unnamed = (queue(None, label=f"later{number}", unknown=("name",)) for number in range(60))
    page.goto(url_of(team.run(clash("twice", *unnamed))))
    page.get_by_role("link", name="List and search what is unchecked").click()
    assert "1 to 50 of 60 unchecked" in page.inner_text("main")
    page.get_by_role("link", name="Clear").click()
    page.get_by_role("link", name="Next").first.click()
    assert "51 to 61 of 61: 1 finding and 60 unchecked" in page.inner_text("main")
    page.get_by_role("searchbox").fill("LATER42 known")
    page.get_by_role("button", name="Search").click()
    assert page.locator(".finding-list li").all_text_contents() == ["aws_sqs_queue.later42"]
    assert serious_faults(page) == []
