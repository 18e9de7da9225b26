"""Records the runs of CI pipelines: each check as a row of the history, and how the run ended.

A pipeline reuses its id when a job is retried, but the ledger knows one plan for each run. So each try is a run of
its own there, under an alias: the id, then `ID#2`, and so on.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.run import Run
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import LOCAL, Identity, Kind, Right
from policysvc.service.access.reach import Reach
from policysvc.service.database import ledger_tables
from policysvc.service.database.engine import Now, exclusive
from policysvc.service.database.tables import runs
from policysvc.service.ledger.events import APPLYING, ENDINGS, RunKey
from policysvc.service.ledger.naming import of_workspace_called
from policysvc.service.ledger.recording import record_status
from policysvc.service.ledger.workspace import identified
from policysvc.service.runs.queue import Verdict, write_verdict

STAGES = ("post_plan", "pre_apply")
STATUSES = (APPLYING, *ENDINGS)
_REPLACED = "canceled"  # how a try ends when a later one takes its place

Row = sa.Row[Any]


class UnknownRun(CannotJudge, code="unknown_run", status=404):
    """No pipeline has checked a plan under that id."""


class RunEnded(CannotJudge, code="run_ended", status=409):
    """The run has ended in another way already."""


@dataclass(frozen=True)
class Check:
    """One request to judge a pipeline's plan."""

    id: str
    report_key: str
    run: Run  # as the ledger knows it
    warnings: tuple[str, ...] = ()


class Pipelines:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def begin(self, run: Run, run_url: str | None, plan_digest: str | None, sender: Identity = LOCAL) -> Check:
        """Record the start of a check. `plan_digest` is None if the plan did not arrive."""
        run = identified(self._engine, run)
        organization, workspace, run_id = str(run.organization), str(run.workspace), str(run.id)
        with exclusive(self._engine, _lock(run_id)) as connection:
            earlier = _checks(connection, run_id, run.ledger_id)
            same = None if run.speculative else _same_try(connection, earlier, run, plan_digest)
            alias = same.alias if same else None
            if not (same or run.speculative):
                alias = _free_alias(connection, run_id, run.ledger_id)
            values = {
                "id": f"check-{secrets.token_hex(12)}",
                "report_key": secrets.token_urlsafe(24),
                "kind": "pipeline",
                "organization": organization,
                "workspace": workspace,
                "ledger_id": run.ledger_id,
                "run_id": run_id,
                "run_url": run_url,
                "stage": run.stage,
                "speculative": bool(run.speculative),
                "created_by": run.created_by,
                "recorded_by": None if sender.kind is Kind.LOCAL else sender.name,
                "status": "running",
                "alias": alias,
                "plan_digest": plan_digest,
                "run_status": same.run_status if same else None,
                "created_at": Now(),
            }
            row = connection.execute(runs.insert().values(values).returning(runs)).one()
            _note(connection, sender, Action.RUN_RECORDED, row, stage=run.stage, speculative=row.speculative)
        warnings = (f"Run {run_id} has applied this plan already, so no name was reserved.",)
        run = replace(run, id=alias or run_id, created_at=_created_at(same or row))
        return Check(row.id, row.report_key, run, warnings if row.run_status == "applied" else ())

    def store_verdict(self, check: Check, verdict: Verdict) -> None:
        """Store a verdict. Earlier tries end only once a new one passes, so a name that both want is never free."""
        with self._engine.begin() as connection:
            write_verdict(connection, check.id, verdict)
            row = connection.execute(sa.select(runs).where(runs.c.id == check.id)).one()
            if row.status != "passed" or row.speculative or _has_ended(row):
                return
            checks = _checks(connection, row.run_id, row.ledger_id)
            tries, applying = _tries(checks), _applying(checks)
            earlier = tries[: [each.alias for each in tries].index(row.alias)]
            replaced = [each for each in earlier if not _has_ended(each) and each.alias not in applying]
            _set_status(connection, replaced, _REPLACED)
        for each in replaced:
            record_status(self._engine, _key(each), _REPLACED)

    def finish(
        self, run_id: str, status: str, organization: str | None, workspace: str | None, sender: Identity
    ) -> dict[str, str]:
        """Record a run's status. Repeating this does no harm, and mends a ledger that missed the first call."""
        if status not in STATUSES:
            raise BadInput(f"The status {status[:40]!r} is unknown. Give one of {', '.join(STATUSES)}.")
        is_reached = Reach(self._engine, sender.scopes(Right.CHECK)).over(runs.c.organization, runs.c.ledger_id)
        with exclusive(self._engine, _lock(run_id)) as connection:
            checks = of_workspace_called(connection, _checks_of(run_id).where(is_reached), organization, workspace)
            _require_one_workspace(checks, run_id)
            tries, last = _tries(checks), _meant(checks, status)
            if last.speculative and status in (APPLYING, "applied"):
                raise BadInput(
                    f"Run {run_id} was checked as speculative, so the ledger has none of its names. "
                    "Check its plan again without --speculative, then repeat this."
                )
            if _has_ended(last) and ENDINGS.get(status) != ENDINGS[last.run_status]:
                raise RunEnded(
                    f"Run {run_id} has ended already, as {last.run_status}. To try it again, check its plan again."
                )
            _set_status(connection, [last], status)
            if last.run_status != status:
                _note(connection, sender, Action.RUN_FINISHED, last, status=status)
            # The end of a try that failed its check says nothing of one that passed, and may be applying.
            ends_all = status == "applied" or (status in ENDINGS and last.alias in _passed(checks))
            spared = set() if status == "applied" else _applying(checks) if ends_all else _passed(checks)
            others = [each for each in tries if each.alias not in {last.alias, *spared}] if status in ENDINGS else []
            _set_status(connection, [each for each in others if not _has_ended(each)], _REPLACED)
        if not last.speculative:
            record_status(self._engine, _key(last), status)
        for each in others:
            record_status(self._engine, _key(each), each.run_status if _has_ended(each) else _REPLACED)
        return {"organization": last.organization, "workspace": last.workspace, "run_id": run_id, "status": status}


def _note(connection: sa.Connection, sender: Identity, action: Action, check: Row, **details: object) -> None:
    details = {"run_id": check.run_id, **details}
    record(connection, sender, action, details, check.organization, check.workspace, check.ledger_id)


def _lock(run_id: str) -> str:
    return f"pipeline {run_id}"


def _checks_of(run_id: str) -> sa.Select[Any]:
    """Select the checks of a pipeline's run, oldest first."""
    return sa.select(runs).where(runs.c.kind == "pipeline", runs.c.run_id == run_id).order_by(runs.c.created_at)


def _checks(connection: sa.Connection, run_id: str, ledger_id: int | None) -> Sequence[Row]:
    return connection.execute(_checks_of(run_id).where(runs.c.ledger_id == ledger_id)).all()


def _tries(checks: Sequence[Row]) -> list[Row]:
    """Return the first check of each try."""
    first: dict[str, Row] = {}
    for check in checks:
        if check.alias:
            first.setdefault(check.alias, check)
    return list(first.values())


def _passed(checks: Sequence[Row]) -> set[str]:
    """Return the tries whose last verdict was a pass."""
    verdicts = {
        each.alias: each.status for each in checks if each.alias and not each.error and each.status != "running"
    }
    return {alias for alias, status in verdicts.items() if status == "passed"}


def _applying(checks: Sequence[Row]) -> set[str]:
    began = (
        each for each in checks if each.run_status == APPLYING or (each.stage, each.status) == (STAGES[1], "passed")
    )
    return {each.alias for each in began if each.alias}


def _meant(checks: Sequence[Row], status: str) -> Row:
    """Return the try that a status is about. An apply is that of a try which was free to begin one."""
    tries, judged = _tries(checks), {each.alias for each in checks if not each.error}
    last = ([each for each in tries if each.alias in judged] or tries or checks)[-1]
    if status not in (APPLYING, "applied"):
        return last
    applying, passed = _applying(checks), _passed(checks)
    able = [each for each in tries if each.alias in applying | passed and not _has_ended(each)]
    if status == "applied":
        able = [each for each in able if each.alias in applying] or able
    if able:
        return able[-1]
    is_repeated = _has_ended(last)  # a repeated call must find the same try
    return next((each for each in reversed(tries) if is_repeated and each.run_status == status), last)


def _same_try(connection: sa.Connection, earlier: Sequence[Row], run: Run, plan_digest: str | None) -> Row | None:
    """Return the first check of the try that this one repeats or continues."""
    of_plan = [each for each in _tries(earlier) if plan_digest and each.plan_digest == plan_digest]
    # As a new try, an applied plan would show a state that lacks what it has created.
    if applied := [each for each in of_plan if each.run_status == "applied"]:
        return applied[-1]
    if not of_plan or _has_ended(of_plan[-1]):
        return None
    same = of_plan[-1]
    if run.stage == "pre_apply":
        return same
    # The ledger takes no earlier stage of a run, and no first stage once its workspace has a newer run.
    is_past = runs.c.alias.is_distinct_from(same.alias) | (runs.c.stage != run.stage)
    since = (runs.c.created_at >= same.created_at, runs.c.speculative.is_not(True))
    moved_on = sa.exists().where(*since, is_past, runs.c.ledger_id == run.ledger_id)
    return None if connection.scalar(sa.select(moved_on)) else same


def _free_alias(connection: sa.Connection, run_id: str, ledger_id: int | None) -> str:
    """Return an alias that no run has, whether it is TFE's or one that only the ledger still remembers."""
    in_ledger = sa.select(ledger_tables.runs.c.run_id).where(ledger_tables.runs.c.workspace == ledger_id)
    in_history = sa.select(sa.case((runs.c.kind == "pipeline", runs.c.alias), else_=runs.c.run_id)).where(
        runs.c.run_id == run_id, runs.c.ledger_id == ledger_id
    )
    taken = {*connection.scalars(in_ledger), *connection.scalars(in_history)}
    aliases = (run_id if number == 1 else f"{run_id}#{number}" for number in count(1))
    return next(alias for alias in aliases if alias not in taken)


def _require_one_workspace(checks: Sequence[Row], run_id: str) -> None:
    places = {each.ledger_id: f"{each.organization}/{each.workspace}".lower() for each in checks}.values()
    if not places:
        raise UnknownRun(
            f"No pipeline has a run {run_id} there, so nothing changed. "
            "Give the id, organization and workspace that its check had; /v1/runs lists them."
        )
    if len(places) > 1:
        raise BadInput(
            f"{len(places):,} workspaces have a run {run_id}, such as {' and '.join(sorted(places)[:2])}. "
            "Give the organization and the workspace."
        )


def _has_ended(check: Row) -> bool:
    return check.run_status in ENDINGS


def _set_status(connection: sa.Connection, tries: Sequence[Row], status: str) -> None:
    for each in tries:
        same = (runs.c.kind == "pipeline", runs.c.run_id == each.run_id, runs.c.alias == each.alias)
        connection.execute(runs.update().where(*same, runs.c.ledger_id == each.ledger_id).values(run_status=status))


def _created_at(check: Row) -> str:
    return datetime.fromtimestamp(check.created_at, UTC).isoformat().replace("+00:00", "Z")


def _key(check: Row) -> RunKey:
    return RunKey.of(
        Run(check.organization, check.workspace, check.alias, created_at=_created_at(check), ledger_id=check.ledger_id)
    )
