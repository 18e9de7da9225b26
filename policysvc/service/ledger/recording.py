"""Writes plans and notifications into the ledger. Any of them may be lost, repeated or late.

No run's date counts. A run waits for its verdict before it applies, and Terraform applies only a plan of the newest
state. So the runs that are applied reach the ledger in the order of their applies, which is the order of their rows.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.model import grouped
from policysvc.inventory.views.estate import State
from policysvc.service.database.engine import database_time
from policysvc.service.database.ledger_tables import runs
from policysvc.service.ledger.claims import PlanClaims
from policysvc.service.ledger.entries import (
    Entry,
    EntryIndex,
    carried_out,
    changes_among,
    confirmed,
    doubted,
    learned,
    left_in_doubt,
    promised,
    withdrawn,
)
from policysvc.service.ledger.events import APPLYING, ENDINGS, Ending, RunKey, Stage
from policysvc.service.ledger.lookup import find_holders
from policysvc.service.ledger.workspace import LedgerWorkspace, WorkspaceInRun, opened
from policysvc.terraform.plan.model import Json

Holders = Mapping[str, list[Json]]

_SLOT = re.compile(r'"slot": "([^"]*)"')  # in what `_as_text` writes


class RaceLost(Exception):
    """A name or an approval that the verdict counted on was taken after the plan was judged. Nothing was written."""


@dataclass(frozen=True)
class PlanToRecord:
    key: RunKey
    stage: Stage
    claims: PlanClaims
    passed: bool
    is_mandatory: bool  # a failure stops the run
    holders: Holders | None  # those that the rules were shown, or None if no rule asked
    unplanned: PlanClaims | None = None  # what its prior state holds besides
    vanished: PlanClaims | None = None  # what its refresh no longer found


def record_plan(
    engine: sa.Engine, plan: PlanToRecord, reservation_seconds: float, alongside: Callable[[sa.Connection], None]
) -> None:
    """Write a judged plan into the ledger, in one transaction with what `alongside` writes."""
    key, claims = plan.key, plan.claims
    # What needs no lock comes first: on SQLite every other writer waits for it.
    with engine.connect() as connection:
        expires_at = database_time(connection) + reservation_seconds
    planned = claims.entries(key.run_id, expires_at)
    vanished = plan.vanished.entries(key.run_id, expires_at) if plan.vanished else []
    changes = changes_among(planned)
    changes_as_text, creates = _as_text(changes + vanished), claims.creates
    with opened(engine, key) as workspace:
        alongside(workspace.connection)
        before = workspace.run
        if plan.stage < before.stage or (plan.stage == before.stage and before.outcome):
            return
        is_stopped = not plan.passed and plan.is_mandatory
        ending = Ending.APPLIED if plan.stage is Stage.POST_APPLY else before.outcome
        applying = before.applying or (plan.stage is Stage.PRE_APPLY and not is_stopped)
        workspace.update_run(stage=plan.stage.value, outcome=ending, applying=applying)
        if before.stage == Stage.NO_PLAN:  # its later stages have the same plan
            is_ordered = ending is None and not before.applying
            pending = {} if ending == Ending.NOT_APPLIED else {"changes": changes_as_text, "creates": creates or None}
            workspace.update_run(is_ordered=is_ordered, **pending)
            _learn(workspace, plan, planned, vanished)

        if ending == Ending.APPLIED:
            if before.applied_at is None or before.stage == Stage.NO_PLAN:
                _confirm(workspace, [resource.address for resource in claims.inventory.resources])
            return
        if ending is None and plan.passed:
            _require_no_new_holder(workspace, plan)
        if applying and ending != Ending.NOT_APPLIED:
            _hold_for_apply(workspace)
        elif ending is None and plan.passed:
            workspace.entries = promised(workspace.entries, changes, key.run_id, workspace.now)
        elif is_stopped and plan.stage > before.stage:
            workspace.entries = withdrawn(workspace.entries, key.run_id)


def _learn(workspace: WorkspaceInRun, plan: PlanToRecord, planned: list[Entry], vanished: Sequence[Entry]) -> None:
    all_claims = [each for each in (plan.claims, plan.unplanned) if each]
    run_id = plan.key.run_id
    if workspace.row.removed_at is not None:
        workspace.update(removed_at=None)
    workspace.settle_earlier_creates({address for each in all_claims for address in each.in_state})
    shown = planned + (plan.unplanned.held(run_id) if plan.unplanned else [])
    usual_slots = {slot: usual for each in all_claims for slot, usual in each.usual_slots.items()}
    known = EntryIndex(workspace.entries)
    unheard_of = [each for each in shown if each.is_in_state and not known.like(each)]
    # A plan that creates what the workspace is thought to have shows that it was lost, as drift does.
    created = EntryIndex(each for each in planned if each.state == State.RESERVED)
    if found_gone := [*vanished, *(each for each in workspace.entries if each.is_in_state and created.like(each))]:
        workspace.update_run(found_gone=_as_text(found_gone))
    workspace.entries = learned(workspace.entries, shown, usual_slots, plan.claims.is_partial, workspace.now)
    vanished = _in_stored_slots(vanished, workspace.entries, plan.vanished.usual_slots) if plan.vanished else []
    # The plan may be older than a destroy that it does not show, or than the create that followed its drift.
    stale = _given_up_by_others(workspace, [*unheard_of, *vanished])
    workspace.entries = doubted(workspace.entries, [*stale, *vanished])
    gone = [each for each in vanished if each not in stale]
    workspace.entries = carried_out(workspace.entries, gone, workspace.now, workspace.now)


def _in_stored_slots(shown: Iterable[Entry], stored: Iterable[Entry], usual_slots: Mapping[str, str]) -> list[Entry]:
    """Give entries the slots that their names had before they became sensitive, or the organization was renamed."""
    slots = {usual_slots[each.slot]: each.slot for each in stored if each.is_in_state and each.slot in usual_slots}
    return [each._replace(slot=slots.get(each.slot, each.slot)) for each in shown]


def _require_no_new_holder(workspace: WorkspaceInRun, plan: PlanToRecord) -> None:
    wanted = [named for named in plan.claims.names if named.state is State.RESERVED]
    holders = find_holders(workspace.connection, plan.key, plan.claims, wanted)
    if plan.holders is not None and _certain(holders) - _certain(plan.holders):
        raise RaceLost


def _certain(holders: Holders) -> Counter[tuple[str | None, ...]]:
    """Count the certain holders. Their workspaces' names are left out, since this very run may have changed them."""
    return Counter(
        (address, holder["address"], holder["run_id"], holder["state"], holder["other_region"] and holder["region"])
        for address, found in holders.items()
        for holder in found
        if not holder["unknown"] and not holder["lapsed"]
    )


def record_status(engine: sa.Engine, key: RunKey, status: str) -> None:
    """Write a run's status into the ledger. One that says nothing about names is ignored."""
    ending = ENDINGS.get(status)
    if ending is None and status != APPLYING:
        return
    with opened(engine, key) as workspace:
        run = workspace.run
        if ending is None:
            if not run.applying and run.outcome not in (Ending.APPLIED, Ending.NOT_APPLIED):
                workspace.update_run(applying=True)
                _hold_for_apply(workspace)
            return
        if run.outcome:
            return
        workspace.update_run(outcome=ending)
        if ending is Ending.APPLIED:
            _confirm(workspace, run.creates or ())
        elif ending is Ending.NOT_APPLIED:
            workspace.entries = withdrawn(workspace.entries, key.run_id)
            workspace.update_run(creates=None, changes=None)
        elif run.applying:
            pass  # an apply that breaks off has usually done a part of its work
        elif ending is Ending.CANCELED:
            workspace.entries = withdrawn(workspace.entries, key.run_id)
        else:
            workspace.entries = left_in_doubt(workspace.entries, key.run_id, workspace.now)


def _hold_for_apply(workspace: WorkspaceInRun) -> None:
    """Keep a run's reservations from lapsing: its objects may exist from now on, even if it did not pass."""
    run, in_state = workspace.run, EntryIndex(entry for entry in workspace.entries if entry.is_in_state)
    changes = _yet_to_do(workspace)
    pending = [each._replace(expires_at=None) for each in changes if each.is_given_up or not in_state.like(each)]
    workspace.entries = promised(workspace.entries, pending, run.run_id, workspace.now)


def _yet_to_do(workspace: WorkspaceInRun) -> list[Entry]:
    """Return what the run's apply does. Its changes also hold the drift that its plan only found."""
    run = workspace.run
    if not run.changes:
        return [each for each in workspace.entries if (each.run_id, each.state) == (run.run_id, State.RESERVED)]
    found_gone = set(_entries(run.found_gone))
    return [change for change in _not_undone(workspace, run, _entries(run.changes)) if change not in found_gone]


def _confirm(workspace: WorkspaceInRun, addresses: Iterable[str]) -> None:
    workspace.update_run(applied_at=workspace.run.applied_at or workspace.now)
    run = workspace.run
    if run.changes:
        carry_out(workspace, run)
        workspace.entries = withdrawn(workspace.entries, run.run_id)
    else:
        workspace.entries = confirmed(workspace.entries, run.run_id, workspace.now)
    workspace.settle_earlier_creates(set(addresses))
    workspace.update_run(creates=None)


def _as_text(changes: Sequence[Entry]) -> str:
    """Serialize entries for a text column. JSON columns refuse the infinity in a name that lingers for ever."""
    return json.dumps([entry._asdict() for entry in changes])


def _entries(stored: str | None) -> list[Entry]:
    return [Entry(**fields) for fields in json.loads(stored or "[]")]


def _entries_in(slots: set[str], stored: str | None) -> list[Entry]:
    """Return the entries in these slots. Most runs have none, and parsing them all would hold the lock for long."""
    if slots.isdisjoint(_SLOT.findall(stored or "")):
        return []
    return [entry for entry in _entries(stored) if entry.slot in slots]


def carry_out(workspace: LedgerWorkspace, run: Any) -> None:
    """Make facts of an applied run's changes, less those that a later run may have reversed."""
    changes = _entries(run.changes)
    standing = _not_undone(workspace, run, changes)
    workspace.entries = carried_out(workspace.entries, standing, run.applied_at, workspace.now)
    if not run.is_ordered:
        still_there = EntryIndex(each for each in standing if each.state == State.RESERVED)
        unsure = (each for each in set(changes) - set(standing) if each.is_given_up and not still_there.like(each))
        workspace.entries = doubted(workspace.entries, unsure)


def _not_undone(workspace: LedgerWorkspace, run: Any, changes: Sequence[Entry]) -> list[Entry]:
    """Return the run's changes that no later run reversed. Where their order is not known, a name stays."""
    may_be_later = runs.c.id > run.id if run.is_ordered else runs.c.id != run.id
    rows = workspace.connection.execute(sa.select(runs).where(workspace.own_runs, may_be_later))
    slots = {change.slot for change in changes}
    others = grouped((entry.slot, (row, entry)) for row in rows for entry in _entries_in(slots, row.changes))
    reserved = {(each.run_id, each.slot) for each in workspace.entries if each.state == State.RESERVED}

    def is_undone(change: Entry) -> bool:
        later = [(other, each) for other, each in others.get(change.slot, ()) if each.may_be_in_place_of(change)]
        if change.is_given_up:
            # A run that still has its reservation will hold the name by itself.
            creates = ((other.run_id, each.slot) for other, each in later if each.state == State.RESERVED)
            return not reserved.issuperset(creates)
        applied = (each for other, each in later if other.is_ordered and other.outcome == Ending.APPLIED)
        return run.is_ordered and any(each.is_given_up and each.address == change.address for each in applied)

    return [change for change in changes if not is_undone(change)]


def _given_up_by_others(workspace: WorkspaceInRun, entries: Collection[Entry]) -> set[Entry]:
    """Return those of the entries whose object another run has destroyed, forgotten or found gone, or may have."""
    query = sa.select(runs.c.changes, runs.c.found_gone).where(workspace.own_runs, runs.c.id != workspace.run.id)
    slots, gone = {entry.slot for entry in entries}, list[Entry]()
    for row in workspace.connection.execute(query) if entries else ():
        gone += (each for each in _entries_in(slots, row.changes) if each.is_given_up)
        gone += _entries_in(slots, row.found_gone)
    by_slot = grouped((each.slot, each) for each in gone)
    return {entry for entry in entries if any(each.may_be_in_place_of(entry) for each in by_slot.get(entry.slot, ()))}
