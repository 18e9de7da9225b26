"""`GET /v1/audit`"""

import json

from flask import Blueprint, Response, jsonify

from policysvc.model.errors import BadInput
from policysvc.service.access.audit import FILTERS, Audit
from policysvc.service.access.identity import Right
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.query import next_page, read_limit, read_query
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("audit", __name__)


@blueprint.get("/v1/audit")
@needs(Right.READ)
def list_events() -> Response:
    query = read_query(dict.fromkeys([*FILTERS, "limit", "after"]) | {"format": ("json", "jsonl")})
    audit = Audit(services().engine, caller(), query)
    if query.get("format") == "jsonl":
        if query.keys() & {"limit", "after"}:
            raise BadInput("An export holds every event that matches. Leave out limit and after.")
        lines = (json.dumps(_shown(event)) + "\n" for event in audit.oldest_first())
        headers = {"Content-Disposition": 'attachment; filename="audit.jsonl"'}
        return Response(lines, mimetype="application/x-ndjson", headers=headers)
    limit = read_limit()
    events = audit.newest(limit + 1, event_id(query.get("after")))
    return jsonify(events=list(map(_shown, events[:limit])), next=next_page(events, limit))


def _shown(event: Json) -> Json:
    return {name: value for name, value in event.items() if name != "ledger_id"}


def event_id(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 19):
        raise BadInput("after must be the id of an event.")
    return None if text is None else int(text)
