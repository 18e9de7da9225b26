"""Which workspaces the ledger knows, and how far syncs have read them."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.service.access.reach import Reach
from policysvc.service.access.times import DAY
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import HAS_NAME, IS_FROM_TFE, names, syncs, workspaces
from policysvc.service.database.values import is_like, storable
from policysvc.terraform.plan.model import Json

STATES = ("synced", "known", "unread", "failing", "deleted")
FILTERS = {"organization": None, "workspace": None, "state": STATES}

_LAST_SYNC = (
    sa.select(syncs.c.organization, sa.func.max(syncs.c.created_at).label("began"))
    .where(syncs.c.ended_at.is_not(None))
    .group_by(syncs.c.organization)
    .subquery()
)
_WITH_SYNC = workspaces.outerjoin(_LAST_SYNC, _LAST_SYNC.c.organization == workspaces.c.organization)
_IS_CURRENT = workspaces.c.removed_at.is_(None)
_STATE = sa.case(
    (~_IS_CURRENT, "deleted"),
    (workspaces.c.sync_problem.is_not(None), "failing"),
    (workspaces.c.synced_at >= sa.func.coalesce(_LAST_SYNC.c.began, 0), "synced"),
    (workspaces.c.listed_by.is_not(None), "unread"),
    else_="known",
).label("state")
_IS_TAKEN = (names.c.workspace == workspaces.c.id) & (names.c.state != State.DELETED.value)


class WorkspaceCoverage:
    """The workspaces that a caller reaches. A deleted one is listed for as long as it holds a name."""

    def __init__(self, engine: sa.Engine, reach: Reach) -> None:
        self._engine = engine
        self._reach = reach
        self._listed = (_IS_CURRENT | sa.exists().where(_IS_TAKEN)) & reach.over_workspaces()

    def workspaces(self, filters: Mapping[str, str], limit: int, offset: int = 0) -> list[Json]:
        columns = {"organization": workspaces.c.organization, "workspace": workspaces.c.name, "state": _STATE}
        chosen = {name: is_like(column, filters[name]) for name, column in columns.items() if name in filters}
        if "workspace" in chosen:
            chosen["workspace"] |= workspaces.c.tfe_id == storable(filters["workspace"])
        query = sa.select(
            *(column.label(name) for name, column in columns.items()),
            workspaces.c.id.label("ledger_id"),
            *workspaces.c["tfe_id", "project", "synced_at", "sync_problem"],
        )
        order = (workspaces.c.organization, sa.func.lower(workspaces.c.name), workspaces.c.id)
        query = query.select_from(_WITH_SYNC).where(self._listed, *chosen.values()).order_by(*order)
        with self._engine.connect() as connection:
            rows = connection.execute(query.limit(limit).offset(offset)).all()
            held = sa.select(names.c.workspace, sa.func.count()).filter_by(state=State.HELD.value)
            held = held.where(names.c.workspace.in_(row.ledger_id for row in rows)).group_by(names.c.workspace)
            counts = dict(connection.execute(held).tuples().all())
        return [row._asdict() | {"names": counts.get(row.ledger_id, 0)} for row in rows]

    def counts(self) -> dict[str, int]:
        """Count the workspaces by state."""
        states = sa.select(_STATE).select_from(_WITH_SYNC).where(self._listed).subquery()
        query = sa.select(states.c.state, sa.func.count()).group_by(states.c.state)
        with self._engine.connect() as connection:
            return dict.fromkeys(STATES, 0) | dict(connection.execute(query).tuples().all())

    def organizations(self) -> list[Json]:
        """List the organizations that the caller reaches whole, each with its last ended sync and its open one.

        One without a workspace was probably mistyped, so it is no gap, and is shown only for a day.
        """
        newest = sa.select(sa.func.max(syncs.c.id)).group_by(syncs.c.organization, syncs.c.ended_at.is_(None))
        is_recent = (sa.func.coalesce(syncs.c.ended_at, Now()) > Now() - DAY).label("is_recent")
        shown = sa.select(*syncs.c["organization", "status", "total", "done", "ended_at", "error", "found"], is_recent)
        shown = shown.where(syncs.c.id.in_(newest.correlate(None)), self._reach.over(syncs.c.organization))
        known = sa.select(workspaces.c.organization, sa.func.max(sa.case((IS_FROM_TFE, 1), else_=0)))
        known = known.where(_IS_CURRENT, self._reach.over(workspaces.c.organization))
        with self._engine.connect() as connection:
            found = {(row.organization, row.ended_at is None): row._asdict() for row in connection.execute(shown)}
            is_in_tfe = dict(connection.execute(known.group_by(workspaces.c.organization)).tuples().all())

        def document(name: str) -> Json:
            ended = found.get((name, False))
            return {
                "name": name,
                "ended": ended,
                "open": found.get((name, True)),
                "is_empty": name not in is_in_tfe,
                "is_gap": bool(name in is_in_tfe and ended["error"] if ended else is_in_tfe.get(name)),
                "shared_count": ended["found"]["shared_count"] if ended and ended["found"] else 0,
            }

        return list(
            map(document, sorted({*is_in_tfe, *(name for (name, _), row in found.items() if row["is_recent"])}))
        )


def as_they_are_now(engine: sa.Engine, ledger_ids: Collection[int]) -> dict[int, Json]:
    """Return the present names of workspaces. The caller must have checked their scope already."""
    query = sa.select(
        *workspaces.c["id", "name", "tfe_id"],
        HAS_NAME.label("has_name"),
        (~_IS_CURRENT & IS_FROM_TFE).label("is_deleted"),
    ).where(workspaces.c.id.in_(ledger_ids), workspaces.c.merged_into.is_(None))
    with engine.connect() as connection:
        return {row.id: row._asdict() for row in connection.execute(query)}
