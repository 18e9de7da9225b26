"""The part of TFE's API that registers run tasks and notifications, and links to a past run's files."""

import json
import secrets
from collections import defaultdict
from dataclasses import dataclass, field

import requests

from policysvc.service.tfe.task import NOTIFICATION_HEADER, RUN_TASK_HEADER, sign
from tests.support.tfe_api import NOT_FOUND, serves


@dataclass
class Registrations:
    """Set one as `api.registrations`. Like TFE, it calls a URL before it accepts it."""

    allows_global: bool = False
    lists_project_tasks: bool = False
    takes_project_tasks: bool = True
    has_project_notifications: bool = False
    has_runs: bool = True
    service_is_down: bool = False  # so that TFE refuses any change to a task or notification that stays enabled
    items: dict = field(default_factory=lambda: defaultdict(list))  # by the path that lists them
    keys: dict = field(default_factory=dict)  # by id; TFE never shows them

    def of_type(self, kind):
        return [item for items in self.items.values() for item in items if item["type"] == kind]


def _invalid(detail):
    return 422, {"errors": [{"status": "422", "title": "invalid attribute", "detail": detail}]}


def _verifies(kind, url, key):
    header, payload = NOTIFICATION_HEADER, {"run_id": None, "notifications": [{"trigger": "verification"}]}
    if kind == "tasks":
        header, payload = RUN_TASK_HEADER, {"payload_version": 1, "access_token": "test-token", "stage": "test"}
    body = json.dumps(payload).encode()
    headers = {header: sign(body, key), "Content-Type": "application/json"}
    assert url.startswith("http://127.0.0.1:")
    return requests.post(url, body, headers=headers, proxies={"http": ""}, timeout=60).status_code == 200


def _save(api, item, data):
    attributes = dict(data["attributes"])
    key = attributes.pop("hmac-key", None) or attributes.pop("token", None)
    if key and not _verifies(item["type"], attributes.get("url") or item["attributes"]["url"], key):
        return _invalid(f"Url did not answer with 200 when signed with {key}")
    is_enabled = attributes.get("enabled", item["attributes"].get("enabled"))
    if api.registrations.service_is_down and is_enabled:
        return _invalid("Url did not answer")
    if key:
        api.registrations.keys[item["id"]] = key
    if "global-configuration" in attributes:
        if not api.registrations.allows_global:
            return _invalid("Global run tasks are not available")
        settings = attributes.pop("global-configuration")
        if not api.registrations.lists_project_tasks:  # otherwise a task configuration holds them
            item["attributes"]["global-configuration"] |= settings
    if attributes.get("global") and not api.registrations.allows_global:
        return _invalid("Global run tasks are not available")
    item["attributes"] |= attributes
    item["relationships"] |= data.get("relationships", {})
    return None


def _is_served(api, request):
    registrations = api.registrations
    if "/projects/" in request.path:
        return registrations.has_project_notifications
    return registrations.lists_project_tasks or not request.path.endswith("task-configs")


@serves("GET", "/api/v2/organizations/*/tasks")
@serves("GET", "/api/v2/organizations/*/task-configs")
@serves("GET", "/api/v2/workspaces/*/tasks")
@serves("GET", "/api/v2/workspaces/*/notification-configurations")
@serves("GET", "/api/v2/projects/*/notification-configurations")
def _list(api, request, owner):
    return api.page(request, api.registrations.items[request.path]) if _is_served(api, request) else NOT_FOUND


@serves("POST", "/api/v2/organizations/*/tasks")
@serves("POST", "/api/v2/organizations/*/task-configs")
@serves("POST", "/api/v2/workspaces/*/tasks")
@serves("POST", "/api/v2/workspaces/*/notification-configurations")
@serves("POST", "/api/v2/projects/*/notification-configurations")
def _create(api, request, owner):
    data, listed = request.body["data"], api.registrations.items[request.path]
    kind = data["type"]
    if not _is_served(api, request) or (kind == "task-configs" and not api.registrations.takes_project_tasks):
        return NOT_FOUND
    if kind == "tasks" and any(each["attributes"]["name"] == data["attributes"]["name"] for each in listed):
        return _invalid("Name has already been taken")
    task = data.get("relationships", {}).get("task")
    if task and any(each["relationships"]["task"] == task for each in listed):
        return _invalid("Task has already been taken")
    item = {"type": kind, "id": f"id-{secrets.token_hex(8)}", "attributes": {}, "relationships": {}}
    if kind == "tasks":
        item["attributes"]["global-configuration"] = {"enabled": False, "stages": [], "enforcement-level": "advisory"}
    if refusal := _save(api, item, data):
        return refusal
    listed.append(item)
    _link_attachments(api.registrations)
    return 201, {"data": item}


@serves("PATCH", "/api/v2/tasks/*")
@serves("PATCH", "/api/v2/task-configs/*")
@serves("PATCH", "/api/v2/workspaces/*/tasks/*")
@serves("PATCH", "/api/v2/notification-configurations/*")
def _change(api, request, *ids):
    data = request.body["data"]
    if data["type"] == "task-configs" and data.get("id") != ids[-1]:
        return _invalid("Id is missing")
    item = next((each for each in api.registrations.of_type(data["type"]) if each["id"] == ids[-1]), None)
    return (_save(api, item, data) or {"data": item}) if item else NOT_FOUND


@serves("DELETE", "/api/v2/tasks/*")
@serves("DELETE", "/api/v2/workspaces/*/tasks/*")
@serves("DELETE", "/api/v2/notification-configurations/*")
def _delete(api, request, *ids):
    for listed in api.registrations.items.values():
        for item in (each for each in listed if each["id"] == ids[-1]):
            if item["relationships"].get("workspace-tasks", {}).get("data"):
                return _invalid("Task is still attached to workspaces")
            listed.remove(item)
            _link_attachments(api.registrations)
            return 204, b""
    return NOT_FOUND


def _link_attachments(registrations):
    for task in registrations.of_type("tasks"):
        attachments = registrations.of_type("workspace-tasks")
        own = [{"id": each["id"]} for each in attachments if each["relationships"]["task"]["data"]["id"] == task["id"]]
        task["relationships"]["workspace-tasks"] = {"data": own}


@serves("GET", "/api/v2/organizations/*/agent-pools")
def _agent_pools(api, request, organization):
    return api.page(request, [{"type": "agent-pools", "id": f"apool-{n}", "attributes": {"name": n}} for n in "ab"])


@serves("GET", "/api/v2/organizations/*/task-configs/for-owner")
def _configuration(api, request, organization):
    listed = api.registrations.of_type("task-configs")
    found = [each for each in listed if each["relationships"]["task"]["data"]["id"] == request.query["q[task-id]"]]
    return {"data": found[0]} if found else NOT_FOUND


@serves("GET", "/api/v2/organizations/*/entitlement-set")
def _entitlements(api, request, organization):
    attributes = {"run-tasks": True, "global-run-tasks": api.registrations.allows_global}
    return {"data": {"type": "entitlement-sets", "id": "org-1", "attributes": attributes}}


@serves("GET", "/api/v2/organizations/*/projects")
def _projects(api, request, organization):
    projects = {each.project: each.project_document() for each in api.workspaces_of(organization)}
    return api.page(request, list(projects.values()))


@serves("GET", "/api/v2/workspaces/*/runs")
def _runs(api, request, workspace):
    run = {"type": "runs", "id": "run-past", "attributes": {"status": "applied"}}
    return api.page(request, [run] * api.registrations.has_runs)


@serves("GET", "/api/v2/runs/run-past/plan/json-output")
@serves("GET", "/api/v2/runs/run-past/configuration-version/download")
def _run_file(api, request):
    status = 307 if "/plan/" in request.path else 302
    return status, b"", {"Location": f"{api.storage_origin}/v1/past/{secrets.token_hex(8)}"}


@serves("GET", "/v1/past/*", public=True)
def _stored_file(api, request, key):
    return 200, b"{}"
