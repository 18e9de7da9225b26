"""The page of workspaces, and the routes that sync them with TFE."""

from flask import Blueprint, Response, flash, request

from policysvc.service.access.identity import NotFound, Right
from policysvc.service.access.reach import is_whole
from policysvc.service.ledger import coverage
from policysvc.service.ledger.events import identifier
from policysvc.service.sync.syncer import why_no_sync
from policysvc.service.web.auth import caller, needs, reach
from policysvc.service.web.inputs import PAGE_SIZE, next_offset, read_body, read_limit, read_offset, read_typed
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.services import Refusal, services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("workspaces", __name__)


@blueprint.post("/v1/syncs")
@needs(Right.ADMINISTER)
def request_sync() -> tuple[Json, int]:
    body = read_body("SyncRequest", "Give organization, and nothing else.")
    return _request_sync(body["organization"], "organization"), 202


@blueprint.get("/v1/syncs")
@needs(Right.READ)
def list_syncs() -> Json:
    query, limit = read_typed({}, "organization", "limit"), read_limit()
    found = services().syncs.recent(reach(), limit + 1, query.get("organization", "").lower())
    return {"syncs": found[:limit], "truncated": len(found) > limit}


@blueprint.get("/v1/syncs/<int(max=2147483647):id>")
@needs(Right.READ)
def show_sync(id: int) -> Json:
    if found := services().syncs.get(reach(), id):
        return found
    raise NotFound("There is no such sync. /v1/syncs lists those of the last 30 days.")


@blueprint.get("/workspaces")
@needs(Right.READ)
def show_workspaces() -> Response:
    query = read_typed(coverage.FILTERS, "offset")
    ledger = coverage.WorkspaceCoverage(services().engine, reach())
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
        may_sync=any(map(is_whole, caller().scopes(Right.ADMINISTER))),
        why_no_sync=why_no_sync(services().settings),
    )


@blueprint.post("/workspaces/sync")
@needs(Right.ADMINISTER)
def start_sync() -> Response:
    sync = _request_sync(request.form.get("organization", ""), "The organization")
    flash(f"A sync of {sync['organization']} is {sync['status']}. Reload this page to follow it.")
    return see_other("workspaces")


def _request_sync(typed: str, field: str) -> Json:
    organization = identifier(typed.strip(), field).lower()
    reach().require(organization)
    if reason := why_no_sync(services().settings):
        raise Refusal(409, "no_tfe_token", reason)
    return services().syncs.request(caller(), organization)
