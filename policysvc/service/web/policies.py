"""The routes that take a caller's configuration: to publish it, or to replay runs under it."""

from contextlib import ExitStack, closing

from flask import Blueprint, Response

from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config_copy import ConfigCopy
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Forbidden, Right
from policysvc.service.access.times import read_time
from policysvc.service.policies.job_process import JobProcess
from policysvc.service.policies.publishing import Publisher
from policysvc.service.policies.revisions import Revisions
from policysvc.service.replay.job import Replay
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.inputs import MAX_POLICIES_BYTES, read_body, read_limit, read_query
from policysvc.service.web.services import Refusal, services
from policysvc.terraform.plan.model import Json

blueprint = Blueprint("policies", __name__)

_LOWEST_PRIORITY = 19  # a replay yields the processor to live runs
_ADVICE = "Give config and files, and optionally commit. To go back, give only revision."


@blueprint.post("/v1/revisions")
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
    with services().publish_permit:
        publisher = Publisher(services().engine, settings, caller())
        if "revision" in body:
            published = publisher.go_back(body["revision"])
        else:
            published = publisher.publish(ConfigCopy(body["config"], body["files"]), body.get("commit"))
    return published | {"in_force": not settings.config}, 201


@blueprint.get("/v1/revisions")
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


@blueprint.post("/v1/replays")
@needs(Right.REPLAY)
def replay_runs() -> Response:
    settings = services().settings
    body = read_body("ReplayRequest", "Give config and files; since and latest are optional.", MAX_POLICIES_BYTES)
    if not settings.keep_plans_days:
        raise Refusal(
            409, "no_kept_plans", "The service keeps no plans to replay. Set POLICYSVC_KEEP_PLANS_DAYS for it."
        )
    since, only_latest = body.get("since", "30d"), body.get("latest", False)
    job = Replay(settings, caller().scopes(Right.REPLAY), _start(since), only_latest)
    with ExitStack() as stack:
        stack.enter_context(services().replay_permit)
        replay = stack.enter_context(
            closing(JobProcess(job, ConfigCopy(body["config"], body["files"]), _LOWEST_PRIORITY))
        )
        with services().engine.begin() as connection:
            record(connection, caller(), Action.REPLAY_STARTED, {"since": since, "latest": only_latest})
        response = Response(iter(replay), mimetype="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
        response.call_on_close(stack.pop_all().close)
    return response


def _start(since: str) -> float:
    try:
        return read_time("since", since.strip())
    except BadInput:
        raise BadInput("`since` is not understood. Give a duration such as 30d, or a day such as 2030-06-30.") from None
