"""The record of who did what. It only grows, and each event is written in the transaction of its deed."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from policysvc.service.access.identity import Identity
from policysvc.service.access.reach import Reach, is_of_workspace
from policysvc.service.database.access_tables import audit
from policysvc.service.database.engine import Now
from policysvc.service.database.tables import outbox
from policysvc.service.database.values import is_like, storable, utc_text
from policysvc.terraform.plan.model import Json

FILTERS = ("actor", "action", "organization", "workspace")
_BATCH = 1000


class Action(StrEnum):
    APPROVAL_REQUESTED = "approval.requested"
    APPROVAL_GIVEN = "approval.given"
    APPROVAL_SPENT = "approval.spent"
    APPROVAL_WITHDRAWN = "approval.withdrawn"
    RUN_QUEUED = "run.queued"
    NAME_RELEASED = "name.released"
    STATE_IMPORTED = "state.imported"
    ORGANIZATION_RENAMED = "organization.renamed"
    TOKEN_CREATED = "token.created"
    TOKEN_REVOKED = "token.revoked"
    SIGNED_IN = "signed_in"
    SYNC_REQUESTED = "sync.requested"
    SYNC_ENDED = "sync.ended"
    REPLAY_STARTED = "replay.started"
    POLICY_LOADED = "policy.loaded"
    POLICY_PUBLISHED = "policy.published"
    POLICY_REFUSED = "policy.refused"
    DATABASE_RESTORED = "database.restored"
    KEY_RESET = "key.reset"


_TOLD_TO_RECEIVERS = (Action.APPROVAL_REQUESTED, Action.APPROVAL_GIVEN, Action.SYNC_ENDED, Action.POLICY_REFUSED)


def record(
    connection: sa.Connection,
    actor: Identity,
    action: Action,
    details: Mapping[str, Any],
    organization: str | None = None,
    workspace: str | None = None,
    ledger_id: int | None = None,
) -> None:
    event = audit.insert().values(
        at=Now(),
        actor=storable(actor.name),
        actor_kind=actor.kind.value,
        action=action.value,
        organization=organization and storable(organization.lower()),
        workspace=workspace and storable(workspace),
        ledger_id=ledger_id,
        details=dict(details),
    )
    id = connection.scalar(event.returning(audit.c.id))
    if action in _TOLD_TO_RECEIVERS:
        connection.execute(outbox.insert().values(event=id, created_at=Now()))


class Audit:
    """Filters match whole values in any letter case, and `*` stands for anything."""

    def __init__(self, engine: sa.Engine, reach: Reach, filters: Mapping[str, str]) -> None:
        self._engine = engine
        conditions = (
            is_of_workspace(audit, filters[name]) if name == "workspace" else is_like(audit.c[name], filters[name])
            for name in FILTERS
            if filters.get(name)
        )
        shown = (column for column in audit.c if column is not audit.c.ledger_id)
        self._query = sa.select(*shown).where(reach.over(audit.c.organization, audit.c.ledger_id), *conditions)

    def newest(self, limit: int, before: int | None = None) -> list[Json]:
        query = self._query if before is None else self._query.where(audit.c.id < before)
        return self._events(query.order_by(audit.c.id.desc()).limit(limit))

    def oldest_first(self) -> Iterator[Json]:
        """A slow reader holds no connection."""
        after = 0
        while events := self._events(self._query.where(audit.c.id > after).order_by(audit.c.id).limit(_BATCH)):
            yield from events
            after = events[-1]["id"]

    def _events(self, query: sa.Select[Any]) -> list[Json]:
        with self._engine.connect() as connection:
            return [row._asdict() | {"at": utc_text(row.at)} for row in connection.execute(query)]
