"""`POST /v1/check`, and `POST /v1/run-results` for the runs that it records."""

import hmac
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from flask import Blueprint, Response, request

from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.run import Run
from policysvc.render.formats import FORMATS
from policysvc.render.terminal import plain
from policysvc.service.access.identity import Forbidden, Right
from policysvc.service.runs import metrics
from policysvc.service.runs.fairness import Overloaded, Owner
from policysvc.service.runs.judge_client import JUDGE_SECONDS, CheckOrder, CheckResult
from policysvc.service.runs.memory_budget import PLAN, BudgetedReader
from policysvc.service.runs.queue import Verdict
from policysvc.service.tfe.retry import Deadline
from policysvc.service.web.auth import caller, needs
from policysvc.service.web.bodies import json_object
from policysvc.service.web.check_query import CheckQuery, identifier, read_check_query
from policysvc.service.web.door import admitted, require_in_scope
from policysvc.service.web.services import services
from policysvc.service.web.uploads import read_upload

blueprint = Blueprint("check", __name__)
log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 5  # for a large plan, while as many others as there are judges are in memory
_RESULT_FIELDS = ("run_id", "status", "organization", "workspace")
_UNEXPECTED = "policysvc failed unexpectedly. The service's log has the place."


@blueprint.post("/v1/check")
@needs(Right.CHECK)
def check_plan() -> Response:
    query = read_check_query()
    run = query.order.run
    if run.organization or run.workspace:  # any other check sees nothing of any workspace
        require_in_scope(run)
    entry = "pipeline" if query.order.run.id else "check"
    try:
        if query.order.run.id:
            result = _check_and_record(query)
        else:
            with _upload(run) as (run, reader):
                result = _judged(replace(query.order, run=run), reader)
    except CannotJudge:
        metrics.count_verdict(entry, "error", {})
        raise
    metrics.count_verdict(entry, result.status, result.findings_by_rule)
    status = 422 if result.status == "failed" and query.fail else 200
    return Response(result.rendered, status, mimetype=FORMATS[query.order.format].media_type)


@blueprint.post("/v1/run-results")
@needs(Right.CHECK)
def finish_run() -> dict[str, str]:
    body = json_object()
    if body.keys() - _RESULT_FIELDS:
        raise BadInput(
            "The body must be a JSON object with run_id and status, and may have organization and workspace."
        )
    run_id, status = (identifier(field, body.get(field)) for field in _RESULT_FIELDS[:2])
    organization, workspace = (
        None if body.get(field) in (None, "") else identifier(field, body[field]) for field in _RESULT_FIELDS[2:]
    )
    answer = services().pipelines.finish(run_id, status.lower(), organization, workspace, caller())
    log.info("A pipeline gave its run's status", extra=answer)
    return answer


def _check_and_record(query: CheckQuery) -> CheckResult:
    pipelines, settings = services().pipelines, services().settings
    check, sender = None, caller()
    try:
        with _upload(query.order.run) as (run, reader):
            digest = hmac.digest(settings.secret, reader.files[PLAN], "sha256").hex()
            check = pipelines.begin(run, query.run_url, digest, sender)
            path = f"reports/{check.report_key}"
            url = settings.link(path) or request.url_root + path
            order = replace(query.order, run=check.run, report_url=url, check_id=check.id, warnings=check.warnings)
            result = _judged(order, reader)
    except Forbidden:
        raise
    except Exception as error:
        reason = plain(str(error)) if isinstance(error, CannotJudge) else _UNEXPECTED
        check = check or pipelines.begin(query.order.run, query.run_url, None, sender)
        pipelines.store_verdict(check, Verdict("failed", error=reason))
        raise
    pipelines.store_verdict(check, result.verdict or Verdict(result.status))
    log.info("Verdict", extra={"run_id": check.run.id, "workspace": check.run.workspace, "status": result.status})
    return result


def _judged(order: CheckOrder, reader: BudgetedReader) -> CheckResult:
    return services().judging.result(order, reader, Deadline(JUDGE_SECONDS))


@contextmanager
def _upload(run: Run) -> Iterator[tuple[Run, BudgetedReader]]:
    """The run with TFE's facts and the caller's answers, and the reader that holds its plan and source."""
    owner = Owner.named(run.organization, run.workspace)
    with services().check_permits.turn(owner, 0) as has_turn:
        if not has_turn:
            raise Overloaded("Too many checks are waiting. Try again, or add a replica.")
        if run.organization and run.workspace:  # first, so that no permit is held while TFE is slow
            run = admitted(run)
        with services().memory.reader(_PATIENCE_SECONDS, owner) as reader:
            answers = read_upload(reader, services().settings.limits)
            yield replace(run, preflight=answers, preflight_is_callers=bool(answers)), reader
