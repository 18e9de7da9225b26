"""Past runs and their reports."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import Now
from policysvc.service.database.tables import reports, run_rules, runs
from policysvc.service.runs.filters import DAY, Condition, conditions, is_latest_verdict
from policysvc.service.runs.queue import Verdict, write_verdict

_PURGE_BATCH = 500
_LONGEST_CHECK = 3600
_INTERRUPTED = "The service stopped while it judged this plan. Check the plan again."
_INTERNAL = ("alias", "plan_digest")


@dataclass(frozen=True)
class Blocked:
    """The workspaces whose latest verdict is a failure."""

    count: int
    newest: list[dict[str, Any]]
    by_rule: list[tuple[str, int]]  # how many workspaces each rule blocks, most first
    unjudged: int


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

    def count(self, filters: Mapping[str, str], reach: Reach) -> int:
        query = sa.select(sa.func.count()).select_from(runs).where(*self._matching(filters, reach))
        with self._engine.connect() as connection:
            return connection.execute(query).scalar_one()

    def blocked(self, reach: Reach, shown: int) -> Blocked:
        newest_first = (runs.c.created_at.desc(), runs.c.id.desc())
        query = (
            sa.select(runs.c.id, runs.c.error, run_rules.c.rule)
            .outerjoin(run_rules, (run_rules.c.id == runs.c.id) & run_rules.c.blocks)
            .where(*self._matching({"status": "blocked"}, reach))
        )
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(*newest_first)).all()
        ids = list(dict.fromkeys(row.id for row in rows))
        return Blocked(
            count=len(ids),
            newest=self._runs(sa.select(runs).where(runs.c.id.in_(ids[:shown])).order_by(*newest_first)),
            by_rule=Counter(sorted(row.rule for row in rows if row.rule)).most_common(),
            unjudged=sum(row.error is not None for row in rows),
        )

    def latest_verdicts(self, ledger_ids: Collection[int], reach: Reach) -> dict[int, dict[str, Any]]:
        is_latest = is_latest_verdict(runs.c.ledger_id.in_(ledger_ids))
        return {
            run["ledger_id"]: run for run in self._runs(sa.select(runs).where(is_latest, *self._matching({}, reach)))
        }

    def report_keys(self, run_ids: Collection[str], reach: Reach) -> dict[tuple[int, str], str]:
        """Of each run's last check, by the ledger's ids of the workspace and the run."""
        # A pipeline's later tries are ID#2 and so on.
        ids = {*run_ids, *(id.rpartition("#")[0] for id in run_ids)}
        query = sa.select(runs).where(
            runs.c.run_id.in_(ids), runs.c.speculative.is_not(True), *self._matching({}, reach)
        )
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
        return [self._kept, reach.over(runs.c.organization, runs.c.ledger_id), *conditions(filters)]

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
