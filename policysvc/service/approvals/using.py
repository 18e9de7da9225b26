"""Applies a workspace's approvals to one run's findings, and spends them if the run passes."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from policysvc.model.report import BUILTIN, ApprovalNote, Report, in_order
from policysvc.model.run import Run
from policysvc.pipeline import Checked
from policysvc.policy.missing_inputs import require_verdict
from policysvc.render.summary import first_few
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE
from policysvc.service.approvals.asking import why_not_approvable
from policysvc.service.approvals.changes import PlannedChanges
from policysvc.service.approvals.states import STATE, is_kept_by
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import approvals
from policysvc.service.database.values import utc_text
from policysvc.service.ledger.naming import is_workspace
from policysvc.service.ledger.recording import RaceLost
from policysvc.service.ledger.workspace import key_of
from policysvc.terraform.plan.model import Json

_EXPLAINED_SECONDS = 7 * 86_400
_MAX_EXPLAINED = 5


class RunApprovals:
    def __init__(self, engine: sa.Engine, run: Run, secret: bytes) -> None:
        # By the id of each finding that could be approved, the digest of its changes. `applied_to` sets it.
        self.changes: dict[str, str] = {}
        self._engine = engine
        self._run = run
        self._secret = secret
        self._is_kept = is_kept_by(run.id or "")

    def applied_to(self, checked: Checked) -> Checked:
        findings = checked.report.findings
        self.changes = {}
        if not any(finding.is_approvable for finding in findings):
            return checked
        planned = PlannedChanges(checked.subject, self._secret)
        ours = {rule.name for rule in checked.report.rules if rule.origin == BUILTIN}
        approvable = [finding for finding in findings if finding.is_approvable]
        digests = {finding.id: planned.digest(finding, is_builtin=finding.rule in ours) for finding in approvable}
        changes = {id: digest for id, digest in digests.items() if digest}
        notes, warnings = self._notes(changes)
        if unseen := [finding for finding in approvable if finding.id not in changes]:
            warnings.append(why_not_approvable(unseen))
        self.changes = {id: digest for id, digest in changes.items() if id not in notes}
        findings = in_order(replace(each, approval=notes.get(each.id)) for each in findings)
        report = replace(checked.report, findings=findings, warnings=(*warnings, *checked.report.warnings))
        require_verdict(report, checked.missing)
        return replace(checked, report=report)

    def spend(self, report: Report, connection: sa.Connection) -> None:
        """Spend the approvals that a passing report used. Raises RaceLost if one has ended since it was judged."""
        run = self._run
        used = {finding.approval.id for finding in report.findings if finding.approval and report.passed}
        for id in sorted(used):
            it = approvals.c.id == id
            spending = approvals.update().where(it, STATE == "open").values(spent_by=run.id, spent_at=Now())
            if ledger_id := connection.scalar(spending.returning(approvals.c.ledger_id)):
                details = {"approval": id, "run_id": run.id}
                record(connection, SERVICE, Action.APPROVAL_SPENT, details, run.organization, run.workspace, ledger_id)
            elif not connection.scalar(sa.select(sa.exists().where(it, self._is_kept))):
                raise RaceLost

    def _notes(self, changes: dict[str, str]) -> tuple[dict[str, ApprovalNote], list[str]]:
        """Return each finding's approval, and for the other findings why their latest approval does not apply."""
        run = self._run
        is_usable = self._is_kept if run.stage == "post_apply" else self._is_kept | (STATE == "open")
        query = sa.select(approvals, STATE, is_usable.label("is_usable")).where(
            approvals.c.ledger_id.in_(sa.select(workspaces.c.id).where(is_workspace(key_of(run)))),
            is_usable | (approvals.c.expires_at > Now() - _EXPLAINED_SECONDS),
        )
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(approvals.c.created_at)).all()
        notes: dict[str, ApprovalNote] = {}
        obstacles: dict[str, str] = {}
        for row in rows:
            note = ApprovalNote(row.id, row.approved_by, row.reason, utc_text(row.created_at))
            for finding in (each for each in row.findings if each["id"] in changes):
                id, is_same = finding["id"], changes[finding["id"]] == finding["changes"]
                if not (row.is_usable and is_same):
                    obstacles[id] = f"The approval of run {row.run_id} {_obstacle(row, finding)}."
                elif id not in notes or row.spent_by:  # what the run has spent comes first
                    notes[id] = note
        return notes, first_few(sorted({text for id, text in obstacles.items() if id not in notes}), _MAX_EXPLAINED)


def _obstacle(row: Any, finding: Json) -> str:
    if row.is_usable:
        addresses = " or ".join(first_few(finding["addresses"], 3)) or "the plan"
        return (
            f"does not apply, since the change to {addresses} is not the one that was approved: "
            "it differs in its values, in what its unknown values read, or in who else has its name"
        )
    return {
        "spent": f"was spent by run {row.spent_by}",
        "withdrawn": f"was withdrawn by {row.withdrawn_by}",
        "expired": f"expired at {utc_text(row.expires_at)}",
        "open": "cannot be spent after the apply",
    }[row.state]
