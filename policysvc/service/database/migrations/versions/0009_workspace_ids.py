"""Runs, approvals, releases and the audit trail get their workspace's id in the ledger.

A row that may be of several workspaces gets none, so that only those who reach its whole organization see it.
"""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Place = tuple[str, str]  # an organization and a name, in lower case


def upgrade() -> None:
    if op.get_bind().dialect.name != "sqlite":  # working out the owners of a long history takes a while
        op.execute("SET LOCAL idle_in_transaction_session_timeout = '10min'")
    for name in ("name_lost", "name_is_from_api"):
        op.add_column("ledger_workspaces", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("ledger_workspaces", sa.Column("named_at", sa.Double, nullable=False, server_default="0"))
    op.add_column("ledger_workspaces", sa.Column("merged_into", sa.Integer))
    for table in ("runs", "approvals", "ledger_releases", "audit"):
        op.add_column(table, sa.Column("ledger_id", sa.Integer))
    _Owners().fill_in()
    for column in ("newest_created_at", "newest_run"):
        op.execute(f"ALTER TABLE ledger_workspaces DROP COLUMN {column}")
    op.create_index("ix_ledger_workspaces_merged_into", "ledger_workspaces", ["merged_into"])
    op.create_index("ix_runs_ledger_id", "runs", ["ledger_id", "created_at"])
    for table in ("approvals", "ledger_releases", "audit"):
        op.create_index(f"ix_{table}_ledger_id", table, ["ledger_id"])


class _Owners:
    def __init__(self) -> None:
        self._workspaces = sa.Table("ledger_workspaces", sa.MetaData(), autoload_with=op.get_bind())
        self._moved = {row.former: row.organization for row in _rows("SELECT * FROM ledger_former_names")}
        self._by_tfe_id: dict[Place, int] = {}
        self._by_name: dict[Place, set[int]] = defaultdict(set)  # all that are known to have had it
        self._by_run: dict[Place, set[int]] = defaultdict(set)
        self._last_seen: dict[int, float] = {}
        for row in _rows("SELECT * FROM ledger_workspaces"):
            self._by_tfe_id[row.organization, row.tfe_id] = row.id
            self._by_name[row.organization, row.name.lower()].add(row.id)
            self._last_seen[row.id] = max(row.synced_at or 0, row.newest_created_at)
        joined = "ledger_runs JOIN ledger_workspaces w ON w.id = workspace"
        for row in _rows(f"SELECT organization, run_id, workspace FROM {joined}"):
            self._by_run[row.organization, row.run_id].add(row.workspace)

    def fill_in(self) -> None:
        columns = "id, organization, workspace, workspace_id, run_id, created_at"
        runs = _rows(f"SELECT {columns}, kind, alias FROM runs ORDER BY created_at DESC")
        approvals = _rows(f"SELECT {columns}, run FROM approvals ORDER BY created_at DESC")
        # What TFE's ids prove comes first, since it shows which names several workspaces have had.
        of_runs = {row.id: self._proven(row) for row in runs if row.kind == "run_task"}
        of_approvals = {row.id: self._proven(row) for row in approvals if row.workspace_id}
        of_runs |= {row.id: self._of_run(row) for row in runs if not of_runs.get(row.id)}
        for row in approvals:
            if not row.workspace_id:
                of_approvals[row.id] = of_runs[row.run] if row.run in of_runs else self._named(row)
        _store("runs", of_runs)
        _store("approvals", of_approvals)
        _store("ledger_releases", {row.id: self._named(row) for row in _rows("SELECT * FROM ledger_releases")})
        query = sa.text("SELECT * FROM audit WHERE workspace IS NOT NULL").columns(details=sa.JSON)
        events = op.get_bind().execute(query).all()
        _store_in_audit({row.id: of_approvals.get(row.details.get("approval"), self._named(row)) for row in events})
        self._settle_names()

    def _organization(self, row: Any) -> str:
        return str(self._moved.get(row.organization.lower(), row.organization.lower()))

    def _proven(self, row: Any) -> int | None:
        organization = self._organization(row)
        id: int | None
        if row.workspace_id:
            id = self._by_tfe_id.get((organization, row.workspace_id)) or self._add(row, row.workspace_id)
        else:
            id = _only(self._by_run[organization, row.run_id])
        if id:
            self._by_name[organization, row.workspace.lower()].add(id)
        return id

    def _of_run(self, row: Any) -> int | None:
        organization = self._organization(row)
        namesakes = self._by_name[organization, row.workspace.lower()]
        if not namesakes and row.kind == "pipeline" and (organization, row.workspace) not in self._by_tfe_id:
            if recorded := self._by_run[organization, row.alias]:
                return _only(recorded)  # it was renamed since
            namesakes.add(self._add(row, row.workspace))
        recorded = self._by_run[organization, row.alias]
        return _only(namesakes & recorded if recorded else namesakes)

    def _named(self, row: Any) -> int | None:
        return _only(self._by_name[self._organization(row), row.workspace.lower()])

    def _add(self, row: Any, tfe_id: str) -> int:
        organization = self._organization(row)
        values = {"organization": organization, "tfe_id": tfe_id, "name": row.workspace}
        new = self._workspaces.insert().values(newest_created_at=0, newest_run=0, **values)
        id: int = op.get_bind().execute(new.returning(self._workspaces.c.id)).scalar_one()
        self._by_tfe_id[organization, tfe_id] = id
        self._last_seen[id] = row.created_at
        return id

    def _settle_names(self) -> None:
        """Of TFE's workspaces with one name, the one that was seen last has it."""
        table, taken = self._workspaces, set()
        op.execute(table.update().values(named_at=table.c.newest_created_at))
        rows = _rows("SELECT * FROM ledger_workspaces WHERE tfe_id <> name")
        for row in sorted(
            rows, key=lambda row: (row.removed_at is None, self._last_seen[row.id], row.id), reverse=True
        ):
            place = (row.organization, row.name.lower())
            if place in taken:
                op.execute(table.update().where(table.c.id == row.id).values(name_lost=True))
            taken.add(place)


def _only(ids: set[int]) -> int | None:
    return next(iter(ids)) if len(ids) == 1 else None


def _rows(query: str) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query)))


def _store(table: str, owners: dict[Any, int | None]) -> None:
    if rows := [{"id": id, "owner": owner} for id, owner in owners.items() if owner]:
        op.get_bind().execute(sa.text(f"UPDATE {table} SET ledger_id = :owner WHERE id = :id"), rows)


def _store_in_audit(owners: dict[Any, int | None]) -> None:
    """The trigger is off only inside this transaction."""
    if op.get_bind().dialect.name == "sqlite":
        [(restore,)] = _rows("SELECT sql FROM sqlite_master WHERE name = 'audit_update'") or [("SELECT 1",)]
        op.execute("DROP TRIGGER IF EXISTS audit_update")
    else:
        restore = "ALTER TABLE audit ENABLE TRIGGER USER"
        op.execute("ALTER TABLE audit DISABLE TRIGGER USER")
    _store("audit", owners)
    op.execute(restore)
