"""The filters of the list of runs, as conditions. Text matches whole and in any case, and `*` stands for anything."""

from collections.abc import Mapping

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.service.access.period import PERIOD, is_in_period
from policysvc.service.access.reach import Reach, is_of_workspace
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import run_rules, runs
from policysvc.service.database.values import is_like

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
    """Among the checks that stand between a plan and its apply. Those from before a deletion do not count."""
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
    """The pages write a workspace as `organization / workspace`, and people paste that."""
    words = text.replace("/", " ").split() or [text]
    if len(words) > 10:
        raise BadInput("The search has more than 10 words. Give part of an organization, workspace, run id or rule.")
    return words
