"""How the owner of a failed run asks for an approval. A request is an audit event, which approvers are told of."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.model.report import Finding, Report
from policysvc.model.run import Run
from policysvc.render.summary import first_few
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity
from policysvc.service.database.engine import Now, exclusive
from policysvc.service.database.tables import audit
from policysvc.service.database.values import storable

MAX_REASON = 300
_STANDS_SECONDS = 86_400


def how_to_ask(report: Report, run: Run, id: str, public_url: str | None, approvable: Collection[str]) -> str | None:
    """Return advice on asking for an approval, or None if one would not help. `id` must mean this plan alone."""
    blocking = [finding for finding in report.findings if finding.blocks]
    is_stopped = blocking and run.stage != "post_apply" and not run.task_is_advisory
    if not is_stopped or not all(finding.id in approvable for finding in blocking):
        return None
    command = ["policysvc", "approve", id, "--reason", "TEXT"]
    if public_url:
        command += ["--url", public_url]
    return f"To let this change through once, ask an approver to open the report, or to run: {shlex.join(command)}"


def why_not_approvable(findings: Iterable[Finding]) -> str:
    addresses = sorted({address for finding in findings for address in finding.addresses or ("the plan",)})
    return (
        f"No approval can cover {', '.join(first_few(addresses, 3))}: a value is not known until apply, and "
        "policysvc cannot see all that it is made from. Check the plan again with its whole source (--source), "
        "or write a waiver."
    )


def request_approval(engine: sa.Engine, asker: Identity, run: Mapping[str, Any], reason: str) -> None:
    """Record a request, unless one stands: neither a double click nor a stranger with the link may flood anyone."""
    reason = " ".join(reason.split())
    if not reason or len(reason) > MAX_REASON:
        raise BadInput(f"Give a reason, of at most {MAX_REASON} characters.")
    details = {"check": run["id"], "run_id": run["run_id"], "reason": storable(reason)}
    whose = run["organization"], run["workspace"], run["ledger_id"]
    with exclusive(engine, f"approval request {run['id']}") as connection:
        if not standing_request(connection, run):
            record(connection, asker, Action.APPROVAL_REQUESTED, details, *whose)


def standing_request(connection: sa.Connection, run: Mapping[str, Any]) -> Any:
    """Return the event, if someone asked about this check in the last day."""
    recent = sa.select(audit).where(
        audit.c.ledger_id == run["ledger_id"],
        audit.c.action == Action.APPROVAL_REQUESTED,
        audit.c.at > Now() - _STANDS_SECONDS,
    )
    return next((event for event in connection.execute(recent).all() if event.details["check"] == run["id"]), None)
