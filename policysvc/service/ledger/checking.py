"""Checks a plan against the ledger, and reserves its names there."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, Protocol

import sqlalchemy as sa

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.views.estate import unnamed_section
from policysvc.model.errors import CannotJudge
from policysvc.model.report import Report
from policysvc.model.run import Run
from policysvc.pipeline import Checked, Checker
from policysvc.service.hashing import KeyedHash
from policysvc.service.ledger.claims import AccountsOf, PlanClaims
from policysvc.service.ledger.events import RunKey, Stage
from policysvc.service.ledger.lookup import find_holders, has_neighbours
from policysvc.service.ledger.organizations import former_names_of, name_notes, rename_notes
from policysvc.service.ledger.orphans import ApplyFailures, unfinished_applies, unfinished_section
from policysvc.service.ledger.recording import PlanToRecord, RaceLost, record_plan
from policysvc.service.ledger.syncs import gap_notes
from policysvc.service.ledger.workspace import key_of
from policysvc.terraform.plan.model import Json, Plan
from policysvc.terraform.plan.state import unplanned_part
from policysvc.terraform.source.tree import Source

# Each lost race means that another run got through, so this many must be after the same names at once.
MAX_ROUNDS = 50

# Raises if the report may no longer be recorded.
Guard = Callable[[Report, sa.Connection], None]


class LedgerView:
    def __init__(
        self,
        engine: sa.Engine,
        run: Run,
        secret: bytes,
        apply_failures: ApplyFailures | None = None,
        accounts_of: AccountsOf | None = None,
    ) -> None:
        self.asker = key_of(run)
        # What the last call of `matches` answered.
        self.holders: dict[str, list[Json]] | None = None
        self._engine = engine
        self._run = run
        self._accounts_of = accounts_of
        self._hash = KeyedHash(secret)
        self._apply_failures = cache(apply_failures) if apply_failures else None
        self._claims: PlanClaims | None = None

    def claims(self, inventory: Inventory) -> PlanClaims:
        if self._claims is None or self._claims.inventory is not inventory:
            self._claims = self.new_claims(inventory)
        return self._claims

    def new_claims(self, inventory: Inventory) -> PlanClaims:
        with self._engine.connect() as connection:
            former_names = former_names_of(connection, self.asker.organization)
        return PlanClaims(inventory, self.asker.organization, self._hash, former_names, accounts_of=self._accounts_of)

    def notes(self) -> list[str]:
        organization = self.asker.organization
        with self._engine.connect() as connection:
            renamed = rename_notes(connection, organization, self.asker.workspace_id)
            return (renamed or name_notes(connection, organization)) + gap_notes(connection, organization)

    def matches(self, inventory: Inventory) -> Mapping[str, Mapping[str, Any]]:
        claims = self.claims(inventory)
        is_applied = self._run.stage == "post_apply"
        with self._engine.connect() as connection:
            self.holders = find_holders(connection, self.asker, claims, claims.names)
            unnamed = unnamed_section(inventory) if has_neighbours(connection, self.asker) else {}
            applies = [] if is_applied else unfinished_applies(connection, self.asker, self._run.id)
        unfinished = unfinished_section(claims, applies, self._apply_failures)
        return {"holders": self.holders, "unnamed": unnamed, "unfinished": unfinished}


class ApprovalSource(Protocol):
    def applied_to(self, checked: Checked) -> Checked: ...

    def spend(self, report: Report, connection: sa.Connection) -> None: ...


def check_and_record(
    engine: sa.Engine,
    checker: Checker,
    plan: Plan,
    source: Source | None,
    run: Run,
    secret: bytes,
    approvals: ApprovalSource,
    *,
    reservation_hours: float = 24,
    apply_failures: ApplyFailures | None = None,
    guard: Guard | None = None,
) -> Checked:
    """Judge a plan and reserve its names. OPA runs outside the lock, under which we check that its input holds."""
    ledger = LedgerView(engine, run, secret, apply_failures, checker.accounts_of)
    stage = Stage.__members__.get(str(run.stage).upper())
    if run.speculative or not stage:
        return approvals.applied_to(checker.check(plan, source, run, ledger))

    def alongside(report: Report, connection: sa.Connection) -> None:
        if guard:
            guard(report, connection)
        approvals.spend(report, connection)

    def part_of(checked: Checked, part: Plan | None) -> PlanClaims | None:
        return ledger.new_claims(replace(checked.subject, plan=part).inventory) if part else None

    key = RunKey.of(run)
    is_mandatory = not run.task_is_advisory
    for _ in range(MAX_ROUNDS):
        checked = approvals.applied_to(checker.check(plan, source, run, ledger))
        claims = ledger.claims(checked.subject.inventory)
        unplanned = part_of(checked, unplanned_part(plan) if claims.is_partial else None)
        vanished = part_of(checked, _vanished_part(claims.inventory))
        passed = checked.report.passed
        judged = PlanToRecord(key, stage, claims, passed, is_mandatory, ledger.holders, unplanned, vanished)
        try:
            record_plan(engine, judged, reservation_hours * 3600, partial(alongside, checked.report))
        except RaceLost:
            continue
        return checked
    raise CannotJudge("Other workspaces kept taking this plan's names while it was judged. Start the run again.")


def _vanished_part(inventory: Inventory) -> Plan | None:
    """Return a plan that destroys what the refresh did not find. A provider that looks elsewhere proves nothing."""
    plan = inventory.plan
    deletes = [each for each in plan.drift if each["mode"] == "managed" and each["change"]["actions"] == ["delete"]]
    if not deletes:
        return None
    left = {
        each.address for each in inventory.resources if each.left_behind_in or each in inventory.accounts_left_behind
    }
    gone = [each for each in deletes if each["address"] not in left]
    return Plan(plan.document | {"resource_changes": gone, "resource_drift": []}) if gone else None
