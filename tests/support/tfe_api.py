"""The part of TFE's API that lists workspaces and serves their state. Other files add routes with `serves`."""

import gzip
import json
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit

TFE_TOKEN = "test-tfe-token"
NOT_FOUND = (404, {"errors": [{"status": "404", "title": "not found"}]})
_ROUTES = []


def serves(method, pattern, *, public=False):
    """The function takes the API, the request and the pattern's `*`s. It gives a document or a tuple."""

    def register(function):
        expression = re.escape(pattern).replace(r"\*", "([^/]+)")
        _ROUTES.append((method, re.compile(expression), public, function))
        return function

    return register


def timestamp():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class Request:
    method: str
    origin: str
    path: str
    query: dict
    authorization: str | None
    body: dict | None


@dataclass
class StateVersion:
    raw: bytes | None
    shown: bytes | None = None  # as `terraform show -json` prints it
    created_at: str = field(default_factory=timestamp)
    id: str = field(default_factory=lambda: f"sv-{secrets.token_hex(8)}")


@dataclass
class Workspace:
    organization: str
    name: str
    project: str = "Default Project"
    tags: dict = field(default_factory=dict)  # key and value, the project's included
    tag_names: tuple = ()  # the older, plain kind
    variables: list = field(default_factory=list)  # each has key, value, category and perhaps sensitive
    state: StateVersion | None = None
    state_is_readable: bool = True
    is_visible: bool = True
    id: str = field(default_factory=lambda: f"ws-{secrets.token_hex(8)}")

    @property
    def run_fields(self):
        """For `Tfe.run`."""
        return {"organization_name": self.organization, "workspace_name": self.name, "workspace_id": self.id}

    @property
    def project_id(self):
        return f"prj-{self.project.encode().hex()}"

    def document(self):
        def link(kind, id):
            return {"data": id and {"type": kind, "id": id}}

        bindings = [{"type": each["type"], "id": each["id"]} for each in self.tag_documents()]
        return {
            "type": "workspaces",
            "id": self.id,
            "attributes": {"name": self.name, "tag-names": list(self.tag_names)},
            "relationships": {
                "organization": link("organizations", self.organization),
                "project": link("projects", self.project_id),
                "current-state-version": link("state-versions", self.state and self.state.id),
                "effective-tag-bindings": {"data": bindings},
            },
        }

    def project_document(self):
        return {"type": "projects", "id": self.project_id, "attributes": {"name": self.project}}

    def tag_documents(self):
        return [
            {"type": "effective-tag-bindings", "id": f"tag-{self.id}-{n}", "attributes": {"key": key, "value": value}}
            for n, (key, value) in enumerate(self.tags.items())
        ]


class Api:
    """`faults[text]` lists what the next requests whose path ends with that text get, as `Tfe.new_run` describes."""

    def __init__(self, origin, storage_origin):
        self.origin, self.storage_origin = origin, storage_origin
        self.workspaces = {}
        self.organizations = defaultdict(dict)  # their attributes
        self.requests = []
        self.faults = defaultdict(list)
        self.max_page_size = 100
        self.rate_limit = None  # requests a second
        self.throttled = 0
        self._recent = deque()
        self._lock = threading.Lock()

    def add_workspace(self, organization, name, **fields):
        workspace = Workspace(organization, name, **fields)
        self.organizations[organization].setdefault("name", organization)
        self.workspaces[workspace.id] = workspace
        return workspace

    def workspace(self, id):
        found = self.workspaces.get(id)
        return found if found and found.is_visible else None

    def workspaces_of(self, organization):
        listed = list(self.workspaces.values())
        visible = (each for each in listed if each.organization.lower() == organization.lower() and each.is_visible)
        return sorted(visible, key=lambda each: each.name)

    def page(self, request, items, document=lambda item: item):
        size = min(int(request.query.get("page[size]", 20)), self.max_page_size)
        number = int(request.query.get("page[number]", 1))
        pages = max(1, -(-len(items) // size))
        pagination = {
            "current-page": number,
            "page-size": size,
            "prev-page": number - 1 or None,
            "next-page": number + 1 if number < pages else None,
            "total-pages": pages,
            "total-count": len(items),
        }
        data = [document(item) for item in items[(number - 1) * size : number * size]]
        return {"data": data, "meta": {"pagination": pagination}}

    def read_request(self, handler, body):
        parts = urlsplit(handler.path)
        query, authorization = dict(parse_qsl(parts.query)), handler.headers["Authorization"]
        request = Request(handler.command, handler.server.origin, parts.path, query, authorization, body)
        self.requests.append(request)
        return request

    def next_fault(self, request):
        return next(
            (queue.pop(0) for end, queue in list(self.faults.items()) if queue and request.path.endswith(end)), None
        )

    def respond(self, request):
        """Status, bytes and headers."""
        answer = self._answer(request)
        status, body, headers = (200, answer, {}) if isinstance(answer, dict) else (*answer, {})[:3]
        if isinstance(body, dict):
            return status, json.dumps(body).encode(), {"Content-Type": "application/vnd.api+json"} | headers
        return status, body, headers

    def _answer(self, request):
        for method, pattern, public, function in _ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                if not public and request.authorization != f"Bearer {TFE_TOKEN}":
                    return 401, {"errors": [{"status": "401", "title": "unauthorized"}]}
                if not public and (wait := self._wait()):
                    return 429, {"errors": [{"status": "429"}]}, {"X-RateLimit-Reset": f"{wait:.3f}"}
                return function(self, request, *map(unquote, match.groups()))
        return NOT_FOUND

    def _wait(self):
        if self.rate_limit is None:
            return 0
        with self._lock:
            now = time.monotonic()
            while self._recent and self._recent[0] <= now - 1:
                self._recent.popleft()
            if len(self._recent) >= self.rate_limit:
                self.throttled += 1
                return self._recent[0] + 1 - now
            self._recent.append(now)
            return 0


def _with_includes(api, request, document, workspaces):
    wanted = request.query.get("include", "").split(",")
    included = []
    if "project" in wanted:
        included += {each.project: each.project_document() for each in workspaces}.values()
    if "effective_tag_bindings" in wanted:
        included += [tag for each in workspaces for tag in each.tag_documents()]
    else:
        for each in document["data"] if isinstance(document["data"], list) else [document["data"]]:
            del each["relationships"]["effective-tag-bindings"]
    return document | ({"included": included} if included else {})


@serves("GET", "/api/v2/organizations/*")
def _organization(api, request, name):
    found = next((each for key, each in api.organizations.items() if key.lower() == name.lower()), None)
    return {"data": {"type": "organizations", "id": name, "attributes": found}} if found else NOT_FOUND


@serves("GET", "/api/v2/organizations/*/workspaces")
def _workspaces(api, request, organization):
    if organization.lower() not in map(str.lower, list(api.organizations)):
        return NOT_FOUND
    project = request.query.get("filter[project][id]")
    chosen = [each for each in api.workspaces_of(organization) if project in (None, each.project_id)]
    page = api.page(request, chosen, Workspace.document)
    listed = {each["id"] for each in page["data"]}
    return _with_includes(api, request, page, [each for each in chosen if each.id in listed])


@serves("GET", "/api/v2/organizations/*/workspaces/*")
def _workspace_by_name(api, request, organization, name):
    found = next((each for each in api.workspaces_of(organization) if each.name.lower() == name.lower()), None)
    return _workspace(api, request, found and found.id)


@serves("GET", "/api/v2/workspaces/*")
def _workspace(api, request, id):
    found = api.workspace(id)
    return _with_includes(api, request, {"data": found.document()}, [found]) if found else NOT_FOUND


@serves("GET", "/api/v2/projects/*")
def _project(api, request, id):
    found = next((each for each in list(api.workspaces.values()) if each.project_id == id), None)
    return {"data": found.project_document()} if found else NOT_FOUND


@serves("GET", "/api/v2/workspaces/*/effective-tag-bindings")
def _tags(api, request, id):
    found = api.workspace(id)
    return {"data": found.tag_documents()} if found else NOT_FOUND


@serves("GET", "/api/v2/workspaces/*/current-state-version")
def _state_version(api, request, id):
    found = api.workspace(id)
    if not (found and found.state and found.state_is_readable):
        return NOT_FOUND
    state, base = found.state, f"/api/state-versions/{id}.{found.state.id}"
    attributes = {
        "created-at": state.created_at,
        "status": "finalized",
        "hosted-state-download-url": state.raw and f"{api.origin}{base}/hosted_state",
        "hosted-json-state-download-url": state.shown and f"{base}/hosted_json_state",
    }
    return {"data": {"type": "state-versions", "id": state.id, "attributes": attributes}}


@serves("GET", "/api/state-versions/*/*")
def _state_link(api, request, key, form):
    return 302, b"", {"Location": f"{api.storage_origin}/v1/object/{key}/{form}"}


@serves("GET", "/v1/object/*/*", public=True)
def _stored_state(api, request, key, form):
    found = api.workspace(key.partition(".")[0])
    if not (found and found.state):
        return NOT_FOUND
    content = found.state.raw if form == "hosted_state" else found.state.shown
    return 200, gzip.compress(content, 1), {"Content-Encoding": "gzip"}
