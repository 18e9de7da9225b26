"""Looks up one plan's names in the other workspaces of its organization."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from policysvc.inventory.keys.model import Claim
from policysvc.inventory.views.estate import Holder, Named, State, holders_section
from policysvc.model.run import Run
from policysvc.service.database.engine import database_time
from policysvc.service.database.ledger_tables import IS_STILL_TAKEN, names, runs, workspaces
from policysvc.service.database.values import utc_text
from policysvc.service.ledger.claims import PlanClaims
from policysvc.service.ledger.entries import Entry
from policysvc.service.ledger.events import WorkspaceKey
from policysvc.service.ledger.naming import is_workspace
from policysvc.service.ledger.workspace import ENTRY_COLUMNS
from policysvc.terraform.plan.model import Json

_SLOTS_PER_QUERY = 2000


class _Found(NamedTuple):
    workspace: str
    is_own: bool
    order: int  # of a reservation's run
    entry: Entry


def has_neighbours(connection: sa.Connection, asker: WorkspaceKey) -> bool:
    others = sa.exists().where(workspaces.c.organization == asker.organization, ~is_workspace(asker))
    return bool(connection.scalar(sa.select(others)))


def find_holders(
    connection: sa.Connection, asker: WorkspaceKey, claims: PlanClaims, wanted: Sequence[Named]
) -> dict[str, list[Json]]:
    now = database_time(connection)
    slots = list({slot for named in wanted if named.is_live for slot in claims.slots(named.claim)})
    turn = sa.select(runs.c.id).where(runs.c.workspace == names.c.workspace, runs.c.run_id == names.c.run_id)
    # The organization is compared below: a condition on it here could lead the planner off the index of slots.
    query = (
        sa.select(
            *workspaces.c["organization", "name", "tfe_id", "name_lost", "project", "tags"],
            is_workspace(asker),
            sa.case((names.c.state == State.RESERVED.value, turn.scalar_subquery())),
            *ENTRY_COLUMNS,
        )
        .join_from(names, workspaces)
        .where(names.c.slot.in_(sa.bindparam("slots", expanding=True)), IS_STILL_TAKEN)
    )
    found = defaultdict(list)
    for start in range(0, len(slots), _SLOTS_PER_QUERY):
        rows = connection.execute(query, {"slots": slots[start : start + _SLOTS_PER_QUERY]})
        for organization, name, tfe_id, name_lost, project, tags, is_own, order, *columns in rows:
            if organization == asker.organization:
                holder = Run(organization, None if name_lost else name, project=project, tags=tags)
                workspace = f"{name} [{tfe_id}]" if name_lost else name
                entry = claims.mapped(Entry._make(columns), holder)
                found[entry.slot].append(_Found(workspace, bool(is_own), order or 0, entry))

    def namesakes(claim: Claim) -> list[Holder]:
        return [
            Holder(
                workspace,
                entry.run_id,
                entry.address,
                State(entry.state),
                entry.has_lapsed(now),
                claims.recognized(entry.scope, claim),
                entry.shared_by_design,
                utc_text(entry.expires_at) if entry.state == State.DELETED and entry.expires_at else None,
                claims.writes_the_same(claim, entry.content),
                entry.probably_gone,
            )
            for workspace, entry in _rivals([each for slot in claims.slots(claim) for each in found.get(slot, ())], now)
        ]

    return holders_section(wanted, namesakes)


def _rivals(found: Sequence[_Found], now: float) -> list[tuple[str, Entry]]:
    """Choose the entries that count against us. A run let through beside our reservation counts once it applies."""
    ours = [each for each in found if each.is_own and each.order and not each.entry.has_lapsed(now)]

    def counts(other: _Found) -> bool:
        if other.is_own:
            return other.entry.state == State.DELETED  # the cloud keeps the name from its own workspace too
        is_waiting = other.entry.state == State.RESERVED and other.entry.expires_at is not None
        return not (is_waiting and any(each.order < other.order for each in ours))

    # Of several runs' reservations for one resource, the one that lasts longest stands for all.
    by_expiry = sorted(filter(counts, found), key=lambda each: each.entry.expires_at or math.inf)
    last = {(each.workspace, each.entry.address, each.entry.state, each.entry.parts): each for each in by_expiry}
    return [(each.workspace, each.entry) for each in last.values()]
