"""Rows that knew their workspace only by name get its id, or none where they may be another's."""

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from policysvc.policy.configuration.config import Scope
from policysvc.service.access.audit import Audit
from policysvc.service.access.identity import Grant, Identity, Kind, Role
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import open_database
from policysvc.service.database.migrate import migrate
from policysvc.service.database.tables import approvals, audit
from policysvc.service.ledger.operating import past_releases
from policysvc.service.runs.history import History

# `app` was renamed to `shop`, and a new `app` was made. `db` was deleted and made again, without a sync.
WORKSPACES = [("ws-a", "shop", 5), ("ws-b", "app", 6), ("ws-new", "db", 8), ("ws-old", "db", 7), ("net", "net", 1)]
RUNS = [
    ("of-a", "app", "run_task", "ws-a"),
    ("of-a-without-id", "app", "run_task", None),
    ("of-b", "App", "run_task", "ws-b"),
    ("recorded-for-b", "app", "pipeline", None),
    ("of-either", "app", "pipeline", None),
    ("of-old", "db", "run_task", "ws-old"),
    ("of-new", "db", "run_task", "ws-new"),
    ("of-net", "net", "pipeline", None),
    ("speculative", "docs", "run_task", "ws-docs"),
    ("speculative-pipeline", "site", "pipeline", None),
]
IN_LEDGER = {"of-a-without-id": 1, "recorded-for-b": 2}


def fill(connection):
    tables = sa.MetaData()
    tables.reflect(connection)

    def add(table, **row):
        connection.execute(tables.tables[table].insert().values(row))

    for tfe_id, name, at in WORKSPACES:
        add("ledger_workspaces", organization="acme", tfe_id=tfe_id, name=name, newest_created_at=at, newest_run=1)
    for id, name, kind, tfe_id in RUNS:
        texts = dict.fromkeys(("id", "report_key", "run_id"), id) | {"stage": "post_plan", "status": "failed"}
        whose = {"organization": "Acme", "workspace": name, "workspace_id": tfe_id}
        add("runs", kind=kind, alias=id if kind == "pipeline" else None, created_at=4e9, **texts, **whose)
    for id, workspace in IN_LEDGER.items():
        add("ledger_runs", workspace=workspace, run_id=id, created_at=1, first_seen_at=1, stage=1, applying=False)
    texts = dict.fromkeys(("run", "run_id", "reason", "approved_by"), "of-a")
    whose = {"organization": "acme", "workspace": "app", "workspace_id": "ws-a"}
    add("approvals", id="apr-1", findings=[], created_at=1, expires_at=2, **texts, **whose)
    event = {"at": 1, "actor": "lead", "actor_kind": "token", "organization": "acme"}
    add("audit", action="approval.given", workspace="app", details={"approval": "apr-1"}, **event)
    for name in ("app", "net"):
        add("ledger_releases", released_at=1, organization="acme", workspace=name, entries=1, reason="gone")
        add("audit", action="name.released", workspace=name, details={}, **event)


@pytest.fixture(scope="module")
def upgraded(new_database):
    engine = open_database(new_database())
    config = Config()
    config.set_main_option("script_location", "policysvc.service.database:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0007")
        fill(connection)
    migrate(engine)
    yield engine
    engine.dispose()


@pytest.mark.parametrize(
    ("name", "runs", "releases", "events"),
    [
        ("shop", {"of-a", "of-a-without-id"}, 0, ["approval.given"]),
        ("app", {"of-b", "recorded-for-b"}, 0, []),
        ("db", {"of-new"}, 0, []),
        ("net", {"of-net"}, 1, ["name.released"]),
        ("docs", {"speculative"}, 0, []),
        ("site", {"speculative-pipeline"}, 0, []),
        (None, {run[0] for run in RUNS}, 2, ["name.released", "name.released", "approval.given"]),
    ],
)
def test_each_scope_sees_what_is_surely_its_own(upgraded, name, runs, releases, events):
    scope = Scope(organizations=("acme",), workspaces=(name,) if name else ())
    reach, reader = Reach(upgraded, [scope]), Identity("reader", Kind.TOKEN, (Grant(Role.VIEWER, scope),))
    assert {run["id"] for run in History(upgraded, 30).recent({}, None, 99, reach)} == runs
    assert len(past_releases(upgraded, reach, 99)) == releases
    assert [event["action"] for event in Audit(upgraded, reader, {}).newest(99)] == events


def test_approval_stays_with_the_renamed_workspace(upgraded):
    with upgraded.connect() as connection:
        assert connection.scalars(sa.select(approvals.c.ledger_id)).all() == [1]


def test_audit_trail_refuses_changes_again(upgraded):
    with pytest.raises(sa.exc.DBAPIError, match="only grows"), upgraded.begin() as connection:
        connection.execute(audit.update().values(ledger_id=2))
