"""The names that several workspaces manage."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.keys.model import PartKind, decode_part
from policysvc.inventory.views.estate import State
from policysvc.service.database.ledger_tables import names, workspaces
from policysvc.service.ledger.hashing import HASH_PREFIX
from policysvc.service.ledger.operating import shown
from policysvc.terraform.plan.model import Json

_PLACE = names.c["slot", "account", "region", "zone", "parent"]


def managed_twice(connection: sa.Connection, is_own: sa.ColumnElement[bool]) -> list[Json]:
    """Those of which a workspace that `is_own` holds one. Other holders are counted in `hidden`."""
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
    found = (_document(rivals) for rivals in places if any(row.is_own for row in rivals) and _is_one_object(rivals))
    return sorted(found, key=lambda each: (each["name"] or "", each["type"]))


def _scope(row: Any) -> tuple[str, ...]:
    return row.account, row.region, row.zone, row.parent


def _is_one_object(rivals: Sequence[Any]) -> bool:
    contents = {row.content for row in rivals}
    # Some write one value on purpose. A plan's content and a state's cannot be compared here.
    from_plans = {content for content in contents if content and content.startswith(HASH_PREFIX)}
    differ = None in contents or len(from_plans) > 1 or len(contents - from_plans) > 1
    return differ and all(decode_part(part).kind in (PartKind.KNOWN, PartKind.DEFAULT) for part in _scope(rivals[0]))


def _document(rivals: Sequence[Any]) -> Json:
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
