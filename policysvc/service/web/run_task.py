"""`POST /v1/run-task`"""

import logging

from flask import Blueprint, g, request

from policysvc.service.database.values import storable
from policysvc.service.fairness import Overloaded
from policysvc.service.runs.intake import NewRun
from policysvc.service.runs.queue import encrypt
from policysvc.service.tfe.task import RUN_TASK_HEADER, RunTask
from policysvc.service.web.auth import require_signature
from policysvc.service.web.services import Refusal, services

blueprint = Blueprint("run_task", __name__)
log = logging.getLogger(__name__)


@blueprint.post("/v1/run-task")
@require_signature(RUN_TASK_HEADER)
def receive_run_task() -> tuple[str, int]:
    task = RunTask.parse(request.get_data())
    if task is None:
        log.info("TFE verified the run task")
        return "", 200
    _require_reachable(task.origin)
    encrypted = encrypt(request.get_data(), g.hmac_key)
    run = NewRun(
        task.id,
        task.organization,
        task.workspace,
        task.run_id,
        task.run_url,
        task.stage,
        encrypted,
        speculative=task.run.speculative,
        advisory=task.run.task_is_advisory,
        workspace_id=task.run.workspace_id and storable(task.run.workspace_id),
        run_created_at=task.run.created_at,
        created_by=task.run.created_by and storable(task.run.created_by),
    )
    if not services().intake.add(run):
        raise Overloaded("The queue is full. Try again, add a replica, or raise POLICYSVC_MAX_QUEUE.")
    log.info("Run accepted", extra={"task_result_id": task.id, "run_id": task.run_id, "workspace": task.workspace})
    return "", 200


def _require_reachable(origin: str) -> None:
    """Refuse a run whose callback we may not call, since a 200 promises one."""
    if origin not in services().settings.tfe_origins:
        raise Refusal(
            400,
            "origin_not_allowed",
            f"The callback goes to {origin or 'a malformed URL'}, which is not in POLICYSVC_TFE_ORIGINS. "
            "Add it, if it is your TFE.",
        )
