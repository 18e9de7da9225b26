"""Turns a workspace's name into its id in the ledger, and keeps track of which workspace has a name now.

Whatever writes here needs the organization's lock, except `workspace_for_task`.
"""

from typing import Any

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.model.errors import BadInput
from policysvc.service.database import tables
from policysvc.service.database.engine import Now, database_time, insert, try_exclusive
from policysvc.service.database.ledger_tables import HAS_NAME, IS_FROM_TFE, names, releases, runs, workspaces
from policysvc.service.database.tables import approvals
from policysvc.service.database.values import storable
from policysvc.service.ledger.events import RunKey, WorkspaceKey

_LONG_AGO = 1  # a `named_at` of 0 means that it never had a name
_FUTURE_SECONDS = 3600  # a run that is dated further ahead would hold off renames until then


def lock_name(organization: str) -> str:
    return f"ledger {organization}"


def is_from_tfe(row: Any) -> bool:
    return bool(row.tfe_id != row.name)


def is_workspace(key: WorkspaceKey) -> sa.ColumnElement[bool]:
    """Match the key's workspace. A pipeline or an import that uses a TFE workspace's name means that workspace."""
    if key.ledger_id:
        resolved = workspaces.alias()
        merged_into = sa.select(resolved.c.merged_into).where(resolved.c.id == key.ledger_id).scalar_subquery()
        return workspaces.c.id == sa.func.coalesce(merged_into, key.ledger_id)
    is_it = _is_called(key) & HAS_NAME
    if key.workspace_id:
        is_it = (workspaces.c.tfe_id == key.workspace_id) | (is_it & ~IS_FROM_TFE & workspaces.c.removed_at.is_(None))
    return (workspaces.c.organization == key.organization) & is_it


def known_workspaces(connection: sa.Connection, key: WorkspaceKey) -> list[Any]:
    """Return the row that the key means, and then any row of a pipeline's that has yet to be merged with it."""
    query = sa.select(workspaces).where(is_workspace(key)).order_by(IS_FROM_TFE.desc(), workspaces.c.id.desc())
    return list(connection.execute(query))


def is_settled(found: list[Any], key: WorkspaceKey) -> bool:
    """Whether the key tells nothing new about the `known_workspaces`."""
    if len(found) != 1 or not key.workspace_id:
        return len(found) == 1
    return (found[0].tfe_id, found[0].name, found[0].name_lost) == (key.workspace_id, key.workspace, False)


def find_workspace(connection: sa.Connection, key: WorkspaceKey, *, is_current: bool = False) -> Any:
    """Return the workspace's row, adding it if it is new. `is_current` says that TFE's API just gave the name."""
    found = known_workspaces(connection, key)
    if not key.workspace_id:
        return found[0] if found else _add_without_id(connection, key)
    row = found[0] if found else _add_nameless(connection, key)
    if not is_from_tfe(row):
        row = update_workspace(connection, row, tfe_id=key.workspace_id, name=key.workspace)
    at = _event_time(connection, key)
    if is_settled(found, key):
        news = {"named_at": max(row.named_at, at), "name_is_from_api": row.name_is_from_api or is_current}
        return row if news.items() <= row._asdict().items() else update_workspace(connection, row, **news)
    others = (workspaces.c.organization == key.organization, workspaces.c.id != row.id, ~workspaces.c.name_lost)
    rivals = connection.execute(sa.select(workspaces).where(_is_called(key), *others)).all()
    if not (is_current or _is_news(row, key, at, rivals)):
        return row
    at = max(at, row.named_at, _LONG_AGO, *(rival.named_at for rival in rivals))
    for rival in rivals:
        if not is_from_tfe(rival) and rival.removed_at is None:
            merge(connection, rival, row)
        else:
            _take_name(connection, rival, named_at=at, name_is_from_api=is_current)
    return update_workspace(
        connection, row, name=key.workspace, name_lost=False, named_at=at, name_is_from_api=is_current
    )


def workspace_for_task(connection: sa.Connection, key: WorkspaceKey) -> int:
    """Return the workspace's id at once, since TFE waits. If the ledger is busy, the judge settles the name later."""
    found = known_workspaces(connection, key)
    if is_settled(found, key):
        return int(found[0].id)
    if try_exclusive(connection, lock_name(key.organization)):
        return int(find_workspace(connection, key).id)
    return int((_add_nameless if key.workspace_id else _add_without_id)(connection, key).id)


def of_workspace_called(
    connection: sa.Connection, query: sa.Select[Any], organization: str | None, workspace: str | None
) -> list[Any]:
    """Return the query's runs whose workspace has these names now or, if there are none, had them at the time."""
    given = [storable(name.strip()) if name else None for name in (organization, workspace)]

    def are_in(*columns: sa.ColumnElement[str]) -> list[sa.ColumnElement[bool]]:
        return [sa.func.lower(each) == sa.func.lower(name) for each, name in zip(columns, given, strict=True) if name]

    history = tables.runs.c
    now = sa.select(workspaces.c.id).where(HAS_NAME, *are_in(workspaces.c.organization, workspaces.c.name))
    found = connection.execute(query.where(history.ledger_id.in_(now))).all() if workspace else []
    return list(found or connection.execute(query.where(*are_in(history.organization, history.workspace))))


def trust_events_again(connection: sa.Connection, key: WorkspaceKey) -> None:
    """Let runs rename the workspace again, because TFE's API does not show it."""
    concerned = is_workspace(key)
    # A workspace that once had a name may be a deleted one, whose late run must not take it from its successor.
    if not any(row.named_at for row in known_workspaces(connection, key)):
        concerned |= (workspaces.c.organization == key.organization) & _is_called(key)
    connection.execute(workspaces.update().where(concerned).values(name_is_from_api=False))


def merge(connection: sa.Connection, dropped: Any, kept: Any) -> None:
    """Merge two rows that have turned out to be one workspace."""
    own, there = names.c.workspace == dropped.id, names.alias()
    is_there = sa.exists().where(
        there.c.workspace == kept.id,
        *(there.c[name] == names.c[name] for name in ("slot", "address", "state")),
        (names.c.state != State.RESERVED.value) | (there.c.run_id == names.c.run_id),  # each run has its own
    )
    connection.execute(names.update().where(own, ~is_there).values(workspace=kept.id))
    connection.execute(names.delete().where(own))
    twins = runs.alias()
    is_new = runs.c.run_id.not_in(sa.select(twins.c.run_id).where(twins.c.workspace == kept.id))
    connection.execute(runs.update().where(runs.c.workspace == dropped.id, is_new).values(workspace=kept.id))
    connection.execute(runs.delete().where(runs.c.workspace == dropped.id))
    for table in (tables.runs, approvals, releases):
        connection.execute(table.update().where(table.c.ledger_id == dropped.id).values(ledger_id=kept.id))
    connection.execute(workspaces.update().where(workspaces.c.merged_into == dropped.id).values(merged_into=kept.id))
    # The row stays, in no organization, since the audit trail has its id and cannot be changed.
    gone = {"organization": "", "tfe_id": _former_id(dropped), "name_lost": True, "removed_at": Now()}
    update_workspace(connection, dropped, merged_into=kept.id, **gone)
    update_workspace(connection, kept, state_digest=None)


def _is_news(row: Any, key: WorkspaceKey, at: float, rivals: Any) -> bool:
    """Whether an event renames the workspace. It may be late, so its run must be newer than the present names."""
    if not row.name_lost and row.name.lower() == key.workspace.lower():
        return not any(is_from_tfe(rival) and rival.named_at > at for rival in rivals)
    is_unnamed = row.name_lost and not row.named_at
    is_newer = is_unnamed or at > max(row.named_at, (row.name_lost and row.removed_at) or 0)
    holders = [rival for rival in rivals if rival.removed_at is None]
    return is_newer and not any(each.name_is_from_api or each.named_at > at for each in (row, *holders))


def _event_time(connection: sa.Connection, key: WorkspaceKey) -> float:
    if not isinstance(key, RunKey):
        return 0
    now = database_time(connection)
    return key.created_at if key.created_at and key.created_at < now + _FUTURE_SECONDS else now


def _is_called(key: WorkspaceKey) -> sa.ColumnElement[bool]:
    return sa.func.lower(workspaces.c.name) == sa.func.lower(key.workspace)


def _add_without_id(connection: sa.Connection, key: WorkspaceKey) -> Any:
    here = workspaces.c.organization == key.organization
    if connection.scalar(sa.select(sa.exists().where(here, workspaces.c.tfe_id == key.workspace))):
        raise BadInput(f"{key.workspace} is a workspace's id in TFE. Give its name.")
    connection.execute(workspaces.update().where(here, _is_called(key)).values(name_lost=True))
    return _add(connection, key, key.workspace, name_lost=False)


def _add_nameless(connection: sa.Connection, key: WorkspaceKey) -> Any:
    return _add(connection, key, str(key.workspace_id), name_lost=True)


def _add(connection: sa.Connection, key: WorkspaceKey, tfe_id: str, *, name_lost: bool) -> Any:
    place = {"organization": key.organization, "tfe_id": tfe_id}
    new = insert(connection.engine, workspaces).values(name=key.workspace, name_lost=name_lost, **place)
    connection.execute(new.on_conflict_do_nothing())
    return connection.execute(sa.select(workspaces).filter_by(**place)).one()


def _take_name(connection: sa.Connection, row: Any, **values: Any) -> None:
    tfe_id = row.tfe_id if is_from_tfe(row) else _former_id(row)
    update_workspace(connection, row, name_lost=True, tfe_id=tfe_id, **values)


def _former_id(row: Any) -> str:
    return f"former-{row.id}"


def update_workspace(connection: sa.Connection, row: Any, **values: Any) -> Any:
    update = workspaces.update().where(workspaces.c.id == row.id).values(values)
    return connection.execute(update.returning(workspaces)).one()
