"""The routes of approvals."""

from flask import Blueprint

from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Right
from policysvc.service.approvals.giving import FILTERS, Approvals, NotApprovable, Request
from policysvc.service.approvals.states import STATES
from policysvc.service.tfe.client import TfeError
from policysvc.service.tfe.requeue import queue_again
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.bodies import read_body
from policysvc.service.web.query import next_page, read_limit, read_query
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("approvals", __name__, url_prefix="/v1/approvals")


@blueprint.post("")
@needs(Right.APPROVE)
def give_approval() -> tuple[Json, int]:
    advice = "Give run_id and reason; findings, expires, organization and workspace are optional."
    return shown(approvals().give(Request(**read_body("ApprovalRequest", advice)))), 201


@blueprint.get("")
@needs(Right.READ)
def list_approvals() -> Json:
    query, limit = read_query(dict.fromkeys([*FILTERS, "limit", "after"]) | {"state": STATES}), read_limit()
    found = approvals().newest(query, limit + 1, query.get("after"))
    return {"approvals": list(map(shown, found[:limit])), "next": next_page(found, limit)}


@blueprint.delete("/<id>")
@needs(Right.APPROVE)
def withdraw_approval(id: str) -> Json:
    return shown(approvals().withdraw(id))


@blueprint.post("/<id>/run")
@needs(Right.APPROVE)
def queue_run(id: str) -> tuple[Json, int]:
    return {"run_id": queue_approved_run(id)}, 201


def approvals() -> Approvals:
    return Approvals(services().engine, caller())


def shown(approval: Json) -> Json:
    key = approval["report_key"]
    url = key and (services().settings.link(f"reports/{key}") or f"/reports/{key}")
    public = {
        name: value for name, value in approval.items() if name not in ("report_key", "is_of_tfe_run", "ledger_id")
    }
    return public | {"report_url": url, "can_queue_run": _why_no_run(approval) is None}


def queue_approved_run(id: str) -> str:
    """Returns the new run's id."""
    approval, api = approvals().to_act_on(id), services().settings.tfe_api()
    if (reason := _why_no_run(approval)) or api is None:
        raise NotApprovable(f"No run was queued: {reason}.")
    if not approvals().set_queued_run(id, None, ""):  # of two clicks at once, only one gets past this
        raise NotApprovable("A run is being queued for this approval already. If TFE shows none, start it there.")
    run_id = None
    try:
        run_id = queue_again(
            api, approval["run_id"], f"{approval['run_id']} again, approved by {approval['approved_by']}"
        )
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
