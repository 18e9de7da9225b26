"""Queues a failed run again, since TFE cannot retry one."""

from datetime import datetime
from typing import Any

from policysvc.service.tfe.api import TfeApi, attribute, document, linked, related, route
from policysvc.service.tfe.client import TfeError, TfeRefused
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

# Whatever decides what is planned, and whether it may be applied.
_COPIED = (
    *("is-destroy", "refresh", "refresh-only", "target-addrs", "replace-addrs", "invoke-action-addrs", "variables"),
    *("save-plan", "allow-empty-apply", "allow-config-generation"),
)
_WAIT_SECONDS = 10


def queue_again(api: TfeApi, run_id: str, message: str) -> str:
    """Queue a run with the same configuration and options, and return its id."""
    try:
        run = _read_run(api, run_id)
        workspace_id = related(run, "workspace")
        if not (workspace_id and related(run, "configuration-version")):
            raise TfeError("TFE did not say which configuration the run had. Start the run in TFE.")
        if not _is_newest(api, workspace_id, run_id, run):
            raise TfeError(
                "The workspace has a newer run, which this one's configuration could undo. Start the run in TFE."
            )
        links = {name: linked(run, name) for name in ("workspace", "configuration-version")}
        body = document("runs", _options(run) | {"message": message}, **links)
        reply = api.send("POST", route("runs"), "the new run", body, _WAIT_SECONDS, once=True)
    except TfeRefused as error:
        raise TfeError(f"{error} Let the team of POLICYSVC_TFE_TOKEN queue plans, or start the run in TFE.") from None
    return str(follow(reply, ("data", "id")))


def _read_run(api: TfeApi, run_id: str) -> Any:
    return api.item(route("runs", run_id), "the run", _WAIT_SECONDS)


def _options(run: Json) -> Json:
    options = {name: value for name in _COPIED if (value := attribute(run, name)) not in (None, [])}
    if any(not isinstance(follow(each, ("value",)), str) for each in options.get("variables", ())):
        raise TfeError("TFE does not show the values of the run's variables. Start the run in TFE.")
    # Always sent: without it TFE takes the workspace's setting, and may apply a run that would have asked first.
    return options | {"auto-apply": attribute(run, "auto-apply") is True}


def _is_newest(api: TfeApi, workspace_id: str, run_id: str, run: Json) -> bool:
    current = related(api.item(route("workspaces", workspace_id), "the workspace", _WAIT_SECONDS), "current-run")
    if current == run_id or attribute(run, "save-plan") is not True:
        return current == run_id
    # A saved plan becomes the current run only once it is confirmed.
    return current is None or _created_at(_read_run(api, current)) < _created_at(run)


def _created_at(run: Json) -> float:
    try:
        return datetime.fromisoformat(attribute(run, "created-at")).timestamp()
    except (TypeError, ValueError):
        raise TfeError("TFE did not say whether the workspace has a newer run. Start the run in TFE.") from None
