"""One workspace's part of the ledger, read and written under its organization's lock."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.estate.other_workspaces import State
from policysvc.model.errors import BadInput
from policysvc.model.run import Run
from policysvc.service.database.engine import Now, also_exclusive, exclusive
from policysvc.service.database.ledger_tables import names, runs, workspaces
from policysvc.service.database.values import storable
from policysvc.service.ledger.entries import Entry, carried_out, not_undone
from policysvc.service.ledger.events import Ending, RunKey, Stage, WorkspaceKey

ENTRY_COLUMNS = [names.c[field] for field in Entry._fields]
RUN_MEMORY_SECONDS = 90 * 86_400
_POSITION = sa.tuple_(runs.c.created_at, runs.c.id)
_BEGAN_TO_APPLY = runs.c.applying | (runs.c.outcome == Ending.APPLIED.value)
IS_FROM_TFE = workspaces.c.tfe_id != workspaces.c.name
IS_DESCRIBED = (workspaces.c.project.is_not(None) | workspaces.c.tags.is_not(None)).label("is_described")


def locked(engine: sa.Engine, organization: str) -> AbstractContextManager[sa.Connection]:
    """A lock, not a unique index: a waiver lets two workspaces hold a name, and a sensitive name has another slot."""
    return exclusive(engine, f"ledger {organization}")


def lock(connection: sa.Connection, organization: str) -> None:
    also_exclusive(connection, f"ledger {organization}")


def is_workspace(key: WorkspaceKey) -> sa.ColumnElement[bool]:
    """A pipeline or an imported state that uses the name of a TFE workspace means that workspace."""
    has_name = sa.func.lower(workspaces.c.name) == sa.func.lower(key.workspace)
    if key.workspace_id:
        is_it = (workspaces.c.tfe_id == key.workspace_id) | (has_name & ~IS_FROM_TFE)
    else:
        is_it = has_name & (workspaces.c.removed_at.is_(None) | ~IS_FROM_TFE)
    return (workspaces.c.organization == key.organization) & is_it


def find_workspace(connection: sa.Connection, key: WorkspaceKey) -> Any:
    """Its row, which is added if it is new, and takes TFE's id as soon as that is known."""
    query = sa.select(workspaces).where(is_workspace(key)).order_by(IS_FROM_TFE.desc(), workspaces.c.id.desc())
    row = connection.execute(query).first()
    values = {"tfe_id": key.workspace_id or key.workspace, "name": key.workspace}
    if row is None:
        # Callers' scopes go by name, so an id may not stand for one.
        is_an_id = sa.exists().where(
            workspaces.c.organization == key.organization, workspaces.c.tfe_id == values["tfe_id"]
        )
        if connection.scalar(sa.select(is_an_id)):
            raise BadInput(f"{key.workspace} is a workspace's id in TFE. Give its name.")
        new = workspaces.insert().values(organization=key.organization, newest_created_at=0, newest_run=0, **values)
        return connection.execute(new.returning(workspaces)).one()
    if key.workspace_id not in (None, row.tfe_id):
        linked = workspaces.update().where(workspaces.c.id == row.id).values(values)
        return connection.execute(linked.returning(workspaces)).one()
    return row


def note_description(engine: sa.Engine, run: Run) -> None:
    """Keeps the project and tags that TFE's API gave with a run, since callers' scopes depend on them."""
    if "workspace" not in run.details:
        return
    key = WorkspaceKey.named(run.organization, run.workspace, run.details["workspace"]["id"])
    with locked(engine, key.organization) as connection:
        described = workspaces.update().values(project=run.project and storable(run.project), tags=run.tags)
        connection.execute(described.where(workspaces.c.id == find_workspace(connection, key).id))


def last_description(engine: sa.Engine, run: Run) -> Any:
    """The `project` and `tags` that TFE last gave for the run's workspace, or None.

    One that a sync no longer finds counts too, since it may only be hidden from the token.
    """
    query = sa.select(workspaces.c.project, workspaces.c.tags).where(
        workspaces.c.organization == storable(run.organization or "").lower(),
        sa.func.lower(workspaces.c.name) == sa.func.lower(storable(run.workspace or "")),
        IS_DESCRIBED,
    )
    with engine.connect() as connection:
        return connection.execute(query.order_by(workspaces.c.removed_at.is_not(None), workspaces.c.id.desc())).first()


class Workspace:
    """Assign to `entries` to change them, then call `save_entries`."""

    def __init__(self, connection: sa.Connection, key: WorkspaceKey) -> None:
        self.connection = connection
        self.now: float = connection.execute(sa.select(Now())).scalar_one()
        self.row = find_workspace(connection, key)
        self.own_runs = runs.c.workspace == self.row.id
        rows = connection.execute(sa.select(names.c.id, *ENTRY_COLUMNS).where(names.c.workspace == self.row.id))
        self._stored = {Entry._make(row[1:]): row[0] for row in rows}
        self.entries = list(self._stored)

    def update(self, **values: Any) -> None:
        self.connection.execute(workspaces.update().where(workspaces.c.id == self.row.id).values(values))

    def repeat_applies(self, chosen: sa.ColumnElement[bool]) -> None:
        """Carries out the changes of those of the chosen runs that were applied. Doing so twice does no harm."""
        applied = sa.select(runs).where(
            self.own_runs, runs.c.applied_at.is_not(None), runs.c.changes.is_not(None), chosen
        )
        for run in self.connection.execute(applied.order_by(runs.c.created_at, runs.c.id)).all():
            later = sa.select(runs.c.changes).where(
                self.own_runs, (run.created_at, run.id) < _POSITION, _BEGAN_TO_APPLY
            )
            reversals = [entry for changes in self.connection.scalars(later) for entry in _entries(changes)]
            changes = not_undone(_entries(run.changes), reversals)
            self.entries = carried_out(self.entries, changes, run.applied_at, self.now)

    def settle_creates(self, in_state: Collection[str], *chosen: sa.ColumnElement[bool]) -> None:
        """What state has was not lost."""
        for run in self._unfinished_applies(*chosen):
            left = {address: name for address, name in run.creates.items() if address not in in_state}
            if left != run.creates:
                self.connection.execute(runs.update().where(runs.c.id == run.id).values(creates=left or None))

    def _unfinished_applies(self, *chosen: sa.ColumnElement[bool]) -> Sequence[Any]:
        query = sa.select(runs.c.id, runs.c.run_id, runs.c.creates).order_by(runs.c.created_at)
        return self.connection.execute(
            query.where(self.own_runs, runs.c.applying, runs.c.creates.is_not(None), *chosen)
        ).all()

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


def as_text(changes: Sequence[Entry]) -> str:
    """JSON columns refuse the infinity in a name that lingers for ever."""
    return json.dumps([entry._asdict() for entry in changes])


def _entries(stored: str | None) -> list[Entry]:
    return [Entry(**fields) for fields in json.loads(stored or "[]")]


@contextmanager
def opened(engine: sa.Engine, key: RunKey) -> Iterator["WorkspaceInRun"]:
    with locked(engine, key.organization) as connection:
        workspace = WorkspaceInRun(connection, key)
        yield workspace
        workspace.save_entries()


class WorkspaceInRun(Workspace):
    """`run` is the run that the event is about, as it stood before the event."""

    def __init__(self, connection: sa.Connection, key: RunKey) -> None:
        super().__init__(connection, key)
        self._key = key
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

    @property
    def is_newest_run(self) -> bool:
        """Runs are ordered by when TFE made them, then by when we first heard of them."""
        return (self.run.created_at, self.run.id) >= (self.row.newest_created_at, self.row.newest_run)

    @property
    def is_newer_than_state(self) -> bool:
        """Than the last state that a sync or an import read."""
        return bool(self.run.created_at >= (self.row.state_at or 0))

    def a_later_run_was_applied(self) -> bool:
        is_later = (self.run.created_at, self.run.id) < _POSITION
        return bool(self.connection.scalar(sa.select(sa.exists().where(self.own_runs, is_later, _BEGAN_TO_APPLY))))

    def note_newest_run(self) -> None:
        self.update(newest_created_at=self.run.created_at, newest_run=self.run.id, removed_at=None)
        if self._key.workspace_id:
            self.update(name=self._key.workspace)

    def update_run(self, **values: Any) -> None:
        self.connection.execute(runs.update().where(runs.c.id == self.run.id).values(values))

    def settle_earlier_creates(self, in_state: Collection[str]) -> None:
        """An earlier create is no longer in doubt once state has the object, or if its apply never began."""
        self.connection.execute(
            runs.update()
            .where(self.own_runs, self._is_earlier, ~runs.c.applying, runs.c.creates.is_not(None))
            .values(creates=None)
        )
        self.settle_creates(in_state, self._is_earlier)

    def unfinished_tries(self, creates: Mapping[str, str]) -> dict[str, str]:
        """For each of these creates that an earlier apply began and did not finish, that run's id."""
        return {
            address: run.run_id
            for run in self._unfinished_applies(self._is_earlier)
            for address, _ in run.creates.items() & creates.items()
        }

    @property
    def _is_earlier(self) -> sa.ColumnElement[bool]:
        return (self.run.created_at, self.run.id) > _POSITION
