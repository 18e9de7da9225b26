"""Queues a failed run again, since TFE cannot retry one."""

from datetime import datetime
from typing import Any

from policysvc.service.tfe.api import TfeApi, route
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
        links = {name: follow(run, ("relationships", name, "data")) for name in ("workspace", "configuration-version")}
        if not all(isinstance(follow(link, ("id",)), str) for link in links.values()):
            raise TfeError("TFE did not say which configuration the run had. Start the run in TFE.")
        if not _is_newest(api, links["workspace"]["id"], run_id, run):
            raise TfeError(
                "The workspace has a newer run, which this one's configuration could undo. Start the run in TFE."
            )
        relationships = {name: {"data": link} for name, link in links.items()}
        body = {"type": "runs", "attributes": _options(run) | {"message": message}, "relationships": relationships}
        reply = api.send("POST", route("runs"), "the new run", {"data": body}, _WAIT_SECONDS, once=True)
    except TfeRefused as error:
        raise TfeError(f"{error} Let the team of POLICYSVC_TFE_TOKEN queue plans, or start the run in TFE.") from None
    return str(follow(reply, ("data", "id")))


def _read_run(api: TfeApi, run_id: str) -> Any:
    return api.get(route("runs", run_id), "the run", timeout=_WAIT_SECONDS).get("data")


def _options(run: Json) -> Json:
    options = {name: value for name in _COPIED if (value := follow(run, ("attributes", name))) not in (None, [])}
    if any(not isinstance(follow(each, ("value",)), str) for each in options.get("variables", ())):
        raise TfeError("TFE does not show the values of the run's variables. Start the run in TFE.")
    # Always sent: without it TFE takes the workspace's setting, and may apply a run that would have asked first.
    return options | {"auto-apply": follow(run, ("attributes", "auto-apply")) is True}


def _is_newest(api: TfeApi, workspace_id: str, run_id: str, run: Json) -> bool:
    workspace = api.get(route("workspaces", workspace_id), "the workspace", timeout=_WAIT_SECONDS)
    current = follow(workspace, ("data", "relationships", "current-run", "data", "id"))
    if current == run_id or follow(run, ("attributes", "save-plan")) is not True:
        return bool(current == run_id)
    # A saved plan becomes the current run only once it is confirmed.
    return current is None or _created_at(_read_run(api, str(current))) < _created_at(run)


def _created_at(run: Json) -> float:
    try:
        return datetime.fromisoformat(follow(run, ("attributes", "created-at"))).timestamp()
    except (TypeError, ValueError):
        raise TfeError("TFE did not say whether the workspace has a newer run. Start the run in TFE.") from None
