"""What a workspace's other runs did or may have done, which decides what a late event may still change."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from policysvc.inventory.model import grouped
from policysvc.inventory.views.estate import State
from policysvc.service.database.ledger_tables import runs
from policysvc.service.ledger.entries import Entry, Index, carried_out, doubted
from policysvc.service.ledger.events import Ending
from policysvc.service.ledger.workspace import Workspace


def as_text(changes: Sequence[Entry]) -> str:
    """JSON columns refuse the infinity in a name that lingers for ever."""
    return json.dumps([entry._asdict() for entry in changes])


def _entries(stored: str | None) -> list[Entry]:
    return [Entry(**fields) for fields in json.loads(stored or "[]")]


class PastRuns:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def carry_out(self, run: Any) -> None:
        """Makes facts of an applied run's changes, less those that a later run may have reversed."""
        workspace, changes = self._workspace, _entries(run.changes)
        standing = self.not_undone(run)
        workspace.entries = carried_out(workspace.entries, standing, run.applied_at, workspace.now)
        still_there = Index(each for each in standing if each.state == State.RESERVED)
        unsure = (each for each in set(changes) - set(standing) if each.is_given_up and not still_there.like(each))
        workspace.entries = doubted(workspace.entries, unsure if not run.is_ordered else ())

    def not_undone(self, run: Any) -> list[Entry]:
        """News of an apply can come after that of later ones. Where the order is not known, a name stays."""
        others = self._changes(runs.c.id > run.id if run.is_ordered else runs.c.id != run.id)
        reserved = {(each.run_id, each.slot) for each in self._workspace.entries if each.state == State.RESERVED}

        def is_undone(change: Entry) -> bool:
            later = [(other, each) for other, each in others.get(change.slot, ()) if each.may_be_in_place_of(change)]
            if change.is_given_up:
                # A run that still has its reservation will hold the name by itself.
                return any(
                    each.state == State.RESERVED and (other.run_id, each.slot) not in reserved for other, each in later
                )
            return run.is_ordered and any(
                each.is_given_up
                and each.address == change.address
                and other.is_ordered
                and other.outcome == Ending.APPLIED
                for other, each in later
            )

        return [change for change in _entries(run.changes) if not is_undone(change)]

    def given_up_by_others(self, entries: Collection[Entry], run_id: str) -> list[Entry]:
        """Those of the entries whose object another run has destroyed, forgotten or found gone, or may have."""
        query = sa.select(runs.c.changes, runs.c.found_gone).where(self._workspace.own_runs, runs.c.run_id != run_id)
        rows = self._workspace.connection.execute(query).all() if entries else ()
        gone = grouped(
            (each.slot, each)
            for row in rows
            for each in (*(each for each in _entries(row.changes) if each.is_given_up), *_entries(row.found_gone))
        )
        return [entry for entry in entries if any(each.may_be_in_place_of(entry) for each in gone.get(entry.slot, ()))]

    def yet_to_do(self, run: Any) -> list[Entry]:
        """What its apply does, as opposed to what its plan found."""
        found_gone = set(_entries(run.found_gone))
        return [change for change in self.not_undone(run) if change not in found_gone]

    def _changes(self, chosen: sa.ColumnElement[bool]) -> dict[str, list[tuple[Any, Entry]]]:
        """By slot. A run that is known not to have been applied has none."""
        query = sa.select(runs).where(self._workspace.own_runs, runs.c.changes.is_not(None), chosen)
        rows = self._workspace.connection.execute(query)
        return grouped((entry.slot, (row, entry)) for row in rows for entry in _entries(row.changes))
