"""The console's front page, and its pages of workspaces, approvals and the audit trail."""

from flask import Blueprint, Response, flash, request

from policysvc.service.access import audit
from policysvc.service.access.identity import Right
from policysvc.service.access.period import PERIOD
from policysvc.service.approvals import giving
from policysvc.service.approvals.states import STATES
from policysvc.service.ledger import coverage
from policysvc.service.ledger.events import identifier
from policysvc.service.sync.syncer import why_no_sync
from policysvc.service.web.approvals import approvals
from policysvc.service.web.audit import event_id
from policysvc.service.web.auth import caller, needs, reach
from policysvc.service.web.errors import Refusal
from policysvc.service.web.lists import PAGE_SIZE, next_offset, read_offset, read_typed
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.query import next_page
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("console", __name__)

_BLOCKED_SHOWN = 10
_OTHERS_SHOWN = 5
_PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days"}
_KINDS_OF_RUN = {
    **{status: {"status": status} for status in ("stopped", "advisory", "unjudged")},
    "undelivered": {"delivery": "undelivered"},
}


@blueprint.get("/")
@needs(Right.READ)
def show_overview() -> Response:
    history, readable, kept_days = services().history, reach(), services().settings.report_days
    ledger = coverage.Coverage(services().engine, readable)
    period = read_typed(dict.fromkeys(PERIOD)) or {"since": "7d"}
    runs = history.counts(period, readable, **_KINDS_OF_RUN)

    def newest(kind: str) -> list[Json]:
        return history.recent(period | _KINDS_OF_RUN[kind], None, _OTHERS_SHOWN, readable) if runs[kind] else []

    blocked_count, blocked = history.blocked(readable, _BLOCKED_SHOWN)
    return page(
        "overview.html",
        has_runs=bool(blocked or any(runs.values()) or history.recent({}, None, 1, readable)),
        blocked=blocked,
        blocked_count=blocked_count,
        period=period,
        periods=_PERIODS,
        kinds=_KINDS_OF_RUN,
        runs=runs,
        rules=history.failures_by_rule(period, readable),
        newest=newest,
        approvals=_with_rights(approvals().newest({"state": "open"}, _OTHERS_SHOWN + 1)),
        failing=ledger.workspaces({"state": "failing"}, _OTHERS_SHOWN),
        counts=ledger.counts(),
        organizations=ledger.organizations(),
        shown=_OTHERS_SHOWN,
        kept_days=kept_days,
    )


@blueprint.app_context_processor
def offer_workspaces_now() -> Json:
    """A row has the name that its workspace had at the time, which may be another's by now."""

    def workspaces_now(rows: list[Json]) -> dict[int, Json]:
        return coverage.as_they_are_now(services().engine, {row["ledger_id"] for row in rows if row["ledger_id"]})

    return {"workspaces_now": workspaces_now}


@blueprint.get("/workspaces")
@needs(Right.READ)
def show_workspaces() -> Response:
    query = read_typed(coverage.FILTERS | {"offset": None})
    ledger = coverage.Coverage(services().engine, reach())
    found = ledger.workspaces(query, PAGE_SIZE + 1, read_offset())
    return page(
        "workspaces.html",
        query=query,
        workspaces=found[:PAGE_SIZE],
        next_url=next_offset(found, PAGE_SIZE),
        verdicts=services().history.latest_verdicts({each["ledger_id"] for each in found}),
        states=coverage.STATES,
        releasable=reach(Right.ADMINISTER).among({each["ledger_id"] for each in found}),
        counts=ledger.counts(),
        organizations=ledger.organizations(),
        may_sync=any(not (s.workspaces or s.projects or s.tags) for s in caller().scopes(Right.ADMINISTER)),
        why_no_sync=why_no_sync(services().settings),
    )


@blueprint.post("/workspaces/sync")
@needs(Right.ADMINISTER)
def start_sync() -> Response:
    organization = identifier(request.form.get("organization", "").strip(), "The organization").lower()
    reach().require(organization)
    if reason := why_no_sync(services().settings):
        raise Refusal(409, "no_tfe_token", reason)
    sync = services().syncs.request(caller(), organization)
    flash(f"A sync of {organization} is {sync['status']}. Reload this page to follow it.")
    return see_other("workspaces")


@blueprint.get("/approvals")
@needs(Right.READ)
def show_approvals() -> Response:
    query = read_typed(dict.fromkeys([*giving.FILTERS, "after"]) | {"state": STATES})
    found = approvals().newest(query, PAGE_SIZE + 1, query.get("after"))
    shown = _with_rights(found[:PAGE_SIZE])
    return page("approvals.html", query=query, approvals=shown, states=STATES, next_url=next_page(found, PAGE_SIZE))


@blueprint.post("/approvals/<id>/withdraw")
@needs(Right.APPROVE)
def withdraw_approval(id: str) -> Response:
    approval = approvals().withdraw(id)
    too_late = f" {approval['spent_by']} had already passed with it." if approval["spent_by"] else ""
    flash(f"The approval for {approval['workspace']} is withdrawn.{too_late}")
    return see_other("approvals")


@blueprint.get("/audit")
@needs(Right.READ)
def show_audit() -> Response:
    query = read_typed(dict.fromkeys([*audit.FILTERS, "after"]))
    found = audit.Audit(services().engine, caller(), query).newest(PAGE_SIZE + 1, event_id(query.get("after")))
    return page(
        "audit.html",
        query=query,
        events=found[:PAGE_SIZE],
        actions=[action.value for action in audit.Action],
        next_url=next_page(found, PAGE_SIZE),
    )


def _with_rights(found: list[Json]) -> list[Json]:
    approvable = reach(Right.APPROVE)
    reached = approvable.among({each["ledger_id"] for each in found})

    def is_reached(approval: Json) -> bool:
        id = approval["ledger_id"]
        return id in reached if id else approvable.covers(approval["organization"])

    return [each | {"may_withdraw": each["state"] == "open" and is_reached(each)} for each in found]
