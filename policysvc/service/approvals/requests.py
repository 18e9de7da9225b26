"""Requests for an approval. Each is an audit event, from which a message goes to the approvers."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity
from policysvc.service.database.access_tables import audit
from policysvc.service.database.engine import Now, exclusive
from policysvc.service.database.values import storable

MAX_REASON = 300
_STANDS_SECONDS = 86_400


def request_approval(engine: sa.Engine, asker: Identity, run: Mapping[str, Any], reason: str) -> None:
    """Does nothing while a request stands, so neither a double click nor a stranger with the link floods anyone."""
    reason = " ".join(reason.split())
    if not reason or len(reason) > MAX_REASON:
        raise BadInput(f"Give a reason, of at most {MAX_REASON} characters.")
    details = {"check": run["id"], "run_id": run["run_id"], "reason": storable(reason)}
    whose = run["organization"], run["workspace"], run["ledger_id"]
    with exclusive(engine, f"approval request {run['id']}") as connection:
        if not standing_request(connection, run):
            record(connection, asker, Action.APPROVAL_REQUESTED, details, *whose)


def standing_request(connection: sa.Connection, run: Mapping[str, Any]) -> Any:
    """The event, if someone asked about this check in the last day."""
    recent = sa.select(audit).where(
        audit.c.ledger_id == run["ledger_id"],
        audit.c.action == Action.APPROVAL_REQUESTED,
        audit.c.at > Now() - _STANDS_SECONDS,
    )
    return next((event for event in connection.execute(recent).all() if event.details["check"] == run["id"]), None)
