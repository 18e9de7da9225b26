"""The part of TFE's API that serves variables, variable sets and runs. Importing this file adds the routes."""

import secrets
from dataclasses import dataclass, field

from tests.support.tfe_api import NOT_FOUND, serves


def variable(key, value, category="env", sensitive=False):
    return {"key": key, "value": value, "category": category, "sensitive": sensitive}


@dataclass
class VariableSet:
    """It applies to each workspace that lists it in an attribute `variable_sets`."""

    name: str
    variables: list
    scope: str = "global"  # or "project", or "workspace"
    owner: str = "organizations"  # or "projects"
    priority: bool = False
    id: str = field(default_factory=lambda: f"varset-{secrets.token_hex(8)}")

    def document(self, workspace):
        attached = [{"type": "workspaces", "id": workspace.id}] if self.scope == "workspace" else []
        return {
            "type": "varsets",
            "id": self.id,
            "attributes": {"name": self.name, "global": self.scope == "global", "priority": self.priority},
            "relationships": {"parent": {"data": {"type": self.owner, "id": "x"}}, "workspaces": {"data": attached}},
        }


def describe_run(api, id, **attributes):
    usual = {"is_destroy": False, "refresh": True, "refresh_only": False, "replace_addrs": None, "target_addrs": None}
    vars(api).setdefault("described_runs", {})[id] = {
        name.replace("_", "-"): value for name, value in (usual | attributes).items()
    }


def offer_requeue(api, workspace, run_id, current_run):
    """Gives the described run its workspace and configuration. Returns the list of runs that are then queued."""
    links = {
        "workspace": ("workspaces", workspace.id),
        "configuration-version": ("configuration-versions", f"cv-{run_id}"),
    }
    vars(api).setdefault("run_links", {})[run_id] = {
        name: {"data": {"type": kind, "id": id}} for name, (kind, id) in links.items()
    }
    plain, current = workspace.document, {"current-run": {"data": current_run and {"type": "runs", "id": current_run}}}
    workspace.document = lambda: plain() | {"relationships": plain()["relationships"] | current}
    api.queued_runs = []
    return api.queued_runs


def set_attributes(workspace, **attributes):
    plain = workspace.document
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    workspace.document = lambda: plain() | {"attributes": plain()["attributes"] | named}


def _documents(owner, relationship, kind):
    return [
        {
            "type": "vars",
            "id": f"var-{owner.id}-{number}",
            "attributes": {"sensitive": False} | each | ({"value": None} if each.get("sensitive") else {}),
            "relationships": {relationship: {"data": {"type": kind, "id": owner.id}}},
        }
        for number, each in enumerate(owner.variables)
    ]


def _sets(workspace):
    return getattr(workspace, "variable_sets", ())


@serves("GET", "/api/v2/workspaces/*/all-vars")
def _all_variables(api, request, id):
    found = api.workspace(id)
    if not found:
        return NOT_FOUND
    inherited = [each for owner in _sets(found) for each in _documents(owner, "varset", "varsets")]
    return api.page(request, inherited + _documents(found, "workspace", "workspaces"))


@serves("GET", "/api/v2/workspaces/*/varsets")
def _variable_sets(api, request, id):
    found = api.workspace(id)
    return api.page(request, _sets(found), lambda each: each.document(found)) if found else NOT_FOUND


@serves("GET", "/api/v2/runs/*")
def _run(api, request, id):
    attributes = getattr(api, "described_runs", {}).get(id)
    run = {
        "type": "runs",
        "id": id,
        "attributes": attributes,
        "relationships": getattr(api, "run_links", {}).get(id, {}),
    }
    return {"data": run} if attributes else NOT_FOUND


@serves("POST", "/api/v2/runs")
def _queue_run(api, request):
    api.queued_runs.append(request.body["data"])
    return 201, {"data": {"type": "runs", "id": "run-again"}}
