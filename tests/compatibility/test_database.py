"""A database that the first release left behind opens whole, and still blocks."""

import json
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import sqlalchemy as sa
from markupsafe import escape

from policysvc.model.report import with_ids
from policysvc.render.report_json import from_json, to_json
from policysvc.service.database.engine import open_database
from policysvc.service.runs.history import History
from tests.service.ledger.plans import plan, storage
from tests.support.postgres import Postgres
from tests.support.service import Service
from tests.support.tfe import Tfe, outcomes

RELEASE = Path(__file__).with_name("first_release")
EXPIRING = {"runs": "created_at", "jobs": "created_at", "ledger_names": "expires_at", "ledger_runs": "first_seen_at"}


@dataclass
class Upgraded:
    service: Service
    tfe: Tfe
    queued: object
    answers: dict  # the release's, by route
    reports: dict  # as they were stored, by the run's id


def restore(connection, run_script, kind, dumped_at):
    """As if the dump had been made just now, so that nothing in it has expired. Returns the stored reports."""
    run_script((RELEASE / f"{kind}.sql").read_text())
    if kind == "postgresql":
        connection.execute("RESET search_path")
    for table, column in EXPIRING.items():
        connection.execute(f"UPDATE {table} SET {column} = {column} + {time.time() - dumped_at}")
    connection.commit()
    return {id: json.loads(report) for id, report in connection.execute("SELECT id, report FROM reports")}


def serve_queued_run(tfe, stored):
    """The run's links lead to a port of long ago, so the stand-in also answers as the service's proxy."""

    class Handler(tfe._api.RequestHandlerClass):
        def target(self):
            self.path = urlsplit(self.path).path
            return super().target()

    tfe._api.RequestHandlerClass = Handler
    run = tfe.new_run(json.dumps(plan(storage("heldname"))).encode(), access_token=stored["queued_token"])
    tfe._api.runs[stored["queued_callback_url"].split("/")[-2]] = run
    return run


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("upgraded")
    stored = json.loads((RELEASE / f"{kind}.json").read_text())
    if kind == "sqlite":
        url = f"sqlite:///{folder / 'db'}"
        with closing(sqlite3.connect(folder / "db")) as connection:
            reports = restore(connection, connection.executescript, kind, stored["dumped_at"])
    else:
        url = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(url) as connection:
            reports = restore(connection, connection.execute, kind, stored["dumped_at"])
    with Tfe() as tfe:
        queued = serve_queued_run(tfe, stored)
        origins = [*tfe.origins, stored["queued_callback_url"].partition("/api/")[0]]
        settings = {"tfe_origins": ",".join(origins), "public_url": "https://policy.example.com", "database_url": url}
        with Service(folder, environment={"http_proxy": tfe.origins[0]}, **settings) as service:
            yield Upgraded(service, tfe, queued, stored["answers"], reports)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.mark.parametrize(
    ("route", "key"), [("/v1/runs", "runs"), ("/v1/ledger/names", "names"), ("/v1/ledger/releases", "releases")]
)
def test_every_row_is_still_listed(upgraded, route, key):
    rows = upgraded.service.get(route).json()[key]
    for old in upgraded.answers[route][key]:
        changing = {"created_at", "expires_at"} | (
            {"status", "delivery", "rules"} if old["workspace"] == "queued" else set()
        )
        kept = {field: value for field, value in old.items() if field not in changing}
        assert any(kept.items() <= row.items() for row in rows), old


def test_old_reports_keep_their_links_and_their_words(upgraded):
    shown = []
    for run in upgraded.answers["/v1/runs"]["runs"]:
        page = upgraded.service.get(urlsplit(run["report_url"]).path, token=None)
        assert page.status_code == 200
        report = upgraded.reports.get(run["id"], {"findings": [], "unchecked": []})
        texts = [each["message"] for each in report["findings"]] + [each["reason"] for each in report["unchecked"]]
        for text in filter(None, [*texts, run["error"]]):
            assert escape(text) in page.text
            shown.append(run["workspace"])
    assert set(shown) == {"clash", "unknown", "broken"}
    assert "reserver" in upgraded.service.get("/runs?name=reservedname").text


def test_the_queued_run_gets_its_verdict(upgraded):
    assert upgraded.queued.ended.wait(60), upgraded.service.log
    assert upgraded.queued.result["attributes"]["status"] == "failed"
    assert "holder" in outcomes(upgraded.queued)[0]["description"]


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("heldname", ["name_taken"]),
        ("sensitivename", ["name_taken"]),
        ("reservedname", ["name_taken"]),
        ("releasedname", []),
    ],
)
def test_names_in_the_ledger_still_block(upgraded, name, rules):
    document = json.dumps(plan(storage(name))).encode()
    run = upgraded.tfe.run(upgraded.service, document, organization_name="acme", workspace_name=f"wants-{name}")
    assert run.result["attributes"]["status"] == ("failed" if rules else "passed")
    assert upgraded.service.get(f"/v1/runs?workspace=wants-{name}").json()["runs"][0]["rules"] == rules


def test_old_releases_begin_the_audit_trail(upgraded):
    events = upgraded.service.get("/v1/audit?action=name.released").json()["events"]
    assert [(each["actor_kind"], each["details"]["reason"]) for each in events] == [
        ("unverified", each["reason"]) for each in upgraded.answers["/v1/ledger/releases"]["releases"]
    ]
    assert events


def test_old_reports_are_stored_in_todays_form(upgraded):
    engine = open_database(upgraded.service.settings["database_url"])
    history = History(engine, 30)
    listed = {run["id"]: run for run in upgraded.service.get("/v1/runs").json()["runs"]}
    for id in upgraded.reports:
        stored, overview = history.report(id)
        report = from_json(stored)
        assert stored.keys() == to_json(report).keys()
        assert stored["findings"] == to_json(report)["findings"]
        assert list(report.findings) == with_ids(report.findings)
        assert all({"account", "actions"} <= region.keys() for region in overview["regions"])
        assert [route["count"] for route in overview["routes"]] == [link["count"] for link in overview["links"]]
        assert listed[id]["blocking_rules"] == sorted({each.rule for each in report.findings if each.blocks})
    assert any(listed[id]["blocking_rules"] for id in upgraded.reports)
    assert [key["options"] for key in sa.inspect(engine).get_foreign_keys("run_rules")] == [{"ondelete": "CASCADE"}]
    engine.dispose()
