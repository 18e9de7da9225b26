"""One workspace's part of the ledger, read and written under its organization's lock."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.model.run import Run
from policysvc.service.database.engine import database_time, exclusive
from policysvc.service.database.ledger_tables import HAS_NAME, names, runs, workspaces
from policysvc.service.database.values import storable
from policysvc.service.ledger.entries import Entry
from policysvc.service.ledger.events import RunKey, Stage, WorkspaceKey
from policysvc.service.ledger.naming import (
    find_workspace,
    is_settled,
    known_workspaces,
    lock_name,
    trust_events_again,
    update_workspace,
)

ENTRY_COLUMNS = [names.c[field] for field in Entry._fields]
RUN_MEMORY_SECONDS = 90 * 86_400
IS_DESCRIBED = (workspaces.c.project.is_not(None) | workspaces.c.tags.is_not(None)).label("is_described")


def locked(engine: sa.Engine, organization: str) -> AbstractContextManager[sa.Connection]:
    """Lock an organization's ledger. No unique index would do: waivers share names, and a name has two slots."""
    return exclusive(engine, lock_name(organization))


def tfe_id_of(run: Run) -> str | None:
    """Return the workspace's id in TFE, from TFE's request or from what its API said of a pipeline's workspace."""
    return run.workspace_id or run.details.get("workspace", {}).get("id")


def key_of(run: Run) -> WorkspaceKey:
    """Return the key of the run's workspace. It takes any text, so use it only for reading."""
    organization, workspace, tfe_id = storable(run.organization or ""), storable(run.workspace or ""), tfe_id_of(run)
    return WorkspaceKey(organization.lower(), tfe_id and storable(tfe_id), workspace, ledger_id=run.ledger_id)


def identified(engine: sa.Engine, run: Run) -> Run:
    """Return the run with its ledger id. Store the name, project and tags that TFE gave, since scopes use them."""
    if run.ledger_id:
        return run
    described = run.details.get("workspace")
    name = run.current_workspace_name or run.workspace
    key = RunKey.of(replace(run, id=run.id or "none", workspace_id=tfe_id_of(run), workspace=name))
    facts = {"project": run.project and storable(run.project), "tags": run.tags} if described else {}
    with engine.connect() as connection:
        found = known_workspaces(connection, key)
    wanted = facts | {"name_is_from_api": True} if described else {}
    if is_settled(found, key) and all(getattr(found[0], name) == value for name, value in wanted.items()):
        return replace(run, ledger_id=found[0].id)
    with locked(engine, key.organization) as connection:
        if key.workspace_id and not described:
            trust_events_again(connection, key)
        row = find_workspace(connection, key, is_current=bool(described))
        if facts:
            update_workspace(connection, row, **facts)
    return replace(run, ledger_id=row.id)


def last_known(engine: sa.Engine, run: Run) -> Any:
    """Return the row of the workspace that has the run's name or, if none has, that had it last, or else None.

    One that a sync no longer finds counts too, since it may only be hidden from the token.
    """
    key = key_of(run)
    query = sa.select(workspaces).where(
        workspaces.c.organization == key.organization,
        sa.func.lower(workspaces.c.name) == sa.func.lower(key.workspace),
        ~workspaces.c.name_lost,
    )
    with engine.connect() as connection:
        return connection.execute(query.order_by(HAS_NAME.desc(), IS_DESCRIBED.desc(), workspaces.c.id.desc())).first()


class LedgerWorkspace:
    """One workspace's entries. Assign to `entries` to change them, then call `save_entries`."""

    def __init__(self, connection: sa.Connection, key: WorkspaceKey) -> None:
        self.connection = connection
        self.now = database_time(connection)
        self.row = find_workspace(connection, key)
        self.own_runs = runs.c.workspace == self.row.id
        rows = connection.execute(sa.select(names.c.id, *ENTRY_COLUMNS).where(names.c.workspace == self.row.id))
        self._stored = {Entry._make(row[1:]): row[0] for row in rows}
        self.entries = list(self._stored)

    def update(self, **values: Any) -> None:
        update_workspace(self.connection, self.row, **values)

    def settle_creates(self, in_state: Collection[str], *chosen: sa.ColumnElement[bool]) -> None:
        """Strike the addresses that are in state off the runs' lists of creates that may have been lost."""
        query = sa.select(runs.c.id, runs.c.creates).where(self.own_runs, runs.c.creates.is_not(None), *chosen)
        for run in self.connection.execute(query).all():
            left = {address: name for address, name in run.creates.items() if address not in in_state}
            if left != run.creates:
                self.connection.execute(runs.update().where(runs.c.id == run.id).values(creates=left or None))

    def save_entries(self) -> None:
        wanted = set(self.entries)
        gone, new = self._stored.keys() - wanted, wanted - self._stored.keys()
        if gone:
            ids = [{"gone": self._stored[entry]} for entry in gone]
            self.connection.execute(names.delete().where(names.c.id == sa.bindparam("gone")), ids)
        if new:
            self.connection.execute(names.insert(), [entry._asdict() | {"workspace": self.row.id} for entry in new])
        if self.row.state_digest and any(entry.state != State.RESERVED for entry in gone | new):
            self.update(state_digest=None)  # so that the next sync reads the state again


@contextmanager
def opened(engine: sa.Engine, key: RunKey) -> Iterator["WorkspaceInRun"]:
    with locked(engine, key.organization) as connection:
        workspace = WorkspaceInRun(connection, key)
        workspace.update(heard_at=workspace.now)
        yield workspace
        workspace.save_entries()


class WorkspaceInRun(LedgerWorkspace):
    """A workspace during an event of one run, whose row is `run`."""

    def __init__(self, connection: sa.Connection, key: RunKey) -> None:
        super().__init__(connection, key)
        connection.execute(runs.delete().where(self.own_runs, runs.c.first_seen_at < self.now - RUN_MEMORY_SECONDS))
        new = runs.insert().values(
            workspace=self.row.id,
            run_id=key.run_id,
            created_at=key.created_at or self.now,
            first_seen_at=self.now,
            stage=Stage.NO_PLAN.value,
            applying=False,
        )
        found = connection.execute(sa.select(runs).where(self.own_runs, runs.c.run_id == key.run_id)).first()
        self.run: Any = found or connection.execute(new.returning(runs)).one()

    def update_run(self, **values: Any) -> None:
        changed = runs.update().where(runs.c.id == self.run.id).values(values)
        self.run = self.connection.execute(changed.returning(runs)).one()

    def settle_earlier_creates(self, in_state: Collection[str]) -> None:
        self.settle_creates(in_state, runs.c.id < self.run.id)
