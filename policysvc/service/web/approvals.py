"""The routes of approvals, and their page."""

from flask import Blueprint, Response, flash

from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Right
from policysvc.service.approvals.giving import FILTERS, ApprovalRequest, Approvals, NotApprovable
from policysvc.service.approvals.states import STATES
from policysvc.service.tfe.client import TfeError
from policysvc.service.tfe.requeue import queue_again
from policysvc.service.web.auth import caller, needs, reach
from policysvc.service.web.inputs import PAGE_SIZE, next_page, read_body, read_limit, read_typed
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.services import public_fields, report_url, services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("approvals", __name__)


@blueprint.post("/v1/approvals")
@needs(Right.APPROVE)
def give_approval() -> tuple[Json, int]:
    advice = "Give run_id and reason; findings, expires, organization and workspace are optional."
    return shown(approvals().give(ApprovalRequest(**read_body("ApprovalRequest", advice)))), 201


@blueprint.get("/v1/approvals")
@needs(Right.READ)
def list_approvals() -> Json:
    query, limit = read_typed(FILTERS, "limit", "after"), read_limit()
    found = approvals().newest(query, limit + 1, query.get("after"))
    return {"approvals": list(map(shown, found[:limit])), "next": next_page(found, limit)}


@blueprint.delete("/v1/approvals/<id>")
@needs(Right.APPROVE)
def withdraw_approval(id: str) -> Json:
    return shown(approvals().withdraw(id))


@blueprint.post("/v1/approvals/<id>/run")
@needs(Right.APPROVE)
def queue_run(id: str) -> tuple[Json, int]:
    return {"run_id": queue_approved_run(id)}, 201


@blueprint.get("/approvals")
@needs(Right.READ)
def show_approvals() -> Response:
    query = read_typed(FILTERS, "after")
    found = approvals().newest(query, PAGE_SIZE + 1, query.get("after"))
    shown = with_rights(found[:PAGE_SIZE])
    return page("approvals.html", query=query, approvals=shown, states=STATES, next_url=next_page(found, PAGE_SIZE))


@blueprint.post("/approvals/<id>/withdraw")
@needs(Right.APPROVE)
def withdraw_from_page(id: str) -> Response:
    approval = approvals().withdraw(id)
    too_late = f" {approval['spent_by']} had already passed with it." if approval["spent_by"] else ""
    flash(f"The approval for {approval['workspace']} is withdrawn.{too_late}")
    return see_other("approvals")


def with_rights(found: list[Json]) -> list[Json]:
    approvable = reach(Right.APPROVE)
    reached = approvable.among({each["ledger_id"] for each in found})

    def is_reached(approval: Json) -> bool:
        id = approval["ledger_id"]
        return id in reached if id else approvable.covers(approval["organization"])

    return [each | {"may_withdraw": each["state"] == "open" and is_reached(each)} for each in found]


def approvals() -> Approvals:
    return Approvals(services().engine, caller())


def shown(approval: Json) -> Json:
    url = approval["report_key"] and report_url(approval["report_key"])
    public = public_fields(approval, "report_key", "is_of_tfe_run")
    return public | {"report_url": url, "can_queue_run": _why_no_run(approval) is None}


def queue_approved_run(id: str) -> str:
    """Queue the approved run again in TFE, and return the new run's id."""
    approval, api = approvals().to_act_on(id), services().settings.tfe_api()
    if (reason := _why_no_run(approval)) or api is None:
        raise NotApprovable(f"No run was queued: {reason}.")
    if not approvals().set_queued_run(id, None, ""):  # of two clicks at once, only one gets past this
        raise NotApprovable("A run is being queued for this approval already. If TFE shows none, start it there.")
    run_id, message = None, f"{approval['run_id']} again, approved by {approval['approved_by']}"
    try:
        run_id = queue_again(api, approval["run_id"], message)
    except TfeError as error:
        raise NotApprovable(f"The approval stands, but no run was queued. {error}") from None
    finally:
        approvals().set_queued_run(id, "", run_id)
    with services().engine.begin() as connection:
        details = {"approval": id, "run_id": run_id}
        whose = approval["organization"], approval["workspace"], approval["ledger_id"]
        record(connection, caller(), Action.RUN_QUEUED, details, *whose)
    return run_id


def _why_no_run(approval: Json) -> str | None:
    if approval["state"] != "open":
        return f"the approval is {approval['state']}"
    if approval["queued_run"]:
        return f"{approval['queued_run']} was queued for it already"
    if not approval["is_of_tfe_run"]:
        return "the approved run was speculative, or not TFE's"
    return None if services().settings.tfe_api() else "the service lacks POLICYSVC_TFE_URL or POLICYSVC_TFE_TOKEN"
