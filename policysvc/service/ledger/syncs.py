"""The record of syncs. One runs at a time in all replicas, since they share TFE's rate limit."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from policysvc.render.summary import counted
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE, Identity
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import Now, exclusive
from policysvc.service.database.ledger_tables import syncs, workspaces
from policysvc.service.database.values import is_like, row_document
from policysvc.terraform.plan.model import Json

_KEEP_SECONDS = 30 * 86_400
_RETRY_MINUTES = 15
_MAX_ATTEMPTS = 5
_IS_OPEN = syncs.c.ended_at.is_(None)


@dataclass(frozen=True)
class Lease:
    id: int
    organization: str
    attempt: int


@dataclass
class Progress:
    total: int | None = None
    done: int = 0
    downloaded: int = 0


class Syncs:
    def __init__(self, engine: sa.Engine, lease_seconds: float) -> None:
        self._engine = engine
        self._lease_end = Now() + lease_seconds

    def request(self, actor: Identity, organization: str) -> Json:
        """Queue a sync, or return the organization's one that is waiting or running."""
        with exclusive(self._engine, "syncs") as connection:
            return _document(_open_sync(connection, actor, organization))

    def request_due(self, minutes: float) -> None:
        """Queue the syncs that are due, for each organization that was synced once."""
        was_listed = sa.exists().where(
            workspaces.c.organization == syncs.c.organization,
            workspaces.c.listed_by.is_not(None),
            workspaces.c.removed_at.is_(None),
        )
        pause = sa.case((syncs.c.status == "failed", min(minutes, _RETRY_MINUTES) * 60), else_=minutes * 60)
        latest = syncs.alias()
        is_latest = syncs.c.id.in_(sa.select(sa.func.max(latest.c.id)).group_by(latest.c.organization))
        due = sa.select(syncs.c.organization).where(is_latest, syncs.c.ended_at + pause < Now(), was_listed)
        with exclusive(self._engine, "syncs") as connection:
            for organization in connection.scalars(due).all():
                _open_sync(connection, SERVICE, organization)

    def lease(self) -> Lease | None:
        waiting = sa.select(syncs).where(_IS_OPEN).order_by(syncs.c.id).limit(1)
        is_held = sa.select(sa.exists().where(_IS_OPEN, syncs.c.leased_until > Now()))
        with self._engine.connect() as connection:
            if connection.execute(waiting).first() is None or connection.scalar(is_held):
                return None  # spares SQLite's one write lock while idle
        with exclusive(self._engine, "syncs") as connection:
            row = connection.execute(waiting).first()
            if row is None or connection.scalar(is_held):
                return None
            update = syncs.update().where(syncs.c.id == row.id)
            if row.attempt == _MAX_ATTEMPTS:
                error = f"{row.attempt} workers died while they ran it. Check the service's memory limit."
                connection.execute(update.values(status="failed", error=error, ended_at=Now()))
                record(connection, SERVICE, Action.SYNC_ENDED, {"sync": row.id, "error": error}, row.organization)
                return None
            connection.execute(update.values(status="running", attempt=row.attempt + 1, leased_until=self._lease_end))
        return Lease(row.id, row.organization, row.attempt + 1)

    def renew(self, lease: Lease, progress: Progress) -> bool:
        """Renew the lease and store the progress. Return False once another replica has taken the sync over."""
        with self._engine.begin() as connection:
            return _write(connection, lease, progress, leased_until=self._lease_end)

    def end(self, lease: Lease, progress: Progress, found: Json, error: str | None) -> None:
        status = "failed" if error else "finished"
        with self._engine.begin() as connection:
            if _write(connection, lease, progress, status=status, error=error, found=found, ended_at=Now()):
                details = {"sync": lease.id, "error": error, "workspaces": progress.done, "states": progress.downloaded}
                record(connection, SERVICE, Action.SYNC_ENDED, details, lease.organization)

    def get(self, reach: Reach, id: int) -> Json | None:
        return next(iter(self._find(reach, sa.select(syncs).where(syncs.c.id == id))), None)

    def recent(self, reach: Reach, limit: int, organization: str | None = None) -> list[Json]:
        query = sa.select(syncs).order_by(syncs.c.id.desc()).limit(limit)
        return self._find(reach, query.where(is_like(syncs.c.organization, organization)) if organization else query)

    def _find(self, reach: Reach, query: sa.Select[Any]) -> list[Json]:
        """Return the syncs of organizations that the caller reaches whole, since a sync may name any workspace."""
        with self._engine.connect() as connection:
            return list(map(_document, connection.execute(query.where(reach.over(syncs.c.organization)))))


def _write(connection: sa.Connection, lease: Lease, progress: Progress, **values: Any) -> bool:
    update = syncs.update().where(syncs.c.id == lease.id, syncs.c.attempt == lease.attempt, _IS_OPEN)
    return bool(connection.execute(update.values(**vars(progress), **values)).rowcount)


def _open_sync(connection: sa.Connection, actor: Identity, organization: str) -> Any:
    own = syncs.c.organization == organization
    if found := connection.execute(sa.select(syncs).where(own, _IS_OPEN)).first():
        return found
    new = syncs.insert().values(
        organization=organization, status="queued", attempt=0, created_at=Now(), done=0, downloaded=0
    )
    row = connection.execute(new.returning(syncs)).one()
    record(connection, actor, Action.SYNC_REQUESTED, {"sync": row.id}, organization)
    last_ended = sa.select(sa.func.max(syncs.c.id)).where(own, ~_IS_OPEN)
    is_old = (syncs.c.ended_at < Now() - _KEEP_SECONDS) & (syncs.c.id != (connection.scalar(last_ended) or 0))
    connection.execute(syncs.delete().where(own, is_old))
    return row


def _document(row: Any) -> Json:
    progress = ("status", "total", "done", "downloaded")
    return row_document(row, "id", "organization", *progress, "created_at", "ended_at", "error", "found")


def gap_notes(connection: sa.Connection, organization: str) -> list[str]:
    """Warn of what syncs left unread. A ledger that was never synced gets no note: it is known to grow run by run."""
    own = sa.select(syncs.c.status, syncs.c.error).where(syncs.c.organization == organization)
    statuses = connection.execute(own.order_by(syncs.c.id.desc()).limit(2)).all()
    if not statuses:
        return []
    notes = []
    last = next((row for row in statuses if row.status in ("finished", "failed")), None)
    if last is None:
        notes.append(f"The first sync of {organization} has not ended, so some workspaces' names were not compared.")
    elif last.error:
        notes.append(f"The last sync of {organization} failed, so some workspaces' names may not have been compared.")
    unread = sa.select(sa.func.count()).where(
        workspaces.c.organization == organization,
        workspaces.c.sync_problem.is_not(None),
        workspaces.c.removed_at.is_(None),
    )
    # Anyone who sees a run reads this, so it counts the workspaces and does not name them.
    if count := connection.scalar(unread):
        notes.append(
            f"The sync of {organization} could not read {counted(count, 'workspace')}, so some names may not have been "
            "compared. `policysvc tfe sync` says which, and why."
        )
    return notes
