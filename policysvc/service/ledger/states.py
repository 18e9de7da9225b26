"""Learns a workspace's names from its state, which is never stored."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.targets.accounts import account_in_change
from policysvc.model.errors import CannotJudge
from policysvc.redaction.secrets import Secrets
from policysvc.render.summary import first_few
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity
from policysvc.service.database.ledger_tables import runs
from policysvc.service.hashing import KeyedHash, digest
from policysvc.service.ledger.claims import PlanClaims
from policysvc.service.ledger.entries import FROM_STATE, synced
from policysvc.service.ledger.events import Ending, WorkspaceKey
from policysvc.service.ledger.operating import shown
from policysvc.service.ledger.organizations import former_names_of
from policysvc.service.ledger.recording import carry_out
from policysvc.service.ledger.workspace import LedgerWorkspace, locked
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.plan.state import StateFile

MAX_NAMED = 100


@dataclass(frozen=True)
class Snapshot:
    """Whose state it is, and how fresh. Without times it is the state as it is now."""

    key: WorkspaceKey
    written_at: float | None = None  # by TFE's clock, and only to be shown
    asked_at: float | None = None  # by the database's: it was still the current state then
    digest: str | None = None  # a sync skips a state with the same one
    imported_by: Identity | None = None  # None for the state that TFE gave as the current one
    is_forced: bool = False  # the person says that it is the newest


@dataclass(frozen=True)
class Learned:
    resources: int
    names: int
    freed: int
    freed_names: tuple[str, ...]  # the first few


class DoubtfulState(CannotJudge, code="doubtful_state", status=409):
    """A state that would free names may be the wrong file."""


def inventories(plans: Sequence[Plan], facts: CloudFacts, mapped: Mapping[str, str]) -> Iterator[Inventory]:
    """Yield a state's inventories. It lacks provider blocks, so `mapped` fits only a lone provider with no account."""
    providers = Counter(plan.changes[0]["provider_name"] for plan in plans)
    for plan in plans:
        inventory = Inventory(plan, None, facts)
        shows_one = any(account_in_change(resource, resource.change, facts) for resource in inventory.resources)
        if shows_one or providers[plan.changes[0]["provider_name"]] > 1:
            for provider in inventory.providers:
                provider.mapping_key = None
        elif mapped:
            inventory = Inventory(plan, None, facts, mapped)
        yield inventory


def record_state(
    engine: sa.Engine, snapshot: Snapshot, state: StateFile, parts: Sequence[Inventory], secret: bytes
) -> Learned:
    organization = snapshot.key.organization
    with engine.connect() as connection:
        former_names = former_names_of(connection, organization)
    keyed_hash = KeyedHash(secret)
    # A name that is sensitive under one provider configuration may stand unmarked under another.
    secrets = Secrets(text for part in parts for text in part.secrets.declared.texts)
    all_claims = [PlanClaims(part, organization, keyed_hash, former_names, secrets) for part in parts]
    in_state = [entry for claims in all_claims for entry in claims.held(FROM_STATE)]
    with locked(engine, organization) as connection:
        workspace = LedgerWorkspace(connection, snapshot.key)
        before = _held(workspace)
        asked_at = snapshot.asked_at or workspace.now
        written_at = snapshot.written_at or asked_at
        is_newest = _is_newest(snapshot, state, workspace.row, asked_at)
        usual_slots = {slot: usual for claims in all_claims for slot, usual in claims.usual_slots.items()}
        failed_runs = _failed_runs(workspace) if is_newest else None
        workspace.entries = synced(workspace.entries, in_state, usual_slots, failed_runs, workspace.now)
        applied_since = sa.select(runs).where(workspace.own_runs, runs.c.applied_at >= asked_at).order_by(runs.c.id)
        for run in connection.execute(applied_since).all() if not is_newest else ():
            carry_out(workspace, run)
        workspace.settle_creates({address for claims in all_claims for address in claims.in_state})
        after = _held(workspace)
        # By name, since an address may have moved and a slot changes with the organization's name.
        kept = set(after.values())
        # A name that has only become sensitive is still held, under its hash.
        gone = ((type, name) for type, name in set(before.values()) - kept if (type, keyed_hash(name)) not in kept)
        freed = sorted(shown(name) or type for type, name in gone)
        if freed and snapshot.imported_by and not snapshot.is_forced and (doubt := _doubt(state, workspace.row)):
            raise DoubtfulState(
                f"{doubt}, and would free {', '.join(first_few(freed, 5))}. Nothing changed. "
                "If it is the right state, import it with --force (force=true)."
            )
        workspace.save_entries()
        # Only a later look at the state can tell what became of a name that a run is giving up.
        is_settled = not any(entry.is_given_up for entry in workspace.entries) and (
            is_newest or _is_quiet(workspace.row, asked_at)
        )
        workspace.update(
            state_at=written_at,
            state_digest=snapshot.digest if is_settled else None,
            state_lineage=state.lineage and digest(state.lineage),
            state_serial=state.serial,
            sync_problem=None,
            removed_at=None,
        )
        learned = Learned(sum(len(part.resources) for part in parts), len(after), len(freed), tuple(freed[:MAX_NAMED]))
        if actor := snapshot.imported_by:
            row = workspace.row
            record(connection, actor, Action.STATE_IMPORTED, vars(learned), organization, row.name, row.id)
    return learned


def _is_quiet(known: Any, asked_at: float) -> bool:
    """Whether no run has been heard of since the state was asked for. Both times are the database's."""
    return known.heard_at is None or known.heard_at <= asked_at


def _is_newest(snapshot: Snapshot, state: StateFile, known: Any, asked_at: float) -> bool:
    """Whether what the state lacks is gone. An import in doubt counts, since it is refused if it frees a name."""
    if snapshot.imported_by:
        is_seen = state.serial is not None and state.serial == known.state_serial and not _doubt(state, known)
        return snapshot.is_forced or not is_seen
    return _is_quiet(known, asked_at) and not _doubt(state, known)


def _failed_runs(workspace: LedgerWorkspace) -> set[str]:
    broke_off = runs.c.applying & runs.c.outcome.in_([Ending.ERRORED.value, Ending.CANCELED.value])
    return set(workspace.connection.scalars(sa.select(runs.c.run_id).where(workspace.own_runs, broke_off)))


def _held(workspace: LedgerWorkspace) -> dict[tuple[str, str], tuple[str, str]]:
    held = (each for each in workspace.entries if each.is_in_state)
    return {(each.slot, each.address): (each.type, each.name) for each in held}


def _doubt(state: StateFile, known: Any) -> str | None:
    if state.lineage is None or state.serial is None:
        return None if state.plans else "This is what Terraform prints for a folder that has no state"
    if known.state_lineage not in (None, digest(state.lineage)):
        return "This state has another lineage than the workspace's last, so it may be another workspace's"
    if state.serial < (known.state_serial or 0):
        return f"This state has serial {state.serial}, so it is older than the last, which had {known.state_serial}"
    return None
