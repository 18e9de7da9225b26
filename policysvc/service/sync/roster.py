"""Keeps the ledger's list of an organization's workspaces in step with TFE's, and sums up what a sync found."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.service.database.engine import Now, database_time
from policysvc.service.database.ledger_tables import IS_FROM_TFE, names, workspaces
from policysvc.service.database.values import storable
from policysvc.service.ledger.events import WorkspaceKey
from policysvc.service.ledger.naming import find_workspace, update_workspace
from policysvc.service.ledger.operating import managed_twice
from policysvc.service.ledger.organizations import rename_notes
from policysvc.service.ledger.workspace import locked
from policysvc.service.tfe.workspaces import Workspace
from policysvc.terraform.plan.model import Json

MAX_LISTED = 1000


class Roster:
    def __init__(self, engine: sa.Engine, organization: str, token_hash: str) -> None:
        self._engine = engine
        self._organization = organization
        self._token_hash = token_hash
        self._current = (workspaces.c.organization == organization) & workspaces.c.removed_at.is_(None) & IS_FROM_TFE
        self._listed: set[str] = set()

    def now(self) -> float:
        with self._engine.connect() as connection:
            return database_time(connection)

    def key(self, workspace: Workspace) -> WorkspaceKey:
        return WorkspaceKey.named(self._organization, workspace.name, workspace.id)

    def note_listed(self, listed: Sequence[Workspace]) -> list[Any]:
        """Store what TFE's list says of these workspaces, and return their rows as they were."""
        self._listed.update(workspace.id for workspace in listed)
        with locked(self._engine, self._organization) as connection:
            rows = [find_workspace(connection, self.key(workspace), is_current=True) for workspace in listed]
            for workspace, row in zip(listed, rows, strict=True):
                project = workspace.project and storable(workspace.project)
                facts = {"project": project, "tags": workspace.tags, "listed_by": self._token_hash}
                update_workspace(connection, row, removed_at=None, **facts)
        return rows

    def note_read(self, workspace_ids: Sequence[str]) -> None:
        update = workspaces.update().where(self._current, workspaces.c.tfe_id.in_(workspace_ids))
        with locked(self._engine, self._organization) as connection:
            connection.execute(update.values(synced_at=Now(), sync_problem=None))

    def note_problem(self, workspace_id: str, problem: str) -> None:
        update = workspaces.update().where(self._current, workspaces.c.tfe_id == workspace_id)
        with locked(self._engine, self._organization) as connection:
            connection.execute(update.values(sync_problem=storable(problem), state_digest=None))

    def unlisted(self) -> Sequence[Any]:
        """Return the workspaces that the ledger has and this sync has not seen."""
        was_visible = (workspaces.c.listed_by == self._token_hash).label("was_visible")
        query = sa.select(*workspaces.c["id", "tfe_id", "name"], was_visible).where(self._current)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(workspaces.c.name))
            return [row for row in rows if row.tfe_id not in self._listed]

    def retire(self, row: Any) -> None:
        """Mark a workspace as deleted. It may only be hidden, or have left objects behind, so no name is freed."""
        with locked(self._engine, self._organization) as connection:
            own = names.update().where(names.c.workspace == row.id, names.c.state != State.DELETED.value)
            connection.execute(own.values(probably_gone=True))
            update_workspace(connection, row, removed_at=Now(), state_digest=None, sync_problem=None)


def summary(engine: sa.Engine, organization: str, freed: Sequence[str], gone: Sequence[str]) -> Json:
    current = (workspaces.c.organization == organization) & workspaces.c.removed_at.is_(None)
    held = names.c.workspace.in_(sa.select(workspaces.c.id).where(current)) & (names.c.state == State.HELD.value)
    with engine.connect() as connection:
        listed = sa.select(workspaces.c.name, workspaces.c.sync_problem).where(current).order_by(workspaces.c.name)
        rows = connection.execute(listed).all()
        unreadable = [{"workspace": name, "reason": problem} for name, problem in rows if problem]
        shared = managed_twice(connection, current)
        return {
            "known": len(rows) - len(unreadable),
            "names": connection.scalar(sa.select(sa.func.count()).select_from(names).where(held)),
            "freed": sorted(freed),
            "gone": list(gone),
            "unreadable": unreadable,
            "shared_count": len(shared),
            "shared": list(map(_shared_name, shared[:MAX_LISTED])),
            "notes": rename_notes(connection, organization),
        }


def _shared_name(found: Json) -> Json:
    holders = [{key: holder[key] for key in ("workspace", "address")} for holder in found["holders"]]
    return {"name": found["name"], "type": found["type"], "holders": holders}
