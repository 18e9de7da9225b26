"""The record of who did what. It only grows, and each event is written in the transaction of its deed."""

from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from policysvc.policy.configuration.config import matches
from policysvc.service.access.identity import Identity, Kind, Right, scope_of
from policysvc.service.access.reach import Condition, Reach, is_of_workspace
from policysvc.service.access.times import PERIOD, is_in_period
from policysvc.service.database.engine import Now
from policysvc.service.database.tables import audit, outbox, tokens
from policysvc.service.database.values import is_like, is_one_of, storable, utc_text
from policysvc.terraform.plan.model import Json

FILTERS = ("actor", "action", "organization", "workspace", "token", *PERIOD)
_BATCH = 1000


class Action(StrEnum):
    APPROVAL_REQUESTED = "approval.requested"
    APPROVAL_GIVEN = "approval.given"
    APPROVAL_SPENT = "approval.spent"
    APPROVAL_WITHDRAWN = "approval.withdrawn"
    RUN_QUEUED = "run.queued"
    RUN_RECORDED = "run.recorded"
    RUN_FINISHED = "run.finished"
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
    """The events that one reader may see. Filters match whole values in any case, and `*` stands for anything."""

    def __init__(self, engine: sa.Engine, reader: Identity, filters: Mapping[str, str]) -> None:
        self._engine = engine
        visible = Reach(engine, reader.scopes(Right.READ)).over(audit.c.organization, audit.c.ledger_id)
        if reader.may(Right.ADMINISTER) and not reader.may_everywhere(Right.READ):
            visible |= self._is_about_token(lambda token: reader.administers(scope_of(token)))
        conditions = (
            self._condition(name, filters[name]) for name in FILTERS if filters.get(name) and name not in PERIOD
        )
        self._query = sa.select(audit).where(visible, *conditions, *is_in_period(audit.c.at, filters))

    def newest(self, limit: int, before: int | None = None) -> list[Json]:
        query = self._query if before is None else self._query.where(audit.c.id < before)
        return self._events(query.order_by(audit.c.id.desc()).limit(limit))

    def oldest_first(self) -> Iterator[Json]:
        """Yield every event, in batches, so that a slow reader holds no connection."""
        after = 0
        while events := self._events(self._query.where(audit.c.id > after).order_by(audit.c.id).limit(_BATCH)):
            yield from events
            after = events[-1]["id"]

    def _condition(self, name: str, value: str) -> Condition:
        if name == "token":
            return self._is_of_token(value.strip())
        return is_of_workspace(audit, value) if name == "workspace" else is_like(audit.c[name], value)

    def _is_of_token(self, name_or_id: str) -> Condition:
        """Match what a token did, and what was done to it. Several tokens may have had one name in turn."""
        with self._engine.connect() as connection:
            token = connection.execute(tokens.select().filter_by(id=storable(name_or_id))).first()
        is_by_it = audit.c.actor_kind == Kind.TOKEN.value
        if token is None:
            is_about_it = self._is_about_token(lambda each: matches(name_or_id.lower(), each["name"].lower()))
            return is_about_it | (is_by_it & is_like(audit.c.actor, name_or_id))
        is_by_it &= (audit.c.actor == token.name) & (audit.c.at >= token.created_at)
        is_by_it = sa.and_(is_by_it, *(audit.c.at <= end for end in (token.revoked_at, token.expires_at) if end))
        return self._is_about_token(lambda each: each["id"] == token.id) | is_by_it

    def _is_about_token(self, is_chosen: Callable[[Json], bool]) -> Condition:
        is_of_tokens = audit.c.action.in_([Action.TOKEN_CREATED.value, Action.TOKEN_REVOKED.value])
        with self._engine.connect() as connection:
            events = connection.execute(sa.select(audit.c.id, audit.c.details).where(is_of_tokens))
            return is_one_of(audit.c.id, [event.id for event in events if is_chosen(event.details)])

    def _events(self, query: sa.Select[Any]) -> list[Json]:
        with self._engine.connect() as connection:
            return [row._asdict() | {"at": utc_text(row.at)} for row in connection.execute(query)]
