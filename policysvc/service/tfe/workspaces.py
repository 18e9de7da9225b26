"""Reads workspaces from TFE's API, with their projects, tags and current state."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from policysvc.service.tfe.api import TfeApi, attribute, linked, related, route
from policysvc.service.tfe.client import TfeError, TfeRefused, ignoring
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

_INCLUDE = {"include": "project,effective_tag_bindings"}
_BINDINGS = "effective-tag-bindings"

# Stored state comes first, because only it says which provider configuration made each resource.
_LINKS = ("hosted-state-download-url", "hosted-json-state-download-url")
_NO_RIGHT = "TFE does not let the token read its state. Give the token's team the Read role there."


@dataclass(frozen=True)
class Workspace:
    """A workspace as TFE's API describes it. Its project or tags are None if they could not be read."""

    id: str
    name: str
    project: str | None
    tags: Mapping[str, str] | None  # those of its project too; a plain tag has the value ""
    state_version_id: str | None
    has_state: bool | None  # None if the listing does not say
    project_id: str | None = None
    inherited_tags: frozenset[str] = frozenset()
    attributes: Json = field(default_factory=dict, repr=False, compare=False)


def list_workspaces(api: TfeApi, organization: str) -> Iterator[tuple[int | None, list[Workspace]]]:
    """Yield the workspaces page by page, with how many there are in all, if TFE says."""
    path, reader = route("organizations", organization, "workspaces"), _Reader(api, timeout=30)

    for page in api.pages(path, f"the workspaces of {organization}", _INCLUDE):
        total, included = follow(page, ("meta", "pagination", "total-count")), _included(page)
        yield total if isinstance(total, int) else None, [reader.workspace(item, included) for item in page["data"]]


def read_workspace(api: TfeApi, path: str, timeout: float) -> Workspace:
    document = api.get(path, "the workspace", _INCLUDE, timeout)
    return _Reader(api, timeout).workspace(document.get("data"), _included(document))


class _Reader:
    """Asks for what a reply did not include."""

    def __init__(self, api: TfeApi, timeout: float) -> None:
        self._api = api
        self._timeout = timeout
        self._projects: dict[str, str | None] = {}

    def workspace(self, item: Any, included: Mapping[tuple[str, str], Json]) -> Workspace:
        id, name = follow(item, ("id",)), attribute(item, "name")
        if not isinstance(id, str) or not isinstance(name, str):
            raise TfeError(f"{self._api.origin} did not answer with a workspace. Check POLICYSVC_TFE_URL.")
        state = follow(item, ("relationships", "current-state-version"))
        state_id = related(item, "current-state-version")
        says_none = isinstance(state, dict) and state.get("data", ...) is None
        project_id = related(item, "project")
        bindings = self._bindings(item, included)
        return Workspace(
            id,
            name,
            self._project(project_id, included) if project_id else None,
            None if bindings is None else _tags(item, bindings),
            state_id,
            True if state_id else False if says_none else None,
            project_id,
            frozenset(_text(each, "key") or "" for each in bindings or () if _is_inherited(each)),
            item["attributes"],
        )

    def _project(self, id: str, included: Mapping[tuple[str, str], Json]) -> str | None:
        if name := _text(included.get(("projects", id)), "name"):
            return name
        if id not in self._projects:
            try:
                project = self._api.item(route("projects", id), "the project", self._timeout)
            except TfeRefused:
                project = None
            self._projects[id] = _text(project, "name")
        return self._projects[id]

    def _bindings(self, item: Json, included: Mapping[tuple[str, str], Json]) -> list[Json] | None:
        links = linked(item, _BINDINGS)
        if isinstance(links, list):
            keys = [(_BINDINGS, str(follow(link, ("id",)))) for link in links]
            if all(key in included for key in keys):
                return [included[key] for key in keys]
        try:
            return self._api.items(route("workspaces", item["id"], _BINDINGS), "the tags", timeout=self._timeout)
        except TfeRefused:
            return None


def _included(document: Json) -> dict[tuple[str, str], Json]:
    items = document.get("included")
    return {
        (str(item.get("type")), str(item.get("id"))): item
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, dict)
    }


def _tags(item: Json, bindings: list[Json]) -> dict[str, str] | None:
    names = attribute(item, "tag-names") or []
    pairs = [(_text(each, "key"), _text(each, "value") or "") for each in bindings]
    if not isinstance(names, list) or not all(key for key, _ in pairs):
        return None
    return dict.fromkeys(map(str, names), "") | {str(key): value for key, value in pairs}


def _is_inherited(binding: Json) -> bool:
    return bool(linked(binding, "inherited-from") or follow(binding, ("links", "inherited-from")))


def _text(item: Any, name: str) -> str | None:
    value = attribute(item, name)
    return value if isinstance(value, str) else None


@dataclass(frozen=True)
class StateVersion:
    id: str
    created_at: str | None
    links: tuple[str, ...] = field(repr=False)


def current_state_version(api: TfeApi, workspace: Workspace) -> StateVersion | None:
    """Return the current state's version, or None without state. TFE answers 404 for a missing right too."""
    if workspace.has_state is False:
        return None
    try:
        data = api.item(route("workspaces", workspace.id, "current-state-version"), "its state version")
    except TfeRefused as error:
        if error.answer not in (403, 404):
            raise
        may_read = follow(workspace.attributes, ("permissions", "can-read-state-versions"))
        if workspace.has_state is None and (may_read or workspace.attributes.get("resource-count") == 0):
            return None
        raise TfeError(_NO_RIGHT) from None
    links = tuple(link for name in _LINKS if isinstance(link := attribute(data, name), str) and link)
    if not links:
        raise TfeError("TFE has no download for its state, which may be encrypted. Use `policysvc ledger import`.")
    return StateVersion(str(follow(data, ("id",))), attribute(data, "created-at"), links)


def download_state(api: TfeApi, version: StateVersion, read: Callable[[Iterator[bytes]], bytes]) -> bytes:
    for link in version.links:
        with ignoring(403, 404):
            return api.download(link, "its state", read)
    raise TfeError(_NO_RIGHT)
