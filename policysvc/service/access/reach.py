"""Which workspaces a caller may reach or has asked for, as conditions on the ledger's ids."""

import json
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa

from policysvc.model.run import Run
from policysvc.policy.configuration.config import Scope
from policysvc.service.access.identity import EVERYWHERE, Forbidden
from policysvc.service.database.ledger_tables import HAS_NAME, workspaces
from policysvc.service.database.values import is_like, is_one_of, storable

Column = sa.ColumnElement[Any]
Condition = sa.ColumnElement[bool]


class Reach:
    """The workspaces that some scopes cover, by their present names and the projects and tags that TFE last gave."""

    def __init__(self, engine: sa.Engine, scopes: Sequence[Scope] = (EVERYWHERE,)) -> None:
        self._engine = engine
        self._scopes = scopes

    def over_workspaces(self) -> Condition:
        """Return the condition that keeps a query of the ledger's workspaces within the scopes."""
        return self._reached

    def over(self, organization: Column, ledger_id: Column | None = None) -> Condition:
        """Return the condition on a table's rows. One with no workspace is its organization's, or the service's."""
        if EVERYWHERE in self._scopes:
            return sa.true()
        whole = [_matches(organization, scope.organizations) for scope in self._scopes if is_whole(scope)]
        if ledger_id is None:
            return sa.or_(sa.false(), *whole)
        # For whole organizations, the index of ids would have every row read and sorted before the first page.
        is_reached = _is_among(ledger_id + 0 if whole else ledger_id, self.over_workspaces())
        return sa.or_(is_reached, *(ledger_id.is_(None) & each for each in whole))

    def covers(self, organization: str | None, ledger_id: int | None = None) -> bool:
        if EVERYWHERE in self._scopes:
            return True
        named = sa.cast(sa.literal(storable(organization) if organization else None), sa.Text)
        reached = self.over(named, sa.literal(ledger_id) if ledger_id else None)
        with self._engine.connect() as connection:
            return bool(connection.scalar(sa.select(sa.literal(1)).where(reached)))

    def among(self, ledger_ids: Collection[int]) -> set[int]:
        """Return those of the ids that the scopes cover."""
        query = sa.select(workspaces.c.id).where(workspaces.c.id.in_(ledger_ids), self.over_workspaces())
        with self._engine.connect() as connection:
            return set(connection.scalars(query))

    def require(self, organization: str | None, ledger_id: int | None = None, workspace: str | None = None) -> None:
        """Raise Forbidden unless the scopes cover the workspace. `workspace` is only for the message."""
        if not self.covers(organization, ledger_id):
            raise _outside(organization, workspace)

    def require_described(self, run: Run) -> None:
        """As `require`, for a workspace that may have no id yet. Its project and tags must be TFE's word, or None."""
        if not (run.organization and run.workspace):
            self.require(run.organization, workspace=run.workspace)
        elif not any(scope.covers(run) for scope in self._scopes):
            raise _outside(run.organization, run.workspace)

    def _within(self, scope: Scope) -> Condition:
        conditions = [_matches(workspaces.c.organization, scope.organizations)]
        if scope.workspaces:
            conditions += [HAS_NAME, _matches(workspaces.c.name, scope.workspaces)]
        if scope.projects or scope.tags:
            # With the index, PostgreSQL would go through the whole list for each row of a join.
            conditions.append(is_one_of(workspaces.c.id + 0, self._described_as(scope)))
        return sa.and_(*conditions)

    @cached_property
    def _reached(self) -> Condition:
        return sa.or_(sa.false(), *map(self._within, self._scopes))

    def _described_as(self, scope: Scope) -> list[int]:
        """Return the workspaces that have its projects and tags. Many are described alike, and get one answer."""
        chosen = Scope(projects=scope.projects, tags=scope.tags)
        covers = cache(lambda project, tags: chosen.covers(Run(project=project, tags=tags and json.loads(tags))))
        tags = sa.cast(workspaces.c.tags, sa.Text) if scope.tags else sa.null()
        query = sa.select(workspaces.c.id, workspaces.c.project, tags).filter_by(removed_at=None)
        with self._engine.connect() as connection:
            return [id for id, *facts in connection.execute(query).all() if covers(*facts)]


def is_of_workspace(table: sa.Table, pattern: str) -> Condition:
    """Match rows by a workspace's TFE id or name. A name that nobody has now means those that had it last."""
    is_called = is_like(workspaces.c.name, pattern)
    place = (workspaces.c.organization, sa.func.lower(workspaces.c.name))
    is_free = sa.tuple_(*place).not_in(sa.select(*place).where(is_called, HAS_NAME).correlate(None))
    chosen = (workspaces.c.tfe_id == storable(pattern)) | (is_called & (HAS_NAME | is_free))
    return _is_among(table.c.ledger_id, chosen) | (table.c.ledger_id.is_(None) & is_like(table.c.workspace, pattern))


def _is_among(ledger_id: Column, chosen: Condition) -> Condition:
    ids, merged = sa.select(workspaces.c.id).where(chosen).correlate(None), workspaces.alias()
    return ledger_id.in_(ids.union_all(sa.select(merged.c.id).where(merged.c.merged_into.in_(ids))))


def _matches(text: Column, patterns: Sequence[str]) -> Condition:
    return sa.or_(*(is_like(text, each) for each in patterns)) if patterns else sa.true()


def is_whole(scope: Scope) -> bool:
    """Whether the scope covers whole organizations."""
    return not (scope.workspaces or scope.projects or scope.tags)


def _outside(organization: str | None, workspace: str | None) -> Forbidden:
    if not organization:
        return Forbidden("Your scope has only some workspaces. Give the organization and the workspace.")
    place = f"{organization}/{workspace}" if workspace else f"The whole of {organization}"
    return Forbidden(f"{place} is outside your scope. Check the spelling, or ask an admin for a wider scope.")
