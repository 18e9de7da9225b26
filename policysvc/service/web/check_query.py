"""The parameters of `POST /v1/check`."""

from dataclasses import dataclass, replace

from flask import request

from policysvc.inventory.clouds.registry import worth_keeping
from policysvc.model.errors import BadInput
from policysvc.model.run import Run, read_environment, read_tags
from policysvc.render.formats import FORMATS
from policysvc.service.runs.judge_client import CheckOrder
from policysvc.service.runs.pipelines import STAGES
from policysvc.service.web.query import read_query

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


@dataclass(frozen=True)
class CheckQuery:
    order: CheckOrder
    fail: bool
    run_url: str | None


def read_check_query() -> CheckQuery:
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


def identifier(field: str, value: object) -> str:
    text = str(value) if type(value) is int else value.strip() if isinstance(value, str) else ""
    if not text or len(text) > _MAX_IDENTIFIER or not text.isprintable():
        raise BadInput(f"A pipeline's run needs `{field}`, as one line of 1 to {_MAX_IDENTIFIER} characters.")
    return text


def _recorded(run: Run, query: dict[str, str]) -> Run:
    run = replace(
        run,
        id=identifier("run", query.get("run")),
        organization=identifier("organization", run.organization),
        workspace=identifier("workspace", run.workspace),
        stage=query.get("stage", STAGES[0]),
        speculative=query.get("speculative") == "true",
        created_by=identifier("created_by", query["created_by"]) if query.get("created_by", "").strip() else None,
    )
    if run.speculative and run.stage == "pre_apply":
        raise BadInput("A speculative run is never applied, so it has no pre_apply stage. Leave out one of them.")
    return run


def _run_url(text: str) -> str | None:
    if text and not (text.lower().startswith(("http://", "https://")) and text.isprintable()):
        raise BadInput("The link to the CI job must be one line that starts with http:// or https://.")
    return text or None
