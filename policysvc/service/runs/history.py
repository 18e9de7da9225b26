"""Past runs, their reports, and the filters of their list."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.service.access.reach import Reach, is_of_workspace
from policysvc.service.access.times import DAY, PERIOD, is_in_period
from policysvc.service.database.engine import Now
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import reports, run_rules, runs
from policysvc.service.database.values import is_like
from policysvc.service.runs.queue import Verdict, write_verdict

_PURGE_BATCH = 500
_LONGEST_CHECK = 3600
_INTERRUPTED = "The service stopped while it judged this plan. Check the plan again."
_INTERNAL = ("alias", "plan_digest")

Condition = sa.ColumnElement[bool]

UNDELIVERED = ("refused", "unreachable", "undecryptable")
FILTERS = {
    **dict.fromkeys(("q", "organization", "workspace", "run_id", "rule", *PERIOD)),
    "status": ("queued", "running", "passed", "failed", "blocked", "stopped", "advisory", "unjudged"),
    "delivery": ("delivered", "pending", "undelivered", *UNDELIVERED),
    "speculative": ("true", "false"),
}
_HAS_VERDICT = runs.c.status.in_(("passed", "failed"))
_DECIDES = _HAS_VERDICT & runs.c.speculative.is_not(True) & runs.c.stage.not_in(("pre_plan", "post_apply"))
FAILED_BEFORE_APPLY = (runs.c.status == "failed") & _DECIDES


class History:
    def __init__(self, engine: sa.Engine, keep_days: int) -> None:
        self._engine = engine
        self._kept = runs.c.created_at > Now() - keep_days * DAY

    def recent(self, filters: Mapping[str, str], after: str | None, limit: int, reach: Reach) -> list[dict[str, Any]]:
        """Return a page of runs, newest first. `after` is the id of the last run of the page before."""
        query = sa.select(runs).order_by(runs.c.created_at.desc(), runs.c.id.desc()).limit(limit)
        query = query.where(*self._matching(filters, reach))
        if after:
            last = runs.alias()
            position = sa.select(last.c.created_at).where(last.c.id == after).scalar_subquery()
            query = query.where(sa.tuple_(runs.c.created_at, runs.c.id) < sa.tuple_(position, sa.literal(after)))
        return self._runs(query)

    def counts(self, among: Mapping[str, str], reach: Reach, **kinds: Mapping[str, str]) -> dict[str, int]:
        """Count the runs that match both `among` and each kind's filters."""
        chosen = {name: sa.and_(*conditions(kind, Reach(self._engine))) for name, kind in kinds.items()}
        query = sa.select(*(sa.func.count().filter(each).label(name) for name, each in chosen.items()))
        query = query.where(sa.or_(*chosen.values()), *self._matching(among, reach))
        with self._engine.connect() as connection:
            return connection.execute(query).one()._asdict()

    def blocked(self, reach: Reach, shown: int) -> tuple[int, list[dict[str, Any]]]:
        """Return how many workspaces are blocked now, and the newest of the runs that block them."""
        newest_first = (runs.c.created_at.desc(), runs.c.id.desc())
        query = sa.select(runs.c.id).where(*self._matching({"status": "blocked"}, reach)).order_by(*newest_first)
        with self._engine.connect() as connection:
            ids = connection.scalars(query).all()
        return len(ids), self._runs(sa.select(runs).where(runs.c.id.in_(ids[:shown])).order_by(*newest_first))

    def failures_by_rule(self, among: Mapping[str, str], reach: Reach) -> list[dict[str, Any]]:
        """Count for each rule the runs that it `stopped`, and those it failed under an `advisory` task. Most first."""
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
        """Return each workspace's latest verdict. The caller must have checked their scope already."""
        is_latest = is_latest_verdict(workspaces.c.id.in_(ledger_ids))
        return {run["ledger_id"]: run for run in self._runs(sa.select(runs).where(is_latest))}

    def report_keys(self, run_ids: Collection[str]) -> dict[tuple[int, str], str]:
        """Return the key of each run's last report, by the ledger's ids of workspace and run. It ignores scopes."""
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
        """Return the report and its overview as JSON documents. Both are None for a run that was not judged."""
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


def conditions(filters: Mapping[str, str], reach: Reach) -> list[Condition]:
    found = [_condition(name, filters[name]) for name in FILTERS if name in filters and name not in (*PERIOD, "rule")]
    if "rule" in filters:
        is_about_blocking = filters.get("status") in ("blocked", "stopped", "advisory")
        found.append(_has_rule(filters["rule"], run_rules.c.blocks if is_about_blocking else sa.true()))
    if filters.get("status") == "blocked":
        found.append(is_latest_verdict(reach.over_workspaces()))
    else:  # reading runs in the order of time is quicker than by workspace, unless the scope is very small
        found.append(reach.over(runs.c.organization, runs.c.ledger_id + 0))
    return found + is_in_period(runs.c.created_at, filters)


def is_latest_verdict(*of_workspaces: Condition) -> Condition:
    """Match each workspace's latest check between a plan and its apply. Those before a deletion do not count."""
    latest = (
        sa.select(runs.c.id)
        .where(runs.c.ledger_id == workspaces.c.id, _DECIDES)
        .where(runs.c.created_at > sa.func.coalesce(workspaces.c.removed_at, 0))
        .order_by(runs.c.created_at.desc(), runs.c.id.desc())
        .limit(1)
        .correlate(workspaces)
    )
    each = sa.select(latest.scalar_subquery()).select_from(workspaces).where(*of_workspaces)
    return runs.c.id.in_(each.correlate(None))


def _condition(name: str, value: str) -> Condition:
    match name, value:
        case "q", _:
            texts = (runs.c.organization, runs.c.workspace, runs.c.run_id)
            return sa.and_(
                *(
                    sa.or_(
                        *(is_like(text, f"*{word}*") for text in texts),
                        is_of_workspace(runs, f"*{word}*"),
                        _has_rule(f"*{word}*"),
                    )
                    for word in _words(value)
                )
            )
        case "workspace", _:
            return is_of_workspace(runs, value)
        case "status", "blocked" | "stopped":
            return FAILED_BEFORE_APPLY & ~runs.c.advisory
        case "status", "advisory":
            return FAILED_BEFORE_APPLY & runs.c.advisory
        case "status", "unjudged":
            return runs.c.error.is_not(None)
        case "delivery", "undelivered":
            return runs.c.delivery.in_(UNDELIVERED)
        case "delivery", "pending":
            return (runs.c.kind == "run_task") & _HAS_VERDICT & runs.c.delivery.is_(None)
        case "status" | "delivery", _:
            return runs.c[name] == value
        case "speculative", _:
            return runs.c.speculative.is_(True) if value == "true" else runs.c.speculative.is_not(True)
    return is_like(runs.c[name], value)


def _has_rule(pattern: str, *more: Condition) -> Condition:
    return sa.exists().where(run_rules.c.id == runs.c.id, is_like(run_rules.c.rule, pattern), *more).correlate(runs)


def _words(text: str) -> list[str]:
    """Split a search into words. The pages write `organization / workspace`, and people paste that."""
    words = text.replace("/", " ").split() or [text]
    if len(words) > 10:
        raise BadInput("The search has more than 10 words. Give part of an organization, workspace, run id or rule.")
    return words
