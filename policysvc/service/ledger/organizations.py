"""Organizations that were renamed, and what a report should say about an organization's ledger."""

from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.model.errors import BadInput
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity
from policysvc.service.database.engine import Now, also_exclusive, insert
from policysvc.service.database.ledger_tables import IS_FROM_TFE, former_names, names, releases, runs, syncs, workspaces
from policysvc.service.database.values import storable
from policysvc.service.ledger.events import Stage
from policysvc.service.ledger.naming import is_from_tfe, lock_name, merge, update_workspace
from policysvc.service.ledger.workspace import locked


def former_names_of(connection: sa.Connection, organization: str) -> list[str]:
    """Return an organization's earlier names. Slots are digests of the name, so older entries are under these."""
    return list(connection.scalars(sa.select(former_names.c.former).where(former_names.c.organization == organization)))


def name_notes(connection: sa.Connection, organization: str) -> list[str]:
    """Warn of an organization's former or mistyped name, which would be compared with an empty ledger."""
    moved_to = sa.select(former_names.c.organization).where(former_names.c.former == organization)
    if newer := connection.scalar(moved_to.limit(1)):
        return [
            f"The ledger of {organization} was moved to {newer}, whose names were not compared. Use that name or, "
            f"if the move was a mistake, run `policysvc ledger rename {newer} {organization}`."
        ]
    # A speculative run adds its workspace too, but teaches the ledger nothing.
    has_rows = (sa.exists().where(table.c.workspace == workspaces.c.id) for table in (names, runs))
    is_used = sa.or_(workspaces.c.listed_by.is_not(None), *has_rows)
    if connection.scalar(sa.select(workspaces.c.id).where(workspaces.c.organization == organization, is_used).limit(1)):
        return []
    known = connection.scalars(sa.select(workspaces.c.organization).where(is_used).distinct()).all()
    return [
        f"The ledger has no organization {organization}, so no name was compared. Did you mean {alike}?"
        for alike in get_close_matches(organization, known, n=1, cutoff=0.85)
    ]


def rename_notes(connection: sa.Connection, organization: str, workspace_id: str | None = None) -> list[str]:
    """Warn of an organization that seems renamed. TFE does not announce that, but workspaces keep their ids."""
    here, neighbour = workspaces.alias(), workspaces.alias()
    ids = sa.select(here.c.tfe_id).where(here.c.organization == organization)
    holds_names = sa.exists().where(
        neighbour.c.organization == workspaces.c.organization, names.c.workspace == neighbour.c.id
    )
    earlier = sa.select(workspaces.c.organization).where(
        workspaces.c.tfe_id.in_(ids.union(sa.select(sa.literal(workspace_id or "")))),
        workspaces.c.organization != organization,
        workspaces.c.removed_at.is_(None),
        IS_FROM_TFE,
        holds_names,
    )
    return [
        f"Workspaces of {organization} are also known under the organization {former}, whose names were not compared. "
        f"If it was renamed, run `policysvc ledger rename {former} {organization}`. "
        "If they were moved, release them there."
        for former in sorted(connection.scalars(earlier.distinct()))
    ]


def rename(engine: sa.Engine, actor: Identity, old: str, new: str) -> int:
    """Move an organization's ledger to its new name, and return how many workspaces moved."""
    old, new = storable(old.lower()), storable(new.lower())
    if old == new:
        raise BadInput("The two names are the same. The ledger ignores letter case in an organization's name.")
    first, second = sorted((old, new))  # one order, so that two renames cannot deadlock
    with locked(engine, first) as connection:
        also_exclusive(connection, lock_name(second))
        moving = connection.execute(sa.select(workspaces).where(workspaces.c.organization == old)).all()
        present = connection.execute(sa.select(workspaces).where(workspaces.c.organization == new)).all()
        by_id = {row.tfe_id: row for row in present}
        by_name = {row.name.lower(): row for row in present if row.removed_at is None and not row.name_lost}
        for row in moving:
            namesake = None if row.name_lost else by_name.get(row.name.lower())
            if is_from_tfe(row) and (same := by_id.get(row.tfe_id)):
                _merge_same(connection, row, same)
            elif (twin := by_id.get(row.tfe_id) or namesake) and not (is_from_tfe(row) and is_from_tfe(twin)):
                # A name does not prove that they are one, so all is kept until a newer state.
                dropped, kept = (twin, row) if is_from_tfe(row) else (row, twin)
                merge(connection, dropped, kept)
                by_name.pop(row.name.lower(), None)
            elif namesake:
                update_workspace(connection, row, name_lost=True)
        if not moving:
            return 0
        connection.execute(
            workspaces.update().where(workspaces.c.organization == old).values(organization=new, state_digest=None)
        )
        connection.execute(releases.update().where(releases.c.organization == old).values(organization=new))
        stale = syncs.update().where(syncs.c.organization == old, syncs.c.ended_at.is_(None))
        connection.execute(stale.values(status="failed", ended_at=Now(), error="The organization was renamed."))
        connection.execute(syncs.update().where(syncs.c.organization == old).values(organization=new))
        for former in {old, *former_names_of(connection, old)} - {new}:
            connection.execute(
                insert(engine, former_names).values(organization=new, former=former).on_conflict_do_nothing()
            )
        connection.execute(former_names.delete().where(former_names.c.organization == old))
        record(connection, actor, Action.ORGANIZATION_RENAMED, {"old": old, "workspaces": len(moving)}, new)
    return len(moving)


def _merge_same(connection: sa.Connection, old: Any, new: Any) -> None:
    """Merge a workspace's rows from before and after a rename. What it has not shown since is probably gone."""
    has_plan = sa.exists().where(runs.c.workspace == new.id, runs.c.stage > Stage.NO_PLAN.value)
    if new.state_at is None and not connection.scalar(sa.select(has_plan)):
        merge(connection, new, old)
        return
    is_live, shown = names.c.state != State.DELETED.value, names.alias()
    is_shown = sa.exists().where(
        shown.c.workspace == new.id,
        shown.c.state != State.RESERVED.value,
        *(shown.c[part] == names.c[part] for part in ("address", "name", "account", "region")),
    )
    connection.execute(names.delete().where(names.c.workspace == old.id, is_live, is_shown))
    connection.execute(names.update().where(names.c.workspace == old.id, is_live).values(probably_gone=True))
    merge(connection, old, new)
