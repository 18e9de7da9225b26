"""`POST /v1/replays`"""

from contextlib import ExitStack

from flask import Blueprint, Response

from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config_copy import ConfigCopy
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Right
from policysvc.service.access.period import read_time
from policysvc.service.policies.job_process import JobProcess
from policysvc.service.replay.job import Replay
from policysvc.service.runs.fairness import Overloaded
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.bodies import MAX_POLICIES_BYTES, read_body
from policysvc.service.web.errors import Refusal
from policysvc.service.web.services import services

blueprint = Blueprint("replays", __name__)

_PATIENCE_SECONDS = 2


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
    if not services().replay_permit.acquire(timeout=_PATIENCE_SECONDS):
        raise Overloaded("Another replay is running. Try again when it has ended.")
    with ExitStack() as stack:
        stack.callback(services().replay_permit.release)
        replay = JobProcess(job, ConfigCopy(body["config"], body["files"]))
        stack.callback(replay.close)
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
