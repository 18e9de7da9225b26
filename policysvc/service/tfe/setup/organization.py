"""What an organization has and allows, as far as the token can see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from policysvc.model.errors import BadInput, ConfigError
from policysvc.model.spelling import did_you_mean
from policysvc.service.tfe.api import TfeApi, attribute, related, route
from policysvc.service.tfe.client import TfeRefused
from policysvc.terraform.plan.model import Json


class Member(NamedTuple):
    kind: str  # "project", "workspace" or "agent-pool"
    id: str
    name: str
    project_id: str | None = None
    has_state: bool = False

    def path(self, *segments: str) -> str:
        return route(f"{self.kind}s", self.id, *segments)


@dataclass(frozen=True)
class Organization:
    name: str
    allows_global_tasks: bool
    projects: Sequence[Member]
    workspaces: Sequence[Member]

    @classmethod
    def read(cls, api: TfeApi, name: str) -> Self:
        try:
            name = attribute(api.item(route("organizations", name), "the organization"), "name") or name
        except TfeRefused as refusal:
            is_unknown = refusal.answer == 401
            cause = "does not accept the token" if is_unknown else f"shows the token no organization {name!r}"
            raise ConfigError(
                f"{api.origin} {cause}. Check --organization, POLICYSVC_TFE_TOKEN and POLICYSVC_TFE_URL, "
                "which for HCP Terraform Europe is https://app.eu.terraform.io."
            ) from None
        entitlements = item_at(api, route("organizations", name, "entitlement-set"), "the organization's entitlements")
        if attribute(entitlements, "run-tasks") is False:
            raise ConfigError(f"The edition of {name} has no run tasks. Use `policysvc check` in a pipeline instead.")
        projects = items_at(api, route("organizations", name, "projects"), "the projects") or []
        workspaces = api.items(route("organizations", name, "workspaces"), "the workspaces")
        return cls(
            name,
            attribute(entitlements, "global-run-tasks") is True,
            [_member("project", item) for item in projects],
            list({item["id"]: _member("workspace", item) for item in workspaces}.values()),
        )

    def agent_pool(self, api: TfeApi, name: str) -> Member:
        listed = items_at(api, route("organizations", self.name, "agent-pools"), "the agent pools") or []
        return _named([_member("agent-pool", item) for item in listed], [name], "agent pool")[0]

    def select(self, projects: Sequence[str], workspaces: Sequence[str]) -> "Selection":
        if not projects and not workspaces:
            return Selection(self.projects, self.workspaces, is_whole=True)
        chosen, named = _named(self.projects, projects, "project"), _named(self.workspaces, workspaces, "workspace")
        ids = {project.id for project in chosen}
        return Selection(chosen, [each for each in self.workspaces if each.project_id in ids or each in named], False)


class Selection(NamedTuple):
    projects: Sequence[Member]
    workspaces: Sequence[Member]  # with those of the projects
    is_whole: bool

    def holds(self, project_ids: Sequence[str]) -> bool:
        """Whether all of these projects are selected."""
        return self.is_whole or {each.id for each in self.projects}.issuperset(project_ids)

    def touches(self, project_ids: Sequence[str]) -> bool:
        """Whether any of these projects, or a workspace in one, is selected."""
        reached = {each.id for each in self.projects} | {each.project_id for each in self.workspaces}
        return not reached.isdisjoint(project_ids)


def items_at(api: TfeApi, path: str, what: str, query: Mapping[str, str] | None = None) -> list[Json] | None:
    """Return a list's items, or None if TFE refuses, as it does alike for a missing feature and a missing right."""
    try:
        return api.items(path, what, query)
    except TfeRefused:
        return None


def item_at(api: TfeApi, path: str, what: str, query: Mapping[str, str] | None = None) -> Json | None:
    try:
        item = api.get(path, what, query).get("data")
    except TfeRefused:
        return None
    return item if isinstance(item, dict) and isinstance(item.get("id"), str) else None


def _member(kind: str, item: Json) -> Member:
    has_state = related(item, "current-state-version") is not None
    return Member(kind, item["id"], str(attribute(item, "name")), related(item, "project"), has_state)


def _named(members: Sequence[Member], names: Sequence[str], kind: str) -> list[Member]:
    by_name = {member.name.lower(): member for member in members}
    for name in names:
        if name.strip().lower() not in by_name:
            raise BadInput(f"The token sees no {kind} named {name!r}. {did_you_mean(name, by_name)}")
    return list(dict.fromkeys(by_name[name.strip().lower()] for name in names))
