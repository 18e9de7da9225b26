"""Adds to a run what only TFE's API knows: the project, tags, variables and the kind of plan."""

import contextvars
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from policysvc.model.run import Run
from policysvc.service.retry import Deadline
from policysvc.service.tfe.api import TfeApi, attribute, route
from policysvc.service.tfe.client import TfeError, TfeRefused, TfeUnavailable
from policysvc.service.tfe.variables import WorkspaceVariable, environment_of, read_variables
from policysvc.service.tfe.workspaces import Workspace, read_workspace
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

T = TypeVar("T")
log = logging.getLogger(__name__)

# Most runs need none of this, so they do not wait longer for it.
BRIEF_SECONDS = 5
_PARTS = ("settings", "project", "tags", "variables", "run")
_WORKSPACE_FIELDS = ("created_at", "description", "execution_mode", "auto_apply", "working_directory")
_VCS_FIELDS = ("identifier", "display_identifier", "branch", "ingress_submodules")


def with_tfe_facts(run: Run, api: TfeApi, timeout: float = BRIEF_SECONDS, *, is_in_tfe: bool = False) -> Run:
    """Add TFE's facts to the run within `timeout` seconds. TFE's faults do not raise, but go into `Run.unread`.

    TFE's facts win over those in `run`, which stay if TFE has no such workspace. If TFE does not say whether it has
    one, the project and tags are unknown. So they are after a 404 for a workspace that `is_in_tfe`, since TFE also
    answers 404 to a token that has lost its access.
    """
    if not run.workspace_id and not (run.organization and run.workspace):
        return run
    deadline = Deadline(timeout)
    # Only TFE's own requests carry a workspace's id. Any other run's id means nothing to TFE.
    asked_run = _in_background(lambda: _read_run(api, run.id or "", timeout)) if run.workspace_id and run.id else None
    try:
        workspace = _result(_in_background(lambda: read_workspace(api, _path(run), timeout)), api, deadline)
    except TfeError as error:
        if is_in_tfe or not isinstance(error, TfeRefused) or error.answer != 404:
            run = replace(run, project=None, tags=None)
        elif not run.workspace_id:
            return run
        run = _noting(run, error, "settings", "project", "tags", "variables")
    else:
        run = _with_workspace(run, workspace)
        try:
            variables = _in_background(lambda: read_variables(api, workspace.id, deadline.remaining))
            run = _with_variables(run, _result(variables, api, deadline), workspace)
        except TfeError as error:
            run = _noting(run, error, "variables")
    try:
        return _with_run(run, _result(asked_run, api, deadline)) if asked_run else run
    except TfeError as error:
        return _noting(run, error, "run")


def without_token(run: Run, origin: str) -> Run:
    cause = f"the service has no token for {origin}. Set POLICYSVC_TFE_TOKEN, and POLICYSVC_TFE_URL to that address"
    return replace(run, unread=dict.fromkeys(_PARTS, cause))


def _path(run: Run) -> str:
    if run.workspace_id:
        return route("workspaces", run.workspace_id)
    return route("organizations", run.organization or "", "workspaces", run.workspace or "")


def _result(future: Future[T], api: TfeApi, deadline: Deadline) -> T:
    try:
        return future.result(max(deadline.remaining, 0))
    except TimeoutError:
        raise TfeUnavailable(f"The API of {api.origin} did not answer in time.") from None


def _noting(run: Run, error: TfeError, *parts: str) -> Run:
    cause = str(error)
    if isinstance(error, TfeUnavailable):
        cause += " Start the run again once TFE's API answers"
    elif isinstance(error, TfeRefused) and error.answer == 401:
        cause += " Replace POLICYSVC_TFE_TOKEN, which is wrong or has expired"
    elif isinstance(error, TfeRefused):
        cause += " Give the team of POLICYSVC_TFE_TOKEN the Read role on this workspace"
    log.warning("TFE's API did not describe the run", extra={"unread": parts, "cause": cause})
    cause = cause[0].lower() + cause[1:].removesuffix(".") if cause.startswith(("Could", "The ")) else cause.rstrip(".")
    return replace(run, unread={**run.unread, **dict.fromkeys(parts, cause)})


def _with_workspace(run: Run, workspace: Workspace) -> Run:
    described = {"id": workspace.id, **_renamed(workspace.attributes, _WORKSPACE_FIELDS)}
    if "vcs-repo" in workspace.attributes:
        repository = workspace.attributes["vcs-repo"]
        described["vcs_repo"] = _renamed(repository, _VCS_FIELDS) if isinstance(repository, dict) else None
    if workspace.tags is not None:
        described["tag_bindings"] = [
            {"key": key, "value": value or None, "inherited": key in workspace.inherited_tags}
            for key, value in workspace.tags.items()
        ]
    details = {"workspace": described} | ({"project": {"id": workspace.project_id}} if workspace.project_id else {})
    unread = {
        part: f"TFE did not show the workspace's {part}. Let the team of POLICYSVC_TFE_TOKEN read its project"
        for part, value in (("project", workspace.project), ("tags", workspace.tags))
        if value is None
    }
    run = replace(run, current_workspace_name=workspace.name)
    return replace(run, project=workspace.project, tags=workspace.tags, details=details, unread=unread)


def _with_variables(run: Run, variables: Sequence[WorkspaceVariable], workspace: Workspace) -> Run:
    described = {
        each.name: {"category": "environment" if each.is_environment else "input", "sensitive": each.sensitive}
        for each in variables
    }
    # A plan that is made outside TFE does not get the workspace's variables.
    is_local = workspace.attributes.get("execution-mode") == "local"
    environment = run.environment if is_local else {**run.environment, **environment_of(variables)}
    return replace(run, environment=environment, details={**run.details, "variables": described})


def _read_run(api: TfeApi, run_id: str, timeout: float) -> Json:
    attributes = attribute(api.item(route("runs", run_id), "the run", timeout))
    if not isinstance(follow(attributes, ("is-destroy",)), bool):
        raise TfeError(f"{api.origin} did not answer with a run. Check POLICYSVC_TFE_URL.")
    return dict(attributes)


def _with_run(run: Run, attributes: Json) -> Run:
    details = {**run.details, **_renamed(attributes, ("refresh", "refresh_only"))}
    details |= {name: value or [] for name, value in _renamed(attributes, ("replace_addrs", "target_addrs")).items()}
    if "variables" in details:
        names = (follow(each, ("key",)) for each in attributes.get("variables") or ())
        given = {name: {"category": "input", "sensitive": False} for name in names if isinstance(name, str)}
        details["variables"] = given | details["variables"]
    return replace(run, is_destroy=attributes["is-destroy"], details=details)


def _renamed(attributes: Mapping[str, Any], fields: Sequence[str]) -> Json:
    return {field: attributes[key] for field in fields if (key := field.replace("_", "-")) in attributes}


def _in_background(read: Callable[[], T]) -> Future[T]:
    """Call `read` in a daemon thread, which a silent TFE may hold after the run, or the service, has moved on."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(read())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future
