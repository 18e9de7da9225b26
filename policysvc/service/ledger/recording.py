"""Writes plans and notifications into the ledger. Any of them may be lost, repeated or late."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from policysvc.inventory.estate.other_workspaces import State
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import runs
from policysvc.service.ledger.entries import (
    Entry,
    changes_among,
    confirmed,
    learned,
    left_in_doubt,
    promised,
    suspected,
    withdrawn,
)
from policysvc.service.ledger.events import APPLYING, ENDINGS, Ending, RunKey, Stage, timestamp
from policysvc.service.ledger.lookup import find_holders
from policysvc.service.ledger.reading import Reading
from policysvc.service.ledger.workspace import WorkspaceInRun, as_text, opened
from policysvc.terraform.plan.model import Json

Holders = Mapping[str, list[Json]]

_CLOCK_SKEW_SECONDS = 60
_LONGEST_PLAN_SECONDS = 2 * 3600  # TFE's default limit


class RaceLost(Exception):
    """A name or an approval that the verdict counted on was taken after the plan was judged. Nothing was written."""


@dataclass(frozen=True)
class JudgedPlan:
    key: RunKey
    stage: Stage
    reading: Reading
    passed: bool
    is_mandatory: bool  # a failure stops the run
    holders: Holders | None  # those that the rules were shown, or None if no rule asked
    unplanned: Reading | None = None  # what its prior state holds besides


def record_plan(
    engine: sa.Engine, plan: JudgedPlan, reservation_seconds: float, alongside: Callable[[sa.Connection], None]
) -> None:
    """What `alongside` writes stands or falls with the plan's names."""
    key, reading = plan.key, plan.reading
    # What needs no lock comes first: on SQLite every other writer waits for it.
    with engine.connect() as connection:
        expires_at = connection.execute(sa.select(Now())).scalar_one() + reservation_seconds
    planned = [reading.entry(named, key.run_id, expires_at) for named in reading.names]
    changes = changes_among(planned)
    stored_changes, creates = as_text(changes), reading.creates
    with opened(engine, key) as workspace:
        alongside(workspace.connection)
        run = workspace.run
        if plan.stage < run.stage or (plan.stage == run.stage and run.outcome):
            return
        ending = Ending.APPLIED if plan.stage is Stage.POST_APPLY else run.outcome
        is_stopped = not plan.passed and plan.is_mandatory
        # A saved plan may be applied after newer runs were planned, unless one of them changed the state.
        is_current = workspace.is_newest_run or (
            plan.stage is Stage.PRE_APPLY and not workspace.a_later_run_was_applied()
        )

        if ending != Ending.NOT_APPLIED:
            workspace.update_run(changes=stored_changes)
        if workspace.is_newest_run:
            _learn(workspace, plan, planned)
        if ending == Ending.APPLIED:
            if workspace.is_newest_run or run.applied_at is None or run.changes is None:
                _confirm(workspace, [resource.address for resource in reading.inventory.resources])
        elif is_current and ending is None and plan.passed:
            workspace.entries = promised(workspace.entries, _unopposed(workspace, plan, changes))
        elif is_stopped and plan.stage > run.stage and not run.applying:
            workspace.entries = withdrawn(workspace.entries, key.run_id)
        if workspace.is_newest_run and ending != Ending.APPLIED:
            _keep_suspects(workspace, planned, creates)

        workspace.update_run(stage=plan.stage.value, outcome=ending)
        if is_current and ending not in (Ending.APPLIED, Ending.NOT_APPLIED):
            applying = run.applying or (plan.stage is Stage.PRE_APPLY and not is_stopped)
            workspace.update_run(applying=applying, creates=creates or None)


def _learn(workspace: WorkspaceInRun, plan: JudgedPlan, planned: list[Entry]) -> None:
    run_id, reading = plan.key.run_id, plan.reading
    workspace.note_newest_run()
    workspace.settle_earlier_creates(reading.in_state | (plan.unplanned.in_state if plan.unplanned else set()))
    if not workspace.is_newer_than_state:
        # It may have been planned before that state was written, so it only ends what earlier runs promised.
        workspace.entries = learned(workspace.entries, [], run_id, True, workspace.now)
        return
    shown = planned + (plan.unplanned.held(run_id) if plan.unplanned else [])
    workspace.entries = learned(workspace.entries, shown, run_id, reading.is_partial, workspace.now)
    # A saved plan is made while other runs apply, and does not show what they go on to do.
    workspace.repeat_applies(
        (runs.c.applied_at > _planning_began(workspace, reading)) & (runs.c.id != workspace.run.id)
    )


def _planning_began(workspace: WorkspaceInRun, reading: Reading) -> float:
    """The plan's own time, if it fits the run's, and otherwise when we first heard of the run."""
    run, stated = workspace.run, timestamp(reading.inventory.plan.document.get("timestamp"))
    earliest = max(run.created_at - _CLOCK_SKEW_SECONDS, run.first_seen_at - _LONGEST_PLAN_SECONDS)
    return float(stated if stated and earliest < stated < run.first_seen_at else run.first_seen_at)


def _unopposed(workspace: WorkspaceInRun, plan: JudgedPlan, changes: list[Entry]) -> list[Entry]:
    """The entries to write. A waiver may pass a run whose name is reserved, but the reservation stays where it is."""
    key = plan.key
    wanted = [named for named in plan.reading.names if named.state is State.RESERVED]
    holders = find_holders(workspace.connection, key, plan.reading, wanted)
    if plan.holders is not None and _certain(holders) - _certain(plan.holders):
        raise RaceLost
    reserved_elsewhere = {
        address for address, _, state, other_region in _certain(holders) if state == State.RESERVED and not other_region
    }
    reserved_here = {
        entry.slot
        for entry in workspace.entries
        if entry.state == State.RESERVED and entry.run_id != key.run_id and not entry.has_lapsed(workspace.now)
    }
    return [
        entry
        for entry in changes
        if (
            entry.address not in reserved_elsewhere and entry.slot not in reserved_here
            if entry.state == State.RESERVED
            else workspace.is_newest_run
        )
    ]


def _certain(holders: Holders) -> set[tuple[str, str, str, str | None]]:
    """Address, holder, its state, and its region if that is another."""
    return {
        (address, holder["workspace"], holder["state"], holder["region"] if holder["other_region"] else None)
        for address, found in holders.items()
        for holder in found
        if not holder["unknown"] and not holder["lapsed"]
    }


def record_status(engine: sa.Engine, key: RunKey, status: str) -> None:
    """A status that says nothing about names is ignored."""
    ending = ENDINGS.get(status)
    if ending is None and status != APPLYING:
        return
    with opened(engine, key) as workspace:
        run = workspace.run
        if ending is None:
            workspace.update_run(applying=True)
            return
        if run.outcome:
            return
        workspace.update_run(outcome=ending)
        if ending is Ending.APPLIED:
            _confirm(workspace, run.creates or ())
        elif ending is Ending.NOT_APPLIED:
            _withdraw(workspace)
            workspace.update_run(creates=None, changes=None)
        elif ending is Ending.CANCELED and not run.applying:
            _withdraw(workspace)
        # An apply that fails has usually created something, and is retried. Its reservations stay until then.
        elif ending is Ending.CANCELED or not run.applying:
            workspace.entries = left_in_doubt(workspace.entries, key.run_id, workspace.now)


def _withdraw(workspace: WorkspaceInRun) -> None:
    before = workspace.entries
    workspace.entries = withdrawn(before, workspace.run.run_id)
    _keep_suspects(workspace, before, workspace.run.creates or {})


def _keep_suspects(workspace: WorkspaceInRun, wanted: list[Entry], creates: Mapping[str, str]) -> None:
    workspace.entries = suspected(workspace.entries, wanted, workspace.unfinished_tries(creates), workspace.now)


def _confirm(workspace: WorkspaceInRun, addresses: Iterable[str]) -> None:
    run = workspace.run
    workspace.update_run(applied_at=run.applied_at or workspace.now)
    workspace.repeat_applies(runs.c.id == run.id)
    workspace.entries = confirmed(workspace.entries, run.run_id, workspace.now)
    workspace.settle_earlier_creates(set(addresses))
    workspace.update_run(creates=None)
