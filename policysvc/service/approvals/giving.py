"""Gives, lists and withdraws approvals."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.report import Finding, Level
from policysvc.render.report_json import from_json
from policysvc.render.summary import first_few
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Forbidden, Identity, NotFound, Right
from policysvc.service.access.reach import Reach, is_of_workspace
from policysvc.service.access.times import read_expiry
from policysvc.service.approvals.asking import why_not_approvable
from policysvc.service.approvals.states import STATE, STATES
from policysvc.service.database.engine import Now, database_time, exclusive
from policysvc.service.database.tables import approvals, reports, runs
from policysvc.service.database.values import is_like, row_document, storable
from policysvc.service.ledger.naming import of_workspace_called
from policysvc.terraform.plan.model import Json

FILTERS = {"organization": None, "workspace": None, "state": STATES, "run_id": None}
DEFAULT_EXPIRY = "24h"
_MAX_DAYS = 30
_IS_OF_TFE_RUN = ((runs.c.kind == "run_task") & runs.c.speculative.is_not(True)).label("is_of_tfe_run")
_ALL = sa.select(approvals, STATE, runs.c.report_key, _IS_OF_TFE_RUN).outerjoin(runs, runs.c.id == approvals.c.run)


class NotApprovable(CannotJudge, code="not_approvable", status=409):
    """The run, finding or approval is not in a state that allows this."""


@dataclass(frozen=True)
class ApprovalRequest:
    run_id: str  # or the id of one check of it, as /v1/runs lists them
    reason: str
    findings: Sequence[str] | None = None  # all that block
    expires: str | None = None
    organization: str | None = None
    workspace: str | None = None


class Approvals:
    """The approvals that one caller may see and give."""

    def __init__(self, engine: sa.Engine, caller: Identity) -> None:
        self._engine = engine
        self._caller = caller
        self._readable = Reach(engine, caller.scopes(Right.READ))
        self._approvable = Reach(engine, caller.scopes(Right.APPROVE))

    def give(self, request: ApprovalRequest) -> Json:
        run = self.failed_run(request.run_id, request.organization, request.workspace)
        chosen = _chosen(from_json(json.loads(run.report)).findings, request.findings)
        if unseen := [finding for finding in chosen if finding.id not in run.changes]:
            raise NotApprovable(why_not_approvable(unseen))
        id, organization = f"apr-{secrets.token_hex(8)}", run.organization.lower()
        with exclusive(self._engine, f"approvals {organization}") as connection:
            now = database_time(connection)
            expires_at = read_expiry(DEFAULT_EXPIRY if request.expires is None else request.expires, now)
            if expires_at > now + _MAX_DAYS * 86_400:
                raise BadInput(f"An approval lasts {_MAX_DAYS} days at most. For longer, write a waiver.")
            findings = [_stored(finding, run.changes) for finding in _not_yet_approved(connection, run, chosen)]
            new = approvals.insert().values(
                id=id,
                organization=organization,
                workspace=run.workspace,
                workspace_id=run.workspace_id,
                ledger_id=run.ledger_id,
                run=run.id,
                run_id=run.run_id,
                findings=findings,
                reason=storable(" ".join(request.reason.split())),
                approved_by=self._caller.name,
                created_at=now,
                expires_at=expires_at,
            )
            connection.execute(new)
            return self._note(connection, Action.APPROVAL_GIVEN, id, "reason", "expires_at", "findings")

    def failed_run(self, run_id: str, organization: str | None = None, workspace: str | None = None) -> Any:
        """Return the run's latest check, with its report. Raises unless the caller may approve something of it."""
        run = self._latest_check(storable(run_id.strip()), organization, workspace)
        self._approvable.require(run.organization, run.ledger_id, run.workspace)
        if run.status != "failed":
            raise NotApprovable(f"Run {run.run_id} {'passed' if run.status == 'passed' else 'has no verdict yet'}.")
        if run.error:
            raise NotApprovable("This run could not be judged, so nobody knows what an approval would let through.")
        if run.changes is None:
            raise NotApprovable("This run was judged before the service had approvals. Start it again.")
        if run.ledger_id is None:
            raise NotApprovable("Several workspaces have had this name, and the run may be of any. Start it again.")
        if self._caller.is_called(run.created_by) or self._caller.is_called(run.recorded_by):
            raise Forbidden("This run is your own. Ask another approver.")
        return run

    def withdraw(self, id: str) -> Json:
        """Withdraw an approval, even from the later stages of a run that spent it. Repeating this does no harm."""
        self.to_act_on(id)
        withdrawal = approvals.update().where(approvals.c.id == id, approvals.c.withdrawn_at.is_(None))
        with self._engine.begin() as connection:
            if connection.execute(withdrawal.values(withdrawn_at=Now(), withdrawn_by=self._caller.name)).rowcount:
                self._note(connection, Action.APPROVAL_WITHDRAWN, id)
        return self.get(id)

    def to_act_on(self, id: str) -> Json:
        approval = self.get(id)
        self._approvable.require(approval["organization"], approval["ledger_id"], approval["workspace"])
        return approval

    def get(self, id: str) -> Json:
        for approval in self._find(_ALL.where(approvals.c.id == storable(id))):
            return approval
        raise NotFound("There is no such approval. `policysvc approvals list` shows them.")

    def newest(self, filters: Mapping[str, str], limit: int, after: str | None = None) -> list[Json]:
        """Return a page of approvals, newest first. `after` is the id of the last one of the page before."""
        columns = {name: STATE if name == "state" else approvals.c[name] for name in FILTERS if name != "workspace"}
        query = _ALL.where(*(is_like(column, filters[name]) for name, column in columns.items() if filters.get(name)))
        if workspace := filters.get("workspace"):
            query = query.where(is_of_workspace(approvals, workspace))
        if after:
            last = approvals.alias()
            created_at = sa.select(last.c.created_at).where(last.c.id == after).scalar_subquery()
            position = sa.tuple_(approvals.c.created_at, approvals.c.id)
            query = query.where(position < sa.tuple_(created_at, sa.literal(after)))
        return self._find(query.order_by(approvals.c.created_at.desc(), approvals.c.id.desc()).limit(limit))

    def of_change(self, check_id: str) -> list[Json]:
        """Return a check's approvals, and other checks' open ones, cut down to the changes that this check has too."""
        with self._engine.connect() as connection:
            check = connection.execute(
                sa.select(runs.c.ledger_id, reports.c.changes).join(reports).where(runs.c.id == check_id)
            ).first()
            if check is None:
                return []
            is_near = (approvals.c.run == check_id) | ((approvals.c.ledger_id == check.ledger_id) & (STATE == "open"))
            visible = self._readable.over(approvals.c.organization, approvals.c.ledger_id)
            rows = connection.execute(_ALL.where(is_near, visible).order_by(approvals.c.created_at)).all()
        changes = check.changes or {}
        return [
            _document(row) | {"findings": same, "is_of_this_check": row.run == check_id}
            for row in rows
            if (same := [each for each in row.findings if changes.get(each["id"]) == each["changes"]])
        ]

    def set_queued_run(self, id: str, old: str | None, new: str | None) -> bool:
        """Set the approval's queued run to `new` if it is `old`, and return whether it was."""
        update = approvals.update().filter_by(id=id, queued_run=old).values(queued_run=new)
        with self._engine.begin() as connection:
            return bool(connection.execute(update).rowcount)

    def _find(self, query: sa.Select[Any]) -> list[Json]:
        visible = self._readable.over(approvals.c.organization, approvals.c.ledger_id)
        with self._engine.connect() as connection:
            return list(map(_document, connection.execute(query.where(visible))))

    def _latest_check(self, run_id: str, organization: str | None, workspace: str | None) -> Any:
        query = sa.select(runs.c.id, runs.c.organization, runs.c.workspace, runs.c.ledger_id).where(
            (runs.c.id == run_id) | (runs.c.run_id == run_id),
            runs.c.stage != "post_apply",
            self._readable.over(runs.c.organization, runs.c.ledger_id),
        )
        with self._engine.connect() as connection:
            checks = of_workspace_called(connection, query.order_by(runs.c.created_at.desc()), organization, workspace)
            if not checks:
                raise NotFound(f"There is no run {run_id} in your scope that awaits an apply. /v1/runs lists the runs.")
            places = {each.ledger_id: f"{each.organization}/{each.workspace}".lower() for each in checks}
            if len(places) > 1:
                listed = ", ".join(first_few(sorted(places.values()), 3))
                raise BadInput(
                    f"Several workspaces have a run {run_id}: {listed}. Give the organization and workspace."
                )
            whole = sa.select(runs, reports.c.report, reports.c.changes).outerjoin(reports)
            return connection.execute(whole.where(runs.c.id == checks[0].id)).one()

    def _note(self, connection: sa.Connection, action: Action, id: str, *fields: str) -> Json:
        approval = _document(connection.execute(_ALL.where(approvals.c.id == id)).one())
        details = {"approval": id, **{field: approval[field] for field in ("run_id", *fields)}}
        whose = approval["organization"], approval["workspace"], approval["ledger_id"]
        record(connection, self._caller, action, details, *whose)
        return approval


def why_hard_mandatory(findings: Iterable[Finding]) -> str | None:
    """Return the reason to refuse an approval, if any of the findings is hard-mandatory."""
    if hard := sorted({each.rule for each in findings if each.blocks and each.level is Level.HARD_MANDATORY}):
        return f"A hard-mandatory finding cannot be approved. Mend {', '.join(first_few(hard, 5))} first."
    return None


def _chosen(findings: Sequence[Finding], ids: Collection[str] | None) -> list[Finding]:
    blocking = {finding.id: finding for finding in findings if finding.blocks}
    if unknown := sorted(set(ids or ()) - blocking.keys()):
        raise BadInput(f"No finding with the id {unknown[0][:40]!r} blocks this run. Its JSON report has the ids.")
    chosen = list(blocking.values()) if ids is None else [blocking[id] for id in dict.fromkeys(ids)]
    if reason := why_hard_mandatory(chosen):
        raise NotApprovable(reason)
    return chosen


def _not_yet_approved(connection: sa.Connection, run: Any, chosen: Sequence[Finding]) -> list[Finding]:
    """Drop the findings that an open approval covers, since two of one change would let two runs through."""
    waiting = sa.select(approvals).where(approvals.c.ledger_id == run.ledger_id, STATE == "open")
    covering = {(each["id"], each["changes"]): row for row in connection.execute(waiting) for each in row.findings}
    found = [covering.get((finding.id, run.changes[finding.id])) for finding in chosen]
    if all(found) and (row := found[0]):
        raise NotApprovable(f"{row.approved_by} has approved this change already ({row.id}). Start a new run.")
    return [finding for finding, row in zip(chosen, found, strict=True) if row is None]


def _stored(finding: Finding, changes: Mapping[str, str]) -> Json:
    shown = {"id": finding.id, "rule": finding.rule, "addresses": finding.addresses, "message": finding.message}
    return shown | {"changes": changes[finding.id]}


def _document(row: Any) -> Json:
    texts = ("id", "state", "organization", "workspace", "run_id", "reason", "approved_by", "spent_by", "withdrawn_by")
    times = ("created_at", "expires_at", "spent_at", "withdrawn_at")
    return {
        **row_document(row, *texts, *times, "ledger_id", "report_key", "is_of_tfe_run"),
        "findings": [{key: value for key, value in each.items() if key != "changes"} for each in row.findings],
        "queued_run": row.queued_run or None,
    }
