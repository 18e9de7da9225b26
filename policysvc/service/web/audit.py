"""The audit trail's route and page."""

import json

from flask import Blueprint, Response, jsonify

from policysvc.model.errors import BadInput
from policysvc.service.access.audit import FILTERS, Action, Audit
from policysvc.service.access.identity import Right
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.inputs import PAGE_SIZE, next_page, read_limit, read_typed
from policysvc.service.web.pages.response import page
from policysvc.service.web.services import public_fields, services

blueprint = Blueprint("audit", __name__)


@blueprint.get("/v1/audit")
@needs(Right.READ)
def list_events() -> Response:
    query = read_typed({"format": ("json", "jsonl")}, *FILTERS, "limit", "after")
    audit = Audit(services().engine, caller(), query)
    if query.get("format") == "jsonl":
        if query.keys() & {"limit", "after"}:
            raise BadInput("An export holds every event that matches. Leave out limit and after.")
        lines = (json.dumps(public_fields(event)) + "\n" for event in audit.oldest_first())
        headers = {"Content-Disposition": 'attachment; filename="audit.jsonl"'}
        return Response(lines, mimetype="application/x-ndjson", headers=headers)
    limit = read_limit()
    events = audit.newest(limit + 1, _event_id(query.get("after")))
    return jsonify(events=list(map(public_fields, events[:limit])), next=next_page(events, limit))


@blueprint.get("/audit")
@needs(Right.READ)
def show_audit() -> Response:
    query = read_typed({}, *FILTERS, "after")
    found = Audit(services().engine, caller(), query).newest(PAGE_SIZE + 1, _event_id(query.get("after")))
    return page(
        "audit.html",
        query=query,
        events=found[:PAGE_SIZE],
        actions=[action.value for action in Action],
        next_url=next_page(found, PAGE_SIZE),
    )


def _event_id(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 19):
        raise BadInput("after must be the id of an event.")
    return None if text is None else int(text)
