"""The ledger's routes: notifications from TFE, and what operators do by hand."""

from dataclasses import asdict, replace

from flask import Blueprint

from policysvc.model.errors import BadInput
from policysvc.model.run import Run
from policysvc.service.access.identity import Right
from policysvc.service.ledger.events import RunKey, WorkspaceKey
from policysvc.service.ledger.operating import FILTERS, Release, past_releases, release, search
from policysvc.service.ledger.organizations import name_notes, rename
from policysvc.service.ledger.recording import record_status
from policysvc.service.ledger.states import Snapshot
from policysvc.service.ledger.workspace import identified, tfe_id_of
from policysvc.service.tfe.task import NOTIFICATION_HEADER, run_of
from policysvc.service.web.auth import admitted, caller, needs, reach, require_signature
from policysvc.service.web.inputs import json_object, next_offset, read_body, read_limit, read_offset, read_typed
from policysvc.service.web.services import Refusal, public_fields, services
from policysvc.service.web.uploads import read_state_upload
from policysvc.terraform.plan.model import Json

_WAIT_SECONDS = 30

blueprint = Blueprint("ledger", __name__, url_prefix="/v1")


@blueprint.post("/notifications")
@require_signature(NOTIFICATION_HEADER)
def receive_notification() -> tuple[str, int]:
    payload = json_object()
    # Verifications, assessments and auto-destroy reminders are about no run.
    if payload.get("run_id") is None:
        return "", 200
    events = payload.get("notifications")
    if not isinstance(events, list) or not all(isinstance(event, dict) for event in events):
        raise BadInput("`notifications` is not a list of objects. Set the destination type to `generic` in TFE.")
    key = RunKey.of(run_of(payload))
    for event in events:
        record_status(services().engine, key, str(event.get("run_status")))
    return "", 200


@blueprint.get("/ledger/names")
@needs(Right.READ)
def list_names() -> Json:
    filters, limit = read_typed(FILTERS, "offset", "limit"), read_limit()
    found = search(services().engine, services().settings.secret, reach(), limit + 1, read_offset(), **filters)
    shown = list(map(public_fields, found[:limit]))
    return {"names": shown, "truncated": len(found) > limit, "next": next_offset(found, limit)}


@blueprint.post("/ledger/releases")
@needs(Right.ADMINISTER)
def release_names() -> Json:
    advice = "Give organization, reason, and name, workspace or probably_gone; type and released_by are optional."
    body = read_body("ReleaseRequest", advice)
    records = release(services().engine, services().settings.secret, caller(), Release(**body))
    if not records:
        message = "Nothing in the ledger matches within your scope. Search it for the exact name or workspace."
        raise Refusal(404, "not_in_ledger", message)
    return {"releases": records}


@blueprint.get("/ledger/releases")
@needs(Right.READ)
def list_releases() -> Json:
    query, limit = read_typed({}, "organization", "limit"), read_limit()
    found = past_releases(services().engine, reach(), limit + 1, query.get("organization"))
    return {"releases": found[:limit], "truncated": len(found) > limit}


@blueprint.post("/ledger/states")
@needs(Right.ADMINISTER)
def import_state() -> Json:
    query = read_typed({"force": ("true", "false")}, "organization", "workspace")
    if not (query.get("organization") and query.get("workspace")):
        raise BadInput("Say whose state it is: give the parameters organization and workspace.")
    key = WorkspaceKey.named(query["organization"], query["workspace"])
    run = admitted(Run(key.organization, key.workspace))
    if tfe_id_of(run):
        key = replace(key, ledger_id=identified(services().engine, run).ledger_id)
    snapshot = Snapshot(key, imported_by=caller(), is_forced=query.get("force") == "true")
    with services().engine.connect() as connection:
        notes = name_notes(connection, key.organization)
    with services().memory.reader(_WAIT_SECONDS) as reader:
        state = read_state_upload(reader, services().settings.limits)
        learned = services().judge_client.learn_state(snapshot, Run(key.organization, key.workspace), state)
    return {"organization": key.organization, "workspace": key.workspace, **asdict(learned), "notes": notes}


@blueprint.post("/ledger/renames")
@needs(Right.ADMINISTER)
def rename_organization() -> Json:
    body = read_body("RenameRequest", "Give the organization's old name and its new one, as old and new.")
    old, new = body["old"].strip(), body["new"].strip()
    for organization in (old, new):
        reach().require(organization)
    moved = rename(services().engine, caller(), old, new)
    if not moved:
        raise Refusal(404, "not_in_ledger", "The ledger has no workspace under the old name. Check its spelling.")
    return {"workspaces": moved}
