"""What a failed run or an audit event is told as. All of it is on a report or in the audit, so it holds no secret."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from policysvc.render.report_json import from_json
from policysvc.render.summary import by_cause, counted, first_few, summary_line
from policysvc.service.access.audit import Action
from policysvc.service.database.tables import approvals, audit, reports, runs
from policysvc.service.messages.receivers import MessageKind

_MAX_CAUSES = 5
_INERT = re.compile(r"[A-Za-z0-9]+(?:[-_/][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Notice:
    kind: MessageKind
    heading: str
    lines: Sequence[str]  # may hold users' text
    path: str | None = None  # of the page that says more
    organization: str | None = None
    workspace: str | None = None
    ledger_id: int | None = None

    @property
    def title(self) -> str:
        """The heading, with names only if they cannot be markup: Teams reads a title as Markdown, unescaped."""
        place = "/".join(filter(None, (self.organization, self.workspace)))
        return f"{self.heading}: {place}" if len(place) <= 100 and _INERT.fullmatch(place) else self.heading


def of_run(connection: sa.Connection, id: str) -> Notice | None:
    query = sa.select(runs, reports.c.report).outerjoin(reports).where(runs.c.id == id)
    run = connection.execute(query).first()
    if run is None or _repeats_a_failure(connection, run):
        return None
    about = f"reports/{run.report_key}", run.organization, run.workspace, run.ledger_id
    if run.error:
        effect = ["The task is advisory, so this did not stop the run."] * run.advisory
        lines = [f"{_run_in_words(run)} could not be judged.", run.error, *effect]
        return Notice(MessageKind.NOT_JUDGED, "Run not judged", lines, *about)
    if run.advisory or run.speculative or run.stage == "post_apply" or not run.report:
        return None
    report = from_json(json.loads(run.report))
    causes = (f"{each.finding.rule}: {each.headline}" for each in by_cause(f for f in report.findings if f.blocks))
    lines = [f"{_run_in_words(run)} is blocked.", summary_line(report), *first_few(causes, _MAX_CAUSES)]
    return Notice(MessageKind.BLOCKED, "Run blocked", lines, *about)


def of_event(connection: sa.Connection, id: int) -> Notice | None:
    event = connection.execute(sa.select(audit).where(audit.c.id == id)).one()
    details = event.details
    if event.action == Action.POLICY_REFUSED:
        lines = ["The policies did not reload.", details["cause"]]
        return Notice(MessageKind.RELOAD_FAILED, "Reload failed", lines, "audit")
    if event.action == Action.SYNC_ENDED:
        if details["error"] in (None, _previous_sync_error(connection, event)):
            return None
        lines = [f"The sync of {event.organization} failed, so the ledger may lack some names.", details["error"]]
        return Notice(MessageKind.SYNC_FAILED, "Sync failed", lines, "workspaces", event.organization)
    if event.action == Action.APPROVAL_REQUESTED:
        kind, heading, check = MessageKind.APPROVAL_REQUESTED, "Approval requested", details["check"]
        lines = [f"Asked by {event.actor}: {details['reason']}"]
    else:
        kind, heading = MessageKind.APPROVAL_GIVEN, "Approval given"
        check = connection.scalar(sa.select(approvals.c.run).where(approvals.c.id == details["approval"]))
        extent = f"It covers {counted(len(details['findings']), 'finding')} in one new run"
        lines = [f"Approved by {event.actor}: {details['reason']}", f"{extent}, until {details['expires_at']}."]
    run = connection.execute(sa.select(runs).where(runs.c.id == check)).first()
    if run is None:
        return None
    about = f"reports/{run.report_key}", run.organization, run.workspace, run.ledger_id
    return Notice(kind, heading, [f"{_run_in_words(run)} failed.", *lines], *about)


def _run_in_words(run: Any) -> str:
    starter = f", started by {run.created_by}," if run.created_by else ""
    return f"Run {run.run_id} of {run.organization}/{run.workspace}{starter}"


def _repeats_a_failure(connection: sa.Connection, run: Any) -> bool:
    """Whether the same plan failed this run's last check too, as when a pipeline retries."""
    same = ("ledger_id", "stage", "plan_digest", "error", "speculative", "advisory")
    earlier = sa.select(runs.c.status).where(
        runs.c.run_id == run.run_id,
        runs.c.created_at < run.created_at,
        *(runs.c[name].is_not_distinct_from(getattr(run, name)) for name in same),
    )
    return bool(connection.scalar(earlier.order_by(runs.c.created_at.desc()).limit(1)) == "failed")


def _previous_sync_error(connection: sa.Connection, event: Any) -> str | None:
    """Return the error of the sync before. Syncs are retried often, and one message for each cause is enough."""
    earlier = sa.select(audit.c.details).where(
        audit.c.action == event.action, audit.c.organization == event.organization, audit.c.id < event.id
    )
    error: str | None = (connection.scalar(earlier.order_by(audit.c.id.desc()).limit(1)) or {}).get("error")
    return error
