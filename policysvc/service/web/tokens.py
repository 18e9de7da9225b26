"""The routes of named tokens, and their page."""

from flask import Blueprint, Response, flash

from policysvc.policy.configuration.config import matches
from policysvc.service.access.identity import Right, Role, scope_of
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.inputs import PAGE_SIZE, next_offset, read_body, read_offset, read_query, read_typed
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("tokens", __name__)

_STATES = ("active", "expired", "revoked")


@blueprint.post("/v1/tokens")
@needs(Right.ADMINISTER)
def create_token() -> tuple[Json, int]:
    advice = "Give name and role; organizations, workspaces, projects, tags and expires are optional."
    body = read_body("TokenRequest", advice)
    name, role = body["name"].strip(), Role(body["role"])
    return services().tokens.create(caller(), name, role, scope_of(body), body.get("expires")), 201


@blueprint.get("/v1/tokens")
@needs(Right.ADMINISTER)
def list_tokens() -> Json:
    read_query({})
    return {"tokens": services().tokens.administered_by(caller())}


@blueprint.delete("/v1/tokens/<id>")
@needs(Right.ADMINISTER)
def revoke_token(id: str) -> Json:
    return services().tokens.revoke(caller(), id)


@blueprint.get("/tokens")
@needs(Right.ADMINISTER)
def show_tokens() -> Response:
    query = read_typed({"state": _STATES}, "name", "offset")
    pattern = f"*{query.get('name', '').lower()}*"
    found = [
        token
        for token in services().tokens.administered_by(caller())
        if matches(pattern, token["name"].lower()) and query.get("state") in (None, token["state"])
    ][read_offset() :]
    next_url = next_offset(found, PAGE_SIZE)
    return page("tokens.html", query=query, tokens=found[:PAGE_SIZE], states=_STATES, next_url=next_url)


@blueprint.get("/tokens/<id>/revoke")
@needs(Right.ADMINISTER)
def confirm_revocation(id: str) -> Response:
    return page("revoke.html", token=services().tokens.get(caller(), id))


@blueprint.post("/tokens/<id>/revoke")
@needs(Right.ADMINISTER)
def revoke_from_page(id: str) -> Response:
    flash(f"The token {services().tokens.revoke(caller(), id)['name']} is revoked.")
    return see_other("tokens")
