"""How long each list of the console and the API takes at 100,000 runs, under each kind of scope.

python -m benchmarks.lists [--runs N] [--workspaces N] [--rounds N] [--postgres]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from flask.testing import FlaskClient

from benchmarks.measure import median_seconds
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import API_TOKEN, Role
from policysvc.service.access.times import DAY
from policysvc.service.access.tokens import Tokens
from policysvc.service.database.engine import allow_long_transaction, open_database
from policysvc.service.database.ledger_tables import names, releases, syncs, workspaces
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import approvals, audit, run_rules, runs
from policysvc.service.hashing import digest
from policysvc.service.ledger.entries import Entry
from policysvc.service.settings import Settings
from policysvc.service.web.app import create_app
from tests.support.postgres import Postgres

TARGET = 0.5
SCOPES = {
    "None": Scope(),
    "Organization": Scope(organizations=("acme",)),
    "Workspaces": Scope(workspaces=("app-1*",)),
    "Project": Scope(projects=("large",)),
    "Small project": Scope(projects=("small",)),
    "Tag": Scope(tags=("env=prod",)),
}
# A filter that finds nothing is the slowest, since it reads every row.
_OF_RUNS = (
    *(f"status={status}" for status in ("blocked", "stopped", "advisory", "unjudged", "queued")),
    *("status=blocked&rule=rule_3", "status=blocked&workspace=app-1*", "status=stopped&rule=none", "rule=none"),
    *("", "q=none", "workspace=app-1*", "run_id=none", "delivery=undelivered", "until=20d", "after=task-50000"),
)
LISTS = {
    "Overview": ["/", "/?since=30d"],
    "Runs": [*(f"/runs?{query}" for query in _OF_RUNS), "/v1/runs?limit=1000", "/v1/runs?status=blocked&limit=1000"],
    "Names": [
        "/names",
        "/names?name=queue-1",
        "/names?state=deleted",
        "/names?type=aws_*",
        "/names/shared",
        "/v1/ledger/names?limit=1000",
    ],
    "Workspaces": ["/workspaces", "/workspaces?state=failing", "/v1/syncs", "/v1/ledger/releases"],
    "Approvals": ["/approvals", "/approvals?state=withdrawn", "/v1/approvals?limit=1000"],
    "Audit": [
        "/audit",
        "/audit?actor=none",
        "/audit?token=none",
        "/audit?workspace=app-1*",
        "/audit?until=20d",
        "/v1/audit?limit=1000",
    ],
    "Tokens": ["/tokens", "/v1/tokens"],
}


def rows(count: int, workspace_count: int) -> Iterator[tuple[sa.Table, dict[str, Any]]]:
    """There are as many names and events as runs. A fifth of the runs fail, and 1 name in 100 has two holders."""
    chance, now = random.Random(0), time.time()
    places = []
    for id in range(1, workspace_count + 1):
        place = {"organization": "acme" if id % 10 else "other", "workspace": f"app-{id}", "ledger_id": id}
        places.append(place)
        project = "small" if id % 100 == 1 else "large" if id % 3 else "rest"
        facts = {"project": project, "tags": {"env": "prod" if id % 2 else "dev"}, "listed_by": "", "synced_at": now}
        named = {"id": id, "organization": place["organization"], "tfe_id": f"ws-{id}", "name": place["workspace"]}
        yield workspaces, named | facts
    for number in range(count):
        place, at, id = chance.choice(places), now - 29 * DAY * (1 - number / count), f"task-{number}"
        has_failed, run_id = chance.random() < 0.2, f"run-{number}"
        run = {"id": id, "report_key": digest(id), "run_id": run_id, "stage": "post_plan", "delivery": "delivered"}
        run |= {"speculative": chance.random() < 0.2, "advisory": chance.random() < 0.1, "created_at": at}
        yield runs, place | run | {"status": "failed" if has_failed else "passed"}
        for rule in chance.sample(range(30), 2 if has_failed else number % 2):
            yield run_rules, {"id": id, "rule": f"rule_{rule}", "blocks": has_failed}
        event = {"at": at, "actor": "ci", "actor_kind": "token", "action": "run.recorded"}
        yield audit, place | event | {"details": {"run_id": run_id}}
        name = f"queue-{number - (number % 100 == 1)}"
        key = (digest(name), "aws_sqs_queue.this", "aws_sqs_queue", name, "111111111111", "us-east-1", "", "")
        yield names, Entry(*key, False, "held", run_id, None)._asdict() | {"workspace": place["ledger_id"]}
        if number % 20 == 0:
            given = {"id": id, "run": id, "run_id": run_id, "findings": [], "reason": "Agreed", "approved_by": "lead"}
            yield approvals, place | given | {"created_at": at, "expires_at": at + DAY}
            yield releases, place | {"released_at": at, "entries": 1, "reason": "Deleted"}
        if number % 100 == 0:
            ended = {"status": "finished", "attempt": 1, "done": 0, "downloaded": 0, "created_at": at, "ended_at": at}
            yield syncs, ended | {"organization": place["organization"]}


def fill(engine: sa.Engine, count: int, workspace_count: int) -> None:
    by_table: dict[sa.Table, list[dict[str, Any]]] = {workspaces: [], runs: []}  # which others refer to
    for table, row in rows(count, workspace_count):
        by_table.setdefault(table, []).append(row)
    with engine.begin() as connection:
        allow_long_transaction(connection)
        for table, added in by_table.items():
            connection.execute(table.insert(), added)
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # as autovacuum does while a real database grows
    for number in range(300):
        Tokens(engine).create(API_TOKEN, f"ci-{number}", Role.CHECKER, Scope(workspaces=(f"app-{number}",)), None)


def get(client: FlaskClient, token: str, path: str) -> None:
    response = client.get(path, headers={"Authorization": f"Bearer {token}"})
    if response.status_code != 200:
        raise SystemExit(f"{path} gave {response.status_code}: {response.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--workspaces", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if arguments.postgres else f"sqlite:///{folder}/db"
        engine = open_database(url)
        migrate(engine)
        fill(engine, arguments.runs, arguments.workspaces)
        client = create_app(Settings(url, api_token="benchmark"), folder).test_client()
        print(f"| Scope | {' | '.join(LISTS)} |\n|---{'|--:' * len(LISTS)}|")
        times = {}
        for label, scope in SCOPES.items():
            token = Tokens(engine).create(API_TOKEN, label, Role.ADMIN, scope, None)["token"]
            requests = {path: partial(get, client, token, path) for paths in LISTS.values() for path in paths}
            found = median_seconds(requests, arguments.rounds)
            times |= {f"{path} ({label})": seconds for path, seconds in found.items()}
            cells = (f"{max(found[path] for path in paths):.2f}" for paths in LISTS.values())
            print(f"| {label} | {' | '.join(cells)} |", flush=True)
    print(f"\n{sum(seconds > TARGET for seconds in times.values())} of {len(times)} take over {TARGET} s. The slowest:")
    for request in sorted(times, key=times.__getitem__, reverse=True)[:10]:
        print(f"{times[request]:.2f} s  {request}")


if __name__ == "__main__":
    main()
