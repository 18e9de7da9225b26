"""The pages that say who holds a name, and their way to release names."""

from collections.abc import Mapping
from urllib.parse import urlencode

from flask import Blueprint, Response, flash, request

from policysvc.model.errors import BadInput
from policysvc.redaction.secrets import MASK
from policysvc.render.summary import counted
from policysvc.service.access.identity import Right
from policysvc.service.ledger.entries import FROM_STATE
from policysvc.service.ledger.operating import FILTERS, Release, just_released, managed_twice, owners, release, search
from policysvc.service.openapi import validator
from policysvc.service.web.auth import caller, needs, reach
from policysvc.service.web.inputs import PAGE_SIZE, next_offset, read_offset, read_typed
from policysvc.service.web.pages.response import page, see_other
from policysvc.service.web.services import Refusal, services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("names", __name__, url_prefix="/names")

# A field that has lost its value must not widen a release, so a form has exactly one of these sets.
_OF_A_WORKSPACE = {"organization", "workspace"}
_FORMS = (_OF_A_WORKSPACE, _OF_A_WORKSPACE | {"name", "type"}, _OF_A_WORKSPACE | {"address", "type"})
_GONE = "That workspace does not hold this name any more, or is outside your scope. Search for the name again."


@blueprint.get("")
@needs(Right.READ)
def show_names() -> Response:
    query = read_typed(FILTERS, "offset")
    found = names_to_show(query, PAGE_SIZE + 1, read_offset())
    return page("names.html", query=query, names=found[:PAGE_SIZE], next_url=next_offset(found, PAGE_SIZE))


@blueprint.get("/shared")
@needs(Right.READ)
def show_shared_names() -> Response:
    query, is_reached = read_typed({}, "offset"), reach().over_workspaces()
    with services().engine.connect() as connection:
        found = managed_twice(connection, is_reached)[read_offset() :]
    return page("shared_names.html", query=query, names=found[:PAGE_SIZE], next_url=next_offset(found, PAGE_SIZE))


@blueprint.get("/release")
@needs(Right.ADMINISTER)
def confirm_release() -> Response:
    target, is_reached = _release_target(request.args), reach().over_workspaces()
    with services().engine.connect() as connection:
        owner = next(iter(owners(connection, is_reached, target["organization"], target["workspace"]).values()), None)
    found = names_to_show(target | {"exact": "true"}, PAGE_SIZE + 1, owner=owner.id) if owner else []
    is_whole = target.keys() == _OF_A_WORKSPACE
    if not owner or not (found or is_whole):
        raise Refusal(404, "not_in_ledger", _GONE)
    shown = {"names": found[:PAGE_SIZE], "has_more": len(found) > PAGE_SIZE}
    return page("release.html", target=target, owner=owner, is_whole=is_whole, **shown)


@blueprint.post("/release")
@needs(Right.ADMINISTER)
def release_name() -> Response:
    fields = _release_target(request.form) | {"reason": request.form.get("reason", "").strip()}
    if not validator("ReleaseRequest").is_valid(fields):
        raise BadInput("A release needs a reason of at most 1,000 characters. Go back and give one.")
    engine, asked = services().engine, Release(probably_gone=False, **fields)
    # A browser shows only the answer to the second of two clicks.
    records = release(engine, services().settings.secret, caller(), asked) or just_released(engine, caller(), asked)
    if not records:
        raise Refusal(404, "not_in_ledger", _GONE)
    flash(f"Released {counted(records[0]['entries'], 'claim')} of {records[0]['workspace']}.")
    if "type" not in fields:
        return see_other("workspaces")
    listed = ("organization", "name" if "name" in fields else "workspace")
    return see_other("names?" + urlencode({key: fields[key] for key in listed}))


def names_to_show(query: Mapping[str, str], limit: int, offset: int = 0, owner: int | None = None) -> list[Json]:
    """Search the ledger, and add each entry's report and, if the caller may release it, the form's fields."""
    filters = {name: value for name, value in query.items() if name in FILTERS}
    found = search(services().engine, services().settings.secret, reach(), limit, offset, owner, **filters)
    reports = services().history.report_keys({entry["run_id"] for entry in found})
    releasable = reach(Right.ADMINISTER).among({entry["ledger_id"] for entry in found})
    for entry in found:
        organization, ledger_id = entry["organization"], entry["ledger_id"]
        entry["is_from_state"] = entry["run_id"] == FROM_STATE
        entry["report_key"] = reports.get((ledger_id, entry["run_id"]))
        key = "address" if entry["name"] in (MASK, None) else "name"
        target = {"organization": organization, "workspace": entry["workspace_id"], "type": entry["type"]}
        entry["release"] = target | {key: entry[key]} if ledger_id in releasable else None
    return found


def _release_target(fields: Mapping[str, str]) -> dict[str, str]:
    target = {name: value for name, value in fields.items() if any(name in form for form in _FORMS)}
    if target.keys() not in _FORMS or not all(map(str.strip, target.values())):
        raise BadInput("A release needs a workspace, or one of its names. Start from the list of workspaces or names.")
    return target
