"""Past runs and their reports."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from policysvc.service.access.period import DAY
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import reports, run_rules, runs
from policysvc.service.runs.filters import FAILED_BEFORE_APPLY, Condition, conditions, is_latest_verdict
from policysvc.service.runs.queue import Verdict, write_verdict

_PURGE_BATCH = 500
_LONGEST_CHECK = 3600
_INTERRUPTED = "The service stopped while it judged this plan. Check the plan again."
_INTERNAL = ("alias", "plan_digest")


class History:
    def __init__(self, engine: sa.Engine, keep_days: int) -> None:
        self._engine = engine
        self._kept = runs.c.created_at > Now() - keep_days * DAY

    def recent(self, filters: Mapping[str, str], after: str | None, limit: int, reach: Reach) -> list[dict[str, Any]]:
        """Newest first. `after` is the id of the last run of the page before."""
        query = sa.select(runs).order_by(runs.c.created_at.desc(), runs.c.id.desc()).limit(limit)
        query = query.where(*self._matching(filters, reach))
        if after:
            last = runs.alias()
            position = sa.select(last.c.created_at).where(last.c.id == after).scalar_subquery()
            query = query.where(sa.tuple_(runs.c.created_at, runs.c.id) < sa.tuple_(position, sa.literal(after)))
        return self._runs(query)

    def counts(self, among: Mapping[str, str], reach: Reach, **kinds: Mapping[str, str]) -> dict[str, int]:
        """Of the runs that match `among`, how many match each kind's filters too."""
        chosen = {name: sa.and_(*conditions(kind, Reach(self._engine))) for name, kind in kinds.items()}
        query = sa.select(*(sa.func.count().filter(each).label(name) for name, each in chosen.items()))
        query = query.where(sa.or_(*chosen.values()), *self._matching(among, reach))
        with self._engine.connect() as connection:
            return connection.execute(query).one()._asdict()

    def blocked(self, reach: Reach, shown: int) -> tuple[int, list[dict[str, Any]]]:
        """How many workspaces are blocked now, and the newest of the runs that block them."""
        newest_first = (runs.c.created_at.desc(), runs.c.id.desc())
        query = sa.select(runs.c.id).where(*self._matching({"status": "blocked"}, reach)).order_by(*newest_first)
        with self._engine.connect() as connection:
            ids = connection.scalars(query).all()
        return len(ids), self._runs(sa.select(runs).where(runs.c.id.in_(ids[:shown])).order_by(*newest_first))

    def failures_by_rule(self, among: Mapping[str, str], reach: Reach) -> list[dict[str, Any]]:
        """How many runs each rule `stopped`, and how many it failed where the task was `advisory`. Most first."""
        stopped = sa.func.count().filter(~runs.c.advisory).label("stopped")
        advisory = sa.func.count().filter(runs.c.advisory).label("advisory")
        query = (
            sa.select(run_rules.c.rule, stopped, advisory)
            .join_from(runs, run_rules)
            .where(run_rules.c.blocks, FAILED_BEFORE_APPLY, *self._matching(among, reach))
            .group_by(run_rules.c.rule)
            .order_by(stopped.desc(), advisory.desc(), run_rules.c.rule)
        )
        with self._engine.connect() as connection:
            return [row._asdict() for row in connection.execute(query)]

    def latest_verdicts(self, ledger_ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """For workspaces that the caller has reached already."""
        is_latest = is_latest_verdict(workspaces.c.id.in_(ledger_ids))
        return {run["ledger_id"]: run for run in self._runs(sa.select(runs).where(is_latest))}

    def report_keys(self, run_ids: Collection[str]) -> dict[tuple[int, str], str]:
        """Of each run's last check, by the ledger's ids of the workspace and the run. It ignores scopes."""
        # A pipeline's later tries are ID#2 and so on.
        ids = {*run_ids, *(id.rpartition("#")[0] for id in run_ids)}
        query = sa.select(runs).where(runs.c.run_id.in_(ids), runs.c.speculative.is_not(True), self._kept)
        with self._engine.connect() as connection:
            return {
                (row.ledger_id, row.alias or row.run_id): row.report_key
                for row in connection.execute(query.order_by(runs.c.created_at))
            }

    def run(self, report_key: str) -> dict[str, Any] | None:
        return next(iter(self._runs(sa.select(runs).where(runs.c.report_key == report_key))), None)

    def report(self, run_id: str) -> tuple[Any, Any]:
        """The report and its overview as JSON documents. Both are None for a run that was not judged."""
        with self._engine.connect() as connection:
            row = connection.execute(sa.select(reports).where(reports.c.id == run_id)).first()
        return (json.loads(row.report), json.loads(row.overview)) if row else (None, None)

    def purge(self) -> int:
        """Delete a batch of expired runs: few enough not to hold up the queue. Fail the checks that never ended."""
        is_lost = (runs.c.kind == "pipeline", runs.c.status == "running", runs.c.created_at < Now() - _LONGEST_CHECK)
        expired = sa.select(runs.c.id).where(~self._kept).limit(_PURGE_BATCH)
        with self._engine.begin() as connection:
            for id in connection.scalars(sa.select(runs.c.id).where(*is_lost).with_for_update()).all():
                write_verdict(connection, id, Verdict("failed", error=_INTERRUPTED))
            return connection.execute(runs.delete().where(runs.c.id.in_(expired))).rowcount

    def _matching(self, filters: Mapping[str, str], reach: Reach) -> list[Condition]:
        return [self._kept, *conditions(filters, reach)]

    def _runs(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        rules: dict[str, dict[str, bool]] = defaultdict(dict)
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(self._kept)).all()
            for each in connection.execute(sa.select(run_rules).where(run_rules.c.id.in_(r.id for r in rows))):
                rules[each.id][each.rule] = each.blocks
        return [
            {name: value for name, value in row._asdict().items() if name not in _INTERNAL}
            | {"created_at": datetime.fromtimestamp(row.created_at, UTC), "rules": sorted(rules[row.id])}
            | {"blocking_rules": sorted(rule for rule, blocks in rules[row.id].items() if blocks)}
            for row in rows
        ]
