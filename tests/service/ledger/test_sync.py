"""Syncs, imports and renames, through the command line and a real service."""

import json
import threading
import uuid

import jsonschema
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from policysvc.cli import main
from policysvc.service.access.identity import SERVICE
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import open_database
from policysvc.service.database.ledger_tables import syncs
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import metadata
from policysvc.service.ledger.syncs import Progress, Syncs
from policysvc.service.openapi import api_document
from tests.service.ledger.plans import ACCOUNT, plan, queue, shown_state, state_with, storage, stored_state
from tests.support.service import API_TOKEN, Service, wait_until
from tests.support.tfe import Tfe
from tests.support.tfe_api import TFE_TOKEN, StateVersion

CONFIG = f"""
account_mapping {{
  tags = ["mapped"]
  aws  = "{ACCOUNT}"
}}
"""


@pytest.fixture(scope="module")
def tfe():
    with Tfe() as tfe:
        tfe.api.max_page_size = 3
        yield tfe


def connected(folder, tfe, database_url, **settings):
    return Service(folder, tfe, database_url=database_url, tfe_url=tfe.origins[0], tfe_token=TFE_TOKEN, **settings)


@pytest.fixture(scope="module")
def service(tfe, new_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "config").mkdir()
    (folder / "config/policysvc.hcl").write_text(CONFIG)
    with connected(folder, tfe, new_database(), max_plan_mib=1, config=folder / "config/policysvc.hcl") as service:
        yield service


class Estate:
    def __init__(self, tfe, service):
        self.tfe, self.api, self.service = tfe, tfe.api, service
        self.name = f"Org-{uuid.uuid4().hex}"

    def add(self, workspace, *names, **fields):
        fields.setdefault("state", StateVersion(state_with(*names)) if names else None)
        return self.api.add_workspace(self.name, workspace, **fields)

    def command(self, *arguments, input=None):
        environment = {"POLICYSVC_API_TOKEN": API_TOKEN, "no_proxy": "127.0.0.1"}
        return CliRunner().invoke(main, [*arguments, "--url", self.service.url], env=environment, input=input)

    def sync_text(self):
        return self.command("tfe", "sync", "--organization", self.name)

    def sync(self):
        sync = json.loads(self.command("tfe", "sync", "--organization", self.name, "--format", "json").stdout)
        jsonschema.validate(sync, api_document()["components"]["schemas"]["Sync"])
        return sync

    def import_state(self, workspace, state, *flags, organization=None):
        whose = ["--organization", organization or self.name, "--workspace", workspace]
        return self.command("ledger", "import", "-", *whose, *flags, input=state)

    def entries(self):
        return self.service.get("/v1/ledger/names", params={"organization": self.name}).json()["names"]

    def held(self):
        return {each["name"]: each["workspace"] for each in self.entries()}

    def check(self, *resources):
        query = {"organization": self.name, "workspace": "newcomer", "no_tags": "true"}
        return self.service.post("/v1/check", params=query, json=plan(*resources)).json()

    def run(self, workspace, *resources):
        document = json.dumps(plan(*resources)).encode()
        return self.tfe.run(self.service, document, **workspace.run_fields).result["attributes"]["status"]


@pytest.fixture
def estate(tfe, service):
    yield Estate(tfe, service)
    tfe.api.faults.clear()
    tfe.api.rate_limit = None


def test_dormant_name_fails_another_workspaces_create(estate):
    estate.add("dormant", "logs")
    newcomer = estate.add("newcomer")
    assert estate.check(storage("logs"))["status"] == "passed"
    result = estate.sync_text()
    assert result.exit_code == 0
    assert f"2 workspaces of {estate.name.lower()}, with 1 name. This sync downloaded 1 state." in result.stdout
    assert estate.run(newcomer, storage("logs")) == "failed"
    assert estate.run(newcomer, storage("other")) == "passed"


def test_every_page_is_read_through_throttling_and_resets(estate):
    workspaces = [estate.add(f"w{n}", f"name{n}") for n in range(8)]
    estate.api.rate_limit, throttled = 5, estate.api.throttled
    estate.api.faults["/workspaces"] += [None, "reset", 429]
    estate.api.faults["/current-state-version"] += [503, "reset"]
    estate.api.faults["/hosted_state"] += ["cut", "reset"]
    sync = estate.sync()
    assert (sync["status"], sync["total"], sync["done"], sync["found"]["unreadable"]) == ("finished", 8, 8, [])
    assert estate.held() == {f"name{n}": each.name for n, each in enumerate(workspaces)}
    assert estate.api.throttled > throttled


def test_second_sync_downloads_only_what_changed(estate):
    east, _ = estate.add("east", "logs"), estate.add("west", "data")
    estate.sync()
    estate.api.requests.clear()
    assert estate.sync()["downloaded"] == 0
    assert {request.path.rpartition("/")[2] for request in estate.api.requests} == {"workspaces"}
    east.state = StateVersion(None, json.dumps(shown_state(storage("newer", "no-op"))).encode())
    assert estate.sync()["downloaded"] == 1
    assert estate.held() == {"newer": "east", "data": "west"}


def probably_gone(estate):
    found = estate.service.get("/v1/ledger/names", params={"organization": estate.name, "state": "probably_gone"})
    return [entry["name"] for entry in found.json()["names"]]


def test_workspace_that_the_token_may_read_again_keeps_its_names(estate):
    hidden, _ = estate.add("hidden", "logs"), estate.add("kept", "data")
    estate.sync()
    hidden.is_visible = False
    estate.sync()
    assert (len(estate.held()), probably_gone(estate)) == (2, ["logs"])
    hidden.is_visible = True
    estate.sync()
    assert (len(estate.held()), probably_gone(estate)) == (2, [])


def test_deleted_workspace_is_probably_gone_and_a_renamed_one_is_followed(estate):
    gone, kept = estate.add("gone", "logs"), estate.add("kept", "data")
    estate.sync()
    del estate.api.workspaces[gone.id]
    kept.name = "renamed"
    assert "probably gone" in estate.sync_text().stdout
    assert (estate.held(), probably_gone(estate)) == ({"data": "renamed", "logs": "gone"}, ["logs"])


@pytest.mark.parametrize("faults", [[401], [404], [None, 404], [None, 403]])
def test_listing_that_is_refused_or_partial_frees_nothing_and_reports_say_so(estate, faults):
    workspaces = [estate.add(f"w{n}", f"name{n}") for n in range(5)]
    estate.sync()
    del estate.api.workspaces[workspaces[0].id]
    estate.api.faults["/workspaces"] += faults
    result = estate.sync_text()
    assert (result.exit_code, len(estate.held())) == (2, 5)
    assert "POLICYSVC_TFE_TOKEN" in result.stderr
    assert any("last sync" in note for note in estate.check(storage("new"))["warnings"])
    assert (estate.sync()["downloaded"], probably_gone(estate)) == (0, ["name0"])
    assert not any("sync" in note for note in estate.check(storage("new"))["warnings"])


def test_list_that_shifts_between_pages_loses_nobody(estate):
    workspaces = [estate.add(f"w{n}", f"name{n}") for n in range(5)]
    estate.sync()
    estate.api.faults["/workspaces"] += [None, lambda: estate.api.workspaces.pop(workspaces[0].id) and None]
    assert estate.sync()["found"]["freed"] == []
    assert len(estate.held()) == 5


def test_token_that_lost_its_rights_frees_nothing(estate):
    workspaces = [estate.add(f"w{n}", f"name{n}") for n in range(7)]
    estate.sync()
    for each in workspaces[1:]:
        each.is_visible = False
    found = estate.sync()["found"]
    assert (found["freed"], len(found["unreadable"]), len(estate.held())) == ([], 6, 7)
    estate.api.organizations[estate.name]["permissions"] = {"can-update": True}
    assert (len(estate.sync()["found"]["gone"]), len(estate.held())) == (6, 7)


def test_empty_listing_frees_nothing(estate):
    workspace = estate.add("only", "logs")
    estate.sync()
    workspace.is_visible = False
    assert "lists no workspace" in estate.sync_text().stdout
    assert estate.held() == {"logs": "only"}


def test_unreadable_workspaces_are_counted_in_reports_and_named_only_by_the_sync(estate):
    hidden = estate.add("hidden", "logs", state_is_readable=False)
    damaged = estate.add("damaged", state=StateVersion(b"{"))
    large = estate.add("large", state=StateVersion(state_with("big") + b" " * 2**20))
    fine = estate.add("fine", "data")
    result = estate.sync_text()
    assert result.exit_code == 1
    assert all(words in result.stdout for words in ("Read role", "is not JSON", "POLICYSVC_MAX_PLAN_MIB"))
    assert estate.run(fine, storage("data", "no-op", label="data")) == "passed"
    [run] = estate.service.get("/v1/runs", params={"organization": estate.name}).json()["runs"]
    page = estate.service.get(run["report_url"].removeprefix(estate.service.url) + "/report.json").text
    assert "could not read 3 workspaces" in page
    assert [(name in result.stdout, name in page) for name in ("damaged", "hidden", "large")] == [(True, False)] * 3

    hidden.state_is_readable = True
    damaged.state = large.state = StateVersion(state_with())
    assert (estate.sync()["downloaded"], estate.check(storage("new"))["warnings"]) == (3, [])


def test_names_that_two_workspaces_manage_are_listed(estate):
    estate.add("east", "logs", "own")
    estate.add("west", "logs")
    for region in ("us-east-1", "eu-west-1"):
        jobs = queue("jobs", "no-op", arn=f"arn:aws:sqs:{region}:{ACCOUNT}:jobs")
        estate.add(region, state=StateVersion(stored_state(jobs)))
    [shared] = estate.sync()["found"]["shared"]
    assert (shared["name"], [each["workspace"] for each in shared["holders"]]) == ("logs", ["east", "west"])
    assert "west: azurerm_storage_account.logs" in estate.sync_text().stdout


def test_tags_choose_the_account_of_a_state_that_shows_none(estate):
    workspace = estate.add("east", state=StateVersion(stored_state(queue("jobs", "no-op"))))

    def account():
        estate.sync()
        return estate.entries()[0]["account"]

    assert account() is None
    workspace.tag_names = ("mapped",)
    assert account() == ACCOUNT


def test_nothing_of_a_state_but_its_names_is_kept(estate):
    hidden = storage("ZZSECRETNAME", "no-op", sensitive=["name"], primary_access_key="ZZSECRETKEY")
    estate.add("east", state=StateVersion(stored_state(hidden)))
    text = json.dumps(estate.sync()) + estate.service.log
    with open_database(estate.service.settings["database_url"]).connect() as connection:
        text += repr([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert estate.held() == {"(sensitive)": "east"}
    assert "zzsecret" not in text.lower()
    assert TFE_TOKEN not in text


def test_one_replica_syncs_and_another_resumes_when_it_dies(tfe, new_database, tmp_path):
    database_url = new_database()
    with connected(tmp_path / "first", tfe, database_url, lease_seconds=2) as first:
        estate = Estate(tfe, first)
        *_, last = [estate.add(f"w{n}", f"name{n}") for n in range(4)]
        release = threading.Event()
        tfe.api.faults[f"{last.id}/current-state-version"].append(lambda: release.wait(60) and "reset")
        id = first.post("/v1/syncs", json={"organization": estate.name}).json()["id"]
        wait_until(lambda: len(estate.held()) == 3, "three workspaces")
        assert "first sync" in estate.check(storage("new"))["warnings"][0]
        with connected(tmp_path / "second", tfe, database_url, lease_seconds=2) as second:
            assert second.post("/v1/syncs", json={"organization": estate.name}).json()["id"] == id
            assert len(estate.held()) == 3
            first.stop()
            assert "outlasted the drain" not in first.log
            release.set()
            wait_until(lambda: second.get(f"/v1/syncs/{id}").json()["ended_at"], "the sync to end")
            sync = second.get(f"/v1/syncs/{id}").json()
    assert (sync["status"], sync["downloaded"], sync["found"]["names"]) == ("finished", 1, 4)


def test_organization_that_was_synced_once_is_due_again(estate):
    estate.add("east", "logs")
    first = estate.sync()
    engine = open_database(estate.service.settings["database_url"])
    record = Syncs(engine, 20)
    record.request_due(360)
    assert len(record.recent(Reach(engine), 5, first["organization"])) == 1
    with engine.begin() as connection:
        connection.execute(syncs.update().filter_by(id=first["id"]).values(ended_at=syncs.c.ended_at - 361 * 60))
    record.request_due(360)
    record.request_due(360)
    wait_until(lambda: record.recent(Reach(engine), 1, first["organization"])[0]["ended_at"], "the scheduled sync")
    assert [each["status"] for each in record.recent(Reach(engine), 5, first["organization"])] == ["finished"] * 2


def test_replica_that_lost_its_lease_cannot_end_the_sync(new_database):
    engine = open_database(new_database())  # in a shared one, the lease would be of any sync that a test left open
    migrate(engine)
    record = Syncs(engine, -1)
    id = record.request(SERVICE, "leases")["id"]
    lost, current = record.lease(), record.lease()
    record.end(lost, Progress(), {}, "too late")
    assert (record.renew(lost, Progress()), record.get(Reach(engine), id)["status"]) == (False, "running")
    record.end(current, Progress(), {}, None)
    with engine.connect() as connection:
        assert connection.scalar(sa.select(syncs.c.status).filter_by(id=id)) == "finished"
    engine.dispose()


def test_imported_state_holds_names_until_a_later_one_lacks_them(estate):
    assert "has 2 resources and holds 2 names. 0 freed." in estate.import_state("east", state_with("old", "new")).stdout
    assert estate.check(storage("old"))["status"] == "failed"
    assert (
        "1 freed" in estate.import_state("EAST", json.dumps(shown_state(storage("new", "no-op", label="new")))).stdout
    )
    assert estate.check(storage("old"))["status"] == "passed"


@pytest.mark.parametrize(
    ("state", "cause"),
    [(b"", "is empty"), (json.dumps(plan()), "is a plan"), (b" " * 2**21, "state is larger")],
    ids=["empty", "plan", "large"],
)
def test_bad_state_loses_nothing(estate, state, cause):
    estate.import_state("east", state_with("logs"))
    result = estate.import_state("east", state)
    assert (result.exit_code, estate.held()) == (2, {"logs": "east"})
    assert cause in result.stderr


def test_renamed_organization_is_noticed_and_followed(estate):
    workspaces = [estate.add("dormant", "logs"), estate.add("active")]
    estate.sync()
    old, estate.name = estate.name, f"new-{estate.name}"
    estate.api.organizations[estate.name] = estate.api.organizations.pop(old)
    for each in workspaces:
        each.organization = estate.name
    estate.run(workspaces[1], storage("own"))
    advice = f"policysvc ledger rename {old.lower()} {estate.name.lower()}"
    assert advice in estate.check(storage("logs"))["warnings"][0]

    assert estate.command("ledger", "rename", old, estate.name).exit_code == 0
    report = estate.check(storage("logs"))
    assert (report["status"], report["warnings"]) == ("failed", [])
    assert estate.sync()["found"]["known"] == 2
    assert estate.held() == {"logs": "dormant", "own": "active"}
    assert "no workspace under the old name" in estate.command("ledger", "rename", old, estate.name).stderr


def test_name_that_no_plan_has_shown_since_an_organizations_rename_is_kept(estate):
    workspace = estate.add("active", "logs")
    estate.sync()
    old, estate.name = estate.name, f"new-{estate.name}"
    estate.api.organizations[estate.name] = estate.api.organizations.pop(old)
    workspace.organization = estate.name
    estate.run(workspace, storage("own", "no-op"))
    estate.command("ledger", "rename", old, estate.name)
    assert (estate.held(), probably_gone(estate)) == ({"logs": "active", "own": "active"}, ["logs"])
    assert estate.check(storage("logs"))["status"] == "failed"


@pytest.mark.parametrize(
    ("state", "doubt"),
    [
        (b'{"format_version": "1.0"}', "has no state"),
        (b'{"version": 4, "serial": 0, "lineage": "", "resources": []}', "has no state"),
        (state_with("other").replace(b'"test"', b'"another"'), "another lineage"),
        (state_with("other").replace(b'"serial": 1', b'"serial": 0'), "is older"),
    ],
    ids=["none shown", "none pulled", "lineage", "serial"],
)
def test_doubtful_state_frees_names_only_by_force(estate, state, doubt):
    workspace = estate.add("east", "logs")
    estate.sync()
    assert "Give its name" in estate.import_state(workspace.id, state).stderr
    refused = estate.import_state("east", state)
    assert (refused.exit_code, estate.held()) == (2, {"logs": "east"})
    assert doubt in refused.stderr
    assert "freed logs" in estate.import_state("east", state, "--force").stdout
    assert "logs" not in estate.held()


@pytest.mark.parametrize("is_in_tfe", [False, True])
def test_mistyped_organization_is_pointed_out_and_its_rename_loses_nothing(estate, is_in_tfe):
    right, typo = estate.name.lower(), f"{estate.name}x"
    if is_in_tfe:
        estate.add("core", "logs")
        estate.sync()
    else:
        estate.import_state("core", state_with("logs"))
    assert f"Did you mean {right}?" in estate.import_state("Core", state_with("data"), organization=typo).stdout
    estate.command("ledger", "rename", typo, right)
    assert estate.held() == {"logs": "core", "data": "core"}
    newer = json.dumps(json.loads(state_with("logs")) | {"serial": 2}).encode()
    assert "freed data" in estate.import_state("core", newer).stdout
    assert estate.held() == {"logs": "core"}
    estate.name = typo
    assert f"was moved to {right}" in estate.check(storage("logs"))["warnings"][0]
