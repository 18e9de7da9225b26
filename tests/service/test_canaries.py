"""Secrets from a plan, a provider block and the request show up nowhere."""

import json

import pytest
import sqlalchemy as sa

from policysvc.service.database.engine import open_database
from policysvc.service.database.tables import metadata
from policysvc.service.tfe.simulation import pack
from tests.support.postgres import Postgres
from tests.support.receivers import Webhook
from tests.support.service import Service, wait_until
from tests.support.tfe import CASES, callbacks

CASE = CASES / "credentials_literal_keys"
COMPUTED = CASES / "name_reused_in_regions_from_secrets"
FROM_VARIABLES = ("CANARY-encoded", "CANARY-raw", "ca-central-1", "eu-west-2")
IN_PROVIDER = "purple-walrus-on-a-bicycle"
IN_PLAN = "canary-in-a-plan"
IN_NAME = "canary-in-a-name"
TOKEN = "canary-access-token"
IN_URL = "canary-in-a-receivers-url"


@pytest.fixture
def postgres():
    """Its own, because the whole write-ahead log is searched."""
    with Postgres() as server:
        yield server


def planted_plan():
    """Two queues that clash on a sensitive name, so that a finding has every reason to quote it."""
    plan = json.loads((CASE / "plan.json").read_text())
    plan["variables"] = {"password": {"value": IN_PLAN}}
    [queue] = plan["resource_changes"]
    queue["change"]["after"] |= {"name": IN_NAME, "policy": IN_PLAN}
    queue["change"]["after_sensitive"] |= {"name": True, "policy": True}
    plan["resource_changes"] = [queue | {"address": f"{queue['address']}[{n}]", "index": n} for n in range(2)]
    return json.dumps(plan).encode()


def stored(database_url, folder):
    engine = open_database(database_url)
    with engine.connect() as connection:
        rows = [connection.execute(sa.select(table)).all() for table in metadata.sorted_tables]
    engine.dispose()
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return repr([[tuple(row) for row in table] for table in rows]) + b"".join(files).decode("latin-1")


def test_canaries_appear_nowhere(tmp_path, tfe, database_url, request):
    plan, source = planted_plan(), pack(CASE / "src")
    assert IN_PROVIDER.encode() in plan
    seen = []
    with Webhook() as hook, Service(tmp_path, tfe, database_url=database_url, notify_url=hook.url(IN_URL)) as service:
        faults = {
            "storage/plan": ["reset", "cut", 500],
            # While the run is still queued, with its token.
            "api/callback": [lambda: seen.append(stored(database_url, tmp_path)), "reset"],
        }
        runs = [
            tfe.run(service, plan, source, access_token=TOKEN, faults=faults),
            tfe.run(service, plan[:-9], source, access_token=TOKEN),
            tfe.run(service, (CASE / "plan.json").read_bytes(), source, access_token=TOKEN),
            tfe.run(service, (COMPUTED / "plan.json").read_bytes(), pack(COMPUTED / "src"), access_token=TOKEN),
        ]
        assert "name_collision" in runs[0].result["attributes"]["message"]
        assert "name_reused_across_regions" in runs[-1].result["attributes"]["message"]
        for run in runs:
            page = service.get(run.result["attributes"]["url"].removeprefix(service.url))
            seen += [json.dumps(callbacks(run)), page.text]
        for name in ("json", "text", "markdown", "sarif", "junit"):
            seen.append(service.post(f"/v1/check?format={name}", files={"plan": plan, "source": source}).text)
        seen += [service.get(path).text for path in ("/runs", "/v1/runs", "/v1/ledger/names", "/metrics")]
        failed = sum(run.result["attributes"]["status"] == "failed" for run in runs)
        wait_until(lambda: len(hook.messages(IN_URL)) == failed, "the messages")
        seen.append(json.dumps(hook.messages(IN_URL)))
    seen += [service.log, stored(database_url, tmp_path)]
    if database_url.startswith("postgresql"):
        wal = request.getfixturevalue("postgres").folder / "data" / "pg_wal"
        seen.append(stored(database_url, wal))
    links = [run.payload["plan_json_api_url"].split("/")[-2] for run in runs]
    secrets = [
        IN_PROVIDER,
        IN_PLAN,
        IN_NAME,
        TOKEN,
        IN_URL,
        service.settings["hmac_key"],
        service.settings["api_token"],
        *links,
        *FROM_VARIABLES,
    ]
    assert [secret for secret in secrets if any(secret in text for text in seen)] == []
