"""`POST /v1/check`, and `POST /v1/run-results` for the runs that it records."""

import hmac
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from flask import Blueprint, Response, request

from policysvc.inventory.clouds.registry import worth_keeping
from policysvc.model.errors import BadInput, CannotJudge
from policysvc.model.run import Run, read_environment, read_tags
from policysvc.render.formats import FORMATS
from policysvc.render.terminal import plain
from policysvc.service import metrics
from policysvc.service.access.identity import Forbidden, Right
from policysvc.service.fairness import Overloaded, Owner
from policysvc.service.retry import Deadline
from policysvc.service.runs.judge_client import JUDGE_SECONDS, CheckOrder, CheckResult
from policysvc.service.runs.memory_budget import PLAN, BudgetedReader
from policysvc.service.runs.pipelines import STAGES
from policysvc.service.runs.queue import Verdict
from policysvc.service.web.auth import admitted, caller, needs, require_in_scope
from policysvc.service.web.inputs import json_object, read_query
from policysvc.service.web.services import services
from policysvc.service.web.uploads import read_upload

_BOOLEAN = ("true", "false")
_OF_A_RUN = {"stage": STAGES, "speculative": _BOOLEAN, "run_url": None, "created_by": None}
_PARAMETERS = {
    "format": tuple(FORMATS),
    "fail": _BOOLEAN,
    "workspace": None,
    "organization": None,
    "working_directory": None,
    "project": None,
    "no_tags": _BOOLEAN,
    "destroy": _BOOLEAN,
    "run": None,
    **_OF_A_RUN,
    "command_line": _BOOLEAN,
}
_REPEATABLE = ("tag", "env", "reattached_provider")
_MAX_IDENTIFIER = 200  # leaves room for the number of a try

blueprint = Blueprint("check", __name__)
log = logging.getLogger(__name__)

_WAIT_SECONDS = 5  # for a large plan, while as many others as there are judges are in memory
_RESULT_FIELDS = ("run_id", "status", "organization", "workspace")
_UNEXPECTED = "policysvc failed unexpectedly. The service's log has the place."


@dataclass(frozen=True)
class CheckQuery:
    order: CheckOrder
    fail: bool
    run_url: str | None


def _read_check_query() -> CheckQuery:
    query = read_query(_PARAMETERS, _REPEATABLE)
    tags, no_tags = read_tags(request.args.getlist("tag")), query.get("no_tags") == "true"
    if tags and no_tags:
        raise BadInput("no_tags=true does not go with tag. Give one of them.")
    run = Run(
        organization=query.get("organization"),
        workspace=query.get("workspace"),
        project=query.get("project", "").strip() or None,
        tags=tags if tags or no_tags else None,
        is_destroy=query["destroy"] == "true" if "destroy" in query else None,
        environment=worth_keeping(read_environment(request.args.getlist("env"))),
        reattached_providers=tuple(filter(None, request.args.getlist("reattached_provider"))),
        on_command_line=query.get("command_line") == "true",
    )
    if "run" in request.args:  # even if it is empty, as when a CI variable is not set
        run = _recorded(run, query)
    elif stray := [name for name in _OF_A_RUN if name in query]:
        raise BadInput(f"The parameter {stray[0]} describes a recorded run. Give run too, or leave it out.")
    format_name = query.get("format", "json")
    with_changes = run.on_command_line and format_name == "json"
    order = CheckOrder(run, format_name, query.get("working_directory", ""), with_changes)
    return CheckQuery(order, query.get("fail") == "true", _run_url(query.get("run_url", "").strip()))


def _identifier(field: str, value: object) -> str:
    text = str(value) if type(value) is int else value.strip() if isinstance(value, str) else ""
    if not text or len(text) > _MAX_IDENTIFIER or not text.isprintable():
        raise BadInput(f"A pipeline's run needs `{field}`, as one line of 1 to {_MAX_IDENTIFIER} characters.")
    return text


def _recorded(run: Run, query: dict[str, str]) -> Run:
    run = replace(
        run,
        id=_identifier("run", query.get("run")),
        organization=_identifier("organization", run.organization),
        workspace=_identifier("workspace", run.workspace),
        stage=query.get("stage", STAGES[0]),
        speculative=query.get("speculative") == "true",
        created_by=_identifier("created_by", query["created_by"]) if query.get("created_by", "").strip() else None,
    )
    if run.speculative and run.stage == "pre_apply":
        raise BadInput("A speculative run is never applied, so it has no pre_apply stage. Leave out one of them.")
    return run


def _run_url(text: str) -> str | None:
    if text and not (text.lower().startswith(("http://", "https://")) and text.isprintable()):
        raise BadInput("The link to the CI job must be one line that starts with http:// or https://.")
    return text or None


@blueprint.post("/v1/check")
@needs(Right.CHECK)
def check_plan() -> Response:
    query = _read_check_query()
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
    run_id, status = (_identifier(field, body.get(field)) for field in _RESULT_FIELDS[:2])
    organization, workspace = (
        None if body.get(field) in (None, "") else _identifier(field, body[field]) for field in _RESULT_FIELDS[2:]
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
    """Yield the run with TFE's facts and the caller's answers, and the reader that holds its plan and source."""
    owner = Owner.named(run.organization, run.workspace)
    with services().check_permits.turn(owner, 0) as has_turn:
        if not has_turn:
            raise Overloaded("Too many checks are waiting. Try again, or add a replica.")
        if run.organization and run.workspace:  # first, so that no permit is held while TFE is slow
            run = admitted(run)
        with services().memory.reader(_WAIT_SECONDS, owner) as reader:
            answers = read_upload(reader, services().settings.limits)
            yield replace(run, preflight=answers, preflight_is_callers=bool(answers)), reader
