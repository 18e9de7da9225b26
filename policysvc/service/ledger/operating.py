"""What operators do with the ledger: search it, release names, and list those that several workspaces manage."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.keys.model import ANY_PARTITION, PartKind, decode_part, is_placeholder
from policysvc.inventory.views.estate import State
from policysvc.model.errors import BadInput
from policysvc.redaction.secrets import MASK
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity, Right
from policysvc.service.access.reach import Condition, Reach
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import IS_STILL_TAKEN, names, releases, runs, workspaces
from policysvc.service.database.values import is_like, is_one_of, row_document, storable
from policysvc.service.hashing import HASH_PREFIX, KeyedHash, folded
from policysvc.service.ledger.entries import FROM_STATE
from policysvc.service.ledger.workspace import IS_DESCRIBED, locked
from policysvc.terraform.plan.model import Json

PROBABLY_GONE = "probably_gone"  # a mark beside the state, by which a search can filter too
FILTERS = {
    **dict.fromkeys(("name", "organization", "workspace", "type", "address", "run_id")),
    "state": (*(state.value for state in State), "lapsed", PROBABLY_GONE),
    "exact": ("true", "false"),
}
_REPEAT_SECONDS = 60

_PLACE = names.c["slot", "account", "region", "zone", "parent"]


@dataclass(frozen=True)
class Release:
    """A request to free the names that match a name or an address or, without either, all of a workspace's."""

    organization: str
    reason: str
    name: str | None = None
    workspace: str | None = None  # its name or its id
    type: str | None = None
    address: str | None = None  # of a resource, for a sensitive name that nobody remembers
    probably_gone: bool = False  # only the names that are marked so
    released_by: str | None = None  # counts only where several people share the caller's identity


def search(
    engine: sa.Engine,
    secret: bytes,
    reach: Reach,
    limit: int,
    offset: int = 0,
    owner: int | None = None,
    /,
    **filters: str,
) -> list[Json]:
    """Find names that contain the text, whole matches first. A sensitive name is found only by the whole of it.

    The other FILTERS match whole values in any letter case. In all of them, `*` stands for anything.
    """
    name = filters.get("name")
    is_whole = _is_named(name, secret) if name else sa.false()
    state = sa.case((names.c.expires_at <= Now(), "lapsed"), else_=names.c.state)
    run_at = sa.select(runs.c.created_at).where(runs.c.workspace == names.c.workspace, runs.c.run_id == names.c.run_id)
    seen_at = sa.case((names.c.run_id == FROM_STATE, workspaces.c.state_at), else_=run_at.scalar_subquery())
    query = (
        sa.select(
            names,
            workspaces.c.organization,
            workspaces.c.tfe_id,
            workspaces.c.name.label("workspace_name"),
            state.label("shown_state"),
            is_whole.label("is_whole"),
            seen_at.label("seen_at"),
        )
        .join_from(names, workspaces)
        .where(reach.over_workspaces())
    )
    query = query.where(IS_STILL_TAKEN, (names.c.state != State.RESERVED.value) | ~_is_outlasted())
    if name:
        is_part = is_like(names.c.name, f"*{folded(name)}*") & ~names.c.name.startswith(HASH_PREFIX)
        query = query.where(is_whole if filters.get("exact") == "true" else is_whole | is_part)
        query = query.order_by(is_whole.desc())
    if organization := filters.get("organization"):
        query = query.where(is_like(workspaces.c.organization, organization.lower()))
    if workspace := filters.get("workspace"):
        query = query.where(_is_workspace(workspace) | is_like(workspaces.c.name, workspace))
    if owner:
        query = query.where(names.c.workspace == owner)
    if address := filters.get("address"):
        query = query.where(names.c.address == storable(address))
    if filters.get("state") == PROBABLY_GONE:
        query, filters = query.where(names.c.probably_gone), filters | {"state": ""}
    texts = {"type": names.c.type, "run_id": names.c.run_id, "state": state}
    query = query.where(*(is_like(text, filters[key]) for key, text in texts.items() if filters.get(key)))
    query = query.order_by(names.c.name, workspaces.c.organization, workspaces.c.name, names.c.address, names.c.id)
    with engine.connect() as connection:
        return [_entry_document(row) for row in connection.execute(query.limit(limit).offset(offset))]


def owners(
    connection: sa.Connection, is_reached: Condition, organization: str, workspace: str | None
) -> dict[int, Any]:
    """Return the workspaces that a release means: the one with that id or name or, without one, all."""
    query = sa.select(*workspaces.c["id", "organization", "name", "tfe_id", "removed_at"], IS_DESCRIBED).where(
        is_reached, _in_organization(organization), _is_workspace(workspace) if workspace else sa.true()
    )
    rows = connection.execute(query).all()
    rows = [row for row in rows if row.tfe_id == workspace] or rows
    if workspace and len(rows) > 1:
        ids = ", ".join(sorted(row.tfe_id for row in rows))
        raise BadInput(f"Several workspaces have had that name. Give the id of the one you mean: {ids}.")
    return {row.id: row for row in rows}


def release(engine: sa.Engine, secret: bytes, actor: Identity, request: Release) -> list[Json]:
    """Free names, and return one record for each workspace that lost any."""
    is_whole = not (request.name or request.address or request.probably_gone)
    if (is_whole and request.type) or ((is_whole or request.address) and not request.workspace):
        raise BadInput("Give the name to release or, to release all that it holds, only a workspace.")
    organization = storable(request.organization.lower())
    is_reached = Reach(engine, actor.scopes(Right.ADMINISTER)).over_workspaces()
    released_by = request.released_by if actor.is_shared else actor.name
    with locked(engine, organization) as connection:
        chosen = owners(connection, is_reached, organization, request.workspace)
        deletion = names.delete().where(is_one_of(names.c.workspace, list(chosen)))
        if request.address:
            deletion = deletion.where(names.c.address == storable(request.address))
        if request.name:
            deletion = deletion.where(_is_named(request.name, secret))
        if request.probably_gone:
            deletion = deletion.where(names.c.probably_gone)
        if is_whole:
            connection.execute(runs.update().where(runs.c.workspace.in_(chosen)).values(creates=None, changes=None))
            released = workspaces.update().values(removed_at=Now(), project=None, tags=None)
            connection.execute(released.where(workspaces.c.id.in_(chosen)))
        if request.type:
            deletion = deletion.where(names.c.type == storable(request.type))
        gone = connection.execute(deletion.returning(names.c.workspace, names.c.name)).all()
        # A name that the state still holds comes back with the next sync.
        changed = workspaces.c.id.in_({row.workspace for row in gone})
        connection.execute(workspaces.update().where(changed).values(state_digest=None))

        is_sensitive = any(row.name.startswith(HASH_PREFIX) for row in gone)
        name = request.name and (MASK if is_sensitive else folded(request.name))
        name = name or (None if is_whole else f"(those of {request.address})" if request.address else "(probably gone)")
        common = {"organization": organization, "name": name, "reason": request.reason, "released_by": released_by}
        forgotten = {id: 0 for id, row in chosen.items() if is_whole and (row.is_described or not row.removed_at)}
        return [
            record_release(connection, actor, workspace=chosen[id].name, ledger_id=id, entries=count, **common)
            for id, count in sorted({**forgotten, **Counter(row.workspace for row in gone)}.items())
        ]


def just_released(engine: sa.Engine, actor: Identity, request: Release) -> list[Json]:
    """Return the actor's own record of this release, if it was a moment ago. It may be out of their reach since."""
    query = sa.select(releases).join(workspaces, workspaces.c.id == releases.c.ledger_id)
    query = query.where(_in_organization(request.organization), _is_workspace(request.workspace or "")).where(
        releases.c.released_at > Now() - _REPEAT_SECONDS,
        releases.c.released_by.is_not_distinct_from(None if actor.is_shared else actor.name),
        releases.c.reason == storable(request.reason),
        releases.c.name.in_([folded(request.name), MASK]) if request.name else sa.true(),
    )
    with engine.connect() as connection:
        return list(map(_release_document, connection.execute(query.order_by(releases.c.id.desc()).limit(1))))


def record_release(connection: sa.Connection, actor: Identity, **fields: Any) -> Json:
    values = {name: storable(value) if isinstance(value, str) else value for name, value in fields.items()}
    row = connection.execute(releases.insert().values(released_at=Now(), **values).returning(releases)).one()
    details = {"name": row.name, "entries": row.entries, "reason": row.reason}
    if actor.is_shared and row.released_by:
        details["claims_to_be"] = row.released_by
    record(connection, actor, Action.NAME_RELEASED, details, row.organization, row.workspace, row.ledger_id)
    return _release_document(row)


def past_releases(engine: sa.Engine, reach: Reach, limit: int, organization: str | None = None) -> list[Json]:
    """Return the records of releases, newest first."""
    query = sa.select(releases).order_by(releases.c.id.desc()).limit(limit)
    query = query.where(reach.over(releases.c.organization, releases.c.ledger_id))
    if organization:
        query = query.where(is_like(releases.c.organization, organization.lower()))
    with engine.connect() as connection:
        return [_release_document(row) for row in connection.execute(query)]


def _is_outlasted() -> sa.ColumnElement[bool]:
    """Match the reservations for which another run's, of the same resource, lasts longer and so stands in."""
    own, other = names.alias(), names.alias()
    same = (other.c[name] == own.c[name] for name in ("slot", "workspace", "address", "state", "account", "region"))
    theirs, ours = (
        sa.tuple_(sa.func.coalesce(each.c.expires_at, sys.float_info.max), each.c.id) for each in (other, own)
    )
    # Asked of each row, it would look so costly to PostgreSQL that any join seemed as good as another.
    outlasted = sa.select(own.c.id).filter_by(state=State.RESERVED.value).where(sa.exists().where(*same, theirs > ours))
    return names.c.id.in_(outlasted)


def _is_named(name: str, secret: bytes) -> sa.ColumnElement[bool]:
    return names.c.name.in_([folded(name), KeyedHash(secret)(folded(name))])


def _in_organization(organization: str) -> sa.ColumnElement[bool]:
    return workspaces.c.organization == storable(organization.lower())


def _is_workspace(name_or_id: str) -> sa.ColumnElement[bool]:
    text = storable(name_or_id)
    return (workspaces.c.tfe_id == text) | (sa.func.lower(workspaces.c.name) == text.lower())


def _entry_document(row: Any) -> Json:
    scope = {"account": "" if row.account == ANY_PARTITION.text else row.account, "region": row.region}
    return {
        **row_document(row, "organization", "type", "address", "run_id", "seen_at", "expires_at"),
        "workspace": row.workspace_name,
        "workspace_id": row.tfe_id,
        "ledger_id": row.workspace,
        "name": shown(row.name),
        **{part: None if is_placeholder(text) else shown(text) for part, text in scope.items()},
        "state": row.shown_state,
        "probably_gone": bool(row.probably_gone),
        "unique_across": [part for part, text in scope.items() if not text],
        "exact": bool(row.is_whole),
    }


def _release_document(row: Any) -> Json:
    return row_document(
        row, "id", "released_at", "organization", "workspace", "name", "entries", "released_by", "reason"
    )


def shown(stored: str) -> str | None:
    return MASK if stored.startswith(HASH_PREFIX) else stored or None


def managed_twice(connection: sa.Connection, is_own: sa.ColumnElement[bool]) -> list[Json]:
    """List the names that several workspaces hold, one of which `is_own`. The others are counted in `hidden`."""
    current = sa.select(workspaces.c.id).where(workspaces.c.removed_at.is_(None)).correlate(None)
    held = (names.c.state == State.HELD.value, (names.c.workspace + 0).in_(current))
    # The index alone answers this, and leaves few rows to read.
    crowded = sa.select(names.c.slot).group_by(names.c.slot).having(sa.func.count() > 1).correlate(None)
    contested = (
        sa.select(*_PLACE)
        .where(names.c.slot.in_(crowded), *held)
        .group_by(*_PLACE)
        .having(sa.func.min(names.c.workspace) != sa.func.max(names.c.workspace))
        .subquery()
    )
    query = (
        sa.select(names, workspaces.c.organization, workspaces.c.name.label("holder"), is_own.label("is_own"))
        .join_from(contested, names, sa.and_(*(part == contested.c[part.name] for part in _PLACE)))
        .join(workspaces)
        .where(*held)
        .order_by(*_PLACE, workspaces.c.name, names.c.address)
    )
    places = (list(rivals) for _, rivals in groupby(connection.execute(query), lambda row: (row.slot, *_scope(row))))
    found = (
        _shared_document(rivals) for rivals in places if any(row.is_own for row in rivals) and _is_one_object(rivals)
    )
    return sorted(found, key=lambda each: (each["name"] or "", each["type"]))


def _scope(row: Any) -> tuple[str, ...]:
    return row.account, row.region, row.zone, row.parent


def _is_one_object(rivals: Sequence[Any]) -> bool:
    contents = {row.content for row in rivals}
    # Some write one value on purpose. A plan's content and a state's cannot be compared here.
    from_plans = {content for content in contents if content and content.startswith(HASH_PREFIX)}
    differ = None in contents or len(from_plans) > 1 or len(contents - from_plans) > 1
    return differ and all(decode_part(part).kind in (PartKind.KNOWN, PartKind.DEFAULT) for part in _scope(rivals[0]))


def _shared_document(rivals: Sequence[Any]) -> Json:
    own = [row for row in rivals if row.is_own]
    return {
        "name": shown(own[0].name),
        "type": own[0].type,
        "holders": [
            {
                "organization": row.organization,
                "workspace": row.holder,
                "ledger_id": row.workspace,
                "address": row.address,
            }
            for row in own
        ],
        "hidden": len({row.workspace for row in rivals if not row.is_own}),
    }
