"""The routes of published configurations."""

from flask import Blueprint

from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config_copy import ConfigCopy
from policysvc.service.access.identity import Forbidden, Right
from policysvc.service.policies.publishing import Publisher
from policysvc.service.policies.revisions import Revisions
from policysvc.service.runs.fairness import Overloaded
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.bodies import MAX_POLICIES_BYTES, read_body
from policysvc.service.web.errors import Refusal
from policysvc.service.web.query import read_limit, read_query
from policysvc.service.web.services import services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("revisions", __name__, url_prefix="/v1/revisions")

_TURN_SECONDS = 30
_ADVICE = "Give config and files, and optionally commit. To go back, give only revision."


@blueprint.post("")
@needs(Right.PUBLISH)
def publish() -> tuple[Json, int]:
    if not caller().may_everywhere(Right.PUBLISH):
        raise Forbidden("A configuration is for all workspaces. Use a publisher's token that has no scope.")
    body, settings = read_body("PublishRequest", _ADVICE, MAX_POLICIES_BYTES), services().settings
    if body.keys() - {"stage"} not in ({"revision"}, {"config", "files"}, {"config", "files", "commit"}):
        raise BadInput(_ADVICE)
    if settings.config and not body.get("stage"):
        raise Refusal(
            409,
            "watches_folder",
            "This service watches the files of POLICYSVC_CONFIG, so it would not use what is published. "
            "To switch, publish with --stage, and then restart every replica without that setting.",
        )
    if not services().publish_permit.acquire(timeout=_TURN_SECONDS):
        raise Overloaded("Another configuration is being tested. Try again when that has ended.")
    try:
        publisher = Publisher(services().engine, settings, caller())
        if "revision" in body:
            published = publisher.go_back(body["revision"])
        else:
            published = publisher.publish(ConfigCopy(body["config"], body["files"]), body.get("commit"))
    finally:
        services().publish_permit.release()
    return published | {"in_force": not settings.config}, 201


@blueprint.get("")
@needs(Right.LIST_REVISIONS)
def list_revisions() -> Json:
    read_query({"limit": None})
    limit, watches = read_limit(), bool(services().settings.config)
    found = Revisions(services().engine).newest(limit + 1)
    return {
        "source": "folder" if watches else "published" if found else "built-in",
        "revisions": [each.document() | {"in_force": each is found[0] and not watches} for each in found[:limit]],
        "truncated": len(found) > limit,
    }
